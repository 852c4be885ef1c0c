"""The boosters' draft of forecasters, and those that count only votes: AdaBoost and SAMME."""

from dataclasses import replace

import numpy as np
import polars as pl

from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray
from voxpop.pooling import scale
from voxpop.pooling.pool import Learned, Pool, proportional
from voxpop.timeline.panel import Panel

ROUNDS = 100
DRAFTING = pl.Schema(
    {"round": pl.Int64, "forecaster": pl.String, "error": pl.Float64, "alpha": pl.Float64}
)

# The forecaster, their error and their alpha, for each round.
Draft = list[tuple[int, float, float]]

# Differences this small are rounding, and must decide neither a vote nor a round.
TINY = 1e-12
# AdaBoost's vote estimates half the log odds, so calibration starts from here.
CURVE = {"slope": 2.0, "intercept": 0.0}


def recorded(history: Panel, draft: Draft) -> Learned:
    """The rounds as a table, and each forecaster's total alpha."""
    total, rows = np.zeros(len(history.forecasters)), []
    for number, (who, error, alpha) in enumerate(draft, 1):
        total[who] += alpha
        rows.append((number, history.forecasters[who], error, alpha))
    table = pl.DataFrame(rows, DRAFTING, orient="row")
    return Learned(by_forecaster={"alpha": total}, tables={"drafting": table})


def alphas(panel: Panel, learned: Learned) -> FloatArray:
    """The total alpha behind each forecast."""
    return learned.forecasters("alpha", panel)[panel.who]


def by_question(panel: Panel, forecasts: FloatArray) -> FloatArray:
    """The sum over each question's forecasts."""
    return ragged.totals(panel.forecast_question, forecasts, len(panel))


def draft(history: Panel, voted: BoolArray, missed: FloatArray, chance: FloatArray) -> Draft:
    """SAMME over fixed voters who may abstain; at a chance of ½ it is AdaBoost with alpha doubled.

    `voted` and `missed` are per forecast, and `chance`, that of a blind hit, is per question.
    """
    from scipy.sparse import csr_array

    place = history.who[voted], history.forecast_question[voted]
    shape = len(history.forecasters), len(history)
    misses = csr_array((missed[voted], place), shape)
    present = csr_array((np.ones(voted.sum()), place), shape)
    votes, retired = np.diff(misses.indptr), np.zeros(shape[0], bool)
    weight, rounds = history.weight / history.weight.sum(), Draft()
    for _ in range(ROUNDS):
        mass = np.maximum(present @ weight, 1e-300)
        error, blind = misses @ weight / mass, present @ (weight * chance) / mass
        able = np.flatnonzero((votes > 0) & ~retired & (error < 1 - blind - TINY))
        if not len(able):
            break
        e, c = error[able], blind[able]
        # A clean record would earn an infinite alpha, so it is charged one blind vote.
        e = np.where(e > 0, e, (1 - c) / (votes[able] + 1))
        alpha = np.log((1 - e) / e * (1 - c) / c)
        # The fall in exponential loss. If nobody abstains, the least error has the greatest.
        hit = 1 - error[able]
        fall = mass[able] * (1 - hit * np.exp(-alpha * (1 - c)) - (1 - hit) * np.exp(alpha * c))
        best = fall.argmax()
        if fall[best] < TINY:
            break
        who = int(able[best])
        rounds.append((who, error[who], alpha[best]))
        retired[who] = error[who] == 0
        if retired[who] and votes[who] == len(history):
            break
        row = slice(misses.indptr[who], misses.indptr[who + 1])
        asked = misses.indices[row]
        weight[asked] *= np.exp(alpha[best] * (misses.data[row] - 1 + chance[asked]))
        weight /= weight.sum()
    return rounds


def fit_adaboost(history: Panel, _: Learned) -> Learned:
    home = _home(history)
    vote, won = _home_votes(history, home), history.truth[home]
    missed = (vote > 0) != won[history.forecast_question]
    rounds = draft(history, vote != 0, missed.astype(float), np.full(len(history), 0.5))
    learned = recorded(history, [(who, error, alpha / 2) for who, error, alpha in rounds])
    alpha = alphas(history, learned)
    total, heard = by_question(history, alpha * vote), by_question(history, alpha) > 0
    return replace(learned, parameters=_platt(total, won, history.weight * heard))


def adaboost(panel: Panel, learned: Learned) -> FloatArray:
    home, curve = _home(panel), CURVE | learned.parameters
    total = by_question(panel, alphas(panel, learned) * _home_votes(panel, home))
    chance = _logistic(curve["slope"] * total + curve["intercept"])
    pooled = panel.mean(scale.believed(panel))
    pooled[home] = 0
    pooled *= ((panel.winners - chance) / panel.sum_by_question(pooled))[panel.slot_question]
    pooled[home] = chance
    return _or_mean(panel, learned, pooled)


def fit_samme(history: Panel, _: Learned) -> Learned:
    vote, question = _votes(history), history.forecast_question
    missed = history.sum_by_forecast(vote * (1 - history.truth[history.cell_slot]))
    # A forecast that favours every outcome alike is no vote.
    voted = history.sum_by_forecast(vote == 0) > 0
    chance = history.winners / history.width
    return recorded(history, draft(history, voted, missed / history.winners[question], chance))


def samme(panel: Panel, learned: Learned) -> FloatArray:
    votes = _votes(panel) * alphas(panel, learned)[panel.cell_forecast]
    total = ragged.totals(panel.cell_slot, votes, len(panel.label))
    return _or_mean(panel, learned, scale.probabilities(total, panel.slots, panel.winners))


def shares(panel: Panel, learned: Learned) -> FloatArray:
    return proportional(panel, alphas(panel, learned))


def _home(panel: Panel) -> IntArray:
    """Each question's first declared option, or yes, or home; failing that, the favourite."""
    first, mean = panel.slots[:-1], panel.mean(panel.cells)
    declared = panel.questions.select(pl.col("options").is_not_null()).to_series().to_numpy()
    if declared.all():
        return first
    called = panel.labels.str.to_lowercase().is_in(["yes", "home"]).to_numpy()[panel.label]
    likeliest = ragged.order_within(panel.slot_question, -(mean + 2 * called))[first]
    return np.where(declared, first, likeliest)


def _home_votes(panel: Panel, home: IntArray) -> FloatArray:
    """1 for each forecast that puts home strictly among the winners, else −1."""
    question = panel.forecast_question
    own = panel.cells[panel.cell_starts[:-1] + (home - panel.slots[:-1])[question]]
    no_worse = panel.sum_by_forecast(panel.cells >= own[panel.cell_forecast] - TINY)
    return np.where(no_worse <= panel.winners[question], 1.0, -1.0)


def _votes(panel: Panel) -> FloatArray:
    """Each forecast's votes, one per winner, shared equally among its favourites."""
    forecast, starts = panel.cell_forecast, panel.cell_starts[:-1]
    winners = panel.winners[panel.forecast_question]
    if (winners == 1).all():
        least = np.maximum.reduceat(panel.cells, starts)
    else:
        least = panel.cells[ragged.order_within(forecast, -panel.cells)[starts + winners - 1]]
    picked = panel.cells >= least[forecast] - TINY
    return np.asarray(picked * (winners / panel.sum_by_forecast(picked))[forecast])


def _platt(total: FloatArray, won: FloatArray, weight: FloatArray) -> dict[str, float]:
    """The logistic curve from the vote to the result, with a unit normal prior about `CURVE`."""
    from scipy.optimize import minimize

    design, prior = np.stack([total, np.ones(len(total))]), np.array([*CURVE.values()])

    def loss(curve: FloatArray) -> tuple[float, FloatArray]:
        logit, shift = (curve[:, None] * design).sum(axis=0), curve - prior
        value = (weight * (np.logaddexp(0, logit) - won * logit)).sum() + shift @ shift / 2
        return value, (design * weight * (_logistic(logit) - won)).sum(axis=1) + shift

    return dict(zip(CURVE, minimize(loss, prior, jac=True, method="L-BFGS-B").x, strict=True))


def _logistic(logit: FloatArray) -> FloatArray:
    return np.asarray(0.5 + np.tanh(logit / 2) / 2)


def _or_mean(panel: Panel, learned: Learned, pooled: FloatArray) -> FloatArray:
    """The plain mean stands in on questions where none of the drafted is present."""
    heard = by_question(panel, alphas(panel, learned)) > 0
    return np.where(heard[panel.slot_question], pooled, panel.mean(panel.cells))


ADABOOST = Pool(adaboost, fit_adaboost, shares)
SAMME = Pool(samme, fit_samme, shares)
