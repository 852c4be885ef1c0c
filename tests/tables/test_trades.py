import polars as pl
import pytest
from builders import day, resolved, table

from voxpop.errors import InputError
from voxpop.readers import read
from voxpop.tables import Trades

pytestmark = pytest.mark.usefixtures("flags")


def rows(headings, *cells, show="outcome shares price", **options):
    return read(table(headings, *cells), **options).trades.table[show.split()].rows()


def test_every_column_is_present_and_repeats_keep_their_order():
    late, early = ("q", "07", 2, "YES", 5, 0.4, "x"), ("q", "b", 1, "No", -2, 0.7, "y")
    found = Trades(table("question user time outcome shares price desk", late, early, late)).table
    assert found.columns == [
        *("question", "forecaster", "time", "outcome", "shares", "price", "price_before"),
        *("price_after", "fee", "kind", "counterparty", "desk"),
    ]
    assert found.row(0) == ("q", "07", day(2), "yes", 5, 0.4, None, None, None, None, None, "x")
    assert found["outcome"].to_list() == ["yes", "no", "yes"]


@pytest.mark.parametrize("heading", ["side", "kind", "Action", "type"])
def test_a_column_of_buy_and_sell_signs_the_shares(heading):
    cells = [("q", "a", "BUY", 5, 0.4), ("q", "a", "Sell", 2, 0.5), ("q", "a", "sell", -1, 0.5)]
    found = rows(f"market trader {heading} size price", *cells, show="shares kind")
    assert found == [(5, None), (-2, None), (-1, None)]


def test_a_side_of_yes_or_no_is_the_outcome():
    found = rows("ticker side action contracts price", ("q", "no", "sell", 5, 0.4))
    assert found == [("no", -5, 0.4)]


@pytest.mark.parametrize(
    ("side", "shares", "problem"), [("buy", -5, "purchase"), ("up", 5, "side")]
)
def test_a_side_that_cannot_be_followed_is_refused(side, shares, problem):
    with pytest.raises(InputError, match=problem):
        rows("question side shares price", ("q", side, shares, 0.4))


def test_cents_need_their_heading_or_a_payout():
    assert rows("question shares price_cents", ("q", 5, 1)) == [("yes", 5, 0.01)]
    cents = ("question shares price price_after fee", ("q", 5, 40, 42, 3))
    assert rows(*cents, payout=100, show="price price_after fee") == [(0.4, 0.42, 0.03)]
    with pytest.raises(InputError, match="--payout 100"):
        rows(*cents)


def test_only_what_is_no_trade_has_a_kind():
    cells = [("q", 5, 0.4, "Trade"), ("q", -5, None, "Redemption"), ("q", 1, 0.4, "gift")]
    data = read(table("question shares price kind", *cells))
    assert data.trades.table["kind"].to_list() == [None, "redemption", "gift"]
    assert any('"gift"' in note for note in data.notes)


def test_a_log_may_hold_only_moves_and_no_trader():
    found = rows("question probBefore probAfter", ("q", 0.5, 0.6), show="forecaster shares price")
    assert found == [(None, None, None)]


def test_a_trade_with_no_price_is_skipped_or_refused():
    log = table("question shares price", ("q", 5, 0.4), ("q", 5, None))
    assert read(log).trades.table.height == 1
    with pytest.raises(InputError, match="price is missing"):
        read(log, strict=True)


def test_trading_words_mean_nothing_in_other_tables():
    prices = table("question price size kind", ("q", 0.4, 500, "sell"))
    data = read(prices, outcomes=resolved(q="yes").with_columns(fee=pl.lit("none")))
    assert data.trades is None
    assert data.prices.table["size", "kind"].rows() == [(500, "sell")]
    assert data.questions.table["fee"].to_list() == ["none"]
