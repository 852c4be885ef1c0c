"""The largest lasting moves in price histories, and which of them are beyond chance."""

import numpy as np
import polars as pl
from scipy import special

from voxpop.jobs.news import tails
from voxpop.jobs.news.moves import FLAT, TICKS, Moves
from voxpop.jobs.news.series import Histories
from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray
from voxpop.notes import Note, Notes
from voxpop.timeline.panel import to_datetimes

MARKET = ["question", "forecaster", "crowd"]
LEAST_PRICES = 10
# Series are fitted in batches of about this many observations, to stay in the processor's cache.
BATCH, PER_SERIES = 40_000, 100
# A move is fitted if it reaches this share of the size at which it is listed.
NEARLY = 0.8


def searchable(prices: Histories) -> BoolArray:
    return prices.length >= LEAST_PRICES


def find_jumps(prices: Histories, false_alarms: float) -> pl.DataFrame:
    """A row for each large lasting move of a market, with the `series` that moved most."""
    closes = prices.closes()
    # News can take many trades to sink in, so a busy market is also searched period by period.
    busy = searchable(closes) & (prices.length > 2 * closes.length)
    outcomes = prices.about.select(pl.len().over(MARKET)).to_series().to_numpy()
    searches = outcomes * (1.0 + busy)
    quick = _search(prices, searchable(prices), searches, false_alarms)
    quick = quick.filter(~(_undone(1) | _undone(-1)) | ~pl.Series(busy).gather(quick["series"]))
    slow = _search(closes, busy, searches, false_alarms)
    # A period's move is left out for a single step within it, unless only the period's passes.
    within = quick.select(*MARKET, at="time", passes="significant")
    seen = slow.join(within, MARKET).filter(
        pl.col("at").is_between("since", "time", closed="right"),
        pl.col("passes") | ~pl.col("significant"),
    )
    return (
        pl.concat([quick, slow.join(seen, ["series", "time"], "anti")])
        .sort(~pl.col("significant"), -(pl.col("after") - pl.col("before")).abs(), "outcome")
        .unique([*MARKET, "time"], keep="first")
        .sort("time", *MARKET)
    )


def by_day(jumps: pl.DataFrame) -> pl.DataFrame:
    """`day, questions, up, down, size, largest, significant`, with the busiest days first."""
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
            significant=pl.col("question").filter("significant").n_unique(),
            **{name: pl.col(name).drop_nulls().first() for name in {"text"} & {*jumps.columns}},
        )
        .sort(-pl.col("questions").cast(pl.Int64), -size.abs(), "day")
    )


def coverage(prices: Histories, jumps: pl.DataFrame, false_alarms: float) -> list[Note]:
    """What was searched and found, and how much of it chance could explain."""
    long = searchable(prices)
    searched, short = (prices.about.filter(mark).unique(MARKET) for mark in (long, ~long))
    by_chance = round(false_alarms * len(searched), 2)
    notes = Notes()
    passed = jumps.filter("significant")
    notes.add(
        "finding",
        "Found {n:significant jump} in {moved:,} of {searched:,} series. With no news, chance "
        "would give one in up to {percent:g}% of series, or {by_chance:,g} of these.",
        n=len(passed),
        moved=passed.n_unique(MARKET),
        searched=len(searched),
        percent=false_alarms * 100,
        by_chance=by_chance,
    )
    notes.tally(
        "finding",
        "Also listed {n:large lasting move} that cannot be told from chance.",
        len(jumps) - len(passed),
    )
    if len(short):
        notes.add(
            "unused",
            "Did not search {number:,} series with under {least_prices} observations, on {names}.",
            number=len(short),
            least_prices=LEAST_PRICES,
            names=short["question"].unique().sort().to_list(),
        )
    notes.tally(
        "method",
        "On {n:question}, followed the mean of the people's standing forecasts. "
        "`--source-kind market` follows each forecaster instead.",
        searched["crowd"].sum(),
    )
    notes.tally(
        "caution",
        "Could not confirm {n:move} on a series' last step, which may yet prove a spike.",
        (~jumps["confirmed"]).sum(),
    )
    return notes


def _search(
    prices: Histories, wanted: BoolArray, searches: FloatArray, false_alarms: float
) -> pl.DataFrame:
    """The lasting moves that pass the test, or would if steps were normal."""
    # Bonferroni: the rate is shared among all the steps of all of a market's searches.
    least = -special.ndtri(false_alarms / (searches * np.maximum(prices.length - 1, 1)) / 2)
    chosen = np.flatnonzero(wanted)
    edges = ragged.runs(np.cumsum(prices.length[chosen] + PER_SERIES) // BATCH)
    batches = [_candidates(prices, batch, least) for batch in np.split(chosen, edges[1:-1])]
    found = pl.concat(rows for rows, _ in batches)
    series, at, moves, size, grains = (column.to_numpy() for column in found)
    # However quiet the market, the deviation is at least a tick, or one person's sway.
    chance = np.maximum(tails.chances([fit for _, fit in batches]), 2 * special.ndtr(-grains))
    p_value = chance * searches[series] * moves
    size = np.minimum(size, grains)
    table = pl.DataFrame(
        {
            "series": series,
            "time": to_datetimes(prices.time[at]),
            "before": prices.price[at - 1],
            "after": prices.price[at],
            "size": size * np.sign(prices.price[at] - prices.price[at - 1]),
            "p_value": pl.Series(np.minimum(p_value, 1), nan_to_null=True),
            "since": to_datetimes(prices.time[at - 1]),
            "confirmed": at < prices.starts[series + 1] - 1,
            "significant": p_value <= false_alarms,
        }
    )
    listed = (size > least[series]) | (p_value <= false_alarms)
    return table.hstack(prices.about[series]).filter(listed)


def _candidates(
    every: Histories, batch: IntArray, least: FloatArray
) -> tuple[pl.DataFrame, tails.Fit]:
    """The lasting moves of some series that are large by any model, and the fit of the models."""
    prices = every.take(batch)
    moves = Moves.of(prices)
    tick, count = moves.ticks(), np.diff(moves.starts)
    steps = moves.steps(tick)
    sizes = np.array([size for step, _ in steps for size in tails.relative(moves.starts, step)])
    few = (count < tails.LEAST_MOVES)[moves.series]
    large = np.flatnonzero(few | (sizes.max(axis=0) > NEARLY * least[batch][moves.series]))
    large = large[moves.lasting(large)]
    series, at, change = moves.series[large], moves.at[large], moves.change[large]
    jacobians, hidden = np.array([jacobian for _, jacobian in steps]), moves.rounded_away(tick)
    fit = tails.fitted(moves.starts, sizes, jacobians, hidden, large)
    # Too few moves to fit are set against all the other steps, flat ones included.
    others = (moves.totals(moves.change)[series] - change) / (prices.length[series] - 2)
    plain = change / (others * tails.DEVIATION + FLAT)
    # The smallest of a few moves may be the jump itself, and no guide to the tick.
    grain = np.where(few[large], np.minimum(tick[large], TICKS[0]), tick[large])
    rows = {
        "series": batch[series],
        "at": at - prices.starts[series] + every.starts[batch[series]],
        "moves": np.where(few[large], np.nan, (count + hidden)[series]),
        "size": np.where(few[large], plain, fit.size),
        "grains": change / np.maximum(grain, prices.sway[at]),
    }
    return pl.DataFrame(rows), fit


def _undone(shift: int) -> pl.Expr:
    """Whether a jump and its neighbour, within a period of each other, make a spike."""
    move, time = pl.col("after") - pl.col("before"), pl.col("time").dt.epoch("us")
    near = (time - time.shift(shift)).abs() <= pl.col("period")
    same = pl.col("series") == pl.col("series").shift(shift)
    return (same & near & (move.shift(shift) / move).is_between(-2, -1 / 2)).fill_null(False)
