import pytest
from builders import table

from voxpop.errors import InputError
from voxpop.readers import read

pytestmark = pytest.mark.usefixtures("flags")

MOVES = "question time outcome shares price prob_before prob_after"
YES = ("q", 1, "yes", 10, 0.7, 0.5, 0.9)


def last(headings, *cells, **options):
    trades = read(table(headings, *cells), **options).trades.table
    return trades["price", "price_before", "price_after"].row(-1)


@pytest.mark.parametrize("price", [0.11, 0.89])
@pytest.mark.parametrize("move", [(0.1, 0.12), (0.9, 0.88)])
def test_any_of_the_prices_may_be_those_of_yes(price, move):
    assert last(MOVES, YES, ("q", 2, "NO", 10, price, *move)) == (0.11, 0.1, 0.12)


def test_a_lone_sale_shows_it_by_the_way_that_the_price_moved():
    assert last(MOVES, ("q", 1, "no", -10, 0.11, 0.88, 0.9)) == (0.11, 0.12, 0.1)


def test_moves_with_no_sizes_show_it_by_following_on():
    cells = ("q", "yes", 0.5, 0.9), ("q", "no", 0.9, 0.88)
    assert last("question outcome prob_before prob_after", *cells) == (None, 0.1, 0.12)


def test_the_level_tells_which_of_two_prices_is_turned():
    cells = ("q", "yes", 10, 0.88, 0.9), ("q", "no", 10, 0.11, 0.88)
    assert last("question outcome shares price price_after", *cells) == (0.11, None, 0.12)


def test_the_cost_or_the_heading_shows_it():
    assert last("question outcome shares price cost", ("q", "no", 10, 0.7, 3))[0] == 0.3
    named = {"price": "yes_price"}
    assert last("question outcome shares yes_price", ("q", "no", 10, 0.7), columns=named)[0] == 0.3


def test_the_passive_leg_of_a_match_is_not_turned():
    assert last(MOVES, YES, ("q", 1, "no", 10, 0.3, 0.5, 0.1)) == (0.3, 0.5, 0.1)


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("price price_after", [("q", "no", 10, 0.11, 0.88)]),
        ("price price_after", [("q", "Up", 10, 0.88, 0.9), ("q", "Down", 10, 0.11, 0.88)]),
        ("price", [("q", side, 10, 0.9) for side in ("yes", "no") * 4]),
    ],
)
def test_what_the_numbers_leave_open_is_asked(headings, cells):
    headings = f"question outcome shares {headings}"
    with pytest.raises(InputError, match=r"--derive.*--column price=price"):
        last(headings, *cells)
    assert last(headings, *cells, columns={"price": "price"})[0] == cells[-1][3]
