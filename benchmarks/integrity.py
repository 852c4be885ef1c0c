"""What `integrity` finds and whom it wrongly flags, on simulated and real data, and how fast.

python benchmarks/integrity.py [markets] [crowds] [exclusion] [real] [speed] [--seed N] [--trades N]
"""

import argparse
import resource
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
from timing import DATA

import voxpop as vp
from voxpop.jobs.integrity.verb import integrity

# The tests plant the same cases.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from manipulation import VENUES, Plot, colluding, copycats, exchange, survey

PLOTS = {
    "8 rounds": {},
    "30 rounds, exact sizes": {"rounds": 30, "jitter": 0.0},
    "4 rounds": {"rounds": 4},
    "2 rounds": {"rounds": 2},
    "ordinary sizes": {"size": 1.0},
    "sizes jittered 30%": {"jitter": 0.3},
    "delays of 2 hours": {"delay": 120.0},
    "100 cover trades each": {"cover": 100},
}
SCHEMES = {
    "alone": lambda plot: plot.wash(1),
    "pair": lambda plot: plot.wash(2),
    "ring of 3": lambda plot: plot.wash(3),
    "ring of 8": lambda plot: plot.wash(8),
    "passing money": lambda plot: plot.transfer(),
    "3 pushes": lambda plot: plot.push(3),
    "3, holding": lambda plot: plot.push(3, held=True),
    "1 push": lambda plot: plot.push(1),
}
COPIES = {
    "exact": (0.0, 1.0),
    "noise 0.01": (0.01, 1.0),
    "noise 0.03": (0.03, 1.0),
    "noise 0.06": (0.06, 1.0),
    "exact on half": (0.0, 0.5),
    "noise 0.01 on half": (0.01, 0.5),
}
BLOCS = ["wrong", "wrong on a third", "mildly wrong", "a random side", "always yes"]


def heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def flagged(rows, outcomes=None):
    return set(integrity(rows, outcomes=outcomes).table["forecaster"])


def share(found, accounts):
    return len(found & set(accounts)) / len(set(accounts))


def real(name, table):
    data = vp.read(DATA / name / f"{table}.csv", outcomes=DATA / name / "outcomes.csv")
    outcomes = data.outcomes.table.select("question", "outcome", "resolved_at")
    outcomes = outcomes.join(
        data.questions.table.select("question", "closed_at"), "question", "left"
    )
    frames = getattr(data, table).table, outcomes
    return [frame.select(c for c in frame if c.null_count() < len(c)) for frame in frames]


def markets(seed):
    for venue in (*VENUES, "replication", "polymarket-2022"):
        simulated = venue in VENUES
        title = f"Planted in {'a simulated log: ' * simulated}{venue}"
        heading(title, "Variant", *SCHEMES, "Others flagged")
        for name, settings in (PLOTS | {"no outcomes": {}}).items():
            found, wrong = [], []
            for repeat in range(seed, seed + 5):
                trades, outcomes = (
                    exchange(venue=venue, seed=repeat).values()
                    if simulated
                    else real(venue, "trades")
                )
                layout = venue if simulated else "automated"
                plot = Plot(trades, outcomes, layout, seed=repeat, **settings)
                groups = [scheme(plot) for scheme in SCHEMES.values()]
                flags = flagged(plot.log(), None if name == "no outcomes" else outcomes)
                found.append([share(flags, group) for group in groups])
                wrong.append(share(flags, trades["forecaster"]))
            row(name, *(f"{x:.0%}" for x in np.mean(found, axis=0)), f"{np.mean(wrong):.2%}")


def with_bloc(forecasts, outcomes, kind, rng):
    """A tenth of the crowd, drawn from those with ten forecasts or more, colludes."""
    members = regulars(forecasts, rng, 0.1)
    wrong = pl.col("outcome").replace({"yes": "no", "no": "yes"})
    side = {"a random side": rng.choice(["yes", "no"], len(outcomes)), "always yes": pl.lit("yes")}
    aims = outcomes.select("question", outcome=side.get(kind, wrong))
    aims = aims.gather_every(3 if kind == "wrong on a third" else 1)
    return colluding(forecasts, aims, members, answer=0.7 if "mild" in kind else 0.9), members


def regulars(forecasts, rng, part):
    names = forecasts.group_by("forecaster").len().filter(pl.col("len") >= 10)["forecaster"].sort()
    return rng.choice(names, max(round(part * len(names)), 1), replace=False).tolist()


def crowds(seed):
    sources = {
        f"simulated, {n:,} people": lambda repeat, n=n: survey(people=n, seed=repeat).values()
        for n in (20, 200, 2000)
    }
    sources["simulated, 20 questions"] = lambda repeat: survey(20, seed=repeat).values()
    for name in ("replication", "acx-2023", "predictionbook"):
        sources[name] = lambda _, name=name: real(name, "forecasts")
    heading("Copies and blocs found", "Crowd", *COPIES, *BLOCS, "Others flagged")
    for name, source in sources.items():
        found, wrong = [], []
        for repeat in range(seed, seed + (5 if "20 " in name else 1)):
            forecasts, outcomes = source(repeat)
            rng, everyone = np.random.default_rng(repeat), set(forecasts["forecaster"])
            found.append([])
            for noise, part in COPIES.values():
                originals = regulars(forecasts, rng, 0.05)
                added = copycats(forecasts, originals, noise, part)
                flags = flagged(pl.concat([forecasts, added]), outcomes)
                found[-1].append(share(flags, added["forecaster"]))
                # With no times, an original cannot be told from its copy.
                wrong.append(share(flags, everyone - set(() if "time" in added else originals)))
            for kind in BLOCS:
                rows, members = with_bloc(forecasts, outcomes, kind, rng)
                flags = flagged(rows, outcomes)
                found[-1].append(share(flags, members))
                wrong.append(share(flags, everyone - set(members)))
        row(name, *(f"{x:.0%}" for x in np.mean(found, axis=0)), f"{np.mean(wrong):.2%}")


def exclusion(seed):
    def brier(rows, outcomes, exclude=None):
        table = vp.backtest(rows, outcomes=outcomes, methods=["auto"], exclude=exclude).table
        return table.filter(method="auto")["brier"].item()

    title = "Brier of auto with a tenth colluding"
    heading(title, "Crowd and bloc", "Clean", "Colluding", "With --exclude", "Against clean")
    sources = {f"simulated, {n} people": survey(200, n, seed=seed).values() for n in (20, 200)}
    sources |= {name: real(name, "forecasts") for name in ("replication", "acx-2023")}
    for name, (forecasts, outcomes) in sources.items():
        clean = brier(forecasts, outcomes)
        for kind in ("wrong", "a random side"):
            rows, _ = with_bloc(forecasts, outcomes, kind, np.random.default_rng(seed))
            after = brier(rows, outcomes, integrity(rows, outcomes=outcomes).table)
            scores = (f"{x:.4f}" for x in (clean, brier(rows, outcomes), after))
            row(f"{name}: {kind}", *scores, f"{after / clean - 1:+.1%}")


def untouched():
    heading("Real data as published", "Data", "Result", "Kinds")
    names = "replication", "polymarket-2022", "acx-2023", "predictionbook", "tennis", "nba-draft"
    for name in names:
        result = integrity(DATA / name)
        kinds = result.table["kind"].value_counts().sort("kind").rows()
        row(name, result.notes[-1].partition(".")[0], ", ".join(f"{n} {k}" for k, n in kinds))


def speed(seed, trades):
    def timed(name, rows, outcomes):
        start = perf_counter()
        flags = flagged(rows, outcomes)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        honest = sum(not account.startswith("planted") for account in flags)
        row(name, f"{perf_counter() - start:.1f} s", f"{peak:.1f} GB", honest, len(flags) - honest)

    heading("Speed, simulated", "Job", "Time", "Peak so far", "Honest flagged", "Planted found")
    forecasts, outcomes = survey(50, trades // 100, seed=seed).values()
    names = forecasts["forecaster"].unique().sort()
    for noise, part in ((0.0, 1.0), (0.03, 1.0), (0.0, 0.5)):
        rows = pl.concat([forecasts, copycats(forecasts, names[:100].to_list(), noise, part)])
        timed(
            f"{len(names):,} forecasters; 100 copies, noise {noise} on {part:.0%}", rows, outcomes
        )
    for venue in ("named", "automated"):
        log = exchange(trades // 2000, trades // 100, 2000, venue=venue, seed=seed)
        timed(f"{trades:,} trades, {venue}", *log.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--trades", type=int, default=10_000_000)
    given = parser.parse_args()
    parts = {
        "markets": lambda: markets(given.seed),
        "crowds": lambda: crowds(given.seed),
        "exclusion": lambda: exclusion(given.seed),
        "real": untouched,
        "speed": lambda: speed(given.seed, given.trades),
    }
    for part in given.parts or parts:
        parts[part]()
