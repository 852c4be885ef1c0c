"""The moves in price histories, each measured on the scales on which a price may wander."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from voxpop.jobs.news.series import Histories
from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray

TICKS = (0.01, 0.005, 0.001)
FLAT = 1e-9  # A smaller change is rounding in the arithmetic.
# The share of a jump that must be left one and two observations away.
KEPT = (1 / 2, 1 / 3)
# The share of a move's tick that lies below it. Simulation shows that a half hides heavy tails.
BELOW = 0.65
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Moves:
    """The steps on which a price changed."""

    prices: Histories
    starts: IntArray  # Of each series' moves.
    series: IntArray
    at: IntArray  # The observation at which each move ends.
    change: FloatArray
    inside: FloatArray  # Each observation's price, with 0 and 1 put half a tick inside.
    log_odds: FloatArray

    @classmethod
    def of(cls, prices: Histories) -> Self:
        price, first = prices.price, prices.starts[:-1]
        change = np.abs(np.diff(price, prepend=0))
        # An opening price is often a placeholder, so the step from it is not news.
        change[first] = change[first + 1] = 0
        at = np.flatnonzero(change > FLAT)
        starts = np.searchsorted(at, prices.starts)
        room = np.minimum(price, 1 - price)
        edge = np.minimum.reduceat(
            np.where(room > FLAT, np.minimum(room, TICKS[0]), TICKS[0]), first
        )
        edge = np.repeat(edge / 2, prices.length)
        inside = price.clip(edge, 1 - edge)
        log_odds = np.log(inside / (1 - inside))
        return cls(prices, starts, ragged.owners(starts), at, change[at], inside, log_odds)

    def totals(self, values: FloatArray | BoolArray) -> FloatArray:
        """The sum over each series' moves."""
        sums = np.add.reduceat(np.append(values, 0.0), self.starts[:-1])
        return np.where(np.diff(self.starts) > 0, sums, 0)

    def means(self, values: FloatArray) -> FloatArray:
        return self.totals(values) / np.maximum(np.diff(self.starts), 1)

    def ticks(self) -> FloatArray:
        """The series' smallest move, or the round unit that a move and its neighbours came in."""
        moved = np.diff(self.starts) > 0
        smallest = np.minimum.reduceat(self.change, self.starts[:-1][moved])
        tick = np.repeat(smallest, np.diff(self.starts)[moved])
        joined = self.series[1:] == self.series[:-1]
        for unit in TICKS:
            odd = np.abs(self.change - unit * np.rint(self.change / unit)) > FLAT
            near = odd | np.append(odd[1:] & joined, False) | np.append(False, odd[:-1] & joined)
            tick = np.maximum(tick, unit * ~near)
        return tick

    def rounded_away(self, tick: FloatArray) -> FloatArray:
        """How many of each series' flat steps were moves too small to show, rather than stale.

        The counts of moves of two ticks and of one are extrapolated to none.
        """
        one, two = (self.totals(np.rint(self.change / tick) == ticks) for ticks in (1, 2))
        flat = self.prices.length - 2 - np.diff(self.starts)
        return np.asarray(np.minimum(flat, one**2 / (2 * two + 1)))

    def steps(self, tick: FloatArray) -> list[tuple[FloatArray, FloatArray]]:
        """The moves in log odds, in price and in a fair market's evidence, with their Jacobians.

        A fair market's price is Φ(evidence / √(time left)), so it swings more as the close nears.
        A Jacobian is that of the step's logarithm, and makes the scales' likelihoods comparable.
        """
        at, prices = self.at, self.prices
        first, last = prices.time[prices.starts[:-1]], prices.time[prices.starts[1:] - 1]
        close = (last + (last - first) // prices.length + 1)[self.series]
        before, after = self.inside[at - 1], self.inside[at]
        was, root = np.sqrt(close - prices.time[at - 1]), np.sqrt(close - prices.time[at])
        probit = special.ndtri(after)
        scales: list[tuple[FloatArray, FloatArray | float]] = [
            (self.log_odds[at] - self.log_odds[at - 1], 1 / (after * (1 - after))),
            (self.change, 1),
            (
                probit * root - special.ndtri(before) * was,
                root * np.sqrt(2 * np.pi) * np.exp(probit**2 / 2),
            ),
        ]
        # Whole ticks fit no smooth distribution, so moves are spread evenly over a tick.
        place = (np.arange(len(at)) - self.starts[self.series] + 1) * GOLDEN
        share = 1 + (place - np.floor(place) - BELOW) * tick / self.change
        clocks, found = self._clocks(), []
        for signed, slope in scales:
            size = np.abs(signed) + FLAT**2
            step = size * share
            # The clock under which Laplace's distribution fits best.
            misfit = [np.log(self.means(step / root) + FLAT**2) + mean for root, mean in clocks]
            step /= np.choose(np.argmin(misfit, axis=0)[self.series], [root for root, _ in clocks])
            found.append((step, self.totals(np.log(slope * self.change / size))))
        return found

    def lasting(self, chosen: IntArray) -> BoolArray:
        """Whether each chosen move is neither undone soon after, nor the undoing of one before."""
        at, series, level = self.at[chosen], self.series[chosen], self.log_odds
        first, last = self.prices.starts[series], self.prices.starts[series + 1] - 1
        move, lasts = level[at] - level[at - 1], np.ones(len(at), bool)
        for away, share in enumerate(KEPT, 1):
            later = level[np.minimum(at + away, last)] - level[at - 1]
            earlier = level[at] - level[np.maximum(at - 1 - away, first)]
            lasts &= np.minimum(later * move, earlier * move) >= share * move**2
        return lasts

    def _clocks(self) -> list[tuple[FloatArray, FloatArray]]:
        """How a move's deviation may grow with time, and the mean logarithm of that in each series.

        Prices may move with each trade, with the time since the last, or, if they go stale, with
        the time since they last changed. A long gap explains a large move on any of these.
        """
        clock, at = self.prices.clock, self.at
        opening = self.prices.starts[self.series] + 1
        changed = np.maximum(np.append(0, at[:-1]), opening)
        gap, wait = (
            span / (self.means(span)[self.series] + FLAT) + 0.02
            for span in (clock[at] - clock[at - 1], clock[at] - clock[changed])
        )
        roots = map(np.sqrt, (np.maximum(gap, 1), gap, wait))
        return [(root, self.means(np.log(root))) for root in roots]
