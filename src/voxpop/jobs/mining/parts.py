"""A big log, a share of its players at a time: on this machine, or on a cluster."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec

import polars as pl

from voxpop.parallel import Cluster, executor_for
from voxpop.parallel.local import Found, Job, Split

PART_ROWS = 4_000_000

Arguments = ParamSpec("Arguments")
_cluster: ContextVar[Cluster] = ContextVar("cluster", default=None)


def each(job: Job[Found], events: pl.LazyFrame) -> list[Found]:
    """The job's result on parts that each hold all the events of some players."""
    with executor_for(_cluster.get()) as executor:
        return executor.each(job, events, Split(pl.col("player"), PART_ROWS))


def shared_out(verb: Callable[Arguments, Found]) -> Callable[Arguments, Found]:
    """Sends every `each` within the verb to the `cluster` among its keywords."""

    @wraps(verb)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Found:
        token = _cluster.set(keywords.get("cluster") or _cluster.get())
        try:
            return verb(*arguments, **keywords)
        finally:
            _cluster.reset(token)

    return run
