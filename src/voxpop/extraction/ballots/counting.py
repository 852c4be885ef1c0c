"""Rules that need no history, and place weights learned from it."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from voxpop.evaluation.picks import POINTS
from voxpop.extraction.ballots.contests import Contests
from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.kernels.plackett_luce import chances, strengths

# The weight of each place, counted from 1, on ballots of a given depth.
Weights = Callable[[IntArray, IntArray], FloatArray]


def listed(*weights: float) -> Weights:
    """These weights for the first places, and nothing below."""
    return lambda place, _: np.array([*weights, 0.0])[np.minimum(place - 1, len(weights))]


FIXED: dict[str, Weights] = {
    "linear": lambda place, depth: depth + 1.0 - place,
    "f1": listed(*POINTS),
    "flat": lambda place, _: np.ones(len(place)),
    "winner": listed(1),
}
# Any six weights that never rise are a blend of equal votes for the first one to six places.
BLENDED = [FIXED["linear"], FIXED["flat"], *(listed(*[1] * places) for places in range(1, 7))]
# The blend starts as if it had seen so many winners of each kind.
IMAGINED = np.array([2.0, 0.1, 1.0, 0.5, 0.5, 0.2, 0.2, 0.2])
# Log strengths are taken to have a standard deviation of about 3.
PENALTY = 0.1


def fixed(weights: Weights, contests: Contests, seed: int) -> FloatArray:
    """Each entrant's share of the points."""
    return _scaled(contests, contests.shares(weights(*contests.ladder)))


def learned(contests: Contests, seed: int) -> FloatArray:
    """The share of the points under the place weights that best foretold past winners."""
    panel = contests.panel
    shares = np.stack([contests.shares(weights(*contests.ladder)) for weights in BLENDED], axis=1)
    won = (contests.finish <= panel.winners[panel.slot_question]) & shares.any(axis=1)
    share = np.empty(len(shares))
    for history, targets in contests.lessons(seed):
        past = ragged.members(panel.slots, history)
        past = past[won[past]]
        weight = panel.weight[panel.slot_question[past]]
        weight, seen, blend = weight * len(past) / weight.sum(), shares[past], IMAGINED
        for _ in range(200):  # Expectation-maximisation.
            blend = IMAGINED + blend * ((weight / (seen @ blend)) @ seen)
        slots = ragged.members(panel.slots, targets)
        share[slots] = shares[slots] @ blend / blend.sum()
    return _scaled(contests, share)


def plackett_luce(contests: Contests, seed: int) -> FloatArray:
    """The chance of coming first on one more ballot, or among the winners' places on it."""
    parts = []
    for question, (first, last) in enumerate(pairwise(contests.ballots)):
        starts = contests.picks[first : last + 1]
        picks, size = slice(starts[0], starts[-1]), int(contests.panel.width[question])
        entrant, tied = contests.entrant[picks], contests.tied[picks]
        parts.append(strengths(entrant, tied, starts - starts[0], size, PENALTY))
    return among_winners(contests, np.concatenate(parts))


def among_winners(contests: Contests, strength: FloatArray) -> FloatArray:
    """The chance of one of the winners' places, by Plackett-Luce."""
    panel = contests.panel
    chance = strength / panel.sum_by_question(strength)[panel.slot_question]
    for question in np.flatnonzero(panel.winners > 1):
        slots = slice(*panel.slots[question : question + 2])
        chance[slots] = chances(chance[slots], int(panel.winners[question])).sum(axis=1)
    return np.minimum(chance, 1)


def _scaled(contests: Contests, share: FloatArray) -> FloatArray:
    """Shares scaled to sum to the winners. What would pass 1 goes to the others."""
    panel, question = contests.panel, contests.panel.slot_question
    sure = np.zeros(len(share), bool)
    while True:
        rest = np.where(sure, 0, share)
        rest = np.where(panel.sum_by_question(rest)[question] > 0, rest, ~sure)
        room = (panel.winners - panel.sum_by_question(sure)) / panel.sum_by_question(rest)
        scaled = np.where(sure, 1.0, rest * room[question])
        if scaled.max() <= 1 + 1e-12:
            return np.minimum(scaled, 1)
        sure |= scaled > 1 + 1e-12
