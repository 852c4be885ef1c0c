"""What stands in for a missing date, and what a verdict says of it."""

import polars as pl
import pytest
from builders import day, table

import voxpop as vp
from voxpop.errors import InputError
from voxpop.jobs.forecast import page

# Kelly's market gives 0.5 with no history, and 0.68 after one "yes".
UNTAUGHT, TAUGHT = 0.5, 0.68


def said(**times):
    rows = [(q, name, t, p) for q, t in times.items() for name, p in (("x", 0.8), ("y", 0.2))]
    return table("question forecaster time probability", *rows)


def ended(column, **times):
    return table(f"question outcome {column}", *((q, "yes", t) for q, t in times.items()))


def kelly(*source, **options):
    forecasts = vp.backtest(list(source), methods="kelly", **options).forecasts
    return pytest.approx(forecasts.filter(outcome="yes")["probability"].to_list())


def test_a_result_with_no_date_is_known_a_day_after_its_close():
    outcomes = ended("closed_at", a=0.9, b=5, c=5)
    assert kelly(said(a=0, b=1.8, c=1.95), outcomes) == [UNTAUGHT, UNTAUGHT, TAUGHT]


def test_with_no_close_either_it_is_known_a_day_after_its_last_forecast():
    outcomes = ended("closed_at", a=9, b=9, c=9).drop("closed_at")
    source = [said(a=0, b=0.9, c=1.1), outcomes]
    assert kelly(*source) == [UNTAUGHT, UNTAUGHT, TAUGHT]
    assert "if each result was known a day after" in " ".join(vp.backtest(source).notes)


@pytest.mark.parametrize(("group", "last"), [(None, TAUGHT), ("one", UNTAUGHT)])
def test_an_untimed_forecast_never_learns_from_its_own_group(group, last):
    outcomes = ended("resolved_at", a=1, b=9).with_columns(group=pl.lit(group, pl.String))
    assert kelly(said(a=0, b=0).drop("time"), outcomes) == [UNTAUGHT, last]


@pytest.mark.parametrize(("column", "last"), [("resolved_at", TAUGHT), ("closed_at", UNTAUGHT)])
def test_a_timed_one_does_only_where_the_result_has_a_date(column, last):
    outcomes = ended(column, a=1, b=9).with_columns(group=pl.lit("one"))
    assert kelly(said(a=0, b=8), outcomes) == [UNTAUGHT, last]


def test_an_untimed_forecast_learns_nothing_from_earlier_in_its_night():
    outcomes = ended("resolved_at", a=0.95, b=1.1)
    assert kelly(said(a=0, b=0).drop("time"), outcomes) == [UNTAUGHT, UNTAUGHT]


def test_folds_can_be_asked_for_and_the_verdict_says_so():
    source = [said(a=0, b=0), ended("closed_at", a=1, b=1)]
    assert kelly(*source) == [UNTAUGHT, UNTAUGHT]
    assert kelly(*source, cross_validate=True) == [TAUGHT, TAUGHT]
    result = vp.backtest(source, cross_validate=True)
    findings = page.verdicts(result.verdicts, "brier")
    assert len(findings) == 3
    assert all("when cross-validated" in finding.note for finding in findings)


def test_as_of_shows_a_result_a_day_after_its_close():
    source = [said(a=0, b=0), ended("closed_at", a=1, b=9)]
    early, late = (vp.forecast(source, method="kelly", as_of=day(d)).table for d in (1.5, 2))
    assert early.filter(outcome="yes")["probability"].to_list() == pytest.approx([UNTAUGHT] * 2)
    assert late.filter(outcome="yes")["probability"].to_list() == pytest.approx([TAUGHT])


def test_a_model_of_results_with_only_closes_may_be_used_once_they_are_known():
    model = vp.fit([said(a=0), ended("closed_at", a=1)], method="kelly")
    assert len(model.predict(said(b=0), as_of=day(2)).table) == 2
    with pytest.raises(InputError, match="may know what came after"):
        model.predict(said(b=0), as_of=day(1.5))


@pytest.mark.parametrize(
    ("low", "high", "p_value", "rivals", "verb"),
    [
        (None, None, None, 1, "cannot be told from"),
        (float("nan"), float("nan"), None, 1, "cannot be told from"),
        (0.01, 0.19, 0.03, 1, "lost to"),
        (0.01, 0.19, 0.03, 20, "was level with"),
        (0.05, 0.15, 0.001, 20, "lost to"),
    ],
)
def test_a_verdict_claims_only_what_its_interval_shows(low, high, p_value, rivals, verb):
    row = {"kind": "source", "forecaster": "auto", "against": "x", "tested": "walk-forward"}
    row |= {"difference": 0.1, "score": 0.3, "rival_score": 0.2, "questions": 40}
    row |= {"low": low, "high": high, "p_value": p_value, "rivals": rivals}
    assert verb in page.verdicts(pl.DataFrame([row]), "brier")[0].note
