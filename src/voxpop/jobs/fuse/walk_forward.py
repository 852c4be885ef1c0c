"""The walk forward: in each period agents are refitted, and their market settles and reopens."""

from dataclasses import dataclass

import numpy as np

from voxpop import progress
from voxpop.jobs.fuse import agents
from voxpop.jobs.fuse.intervals import Spread, spreads
from voxpop.jobs.fuse.vintages import Vintages
from voxpop.jobs.fuse.window import LENGTH, window
from voxpop.kernels.arrays import FloatArray
from voxpop.kernels.threads import one_blas_thread

# The share of its capital that an agent stakes in each market. The plain pools stake none.
METHODS = {"market": 0.25, "kelly": 1.0, "mean": 0.0, "median": 0.0}
# This share of all capital is dealt out again each period, so that a source can come back.
REDEALT = 0.005

# The market opens at most this many periods before the first one that is wanted.
WARM_UP = 400
# The latest periods whose errors set the spread.
MEMORY = 156


def pooled(method: str, capital: FloatArray, values: FloatArray) -> float:
    """One value from those of the agents, of whom the absent have NaN."""
    present = ~np.isnan(values)
    if method == "median":
        return float(np.median(values[present]))
    mean = np.average(values[present], weights=capital[present] if METHODS[method] else None)
    return float(np.clip(mean, values[present].min(), values[present].max()))


def settled(
    capital: FloatArray, likelihood: FloatArray, fraction: float, start: FloatArray
) -> FloatArray:
    """The capital after a market, from how likely each agent made the outcome (NaN if absent).

    A stake returns its owner's probability over the market's, so the total never changes.

    >>> half = np.array([0.5, 0.5])
    >>> settled(half, np.array([0.8, 0.2]), 1.0, half).round(2)
    array([0.8, 0.2])
    """
    present = ~np.isnan(likelihood)
    price = np.average(likelihood[present], weights=capital[present])
    gain = np.where(present, fraction * (likelihood / price - 1), 0)
    return np.asarray((1 - REDEALT) * capital * (1 + gain) + REDEALT * start)


@dataclass(frozen=True)
class Forecast:
    origin: int
    horizon: int
    value: float
    spread: Spread
    belief: Spread  # What each agent bets with, about its own value.
    opinions: FloatArray  # By agent, with NaN for an absent one.

    @property
    def period(self) -> int:
        return self.origin + self.horizon


@dataclass(frozen=True)
class Round:
    """One origin."""

    forecasts: list[Forecast]  # By horizon.
    capital: FloatArray  # Each agent's share of what was present at horizon 0,
    sources: FloatArray  # and each stream's, by how much the agents relied on it.
    latest: FloatArray  # The target's last values as then known, for the usual alarms.


def agent_names(streams: Vintages) -> list[str]:
    return [*agents.AGENTS, *(f"only {name}" for name in streams.names[1:])]


def walk(streams: Vintages, first: int, last: int, horizon: int, method: str) -> list[Round]:
    """The rounds from origin `first` to `last`, where enough of the target was known."""
    origins = range(max(first - WARM_UP, 0), min(last + 1, streams.origins))
    sides, horizons = len(streams.names) - 1, horizon + 1
    # Each horizon has its own capital, since a source may be good at one and poor at another.
    start = [agents.starting_capital(sides, h) for h in range(horizons)]
    capital = start.copy()
    past, ahead = np.full((2, horizons, origins.stop + horizons), np.nan)
    said = np.full((*past.shape, len(agents.AGENTS)), np.nan)
    unsettled: list[Forecast] = []
    rounds = []
    periods = zip(origins, streams.replay(origins), strict=True)
    with one_blas_thread():
        for now, history in progress.counted("Walking through the periods", periods, len(origins)):
            target = history[:, 0]
            if (seen := window(history, streams.periods.cycles)) is None:
                continue
            unsettled = [old for old in unsettled if old.period > now - MEMORY]
            ripe = [old.period <= now and not np.isnan(target[old.period]) for old in unsettled]
            for old in (old for old, due in zip(unsettled, ripe, strict=True) if due):
                likelihood = old.belief.likelihood(old.opinions, target[old.period])
                capital[old.horizon] = settled(
                    capital[old.horizon], likelihood, METHODS[method], start[old.horizon]
                )
            unsettled = [old for old, due in zip(unsettled, ripe, strict=True) if not due]

            opinions, reliance = agents.opinions(seen, horizons, sides + 1)
            known = np.flatnonzero(~np.isnan(target[-LENGTH:]))[-MEMORY:] + max(now + 1 - LENGTH, 0)
            made = []
            for h in range(horizons):
                value, steps = pooled(method, capital[h], opinions[h]), seen.gap + h
                belief, about = spreads(target[known], past[h, known], ahead[h, known], steps)
                past[h, now + h], ahead[h, now + h] = value, steps
                said[h, now + h] = opinions[h, : len(agents.AGENTS)]
                recent = np.append(known[~np.isnan(past[h, known])], now + h)
                about = about.widened(past[h, recent], said[h, recent])
                made.append(Forecast(now, h, value, about, belief, opinions[h]))
            unsettled += made
            if now >= first:
                share = capital[0] * ~np.isnan(opinions[0])
                share /= share.sum()
                sources = share[: len(reliance)] @ reliance + np.append(0, share[len(reliance) :])
                rounds.append(Round(made, share, sources, target[known[-12:]]))
    return rounds
