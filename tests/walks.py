"""Simulated prices of many kinds, with a planted jump or none, and what `news` claims of them."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

from voxpop.jobs.news.verb import news
from voxpop.timeline.panel import DAY, to_datetimes

DAYS, SIGMA, JUMP = 220, 0.06, 5.5
START = 19_000 * DAY


def frame(price, time, **more):
    """Rows of `Prices` from a row of prices for each question."""
    question = np.repeat(np.arange(len(price)), price.shape[1])
    time = to_datetimes(START + np.broadcast_to(time, price.shape).ravel().astype(np.int64))
    rows = pl.DataFrame({"question": question, "time": time, "price": price.ravel()})
    return rows.with_columns(**more)


def simulate(kind, walks, jump, rng, days=DAYS):
    """Prices of one kind, and the day of each one's jump of `jump` of that day's deviations."""
    pace = 0.2 if "quiet" in kind else 0.45 if "coarse" in kind else 5 if "to 0 or 1" in kind else 1
    sigma = np.full((walks, days), SIGMA * pace)
    day, at = np.arange(days), rng.integers(min(5, days // 4), days - min(5, days // 4), walks)
    if kind == "volatility triples midway":
        sigma[:, days // 2 :] *= 3
    if kind == "volatility grows to the close":
        sigma *= np.sqrt(days / 4 / (days + 5 - day))
    if kind == "volatility drifts":
        sigma *= np.exp(rng.normal(0, 0.05, sigma.shape).cumsum(axis=1))
    noise = rng.normal(size=sigma.shape)
    for freedom in (3, 5):
        if f"t({freedom})" in kind:
            noise = rng.standard_t(freedom, sigma.shape) * (1 - 2 / freedom) ** 0.5
    if kind == "skewed steps":
        noise = (rng.lognormal(0, 0.7, sigma.shape) - 1.2776) / 1.016
    if kind == "volatility clusters (GARCH)":
        for today in day[1:]:
            past = sigma[:, today - 1] ** 2 * (0.8 + 0.15 * noise[:, today - 1] ** 2)
            sigma[:, today] = np.sqrt(0.05 * SIGMA**2 + past)
    noise[np.arange(walks), at] += jump * rng.choice([-1, 1], walks)
    level = rng.normal(0, 0.7, (walks, 1)) + (noise * sigma).cumsum(axis=1)
    price = expit(level)
    if kind == "even steps in price":
        price = (0.5 + 0.012 * noise.cumsum(axis=1)).clip(0.001, 0.999)
    if "fair market" in kind:
        left = days - day + 20 * ("early" in kind)
        price = ndtr(noise.cumsum(axis=1) / np.sqrt(left)).clip(1e-4, 1 - 1e-4).round(4)
    if "cents" in kind:
        price = price.round(2)
    traded = (rng.random(price.shape) < 0.5) | (day == at[:, None]) | (day == 0)
    if "stale" in kind:
        price = np.take_along_axis(price, np.maximum.accumulate(day * traded, axis=1), axis=1)
    rows = frame(price, day * DAY)
    if "no trade" in kind:
        rows = rows.filter(traded.ravel())
    if kind == "three outcomes":
        share = expit(rng.normal(0, SIGMA, sigma.shape).cumsum(axis=1))
        sides = {"a": price, "b": (1 - price) * share, "c": (1 - price) * (1 - share)}
        rows = pl.concat(frame(p, day * DAY, outcome=pl.lit(name)) for name, p in sides.items())
    if kind == "intraday, with a spread":
        # Five trades a day on average.
        time = np.sort(rng.random((walks, 5 * days)) * days, axis=1)
        steps = rng.normal(size=time.shape) * np.diff(time, prepend=0) ** 0.5
        level = SIGMA * (steps.cumsum(axis=1) + jump * (time >= at[:, None]))
        rows = frame(expit(level) + rng.choice([-0.005, 0.005], time.shape), time * DAY)
        rows = rows.with_columns(pl.col("price").clip(0, 1).round(3))
    if kind == "30 people":
        views = (expit(level + rng.normal(0, 0.3, (walks, 1))) for _ in range(30))
        rows = pl.concat(
            frame(view.round(2), day * DAY, forecaster=who).filter(rng.random(view.size) < 0.3)
            for who, view in enumerate(views)
        ).rename({"price": "probability"})
    return rows, at


def significant(rows):
    """The question and the day of each significant jump."""
    found = news(rows).table.filter("significant")
    day = (found["time"].dt.epoch("us").to_numpy() - START) // DAY
    return found["question"].cast(pl.Int64).to_numpy(), day


def alarms(kind, walks, rng, days=DAYS):
    """Whether each series of one file with no news has a significant jump."""
    question, _ = significant(simulate(kind, walks, 0, rng, days)[0])
    return np.isin(np.arange(walks), question)


def finds(kind, walks, rng, days=DAYS):
    """Whether each series of one file has a significant jump within a day of the planted one."""
    rows, at = simulate(kind, walks, JUMP, rng, days)
    question, day = significant(rows)
    return np.isin(np.arange(walks), question[abs(day - at[question]) <= 1])
