import polars as pl
import pytest

import voxpop as vp

pytestmark = pytest.mark.usefixtures("flags")


def book(*quotes, heading="odds"):
    names = list("abcdefgh"[: len(quotes)])
    return pl.DataFrame({"question": "q", "outcome": names, heading: quotes})


@pytest.mark.parametrize(
    ("form", "quotes", "decimal"),
    [
        ("hong-kong", (1.3, 2.3, 2.1), [2.3, 3.3, 3.1]),
        ("hong-kong", (0.5, 1.7), [1.5, 2.7]),
        ("hong-kong", (0.9, 0.95), [1.9, 1.95]),
        ("malay", (0.7, -0.8), [1.7, 2.25]),
        ("indonesian", (-2.0, 1.7), [1.5, 2.7]),
        ("american", (150, 220, 180), [2.5, 3.2, 2.8]),
    ],
)
def test_the_one_format_that_fits_is_taken(form, quotes, decimal):
    data = vp.read(book(*quotes))
    assert data.odds.table["odds"].to_list() == pytest.approx(decimal)
    assert any(f"--odds-format {form}" in note for note in data.notes)
    told = vp.read(book(*quotes), odds_format=form)
    assert told.odds.table["odds"].to_list() == pytest.approx(decimal)


@pytest.mark.parametrize("quotes", [(1.2, 1.25), (2.8, 2.8, 2.8, 2.8)])
def test_a_margin_that_no_one_format_explains_is_asked_about(quotes):
    with pytest.raises(vp.InputError, match="--odds-format decimal"):
        vp.read(book(*quotes))
    assert vp.read(book(*quotes), odds_format="decimal").odds.table["odds"][0] == quotes[0]


def test_odds_on_a_place_stay_decimal():
    assert vp.read(book(1.4, 1.6, 2.5, 3.0)).odds.table["odds"][0] == 1.4


@pytest.mark.parametrize("quotes", [(1.5, 4.0, 12.0), ("1/2", "3/1", "11/1"), ("1,5", "4", "12")])
def test_prices_that_can_only_be_odds(quotes):
    assert vp.read(book(*quotes, heading="Price")).odds.table["odds"].to_list() == [1.5, 4, 12]


def test_american_prices_need_their_format():
    rows = book(-200, 170, heading="price").rename({"outcome": "name"})
    with pytest.raises(vp.InputError, match="--odds-format american"):
        vp.read(rows)
    assert vp.read(rows, odds_format="american").odds.table["odds"].to_list() == [1.5, 2.7]


@pytest.mark.parametrize("prices", [(60, 38, 2), (0.6, 0.4), (6.0, 4.1), (31.5, 120.0, 8.0)])
def test_other_prices_stay_prices(prices):
    assert vp.read(book(*prices, heading="price")).odds is None


@pytest.mark.parametrize("prices", [(2, 3, 5, 10, 30, 50), (1.4, 1.6, 2.5, 3.0)])
def test_prices_that_could_be_either_are_asked_about(prices):
    rows = book(*prices, heading="price")
    with pytest.raises(vp.InputError, match=r"--column odds=.*--payout 100"):
        vp.read(rows)
    assert vp.read(rows, payout=100).odds is None
    assert vp.read(rows, columns={"odds": "price"}).prices is None
