from datetime import date, timedelta

import polars as pl
import pytest

from voxpop.errors import InputError
from voxpop.readers import read_streams

COUNTS = [20, 22, 25, 24, 21, 18]


def stream(values, **options):
    days = [date(2024, 1, 1) + timedelta(days=n) for n in range(len(values))]
    frame = pl.DataFrame({"date": days, "cases": [*map(str, values)]})
    return read_streams(frame, **options)


@pytest.mark.parametrize(
    "code",
    [
        *(-999999, -9999, -99, -99.9, -9, -1, 999, 9999),
        *("<5", "< 10", "*", "**", "Suppressed", "[c]", "..", "x", "NR"),
    ],
)
def test_a_code_is_no_value(code):
    found = stream([*COUNTS[:3], code, code, *COUNTS[3:]])
    assert found.table["value"].to_list() == COUNTS
    assert "Took 2 values" in found.notes[0]


@pytest.mark.parametrize(
    "values",
    [
        [3, 2, 1, 0, -1, 0, 2],
        [5, -1, -4, -9, -12, 3],
        [1, -1, 0, 1, 1, -1],
        [-80, -91, -99, -85, -70],
        [700, 850, 999, 900, 760],
        [20, 5000, 999, 30, 25],
    ],
)
def test_a_number_that_fits_its_series_is_kept(values):
    assert stream(values).table["value"].to_list() == values


def test_a_code_is_found_among_negative_values_and_in_place_of_small_counts():
    assert stream([3, -2, -999, -5, 1]).table["value"].to_list() == [3, -2, -5, 1]
    assert stream([40, 7, 6, -1, 5, 0, 8]).table["value"].to_list() == [40, 7, 6, 5, 0, 8]


def test_a_stream_that_is_mostly_suppressed_is_still_a_stream():
    assert stream(["<5", "<5", "<5", 7]).table["value"].to_list() == [7]


def test_each_region_is_judged_by_its_own_numbers(write):
    values = {"big": [950, 999, 1040, 990], "small": [4, 999, 6, 5], "tiny": [-999] * 4}
    rows = (f"2024-01-0{n + 1},{s},{v}\n" for s in values for n, v in enumerate(values[s]))
    table = read_streams(write("date,state,cases\n" + "".join(rows)), by="state").table
    assert table["value"].to_list() == [*values["big"], 4, 6, 5]


def test_strict_refuses_a_code():
    with pytest.raises(InputError, match="stands for a missing number"):
        stream([*COUNTS, -999], strict=True)
