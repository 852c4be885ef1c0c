"""A flag, the measure of surprise behind it, and the table of them all."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import betainc, rel_entr

from voxpop.kernels.arrays import FloatArray

# Evidence is −ln of the chance that an honest account shows as much. This is the least that counts.
ENOUGH = float(np.log(10_000))
MOST_LINKED = 20
COLUMNS = pl.Schema(
    {
        "forecaster": pl.String,
        "score": pl.Float64,
        "reason": pl.String,
        "kind": pl.String,
        "linked": pl.String,
    }
)


class Flag(NamedTuple):
    forecaster: str
    evidence: float
    reason: str
    kind: str
    linked: Sequence[str] = ()


def surprise(hits: ArrayLike, tries: ArrayLike, rate: ArrayLike) -> FloatArray:
    """−ln of the binomial chance of at least so many hits.

    >>> np.exp(-surprise([0, 3], 3, 0.5)).round(3)
    array([1.   , 0.125])
    """
    k, n, p = np.asarray(hits, float), np.maximum(tries, hits), np.clip(rate, 1e-12, 1)
    chance = np.where(k > 0, betainc(np.maximum(k, 1), n - k + 1, p), 1.0)
    # Where the chance underflows, Chernoff's bound is near enough.
    bound = rel_entr(k, n * p) + rel_entr(n - k, n * (1 - p))
    return np.where(chance > 1e-300, -np.log(np.maximum(chance, 1e-300)), bound)


def when(first: int, last: int) -> str:
    """A span of microseconds since 1970, in UTC.

    >>> when(0, 90_000_000)
    'from 1970-01-01 00:00 to 00:01'
    """
    start, end = (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(0, 0, int(t)) for t in (first, last))
    day = "" if start.date() == end.date() else f"{end:%Y-%m-%d} "
    if first // 60_000_000 == last // 60_000_000:
        return f"at {start:%Y-%m-%d %H:%M}"
    return f"from {start:%Y-%m-%d %H:%M} to {day}{end:%H:%M}"


def tabulate(leads: Iterable[Flag]) -> pl.DataFrame:
    """A row for each account and kind, strongest first. Scores are in powers of ten."""
    rows = [
        (name, round(evidence / np.log(10), 1), reason, kind, "|".join(linked[:MOST_LINKED]))
        for name, evidence, reason, kind, linked in leads
    ]
    table = pl.DataFrame(rows, COLUMNS, orient="row")
    table = table.with_columns(pl.col("linked").replace("", None))
    table = table.sort(-pl.col("score"), "forecaster", "kind", "reason")
    return table.unique(["forecaster", "kind"], keep="first", maintain_order=True)
