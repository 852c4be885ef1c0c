import csv
from datetime import date

import polars as pl
import pytest
from epiweeks import Year

from voxpop.errors import InputError
from voxpop.readers import read, read_series, read_streams

pytestmark = pytest.mark.usefixtures("flags")

ILINET = """VISITS FOR INFLUENZA-LIKE ILLNESS
REGION TYPE,REGION,YEAR,WEEK,% WEIGHTED ILI,%UNWEIGHTED ILI,AGE 0-4,ILITOTAL,TOTAL PATIENTS
"""
TRENDS = """Category: All categories

Week,flu: (United States),cough: (United States)
2024-01-07,80,<1
2024-01-14,100,3
"""
FLU_TRENDS = """Google Flu Trends
Invented figures, for a test
See http://www.google.org/flutrends

Date,Peru,United States,"HHS Region 1 (CT, ME)"
2024-01-07,300,2000,1500
2024-01-14,,2100,1600
"""


def ilinet(*weeks, region="National,X"):
    return ILINET + "".join(f"{region},{week}\n" for week in weeks)


def cells(streams, *names):
    return streams.table.select(*names, pl.col("time").dt.strftime("%m-%d"), "value").rows()


def test_weeks_start_on_the_sundays_that_mmwr_gives_them(write):
    path = write(ilinet(*(f"{week},2,3,1,9,300" for week in ("2025,52", "2025,53", "2026,1"))))
    assert read_series(path, "ili")["time"].dt.date().to_list() == [
        date(2025, 12, 21),
        date(2025, 12, 28),
        date(2026, 1, 4),
    ]
    with pytest.raises(InputError, match=r"line 3.*2024 has no MMWR week 53"):
        read_streams(write(ilinet("2024,53,2,3,1,9,300")))


def test_every_week_agrees_with_epiweeks(write):
    weeks = [week for year in range(1990, 2050) for week in Year(year).iterweeks()]
    path = write("year,week,cases\n" + "".join(f"{w.year},{w.week},1\n" for w in weeks))
    assert read_series(path, "cases")["time"].dt.date().to_list() == [w.startdate() for w in weeks]


@pytest.mark.parametrize("unreported", ["X,X,X,X,X", "0,0,0,0,0"])
def test_an_unreported_week_is_missing_and_a_true_zero_is_kept(write, unreported):
    path = write(ilinet("2024,1,2.5,3,1,9,300", f"2024,2,{unreported}", "2024,3,0,0,0,0,300"))
    assert cells(read_streams(path), "stream") == [("ili", "12-31", 2.5), ("ili", "01-14", 0.0)]


def test_states_have_only_the_unweighted_rate(write):
    path = write(ilinet("Ohio,2024,2,X,3,X,9,300", "Utah,2024,2,X,4,X,8,200", region="States"))
    with pytest.raises(InputError, match='--by "region"'):
        read_streams(path)
    assert read_series(path, "ili", by="region").drop("time").rows() == [("Ohio", 3), ("Utah", 4)]


def test_downloads_and_a_weekly_file_are_joined_on_mmwr_weeks(write):
    write(ilinet("2024,2,2,3,1,9,300", "2024,3,4,3,1,9,300"), "ILINet.csv")
    write(TRENDS, "multiTimeline.csv")
    write(FLU_TRENDS, "data.txt")
    streams = read_streams(write("date,sales\n2024-01-13,7\n2024-01-20,8\n").parent)
    wide = streams.table.pivot("stream", index="time", values="value")
    assert wide.with_columns(pl.col("time").dt.date()).to_dict(as_series=False) == {
        "time": [date(2024, 1, 7), date(2024, 1, 14)],
        "cough": [0.5, 3],
        "flu": [80, 100],
        "google_flu_trends": [2000, 2100],
        "ili": [2, 4],
        "sales": [7, 8],
    }
    assert set(streams.files["layout"]) == {
        "CDC ILINet",
        "Google Trends",
        "Google Flu Trends",
        "voxpop",
    }


def test_daily_streams_and_a_lone_weekly_file_keep_their_dates(write):
    weekly = write("date,a\n2024-01-13,1\n2024-01-20,2\n")
    daily = write("date,b\n2024-01-09,3\n2024-01-10,4\n", "daily.csv")
    days = [day for day, _ in cells(read_streams([weekly, daily]))]
    assert days == ["01-13", "01-20", "01-09", "01-10"]


def test_googles_places_serve_the_regions_that_they_match(write):
    rates = write(
        ilinet("Region 1,2024,2,2,3,1,9,300", "Region 2,2024,2,4,3,1,9,300", region="HHS")
    )
    streams = read_streams([rates, write(FLU_TRENDS, "a.csv"), write(TRENDS, "b.csv")], by="region")
    first = streams.table.filter(pl.col("time").dt.day() == 7, pl.col("stream") != "cough")
    assert first.select("region", "stream", "value").rows() == [
        ("Region 1", "flu", 80),
        ("Region 1", "google_flu_trends", 1500),
        ("Region 1", "ili", 2),
        ("Region 2", "flu", 80),
        ("Region 2", "ili", 4),
    ]


def test_places_that_match_no_region_are_streams_unless_read_by_region(write):
    path = write(FLU_TRENDS)
    assert read_series(path, "google_flu_trends (Peru)")["value"].to_list() == [300]
    assert read_streams(path, by="region").table["region"].n_unique() == 3


@pytest.mark.parametrize("name", ["ILINet-2015", "ILINet-2025", "ILINet-regional"])
def test_real_downloads_give_a_rate_for_each_week_with_patients(real_data, name):
    path = real_data / "formats" / "flu" / f"{name}.csv"
    rows = csv.DictReader(path.read_text().splitlines()[1:])
    rates = [row["% WEIGHTED ILI"] for row in rows if row["TOTAL PATIENTS"] not in ("X", "0")]
    assert sorted(read(path).streams.table["value"]) == sorted(map(float, rates))


@pytest.mark.parametrize(("name", "above"), [("google-trends", 1), ("google-flu-trends", 12)])
def test_real_google_downloads_lose_no_value(real_data, name, above):
    path = real_data / "formats" / "flu" / f"{name}.csv"
    rows = csv.reader(path.read_text().splitlines()[above:])
    values = [float(cell) for row in rows for cell in row[1:] if cell.strip()]
    assert sorted(read(path).streams.table["value"]) == sorted(values)
