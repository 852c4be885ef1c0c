"""Association rules (Agrawal and Srikant 1994) with one item on the right, as tables."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl
from scipy.special import betaincinv, binom, gammaln, ndtri

from voxpop.jobs.mining.rules.itemsets import Itemsets
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.kernels.intervals import Z, wilson

MOST_RULES = 3_000_000
FEW_HITS = 5


def itemset_table(sets: Itemsets) -> pl.DataFrame:
    """`itemset, support, baskets, size`, in the tree's order. Items are listed alphabetically."""
    name, order = pl.col("name"), sets.names.arg_sort()
    quoted = pl.format('"{}"', name.str.replace_all('"', '""'))
    shown = pl.when(name.str.contains('[,"]')).then(quoted).otherwise(name)
    names = sets.names.gather(order).to_frame("name").select(shown).to_series()
    place = np.argsort(order.to_numpy())
    labels, rows = [names.clear()], [sets.parent[:0]]
    for level, items, _ in _levels(sets):
        parts = [names.gather(column) for column in np.sort(place[items], axis=1).T]
        labels.append(pl.select(pl.concat_str(parts, separator=", ")).to_series())
        rows.append(level)
    return pl.DataFrame(
        {
            "itemset": pl.concat(labels).gather(np.argsort(np.concatenate(rows))),
            "support": sets.count / sets.baskets,
            "baskets": sets.count,
            "size": sets.size,
        }
    )


def rule_table(
    sets: Itemsets, labels: pl.Series, support: float, confidence: float
) -> pl.DataFrame | None:
    """The rules that reach a confidence, from the highest lift down. None if there are too many."""
    found = [(*[sets.parent[:0]] * 3, np.zeros(0))]
    # The best confidence in each item of an itemset, given any of its others or none of them.
    best, place = sets.count[: len(sets.names), None] / sets.baskets, np.arange(len(sets))
    for level, items, subsets in islice(_levels(sets), 1, None):
        share = sets.count[level, None] / sets.count[subsets]
        simpler = np.zeros_like(share)
        for dropped, subset in enumerate(subsets.T):
            others = np.arange(items.shape[1]) != dropped
            simpler[:, others] = np.maximum(simpler[:, others], best[place[subset]])
        row, right = np.nonzero(share >= confidence * (1 - 1e-12))
        found.append((level[row], subsets[row, right], items[row, right], simpler[row, right]))
        if sum(len(part[0]) for part in found) > MOST_RULES:
            return None
        best, place[level] = np.maximum(share, simpler), np.arange(len(level))

    whole, left, right, simpler = map(np.concatenate, zip(*found, strict=True))
    hits, trials, usual = sets.count[whole], sets.count[left], sets.count[right] / sets.baskets
    # The rules of each size that could have been listed, whether or not they were.
    size = sets.size[whole]
    sizes = np.arange(sets.size.max(initial=2) + 1)
    possible = (sizes * binom(len(sets.names), sizes))[size]
    listed = np.bincount(size)[size] / possible
    low, high = _interval(
        hits, trials, np.maximum(support * sets.baskets, confidence * trials), listed
    )
    # Half of the 5% goes to pairs, each of which is two rules, a quarter to triples, and so on.
    tests = possible * 2.0 ** np.where(size > 2, size - 1, 0)
    chance = _fisher(hits, trials, sets.count[right], sets.baskets)
    return pl.DataFrame(
        {
            "antecedent": labels.gather(left),
            "consequent": sets.names.gather(right),
            "support": hits / sets.baskets,
            "confidence": hits / trials,
            "lift": hits * sets.baskets / (trials * sets.count[right]),
            "lift_low": low / usual,
            "lift_high": high / usual,
            "improvement": hits / trials - simpler,
            "baskets": hits,
            "p_value": np.minimum(chance * tests, 1),
        }
    ).sort("lift", "baskets", "antecedent", "consequent", descending=[True, True, False, False])


def _interval(
    hits: IntArray, trials: IntArray, needed: FloatArray, listed: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Wilson's interval, reaching lower where luck alone may have given the hits `needed`.

    Its level then allows for the share of rules that are `listed` (Benjamini and Yekutieli 2005).
    """
    low, high = wilson(hits, trials)
    tail = np.maximum(0.025 * listed, 1e-300)
    # An interval of more standard errors is the usual one of fewer trials.
    fewer = (Z / ndtri(tail)) ** 2
    wider = wilson(hits * fewer, trials * fewer)[0]
    # So far into the tail, a few hits need Clopper and Pearson's exact limit.
    few = np.flatnonzero(hits <= FEW_HITS)
    key = np.unique(tail[few], return_inverse=True)[1] * (trials.max(initial=0) + 1) + trials[few]
    _, first, same = np.unique(
        key * (FEW_HITS + 1) + hits[few], return_index=True, return_inverse=True
    )
    one = few[first]
    wider[few] = betaincinv(hits[one], trials[one] - hits[one] + 1, tail[one])[same]
    return np.where(wider * trials < needed, wider, low), high


def _fisher(hits: IntArray, left: IntArray, right: IntArray, baskets: int) -> FloatArray:
    """A close upper bound on the one-sided p-value of Fisher's exact test."""
    cells = hits, left - hits, right - hits, baskets - left - right + hits
    margins = left, right, baskets - left, baskets - right
    log = gammaln(np.arange(baskets + 1) + 1)
    chance = np.exp(sum(log[n] for n in margins) - sum(log[n] for n in cells) - log[baskets])
    # Each further term of the tail is at most this times the one before.
    ratio = cells[1] / (cells[0] + 1) * cells[2] / (cells[3] + 1)
    return np.asarray(np.divide(chance, 1 - ratio, out=np.ones(len(hits)), where=ratio < 1))


def _levels(sets: Itemsets) -> Iterator[tuple[IntArray, IntArray, IntArray]]:
    """For each size: the itemsets, their items, and what each itemset is without each item."""
    width = len(sets.names)
    level = np.arange(width)
    items, subsets = level[:, None], np.full((width, 1), -1)
    place = np.arange(len(sets))
    while len(level):
        yield level, items, subsets
        keys = sets.parent[level] * width + sets.item[level]
        order = np.argsort(keys)
        longer = np.flatnonzero(sets.size == items.shape[1] + 1)
        parent, last = sets.parent[longer], sets.item[longer]
        wanted = subsets[place[parent]] * width + last[:, None]
        subsets = np.column_stack([level[order][np.searchsorted(keys[order], wanted)], parent])
        items, level = np.column_stack([items[place[parent]], last]), longer
        place[level] = np.arange(len(level))
