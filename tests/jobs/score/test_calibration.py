import numpy as np
import polars as pl
import pytest
from builders import by, grid
from scipy.special import ndtri

import voxpop as vp
from voxpop.samples.crowd import tournament


def test_equal_forecasts_make_one_bucket():
    crowd = grid(np.full((4, 1), 0.8), np.array([True, False, False, False]))
    assert vp.calibration(crowd, buckets=5).table.select("count", "mean", "rate").rows() == [
        (4, 0.8, 0.25)
    ]


def test_one_forecast_a_question_gets_the_beta_interval():
    row = vp.calibration(grid(np.full((16, 1), 0.2), np.arange(16) < 3)).table.row(0, named=True)
    assert (row["low"], row["high"]) == pytest.approx((0.068108, 0.434318), abs=1e-6)


def test_more_forecasts_of_the_same_questions_do_not_narrow_it():
    row = vp.calibration(grid(np.full((16, 50), 0.2), np.arange(16) < 3)).table.row(0, named=True)
    assert row["high"] - row["low"] > 0.3


def test_the_parts_add_up_to_the_backtest_brier():
    crowd = list(tournament(80).values())
    parts = by(vp.calibration(crowd, method="mean").decomposition, "part", "value")
    brier = vp.backtest(crowd, methods="mean").table["brier"][0]
    assert parts["score"] == pytest.approx(brier)
    assert parts["miscalibration"] - parts["discrimination"] + parts[
        "uncertainty"
    ] == pytest.approx(brier)


def test_quantiles_are_judged_by_how_often_the_truth_is_below():
    truth = ndtri((np.arange(100) + 0.5) / 100)
    forecasts, outcomes = grid(np.zeros((100, 1)), truth, "value")
    levels = pl.DataFrame({"quantile": [0.1, 0.5, 0.9], "value": ndtri([0.3, 0.5, 0.7])})
    coverage = vp.calibration([forecasts.drop("value").join(levels, how="cross"), outcomes]).table
    assert by(coverage, "quantile", "rate") == pytest.approx({0.1: 0.3, 0.5: 0.5, 0.9: 0.7})
