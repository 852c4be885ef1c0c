import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import binom, false_discovery_control
from unskilled import HABITS, backers, unskilled

from voxpop.jobs.traders.significance import p_values, q_values
from voxpop.jobs.traders.verb import traders
from voxpop.samples.traders import exchange, people
from voxpop.tradelog import positions


@pytest.mark.parametrize("habit", HABITS)
def test_no_habit_passes_for_skill(habit):
    table = traders(list(unskilled(habit, 600, 20).values())).table
    assert (table["p_value"] < 0.05).mean() <= 0.05
    assert "skilled" not in table["verdict"]
    for name in ("", "profit_", "holding_profit_", "trading_profit_"):
        assert ((table[f"{name}low"] > 0) | (table[f"{name}high"] < 0)).mean() <= 0.05
    # Stopping when ahead shortens lucky records, which flatters any mean.
    if habit != "quit when ahead":
        assert abs(table["advantage"].mean()) < 3 * table["advantage"].std() / len(table) ** 0.5


def test_advantage_follows_skill_better_than_profit_does():
    table = traders(list(exchange().values())).table.join(people(), "forecaster")
    found = table.select(pl.corr(n, "skill", method="spearman") for n in ("advantage", "profit"))
    assert found["advantage"].item() > max(found["profit"].item(), 0.4)


@pytest.mark.parametrize("price", [0.02, 0.1, 0.3, 0.5, 0.9])
@pytest.mark.parametrize("bets", [1, 5, 20, 200])
def test_equal_bets_keep_the_level_and_are_near_the_binomial(price, bets):
    wins, risk = np.arange(bets + 1), bets * price * (1 - price)
    p = p_values(wins - bets * price, risk, risk * (1 - 2 * price), 1)
    exact = binom.sf(wins - 1, bets, price)
    assert exact[p < 0.05].max(initial=0) < 0.06
    assert (p[exact < 0.02] < 0.06).all()


def test_most_of_the_skilled_are_told_from_luck():
    table = traders(list(exchange().values())).table.join(people(), "forecaster")
    assert (table.filter(pl.col("skill") > 0.3)["p_value"] < 0.05).mean() > 0.5


def test_q_values_are_benjamini_and_hochbergs():
    p = np.random.default_rng(0).random(50).round(1) ** 3
    found = pl.DataFrame({"p": p}).select(q_values(pl.col("p")))["p"]
    assert found.to_list() == pytest.approx(false_discovery_control(p))


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    source = list(exchange(20, 15, entries=10).values())
    whole = traders(source).table
    monkeypatch.setattr(positions, "BATCH", 50)
    assert_frame_equal(traders(source).table, whole)


def test_advantage_and_edge_each_lie_in_the_middle_of_their_own_interval():
    table = traders(backers(np.random.default_rng(0), 0.5, 40, edge=0.2, traders=20)).table
    for name, prefix in (("advantage", ""), ("edge", "edge_")):
        middle = (table[f"{prefix}low"] + table[f"{prefix}high"]) / 2
        assert middle.to_list() == pytest.approx(table[name].to_list())
    assert table["advantage"].to_list() == pytest.approx((table["edge"] * 40 / 70).to_list())


def test_one_day_shows_no_skill_unless_its_questions_are_given_as_unrelated():
    trades, outcomes = backers(np.random.default_rng(0), 0.5, 1, 30, edge=0.45, traders=3)
    result = traders([trades, outcomes])
    assert set(result.table["verdict"]) == {"unproven"}
    assert result.table["p_value", "q_value", "low", "profit_high"].count().row(0) == (0,) * 4
    assert any("one day" in note for note in result.notes)
    assert "Traders by Advantage" in result.html()
    unrelated = outcomes.with_columns(group="question")
    assert set(traders([trades, unrelated]).table["verdict"]) == {"skilled"}


def test_questions_that_always_go_together_count_as_one_a_day():
    trades, outcomes = backers(np.random.default_rng(0), 0.5, 2, 20, edge=0.5, traders=1)
    # Two coins both come up heads one time in four.
    assert traders([trades, outcomes]).table["p_value"].item() == pytest.approx(0.25, abs=0.05)
