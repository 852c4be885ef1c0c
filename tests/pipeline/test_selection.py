"""The options that every verb shares."""

import numpy as np
import polars as pl
import pytest
from builders import by, day, grid, said, table
from polars.testing import assert_frame_equal

import voxpop as vp
from voxpop.samples.crowd import START, tournament

pytestmark = pytest.mark.usefixtures("flags")

ROWS = table(
    "question forecaster time probability team",
    ("a", "x", 0, 0.2, "red"),
    ("a", "y", 0, 0.4, "blue"),
    ("b", "x", 5, 0.6, "red"),
    ("b", "y", 7, 0.8, "blue"),
)
ENDED = table(
    "question outcome resolved_at topic round",
    ("a", "no", 3, "sport", "9"),
    ("b", "yes", 9, "money", "10"),
)


def kept(**options):
    return vp.extract([ROWS, ENDED], **options).table["probability"].to_list()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"where": "topic = 'sport'"}, [0.2, 0.4]),
        ({"where": "round > 9"}, [0.6, 0.8]),
        ({"where": "round = '9'"}, [0.2, 0.4]),
        ({"where": "team = 'red' AND topic != 'sport'"}, [0.6]),
        ({"where": "time >= '2024-01-07'"}, [0.8]),
        ({"where": "Topic = 'sport' AND year = 2024"}, [0.2, 0.4]),
        ({"lead": "3 Days"}, [0.2, 0.4, 0.6]),
        ({"exclude": ["x"]}, [0.4, 0.8]),
        ({"as_of": "2024-01-06"}, [0.2, 0.4, 0.6]),
        ({"since": "2024-01-05"}, [0.6, 0.8]),
        ({"lead": "3d"}, [0.2, 0.4, 0.6]),
        ({"stale": "3d"}, [0.2, 0.4, 0.8]),
    ],
)
def test_an_option_keeps_what_it_says(options, expected):
    assert kept(**options) == expected


@pytest.mark.parametrize("text", ["x\n", "Forecaster,score\nx,3\n"])
def test_accounts_are_excluded_by_file(tmp_path, text):
    (tmp_path / "flagged.csv").write_text(text)
    assert kept(exclude=tmp_path / "flagged.csv") == [0.4, 0.8]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"where": "topic = sport"}, "single quotes"),
        ({"where": "topic ="}, "Cannot apply"),
        ({"where": "topic"}, "true or false"),
        ({"where": "topic = 'none'"}, "No forecast is left"),
        ({"lead": "30"}, "unit"),
        ({"as_of": "soon"}, "soon"),
        ({"seed": -1}, "seed"),
        ({"facts": ["topic"]}, "not a column of numbers"),
    ],
)
def test_a_bad_option_is_explained(options, words):
    with pytest.raises(vp.InputError, match=words):
        kept(**options)


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="asof"):
        kept(asof="2024-01-01")


@pytest.mark.parametrize(
    "option", [{"as_of": "2024-01-01"}, {"lead": "1d"}, {"since": "2024-01-01"}]
)
def test_options_of_time_need_times(option):
    with pytest.raises(vp.InputError, match="time"):
        vp.forecast(said(a=0.5), **option)


def test_as_of_equals_deleting_the_future():
    forecasts, outcomes = tournament(120).values()
    now = pl.lit(START + 400 * 86_400_000_000).cast(pl.Datetime("us", "UTC"))
    past = [forecasts.filter(pl.col("time") <= now), outcomes.filter(pl.col("resolved_at") < now)]
    hidden = vp.forecast([forecasts, outcomes], as_of=pl.select(now).item()).table
    assert len(hidden)
    assert_frame_equal(hidden[:, :3], vp.forecast(past).table[:, :3])


def test_as_of_hides_an_outcome_that_has_no_date():
    result = vp.forecast([ROWS, ENDED.drop("resolved_at")], as_of=day(20))
    assert result.table["question"].unique().sort().to_list() == ["a", "b"]


def test_since_still_learns_from_earlier_questions():
    every = vp.backtest([ROWS, ENDED], methods="kelly").forecasts
    later = vp.backtest([ROWS, ENDED], methods="kelly", since=day(4)).forecasts
    assert_frame_equal(later, every.filter(question="b"))
    assert by(later, "outcome", "probability")["yes"] < 0.7


def test_a_question_that_resolves_early_has_closed():
    ended = table("question outcome resolved_at closed_at", ("b", "yes", 6, 30))
    assert vp.extract([ROWS, ended]).table["probability"].to_list() == [0.2, 0.4, 0.6]


def test_a_column_of_the_questions_is_no_fact_unless_it_is_named():
    happened = np.arange(120) % 3 == 0
    crowd = grid(np.full((120, 1), 0.5), happened)
    questions = crowd[1].select("question", title="question", final_price=pl.Series(happened * 1.0))
    result = vp.backtest(crowd, questions=questions)
    assert result.table["brier"][0] > 0.2
    assert any("--facts" in note for note in result.notes)


def test_an_option_with_nothing_to_act_on_says_so():
    assert "--margin did nothing, as there are no odds." in vp.extract(ROWS, margin="shin").notes


def test_dates_in_options_follow_the_date_order():
    assert kept(as_of="06/01/2024", date_order="dmy") == [0.2, 0.4, 0.6]
