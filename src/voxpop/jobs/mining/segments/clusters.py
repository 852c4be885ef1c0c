"""Segments of players, by k-means on scales that no outlier can stretch."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.mining.features import Plan
from voxpop.jobs.mining.segments import valleys
from voxpop.jobs.mining.traits import COLUMN, FLAG, values
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.model_files import Format, typed
from voxpop.notes import count

ENGAGEMENT = ("days_active", "play_hours", "sessions_per_day", "session_minutes", "recency_days")
MOST_CHOSEN, MOST_ASKED = 8, 50
# The most players used for the centres, for the silhouette, and in each half for the stability.
FITTED, JUDGED, HALF = 20_000, 2_000, 4_000
CLEAR, NEARLY, STABLE = 0.5, 0.9, 0.85
SIGNIFICANT = 0.05
# This share at each end of a trait is pulled in, and no chosen segment is smaller.
TAIL, FEWEST = 0.005, 5
# A player's mix of events starts from this many events of the average mix.
PRIOR_EVENTS = 20

FORMAT = Format("voxpop-segments", 1, "a model of segments")


@dataclass(frozen=True)
class Axis:
    """How a trait becomes a coordinate. `unit` is its typical size, or for a share its mean."""

    name: str
    unit: float
    low: float = -np.inf
    high: float = np.inf
    middle: float = np.nan
    weight: float = 1.0

    def place(self, table: pl.DataFrame) -> FloatArray:
        x = values(table, self.name)
        if self.name.startswith("share:"):
            events = values(table, "events")
            x = np.sqrt((x * events + self.unit * PRIOR_EVENTS) / (events + PRIOR_EVENTS))
        else:
            x = np.arcsinh(x / self.unit)
        return self.weight * np.where(np.isnan(x), self.middle, np.clip(x, self.low, self.high))


def chosen_traits(plan: Plan | None, own: Sequence[str]) -> list[str]:
    """How much players play, what they do, what it is worth, and the table's columns."""
    if plan is None:
        return list(own)
    each = [name for name in plan.names if name.startswith(("share:", "value:"))]
    return [*ENGAGEMENT, *(each or {"value_mean"}.intersection(plan.names)), *own]


def learn(
    table: pl.DataFrame, names: Sequence[str], number: int | None, seed: int
) -> tuple[list[Axis], FloatArray, pl.DataFrame]:
    """The axes, the centres from the largest segment down, and how each number of them fared.

    Unless a `number` is given, players with no valley between them make one segment.
    """
    from sklearn.metrics import pairwise_distances, silhouette_score

    rng = np.random.default_rng(seed)
    sample = table[rng.permutation(len(table))[:FITTED]]
    axes = axes_of(sample, names)
    x = coordinates(axes, sample)
    different = len(np.unique(x, axis=0)) if axes else 1
    if different < (number or 2):
        raise InputError(
            f"The players show only {count(different, 'different pattern')}.",
            "Ask for fewer segments." if different > 1 else "Give figures that vary among them.",
        )
    distances = pairwise_distances(x[:JUDGED])
    most = min(MOST_CHOSEN, different, max(2, len(x) // 10))
    centres, rows = {}, []
    for k in [number] if number else range(2, most + 1):
        centres[k] = _centres(x, k, seed)
        labels = nearest(x, centres[k])
        smallest, judged = np.bincount(labels, minlength=k).min(), labels[:JUDGED]
        measurable = 1 < len(set(judged)) < len(judged)
        clarity = silhouette_score(distances, judged, metric="precomputed") if measurable else 0.0
        rows.append((k, round(float(clarity), 9), _stability(x, k, seed), smallest / len(x)))
    headings = ["segments", "silhouette", "stability", "smallest_share"]
    choice = pl.DataFrame(rows, headings, orient="row")
    p = p_of_one_crowd(axes, sample, rng)
    k = _choose(choice, max(TAIL, FEWEST / len(x))) if number or p < SIGNIFICANT else 1
    if k == 1:
        centres[1] = x.mean(axis=0, keepdims=True)
        choice = pl.DataFrame([(1, None, None, 1.0), *rows], choice.schema, orient="row")
    return axes, centres[k], choice.with_columns(chosen=pl.col("segments") == k, p_value=p)


def p_of_one_crowd(axes: Sequence[Axis], table: pl.DataFrame, rng: np.random.Generator) -> float:
    """The test for a valley, without the peaks that the scales themselves make."""
    columns, table = [], table.head(2 * HALF)
    for axis in axes:
        if axis.name.startswith("share:"):
            # A short record allows few shares, so each count is moved by up to half an event.
            moved = pl.Series(rng.uniform(-0.5, 0.5, len(table))) / table["events"]
            least = -axis.unit * PRIOR_EVENTS / table["events"]
            table = table.with_columns((table[axis.name] + moved - least).abs() + least)
        # Pulling in the ends and filling the blanks would each pile players on one value.
        x = replace(axis, low=-np.inf, high=np.inf, middle=np.nan, weight=1).place(table)
        # A logarithm on both sides of 0 would hollow out the middle.
        columns.append(axis.weight * (np.sinh(x) if axis.low < 0 < axis.high else x))
    x, shares = np.column_stack(columns), [axis.name.startswith("share:") for axis in axes]
    p = valleys.p_value(x, rng)
    if any(shares) and (long := values(table, "events") >= 2 * PRIOR_EVENTS).any():
        # Short records are drawn to the average mix, and so fill the gaps between ways of playing.
        p = min(1, 2 * p, 2 * valleys.p_value(x[long][:, shares], rng))
    return p


def _choose(choice: pl.DataFrame, smallest: float) -> int:
    """The most segments that are nearly the clearest or, where none are clear, that are stable."""
    best = pl.max("silhouette")
    good = choice.filter(pl.col("smallest_share") >= smallest).filter(
        pl.when(best >= CLEAR)
        .then(pl.col("silhouette") >= NEARLY * best)
        .otherwise(pl.col("stability") >= STABLE)
    )
    return int(good["segments"][-1] if len(good) else choice["segments"][0])


def _centres(x: FloatArray, k: int, seed: int) -> FloatArray:
    from sklearn.cluster import KMeans

    fit = KMeans(k, n_init=5, random_state=seed % 2**32).fit(x)
    sizes = np.bincount(fit.labels_, minlength=k)
    return np.asarray(fit.cluster_centers_)[np.argsort(-sizes, kind="stable")]


def _stability(x: FloatArray, k: int, seed: int) -> float:
    """How alike two halves of the players cut the whole: the adjusted Rand index."""
    from sklearn.metrics import adjusted_rand_score

    halves = x[::2][:HALF], x[1::2][:HALF]
    if min(len(np.unique(half, axis=0)) for half in halves) < k:
        return 0.0
    return float(adjusted_rand_score(*(nearest(x, _centres(half, k, seed)) for half in halves)))


def coordinates(axes: Sequence[Axis], table: pl.DataFrame) -> FloatArray:
    return np.array([axis.place(table) for axis in axes]).T


def nearest(x: FloatArray, centres: FloatArray) -> IntArray:
    return np.asarray(np.argmin((centres**2).sum(axis=1) - 2 * (x @ centres.T), axis=1))


def axes_of(table: pl.DataFrame, names: Sequence[str]) -> list[Axis]:
    axes = [axis for name in names if (axis := _axis(table, name))]
    if not axes:
        return []
    x = coordinates(axes, table)
    spread = x.std(axis=0)
    commonest = np.array([np.unique(column, return_counts=True)[1].max() for column in x.T])
    alike = np.maximum(commonest / len(x), 0.5)
    # Five columns that say the same thing count as one.
    weight = 1 / spread / np.sqrt((np.atleast_2d(np.corrcoef(x.T)) ** 2).sum(axis=0))
    # Scaled like the rest, a rare flag or count would lie far out and take a segment for itself.
    weight *= 2 * np.sqrt(alike * (1 - alike))
    # Shares keep one scale, or the noise in a rare event would weigh as much as a way of playing.
    shares = np.array([axis.name.startswith("share:") for axis in axes])
    if shares.any():
        weight[shares] = np.sqrt(min(3, shares.sum() - 0.5) / (spread[shares] ** 2).sum())
    return [replace(axis, weight=float(w)) for axis, w in zip(axes, weight, strict=True)]


def _axis(table: pl.DataFrame, name: str) -> Axis | None:
    """None for a trait in which all but a few players are alike."""
    x = values(table, name)
    sizes = np.abs(x[np.isfinite(x) & (x != 0)])
    if not len(sizes):
        return None
    axis = Axis(name, float(x.mean() if name.startswith("share:") else np.median(sizes)))
    placed = axis.place(table)
    placed = np.sort(placed[np.isfinite(placed)])
    cut = max(int(TAIL * len(placed)), int(len(placed) >= 20))
    low, middle, high = (float(placed[at]) for at in (cut, len(placed) // 2, -1 - cut))
    return replace(axis, low=low, high=high, middle=middle) if high - low > 1e-9 else None


@dataclass(frozen=True)
class Segments:
    """`plan` is None if they were found in a table of players alone."""

    plan: Plan | None
    axes: list[Axis]
    centres: FloatArray
    names: list[str]

    @property
    def own(self) -> list[str]:
        """The traits that come from the table of players."""
        return [axis.name for axis in self.axes if axis.name.startswith((COLUMN, FLAG))]

    def to_text(self) -> str:
        saved = {
            "names": self.names,
            "plan": self.plan and self.plan.to_json(),
            "axes": [asdict(axis) for axis in self.axes],
            "centres": self.centres.tolist(),
        }
        return FORMAT.text(saved)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        plan = None if saved["plan"] is None else Plan.from_json(saved["plan"])
        axes, names = typed(saved, "axes", list[Axis]), typed(saved, "names", list[str])
        centres = typed(saved, "centres", list[list[float]])
        if not (axes and names and [*map(len, centres)] == [len(axes)] * len(names)):
            raise ValueError("its names, centres and scales differ in number")
        model = cls(plan, axes, np.array(centres), names)
        known = {*model.own, *(plan.names if plan else [])}
        if not len(known & {axis.name for axis in axes}) == len(axes):
            raise ValueError("a trait is unknown or listed twice")
        for a in axes:
            most = 1 if a.name.startswith("share:") else np.inf
            if not (0 < a.unit <= most and a.low <= a.middle <= a.high and a.weight > 0):
                raise ValueError(f'the scale of "{a.name}" is impossible')
        return model
