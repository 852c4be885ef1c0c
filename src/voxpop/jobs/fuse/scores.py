"""A walk's errors against those of repeating the last known value."""

import numpy as np
import polars as pl

from voxpop.jobs.fuse.agents import AGENTS, LAST_VALUE
from voxpop.jobs.fuse.output import INTERVAL, Layout
from voxpop.kernels.arrays import BoolArray, FloatArray
from voxpop.kernels.bootstrap import rate_interval, resampled

MEASURES = ("ratio", "rmse", "mae", "coverage_90")
SCHEMA = {"forecaster": pl.String, "horizon": pl.Int64} | {
    name + end: pl.Float64 for name in MEASURES for end in ("", "_low", "_high")
}


def scores(layout: Layout, method: str, seed: int) -> pl.DataFrame:
    """By horizon, for the pool and each of `AGENTS`, over the periods that it forecast."""
    actual, horizons = layout.streams.actual[layout.periods], layout.rows["horizon"].to_numpy()
    errors = {method: layout.rows["value"].to_numpy() - actual}
    errors |= {name: layout.opinions[:, place] - actual for place, name in enumerate(AGENTS)}
    low, high = layout.quantiles(INTERVAL).T
    covered = (low <= actual) & (actual <= high)
    rows = []
    for horizon in np.unique(horizons[~np.isnan(actual)]):
        for name, every in errors.items():
            if not (kept := (horizons == horizon) & ~np.isnan(every)).any():
                continue
            error, naive, ones = every[kept], errors[LAST_VALUE][kept] ** 2, np.ones(kept.sum())
            figures = [
                *np.sqrt(ratio(error**2, naive, seed)),
                *np.sqrt(ratio(error**2, ones, seed)),
                *ratio(np.abs(error), ones, seed),
                *(rate(covered[kept], seed) if name == method else [np.nan] * 3),
            ]
            rows.append((name, int(horizon), *figures, len(ones)))
    return pl.DataFrame(rows, SCHEMA | {"periods": pl.Int64}, orient="row").fill_nan(None)


def ratio(above: FloatArray, below: FloatArray, seed: int) -> FloatArray:
    """The ratio of two sums over periods, and its 95% interval."""
    if not below.any():
        return np.full(3, np.nan)
    top, bottom = resampled(_runs(above), _runs(below), np.random.default_rng(abs(seed)))
    ends = np.quantile(top / bottom, [0.025, 0.975]) if len(above) > 6 else [np.nan] * 2
    return np.array([above.sum() / below.sum(), *np.ravel(ends)])


def rate(flags: BoolArray, seed: int) -> FloatArray:
    """The share of periods that are marked, and a 95% interval that stays open at 0 and 1."""
    if not len(flags):
        return np.full(3, np.nan)
    wins, total = _runs(flags.astype(np.float64)), _runs(np.ones(len(flags)))
    ends = rate_interval(wins, total, total[0], np.random.default_rng(abs(seed)))
    return np.array([flags.mean(), *np.ravel(ends)])


def _runs(values: FloatArray) -> FloatArray:
    """Sums over runs of periods. Errors come in spells, so single periods are not independent."""
    starts = np.arange(0, len(values), int(np.ceil(np.sqrt(len(values)))))
    return np.add.reduceat(values, starts)[:, None]
