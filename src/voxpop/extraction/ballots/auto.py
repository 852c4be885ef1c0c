"""The default: a Plackett-Luce regression of past finishing orders on what the ballots said."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from voxpop.evaluation.picks import spans
from voxpop.extraction.ballots.contests import Contests
from voxpop.extraction.ballots.counting import among_winners, learned
from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.kernels.threads import one_blas_thread

# The mean, spread and bounds of each parameter's prior. With no history, the means are the rule.
# No signal can count against an entrant, so a better place on a ballot never hurts.
MEAN, SPREAD, LEAST, MOST = np.array(
    [
        (0.0, 0.4, -4, 3),  # Log of the sharpness, which scales every signal.
        (0.2, 0.3, -1, 2),  # Fade: place k is settled with the sharpness times k^−fade.
        (0.5, 0.3, 0, 1),  # Trust: how far to go from equal weights to weights by record.
        (0.7, 0.2, 0, 9),  # Signal: the log of an entrant's share of the linear points,
        (0.9, 0.3, 0, 9),  # its mean of minus log place,
        (0.2, 0.4, 0, 9),  # its mean linear points,
        (0.0, 0.3, 0, 9),  # and its share of the first places.
    ]
).T
# Every entrant shares in so many imagined ballots, and in so many more for each real one.
IMAGINED, IMAGINED_EACH = 0.5, 0.02
# The probability that is spread evenly, for results that no ballot could foresee.
UPSET = 0.01
# The share that goes by learned place weights, which err in other contests than the regression.
HEDGE = 0.3
# A record starts as this many average ballots.
PADDING = 16
# How many places of a result teach.
PLACES = 10


def auto(contests: Contests, seed: int) -> FloatArray:
    """Each entrant's chance, learned from the contests that had ended before its own."""
    panel, crowd = contests.panel, Crowd(contests)
    log, parameters = np.empty(len(contests.finish)), MEAN
    for history, targets in contests.lessons(seed):
        parameters = _fit(crowd, history, parameters) if len(history) else MEAN
        slots = ragged.members(panel.slots, targets)
        sharpness, fade, trust = parameters[:3]
        signals = crowd.equal[slots] + trust * crowd.tilt(history, targets)
        # One sharpness stands for all the winners' places: that of the middle one.
        middle = (panel.winners[panel.slot_question[slots]] + 1) / 2
        log[slots] = signals @ parameters[3:] * np.exp(sharpness) * middle**-fade
    question = panel.slot_question
    strength = np.exp(log - np.maximum.reduceat(log, panel.slots[:-1])[question])
    even = (panel.winners / panel.width)[question]
    modelled = (1 - HEDGE - UPSET) * among_winners(contests, strength)
    return modelled + HEDGE * learned(contests, seed) + UPSET * even


@dataclass(frozen=True)
class Crowd:
    """What the ballots say of each entrant, and what the results say of each player."""

    contests: Contests

    @cached_property
    def worth(self) -> FloatArray:
        """Of each pick, by log place, linear points and first place. The unlisted get 0."""
        place, depth = self.contests.ladder
        shapes = np.log((depth + 1) / place), (depth + 1 - place) / depth, (place == 1) * 1.0
        return np.stack([self.contests.worth(shape) for shape in shapes])

    @cached_property
    def equal(self) -> FloatArray:
        """The signals of each slot, with every ballot counted alike."""
        everything = np.arange(len(self.contests.panel))
        return self._signals(everything, np.ones(len(self.contests.who)))

    @cached_property
    def advantage(self) -> FloatArray:
        """How well each ballot matched the result, in standard deviations of its contest's."""
        contests, size = self.contests, len(self.contests.panel)
        result = np.log(
            np.maximum((contests.depth[contests.panel.slot_question] + 1) / contests.finish, 1)
        )
        match = np.add.reduceat(self.worth[0] * result[contests.slot], contests.picks[:-1])
        question = contests.ballot_question
        match -= ragged.averages(question, match, size)[question]
        return match / np.sqrt(ragged.averages(question, match**2, size) + 1e-6)[question]

    def tilt(self, history: IntArray, targets: IntArray) -> FloatArray:
        """How the targets' signals move when players are weighted by their records in `history`."""
        contests, players = self.contests, self.contests.who.max() + 1
        past, ballots = (ragged.members(contests.ballots, part) for part in (history, targets))
        who, question = contests.who[ballots], contests.ballot_question[ballots]
        # A record that held the contest itself would seem to foretell it, and be trusted too much.
        own = np.isin(question, history)
        total = ragged.totals(contests.who[past], self.advantage[past], players)[who]
        played = np.bincount(contests.who[past], minlength=players)[who]
        skill = (total - own * self.advantage[ballots]) / (played - own + PADDING)
        # A large crowd can afford to listen to its best few.
        boldness = 1.5 * np.log(np.diff(contests.ballots) / 2)
        weight = np.exp(np.minimum(skill, 1) * boldness[question])
        slots = ragged.members(contests.panel.slots, targets)
        return self._signals(targets, weight) - self.equal[slots]

    def _signals(self, questions: IntArray, weight: FloatArray) -> FloatArray:
        """A row for each slot of these questions, given a weight for each of their ballots."""
        contests = self.contests
        crowd, width = np.diff(contests.ballots)[questions], contests.panel.width[questions]
        ballots, slots = ragged.starts_of(crowd), ragged.starts_of(width)
        weight = weight / np.repeat(np.add.reduceat(weight, ballots[:-1]), crowd)
        length = np.diff(contests.picks)[ragged.members(contests.ballots, questions)]
        picks = ragged.members(contests.picks[contests.ballots], questions)
        slot = np.repeat(np.repeat(slots[:-1], crowd), length) + contests.entrant[picks]
        weight = np.repeat(weight, length)
        means = [ragged.totals(slot, worth[picks] * weight, slots[-1]) for worth in self.worth]
        share = means[1] / np.repeat(np.add.reduceat(means[1], slots[:-1]), width)
        imagined = np.repeat((IMAGINED / crowd + IMAGINED_EACH) / width, width)
        return np.stack([np.log(share + imagined), *means], axis=1)


def _fit(crowd: Crowd, history: IntArray, start: FloatArray) -> FloatArray:
    """The likeliest parameters, given the order in which each past field finished."""
    from scipy.optimize import Bounds, minimize

    contests, panel = crowd.contests, crowd.contests.panel
    slots, starts = ragged.members(panel.slots, history), ragged.starts_of(panel.width[history])
    question = ragged.owners(starts)
    order = ragged.order_within(question, contests.finish[slots])
    equal, tilt = crowd.equal[slots][order], crowd.tilt(history, history)[order]
    finish = contests.finish[slots][order]
    place, tied = spans(starts, finish)

    # A stage gives one place to one of those left. Ties take turns by Efron's approximation.
    position = np.arange(len(slots)) - starts[question]
    deepest = np.maximum(np.minimum(contests.depth, PLACES), panel.winners)[history]
    stage = np.flatnonzero(np.isfinite(finish) & (place < deepest[question]))
    turn, tied = (position - place)[stage], tied[stage]
    runs = ragged.starts_of(starts[question[stage] + 1] - stage + turn)
    owner = ragged.owners(runs)
    offset = np.arange(runs[-1]) - runs[owner]
    left = (stage - turn)[owner] + offset
    chosen = (offset < tied[owner]) / tied[owner]
    present = 1 - chosen * turn[owner]
    # Places below the winners' are a step away from what is asked, so they count for less.
    below = np.maximum((position[stage] + 1) / panel.winners[history][question[stage]], 1)
    weight = (panel.weight[history] / panel.weight[history].mean())[question[stage]] / below
    log_place = np.log1p(position[stage])[owner]

    def loss(scaled: FloatArray) -> tuple[float, FloatArray]:
        parameters = MEAN + scaled * SPREAD
        (sharpness, fade, trust), blend = parameters[:3], parameters[3:]
        signals, slope = equal + trust * tilt, np.exp(sharpness - fade * log_place)
        log = (signals @ blend)[left] * slope
        log -= np.maximum.reduceat(log, runs[:-1])[owner]
        strength = np.exp(log) * present
        total = np.add.reduceat(strength, runs[:-1])
        value = weight @ (np.log(total) - np.add.reduceat(chosen * log, runs[:-1]))
        error = (strength / total[owner] - chosen) * weight[owner]
        pull = ragged.totals(left, error * slope, len(slots))
        gradient = [error @ log, -error @ (log * log_place), pull @ tilt @ blend, *pull @ signals]
        return value + scaled @ scaled / 2, np.array(gradient) * SPREAD + scaled

    start, bounds = (start - MEAN) / SPREAD, Bounds((LEAST - MEAN) / SPREAD, (MOST - MEAN) / SPREAD)
    options: Any = {"ftol": 1e-14, "gtol": 1e-6, "maxiter": 1000}
    with one_blas_thread():
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return np.asarray(MEAN + best * SPREAD)
