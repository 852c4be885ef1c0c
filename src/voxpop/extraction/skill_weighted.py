"""The last price, moved toward the side that traders with good records took."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array

from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray, IntArray, Summable
from voxpop.timeline.panel import NEVER, Panel
from voxpop.timeline.splits import history_order, splits, walk_forward, walks_forward
from voxpop.tradelog.arrays import FLOOR, Tape
from voxpop.tradelog.positions import PADDING, edges, ledgers

# The prior's mean and spread for the log odds that one unit of the traders' lean is worth.
MEAN, SPREAD = 0.0, 10.0


def tilted(tape: Tape, panel: Panel, closing: FloatArray, seed: int) -> FloatArray:
    """Each slot's probability, by Advantages and a strength learned from other questions only."""
    batches = [
        (
            ledger.who,
            ledger.question,
            np.nan_to_num(edges(tape, ledger)),
            ledger.total(np.abs(ledger.weight)) > 0,
            ledger.weight,
            ledger.holding,
            tape.claim[ledger.rows],
        )
        for ledger in ledgers(tape)
    ]

    def matrix(height: int, parts: list[tuple[Summable, ...]]) -> csr_array:
        values, row, column = map(np.concatenate, zip(*parts, strict=True))
        return csr_array((values, (row, column)), (height, len(tape.traders)))

    edge = matrix(len(panel), [(e, q, who) for who, q, e, *_ in batches])
    entered = matrix(len(panel), [(n * 1.0, q, who) for who, q, _, n, *_ in batches])
    stake = matrix(len(closing), [(w, c, who[h]) for who, *_, w, h, c in batches])
    own = matrix(len(closing), [(w * e[h], c, who[h]) for who, _, e, _, w, h, c in batches])
    crowd = np.sqrt(1 + panel.sum_by_question(stake.power(2).sum(axis=1)))[panel.slot_question]

    logs = np.log(np.maximum(closing, FLOOR))
    lean = np.zeros(len(closing))
    usable = (panel.winners == 1) & ~np.isnan(closing[panel.slots[:-1]])
    for history, targets in _lessons(panel, seed):
        history, targets = history[usable[history]], targets[usable[targets]]
        if not len(history):
            continue
        total, questions = edge[history].sum(axis=0), entered[history].sum(axis=0) + PADDING
        past, ahead = (ragged.members(panel.slots, part) for part in (history, targets))
        # A record that held the question itself would seem to foretell it.
        known = stake[past] @ (total / (questions - 1)) - own[past] @ (1 / (questions - 1))
        starts = ragged.starts_of(panel.width[history])
        strength = _fit(logs[past], known / crowd[past], panel.truth[past], starts)
        lean[ahead] = strength * (stake[ahead] @ (total / questions)) / crowd[ahead]
    moved = closing * np.exp(lean)
    return moved * (panel.winners / panel.sum_by_question(moved))[panel.slot_question]


def _lessons(panel: Panel, seed: int) -> Iterator[tuple[IntArray, IntArray]]:
    """Questions to learn from, and those to forecast with what they teach."""
    # A question that waits for its result is forecast as it would be once that has come.
    waiting = ~panel.resolved & (panel.close != NEVER) & walks_forward(panel)
    found = splits(panel, seed) if panel.resolved.any() else []
    if waiting.any():
        found.append(walk_forward(panel, np.flatnonzero(waiting)))
    for split in found:
        refits = split.refits()
        for start, stop in pairwise(ragged.runs(refits)):
            yield split.history[: refits[start]], split.targets[start:stop]
    yield history_order(panel), np.flatnonzero(~panel.resolved & ~waiting)


def _fit(logs: FloatArray, lean: FloatArray, truth: FloatArray, starts: IntArray) -> float:
    """The likeliest strength. A good record never counts against a trader."""

    def loss(strength: float) -> float:
        moved = logs + strength * lean
        surprise = np.logaddexp.reduceat(moved, starts[:-1]).sum() - truth @ moved
        return float(surprise + ((strength - MEAN) / SPREAD) ** 2 / 2)

    return float(minimize_scalar(loss, bounds=(0, MEAN + 10 * SPREAD), method="bounded").x)
