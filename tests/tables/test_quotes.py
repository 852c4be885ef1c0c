import polars as pl
import pytest

from voxpop.readers import read
from voxpop.tables import InputError

pytestmark = pytest.mark.usefixtures("flags")


def books(**quotes):
    rows = [
        ("q", name, *quote)
        for name, book in quotes.items()
        for quote in zip("ab", book, strict=True)
    ]
    return pl.DataFrame(rows, ["question", "bookmaker", "outcome", "odds"], orient="row")


@pytest.mark.parametrize("book", [(-150, 130), ("+130", "+100")])
def test_american_odds_need_their_format(book):
    with pytest.raises(InputError, match="--odds-format american"):
        read(books(f=book))


def test_american_odds():
    implied = 1 / read(books(f=("-150", "+130")), odds_format="american").odds.table["odds"]
    assert (implied / implied.sum()).round(4).to_list() == [0.5798, 0.4202]


def test_a_bare_number_beside_fractions_needs_the_format():
    rows = books(f=("1/4", "2"))
    with pytest.raises(InputError, match=r"2 could be 2/1.*--odds-format fractional"):
        read(rows)
    assert read(rows, odds_format="fractional").odds.table["odds"].to_list() == [1.25, 3]
    assert read(rows, odds_format="decimal").odds.table["odds"].to_list() == [1.25, 2]


@pytest.mark.parametrize("quote", ["0", "1", "#", "x", "", "1/0"])
def test_an_unusable_quote_takes_only_its_book(quote):
    rows = books(good=("1.9", "1.9"), bad=("1.5", quote))
    data = read(rows)
    assert data.odds.table["forecaster"].to_list() == ["good", "good"]
    assert "Skipped 1 book of odds for 1 unusable quote" in data.notes[0]
    with pytest.raises(InputError, match=r"row 4.*not usable as odds"):
        read(rows, strict=True)


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match="Choose from decimal, fractional, american"):
        read(books(f=(2, 2)), odds_format="uk")
