"""The recent history that agents learn from, with its gaps closed and its scales evened out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray, compiled

LENGTH = 312
# Values of the target before anything is forecast, and of a stream before it is used.
LEAST_TARGET, LEAST_STREAM = 3, 8
# A stream that has been silent for longer has stopped.
MOST_SILENCE = 4
# Added before taking a root or a logarithm, as a share of the mean, so that zeros are harmless.
TARGET_OFFSET, STREAM_OFFSET = 0.1, 0.3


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
