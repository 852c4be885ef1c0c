import numpy as np
import pytest
from builders import grid, table, world
from scipy import stats
from scipy.special import expit

import voxpop as vp


def test_the_paired_test_agrees_with_scipy_on_shared_questions():
    rng, signal, happened = world(60)
    views = expit(signal + rng.normal(size=(60, 2)) * [0.3, 1.5])
    views[:10, 1] = np.nan
    row = vp.compare(grid(views, happened), "f0").table.row(0, named=True)
    expected = stats.ttest_rel(*((views[10:] - happened[10:, None]) ** 2).T)
    assert row["questions"] == 50
    low, high = expected.confidence_interval()
    # The differences have their longer tail below, so only that end is stretched.
    assert (row["p_value"], row["high"]) == pytest.approx((expected.pvalue, high))
    assert low - (high - low) / 10 < row["low"] < low


def test_a_market_against_experts_and_their_consensus_day_by_day():
    rows = [
        ("q", "market", 0, 0.4),
        ("q", "market", 2, 0.8),
        ("q", "x", 1, 0.3),
        ("q", "y", 1, 0.7),
    ]
    crowd = [
        table("question forecaster time probability", *rows),
        table("question outcome", ("q", "yes")),
    ]
    daily = vp.compare(crowd, "market", rule="log", daily=True).table
    chance = {(time.day, name): np.exp(-score) for time, name, score in daily[:, :3].rows()}
    experts = {
        (day, name): p for day in (2, 3) for name, p in (("x", 0.3), ("y", 0.7), ("consensus", 0.5))
    }
    assert chance == pytest.approx(
        {(1, "market"): 0.4, (2, "market"): 0.4, (3, "market"): 0.8} | experts
    )


def test_an_unknown_forecaster_is_named():
    with pytest.raises(vp.InputError, match='"nobody"'):
        vp.compare(grid(np.full((2, 2), 0.5), np.ones(2, bool)), "nobody")
