"""The recent history that agents learn from, and what their regressions measure in it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import toeplitz

from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray, compiled

LENGTH = 312
# Values of the target before anything is forecast, and of a stream before it is used.
LEAST_TARGET, LEAST_STREAM = 3, 8
# A stream that has been silent for longer has stopped.
MOST_SILENCE = 4
# Added before taking a root or a logarithm, as a share of the mean, so that zeros are harmless.
TARGET_OFFSET, STREAM_OFFSET = 0.1, 0.3

# No standardised value counts for more, so that one typo cannot drag a forecast far.
REACH = 6.0


@dataclass(frozen=True)
class Scale:
    """A power transform, where 0 is the logarithm. It leaves a series with negatives straight."""

    power: float
    unit: float

    @classmethod
    def of(cls, values: FloatArray, power: float) -> "Scale":
        return cls(power if values.min() >= 0 else 1.0, float(np.abs(values).mean()) or 1.0)

    def forward(self, values: FloatArray) -> FloatArray:
        shifted = values / self.unit + TARGET_OFFSET
        return shifted if self.power == 1 else _bent(np.maximum(shifted, 1e-9), self.power)

    def back(self, z: FloatArray) -> FloatArray:
        if self.power == 0:
            z = np.exp(np.minimum(z, 50))
        elif self.power != 1:
            z = np.maximum(z * self.power, 0) ** (1 / self.power)
        return (z - TARGET_OFFSET) * self.unit


@dataclass(frozen=True)
class Window:
    """A row for each period up to the origin."""

    target: FloatArray  # An unknown value repeats the one before it.
    known: BoolArray
    streams: FloatArray  # Those that are alive and vary, in units of their means.
    columns: IntArray  # Their places among all the streams.
    cycles: tuple[float, ...]

    @cached_property
    def gap(self) -> int:
        """How many periods old the target's latest value is."""
        return int(self.known[::-1].argmax())

    def bent(self, power: float) -> FloatArray:
        if power == 1:
            return self.streams
        positive = self.streams.min(axis=0) >= 0
        return np.where(positive, _bent(np.abs(self.streams) + STREAM_OFFSET, power), self.streams)


def window(history: FloatArray, cycles: tuple[float, ...]) -> Window | None:
    """From the streams as they stand, the target first; None while too little of it is known."""
    history = history[-LENGTH:]
    known = ~np.isnan(history[:, 0])
    if known.sum() < LEAST_TARGET:
        return None
    history, known = history[known.argmax() :], known[known.argmax() :]
    target = history[np.maximum.accumulate(np.arange(len(known)) * known), 0]
    streams, usable = _completed(np.ascontiguousarray(history[:, 1:].T))
    streams = streams[usable].T
    columns = np.flatnonzero(usable) + 1
    cycles = tuple(cycle for cycle in cycles if cycle < LENGTH)
    return Window(target, known, streams / np.abs(streams).mean(axis=0), columns, cycles)


@compiled
def _completed(streams: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Each row with its gaps bridged, and whether it is usable.

    A late stream is moved up to the present, so that its past is learned at the same delay.
    """
    size = streams.shape[1]
    filled, usable = np.zeros(streams.shape), np.zeros(len(streams), np.bool_)
    for row in range(len(streams)):
        silence = 0
        while silence < size and np.isnan(streams[row, size - 1 - silence]):
            silence += 1
        last, seen, varies = -1, 0, False
        for place in range(silence, size):
            value = streams[row, place - silence]
            if np.isnan(value):
                continue
            before = filled[row, last] if seen else value
            for step in range(last + 1, place):
                filled[row, step] = before + (value - before) * (step - last) / (place - last)
            filled[row, place] = value
            last, seen, varies = place, seen + 1, varies or value != before
        usable[row] = varies and seen >= LEAST_STREAM and silence <= MOST_SILENCE
    return filled, usable


@compiled
def smoothed(values: FloatArray, rate: float) -> FloatArray:
    """The exponentially weighted mean of each column, up to each row."""
    means = values.copy()
    for row in range(1, len(values)):
        for column in range(values.shape[1]):
            means[row, column] += (1 - rate) * (means[row - 1, column] - values[row, column])
    return means


def _bent(values: FloatArray, power: float) -> FloatArray:
    return np.log(values) if power == 0 else values**power / power


@dataclass(frozen=True)
class View:
    """A window on one scale."""

    window: Window
    power: float

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.window.target, self.power)

    @cached_property
    def z(self) -> FloatArray:
        return self.scale.forward(self.window.target)

    @cached_property
    def x(self) -> FloatArray:
        x = self.window.bent(self.scale.power)
        return np.ascontiguousarray(_standardised(x, np.full(len(x), 1 / len(x))))

    @cached_property
    def size(self) -> FloatArray:
        """How much an error on this scale matters on the original one."""
        level = self.window.target / self.scale.unit + TARGET_OFFSET
        return np.asarray(level ** (1 - self.scale.power))

    @cached_property
    def deviations(self) -> list[FloatArray]:
        """Each stream on the target's scale, and its usual excess there lately and for longer."""
        centred = self.z - self.z.mean()
        implied = self.x * np.sign(centred @ self.x) * centred.std()
        excess = np.ascontiguousarray(implied - self.z[:, None])
        return [implied, smoothed(excess, 0.3), smoothed(excess, 0.08)]


@dataclass(frozen=True)
class Task:
    """A view and a horizon. Arrays have a row for each known value, then one for the forecast."""

    view: View
    horizon: int

    @cached_property
    def steps(self) -> int:
        return self.view.window.gap + self.horizon

    @cached_property
    def rows(self) -> IntArray:
        known = self.view.window.known
        return np.append(np.flatnonzero(known), len(known) - 1 + self.horizon)

    def ago(self, values: FloatArray, periods: int) -> FloatArray:
        return values[np.maximum(self.rows - periods, 0)]

    def age(self, half_life: float) -> FloatArray:
        return np.asarray(0.5 ** ((self.rows[-2] - self.rows[:-1]) / half_life))

    def kernel(self, **variances: float) -> FloatArray:
        size = max(LENGTH + 16, int(self.rows[-1]) + 1)
        whole = _kernel(size, self.view.window.cycles, **variances)
        if self.rows[-2] != len(self.rows) - 2:
            return whole[self.rows][:, self.rows]
        # With no gaps, slices are several times faster.
        part = whole[: len(self.rows), : len(self.rows)].copy()
        part[-1] = part[:, -1] = whole[self.rows[-1], self.rows]
        return part

    @cached_property
    def size(self) -> FloatArray:
        return np.sqrt(self.ago(self.view.size, self.steps)[:-1])

    @cached_property
    def correlation(self) -> FloatArray:
        """Of each stream's swings with the target's, which drift leaves alone."""
        z, x = self.view.z, self.view.x
        own = (z - _smooth(z, 0.2))[self.rows[:-1]]
        theirs = self.ago(x - smoothed(x, 0.2), self.horizon)[:-1]
        weight = self.size * self.age(100)
        norm = np.sqrt((weight @ own**2) * (weight @ theirs**2)) + 1e-12
        return np.asarray((weight * own) @ theirs / norm)

    @cached_property
    def weight(self) -> FloatArray:
        weight = self.age(150) * self.size**2
        weight *= np.where(self.rows[:-1] < self.steps, 1e-6, 1)
        return np.asarray(weight / weight.sum())

    @cached_property
    def change(self) -> tuple[FloatArray, float, float]:
        """The target's standardised changes over as many steps, and how to undo that."""
        before = self.ago(self.view.z, self.steps)
        change = self.view.z[self.rows[:-1]] - before[:-1]
        mean = self.weight @ change
        spread = np.sqrt(self.weight @ (change - mean) ** 2) + 1e-12
        return (change - mean) / spread, float(before[-1] + mean), float(spread)

    @cached_property
    def own(self) -> FloatArray:
        """The target's three latest changes, its level, and that against its recent mean."""
        z = self.view.z
        past = [self.ago(z, self.steps + back) for back in range(4)]
        lately = past[0] - self.ago(_smooth(z, 0.1), self.steps)
        return _standardised(
            np.column_stack([*-np.diff(past, axis=0), past[0], lately]), self.weight
        )

    @cached_property
    def signals(self) -> FloatArray:
        """By row, signal and stream: its change, the one before, and two drift-free estimates."""
        x, (implied, *excesses) = self.view.x, self.view.deviations
        then = self.ago(x, self.steps)
        lead = self.ago(implied, self.horizon) - self.ago(self.view.z, self.steps)[:, None]
        signals = [self.ago(x, self.horizon) - then, then - self.ago(x, self.steps + 1)]
        signals += [lead - self.ago(excess, self.steps) for excess in excesses]
        return _standardised(np.hstack(signals), self.weight).reshape(len(then), 4, -1)


@lru_cache(maxsize=32)
def _kernel(size: int, cycles: tuple[float, ...], **variances: float) -> FloatArray:
    """The covariance of the target in any two periods, from terms that depend on time alone."""
    apart = np.arange(size)

    def periodic(cycle: float, width: float) -> FloatArray:
        return np.exp(-0.5 * (np.sin(np.pi * apart / cycle) * cycle / np.pi / width) ** 2)

    terms = {
        "mean": np.ones(size),
        "drift": np.exp(-apart / 20),
        "gain": np.exp(-apart / 30),
        "wave": np.exp(-0.5 * (apart / 2.5) ** 2),
        "season": sum(periodic(cycle, min(0.8, cycle / 20)) for cycle in cycles) + 0 * apart,
        "broad": sum(periodic(cycle, cycle / 10) for cycle in cycles) + 0 * apart,
    }
    by_distance: FloatArray = np.dot([*variances.values()], [terms[name] for name in variances])
    return toeplitz(by_distance)


def _standardised(values: FloatArray, weight: FloatArray) -> FloatArray:
    """By the rows that have a weight, which come first. A constant column becomes 0."""
    centred = values - weight @ values[: len(weight)]
    spread = np.sqrt(weight @ centred[: len(weight)] ** 2)
    centred *= 1 / np.where(spread > 1e-12, spread, np.inf)
    return np.asarray(centred.clip(-REACH, REACH, out=centred))


def _smooth(values: FloatArray, rate: float) -> FloatArray:
    return smoothed(values.reshape(-1, 1), rate)[:, 0]
