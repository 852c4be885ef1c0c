from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

import voxpop as vp
from voxpop.errors import InputError
from voxpop.readers import read, read_series, read_streams
from voxpop.tables import parse_time

pytestmark = pytest.mark.usefixtures("flags")


def days(heading, *cells, **options):
    frame = pl.DataFrame({heading: cells, "ili": [2.5] * len(cells)})
    series = read_series(frame, "ili", columns={"time": heading}, **options)
    return [str(time.date()) for time in series["time"]]


def weekly(heading, first, name, values=(1.5, 2.5, 3.5)):
    dates = [date.fromisoformat(first) + timedelta(weeks=n) for n in range(len(values))]
    return pl.DataFrame({heading: dates, name: values})


@pytest.mark.parametrize(
    ("heading", "cell", "start"),
    [
        *(("week", cell, "2023-01-29") for cell in ("202305", 202305, 202305.0, "2023-05")),
        *(("week", cell, "2023-01-29") for cell in ("2023/5", "2023 / 5", "2023.05", "2023EW05")),
        *(("date", cell, "2023-01-30") for cell in ("2023-W05", "2023W5", "Week 5, 2023")),
        ("YearWeek", "202305", "2023-01-29"),
        ("ISO week", "202305", "2023-01-30"),
        ("epiweek", "2023-W05", "2023-01-29"),
        ("week", "1997.40", "1997-09-28"),
        ("week", 1997.4, "1997-09-28"),
        ("week", "201553", "2015-12-28"),  # Only ISO has a 53rd week in 2015,
        ("week", "2014-W53", "2014-12-28"),  # and only MMWR in 2014.
    ],
)
def test_a_week_code_is_the_start_of_its_week(heading, cell, start):
    assert days(heading, cell) == [start]


def test_a_lost_zero_is_told_from_a_week_with_one_digit():
    assert days("week", 2023.09, 2023.1) == ["2023-02-26", "2023-03-05"]
    assert days("week", "2023.9", "2023.10") == ["2023-02-26", "2023-03-05"]


def test_every_iso_week_agrees_with_the_standard_library():
    mondays = [date(1990, 1, 1) + timedelta(weeks=n) for n in range(3000)]
    assert days("week", *(f"{day:%G%V}" for day in mondays), weeks="iso") == [*map(str, mondays)]


@pytest.mark.parametrize("text", ["week,ili\n202305,1\n", "Year,Week,ili\n2023,W05,1\n"])
def test_the_calendar_is_named_and_can_be_chosen(write, text):
    assert "MMWR weeks" in read_streams(write(text)).notes[0]
    streams = read_streams(write(text), weeks="iso")
    assert "ISO weeks" in streams.notes[0]
    assert streams.table["time"][0].date() == date(2023, 1, 30)


@pytest.mark.parametrize(("heading", "cell"), [("month", "202402"), ("date", "2024-02")])
def test_a_month_stays_a_month(heading, cell):
    assert days(heading, cell, weeks="iso") == ["2024-02-01"]


def test_under_a_plain_heading_the_numbers_or_the_user_must_show_weeks():
    assert days("date", "2007-42", "2007-43") == ["2007-10-14", "2007-10-21"]
    assert days("date", "202302", weeks="mmwr") == ["2023-01-08"]
    with pytest.raises(InputError, match="--weeks iso"):
        days("date", "202302")
    with pytest.raises(InputError, match="is not a date"):
        days("date", "2023-12", "2023-13")


def test_a_week_that_the_calendar_lacks_is_refused():
    with pytest.raises(InputError, match="2015 has no MMWR week 53"):
        days("week", "201553", weeks="mmwr")


def test_a_forecast_is_dated_by_its_weeks_start_and_a_result_by_its_end(write):
    forecasts = write("question,forecaster,week,probability\nrain,ann,202305,0.7\n")
    outcomes = write("question,outcome,resolved_at\nrain,yes,2023-W06\n", "outcomes.csv")
    data = read(forecasts, outcomes=outcomes, columns={"time": "week"}, weeks="iso")
    assert data.forecasts.table["time"][0] == parse_time("2023-W05") == parse_time("2023-01-30")
    end = datetime(2023, 2, 13, tzinfo=UTC) - timedelta(microseconds=1)
    assert data.outcomes.table["resolved_at"][0] == end


def test_a_week_in_an_option_follows_the_calendar_of_the_file():
    frame = pl.DataFrame({"epiweek": range(202301, 202311), "ili": [2.0, 3.0] * 5})
    table = vp.fuse(frame, "ili", start="2023-W08", end="202309").table
    assert table["time"].dt.date().to_list() == [date(2023, 2, 19), date(2023, 2, 26)]


@pytest.mark.parametrize(
    ("heading", "first", "end"),
    [
        ("week_ending", "2022-01-01", "2022-01-01"),
        ("Week Ending Date", "2022-01-05", "2022-01-05"),
        ("week_start", "2022-01-02", "2022-01-08"),
        ("week commencing", "2021-12-27", "2022-01-02"),
        ("date", "2022-01-02", "2022-01-02"),
    ],
)
def test_beside_weeks_that_end_on_sunday_each_week_is_dated_by_its_end(heading, first, end):
    frames = [weekly("week_ending", "2022-01-02", "y"), weekly(heading, first, "x")]
    firsts = read_streams(frames).table.filter(value=1.5)["time"].dt.date()
    assert [*map(str, firsts)] == [end, "2022-01-02"]


@pytest.mark.parametrize("later", [1, 3, 6])
def test_a_week_that_ends_after_the_targets_is_not_seen_in_time(later):
    values = [float(n * n % 11) for n in range(30)]
    target = weekly("week_ending", "2022-01-02", "y", values)

    def nowcast(last):
        side = weekly("week_ending", f"2022-01-0{2 + later}", "x", [*values[:-1], last])
        return vp.fuse([target, side], "y").table.drop_nulls("actual")["value"][-1]

    assert nowcast(1.0) == nowcast(9.0)
