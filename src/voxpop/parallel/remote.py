"""The same jobs on a Dask cluster. A task that is lost with its worker is simply run again."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import distributed
import polars as pl

from voxpop import progress
from voxpop.errors import InputError
from voxpop.notes import ON_COMMAND_LINE, on_command_line
from voxpop.parallel import local
from voxpop.parallel.local import Found, Job, Relay, Split

PATIENCE = 10  # Seconds to wait for the scheduler, and for its first worker.
# What a task passes on stays in its worker's memory, so it takes at most this many parts.
MOST_PARTS = 10


@contextmanager
def connected(cluster: Any) -> Iterator["Executor"]:
    try:
        if isinstance(cluster, str):
            opened = distributed.Client(cluster, timeout=PATIENCE, set_as_default=False)
        else:
            opened = nullcontext(cluster)
    except (OSError, ValueError) as error:
        raise InputError(
            f'No Dask scheduler answers at "{cluster}" ({str(error).rstrip(".")}).',
            "Start one with: dask scheduler",
        ) from None
    with opened as client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            rule = "The cluster has no workers."
            raise InputError(rule, "Start some with: dask worker ADDRESS") from None
        yield Executor(client)


class Executor(local.Executor):
    """Each task reads the table itself, keeps its own share, and works through that in parts."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(self, job: Callable[[Any], Found], items: Sequence[Any]) -> list[Found]:
        return self._results([self._submit(job, item) for item in items])

    def each(self, job: Job[Found], table: pl.LazyFrame, split: Split) -> list[Found]:
        shares = _shares(table, split, self._threads())
        return _joined(self.map(partial(_each, job, split), shares))

    def relay(
        self, job: Job[tuple[Found, pl.DataFrame]], table: pl.LazyFrame, split: Split, then: Split
    ) -> tuple[list[Found], Relay]:
        count = max(self._threads(), -(-local.height(table) // (MOST_PARTS * split.rows)))
        tasks = [
            self._submit(_pass_on, job, share, split, then, count)
            for share in _shares(table, split, count)
        ]

        def pick(index: object) -> list[Any]:
            return [self._submit(operator.getitem, task, index) for task in tasks]

        def finish(second: Job[Any]) -> list[Any]:
            return _joined(self.map(partial(_take_up, second, then), [*map(pick, range(count))]))

        return _joined(self._results(pick("found"))), finish

    def _threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def _submit(self, job: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(_worded, ON_COMMAND_LINE.get(), job, *arguments, pure=False)

    def _results(self, tasks: list[Any]) -> list[Any]:
        ended = distributed.as_completed(tasks, loop=self._client.loop)
        try:
            for task in progress.counted("Waiting for the cluster", ended, len(tasks)):
                task.result()
            return list(self._client.gather(tasks))
        except FileNotFoundError as error:
            rule = f"A worker cannot see the input ({error})."
            raise InputError(rule, "Put it at the same path on every machine.") from None
        except distributed.KilledWorker:
            rule = "Several workers died on the same part, probably for lack of memory."
            raise InputError(rule, "Give each worker's thread 2 GB or more.") from None


def _worded(for_command_line: bool, job: Callable[..., Found], *arguments: Any) -> Found:
    """A worker words its errors for whoever sent the job."""
    with on_command_line(for_command_line):
        return job(*arguments)


def _share(split: Split, count: int) -> pl.Expr:
    # With the parts' own seed, a share would fill only some of them.
    return split.key.hash(seed=1) % count


def _shares(table: pl.LazyFrame, split: Split, count: int) -> list[pl.LazyFrame]:
    return [table.filter(_share(split, count) == index) for index in range(count)]


def _each(job: Job[Found], split: Split, table: pl.LazyFrame) -> list[Found]:
    return local.each(job, table, split)


def _pass_on(
    job: Job[tuple[Any, pl.DataFrame]], table: pl.LazyFrame, split: Split, then: Split, count: int
) -> dict[object, list[Any]]:
    passed: dict[object, list[Any]] = {name: [] for name in ("found", *range(count))}
    for part in split.parts(table):
        found, rows = job(part)
        passed["found"].append(found)
        marked = rows.with_columns(_share=_share(then, count))
        for (index,), share in marked.partition_by(
            "_share", include_key=False, as_dict=True
        ).items():
            passed[index].append(share.write_ipc(None, compression="lz4").getvalue())
    return passed


def _take_up(job: Job[Found], split: Split, passed: list[list[bytes]]) -> list[Found]:
    pieces = _joined(passed)
    return local.each(job, pl.concat(map(pl.scan_ipc, pieces)), split) if pieces else []


def _joined(lists: list[list[Found]]) -> list[Found]:
    return [item for items in lists for item in items]
