"""The state of the runs, as records that NumPy and the compiled loop both read and write."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxpop.jobs.simulate.streams import LEVELS
from voxpop.kernels.arrays import compiled

Record = Any
Records = NDArray[Any]


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


_EACH = (float, LEVELS)
# While a run waits for a strategy in Python, `waiting` is that seat. The answer is put in
# `security` and `shares`.
RUN = _record(random=np.uint64, turn=int, trades=int, waiting=int, security=int, shares=float)
MARKET = _record(shares=_EACH, prices=_EACH, log_prices=_EACH)
# The last four are ZIP's.
AGENT = _record(strategy=int, cash=float, margin=float, step=float, pace=float, momentum=float)
# One agent in one of the open markets. `pick` is the level of its reading.
SEAT = _record(
    agent=int, market=int, informed=bool, pick=int, belief=_EACH, held=_EACH, spent=float
)


@compiled
def draw(run: Record) -> float:
    """A uniform number in [0, 1), by SplitMix64, whose whole state fits in the run's record."""
    z = run.random = run.random + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((z ^ (z >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
