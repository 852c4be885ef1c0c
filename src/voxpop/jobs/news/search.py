"""The jumps in price histories, at a stated chance of a false alarm in each market."""

import numpy as np
import polars as pl
from scipy import special

from voxpop.jobs.news.series import Histories
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray, compiled
from voxpop.notes import Note, Notes
from voxpop.timeline.panel import to_datetimes

MARKET = ["question", "forecaster", "crowd"]
LEAST_PRICES = 10

# Steps on each side. The wide window is precise, and the near ones notice a restless spell.
WIDE, NEAR = 150, (6, 15, 40)
CALM = 0.55  # A spell with this share of the wide variance shows that volatility changes.
# Standard errors by which a near window must pass the wide one: fewer once it is seen to change.
STEADY, CHANGING = 3.0, 0.5
OUTLIER = 4.0  # Larger steps are left out of the wide window, so that jumps do not hide each other.
LONGEST_FLAT = 7
TICKS = (0.01, 0.005, 0.001)
# The share of a jump that must be left one and two observations away.
KEPT = (1 / 2, 1 / 3)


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
    notes = Notes()
    notes.add(
        "finding",
        "Found {n:lasting jump} in {moved:,} of {searched:,} series. Random walks would raise "
        "a false alarm in up to {percent:g}% of series, or {by_chance:,g} of these.",
        n=len(jumps),
        moved=jumps.n_unique(MARKET),
        searched=len(searched),
        percent=false_alarms * 100,
        by_chance=by_chance,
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
        "Could not confirm {n:jump} on a series' last step, which may yet prove a spike.",
        (~jumps["confirmed"]).sum(),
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


@compiled
def lasting_steps(
    starts: IntArray, clock: FloatArray, price: FloatArray, sway: FloatArray, least: FloatArray
) -> tuple[IntArray, FloatArray, FloatArray]:
    """The lasting steps in log odds that pass each series' `least` size.

    Gives the observation at which each ends, its size in standard deviations, and the degrees of
    freedom of that deviation.
    """
    found = []
    for series in np.flatnonzero(np.isfinite(least)):
        start, stop = starts[series], starts[series + 1]
        p, t = price[start:stop], clock[start:stop]
        level = _log_odds(p)
        square = np.diff(level) ** 2
        gap, wait = np.diff(t), _waits(t, p)
        usual = np.ones(len(square), np.bool_)
        for _ in range(2):
            usual = square <= OUTLIER**2 * _variances(square, gap, wait, usual, WIDE)
        wide = _variances(square, gap, wait, usual, WIDE)
        # A calm spell is judged by its own steps.
        narrow = _variances(square, gap, wait, usual, NEAR[-1])
        calm = narrow < CALM * wide
        wide = np.where(calm, narrow, wide)
        # An opening price is often a placeholder, so the step from it is not news.
        for step in range(1, len(square)):
            if square[step] > least[series] ** 2 * wide[step] and _lasts(level, step):
                others = _around(step, NEAR[-1] if calm[step] else WIDE, len(square))
                margin = CHANGING if calm[max(step - WIDE, 0) : step + WIDE].any() else STEADY
                variance, freedom = _near(square, gap, wait[step], usual, wide[step], margin, step)
                freedom = min(freedom, _freedom(square[others[usual[others]]]))
                # However quiet the market, the deviation is at least a tick, or one person's sway.
                grain = max(_tick(p, step), sway[start + step + 1])
                size = min(np.sqrt(square[step] / variance), abs(p[step + 1] - p[step]) / grain)
                found.append((start + step + 1, size, freedom))
    return (
        np.array([row[0] for row in found]),
        np.array([row[1] for row in found]),
        np.array([row[2] for row in found]),
    )


@compiled
def _log_odds(price: FloatArray) -> FloatArray:
    """Prices of 0 and 1 are put half a tick inside."""
    edge = TICKS[0]
    for p in price:
        if 0 < p < 1:
            edge = min(edge, p, 1 - p)
    return np.log(np.maximum(price, edge / 2) / np.maximum(1 - price, edge / 2))


@compiled
def _waits(clock: FloatArray, price: FloatArray) -> FloatArray:
    """The time that each step had to build up in: a price that stood still may have been stale."""
    move, wait = np.abs(np.diff(price)), np.diff(clock)
    moved = move[move > 0]
    # Rounding alone leaves fewer flat steps than steps of one tick.
    if len(moved) and len(move) - len(moved) > (moved < 1.5 * moved.min()).sum():
        flat = 0
        for step in range(len(move)):
            wait[step] = clock[step + 1] - clock[step - flat]
            flat = min(flat + 1, LONGEST_FLAT) if move[step] == 0 else 0
    return wait


@compiled
def _variance(total: float, steps: float, span: float, wait: float) -> float:
    """Prices may move with each trade or with the clock, so the larger of the two is taken."""
    return total * max(1 / steps, wait / span) if steps else 0.0


@compiled
def _variances(
    square: FloatArray, gap: FloatArray, wait: FloatArray, usual: BoolArray, reach: int
) -> FloatArray:
    """The variance of each step, from the other usual ones within reach."""
    sums = np.zeros((len(square) + 1, 3))
    for step in range(len(square)):
        for column, value in enumerate((square[step], 1.0, gap[step])):
            sums[step + 1, column] = sums[step, column] + value * usual[step]
    variance = np.empty(len(square))
    for step in range(len(square)):
        low, high = max(step - reach, 0), min(step + reach + 1, len(square))
        variance[step] = _variance(
            (sums[step, 0] - sums[low, 0]) + (sums[high, 0] - sums[step + 1, 0]),
            sums[high, 1] - sums[low, 1] - usual[step],
            sums[high, 2] - sums[low, 2] - usual[step] * gap[step],
            wait[step],
        )
    return variance


@compiled
def _around(step: int, reach: int, steps: int) -> IntArray:
    others = np.arange(max(step - reach, 0), min(step + reach + 1, steps))
    return np.asarray(others[others != step])


@compiled
def _freedom(square: FloatArray) -> float:
    """Satterthwaite's degrees of freedom: a few moves among many flat steps say little."""
    most = float(max(len(square), 1))
    return min(most, 3 * square.sum() ** 2 / (square**2).sum()) if square.any() else most


@compiled
def _near(
    square: FloatArray,
    gap: FloatArray,
    wait: float,
    usual: BoolArray,
    wide: float,
    margin: float,
    step: int,
) -> tuple[float, float]:
    """The wide variance unless a near window's is clearly larger, and that window's size."""
    variance, freedom = wide, np.inf
    for reach in NEAR:
        others = _around(step, reach, len(square))
        near = square[others]
        # One other jump is no restless spell, and a spike is two steps.
        for _ in range(min((~usual[others]).sum(), 2)):
            near[near.argmax()] = wide
        local = _variance(near.sum(), len(near), gap[others].sum(), wait)
        if local > max(variance, wide * (1 + margin * np.sqrt(2 / len(near)))):
            variance, freedom = local, float(len(near))
    return variance, freedom


@compiled
def _lasts(level: FloatArray, step: int) -> bool:
    """Whether a step is neither undone soon after, nor the undoing of one just before."""
    move = level[step + 1] - level[step]
    for away, share in enumerate(KEPT):
        later, earlier = level[min(step + 2 + away, len(level) - 1)], level[max(step - 1 - away, 0)]
        if min((later - level[step]) / move, (level[step + 1] - earlier) / move) < share:
            return False
    return True


@compiled
def _tick(price: FloatArray, step: int) -> float:
    """The smallest other move nearby, or the round unit that this one came in; at most a cent."""
    others = _around(step, WIDE, len(price) - 1)
    tick = TICKS[0]
    for move in np.abs(price[others + 1] - price[others]):
        tick = min(tick, move) if move > 0 else tick
    move = abs(price[step + 1] - price[step])
    for unit in TICKS:
        if abs(move - unit * np.rint(move / unit)) < 1e-9:
            return max(tick, unit)
    return tick
