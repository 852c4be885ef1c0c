"""95% intervals that hold for what games measure: amounts with a long tail."""

from typing import Any

import numpy as np

from voxpop.kernels.arrays import FloatArray
from voxpop.kernels.intervals import student


def unseen(x: FloatArray) -> float:
    """How far above the mean the players who were not seen may lie.

    A sample mostly lacks the rare big spenders who carry the true mean, and then has both too low a
    mean and too small a spread. The greater its skew, and the fewer its high values, the further
    beyond its highest they may be. The constants were set on simulated lognormal and Pareto tails.
    """
    gaps = x - x.mean()
    if not (above := (gaps > 0).sum()):
        return 0.0
    # A small sample shows less skew than there is.
    return float(gaps.max() * np.clip(1 + _skew(gaps) + 20 / len(x), 1, 2 + 20 / above))


def reach(error: Any, shift: Any, units: int) -> Any:
    """Student's reach, after one more player has moved the estimate by `shift`."""
    return shift + student(units - 1) * np.hypot(error, shift)


def of_mean(x: FloatArray, everyone: FloatArray) -> tuple[float, float]:
    """Student's interval, widened toward a long tail. `x` is some or all of `everyone`."""
    if len(x) < 2:
        return np.nan, np.nan
    mean, error, amounts = x.mean(), x.std(ddof=1) / np.sqrt(len(x)), everyone.min() >= 0
    ends = []
    for sign in (-1, 1):
        if not np.ptp(x):
            # A group in which nobody paid says nothing of how much a payer would.
            far = (sign * (everyone - mean)).max()
        elif (amounts and sign > 0) or sign * _skew(x - mean) > 2 * np.sqrt(6 / len(x)):
            far = unseen(sign * x)
        else:
            far = 0.0
        ends.append(float(mean + sign * reach(error, far / len(x), len(x))))
    return max(ends[0], 0.0) if amounts else ends[0], ends[1]


def _skew(gaps: FloatArray) -> float:
    scaled = gaps / np.abs(gaps).max()
    squares = scaled * scaled
    return float((squares * scaled).mean() / squares.mean() ** 1.5)
