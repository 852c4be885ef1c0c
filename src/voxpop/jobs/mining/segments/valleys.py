"""Whether there are segments at all: a test for a valley between two crowds of players.

k-means cuts any cloud into pieces, however smooth. But seen from any direction, one cloud has one
peak. So the players are counted along several directions, in search of a stretch that is thinner
than both its sides.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import xlogy

from voxpop.kernels.arrays import FloatArray, IntArray

BINS = 32
# A valley is at most this share as dense as both its sides. A change of scale makes shallower ones.
DEPTH = 0.7
# The share of the players at each end of a direction who are left out, and the least in a tie.
TAIL, TIED = 0.005, 0.002
# Of all shapes with one peak, a flat one shows the most valleys by chance (Hartigan and Hartigan
# 1985). In simulations of it, the log of the chance of a ratio r is about HEIGHT - SLOPE * r.
HEIGHT, SLOPE = 3.1, 1.1
_CUTS = np.array([*combinations(range(BINS + 1), 3)]).T


def p_value(x: FloatArray, rng: np.random.Generator) -> float:
    """The chance of so clear a valley in one crowd, allowing for the search. NaN is blank."""
    smooth = np.column_stack([_untied(column, rng) for column in x.T])
    ratios = np.array([clearest(along) for along in _views(smooth, rng)])
    p = len(ratios) * np.exp(HEIGHT - SLOPE * ratios.max())
    flags = [at for at, column in enumerate(x.T) if len(np.unique(column[~np.isnan(column)])) == 2]
    if flags and x.shape[1] > 1:
        p = 2 * min(p, _divides(flags, x))
    return float(min(1, p))


def _divides(flags: list[int], x: FloatArray) -> float:
    """A yes or no is a gap in itself, but makes segments only if its sides differ in more.

    This is Hoeffding's bound on the smaller side's mean rank in each other trait.
    """
    from scipy.stats import rankdata

    ranks = (rankdata(x, axis=0, nan_policy="omit") - 0.5) / (~np.isnan(x)).sum(axis=0).clip(1)
    ranks, p = np.nan_to_num(ranks - 0.5), 1.0
    for at in flags:
        flag = x[:, at]
        side = min(flag == np.nanmin(flag), flag == np.nanmax(flag), key=np.sum)
        gap = np.delete(np.abs(ranks[side].mean(axis=0)), at).max()
        p = min(p, 2 * np.exp(-2 * side.sum() * gap**2))
    return float(p * len(flags) * (x.shape[1] - 1))


def _untied(column: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Spreads each common value as far as the next, since the gaps between counts are no valleys.

    Much rarer values are passed over, as 0.45 is among rates that heap at 0, 0.5 and 1.
    """
    blank, column = np.isnan(column), column.copy()
    column[blank] = rng.choice(column[~blank] if not blank.all() else [0.0], blank.sum())
    values, which, counts = np.unique(column.round(9), return_inverse=True, return_counts=True)
    below, above = np.zeros((2, len(values)))
    for at in np.flatnonzero(counts >= max(2, TIED * len(column))):
        for reach, side in ((below, np.s_[at::-1]), (above, np.s_[at:])):
            distance, passed = np.abs(values[side] - values[at]), counts[side][1:].cumsum()
            if len(passed):
                last = np.searchsorted(passed, min(counts[at], passed[-1]) / 2)
                reach[at] = distance[last : last + 2].mean()
    below[0], above[-1] = above[0], below[-1]
    return np.asarray(column + rng.triangular(-2 * below[which] - 1e-12, 0, 2 * above[which]))


def _views(x: FloatArray, rng: np.random.Generator) -> Iterator[FloatArray]:
    """The players' places along each trait, and along each line between two k-means centres."""
    from sklearn.cluster import KMeans

    yield from x.T
    tamed = x.clip(*np.quantile(x, [TAIL, 1 - TAIL], axis=0))
    for k in (2, 4, 8):
        if x.shape[1] == 1 or len(np.unique(tamed, axis=0)) < 4 * k:
            return
        fit = KMeans(k, n_init=2, random_state=rng.integers(2**32)).fit(tamed)
        centres, labels = fit.cluster_centers_, fit.labels_
        pull = (tamed - centres[labels]) / np.maximum(np.bincount(labels) - 1, 1)[labels, None]
        for a, b in combinations(range(k), 2):
            # A player draws their own centre toward them, which among many traits opens a gap.
            offset, side = x - (centres[a] + centres[b]) / 2, 1.0 * (labels == a) - (labels == b)
            yield offset @ (centres[a] - centres[b]) - side * (offset * pull).sum(axis=1)


def clearest(along: FloatArray) -> float:
    """The greatest log likelihood ratio by which any stretch is thinner than both its sides."""
    ordered, cut = np.sort(along), int(TAIL * len(along))
    ordered = ordered[cut : len(ordered) - cut]
    total = np.searchsorted(ordered, np.linspace(ordered[0], ordered[-1], BINS + 1))
    total[-1] = len(ordered)
    a, b, c = _CUTS
    first, second = total[b] - total[a], total[c] - total[b]
    left, right = np.zeros((2, BINS + 1, BINS + 1, BINS + 1))
    left[a, b, c] = _denser(first, b - a, second, c - b)
    right[c, a, b] = _denser(second, c - b, first, b - a)
    return float(np.minimum(left.max(axis=0), right.max(axis=0)).max())


def _denser(side: IntArray, wide: IntArray, valley: IntArray, gap: IntArray) -> FloatArray:
    expected = (side + valley) * wide / (wide + gap)
    rest = side + valley - expected
    ratio = xlogy(side, side / (expected + 1e-12)) + xlogy(valley, valley / (rest + 1e-12))
    return np.where(DEPTH * side * gap > valley * wide, ratio, 0)
