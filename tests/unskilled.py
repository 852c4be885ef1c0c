"""Simulated traders with habits and no skill, for testing the test of skill."""

import numpy as np
import polars as pl

from voxpop.samples.crowd import numbered
from voxpop.samples.traders import _markets, _tables

HABITS = ("random", "favourites", "long shots", "average down", "take profit", "quit when ahead")


def unskilled(
    habit: str, traders: int = 200, entries: int = 30, *, seed: int = 0
) -> dict[str, pl.DataFrame]:
    """Traders who know nothing and share one of the HABITS. Each has questions of their own."""
    rng, size = np.random.default_rng(seed), traders * entries
    news, price = _markets(rng, size)
    opening, question = price[:, 0], np.arange(size)
    choices = {"favourites": opening > 0.5, "long shots": opening < 0.5}
    yes = choices.get(habit, rng.random(size) < 0.5)
    own = np.where(yes[:, None], price, 1 - price)
    shares = np.zeros(price.shape)
    shares[:, 0] = 10
    if habit == "quit when ahead":
        ahead = ((yes == (news[:, -1] > 0)) - own[:, 0]).reshape(traders, entries).cumsum(
            axis=1
        ) > 1
        shares[(ahead.cumsum(axis=1) > ahead).ravel(), 0] = 0
    moves = {"average down": [(0.7, 30), (0.4, 90)], "take profit": [(1.2, -10)]}
    for level, amount in moves.get(habit, []):
        reached = (own / own[:, :1] - level) * (level - 1) >= 0
        shares[question, reached.argmax(axis=1)] += amount * reached.any(axis=1)
    question, day = np.nonzero(shares)
    who = numbered("sim-", traders).gather(question // entries)
    cells = shares[question, day], price[question, day]
    return _tables(who, question, day, yes[question], *cells, news[:, -1], 0)
