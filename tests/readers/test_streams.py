from datetime import UTC, datetime

import polars as pl
import pytest

from voxpop.errors import InputError
from voxpop.readers import read, read_series, read_streams
from voxpop.tables import Streams

pytestmark = pytest.mark.usefixtures("flags")

REVISED = """time,stream,value,available_at
2024-01-06,ili,3.1,2024-02-09
2024-01-06,ili,2.0,2024-01-12
"""


def day(month, number, year=2024):
    return datetime(year, month, number, tzinfo=UTC)


def test_a_wide_file_gives_a_row_for_each_value(write):
    streams = read_streams(write("Date,ili,cough,remark\n2024-01-06,1.5,,mild\n2024-01-13,NA,7,\n"))
    assert streams.table.rows() == [
        (None, day(1, 13), "cough", 7.0, None),
        (None, day(1, 6), "ili", 1.5, None),
    ]
    assert '"remark"' in streams.notes[0]
    assert streams.files["rows"].to_list() == [2]


@pytest.mark.parametrize(
    ("as_of", "seen"), [(day(1, 12), []), (day(1, 15), [2.0]), (day(2, 10), [2.0, 3.1])]
)
def test_a_value_is_known_once_the_day_of_its_publication_is_over(write, as_of, seen):
    table = read_streams(write(REVISED)).table
    assert table.filter(pl.col("available_at") <= as_of)["value"].to_list() == seen


def test_a_series_is_the_last_revision_of_a_stream_named_in_any_case(write):
    assert read_series(write(REVISED), "ILI").rows() == [(day(1, 6), 3.1)]
    with pytest.raises(InputError, match='The streams are "ili"'):
        read_series(write(REVISED), "flu")


@pytest.mark.parametrize("heading", ["State", "clinic"])
def test_several_regions_need_by(write, heading):
    path = write(f"time,{heading},ili\n2024-01-06,AZ,1\n2024-01-06,NY,2\n")
    with pytest.raises(InputError, match=f'--by "{heading}"'):
        read_streams(path)
    assert read_streams(path, by=heading).table["region"].to_list() == ["AZ", "NY"]


def test_a_stream_with_no_region_serves_every_region(write):
    local = write("time,state,ili\n2024-01-06,AZ,1\n2024-01-06,NY,2\n")
    series = read_series([local, write("time,cough\n2024-01-06,9\n", "b.csv")], "cough", by="state")
    assert series.rows() == [("AZ", day(1, 6), 9.0), ("NY", day(1, 6), 9.0)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2024-01-06,1,1\n2024-01-13,2,oops\n", 'line 3, column "b": "oops" is not a number'),
        ("2024-01-06,1,1\n2024-01-06,2,1\n", 'line 3: .*"a" is 2 here and 1 at line 2'),
        ("2024-01-06,1,1\n,2,1\n", "line 3.*The time is blank"),
    ],
)
def test_bad_rows_are_refused_with_their_lines(write, rows, message):
    with pytest.raises(InputError, match=message):
        read_streams(write(f"time,a,b\n{rows}"))


def test_one_stream_settles_the_decimal_mark_of_another(write):
    table = read_streams(write("time;a;b\n06.01.2024;1,234;0,5\n")).table
    assert table["value"].to_list() == [1.234, 0.5]


def test_decimal_commas_are_not_taken_for_separators(write):
    table = read_streams(write("time;a;b;c\n" + "2024-01-06;1,5;2,5;3,5\n")).table
    assert table["value"].to_list() == [1.5, 2.5, 3.5]


def test_streams_read_back_as_they_are(write):
    streams = read_streams(write(REVISED))
    assert read_streams(streams).table.equals(streams.table)
    assert read_streams(streams.table).table.equals(streams.table)


@pytest.mark.parametrize("name", ["national", "arizona", "new-york"])
def test_the_flu_files_lose_no_value(real_data, name):
    path = real_data / "flu" / f"{name}.csv"
    wide = pl.read_csv(path, infer_schema=False).drop("time")
    assert read_streams(path).table.height == sum(wide.count().row(0))


def test_by_must_name_a_column(write):
    with pytest.raises(InputError, match='--by names "stat"'):
        read_streams(write("time,state,ili\n2024-01-06,AZ,1\n"), by="stat")


def test_a_stream_can_be_ignored_in_a_long_file(write):
    path = write(f"{REVISED}2024-01-06,cough,9,\n")
    assert set(read_streams(path, ignore="Cough").table["stream"]) == {"ili"}


def test_a_frame_becomes_streams_that_read_keeps():
    frame = pl.DataFrame({"state": ["AZ", "NY"], "date": ["2024-01"] * 2, "ili": [1.0, None]})
    assert read(Streams(frame)).streams.table.rows() == [("AZ", day(1, 1), "ili", 1.0, None)]


@pytest.mark.parametrize("given", ["", "flu.csv"])
def test_read_recognises_streams(write, given):
    data = read(write("date,ili,cough\n2024-01-06,1,2\n", "flu.csv").parent / given)
    assert data.files.select("table", "rows").rows() == [("streams", 2)]


def test_times_and_numbers_in_a_folder_of_forecasts_are_not_streams(write):
    write("date,visitors\n2024-01-06,1\n", "traffic.csv")
    data = read(write("question,forecaster,probability\nrain,ann,0.7\n").parent)
    assert data.streams is None
    assert "traffic.csv" in data.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "time,text\n2024-01-06,A debate\n",
        "time,headline,likes\n2024-01-06,A debate,3\n",
        "time,session_id,score\n2024-01-06,1,3\n",
        "time,level,score\n2024-01-06,1,3\n2024-01-06,2,3\n",
        "date,probability\n2024-01-06,0.7\n",
    ],
)
def test_news_events_and_unnamed_forecasts_are_not_streams(write, text):
    with pytest.raises(InputError, match='No column "question"'):
        read(write(text))
