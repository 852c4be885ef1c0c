from datetime import datetime, timedelta

import polars as pl
import pytest

from voxpop import bet


def markets(groups, placed=None, ended=None):
    """Markets that would each take the whole cap, and their times in days."""
    asked = pl.DataFrame({"question": [f"m{n}" for n in range(len(groups))], "group": groups})
    sides = pl.DataFrame({"outcome": ["h", "a"], "odds": [2.0, 1.9], "probability": [0.6, 0.4]})
    odds = asked.with_columns(bookmaker=pl.lit("b"))
    results = asked.select("question", outcome=pl.lit("a"))
    if placed:
        at, end = ([datetime(2024, 1, 1) + timedelta(days=n) for n in u] for u in (placed, ended))
        odds = odds.with_columns(time=pl.Series(at))
        results = results.with_columns(resolved_at=pl.Series(end))
    own = asked.select("question").join(sides.drop("odds"), how="cross")
    return odds.join(sides.drop("probability"), how="cross"), results, own


def test_the_cap_holds_for_a_group():
    odds, _, own = markets(["match"] * 4 + ["other", None, None])
    stakes = bet(odds, probabilities=own).table["stake"]
    assert stakes.to_list() == pytest.approx([5] * 4 + [20] * 3)


def test_a_large_group_does_not_crowd_out_a_smaller_edge_elsewhere():
    odds, _, own = markets(["match"] * 40 + [None])
    odds = odds.with_columns(odds=pl.when(question="m40", outcome="h").then(1.9).otherwise("odds"))
    stakes = bet(odds, probabilities=own).table.sort(pl.col("question") == "m40")["stake"]
    assert stakes.to_list() == pytest.approx([0.5] * 40 + [20])


def test_a_groups_later_bets_get_the_room_that_is_left_until_it_is_settled():
    odds, results, own = markets(["g"] * 4, [0, 0, 1, 3], [2.5, 2.5, 2.5, 3.5])
    bets = bet([odds, results], probabilities=own, backtest=True).bets
    assert bets["question"].to_list() == ["m0", "m1", "m3"]
    assert bets["stake"].to_list() == pytest.approx([10, 10, 0.02 * 980])


def test_an_undated_group_is_staked_at_once():
    odds, results, own = markets(["g", "h", "g"])
    bets = bet([odds, results], probabilities=own, backtest=True).bets.sort("question")
    assert bets["stake"].to_list() == pytest.approx([10, 0.02 * 980, 10])
