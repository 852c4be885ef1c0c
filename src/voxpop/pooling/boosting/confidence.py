"""Boosters that use each forecaster's confidence: real AdaBoost and LogitBoost.

Both start from the geometric pool, and a weak learner is one forecaster's departure from it.
Starting from nothing would give the first pick the whole forecast, to be lost when they leave.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray
from voxpop.pooling import scale
from voxpop.pooling.boosting.votes import ROUNDS, alphas, by_question, recorded
from voxpop.pooling.pool import Learned, Pool
from voxpop.timeline.panel import Panel

LEARNING_RATE = 0.1
# Added to each step's curvature, so that a few lucky forecasts earn little.
RIDGE = 1.0
# One group in so many is held out, and so many rounds with no gain on it end the trial.
HELD_OUT, PATIENCE = 5, 10


def departures(panel: Panel) -> tuple[FloatArray, FloatArray]:
    """The crowd's mean log strength for each slot, and each cell's departure from it."""
    strengths = scale.strengths(panel)
    crowd = panel.mean(strengths)
    return crowd, strengths - crowd[panel.cell_slot]


def held_out(history: Panel) -> BoolArray:
    """Marks the questions that choose the number of rounds, with groups kept whole."""
    first, group = np.unique(history.cluster, return_index=True, return_inverse=True)[1:]
    # Numbered by first appearance, since later data can change the groups' own numbers.
    return np.asarray(first.argsort().argsort()[group] % HELD_OUT == 0)


def fit_real_adaboost(history: Panel, _: Learned) -> Learned:
    """Lowers exp(−margin), where a question's margin is the centred log strength of its winners."""
    crowd, departure = departures(history)

    def derivatives(margin: FloatArray) -> tuple[FloatArray, FloatArray]:
        weight = history.weight * np.exp(-margin)
        return weight, weight

    start = history.sum_by_question(crowd * history.truth)
    margins = history.sum_by_forecast(departure * history.truth[history.cell_slot])
    place = history.who, history.forecast_question
    return _boost(history, start, margins, place, derivatives, held_out(history))


def fit_logitboost(history: Panel, _: Learned) -> Learned:
    """Lowers the log loss, with Friedman, Hastie and Tibshirani's weights for K classes."""
    crowd, departure = departures(history)
    weight = history.weight[history.slot_question]
    stiffness = weight * (history.width / (history.width - 1))[history.slot_question]

    def derivatives(strength: FloatArray) -> tuple[FloatArray, FloatArray]:
        p = scale.probabilities(strength, history.slots, history.winners)
        return weight * (history.truth - p), stiffness * p * (1 - p)

    place = history.who[history.cell_forecast], history.cell_slot
    return _boost(
        history, crowd, departure, place, derivatives, held_out(history)[history.slot_question]
    )


def predict(panel: Panel, learned: Learned) -> FloatArray:
    crowd, departure = departures(panel)
    pull = departure * alphas(panel, learned)[panel.cell_forecast]
    strength = crowd + ragged.totals(panel.cell_slot, pull, len(crowd))
    return scale.probabilities(strength, panel.slots, panel.winners)


def shares(panel: Panel, learned: Learned) -> FloatArray:
    """The weights that make `predict` a weighted mean of log strengths."""
    alpha, question = alphas(panel, learned), panel.forecast_question
    return 1 + alpha * panel.crowd[question] - by_question(panel, alpha)[question]


def _boost(
    history: Panel,
    start: FloatArray,
    values: FloatArray,
    place: tuple[IntArray, IntArray],
    derivatives: Callable[[FloatArray], tuple[FloatArray, FloatArray]],
    held: BoolArray,
) -> Learned:
    """In each round, a shrunken Newton step along the learner that lowers the loss most.

    `place` is the forecaster and the case of each value. `derivatives` gives, from each case's
    score, the loss's downward slope and its curvature. A trial without the `held` cases comes
    first, and its best number of rounds is then run on them all.
    """
    from scipy.sparse import csr_array

    learners = csr_array((values, place), (len(history.forecasters), len(start)))
    squares = learners.power(2)

    def steps(used: BoolArray) -> Iterator[tuple[int, float, float, float]]:
        """The forecaster, their error, their alpha, and the gain on the cases not used."""
        score = start.copy()
        for _ in range(ROUNDS):
            residual, curvature = derivatives(score)
            pull = np.asarray(learners @ (residual * used))
            step = pull / (np.asarray(squares @ (curvature * used)) + RIDGE)
            who = int((pull * step).argmax())
            if pull[who] * step[who] < 1e-12:
                return
            row = slice(learners.indptr[who], learners.indptr[who + 1])
            cases, alpha = learners.indices[row], LEARNING_RATE * step[who]
            move, slope = alpha * learners.data[row], residual[cases]
            error = (1 - pull[who] * abs(alpha) / np.abs(move * slope).sum()) / 2
            gain = move * (slope - move * curvature[cases] / 2)
            yield who, error, alpha, (gain * ~used[cases]).sum()
            score[cases] += move

    rounds = _best_round(step[3] for step in steps(~held))
    return recorded(history, [step[:3] for step in islice(steps(np.ones_like(held)), rounds)])


def _best_round(gains: Iterator[float]) -> int:
    """The number of rounds with the greatest total gain, which may be none."""
    best, since = 0, 0.0
    for number, gain in enumerate(gains, 1):
        since += gain
        if since > 0:
            best, since = number, 0.0
        elif number - best >= PATIENCE:
            break
    return best


REAL_ADABOOST = Pool(predict, fit_real_adaboost, shares)
LOGITBOOST = Pool(predict, fit_logitboost, shares)
