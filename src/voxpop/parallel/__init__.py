"""Work shared out in parts: one after another on this machine, or over a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from voxpop import extras
from voxpop.parallel.local import Executor

# A scheduler's address, or a `distributed.Client`.
Cluster = Any


@contextmanager
def executor_for(cluster: Cluster = None) -> Iterator[Executor]:
    if cluster is None:
        with TemporaryDirectory(prefix="voxpop-") as folder:
            yield Executor(Path(folder))
        return
    extras.require("cluster")
    from voxpop.parallel.remote import connected

    with connected(cluster) as executor:
        yield executor
