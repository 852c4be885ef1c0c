"""Every test and interval of the product, tried on simulated data whose truth is known.

Each module of this package lists its `TRIALS`. `test_false_claims.py` runs a few rounds of each,
and `benchmarks/false_claims.py` runs enough to measure its rate.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MOST_FALSE_CLAIMS = 0.07  # At a nominal 5%.
LEAST_COVERAGE = 0.92  # Of a 95% interval.


@dataclass(frozen=True)
class Trial:
    """`run` takes a random generator, makes one data set, and gives one or more booleans."""

    claim: str  # The command and the test or interval, as the manual names it.
    data: str
    measure: str  # "false claims", "coverage" or "power".
    run: Callable
    rounds: int  # For the benchmark.
    quick: int = 0  # For the tests.
    bound: float | None = None  # Where the usual one does not apply. Power has no usual one.

    @property
    def target(self):
        usual = {"false claims": MOST_FALSE_CLAIMS, "coverage": LEAST_COVERAGE, "power": 0.0}
        return usual[self.measure] if self.bound is None else self.bound

    def results(self, rounds, seed=0):
        generators = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(rounds))
        return np.concatenate([np.ravel(self.run(rng)) for rng in generators]).astype(bool)

    def met_by(self, rate):
        return rate <= self.target if self.measure == "false claims" else rate >= self.target


def trials(*areas):
    names = areas or [module.name for module in pkgutil.iter_modules(__path__)]
    return [each for name in names for each in importlib.import_module(f"nulls.{name}").TRIALS]
