"""The streams as they stood in each period. Nothing later reaches an agent."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.fuse.window import LEAST_STREAM, MOST_SILENCE
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.timeline.panel import ALWAYS, DAY, to_datetimes, to_micros

YEAR = 365.2425 * DAY
MOST_PERIODS = 100_000
# The share of the gaps that must be short for them to set the period.
COMMON = 0.2

SECOND = 1_000_000


@dataclass(frozen=True)
class Periods:
    times: IntArray
    cycles: tuple[float, ...]  # The day, week and year in periods, where they hold several.


def periods_of(times: IntArray, until: int, further: int) -> Periods:
    """From a target's distinct, sorted times: the periods up to `until`, and some `further`."""
    gaps = np.diff(times)
    usual = _commonest(gaps)
    # With many periods missing, the commonest gap spans several. A few short ones are stray dates.
    short = gaps[gaps < 0.6 * usual]
    if len(short) >= COMMON * len(gaps):
        step = _commonest(short)
        if abs(usual / step - round(usual / step)) < 0.25:
            with suppress(InputError):
                return _spaced(times, step, until, further)
    return _spaced(times, usual, until, further)


def _commonest(gaps: IntArray) -> float:
    lengths, repeats = np.unique(gaps, return_counts=True)
    return float(lengths[repeats.argmax()])


def _spaced(times: IntArray, step: float, until: int, further: int) -> Periods:
    months = round(12 * step / YEAR)
    monthly = months > 0 and abs(step - months * YEAR / 12) < 2.5 * DAY
    # Every 28 days is not monthly, though February is.
    in_weeks = step % (7 * DAY) == 0 and not (np.diff(times) % int(step)).any()
    monthly = monthly and not (in_weeks and len(times) > 3)
    step = months * YEAR / 12 if monthly else step
    size = int((until - times[0]) / step) + further + 3
    if size > MOST_PERIODS:
        first, last = to_datetimes(np.array([times[0], until]))
        raise InputError(
            f"From {first:%Y-%m-%d} to {last:%Y-%m-%d} there are over {MOST_PERIODS:,} periods.",
            "Check the dates, or average the streams over longer periods.",
        )
    grid = _months(times, months, size) if monthly else times[0] + int(step) * np.arange(size)
    place = np.rint((times - times[0]) / step).astype(np.int64)
    astray = (np.abs(times - grid[place]) > step / 3) | (np.diff(place, prepend=-1) == 0)
    if astray.any():
        raise InputError(
            f"The target's times are mostly {step / DAY:.3g} days apart, and "
            f"{to_datetimes(times[astray])[0]:%Y-%m-%d %H:%M} is out of step.",
            "Give one value for each period; gaps are allowed.",
        )
    grid[place] = times
    lengths = [YEAR] if monthly else [DAY, 7 * DAY, YEAR]
    return Periods(grid, tuple(length / step for length in lengths if length / step > 1.9))


def _months(times: IntArray, months: int, size: int) -> IntArray:
    known = to_datetimes(times)
    offsets = pl.format("{}mo", pl.int_range(size) * months)
    grid = pl.select(pl.lit(known[0]).dt.offset_by(offsets)).to_series()
    return to_micros(
        grid.dt.month_end() if (known.dt.month_end() == known).all() else grid, 0
    ).copy()


@dataclass(frozen=True)
class Vintages:
    """One region's streams. An origin is the period in which a forecast is made."""

    names: list[str]  # The target comes first.
    periods: Periods
    lag: int
    origins: int
    moments: IntArray  # When each origin's forecasts are made.
    actual: FloatArray  # The target as last revised,
    resolved_at: IntArray  # and when that was known.
    between: int  # The number of values dated between two periods.
    # Each value or revision, in the order of the first `origin` that may see it.
    releases: pl.DataFrame

    def replay(self, origins: range) -> Iterator[FloatArray]:
        """For each origin, a row for every period up to it and a column for every stream."""
        shape = (self.origins, len(self.names))
        total, number = np.zeros(shape), np.zeros(shape)
        known = np.full(shape, np.nan)
        origin, period, stream, value, replaced = (
            self.releases[name].to_numpy()
            for name in ("origin", "period", "stream", "value", "replaced")
        )
        done = 0
        for now in origins:
            new = slice(done, done := int(np.searchsorted(origin, now, side="right")))
            cell = period[new], stream[new]
            np.subtract.at(total, cell, np.nan_to_num(replaced[new]))
            np.add.at(total, cell, value[new])
            np.add.at(number, cell, np.isnan(replaced[new]))
            known[cell] = total[cell] / number[cell]
            yield known[: now + 1]

    def outliers(self, origin: int) -> Iterator[tuple[str, int, float, float, float]]:
        """Live streams whose newest value is further outside their range than the range is wide.

        Each has its name, that value's period, the value, and the ends of the range.
        """
        (history,) = self.replay(range(origin, origin + 1))
        for name, column in zip(self.names[1:], history.T[1:], strict=True):
            seen = np.flatnonzero(~np.isnan(column))
            if len(seen) > LEAST_STREAM and origin - seen[-1] <= MOST_SILENCE:
                value, low, high = (
                    column[seen[-1]],
                    column[seen[:-1]].min(),
                    column[seen[:-1]].max(),
                )
                if 0 < high - low < max(value - high, low - value):
                    yield name, int(seen[-1]), value, low, high


def vintages(table: pl.DataFrame, target: str, lag: int, horizon: int) -> Vintages:
    """From one region's `time, stream, value, available_at`."""
    names = [target, *sorted(set(table["stream"].unique()) - {target})]
    table = table.sort("stream", "time", "available_at")
    stream = table["stream"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    time, available = (to_micros(table[name], ALWAYS) for name in ("time", "available_at"))
    own = stream == 0
    periods = periods_of(np.unique(time[own]), int(time.max()), lag + horizon + 1)
    times = periods.times
    # A value between two periods belongs to the later, since the earlier could not have seen it.
    period = np.searchsorted(times, time)
    last = int(period[own].max())
    origins = max(int(period.max()), last + lag) + 1

    # A forecast is made as its period runs out; past the target's end, with all that is known.
    moments = times[1 : origins + 1] - SECOND
    moments[last + 1 :] = np.maximum(moments[last + 1 :], available.max())
    releases = pl.DataFrame(
        {
            "origin": np.maximum(period + lag * own, np.searchsorted(moments, available)),
            "period": period,
            "stream": stream,
            "time": time,
            "value": table["value"],
        }
    ).filter(time > 2 * times[0] - times[1])
    # Of the revisions that an origin sees for the first time, only the latest matters.
    releases = releases.unique(["stream", "time", "origin"], keep="last", maintain_order=True)
    releases = releases.with_columns(replaced=pl.col("value").shift().over("stream", "time"))

    actual, resolved_at = np.full(len(times), np.nan), np.append(times[lag:], [times[-1]] * lag)
    actual[period[own]] = table["value"].to_numpy()[own]
    np.maximum.at(resolved_at, period[own], available[own])
    between = int(((times[period] != time) & (time > times[0])).sum())
    releases = releases.sort("origin", maintain_order=True)
    return Vintages(names, periods, lag, origins, moments, actual, resolved_at, between, releases)
