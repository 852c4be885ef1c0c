"""Association rules (Agrawal and Srikant 1994) with one item on the right, as tables."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from voxpop.jobs.mining.rules.itemsets import Itemsets
from voxpop.kernels.arrays import IntArray
from voxpop.kernels.intervals import wilson

MOST_RULES = 3_000_000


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


def rule_table(sets: Itemsets, labels: pl.Series, confidence: float) -> pl.DataFrame | None:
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
    low, high = wilson(hits, trials)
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
        }
    ).sort("lift", "baskets", "antecedent", "consequent", descending=[True, True, False, False])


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
