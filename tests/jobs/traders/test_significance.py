import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import binom, false_discovery_control
from unskilled import HABITS, unskilled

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
