"""The measures by which Pennock and others judge forecasts of numbers, each with an interval.

A correlation or a slope is written as a mean over questions: the figure plus each question's
influence on it, by the jackknife. Its interval then comes the same way as any score's.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from voxpop.evaluation.intervals import means
from voxpop.evaluation.losses import actual
from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray
from voxpop.timeline.panel import Panel
from voxpop.timeline.quantiles import centres


def accuracy(panel: Panel) -> pl.DataFrame:
    """A row for each forecaster, from a panel of standing forecasts of resolved questions."""
    forecast, truth = centres(panel), actual(panel)
    who, size = panel.who, len(panel.forecasters)
    weight = panel.weight[panel.forecast_question]
    error = np.abs(forecast - truth)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Where errors grow with the forecast, a point's weight is one over its square.
        inverse = np.where(_none(panel, forecast == 0), forecast**-2.0, np.nan)
        figures = {
            "mae": error,
            "percent_error": np.where(_none(panel, truth == 0), 100 * error / abs(truth), np.nan),
            "slope": _jackknife(_slope, who, size, forecast, truth, weight, np.ones(len(who))),
            "weighted_slope": _jackknife(_slope, who, size, forecast, truth, weight, inverse),
        }
    columns = [panel.forecasters.alias("forecaster")]
    for name, terms in figures.items():
        found = means(panel, terms, panel.forecast_question, who, size)
        columns.extend(found.to_frame(name, f"{name}_", -np.inf if "slope" in name else 0))
        if name == "mae":
            columns.extend(
                correlations(panel, panel.forecast_question, who, forecast, truth, "correlation")
            )
    for name, held in _coverages(panel, truth).items():
        rate = means(panel, held, panel.forecast_question, who, size)
        columns.extend(rate.to_shares(name, f"{name}_"))
    return pl.DataFrame(columns).drop_nulls("mae")


def _coverages(panel: Panel, truth: FloatArray) -> dict[str, FloatArray]:
    """Whether each stated central interval held the truth: the usual ones, else the widest."""
    given = np.flatnonzero(~np.isnan(panel.cells))
    level, forecast = panel.levels[panel.cell_slot[given]].round(9), panel.cell_forecast[given]
    stated = set(np.unique(level))
    tails = sorted(tail for tail in stated if tail < 0.5 and round(1 - tail, 9) in stated)
    found = {}
    for tail in [tail for tail in (0.25, 0.05, 0.025) if tail in tails] or tails[:3]:
        low, high = np.full((2, len(truth)), np.nan)
        for end, at in ((low, level == tail), (high, level == round(1 - tail, 9))):
            end[forecast[at]] = panel.cells[given[at]]
        inside = (low <= truth) & (truth <= high)
        found[f"coverage_{100 - 200 * tail:g}"] = np.where(np.isnan(low + high), np.nan, inside)
    return found


def correlations(
    panel: Panel, question: IntArray, owner: IntArray, x: FloatArray, y: FloatArray, name: str
) -> pl.DataFrame:
    """Each forecaster's Pearson correlation, with a jackknife interval on Fisher's scale."""
    size, weight = len(panel.forecasters), panel.weight[question]

    def fisher(xx: FloatArray, xy: FloatArray, yy: FloatArray) -> FloatArray:
        return np.arctanh((xy / np.sqrt(xx * yy)).clip(-1 + 1e-15, 1 - 1e-15))

    terms = _jackknife(fisher, owner, size, x, y, weight, np.ones(len(x)))
    found = means(panel, terms, question, owner, size)
    return found.to_frame(name, f"{name}_").select(pl.all().tanh())


def _slope(xx: FloatArray, xy: FloatArray, _: FloatArray) -> FloatArray:
    return xy / xx


def _jackknife(
    figure: Callable[[FloatArray, FloatArray, FloatArray], FloatArray],
    owner: IntArray,
    size: int,
    x: FloatArray,
    y: FloatArray,
    weight: FloatArray,
    extra: FloatArray,
) -> FloatArray:
    """Terms whose weighted mean for each owner is a `figure` of the covariances xx, xy and yy.

    Each shows how far the figure moves when its question is left out. The covariances are
    weighted by `extra` as well.
    """

    def mean(values: FloatArray, weights: FloatArray = weight * extra) -> FloatArray:
        return ragged.averages(owner, values, size, weights)[owner]

    with np.errstate(divide="ignore", invalid="ignore"):
        share, part = (w / ragged.totals(owner, w, size)[owner] for w in (weight, weight * extra))
        dx, dy = x - mean(x), y - mean(y)
        whole = (
            _variance(mean(dx * dx), mean(x * x)),
            mean(dx * dy),
            _variance(mean(dy * dy), mean(y * y)),
        )
        left = (
            moment - part / (1 - part) * own
            for moment, own in zip(whole, (dx * dx, dx * dy, dy * dy), strict=True)
        )
        moved = (figure(*whole) - figure(*left)) / share
        # A question without which there is no figure has no influence to measure.
        moved = np.where(np.isfinite(moved), moved, 0)
        return figure(*whole) + moved - mean(moved, weight)


def _variance(variance: FloatArray, mean_square: FloatArray) -> FloatArray:
    """NaN where values are all the same but for rounding."""
    return np.where(variance > 1e-24 * mean_square, variance, np.nan)


def _none(panel: Panel, faults: BoolArray) -> BoolArray:
    """For each forecast, whether none of its forecaster's is at fault."""
    return np.asarray(panel.sum_by_forecaster(faults)[panel.who] == 0)


def against_actual(panel: Panel) -> pl.DataFrame:
    """`question, forecaster, forecast, actual` for each forecast."""
    return pl.DataFrame(
        {
            "question": panel.questions["question"].gather(panel.forecast_question),
            "forecaster": panel.forecasters.gather(panel.who),
            "forecast": centres(panel),
            "actual": actual(panel),
        }
    )


def quantile_coverage(panel: Panel) -> pl.DataFrame:
    """`quantile, rate, low, high, questions`: how often the truth was at or below each level."""
    given = np.flatnonzero(~np.isnan(panel.cells))
    slot = panel.cell_slot[given]
    below = panel.truth[slot] <= panel.cells[given]
    rate = ragged.averages(slot, below, len(panel.label))
    found = means(panel, rate, panel.slot_question, panel.label, len(panel.labels))
    table = panel.labels.to_frame("quantile").hstack(found.to_shares("rate"))
    return table.with_columns(questions=found.questions).filter(pl.col("questions") > 0)
