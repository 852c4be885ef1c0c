"""How well `traders` finds skill, and how fast. `--full` times 1e7 trades in place of 1e6."""

import os
import subprocess
import sys
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl
from scipy.special import expit, logit
from scipy.stats import spearmanr
from timing import DATA

import voxpop as vp
from voxpop.samples.traders import exchange, people

# The tests plant the same cases.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from unskilled import HABITS, unskilled

SEEDS, SPLITS = range(8), range(20)
# Each with the sign that makes higher better.
MEASURES = {
    "advantage": 1,
    "profit": 1,
    "return_on_capital": 1,
    "information_added": 1,
    "closing_line_value": 1,
    "accuracy": 1,
    "brier": -1,
}


def show(title, headings, rows):
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for row in rows:
        cells = (f"{cell:z.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def measured(source, **options):
    result = vp.traders(source, **options)
    key = ["forecaster", *filter(None, [options.get("by")])]
    table = result.table.join(result.classical.drop("questions"), key)
    return table.with_columns(pl.col(name) * sign for name, sign in MEASURES.items())


def agreement(table, name, other):
    return float(spearmanr(*table.select(name, other).drop_nulls()).statistic)


def hunches(seed, **shape):
    tables = exchange(seed=seed, **shape)
    return list(tables.values()), people(misled=shape.get("misled", 0), seed=seed)


def believers(seed, *, maker, traders=200, questions=200, visits=40):
    """Each sees the true log odds with noise of their own, and stakes by their edge and wealth.

    With a `maker`, every trade moves an LMSR price. Otherwise each price is a noisy quote.
    """
    rng = np.random.default_rng(seed)
    noise, wealth = rng.lognormal(-0.2, 0.8, traders), rng.lognormal(0, 2, traders)
    truth = rng.normal(0, 1.5, questions)
    beliefs = truth + noise[:, None] * rng.normal(size=(traders, questions))
    state, rounds, every = truth + rng.normal(0, 0.8, questions), [], np.arange(questions)
    for visit in range(visits):
        who = rng.integers(traders, size=questions)
        gap = beliefs[who, every] - state
        shares, price = wealth[who] * np.tanh(gap), expit(state)
        if maker:
            move = np.sign(gap) * np.minimum(np.abs(shares) / 10, np.abs(gap))
            shares, price, state = move * 10, expit(state + move / 2), state + move
        else:
            state = truth + rng.normal(0, 0.8, questions)
        columns = {"question": every, "forecaster": who, "time": 1_700_000_000 + visit}
        rounds.append(pl.DataFrame(columns | {"shares": shares, "price": price}))
    happened = np.where(logit(rng.random(questions)) < truth, "yes", "no")
    skill = pl.DataFrame({"forecaster": np.arange(traders).astype(str), "skill": -noise})
    return [pl.concat(rounds), pl.DataFrame({"question": every, "outcome": happened})], skill


WORLDS = {
    "Hunches, with sales": hunches,
    "Hunches, one trade on each of 30": lambda seed: hunches(seed, entries=30, further=0),
    "Hunches, half of them wrong": lambda seed: hunches(seed, misled=0.5),
    "Noisy beliefs, noisy quotes": lambda seed: believers(seed, maker=False),
    "Noisy beliefs, market maker": lambda seed: believers(seed, maker=True),
}


def known_skill():
    for name, world in WORLDS.items():
        tables = [measured(log).join(skill, "forecaster") for log, skill in map(world, SEEDS)]
        found = [np.mean([agreement(t, measure, "skill") for t in tables]) for measure in MEASURES]
        yield name, *found, found[0] / found[1]


def no_skill():
    for habit in HABITS:
        table = vp.traders(list(unskilled(habit, 4000).values())).table
        advantage, names = table["advantage"], ("profit", "holding_profit", "trading_profit")
        bounds = [("low", "high"), *((f"{name}_low", f"{name}_high") for name in names)]
        yield (
            habit,
            f"{advantage.mean():z.4f} ± {1.96 * advantage.std() / len(table) ** 0.5:.4f}",
            (table["p_value"] < 0.05).mean(),
            (table["verdict"] == "skilled").sum(),
            max(((table[low] > 0) | (table[high] < 0)).mean() for low, high in bounds),
        )


def power():
    tables = [measured(log).join(skill, "forecaster") for log, skill in map(hunches, SEEDS)]
    table = pl.concat(tables).group_by(tenth=(pl.col("skill") * 10).floor() / 10)
    found = table.agg((pl.col("p_value") < 0.05).mean(), (pl.col("verdict") == "skilled").mean())
    return [(f"{low:.1f} to {low + 0.1:.1f}", *rest) for low, *rest in found.sort("tenth").rows()]


def real(name):
    return [DATA / name / "trades.csv", DATA / name / "outcomes.csv"]


def split_half(name):
    """Rank correlations between random halves of the questions, over those with 3 in each."""
    data, halves = vp.read(real(name)), []
    for seed in SPLITS:
        half = data.outcomes.table.select("question").sort("question")
        half = half.with_columns(topic=pl.int_range(pl.len()).shuffle(seed) % 2)
        both = measured(data, questions=half, by="topic", min_questions=3)
        first, second = both.partition_by("topic", include_key=False)
        halves.append(first.join(second, "forecaster"))
    found = (np.mean([agreement(h, m, f"{m}_right") for h in halves]) for m in MEASURES)
    return f"{name}: split-half", round(np.mean([len(half) for half in halves])), *found


def survey():
    folder = DATA / "replication"
    scores = vp.score([folder / "forecasts.csv", folder / "outcomes.csv"], min_questions=5).table
    table = measured(real("replication"), min_questions=5)
    table = table.join(scores.select("forecaster", survey=-pl.col("score")), "forecaster")
    return "replication: survey", len(table), *(agreement(table, m, "survey") for m in MEASURES)


def rules():
    sources = {name: real(name) for name in ("replication", "polymarket-2022")}
    sources |= {f"Simulated: {name}": world(0)[0] for name, world in WORLDS.items()}
    for name, source in sources.items():
        every = {"trade_rule": "price,weighted,skill", "rule": "brier"}
        scores = dict(vp.score(source, **every).table["forecaster", "score"].rows())
        test = vp.compare(source, forecaster="skill", against="price", **every).table
        gap = "{:z.4f} ({:z.4f} to {:z.4f})".format(*test["difference", "low", "high"].row(0))
        yield name, *(f"{scores[rule]:.4f}" for rule in ("price", "weighted", "skill")), gap


def dust():
    """What changes on polymarket-2022 when the trades under 0.1 share are taken out by hand."""
    data = vp.read(real("polymarket-2022"))
    clean = [data.trades.table.filter(pl.col("shares").abs() >= 0.1), data.outcomes, data.questions]
    jump = pl.col("probability").diff().abs().over("question", "outcome").max()
    both = measured(data).join(measured(clean), "forecaster")
    yield (
        *(vp.extract(source).table.select(jump).item() for source in (data, clean)),
        f"{(both['advantage'] - both['advantage_right']).abs().max():.4f}",
    )


def write_log(trades, folder):
    tables = exchange(trades // 1000, trades // 100, entries=50)
    for name, table in tables.items():
        table.write_csv(Path(folder, f"{name}.csv"), datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return len(tables["trades"])


def speed(trades):
    with TemporaryDirectory() as folder:
        # A child inherits its parent's peak memory, so the log is made elsewhere.
        with get_context("spawn").Pool(1) as pool:
            size = pool.apply(write_log, (trades, folder))
        start = perf_counter()
        command = [sys.executable, "-m", "voxpop", "traders", folder]
        run = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(run.pid, 0)
        assert status == 0
        seconds = perf_counter() - start
        yield f"{size:,}", f"{trades // 100:,}", f"{seconds:.1f}", f"{usage.ru_maxrss / 2**20:.1f}"


if __name__ == "__main__":
    title = "Rank correlation with true skill (simulated)"
    show(title, ["World", *MEASURES, "Advantage / profit"], known_skill())
    headings = ["Habit", "Mean Advantage", "p < 0.05", "Called skilled", "Interval misses 0"]
    show("4,000 traders with no skill (simulated)", headings, no_skill())
    headings = ["True skill", "p < 0.05", "Called skilled"]
    show("Traders with about 80 questions each (simulated)", headings, power())
    if DATA.is_dir():
        rows = [split_half("replication"), survey(), split_half("polymarket-2022")]
        show("Rank correlations on real logs", ["Test", "Traders", *MEASURES], rows)
        headings = ["Data", "price", "weighted", "skill", "skill less price"]
        show("Brier score at the close, out of sample", headings, rules())
        headings = ["Largest jump", "Without small trades", "Largest change in Advantage"]
        show("Dust on polymarket-2022", headings, dust())
    size = 10**7 if "--full" in sys.argv else 10**6
    show("From CSV, by the command line", ["Trades", "Traders", "Seconds", "GB"], speed(size))
