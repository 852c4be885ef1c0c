"""One pass over a log that finds when each player was about, and which columns ever change."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from voxpop.jobs.mining.feature_loops import DAY, HOUR
from voxpop.jobs.mining.features import CORE
from voxpop.kernels.arrays import IntArray

# A log has ended once it is silent for longer than a night, and than so many players took to come.
NIGHT, CALLERS = 8 * HOUR, 30


@dataclass(frozen=True)
class Census:
    """The times are microseconds, and the arrays have a value for each player, in no order."""

    first: IntArray
    last: IntArray
    events: IntArray
    changing: list[str]  # The further columns of numbers that change within some player.
    fixed: list[str]  # The other further columns, which may have been filled in later.

    @classmethod
    def of(cls, events: pl.LazyFrame) -> Self:
        schema, time = events.collect_schema(), pl.col("time").dt.epoch("us")
        further = [name for name in schema if name not in CORE]
        numbers = [name for name in further if schema[name].is_numeric()]
        columns = [pl.nth(schema.names().index(name)) for name in numbers]
        found = (
            events.group_by("player")
            .agg(
                *((c.min() != c.max()).alias(str(place)) for place, c in enumerate(columns)),
                first=time.min(),
                last=time.max(),
                events=pl.len().cast(pl.Int64),
            )
            .drop("player")
            .collect(engine="streaming")
        )
        changing = [name for place, name in enumerate(numbers) if found[str(place)].any()]
        first, last, counts = (found[name].to_numpy() for name in ("first", "last", "events"))
        return cls(first, last, counts, changing, [n for n in further if n not in changing])

    def covered_until(self, as_of: int, horizon: int) -> int:
        """`as_of`, unless the log ends well before it: silence then says nothing of the players."""
        if not ((self.first % DAY).any() or (self.last % DAY).any()):
            # A date stands for its whole day.
            return min(-(-as_of // DAY) * DAY, int(self.last.max()) + DAY)
        latest = np.sort(self.last)[-CALLERS:]
        usual = min(max(NIGHT, latest[-1] - latest[0]), horizon // 2)
        return as_of if as_of - latest[-1] <= usual else int(latest[-1]) + 1


def silences(events: pl.LazyFrame, least: int) -> list[tuple[int, int]]:
    """The unusual spells with no event at all, in which everyone would seem to have left."""
    hours = events.select((pl.col("time").dt.epoch("us") // HOUR).unique())
    busy = np.sort(hours.collect(engine="streaming").to_series().to_numpy()) * HOUR
    gaps = np.diff(busy)
    if not len(gaps):
        return []
    long = np.flatnonzero(gaps > max(least, 24 * HOUR, 5 * np.quantile(gaps, 0.9)))
    return [(int(busy[i]) + HOUR, int(busy[i + 1])) for i in long]
