"""How far a trader's questions share their luck, by ending together or one after another."""

import numpy as np
import polars as pl
import scipy

from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray
from voxpop.kernels.long_run import long_run_variance

# A correlation between neighbouring days counts from this many standard errors.
PERSISTENT = 1.2
MOST_CORRELATION = 0.9
TAIL = 0.99


def design_effects(units: pl.DataFrame, key: list[str], rolling: bool) -> pl.DataFrame:
    """For each `key`, the variance of its summed edge over that of independent questions.

    `units` has a row for each question or group, with its `day, life, edge, variance, weight`.
    Its `life` is how many of the days on which questions end fall within it, besides its own.
    """
    units = units.sort(*key, "day")
    new = pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()))
    first, dawn = (
        units.select(start).to_series().to_numpy()
        for start in (new, new | pl.col("day").ne_missing(pl.col("day").shift()))
    )
    day, owner, size = np.cumsum(dawn) - 1, np.cumsum(first[dawn]) - 1, int(first.sum())
    edge, variance, weight = (units[name].to_numpy() for name in ("edge", "variance", "weight"))

    def daily(values: FloatArray) -> FloatArray:
        return ragged.totals(day, values, len(owner))

    def total(values: FloatArray) -> FloatArray:
        return ragged.totals(owner, values, size)

    def products(values: FloatArray) -> FloatArray:
        """Summed over the pairs of questions that end on one day."""
        return total(daily(values) ** 2 - daily(values**2))

    # The risk comes from the prices, since favourites that all came in show none in their results.
    alike = products(edge).clip(0) / products(np.abs(edge)).clip(1e-12)
    together = 1 + alike * products(np.sqrt(variance)) / total(daily(variance)).clip(1e-12)

    # Where horizons overlap, a day's result resembles the last. A steady edge is skill instead.
    result, weight, n = daily(edge), daily(weight), total(np.ones(len(owner)))
    result -= weight * (total(result) / total(weight).clip(1e-12))[owner]
    lagged = result * np.roll(result, 1) * ~first[dawn]
    serial = total(lagged) / total(result**2).clip(1e-9)
    persistent = (serial > 0) & ((serial + 1 / n) * np.sqrt(n) > PERSISTENT)
    # As within a day, this does not understate the correlation of long shots that seldom won.
    serial = total(lagged) / total(np.abs(lagged)).clip(1e-9)
    # A short series understates its own correlation by about this much.
    serial = np.minimum(serial + (1 + 4 * serial) / n, MOST_CORRELATION) * persistent
    lasting = (1 + serial) / (1 - serial)
    # It is also estimated from few independent stretches, which costs as in Student's t.
    lasting *= 1 + 2 * (lasting - 1) / n

    # Noise from day to day hides how long the luck lasts, and the slow waves show it.
    days = units["day"].to_numpy()[dawn]
    life = daily(units["life"].to_numpy() * 1.0) / daily(np.ones(len(day)))
    place = owner * (days.max(initial=0) + 1) + days
    covered = np.arange(1, len(owner) + 1) - np.searchsorted(place, place - np.minimum(life, days))
    kept = persistent[owner]
    whole = total(weight).clip(1e-12)[owner]
    share, residual = (weight / whole)[kept], (result / whole)[kept]
    overlap = total(covered * 1.0) / n
    # A fixed horizon gets only the waves that are safe, as skill is claimed far out in the tail.
    overlap *= 1.5 if rolling else 1
    slow, waves = long_run_variance(owner[kept], share, residual, overlap, rolling)
    plain = ragged.totals(owner[kept], residual**2, size).clip(1e-24)
    # There, too, few waves cost most.
    cost = (scipy.special.stdtrit(waves, TAIL) / scipy.special.ndtri(TAIL)) ** 2
    lasting = np.fmax(lasting, np.minimum(slow / plain * cost, n))
    return units.filter(first).select(*key, effect=together * lasting)
