import pytest
from builders import table

from voxpop.errors import InputError
from voxpop.readers import read

pytestmark = pytest.mark.usefixtures("flags")


def prices(headings, *cells, **options):
    return read(table(headings, *cells), **options).prices.table["price"].to_list()


@pytest.mark.parametrize(
    ("headings", "quotes"),
    [
        ("bid ask", (0.38, 0.42)),
        ("Bid Offer", ("38%", "42%")),
        ("bestBid bestAsk bid_size", (0.38, 0.42, 7)),
        ("yes_bid yes_ask no_bid no_ask", (0.38, 0.42, 0.58, 0.62)),
        ("yes_bid_cents yes_ask_cents", (38, 42)),
        ("yes_bid_dollars no_bid_dollars", (0.38, 0.58)),
        ("bid_1 ask_1 bid_2 ask_2", (0.38, 0.42, 0.1, 0.5)),
        ("bid ask price", (0.1, 0.2, 0.4)),
    ],
)
@pytest.mark.parametrize("question", ["question", "ticker"])
def test_the_price_is_midway_between_bid_and_ask(question, headings, quotes):
    question = "question" if "price" in headings else question
    assert prices(f"{question} time {headings}", ("q", 1, *quotes), ("q", 2, *quotes)) == [0.4] * 2


@pytest.mark.parametrize(
    "empty", [(None, None), (0, 1), (0, 0), (0.3, None), (0, 0.6), (0.01, 0.99)]
)
def test_a_book_that_is_nearly_empty_has_no_price(empty):
    assert prices("question time bid ask", ("q", 1, 0.7, 0.8), ("q", 2, *empty)) == [0.75]


def test_a_bid_and_an_ask_that_sum_to_one_are_not_two_outcomes():
    assert prices("question time bid ask", *(("q", n, 0.48, 0.52) for n in range(4))) == [0.5] * 4


def test_one_side_is_enough_at_the_end_of_the_range():
    cells = ("q", 1, 99, 100), ("r", 1, 0, 2), ("s", 1, 0, 100)
    assert prices("question time bid_cents ask_cents", *cells) == [0.995, 0.01]


def test_a_crossed_book_is_refused():
    with pytest.raises(InputError, match=r"bid of 0\.6 is above"):
        prices("question bid ask", ("q", 0.6, 0.4))


@pytest.mark.parametrize(
    ("headings", "bid", "ask"),
    [("side price size", "bid", "ask"), ("type price qty", "Bids", "Asks")],
)
def test_a_ladder_gives_the_mid_of_its_best_levels(headings, bid, ask):
    levels = [(bid, 0.01, 9), (bid, 0.38, 5), (bid, 0.41, 0), (ask, 0.9, 9), (ask, 0.42, 5)]
    cells = [("q", time, *level) for time in (1, 2) for level in levels]
    assert prices(f"question time {headings}", *cells) == [0.4, 0.4]


def test_books_of_two_outcomes_stay_apart():
    cells = [("yes", "buy", 0.3), ("yes", "sell", 0.5), ("no", "buy", 0.5), ("no", "sell", 0.7)]
    found = prices("question level outcome side price", *(("q", 1, *row) for row in cells))
    assert found == [0.4, 0.6]


def test_trades_marked_bid_or_ask_are_no_book():
    with pytest.raises(InputError, match="no moment has a bid and an ask"):
        prices("question time side price size", ("q", 1, "bid", 0.4, 5), ("q", 2, "ask", 0.5, 5))
