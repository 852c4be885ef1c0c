"""Simulated exchanges, whose prices are the true chances given all that is public."""

import numpy as np
import polars as pl
from scipy.special import ndtr

from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray, Summable
from voxpop.samples.crowd import START, TOPICS, numbered
from voxpop.timeline.panel import DAY, to_datetimes

# Each market trades for so many days, by when this part of its uncertainty is gone.
DAYS, REVEALED = 60, 0.6


def people(traders: int = 200, *, misled: float = 0.0, seed: int = 0) -> pl.DataFrame:
    """`forecaster, skill, wealth`. Skill is how their hunches correlate with the news to come.

    For the share who are `misled`, it is negative.
    """
    rng = np.random.default_rng([seed, 1])
    skill, wealth = rng.uniform(0, 0.4, traders), rng.lognormal(4, 2, traders)
    skill[rng.random(traders) < misled] *= -1
    return pl.DataFrame({"forecaster": numbered("sim-", traders), "skill": skill, "wealth": wealth})


def exchange(
    questions: int = 300,
    traders: int = 200,
    *,
    entries: int = 100,
    further: float = 1.0,
    misled: float = 0.0,
    still_open: int = 6,
    seed: int = 0,
) -> dict[str, pl.DataFrame]:
    """Trades by `people`, and outcomes.

    A trader enters about `entries` questions, with a stake in proportion to their wealth and their
    hunch, and makes about `further` more trades on each, which add to it or sell.
    """
    rng, crowd = np.random.default_rng(seed), people(traders, misled=misled, seed=seed)
    news, price = _markets(rng, questions)
    who = np.repeat(np.arange(traders), 1 + rng.poisson(rng.gamma(3, (entries - 1) / 3, traders)))
    who, question = np.divmod(
        np.unique(who * questions + rng.integers(questions, size=len(who))), questions
    )
    day = rng.integers(DAYS, size=len(who))
    to_come = (news[question, -1] - news[question, day]) / np.sqrt(1 - REVEALED * day / DAYS)
    skill = crowd["skill"].to_numpy()[who]
    hunch = skill * to_come + np.sqrt(1 - skill**2) * rng.normal(size=len(who))
    stake = (
        crowd["wealth"].to_numpy()[who] * (0.2 + np.abs(hunch)) * rng.lognormal(0, 0.4, len(who))
    )

    starts = ragged.starts_of(1 + rng.poisson(further, len(who)))
    entry = ragged.owners(starts)
    later = np.arange(len(entry)) > starts[entry]
    day = np.where(later, rng.integers(day[entry], DAYS), day[entry])
    part = np.where(later, rng.uniform(-1, 0.6, len(entry)) / (np.diff(starts)[entry] - later), 1)
    yes, question = hunch[entry] > 0, question[entry]
    # An opening trade is made in the first half of its day, so that no sale comes before it.
    moment = day + (later + rng.random(len(entry))) / 2
    return _tables(
        crowd["forecaster"].gather(who[entry]),
        question,
        moment,
        yes,
        (stake[entry] * part).round(2),
        price[question, day],
        news[:, -1],
        still_open,
    )


def _markets(rng: np.random.Generator, questions: int) -> tuple[FloatArray, FloatArray]:
    """Each question's news so far, by day and then in the end, and each day's price of yes."""
    steps = [1.0, *[REVEALED / DAYS] * (DAYS - 1), 1 - REVEALED * (DAYS - 1) / DAYS]
    news = (rng.normal(size=(questions, DAYS + 1)) * np.sqrt(steps)).cumsum(axis=1)
    price = ndtr(news[:, :-1] / np.sqrt(1 - REVEALED * np.arange(DAYS) / DAYS))
    return news, price.round(4).clip(1e-4, 1 - 1e-4)


def _tables(
    who: pl.Series,
    question: IntArray,
    day: Summable,
    yes: BoolArray,
    shares: FloatArray,
    price: FloatArray,
    ending: FloatArray,
    still_open: int,
) -> dict[str, pl.DataFrame]:
    number, sides = np.arange(len(ending)), pl.Series(["no", "yes"])
    ids, opened = numbered("m", len(ending)), START + number * 900 // len(ending) * DAY
    seconds = (day * 86_400).astype(np.int64)
    trades = pl.DataFrame(
        {
            "question": ids.gather(question),
            "forecaster": who,
            "time": to_datetimes(opened[question] + seconds * 1_000_000),
            "outcome": sides.gather(yes * 1),
            "shares": shares,
            "price": np.where(yes, price, 1 - price).round(4),
        }
    )
    topic, closed = (
        pl.Series(TOPICS).gather(number % len(TOPICS)),
        to_datetimes(opened + DAYS * DAY),
    )
    resolved = pl.when(pl.Series(number < len(ending) - still_open))
    outcomes = pl.DataFrame({"question": ids}).with_columns(
        outcome=resolved.then(sides.gather((ending > 0) * 1)),
        resolved_at=resolved.then(closed),
        title="Simulated " + topic + " market " + ids,
        topic=topic,
        closed_at=closed,
    )
    trades = trades.filter(pl.col("shares") != 0).sort("time", maintain_order=True)
    return {"trades": trades, "outcomes": outcomes}
