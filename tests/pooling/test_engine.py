"""Laws that every pool must keep."""

import numpy as np
import polars as pl
import pytest
from builders import by, crowds, day, grid, table, world
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.special import expit

import voxpop as vp
from voxpop.pooling.methods import NUMBER_POOLS, PROBABILITY_POOLS

METHODS = list(PROBABILITY_POOLS)
few = settings(max_examples=4)


def pooled(source, methods=METHODS, **options):
    forecasts = vp.backtest(source, methods=methods, **options).forecasts
    return forecasts.sort(forecasts.columns[:4])


@few
@given(crowds())
def test_every_pool_is_a_distribution(crowd):
    forecasts = pooled(crowd)
    assert forecasts["probability"].is_between(0, 1, closed="none").all()
    sums = forecasts.group_by("question", "forecaster").agg(pl.sum("probability"))
    winners = by(crowd[1], "question", "winners")
    assert sums["probability"].to_list() == pytest.approx([winners[q] for q in sums["question"]])


@few
@given(crowds(), st.booleans())
def test_row_order_changes_nothing(crowd, dated):
    crowd = [crowd[0], crowd[1] if dated else crowd[1].drop("resolved_at")]
    shuffled = [frame.sample(fraction=1, shuffle=True, seed=1) for frame in crowd]
    assert_frame_equal(pooled(crowd), pooled(shuffled), check_exact=True)
    assert_frame_equal(vp.score(crowd).table, vp.score(shuffled).table, check_exact=True)


@few
@given(crowds())
def test_renaming_outcomes_changes_nothing(crowd):
    rename = pl.col("outcome").replace(dict(zip("abcde", "zyxwv", strict=True)))
    expected = pooled(crowd).with_columns(rename).sort("question", "forecaster", "outcome")
    assert_frame_equal(
        pooled([frame.with_columns(rename) for frame in crowd]), expected, abs_tol=1e-6
    )


@few
@given(crowds(), st.integers(25, 50), st.sampled_from([None, "3d"]))
def test_later_data_never_changes_an_earlier_forecast(crowd, cut, lead):
    forecasts, outcomes = crowd
    early = outcomes.filter(pl.col("resolved_at") < day(cut))
    if early["question"].n_unique() < 2:
        return
    known = [forecasts.join(early, "question", "semi"), early]
    before = pooled(known, lead=lead)
    after = pooled(crowd, lead=lead).join(early, "question", "semi", maintain_order="left")
    assert_frame_equal(before, after, abs_tol=1e-9)


def test_a_result_is_unknown_until_strictly_after_it_resolves():
    forecasts = table(
        "question forecaster time probability",
        *[
            (q, name, time, p)
            for q, time in (("a", 0), ("b", 1), ("c", 1.5))
            for name, p in (("x", 0.8), ("y", 0.2))
        ],
    )
    outcomes = table(
        "question outcome resolved_at", ("a", "yes", 1), ("b", "yes", 3), ("c", "yes", 3)
    )
    yes = pooled([forecasts, outcomes], "kelly").filter(outcome="yes")
    assert yes["probability"].to_list() == pytest.approx([0.5, 0.5, 0.68])


def test_a_date_of_resolution_means_the_end_of_that_day():
    forecasts = table(
        "question forecaster time probability",
        *[
            (q, name, time, p)
            for q, time in (("a", 0), ("b", 1.9))
            for name, p in (("x", 0.8), ("y", 0.2))
        ],
    )
    outcomes = table(
        "question outcome resolved_at", ("a", "yes", "2024-01-02"), ("b", "yes", "2024-02-01")
    )
    assert pooled([forecasts, outcomes], "kelly")["probability"].to_list() == pytest.approx(
        [0.5] * 4
    )


def test_cross_validation_keeps_a_group_whole():
    forecasts = table(
        "question forecaster probability",
        *[(f"q{n}", name, p) for n in range(20) for name, p in (("x", 0.8), ("y", 0.2))],
    )
    outcomes = table("question outcome group", *[(f"q{n}", "yes", "one") for n in range(20)])
    result = vp.backtest([forecasts, outcomes], methods="kelly")
    assert result.forecasts["probability"].to_list() == pytest.approx([0.5] * 40)
    assert any("cross-validation" in note for note in result.notes)


@pytest.mark.parametrize("dated", [True, False])
def test_auto_shows_no_skill_on_shuffled_outcomes(dated):
    rng, signal, happened = world(400)
    forecasts, outcomes = grid(
        expit(signal + rng.normal(size=(400, 12))), rng.permutation(happened)
    )
    outcomes = outcomes if dated else outcomes.drop("resolved_at")
    brier = vp.backtest([forecasts, outcomes], methods="auto").table["brier"][0]
    assert happened.var() - 0.002 < brier < happened.var() + 0.02


def test_one_missed_round_leaves_every_pool_finite():
    rng, signal, happened = world(200)
    views = expit(signal + rng.normal(size=(200, 3)))
    views[77, 1] = np.nan
    forecasts = pooled(grid(views, happened))
    assert len(forecasts) == 200 * 2 * len(METHODS)
    assert forecasts["probability"].is_finite().all()


def test_later_numbers_never_change_an_earlier_forecast():
    rng = np.random.default_rng(0)
    truth = rng.lognormal(3, 1, 60)
    views = truth[:, None] * rng.lognormal(0, 0.3, (60, 5))
    before = pooled(grid(views[:40], truth[:40], "value"), list(NUMBER_POOLS))
    after = pooled(grid(views, truth, "value"), list(NUMBER_POOLS))
    assert_frame_equal(before, after.filter(pl.col("question") < "q00040"))
