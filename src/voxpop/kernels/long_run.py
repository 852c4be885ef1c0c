"""The variance of a mean whose neighbouring terms are correlated.

This is the equal-weighted cosine estimator of Lazarus, Lewis, Stock and Watson. The slowest waves
in a series vary as its mean does, and each wave that is used gives one degree of freedom.
"""

import numpy as np
import scipy

from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray, IntArray

MOST_WAVES = 60
# With this many waves for each life that fits in the series, the variance is at most 7% too low.
WAVES_PER_LIFE = 0.5
# A wave for every so many terms is enough for a quarter's horizon in a weekly series.
UNKNOWN_LIFE = 17


def long_run_variance(
    owner: IntArray,
    share: FloatArray,
    residual: FloatArray,
    overlap: FloatArray,
    rolling: bool = False,
    regular: bool = False,
) -> tuple[FloatArray, FloatArray]:
    """The variance of each owner's mean and its degrees of freedom; NaN where none is called for.

    Terms come by owner and then by time. Each has its `share` of the mean, and its `residual` is
    multiplied by that. `overlap` is how many terms a life covers, for each owner. `rolling` says
    that the terms repeat a few fixed horizons, and so are likely to share their luck. `regular`
    says that they may do so, at horizons that are not known.
    """
    size = len(overlap)
    mass = ragged.totals(owner, share**2, size)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = np.where(mass > 0, 1 / mass, 0)
        safe = WAVES_PER_LIFE * terms / np.sqrt(np.maximum(overlap**2 - 1, 0))
        apart = ~(safe < terms - 1)
        usual = np.clip(np.minimum(terms / 3, 1.5 * np.sqrt(terms)), 1, MOST_WAVES)
        most = _whole(np.where(apart, usual, np.maximum(usual, safe))) * (terms > 2.5)
        slowest = _mean_squares(owner, share**2 / mass[owner], residual, most)

        # Lives that overlap need not share their luck. Unless the slow waves stand out from the
        # rest, more of them are used than would be safe if they did.
        plain = ragged.totals(owner, residual**2, size) * terms / (terms - 1)
        waves = np.clip(_whole(usual), 1, np.maximum(most, 1))
        excess = slowest[waves - 1, np.arange(size)] / plain
        trusted = usual / np.fmax(excess, 1) ** 2
        trusted = np.minimum(trusted, 1.5 * safe) if rolling else trusted
        trusted = np.minimum(trusted, np.maximum(terms / UNKNOWN_LIFE, 3)) if regular else trusted
        persistent = scipy.special.chdtrc(waves, waves * excess) < 0.01
        # Where they do stand out, the dates may understate the lives.
        safe = np.where(persistent, np.minimum(safe, usual), safe)
        waves = np.clip(_whole(np.maximum(trusted, safe)), 1, np.maximum(most, 1))
    needed = (most > 0) & (persistent | ~apart)
    return np.where(needed, slowest[waves - 1, np.arange(size)], np.nan), waves.astype(float)


def _whole(waves: FloatArray) -> IntArray:
    return np.asarray(np.clip(np.nan_to_num(waves) + 0.5 + 1e-9, 1, MOST_WAVES), np.int64)


def _mean_squares(
    owner: IntArray, length: FloatArray, residual: FloatArray, most: IntArray
) -> FloatArray:
    """Row j has each owner's mean square of waves 1 to j + 1, as far as its `most`."""
    # Each owner's lengths sum to 1. Those who need the most waves go first, and drop out last.
    place = (np.cumsum(length) - length / 2) % 1
    order = np.argsort(-most[owner].astype(np.int8), kind="stable")
    owner, cosine = owner[order], np.cos(np.pi * place[order])
    starts = ragged.runs(owner)
    owners = owner[starts[:-1]] if len(owner) else owner
    squares = np.zeros((max(most.max(initial=0), 1), len(most)))
    before, wave = residual[order], residual[order] * cosine
    for row in range(most.max(initial=0)):
        left = np.count_nonzero(most[owners] > row)
        before, wave, cosine = (part[: starts[left]] for part in (before, wave, cosine))
        squares[row, owners[:left]] = 2 * np.add.reduceat(wave, starts[:left]) ** 2
        before, wave = wave, 2 * cosine * wave - before
    return np.asarray(squares.cumsum(axis=0) / np.arange(1, len(squares) + 1)[:, None])
