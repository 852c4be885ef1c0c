import polars as pl
import pytest

from voxpop.readers import read
from voxpop.tables import InputError

pytestmark = pytest.mark.usefixtures("flags")


def numbers(heading, cells, **options):
    rows = pl.DataFrame({"question": list("abcdef")[: len(cells)], "user": "f", heading: cells})
    data = read(rows, **options)
    return (data.forecasts or data.estimates or data.prices).table[:, 4].to_list()


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("probability", ["70.1%", "0,7", ".7", "7E-1", "70 %"], [0.701, 0.7, 0.7, 0.7, 0.7]),
        ("probability", ["0,125", "1,000"], [0.125, 1]),
        ("Probability (%)", ["70.1", "1"], [0.701, 0.01]),
        ("value", ["1,234", "$1,234.50", "−2"], [1234, 1234.5, -2]),
        ("value", ["1.234", "1.234,5", "1 234,5"], [1234, 1234.5, 1234.5]),
        ("value", ["1,234", "2,5"], [1.234, 2.5]),
        ("value", ["1.234", "n/a"], [1.234]),
        ("value", ["3.5%"], [3.5]),
    ],
)
def test_numbers_as_people_write_them(heading, cells, expected):
    assert numbers(heading, cells) == expected


@pytest.mark.parametrize(
    ("heading", "cells", "message"),
    [
        ("probability", ["0.5", "70"], "row 2.*70 is not a probability.*70%"),
        ("probability %", ["0.5", "0.7"], "no number under it exceeds 1"),
        ("value", ["1,234", "12"], "--decimal comma or --decimal point"),
        ("value", ["1,2,3"], "not a number"),
        ("value", ["inf"], "not a number"),
        ("value", ["#DIV/0!", "x", "y"], r"not a number \(and 2 more rows like it\)"),
    ],
)
def test_numbers_that_are_not_guessed(heading, cells, message):
    with pytest.raises(InputError, match=message):
        numbers(heading, cells)


def test_the_decimal_mark_can_be_named():
    assert numbers("value", ["1,234", "1.234"], decimal="comma") == [1.234, 1234]
    assert numbers("value", ["1,234", "1.234"], decimal="point") == [1234, 1.234]


def test_an_absent_price_is_never_zero():
    rows = {
        "question": list("abc"),
        "price_cents": [1, None, None],
        "price_dollars": [None, "0.0100", None],
    }
    data = read(pl.DataFrame(rows))
    assert data.prices.table.select("question", "price").rows() == [("a", 0.01), ("b", 0.01)]
    assert data.notes == ("Skipped 1 row with no price (the frame, row 3).",)
