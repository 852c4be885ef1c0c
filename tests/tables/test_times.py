from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest

from voxpop.readers import read
from voxpop.tables import InputError, parse_time

pytestmark = pytest.mark.usefixtures("flags")


@pytest.mark.parametrize(
    "written",
    [
        *("2024-03-31", "2024/3/31", "20240331", "31/03/2024", "3/31/24", "31.3.2024"),
        *("31 Mar 2024", "31-MAR-24", "March 31st, 2024", "Sun, 31 March 2024", "3/31/24 12:00 AM"),
        date(2024, 3, 31),
    ],
)
def test_a_date_is_the_start_of_its_day(written):
    assert parse_time(written) == datetime(2024, 3, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        *("2024-03-31 18:30", "2024-03-31T18:30:00Z", "2024-03-31T18:30:00.000+00:00"),
        *("2024-03-31 20:30+02:00", "2024-03-31 13:30 -0500", "2024-04-01 00:00:00+05:30"),
        *("2024-03-31 18:30:00 UTC", "Mar 31, 2024, 6:30 pm", "1711909800", "1711909800000"),
        datetime(2024, 3, 31, 18, 30),
        datetime(2024, 3, 31, 19, 30, tzinfo=timezone(timedelta(hours=1))),
    ],
)
def test_a_time_is_in_utc(written):
    assert parse_time(written) == datetime(2024, 3, 31, 18, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        "",
        "soon",
        "2024",
        "2024-02-30",
        "2024-01-01 25:00",
        "2024-01-01 9:00 IST",
        "03/04/12",
        "45365",
    ],
)
def test_what_is_no_clear_date_is_refused(written):
    with pytest.raises(InputError, match="Write it as 2024-03-31"):
        parse_time(written)


def days(*written, **options):
    rows = pl.DataFrame({"question": list("abc")[: len(written)], "closed_at": written})
    return [str(time.date()) for time in read(rows, **options).questions.table["closed_at"]]


def test_one_date_settles_the_order_of_the_others():
    assert days("03/04/12", "13/04/2012") == ["2012-04-03", "2012-04-13"]
    assert days("03/04/12", "04/13/2012") == ["2012-03-04", "2012-04-13"]
    assert days("2012-01-02", "03/04/12", date_order="mdy") == ["2012-01-02", "2012-03-04"]


@pytest.mark.parametrize("written", [["03/04/12"], ["13/04/12", "04/13/12"], ["24-03-04"]])
def test_an_unsettled_order_names_the_option(written):
    with pytest.raises(InputError, match="--date-order dmy"):
        days(*written)


def test_a_result_dated_by_day_is_known_at_its_end_among_timed_ones():
    times = ["2024-01-02 00:00", "2024-01-02", "2 Jan 2024"]
    rows = pl.DataFrame({"question": list("abc"), "outcome": "yes", "resolved_at": times})
    assert read(rows).outcomes.table["resolved_at"].dt.hour().to_list() == [0, 23, 23]
