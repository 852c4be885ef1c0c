"""The artificial market on the real flu season of 2002-03: its figures, and its speed."""

import math
from time import perf_counter

import numpy as np
import polars as pl
from scipy.stats import spearmanr
from timing import DATA, best_time, show

from voxpop.jobs.simulate.population import Population
from voxpop.jobs.simulate.season import Season, play
from voxpop.jobs.simulate.settings import Setup
from voxpop.jobs.simulate.strategies import NAMES
from voxpop.jobs.simulate.streams import LEVELS, TrackRecord, distribute, level
from voxpop.jobs.simulate.verb import PAPERS_DATES, simulate
from voxpop.readers.reading import read_series

FILE = DATA / "flu" / "national.csv"
PAPER = {("zi", 10): "0.82", ("zi", 90): "0.93", ("zip", 50): "nearly 0.97"}
PAPER |= {("zip", 110): "nearly 0.97"}
TARGET = 8


def plain_season(strategy, setup, picks, beliefs, winners, zips, draw):
    """One run of the same loop in plain Python. Gives the final cash and the number of trades."""
    exp, log, expm1, log1p = math.exp, math.log, math.expm1, math.log1p
    b, count, trades = setup.b, len(zips), 0
    cash, queue = [setup.capital] * count, list(range(count))
    quotes, steps = [1 + margin for margin, _, _ in zips], [0.0] * count
    for pick, belief, winner in zip(picks, beliefs, winners, strict=True):
        sold, prices = [0.0] * LEVELS, [1 / LEVELS] * LEVELS
        holdings = [[0.0] * LEVELS for _ in queue]
        for _ in range(setup.days):
            for place in range(count):
                other = place + int(draw() * (count - place))
                queue[place], queue[other] = queue[other], queue[place]
                a = queue[place]
                if strategy == "kelly":
                    i, held, budget = int(draw() * LEVELS), holdings[a], cash[a] / 2
                    p, wealth = prices[i], cash[a] + held[i]
                    others = sum(
                        belief[a][j] / (cash[a] + held[j]) for j in range(LEVELS) if j != i
                    )
                    gap = log(belief[a][i] / (wealth * others) * (1 - p) / p)
                    shares = gap / (1 / b + (1 - p) / wealth + p * others / (1 - belief[a][i]))
                    shares = max(shares, -wealth / 2, -held[i])
                    if abs(gap) <= 0.01 or shares == 0:
                        continue
                else:
                    if strategy == "zi":
                        i = int(draw() * LEVELS)
                        p, limit = prices[i], draw() * (i == pick[a])
                    else:
                        i, (_, pace, momentum) = pick[a], zips[a]
                        p, limit = prices[i], quotes[a]
                        nudge = 0.05 * (draw() * p + draw())
                        aim = p + nudge if limit <= p else p - nudge
                        steps[a] = (1 - momentum) * pace * (aim - limit) + momentum * steps[a]
                        quotes[a] = min(max(limit + steps[a], 0.0), 0.99)
                    if limit <= p or cash[a] == 0:
                        continue
                    shares, budget = b * log(limit / (1 - limit) * (1 - p) / p), cash[a]
                cost = b * log1p(p * expm1(shares / b))
                if cost > budget:
                    shares, cost = b * log1p(expm1(budget / b) / p), budget
                sold[i] += shares
                holdings[a][i] += shares
                cash[a] -= cost
                top = max(sold)
                weights = [exp((q - top) / b) for q in sold]
                total = sum(weights)
                prices = [weight / total for weight in weights]
                trades += 1
        cash = [money + held[winner] for money, held in zip(cash, holdings, strict=True)]
    return cash, trades


def split_mix(state, size):
    z = state + np.arange(1, size + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return (((z ^ (z >> 31)) >> 11) / 2.0**53).tolist()


def speed(values, strategy, plain_runs=3):
    """On one core. Plain Python is handed its beliefs and random numbers ready made."""
    setup, crowd = Setup(oracle=False), Population.of(strategy)
    runs = range(setup.runs)
    ours, history = best_time(lambda: play(distribute(values, setup, runs), setup, crowd, runs))
    feed = distribute(values, setup, runs)
    start, (_, weeks, agents) = Season(feed, setup, crowd, runs), feed.readings.shape
    record, beliefs = TrackRecord(setup.runs, agents), []
    for week in range(weeks):
        beliefs.append(record.belief(feed.readings[:, week]))
        record.add(feed.readings[:, week], feed.truth[:, week])
    turns, theirs = weeks * setup.days * agents, 0.0
    for run in range(plain_runs):
        known = level(feed.readings[run]), np.array(beliefs)[:, run], level(feed.truth[run])
        lists = [a.tolist() for a in (*known, start.agents[run][["margin", "pace", "momentum"]])]
        draws = split_mix(start.runs["random"][run], 3 * turns)
        seconds, (cash, trades) = best_time(
            lambda lists=lists, draws=draws: plain_season(
                strategy, setup, *lists, iter(draws).__next__
            ),
            repeats=3,
        )
        np.testing.assert_allclose(cash, history.cash[run, -1], rtol=1e-3, atol=1e-3)
        np.testing.assert_allclose(trades, history.trades[run], rtol=0.01)
        theirs += seconds / plain_runs
    # Both make the same trades, so the rates compare as the times of a run do.
    ours, trades = ours / setup.runs, history.trades.mean()
    return {
        "strategy": strategy,
        "plain turns/s": round(turns / theirs),
        "our turns/s": round(turns / ours),
        "plain trades/s": round(trades / theirs),
        "our trades/s": round(trades / ours),
        "ratio": theirs / ours,
        "target": f"{TARGET}x" + ", missed" * (theirs / ours < TARGET),
    }


def money(result):
    for (name,), agents in result.agents.group_by("population", maintain_order=True):
        row = {"population": name} | dict(agents.select("agent", "capital").head(4).rows())
        yield row | {
            "worse half, mean": agents["capital"].tail(10).mean(),
            "rank correlation with quality": spearmanr(agents["correlation"], agents["capital"])[0],
            "a99 ruined": agents.filter(agent="a99")["ruined"][0],
        }


def seasons(series):
    options = {"population": "zi,zip,kelly", "days": (10, 30, 110), "runs": 20, "oracle": False}
    for year in range(2002, 2015):
        table = simulate(series, start=f"{year}-09-30", end=f"{year + 1}-09-01", **options).table
        rows = table.sort("days", maintain_order=True).select("population", "days", "log").rows()
        yield {"from": year} | {f"{name}, {days} days": loss for name, days, loss in rows}


def main():
    def run(**options):
        return simulate(FILE, target="ili", **options)

    run(days=1, runs=1)
    start = perf_counter()
    sweep = run().table
    seconds = perf_counter() - start
    paper = pl.Series("paper", [PAPER.get(row, "") for row in sweep["population", "days"].rows()])
    show("The paper's sweep", sweep.select("population", "days", "^accuracy.*$", paper), 3)
    print(f"\nThe whole sweep took {seconds:.1f} s.")
    for oracle in (True, False):
        result, label = run(population=NAMES, days=110, oracle=oracle), "out" * (not oracle)
        scores = result.table.select("population", "accuracy", "misclassification", "^log.*$")
        show(f"110 days, with{label} the oracle", scores, 3)
        show(f"Final capital, with{label} the oracle", pl.DataFrame(money(result)), 2)
    national = read_series(FILE, "ili")
    show("Log loss without the oracle, by season", pl.DataFrame(seasons(national)), 2)
    series = national.filter(pl.col("time").is_between(*PAPERS_DATES))
    rows = [speed(series["value"].to_numpy(), name) for name in ("zi", "zip", "kelly")]
    show("Against the same loop in plain Python", pl.DataFrame(rows), 1)


if __name__ == "__main__":
    main()
