"""A season of weekly markets: open one, trade, settle the oldest, and carry the capital over."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from voxpop.jobs.simulate import strategies
from voxpop.jobs.simulate.population import Population, Strategy, Turn, ask
from voxpop.jobs.simulate.settings import Setup
from voxpop.jobs.simulate.strategies import LEARNER, ZIP_STARTS
from voxpop.jobs.simulate.streams import LEVELS, Feed, TrackRecord, hedged, level
from voxpop.jobs.simulate.trading_loop import trade
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.kernels.lmsr import MarketMaker


@dataclass(frozen=True)
class History:
    """What happened, by run and then by week."""

    log_prices: FloatArray  # By each week that the market was open, and by security.
    revenue: FloatArray  # By agent: what its winning shares paid.
    spent: FloatArray  # By agent: purchases less sales.
    cash: FloatArray  # By agent, once that week was paid out.
    trades: IntArray  # By run alone.


def play(feed: Feed, setup: Setup, population: Population, runs: range) -> History:
    season = Season(feed, setup, population, runs)
    weeks, last = feed.truth.shape[1], setup.open_weeks - 1
    for now in range(weeks + last):
        season.trade(now, range(max(now - last, 0), min(now + 1, weeks)))
        if now >= last:
            season.settle(now - last)
    return season.history


class Season:
    """The runs side by side. Week w's market takes place w modulo the number that are open."""

    def __init__(self, feed: Feed, setup: Setup, population: Population, runs: range) -> None:
        self.feed, self.setup, self.members = feed, setup, population.members
        (count, weeks, agents), places = feed.readings.shape, setup.open_weeks
        self.rngs = [np.random.default_rng([setup.seed, run, 1]) for run in runs]
        self.runs = np.zeros(count, strategies.RUN)
        self.runs["random"], self.runs["waiting"] = [rng.integers(2**63) for rng in self.rngs], -1
        self.dealt = population.dealt(runs, agents)
        self.agents = np.zeros((count, agents), strategies.AGENT)
        self.agents["strategy"], self.agents["cash"] = population.codes[self.dealt], setup.capital
        for name, (low, high) in ZIP_STARTS.items():
            self.agents[name] = [rng.uniform(low, high, agents) for rng in self.rngs]
        self.seats = np.zeros((count, places, agents), strategies.SEAT)
        self.seats["market"], self.seats["agent"] = np.indices((places, agents))
        self.queue = np.tile(np.arange(places * agents), (count, 1))
        self.markets = np.zeros((count, places), strategies.MARKET)
        prices = MarketMaker(np.zeros(LEVELS), setup.b).prices
        self.markets[:] = self.new_market = np.array((0, prices, np.log(prices)), strategies.MARKET)
        self.record, self.learning = TrackRecord(count, agents), population.codes.max() >= LEARNER
        self.memory: dict[tuple[int, int], dict[Any, Any]] = defaultdict(dict)
        revenue, spent, cash = np.zeros((3, count, weeks, agents))
        log_prices = np.zeros((count, weeks, places, LEVELS))
        self.history = History(log_prices, revenue, spent, cash, self.runs["trades"])

    def trade(self, now: int, open_weeks: range) -> None:
        setup = self.setup
        for week in open_weeks:
            self._inform(week, now - week)
        state = self.runs, self.markets, self.agents, self.seats.reshape(self.queue.shape)
        self.runs["turn"] = 0
        while True:
            trade(*state, self.queue, setup.days_a_week, setup.b, float(setup.fraction))
            waiting = np.flatnonzero(self.runs["waiting"] >= 0)
            if not len(waiting):
                break
            self._ask(waiting, open_weeks)
        for week in open_weeks:
            market = self.markets[:, week % setup.open_weeks]
            self.history.log_prices[:, week, now - week] = market["log_prices"]

    def settle(self, week: int) -> None:
        place, truth = week % self.setup.open_weeks, self.feed.truth[:, week]
        seats = self.seats[:, place]
        revenue = seats["held"][np.arange(len(truth)), :, level(truth)]
        self.agents["cash"] += revenue
        self.history.revenue[:, week], self.history.spent[:, week] = revenue, seats["spent"]
        self.history.cash[:, week] = self.agents["cash"]
        self.record.add(self.feed.readings[:, week], truth)
        seats["held"] = seats["spent"] = seats["informed"] = 0
        self.markets[:, place] = self.new_market

    def _inform(self, week: int, age: int) -> None:
        seats, reading = self.seats[:, week % self.setup.open_weeks], self.feed.readings[:, week]
        seats["informed"], seats["pick"] = self.feed.delay <= age, level(reading)
        if self.learning:
            seats["belief"] = self.record.belief(reading)
            oracle = self.feed.correlation == 1
            seats["belief"][:, oracle] = hedged(np.eye(LEVELS)[seats["pick"][:, oracle]])

    def _ask(self, waiting: IntArray, open_weeks: range) -> None:
        """Put each waiting run's turn to its strategy."""
        readings, truth, settled = self.feed.readings, self.feed.truth, open_weeks.start
        place, agent = np.divmod(self.runs["waiting"][waiting], self.agents.shape[1])
        week = settled + (place - settled) % self.setup.open_weeks
        seats = self.seats[waiting, place, agent]
        # Indexing by arrays copies, so nothing that a strategy is given leads back to the truth.
        prices, cash = self.markets["prices"][waiting, place], self.agents["cash"][waiting, agent]
        past = np.stack([readings[waiting, :settled, agent], truth[waiting, :settled]], axis=-1)
        picks, beliefs, held = seats["pick"].tolist(), seats["belief"], seats["held"]
        orders = []
        for i, (r, a, w) in enumerate(np.c_[waiting, agent, week].tolist()):
            turn = Turn(
                week=w,
                reading=readings.item(r, w, a),
                pick=picks[i],
                belief=beliefs[i],
                prices=prices[i],
                held=held[i],
                cash=cash.item(i),
                b=self.setup.b,
                past=past[i],
                memory=self.memory[r, a],
                rng=self.rngs[r],
            )
            orders.append(ask(cast(Strategy, self.members[self.dealt[r, a]]), turn))
        self.runs["security"][waiting], self.runs["shares"][waiting] = zip(*orders, strict=True)
