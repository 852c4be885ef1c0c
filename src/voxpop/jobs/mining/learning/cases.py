"""Rows to learn from, and ways to divide them that keep each group whole."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray

# A row for each case, with NaN where a value is missing. Single precision halves the memory.
Matrix = NDArray[np.float32]
# Models add up a score: the log odds of a chance, the log of an amount, or a signed number.
Link = Literal["logit", "log", "identity"]
LARGEST = 1e30


def as_matrix(values: FloatArray) -> Matrix:
    """Infinite values count as missing."""
    finite = np.where(np.isfinite(values), values, np.nan)
    return np.ascontiguousarray(finite.clip(-LARGEST, LARGEST), np.float32)


def expected(score: FloatArray, link: Link) -> FloatArray:
    if link == "identity":
        return score
    return np.asarray(expit(score) if link == "logit" else np.exp(score))


@dataclass(frozen=True)
class Cases:
    """Features, what is to be predicted, and whose each row is: a group's rows are alike."""

    x: Matrix
    y: FloatArray
    group: IntArray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: BoolArray | IntArray) -> Self:
        return type(self)(self.x[rows], self.y[rows], self.group[rows])

    @property
    def groups(self) -> int:
        return len(np.unique(self.group))

    @property
    def varied(self) -> bool:
        return bool(len(self) and np.ptp(self.y) > 0)

    def folds(self, count: int, seed: int) -> IntArray:
        """Each row's fold. Groups are dealt out in order of their greatest `y`, to balance them."""
        names, group = np.unique(self.group, return_inverse=True)
        top = np.full(len(names), -np.inf)
        np.maximum.at(top, group, self.y)
        order = np.lexsort((np.random.default_rng(seed).random(len(names)), top))
        return np.asarray(np.argsort(order)[group] % count)
