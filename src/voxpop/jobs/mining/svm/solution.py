"""The points that an incremental SVM holds, and their optimal coefficients."""

import warnings
from copy import deepcopy

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from voxpop.jobs.mining.svm import path
from voxpop.jobs.mining.svm.path import BIAS, GAMMA, MARGIN, POINTS, RIDGE
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray

# A first batch this large is solved roughly by libsvm, and then made exact.
LARGE_BATCH = 500
PER_POINT = ("x", "y", "low", "high", "a", "r")


class Solution:
    """Labels are ±1, and `gamma` is the Gaussian kernel's, or 0 for the scalar product."""

    def __init__(self, features: int, gamma: float) -> None:
        self.state = path.State(
            counts=np.zeros(2, np.int64),
            numbers=np.array([0.0, gamma, 1.0]),
            x=np.zeros((0, features)),
            **{name: np.zeros(0) for name in PER_POINT[1:]},
            members=np.zeros(0, np.int64),
            slots=np.zeros(0, np.int64),
            columns=np.zeros((0, 0)),
            factor=np.zeros((0, 0)),
        )
        # The bias absorbs a shift of the points, and centred ones lose fewer digits.
        self.origin = np.zeros(features)
        self.changes = 0

    def __len__(self) -> int:
        return int(self.state.counts[POINTS])

    @property
    def gamma(self) -> float:
        return float(self.state.numbers[GAMMA])

    @property
    def x(self) -> FloatArray:
        return self.state.x[: len(self)] + self.origin

    @property
    def y(self) -> FloatArray:
        return self.state.y[: len(self)]

    @property
    def a(self) -> FloatArray:
        return self.state.a[: len(self)]

    def add(self, x: FloatArray, y: FloatArray, cost: FloatArray) -> None:
        old, n = len(self), len(self) + len(x)
        if n > len(self.state.y):
            self._grow(max(n, old + old // 2), len(self.state.members))
        if not old:
            self.origin = np.median(x, axis=0)
        s = self.state
        s.x[old:n], s.y[old:n], s.a[old:n] = x - self.origin, y, 0
        s.low[old:n], s.high[old:n] = np.minimum(y * cost, 0), np.maximum(y * cost, 0)
        path.admit(s, n)
        if not old and n >= LARGE_BATCH and cost.all() and abs(y.sum()) < n:
            self._start_roughly(cost)
        self._changed(s.x[old:n])

    def remove(self, row: int) -> None:
        """Unlearn a point. The last point takes its row."""
        self._bound(row, 0.0, 0.0)
        s, last = self.state, len(self) - 1
        gone = s.x[[row]]
        path.release(s, row)
        for values in (*(getattr(s, name) for name in PER_POINT), s.columns.T):
            values[row] = values[last]
            values[last] = 0
        s.members[s.members == last] = row
        s.counts[POINTS] = last
        if last:
            self._changed(gone)

    def set_gamma(self, gamma: float) -> None:
        self.state.numbers[GAMMA] = gamma
        self._renew()
        self._settle()

    def sets(self) -> tuple[BoolArray, BoolArray]:
        """Which points have a coefficient above 0, and which have one below their cost."""
        n, size = len(self), np.abs(self.a)
        dust = 1e-11 * size.max(initial=0)
        return size > dust, size < self.state.high[:n] - self.state.low[:n] - dust

    def shift(self) -> float:
        """What to add to the bias. With no margin point a range is optimal: take its middle."""
        above, below = self.sets()
        if (above & below).any():
            return 0.0
        r, positive = self.state.r[: len(self)], self.y > 0
        floors, ceilings = (
            -r[np.where(positive, below, above)],
            -r[np.where(positive, above, below)],
        )
        ends = [end(side) for end, side in ((np.max, floors), (np.min, ceilings)) if len(side)]
        return float(np.mean(ends)) if ends else -float(self.state.numbers[BIAS])

    def decide(self, x: FloatArray) -> FloatArray:
        return self._products(x - self.origin) + (float(self.state.numbers[BIAS]) + self.shift())

    def intercept(self) -> FloatArray:
        """The bias for points that are not centred."""
        if self.gamma:
            return np.array([self.state.numbers[BIAS] + self.shift()])
        return self.decide(np.zeros((1, len(self.origin))))

    def left_out(self) -> FloatArray:
        """The decision value of each point when it alone is unlearned."""
        trial = deepcopy(self)
        values = self.state.r[: len(self)] + self.y
        above, below = self.sets()
        # With no margin point, even a reserve point may limit the range of the bias.
        rows: IntArray = np.flatnonzero(above if (above & below).any() else above | below)
        values += self.shift()
        for row in rows:
            low, high = self.state.low[row], self.state.high[row]
            trial._bound(row, 0.0, 0.0)
            values[row] = trial.state.r[row] + self.y[row] + trial.shift()
            trial._bound(row, low, high)
        return values

    def _bound(self, row: int, low: float, high: float) -> None:
        self.state.low[row], self.state.high[row] = low, high
        self._settle()

    def _products(self, x: FloatArray) -> FloatArray:
        used = np.flatnonzero(self.a)
        support, a = self.state.x[used], self.a[used]
        if not self.gamma:
            return x @ (a @ support)
        return path.weighted_kernel(np.ascontiguousarray(x), support, a, self.gamma)

    def _changed(self, x: FloatArray) -> None:
        self.changes += len(x)
        wild = not self.gamma and (x * x).sum(axis=1).max() > 100 * self.state.numbers[RIDGE]
        if wild or 2 * self.changes > len(self):
            self._renew()
        self._settle()

    def _renew(self) -> None:
        """Work out afresh all that the steps only update, so that rounding cannot build up."""
        s, n = self.state, len(self)
        x = s.x[:n]
        if not self.gamma:
            centre = np.median(x, axis=0)
            s.numbers[BIAS] += self._products(centre[None])[0]
            x -= centre
            self.origin = self.origin + centre
            lengths = (x * x).sum(axis=1)
            s.numbers[RIDGE] = max(np.median(lengths), 1e-8 * lengths.mean()) or 1.0
        s.r[:n] = self._products(x) + s.numbers[BIAS] - self.y
        members = s.members[: s.counts[MARGIN]].copy()
        s.counts[MARGIN] = self.changes = 0
        for row in members[np.abs(s.r[members]) < 1e-9]:
            path.join(s, row)

    def _start_roughly(self, cost: FloatArray) -> None:
        s, n = self.state, len(self)
        kernel = "rbf" if self.gamma else "linear"
        rough = SVC(kernel=kernel, gamma=self.gamma, max_iter=20 * n)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            rough.fit(s.x[:n], self.y, sample_weight=cost)
        s.a[rough.support_], s.numbers[BIAS] = rough.dual_coef_[0], rough.intercept_[0]
        np.clip(s.a, s.low, s.high, out=s.a)

    def _settle(self) -> None:
        while (status := path.settle(self.state)) == path.FULL:
            self._grow(len(self.state.y), 16 + 3 * len(self.state.members) // 2)
        if status == path.STUCK:
            message = (
                "Rounding kept the SVM from its exact solution. Scale the features or lower C."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def _grow(self, points: int, margin: int) -> None:
        s = self.state
        self.state = s._replace(
            **{name: _padded(getattr(s, name), points) for name in PER_POINT},
            members=_padded(s.members, margin),
            slots=np.append(s.slots, np.arange(len(s.slots), margin)),
            columns=_padded(s.columns, margin, points),
            factor=_padded(s.factor, margin, margin),
        )


def _padded(values: np.ndarray, *shape: int) -> np.ndarray:
    larger = np.zeros(shape + values.shape[len(shape) :], values.dtype)
    larger[tuple(map(slice, values.shape))] = values
    return larger
