"""Skill or luck: a record against what its entry prices would give on a fair market."""

import numpy as np
import polars as pl
from scipy.special import gammaincc

from voxpop.kernels.arrays import FloatArray
from voxpop.kernels.intervals import ROUNDED_Z

LEVEL = 0.05


def p_values(
    edge: FloatArray, variance: FloatArray, third: FloatArray, step: FloatArray
) -> FloatArray:
    """The chance of so large an edge, by the gamma curve with the same three moments.

    One result moves the edge by a whole `step`, so half of that is taken off first. A left skew is
    ignored, which errs toward luck for those who buy favourites.
    """
    deviation = np.sqrt(np.maximum(variance, 1e-12))
    shape = 4 / np.maximum(third / deviation**3, 1e-3) ** 2
    z = (edge - step / 2) / deviation
    return np.where(variance > 0, gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0)), 1.0)


def q_values(p: pl.Expr) -> pl.Expr:
    """Benjamini and Hochberg's adjustment."""
    adjusted = (p.sort() * p.count() / pl.int_range(1, p.len() + 1)).cum_min(reverse=True)
    return adjusted.gather(p.rank("ordinal") - 1).clip(upper_bound=1)


def spread(gain: pl.Expr, risk: pl.Expr) -> pl.Expr:
    """A question's part of the variance, from its gain and the deviation that its prices implied.

    The first guards against a lucky long shot, and the second against a run of small wins.
    """
    return (gain**2 + 2 * risk**2) / 3


def reach(variance: pl.Expr, units: pl.Expr, effect: pl.Expr) -> pl.Expr:
    """How far a sum over so many questions may lie from its expectation, at 95%; wider for few.

    `effect` is the design effect of questions that share their luck.
    """
    return ROUNDED_Z * (1 + 2 / (units / effect).clip(1)) * (variance * effect).sqrt()
