import numpy as np
import polars as pl
import pytest
from builders import day, table, world
from scipy import stats
from scipy.special import expit

import voxpop as vp
from voxpop.evaluation.dependence import ONE_DAY

SIZE = 40


def contest(made, ended, **columns):
    """A sharp forecaster and a noisy one, with dates as numbers of days from 1 January 2024."""
    rng, signal, happened = world(SIZE)
    ids = [f"q{n}" for n in range(SIZE)]
    made, ended = (np.broadcast_to(days, SIZE).tolist() for days in (made, ended))
    forecasts = table(
        "question forecaster time probability",
        *(
            (ids[n], name, made[n], expit(signal[n, 0] + noise * rng.normal()))
            for n in range(SIZE)
            for name, noise in (("sharp", 0.1), ("noisy", 5))
        ),
    )
    outcomes = table(
        "question outcome resolved_at",
        *zip(ids, np.where(happened, "yes", "no").tolist(), ended, strict=True),
    )
    return [forecasts, outcomes, *([pl.DataFrame({"question": ids, **columns})] if columns else [])]


def p_value(source):
    return vp.compare(source, "sharp").table["p_value"].item()


@pytest.mark.parametrize(
    ("verb", "blank"),
    [
        (vp.score, ["low", "high", "rank_low", "rank_high"]),
        (lambda source: vp.compare(source, "sharp"), ["low", "high", "p_value"]),
        (lambda source: vp.calibration(source, by="forecaster"), ["low", "high"]),
        (vp.prices, ["brier_low", "miscalibration_low", "slope_low", "slope_high"]),
    ],
)
def test_one_night_has_no_intervals_and_says_so_once(verb, blank):
    across_midnight = np.linspace(100.9, 101.3, SIZE)
    result = verb(contest(60, across_midnight))
    assert result.table[blank].null_count().row(0) == (len(result.table),) * len(blank)
    assert list(result.notes).count(ONE_DAY) == 1


def test_a_few_early_results_do_not_make_a_night_many_days():
    assert p_value(contest(0, [10, 20, 30] + [100] * (SIZE - 3))) is None


def test_results_that_are_counted_for_days_still_turn_on_the_close():
    assert p_value(contest(0, 101 + np.arange(SIZE) % 12, closed_at=[day(100)] * SIZE)) is None


def test_groups_say_what_is_independent_on_one_day():
    source = contest(60, 100, group=[f"g{n}" for n in range(SIZE)])
    assert p_value(source) == pytest.approx(p_value(contest(None, None)))
    assert ONE_DAY not in vp.score(source).notes


def test_the_end_of_a_year_is_a_deadline_only_for_long_questions():
    assert p_value(contest(10, 365)) == pytest.approx(p_value(contest(None, None)))
    assert p_value(contest(360, 365)) is None


def test_a_survey_taken_on_one_day_keeps_its_intervals():
    assert p_value(contest(10, None)) == pytest.approx(p_value(contest(None, None)))
    assert p_value(contest(10, None)) < 0.05


def test_questions_that_end_together_count_as_one():
    # The days' mean errors are symmetric, as are the errors within each day.
    errors = np.repeat([3.0, 9, 5, 7, 6], 4) + np.tile([-0.1, 0.1], 10)
    rows = [(f"q{n}", "a", n // 4 * 10, error) for n, error in enumerate(errors)]
    truth = [(f"q{n}", 0.0, n // 4 * 10 + 1) for n in range(20)]
    source = [
        table("question forecaster time value", *rows),
        table("question value resolved_at", *truth),
    ]
    row = vp.accuracy(source).table.row(0, named=True)
    expected = stats.ttest_1samp([3, 9, 5, 7, 6], 0).confidence_interval()
    assert (row["mae_low"], row["mae_high"]) == pytest.approx(tuple(expected))


def test_the_order_of_rows_does_not_matter():
    source = contest(np.arange(SIZE) // 2 * 7, np.arange(SIZE) // 2 * 7 + 28)
    assert p_value([part.reverse() for part in source]) == pytest.approx(p_value(source))
