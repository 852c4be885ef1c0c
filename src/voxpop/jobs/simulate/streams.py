"""The true rate, its eight levels, and each agent's stream and trust in it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from scipy.special import ndtr

from voxpop.jobs.simulate.settings import Setup
from voxpop.kernels.arrays import FloatArray, IntArray

# Between the securities, in standard deviations from the mean. The outer two have no end.
EDGES = np.arange(-3.0, 4.0)
LEVELS = len(EDGES) + 1

# No level is ever ruled out.
LEAST = 1e-4
# Agents start as if they had seen one week, with this correlation.
PRIOR = 0.5


@dataclass(frozen=True)
class Feed:
    """What the runs are fed, in standard deviations from the mean, training weeks first."""

    truth: FloatArray  # (runs, weeks)
    readings: FloatArray  # (runs, weeks, agents)
    correlation: FloatArray  # (agents,)
    delay: IntArray  # The weeks from a market's opening until each agent has its reading.


def level(rate: FloatArray) -> IntArray:
    """The security that wins at this rate.

    >>> level(np.array([-9, -0.5, 0, 3.5]))
    array([0, 3, 4, 7])
    """
    return np.searchsorted(EDGES, rate, side="right")


def correlations(setup: Setup) -> FloatArray:
    """The oracle, 0.99, and then evenly from 0.95 down to 0.10."""
    best = [1.0, 0.99] if setup.oracle else [0.99]
    return np.concatenate([best, np.linspace(0.95, 0.1, setup.agents - 2)])


def names(setup: Setup) -> list[str]:
    """
    >>> names(Setup(agents=5))
    ['a100', 'a99', 'a95', 'a52.5', 'a10']
    """
    return [f"a{round(100 * correlation, 1):g}" for correlation in correlations(setup)]


def distribute(values: FloatArray, setup: Setup, runs: range) -> Feed:
    """A reading is ρ × truth + √(1 − ρ²) × noise. A run's noise depends on its number alone."""
    rate, rho = (values - values.mean()) / values.std(), correlations(setup)
    truth, noise = [], []
    for run in runs:
        rng = np.random.default_rng([setup.seed, run])
        # Drawn first, and for the oracle's place too, so that set-ups share their streams.
        scored = rng.standard_normal((len(rate), setup.agents))
        truth.append(np.r_[rng.standard_normal(setup.training), rate])
        noise.append(np.r_[rng.standard_normal((setup.training, setup.agents)), scored])
    truths = np.array(truth)
    readings = rho * truths[..., None] + np.sqrt(1 - rho**2) * np.array(noise)[..., -len(rho) :]
    # The better a stream, the later it comes, as doctors' reports come after searches.
    delay = np.arange(len(rho))[::-1] * setup.open_weeks // len(rho)
    return Feed(truths, readings, rho, delay)


def flu_like(seed: int) -> pl.DataFrame:
    """48 simulated weeks of `time, value`: a low summer rate and one winter wave."""
    rng, week = np.random.default_rng(seed), np.arange(48)
    wave = np.exp(-0.5 * ((week - rng.uniform(14, 22)) / rng.uniform(4, 7)) ** 2)
    value = (0.8 + 3 * wave) * rng.lognormal(0, 0.1, len(week))
    start = datetime(2030, 10, 5, tzinfo=UTC)
    return pl.DataFrame({"time": [start + timedelta(weeks=int(w)) for w in week], "value": value})


class TrackRecord:
    """Each agent's regression of the truth on its reading, through the origin."""

    def __init__(self, runs: int, agents: int) -> None:
        self.weeks = 1
        self.xx, self.yy = np.ones((2, runs, agents))
        self.xy = np.full((runs, agents), PRIOR)

    def add(self, reading: FloatArray, truth: FloatArray) -> None:
        self.weeks += 1
        self.xx += reading**2
        self.xy += reading * truth[:, None]
        self.yy += truth[:, None] ** 2

    def belief(self, reading: FloatArray) -> FloatArray:
        """The chance of each level, under a normal error that allows for doubt in the slope."""
        slope = self.xy / self.xx
        variance = (self.yy - slope * self.xy) / self.weeks * (1 + reading**2 / self.xx)
        below = ndtr((EDGES - (slope * reading)[..., None]) / np.sqrt(variance)[..., None])
        return hedged(np.diff(below, prepend=0, append=1))


def hedged(belief: FloatArray) -> FloatArray:
    return LEAST + (1 - LEVELS * LEAST) * belief
