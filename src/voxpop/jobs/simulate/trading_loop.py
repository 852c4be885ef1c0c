"""The trading floor: each day every agent has one turn in each open market, in random order."""

from voxpop.jobs.simulate.strategies import OWN, Record, Records, decide, draw
from voxpop.kernels.arrays import IntArray, compiled
from voxpop.kernels.lmsr import cost_of, quote, shares_for


@compiled
def trade(
    runs: Records,
    markets: Records,
    agents: Records,
    seats: Records,
    queue: IntArray,
    days: int,
    b: float,
    fraction: float,
) -> None:
    """Take each run to the end of the week, or to the next turn of a strategy in Python.

    Such a run is left `waiting`, and the next call fills the order and goes on from there.
    """
    size = seats.shape[1]
    for r in range(len(runs)):
        run = runs[r]
        place = run.turn % size
        while run.turn < days * size:
            if run.waiting < 0:
                # The queue is shuffled as it is served.
                other = place + int(draw(run) * (size - place))
                queue[r, place], queue[r, other] = queue[r, other], queue[r, place]
            seat = seats[r, queue[r, place]]
            if seat.informed:
                agent, market = agents[r, seat.agent], markets[r, seat.market]
                if agent.strategy < OWN:
                    security, shares, budget = decide(run, agent, seat, market, b, fraction)
                elif run.waiting < 0:
                    run.waiting = queue[r, place]
                    break
                else:
                    security, shares, budget, run.waiting = run.security, run.shares, agent.cash, -1
                if shares != 0:
                    run.trades += _fill(agent, seat, market, security, shares, budget, b)
            run.turn += 1
            place = place + 1 if place + 1 < size else 0


@compiled
def _fill(
    agent: Record, seat: Record, market: Record, i: int, shares: float, budget: float, b: float
) -> bool:
    """Fill as much of an order as the budget or the holding allows, and say whether any was."""
    shares, cost = max(shares, -seat.held[i]), 0.0
    if shares > 0:
        cost = cost_of(market.log_prices[i], shares, b)
        if cost > budget:
            shares, cost = shares_for(market.log_prices[i], budget, b), budget
    if shares == 0:
        return False
    market.shares[i] += shares
    quote(market.shares, b, market.prices, market.log_prices)
    if shares < 0:
        cost = -cost_of(market.log_prices[i], -shares, b)
    seat.held[i] += shares
    seat.spent += cost
    agent.cash -= cost
    return True
