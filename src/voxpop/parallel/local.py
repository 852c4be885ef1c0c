"""A large table a part at a time, so that memory stays bounded."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, TypeVar

import polars as pl

from voxpop import progress

Found = TypeVar("Found")
Job = Callable[[pl.DataFrame], Found]
# Runs a job on the rows that an earlier one passed on.
Relay = Callable[[Job[Any]], list[Any]]
MOST_THREADS = 8


@dataclass(frozen=True, eq=False)
class Split:
    """Rows that have the same `key` stay together, in parts of about `rows` rows."""

    key: pl.Expr
    rows: int

    def parts(self, table: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        count = -(-height(table) // self.rows)
        if count <= 1:
            yield table.collect(engine="streaming")
            return
        progress.say("Splitting the log")
        # One pass deals the rows out to disk, which is quicker than a pass for each part.
        with TemporaryDirectory(prefix="voxpop-") as folder:
            key = {"_part": self.key.hash() % count}
            table.sink_ipc(pl.PartitionBy(folder, key=key, include_key=False), compression="lz4")
            folders = sorted(Path(folder).iterdir())
            for part in progress.counted("Working through the parts", folders, len(folders)):
                yield pl.scan_ipc(sorted(part.iterdir()), glob=False).collect()


class Executor:
    """Runs jobs on this machine. `remote.Executor` runs the same ones on a cluster."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def map(self, job: Callable[[Any], Found], items: Sequence[Any]) -> list[Found]:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
            return list(progress.counted("Running", pool.map(job, items), len(items)))

    def each(self, job: Job[Found], table: pl.LazyFrame, split: Split) -> list[Found]:
        """The job's result for each part of the table."""
        return each(job, table, split)

    def relay(
        self, job: Job[tuple[Found, pl.DataFrame]], table: pl.LazyFrame, split: Split, then: Split
    ) -> tuple[list[Found], Relay]:
        """As `each`, for a job that also passes rows on, to be split anew for a second job."""
        folder, found = Path(mkdtemp(dir=self._folder)), []
        for number, part in enumerate(split.parts(table)):
            result, rows = job(part)
            found.append(result)
            rows.write_ipc(folder / str(number), compression="lz4")
        return found, partial(
            each, table=pl.scan_ipc(sorted(folder.iterdir()), glob=False), split=then
        )


def each(job: Job[Found], table: pl.LazyFrame, split: Split) -> list[Found]:
    return list(map(job, split.parts(table)))


def height(table: pl.LazyFrame) -> int:
    return int(table.select(pl.len()).collect(engine="streaming").item())
