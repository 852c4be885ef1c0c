"""The accounts that think most like a suspected pair, which show how far honest people agree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array

from voxpop.jobs.integrity.answers import Answers
from voxpop.kernels.arrays import FloatArray, IntArray

# They are sought among this many of the busiest accounts.
MOST_ACCOUNTS = 1000
# They are this share of those accounts, within these limits.
SHARE, FEWEST, MOST = 0.05, 4, 20
# Accounts within so many spreads may be further copies, so up to this share is passed over.
CLOSE, PASSED_OVER = 0.15, 0.03
# In spreads. An answer further off is no more unlike.
FARTHEST = 2.0
# An account that shares few questions is drawn toward a stranger, as if by this many more.
PADDING = 5


@dataclass(frozen=True)
class LikeMinds:
    """`place` is each cell's distance from the middle of the crowd, in spreads."""

    answers: Answers
    place: FloatArray

    @cached_property
    def _cells(self) -> csc_array:
        """Accounts by items, holding the number of the cell plus one."""
        answers = self.answers
        busiest = np.argsort(-np.diff(answers.starts), kind="stable")[:MOST_ACCOUNTS]
        cells = np.flatnonzero(np.isin(answers.who, busiest))
        row = np.searchsorted(np.sort(busiest), answers.who[cells])
        return csc_array(
            (cells + 1, (row, answers.item[cells])), (len(busiest), len(answers.items))
        )

    def of(self, pair: IntArray) -> IntArray:
        """The cells of the nearest other accounts, with a column for each item and -1 for none.

        `pair` has a row of cells for each of the two. Nearness is measured on the other items, or
        accounts would be picked for the very answers that they are to explain.
        """
        who = self.answers.who
        cells = self._cells[:, self.answers.item[pair[0]]].toarray() - 1
        first, second = who[pair[:, 0]]
        answered = (cells >= 0) & (who[cells] != first) & (who[cells] != second)
        gap = np.abs(self.place[cells] - self.place[pair].mean(axis=0)).clip(0, FARTHEST) * answered
        shared = answered.sum(axis=1)
        apart = (gap.sum(axis=1) + CLOSE) / shared.clip(1)
        closest = np.argsort(apart, kind="stable")[: int(PASSED_OVER * len(cells))]
        gap -= answered * gap.sum(axis=0) / answered.sum(axis=0).clip(1)
        distance = (gap.sum(axis=1)[:, None] - gap) / (shared[:, None] + PADDING)
        answered[closest[apart[closest] < CLOSE]] = False
        size = min(int(np.clip(SHARE * len(cells), FEWEST, MOST)), len(cells))
        nearest = np.argpartition(np.where(answered, distance, np.inf), size - 1, axis=0)[:size]
        return np.take_along_axis(np.where(answered, cells, -1), nearest, axis=0)
