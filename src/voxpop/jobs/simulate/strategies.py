"""The built-in strategies, and the records of the runs' state that they read and write."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxpop.jobs.simulate.streams import LEVELS
from voxpop.kernels.arrays import compiled
from voxpop.kernels.lmsr import shares_to

Record = Any
Records = NDArray[Any]


_EACH = (float, LEVELS)

NAMES = ("zi", "zip", "learner", "kelly", "fractional-kelly")
ZI, ZIP, LEARNER, KELLY, FRACTIONAL_KELLY, OWN = range(6)
# The ranges from which each ZIP agent's settings are drawn.
ZIP_STARTS = {"margin": (-0.35, -0.05), "pace": (0.1, 0.5), "momentum": (0.0, 0.1)}
# A price of 1 would take endless shares.
HIGHEST_QUOTE = 0.99
# A Kelly agent lets a smaller gap in log odds be.
CLOSE_ENOUGH = 0.01

Order = tuple[int, float, float]


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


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


@compiled
def decide(
    run: Record, agent: Record, seat: Record, market: Record, b: float, fraction: float
) -> Order:
    if agent.strategy == ZIP:
        security, limit = seat.pick, _zip_quote(run, agent, market.prices[seat.pick])
    else:
        security = int(draw(run) * LEVELS)
        if agent.strategy >= KELLY:
            share = 1.0 if agent.strategy == KELLY else fraction
            return security, _kelly(agent.cash, seat, market, security, b, share), agent.cash / 2
        # A random price, never above what the security is worth to the agent.
        worth = seat.belief[security] if agent.strategy == LEARNER else security == seat.pick
        limit = draw(run) * worth
    if limit <= market.prices[security] or agent.cash == 0:
        return security, 0.0, 0.0
    return security, max(shares_to(market.log_prices[security], limit, b), 0.0), agent.cash


@compiled
def _zip_quote(run: Record, agent: Record, price: float) -> float:
    """Cliff's rule for a buyer whose limit is 1: aim just past the price, from either side."""
    quote: float = 1 + agent.margin
    nudge = 0.05 * (draw(run) * price + draw(run))
    target = price + nudge if quote <= price else price - nudge
    agent.step = (1 - agent.momentum) * agent.pace * (target - quote) + agent.momentum * agent.step
    agent.margin = min(max(quote + agent.step, 0.0), HIGHEST_QUOTE) - 1
    return quote


@compiled
def _kelly(
    cash: float, seat: Record, market: Record, security: int, b: float, fraction: float
) -> float:
    """One Newton step toward the holding that maximises Σ belief × ln(wealth if that level wins).

    The step allows for the agent's own effect on the price. A fractional bettor is a full one
    whose belief is mixed with the market's.
    """
    own = others = doubt = 0.0
    for i in range(LEVELS):
        belief = fraction * seat.belief[i] + (1 - fraction) * market.prices[i]
        if i == security:
            own = belief
        else:
            others += belief / (cash + seat.held[i])
            doubt += belief
    price, wealth = market.prices[security], cash + seat.held[security]
    gap = math.log(own / (wealth * others) * (1 - price)) - market.log_prices[security]
    if not CLOSE_ENOUGH < abs(gap) < math.inf:
        return 0.0
    shares: float = gap / (1 / b + (1 - price) / wealth + price * others / doubt)
    # With half the cash as the limit on buying, no overshoot can ruin the agent.
    return float(max(shares, -wealth / 2))
