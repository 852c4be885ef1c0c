"""Intervals for calibration, by resampling whole clusters of forecasts."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from voxpop.errors import InputError
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.kernels.intervals import student
from voxpop.kernels.isotonic import brier_parts, isotonic, isotonic_with_one_more

LOW, HIGH = 0.025, 0.975
_RESAMPLES = 400
_BLOCKS = 400


@dataclass(frozen=True)
class Points:
    """Forecasts of yes in rising order, each with a positive weight."""

    probability: FloatArray
    happened: FloatArray
    cluster: IntArray
    weight: FloatArray


def sorted_points(
    probability: FloatArray,
    happened: FloatArray,
    cluster: IntArray | None,
    weight: FloatArray | None,
) -> Points:
    order = np.argsort(probability)
    if weight is not None:
        order = order[weight[order] > 0]
    if not len(order):
        raise InputError(
            "There are no forecasts of resolved questions to calibrate.", "Add their outcomes."
        )
    return Points(
        np.asarray(probability[order], dtype=np.float64),
        np.asarray(happened[order], dtype=np.float64),
        np.arange(len(order)) if cluster is None else np.asarray(cluster[order], dtype=np.int64),
        np.ones(len(order)) if weight is None else np.asarray(weight[order], dtype=np.float64),
    )


def block_sums(
    points: Points, edges: IntArray, random: np.random.Generator, *columns: FloatArray
) -> list[FloatArray]:
    """Each column summed by block and bin. A block is a random set of whole clusters.

    Blocks are independent as clusters are, and resampling a few hundred costs the same for any
    amount of data.
    """
    # Clusters are dealt in the order of a hash of their points, so ids and row order cannot matter.
    bits = points.probability.view(np.uint64) * 2 + points.happened.astype(np.uint64)
    bits = bits * 0x9E3779B97F4A7C15 + points.weight.view(np.uint64)
    hashes = np.zeros(points.cluster.max() + 1, dtype=np.uint64)
    np.add.at(hashes, points.cluster, (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9)
    used = np.flatnonzero(np.bincount(points.cluster))
    blocks, bins = min(len(used), _BLOCKS), len(edges) - 1
    block = np.zeros(len(hashes), dtype=np.int64)
    block[used[np.argsort(hashes[used])]] = random.permutation(len(used)) % blocks
    cell = (block * bins)[points.cluster] + np.repeat(np.arange(bins), np.diff(edges))
    return [
        np.bincount(cell, c, blocks * bins).astype(float).reshape(blocks, bins) for c in columns
    ]


def cluster_weight(points: Points, edges: IntArray) -> FloatArray:
    """For each bin, how much the cluster of a typical point weighs in it."""
    sums = (np.bincount(points.cluster[a:b], points.weight[a:b]) for a, b in pairwise(edges))
    return np.array([np.square(weights).sum() / weights.sum() for weights in sums])


def resampled(
    wins: FloatArray,
    total: FloatArray,
    random: np.random.Generator,
    times: int = _RESAMPLES,
    design_effect: float = 1.0,
) -> tuple[FloatArray, FloatArray]:
    """Sums by resample and bin. Blocks get random weights, so no bin is ever empty.

    The weights vary by the `design_effect`: how many times less the clusters are worth than
    independent ones.
    """
    draws = np.maximum(random.gamma(1 / design_effect, design_effect, (times, len(total))), 1e-9)
    return draws @ wins, draws @ total


def rate_interval(
    wins: FloatArray,
    total: FloatArray,
    unit: FloatArray,
    random: np.random.Generator,
    design_effect: float = 1.0,
) -> tuple[FloatArray, FloatArray]:
    """A Bayesian bootstrap, with one more losing cluster for `low` and a winning one for `high`.

    The added cluster stands for what the sample may have missed, and keeps the interval open where
    all the clusters agree. On single points this is the Clopper-Pearson interval.
    """
    won, weight = resampled(wins, total, random, 5 * _RESAMPLES, design_effect)
    extra = random.standard_exponential((len(won), 1)) * unit * design_effect
    weight += extra
    low = np.quantile(won / weight, LOW, axis=0)
    return low, np.minimum(np.quantile((won + extra) / weight, HIGH, axis=0), 1)


def isotonic_band(
    wins: FloatArray, total: FloatArray, unit: FloatArray, random: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """As `rate_interval`, for the isotonic curve of each resample."""
    extra = random.standard_exponential((len(total), 1)) * unit
    low = np.quantile(isotonic_with_one_more(wins, total, extra, won=False), LOW, axis=0)
    high = np.quantile(isotonic_with_one_more(wins, total, extra, won=True), HIGH, axis=0)
    # The added weight differs from bin to bin, so widen the band until it rises as the curve does.
    low, high = np.minimum.accumulate(low[::-1])[::-1], np.maximum.accumulate(high)
    return low.clip(0, 1), high.clip(0, 1)


def part_intervals(
    points: Points,
    values: FloatArray,
    wins: FloatArray,
    total: FloatArray,
    expected: FloatArray,
    drawn: tuple[FloatArray, FloatArray],
    random: np.random.Generator,
    design_effect: float,
) -> tuple[FloatArray, FloatArray]:
    """The bounds of the four parts, from sums by block and bin and from their resamples."""
    if len(total) == 1:
        return np.zeros(4), np.array([1, 1, 0.25, 0.25])
    weight = total.sum(axis=0)
    mean = expected.sum(axis=0) / weight
    unit = cluster_weight(points, np.array([0, len(points.weight)]))
    clusters = weight.sum() / unit[0]

    def parts(wins: FloatArray, weight: FloatArray) -> FloatArray:
        return brier_parts(mean, wins, weight, isotonic(wins, weight))

    # The score and the two gains have variances in proportion to their sizes. So each interval is
    # the x with |value − x| ≤ spread × √x.
    freedom = max(min(clusters, len(total)) - 1, 1)
    deviation = np.sqrt(parts(*drawn)[:3]).std(axis=1) * np.sqrt(1 + 2 / freedom)
    spread = 2 * student(freedom) * deviation
    high = (np.sqrt(spread**2 / 4 + values[:3]) + spread / 2) ** 2

    # Resamples cannot show a surprise that the sample lacks, so leave room for one. It counts as
    # many points as err together.
    errors = wins - expected
    apart = np.square(points.weight * (points.happened - points.probability)).sum()
    together = max(np.square(errors.sum(axis=1)).sum() / apart, 1) if apart else 1
    surprise = design_effect * together / len(points.weight)
    high = np.maximum(high, values[:3] + surprise)

    # Flipping the signs of blocks' errors makes calibrated data, whose miscalibration is all fitted
    # noise. That noise is in both gains, and a bootstrap would count it twice.
    signs = random.choice([-1.0, 1.0], (_RESAMPLES, len(total)))
    calibrated = mean * weight + signs @ errors * np.sqrt(design_effect)
    noise = np.quantile(parts(calibrated, np.broadcast_to(weight, calibrated.shape))[1], HIGH)
    clear = np.maximum([values[0], *parts(wins.sum(axis=0), weight)[1:3] - max(noise, surprise)], 0)
    low = (np.sqrt(spread**2 / 4 + clear) - spread / 2) ** 2

    sums = wins.sum(axis=1, keepdims=True), total.sum(axis=1, keepdims=True)
    base = np.concatenate(rate_interval(*sums, unit, random, design_effect))
    nearest = np.clip(0.5, *base)
    high = np.append(np.minimum(high, 1), nearest * (1 - nearest))
    return np.append(low, min(base * (1 - base))), np.minimum(high, [1, high[0], high[3], 0.25])
