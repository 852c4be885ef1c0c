"""The jumps in price histories, at a stated chance of a false alarm in each market."""

import numpy as np
import polars as pl
from scipy import special

from voxpop.jobs.news.series import Histories
from voxpop.jobs.news.steps import lasting_steps
from voxpop.kernels.arrays import BoolArray, FloatArray
from voxpop.notes import Note, count, some
from voxpop.timeline.panel import to_datetimes

MARKET = ["question", "forecaster", "crowd"]
LEAST_PRICES = 10


def searchable(prices: Histories) -> BoolArray:
    return prices.length >= LEAST_PRICES


def find_jumps(prices: Histories, false_alarms: float) -> pl.DataFrame:
    """A row for each jump of a market, in time order, with the `series` that moved most."""
    closes = prices.closes()
    # News can take many trades to sink in, so a busy market is also searched period by period.
    busy = searchable(closes) & (prices.length > 2 * closes.length)
    outcomes = prices.about.select(pl.len().over(MARKET)).to_series().to_numpy()
    searches = outcomes * (1.0 + busy)
    quick = _search(prices, searchable(prices), searches, false_alarms)
    quick = quick.filter(~(_undone(1) | _undone(-1)) | ~pl.Series(busy).gather(quick["series"]))
    slow = _search(closes, busy, searches, false_alarms)
    seen = slow.join(quick.select(*MARKET, at="time"), MARKET).filter(
        pl.col("at").is_between("since", "time", closed="right")
    )
    return (
        pl.concat([quick, slow.join(seen, ["series", "time"], "anti")])
        .sort(-(pl.col("after") - pl.col("before")).abs(), "outcome")
        .unique([*MARKET, "time"], keep="first")
        .sort("time", *MARKET)
    )


def by_day(jumps: pl.DataFrame) -> pl.DataFrame:
    """`day, questions, up, down, size, largest`, with the days that moved most questions first."""
    size = pl.col("size")
    return (
        jumps.sort(size.abs(), descending=True, maintain_order=True)
        .group_by(day=pl.col("time").dt.date())
        .agg(
            questions=pl.col("question").n_unique(),
            up=(size > 0).sum(),
            down=(size < 0).sum(),
            size=size.first(),
            largest=pl.col("question").unique(maintain_order=True).head(5).str.join(", "),
            **{name: pl.col(name).drop_nulls().first() for name in {"text"} & {*jumps.columns}},
        )
        .sort(-pl.col("questions").cast(pl.Int64), -size.abs(), "day")
    )


def coverage(prices: Histories, jumps: pl.DataFrame, false_alarms: float) -> list[Note]:
    """What was searched and found, and how much of it chance could explain."""
    long = searchable(prices)
    searched, short = (prices.about.filter(mark).unique(MARKET) for mark in (long, ~long))
    by_chance = round(false_alarms * len(searched), 2)
    notes = [
        Note(
            "finding",
            "Found {jumps} in {moved:,} of {searched:,} series. Random walks would raise a false "
            "alarm in up to {percent:g}% of series, or {by_chance:,g} of these.",
            jumps=count(len(jumps), "lasting jump"),
            moved=jumps.n_unique(MARKET),
            searched=len(searched),
            percent=false_alarms * 100,
            by_chance=by_chance,
        )
    ]
    if len(short):
        notes.append(
            Note(
                "unused",
                "Did not search {number:,} series with under {least_prices} observations, on "
                "{names}.",
                number=len(short),
                least_prices=LEAST_PRICES,
                names=some(short["question"].unique().sort().to_list()),
            )
        )
    if crowds := int(searched["crowd"].sum()):
        notes.append(
            Note(
                "method",
                "On {questions}, followed the mean of the people's standing forecasts. "
                "`--source-kind market` follows each forecaster instead.",
                questions=count(crowds, "question"),
            )
        )
    if doubtful := int((~jumps["confirmed"]).sum()):
        notes.append(
            Note(
                "caution",
                "Could not confirm {jumps} on a series' last step, which may yet prove a spike.",
                jumps=count(doubtful, "jump"),
            )
        )
    return notes


def _search(
    prices: Histories, wanted: BoolArray, searches: FloatArray, false_alarms: float
) -> pl.DataFrame:
    # Bonferroni: the rate is shared among all the steps of all of a market's searches.
    tests = searches * np.maximum(prices.length - 1, 1)
    least = np.where(wanted, -special.ndtri(false_alarms / tests / 2), np.inf)
    at, size, freedom = lasting_steps(prices.starts, prices.clock, prices.price, prices.sway, least)
    series = np.searchsorted(prices.starts, at, "right") - 1
    found = pl.DataFrame(
        {
            "series": series,
            "time": to_datetimes(prices.time[at]),
            "before": prices.price[at - 1],
            "after": prices.price[at],
            "size": size * np.sign(prices.price[at] - prices.price[at - 1]),
            "p_value": 2 * special.stdtr(freedom, -size) * tests[series],
            "since": to_datetimes(prices.time[at - 1]),
            "confirmed": at < prices.starts[series + 1] - 1,
        }
    )
    return found.hstack(prices.about[series]).filter(pl.col("p_value") <= false_alarms)


def _undone(shift: int) -> pl.Expr:
    """Whether a jump and its neighbour, within a period of each other, make a spike."""
    move, time = pl.col("after") - pl.col("before"), pl.col("time").dt.epoch("us")
    near = (time - time.shift(shift)).abs() <= pl.col("period")
    same = pl.col("series") == pl.col("series").shift(shift)
    return (same & near & (move.shift(shift) / move).is_between(-2, -1 / 2)).fill_null(False)
