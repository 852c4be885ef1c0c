"""A market of Kelly bettors, whose price is the mean of their beliefs weighted by capital."""

import numpy as np

from voxpop.kernels.arrays import FloatArray

# The share of its capital that an agent stakes in each market. The plain pools stake none.
METHODS = {"market": 0.25, "kelly": 1.0, "mean": 0.0, "median": 0.0}
# This share of all capital is dealt out again each period, so that a source can come back.
REDEALT = 0.005


def pooled(method: str, capital: FloatArray, values: FloatArray) -> float:
    """One value from those of the agents, of whom the absent have NaN."""
    present = ~np.isnan(values)
    if method == "median":
        return float(np.median(values[present]))
    mean = np.average(values[present], weights=capital[present] if METHODS[method] else None)
    return float(np.clip(mean, values[present].min(), values[present].max()))


def settled(
    capital: FloatArray, likelihood: FloatArray, fraction: float, start: FloatArray
) -> FloatArray:
    """The capital after a market, from how likely each agent made the outcome (NaN if absent).

    A stake returns its owner's probability over the market's, so the total never changes.

    >>> half = np.array([0.5, 0.5])
    >>> settled(half, np.array([0.8, 0.2]), 1.0, half).round(2)
    array([0.8, 0.2])
    """
    present = ~np.isnan(likelihood)
    price = np.average(likelihood[present], weights=capital[present])
    gain = np.where(present, fraction * (likelihood / price - 1), 0)
    return np.asarray((1 - REDEALT) * capital * (1 + gain) + REDEALT * start)
