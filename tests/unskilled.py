"""Simulated traders with habits and no skill, for testing the test of skill."""

import numpy as np
import polars as pl
from scipy.special import ndtri

from voxpop.samples.crowd import START, numbered
from voxpop.samples.traders import _markets, _tables
from voxpop.timeline.panel import DAY, to_datetimes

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
    # Markets end in the order of their numbers, and each trader's are spread over the whole time.
    number = question % entries * traders + question // entries
    ending = news[:, -1].reshape(traders, entries).T.ravel()
    return _tables(who, number, day, yes[question], *cells, ending, 0)


def backers(rng, price, days, per_day=1, *, shared=0.0, horizon=1, edge=0.0, traders=100):
    """Trades and outcomes of people who buy `yes` at `price`, each on questions of their own.

    Their questions end `per_day` at a time, and have a `shared` part of that day's luck. Luck
    builds up over a `horizon` of days. `yes` comes up more often than its price by `edge`,
    which may differ by trader.
    """
    shape = traders, days, per_day
    daily = rng.normal(size=(traders, days + horizon - 1))
    common = sum(daily[:, n : n + days, None] for n in range(horizon)) / np.sqrt(horizon)
    luck = np.sqrt(shared) * common + np.sqrt(1 - shared) * rng.normal(size=shape)
    won = luck < ndtri(price + np.reshape(edge, (-1, 1, 1)))
    who, day, _ = np.indices(shape).reshape(3, -1)
    ids = numbered("m", len(who))
    trades = pl.DataFrame(
        {
            "question": ids,
            "forecaster": numbered("sim-", traders).gather(who),
            "time": to_datetimes(START + day * 2 * DAY),
            "shares": rng.lognormal(3, 1, len(who)).round(1) + 1,
        }
    )
    outcomes = {
        "question": ids,
        "outcome": np.where(won.ravel(), "yes", "no"),
        "resolved_at": to_datetimes(START + (day + horizon) * 2 * DAY),
    }
    return [trades.with_columns(outcome=pl.lit("yes"), price=price), pl.DataFrame(outcomes)]
