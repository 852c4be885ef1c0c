"""Simulated crowds and markets in which nobody cheats, but much looks as if someone did."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

from voxpop.samples.crowd import START, numbered
from voxpop.timeline.panel import DAY, to_datetimes

MINDS = (
    "one lean",
    "several leans",
    "leans of varying strength",
    "one public source",
    "a source quoted on half the questions",
    "round numbers and a source",
    "heavy tails",
)
CLOSES = (
    "a volatile close",
    "a busy close",
    "heavy-tailed sizes",
    "large trades at the close",
    "regulars at the close",
)


def like_minds(kind, rng, people=200, questions=60, answered=0.9):
    """Forecasts and outcomes of people who answer alone, and think alike in one of the MINDS."""
    shape = people, questions
    truth = rng.normal(0, 1.2, questions)
    noise = rng.normal(size=shape) * rng.lognormal(-0.6, 0.3, (people, 1))
    leans = rng.choice([-1.8, 0, 1.8], (5, questions))
    seen, grid = truth + noise, 0.01
    follows = rng.random((people, 1)) < rng.uniform(0.15, 0.6)
    source = truth + rng.normal(0, 0.7, questions)
    if kind == "one lean":
        seen += follows * leans[0]
    elif kind == "several leans":
        seen += leans[rng.choice(5, people, p=[0.4, 0.3, 0.15, 0.1, 0.05])]
    elif kind == "leans of varying strength":
        seen += rng.normal(0, 0.6, (people, 2)) @ leans[:2]
    elif kind == "one public source":
        seen = np.where(follows, source + noise / 4, seen)
    elif kind == "a source quoted on half the questions":
        seen = np.where(follows & (rng.random(shape) < 0.5), source, seen)
    elif kind == "round numbers and a source":
        trust = rng.random((people, 1))
        seen = trust * source + (1 - trust) * seen + noise / 4
        grid = rng.choice([0.01, 0.05, 0.1, 0.25], (people, 1))
    else:
        seen = truth + noise * rng.standard_t(2, shape)
    said = ((expit(seen) / grid).round() * grid).round(2).clip(0.01, 0.99)
    who, question = np.nonzero(rng.random(shape) < answered)
    ids = numbered("q", questions)
    forecasts = {
        "question": ids.gather(question),
        "forecaster": numbered("sim-", people).gather(who),
        "probability": said[who, question],
    }
    outcomes = {"question": ids, "outcome": _sides(rng.random(questions) < expit(truth))}
    return pl.DataFrame(forecasts), pl.DataFrame(outcomes)


def random_traders(kind, rng, traders=300, questions=60, per_question=120):
    """Trades and outcomes where chance picks who trades, on markets with one of the CLOSES."""
    shape = questions, per_question
    moment = np.sort(rng.random(shape))
    who, way = rng.integers(traders, size=shape), rng.choice([-1, 1], shape)
    size = rng.lognormal(3, 1, shape)
    if kind == "a busy close":
        moment = 1 - (1 - moment) ** 4
    elif kind == "heavy-tailed sizes":
        size = (10 + 10 * rng.pareto(1.2, shape)) * rng.lognormal(0, 0.5, traders)[who]
    elif kind == "large trades at the close":
        size *= np.where((moment > 0.95) & (rng.random(shape) < 0.3), 8, 1)
    elif kind == "regulars at the close":
        who = np.where(moment > 0.95, who % (traders // 10), who)
    if kind == "a volatile close":
        # A fair price, which moves ever faster as the time left runs out.
        steps = np.sqrt(np.diff(moment, prepend=0, append=1))
        news = (rng.normal(size=steps.shape) * steps).cumsum(axis=1)
        price, won = ndtr(news[:, :-1] / np.sqrt(1 - moment)), news[:, -1] > 0
    else:
        # Trades move the price, which drifts back to the true chance.
        value = rng.normal(0, 0.8, questions)
        moves, price, gap = (way * size / 400).clip(-2, 2), np.empty(shape), 0
        for step in range(per_question):
            gap = 0.9 * gap + moves[:, step]
            price[:, step] = expit(value + gap)
        won = rng.random(questions) < expit(value)
    opened, ids = START + np.arange(questions) * DAY, numbered("q", questions)
    trades = {
        "question": ids.gather(np.repeat(np.arange(questions), per_question)),
        "forecaster": numbered("sim-", traders).gather(who.ravel()),
        "time": to_datetimes((opened[:, None] + (moment * 6 * DAY).astype(np.int64) - 1).ravel()),
        "outcome": _sides(way.ravel() > 0),
        "shares": size.ravel().round(1) + 1,
        "price": np.where(way > 0, price, 1 - price).ravel().round(3).clip(0.002, 0.998),
    }
    closed = to_datetimes(opened + 6 * DAY)
    outcomes = {"question": ids, "outcome": _sides(won), "closed_at": closed}
    return pl.DataFrame(trades), pl.DataFrame(outcomes)


def _sides(yes):
    return np.where(yes, "yes", "no")
