"""Means with 95% intervals, where the unit of evidence is a question or a group of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy

from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.kernels.intervals import student
from voxpop.timeline.panel import Panel

# How many units' worth of everyone's variance is mixed into each owner's, when borrowing.
BORROWED = 4


@dataclass(frozen=True)
class Means:
    """One weighted mean for each owner."""

    mean: FloatArray
    error: FloatArray
    freedom: FloatArray
    questions: IntArray
    evidence: FloatArray  # The number of equally weighted, independent units that it is worth.
    variance: float  # Of one unit about its owner's mean, over all owners.

    def interval(self, least: float = -np.inf) -> tuple[FloatArray, FloatArray]:
        """Student's interval; NaN where one unit or an infinite score leaves it unknown."""
        reach = student(self.freedom) * self.error
        return np.maximum(self.mean - reach, least), self.mean + reach

    def p_values(self) -> FloatArray:
        """Two-sided, against a mean of zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.where(np.abs(self.mean) < 1e-12, 0.0, np.abs(self.mean) / self.error)
        return np.asarray(2 * scipy.special.stdtr(np.maximum(self.freedom, 1), -t))

    def to_frame(self, name: str, prefix: str = "", least: float = -np.inf) -> pl.DataFrame:
        low, high = self.interval(least)
        columns = {name: self.mean, f"{prefix}low": low, f"{prefix}high": high}
        return pl.DataFrame(columns, nan_to_null=True)


def means(
    panel: Panel,
    values: FloatArray,
    question: IntArray | None = None,
    owner: IntArray | None = None,
    size: int = 1,
    *,
    borrow: bool = False,
) -> Means:
    """The mean of each owner's values, one per question; NaN values are passed over.

    With `borrow`, owners share a little of their variance, so that three answers that happen to
    score alike do not get a narrow interval.
    """
    question = np.arange(len(panel)) if question is None else question
    owner = np.zeros(len(values), np.int64) if owner is None else owner
    counted = ~np.isnan(values)
    values, question, owner = values[counted], question[counted], owner[counted]
    weight = panel.weight[question]
    questions = np.bincount(owner, minlength=size)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = ragged.averages(owner, values, size, weight)
        share = weight / ragged.totals(owner, weight, size)[owner]
        residual = share * (values - mean[owner])
        if panel.questions["group"].null_count() < len(panel):
            key, unit = np.unique(panel.cluster[question] * size + owner, return_inverse=True)
            share, residual = (ragged.totals(unit, part, len(key)) for part in (share, residual))
            owner = key % size
        evidence = 1 / ragged.totals(owner, share**2, size)
        freedom = np.where(questions > 0, np.maximum(evidence - 1, 0), 0)
        squares = ragged.totals(owner, residual**2, size) * evidence**2
        known = np.isfinite(squares) & (freedom > 1e-9)
        variance = squares[known].sum() / freedom[known].sum()
        if borrow and known.any():
            squares, freedom = squares + BORROWED * variance, freedom + BORROWED
        error = np.where(freedom > 1e-9, np.sqrt(squares / freedom / evidence), np.nan)
    return Means(mean, error, freedom, questions, evidence, float(variance))
