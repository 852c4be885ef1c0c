"""How good predictions were, with 95% intervals from resampling whole groups."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from voxpop.evaluation import calibration
from voxpop.jobs.mining.intervals import of_mean, reach, unseen
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.kernels.isotonic import tie_edges

# From predictions and what happened, a function that gives the measures under any row weights.
Measures = Callable[[FloatArray, FloatArray], Callable[[FloatArray], dict[str, float]]]


def chances(p: FloatArray, y: FloatArray) -> Callable[[FloatArray], dict[str, float]]:
    step = np.unique(-p, return_inverse=True)[1]
    log_loss, brier = -np.log(np.where(y > 0, p, 1 - p).clip(1e-15)), (p - y) ** 2

    def measure(weight: FloatArray) -> dict[str, float]:
        yes, no = np.bincount(step, weight * y), np.bincount(step, weight * (1 - y))
        found, tried = yes.cumsum(), (yes + no).cumsum()
        return {
            "auc": no @ (found - yes / 2) / (yes.sum() * no.sum()),
            "average_precision": yes @ (found / np.maximum(tried, 1)) / yes.sum(),
            "log_loss": weight @ log_loss / tried[-1],
            "brier": weight @ brier / tried[-1],
        }

    return measure


def amounts(guess: FloatArray, y: FloatArray) -> Callable[[FloatArray], dict[str, float]]:
    error = guess - y
    # Players tied at the edge of the top tenth are each counted in part.
    edge = np.quantile(guess, 0.9, method="higher")
    top = (guess > edge) + (guess == edge) * (0.1 - np.mean(guess > edge)) / np.mean(guess == edge)

    def measure(weight: FloatArray) -> dict[str, float]:
        return {
            "rmse": np.sqrt(weight @ error**2 / weight.sum()),
            "mae": weight @ np.abs(error) / weight.sum(),
            "top_tenth_share": weight @ (top * y) / (weight @ y),
            "total_ratio": weight @ guess / (weight @ y),
        }

    return measure


def compared(
    measures: Measures,
    model: FloatArray,
    baseline: FloatArray,
    y: FloatArray,
    group: IntArray,
    seed: int,
) -> pl.DataFrame:
    """`measure, model, baseline`, each with `_low` and `_high`. What is undefined is null."""
    rng, group = np.random.default_rng(seed), np.unique(group, return_inverse=True)[1]
    groups, sides = int(group.max()) + 1, [measures(guess, y) for guess in (model, baseline)]
    draws = []
    with np.errstate(divide="ignore", invalid="ignore"):
        exact = [side(np.ones(len(y))) for side in sides]
        for _ in range(int(np.clip(4e6 / len(y), 50, 400))):
            weight = np.bincount(rng.integers(0, groups, groups), minlength=groups).astype(float)[
                group
            ]
            draws.append([[*side(weight).values()] for side in sides])
        shifts = [_shifts(measures, guess, y, len(y) / groups) for guess in (model, baseline)]
    errors = np.ma.masked_invalid(draws).std(axis=0).filled(np.nan)
    names = [*exact[0]]
    most = np.where(np.isin(names, ["auc", "average_precision", "brier"]), 1, np.inf)
    table = {"measure": np.array(names)}
    for side, found, error, shift in zip(("model", "baseline"), exact, errors, shifts, strict=True):
        value = np.ma.masked_invalid([*found.values()]).filled(np.nan)
        down, up = reach(error, shift, groups)
        low = np.maximum(value - down, np.where(value < 0, -np.inf, 0))
        table |= {side: value, f"{side}_low": low, f"{side}_high": np.minimum(value + up, most)}
    return pl.DataFrame(table).fill_nan(None)


def _shifts(measures: Measures, guess: FloatArray, y: FloatArray, rows: float) -> FloatArray:
    """How far down and up each measure would move with one more group, of an extreme kind.

    Resampling cannot show the rare miss or big spender that the test happened to lack.
    """
    outcomes = (0, 1) if measures is chances else (y.min(), y.mean() + unseen(y))
    extra = [*product(np.quantile(guess, [0.05, 0.95]), outcomes)]
    measure = measures(*map(np.append, (guess, y), np.transpose(extra)))
    weights = np.vstack([np.zeros(len(extra)), rows * np.eye(len(extra))])
    found = np.array([[*measure(np.append(np.ones(len(y)), w)).values()] for w in weights])
    return np.array([found[0] - found.min(axis=0), found.max(axis=0) - found[0]])


def tenths(guess: FloatArray, y: FloatArray) -> pl.DataFrame:
    """`tenth, players, predicted, actual, low, high`: mean amounts, by rising prediction."""
    order = np.argsort(guess, kind="stable")
    edges = tie_edges(guess[order])
    tenth = np.repeat(edges[:-1], np.diff(edges)) * 10 // len(y) + 1
    rows = pl.DataFrame({"tenth": tenth, "predicted": guess[order], "actual": y[order]})
    table = rows.group_by("tenth", maintain_order=True).agg(
        pl.len().alias("players"), pl.mean("predicted", "actual")
    )
    each = np.split(y[order], np.flatnonzero(np.diff(tenth)) + 1)
    low, high = np.transpose([of_mean(own, y) for own in each])
    return table.with_columns(low=low, high=high).fill_nan(None)


@dataclass(frozen=True)
class Trial:
    model: FloatArray
    baseline: FloatArray
    y: FloatArray
    group: IntArray

    def of_chances(self, seed: int) -> dict[str, pl.DataFrame]:
        """`validation`, `buckets`, the isotonic `curve` and the Brier score's `decomposition`."""
        names, group = np.unique(self.group, return_inverse=True)
        points = self.model, self.y, group
        corp = calibration.corp(*points, seed=seed)
        return {
            "validation": self._compared(chances, seed),
            "buckets": calibration.buckets(
                *points, independent=len(names) == len(group), seed=seed
            ),
            "curve": corp.curve,
            "decomposition": corp.decomposition,
        }

    def of_amounts(self, seed: int) -> dict[str, pl.DataFrame]:
        """`validation` and `buckets`."""
        return {"validation": self._compared(amounts, seed), "buckets": tenths(self.model, self.y)}

    def _compared(self, by: Measures, seed: int) -> pl.DataFrame:
        return compared(by, self.model, self.baseline, self.y, self.group, seed)
