"""Kelly beside its peers, and the betting backtest on football: python benchmarks/betting.py

The markets are simulated, and our times include the input checks. Most of the run's few minutes
go to the peers' solvers.
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from keeks.multi_outcome import MultiOutcomeKellyCriterion
from penaltyblog.betting import kelly_criterion, multiple_kelly_criterion
from timing import DATA, HEADER, best_time, compare, show

import voxpop as vp
from voxpop.jobs.bet.verb import bet
from voxpop.kernels.kelly import kelly
from voxpop.pooling.methods import PROBABILITY_POOLS

METHODS = list(PROBABILITY_POOLS)


def stakes(random: np.random.Generator) -> Iterator[bool]:
    fair = 0.08 + 0.76 * random.dirichlet([4, 3, 3], 10_000)
    odds = (1 / (fair * 1.05)).round(2)
    belief = fair * random.lognormal(0, 0.12, fair.shape)
    belief /= belief.sum(axis=1, keepdims=True)
    markets = list(zip(belief.tolist(), odds.tolist(), strict=True))
    job, ours = "Kelly, 1e4 three-way markets", partial(kelly, belief, odds)

    def penaltyblog() -> list[list[float]]:
        # SLSQP alone is its quickest way to the optimum, which its "independent" method misses.
        solve = partial(multiple_kelly_criterion, optimization_methods=["SLSQP"])
        return [solve(o, p).stakes for p, o in markets]

    def keeks() -> list[tuple[float, ...]]:
        return [MultiOutcomeKellyCriterion(o, loss=1.0).evaluate(p, 1.0) for p, o in markets]

    yield compare(job, ours, "penaltyblog", penaltyblog, target=100, tolerance=1e-3)
    yield compare(job, ours, "keeks", keeks, target=100, tolerance=1e-6)

    # A lone bet has a one-line formula, which penaltyblog applies to whole arrays.
    chance, price = belief[:, :1].copy(), odds[:, :1].copy()
    yield compare(
        "Kelly, 1e4 lone bets",
        partial(kelly, chance, price),
        "penaltyblog",
        lambda: kelly_criterion(price, chance).stake,
        target=2,
    )
    seconds, _ = best_time(partial(kelly, belief[:60], odds[:60], together=True))
    print(f"\n60 matches under one bankroll: {seconds * 1000:.1f} ms")


def football() -> None:
    seconds, result = best_time(partial(bet, DATA / "football", backtest=True))
    print(f"Football backtest, from the files: {seconds:.1f} s")
    methods = vp.backtest(DATA / "football", methods=METHODS)
    columns = [
        "method",
        "accuracy",
        "log",
        "doubling_rate",
        "doubling_rate_low",
        "doubling_rate_high",
    ]
    sharpest = methods.doubling.filter(bookmaker="PS")
    show("The strategies", result.summary)
    show("Kelly's two checks", result.checks)
    show("Kelly by bookmaker", result.bookmakers)
    show("Kelly by season", result.seasons)
    show("The methods", methods.table[columns], 5)
    show("Their doubling rate against Pinnacle", sharpest, 5)


if __name__ == "__main__":
    print(HEADER)
    reached = all([*stakes(np.random.default_rng(0))])
    if (DATA / "football").is_dir():
        football()
    sys.exit(not reached)
