"""`bet --backtest` for a bettor who believes in an edge on every question, rightly or not."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial

import numpy as np
import polars as pl

from nulls import Trial
from voxpop.evaluation.doubling_rate import doubling_rates
from voxpop.jobs.bet import evidence, ledger, stakes
from voxpop.jobs.bet.breakdown import Breakdown
from voxpop.jobs.bet.verdict import verdict
from voxpop.notes import Notes
from voxpop.pipeline.study import Study

BOOKS = 3
BETTOR = stakes.Bettor(1000, stakes.FRACTION, stakes.CAP, np.ones(BOOKS, bool), np.zeros(BOOKS))


@dataclass(frozen=True)
class Record:
    """One match a day. Each price on the home side returns `edge` on average."""

    name: str
    matches: int
    chances: tuple[float, float]
    markets: int = 1  # On each match. They all win or all lose.
    grouped: bool = False
    edge: float = 0.0
    soft: bool = False  # Only the first bookmaker gives the edge, and the others' odds are fair.


@cache
def blank(matches, markets, grouped):
    """A panel of this shape as the product reads it, whose prices and results are then replaced."""
    match = np.arange(matches * markets) // markets
    days = [datetime(2020, 1, 1) + timedelta(days=int(each)) for each in match]
    questions = pl.DataFrame({"time": days, "match": match}).select(
        "time",
        question=pl.int_range(pl.len()).cast(pl.String).str.zfill(4),
        group=pl.col("match").cast(pl.String) if grouped else pl.lit(None, pl.String),
        season=(2 * pl.col("match") // matches).cast(pl.String),
        resolved_at=pl.col("time") + timedelta(hours=20),
    )
    books = pl.DataFrame(
        [(f"book{book}", side, 1.9) for book in range(BOOKS) for side in ("away", "home")],
        ["bookmaker", "outcome", "odds"],
        orient="row",
    )
    odds = questions.select("question", "time").join(books, how="cross")
    panel = Study.of(
        [odds, questions.drop("time").with_columns(outcome=pl.lit("away"))], {}
    ).standing
    assert panel.labels.gather(panel.label[:2]).to_list() == ["away", "home"]
    return panel


def sides(home):
    return np.column_stack([1 - home, home]).ravel()


@cache
def backtest(record, seed):
    """Whether each claim was made, and whether each interval held the truth."""
    rng, panel = np.random.default_rng(seed), blank(record.matches, record.markets, record.grouped)
    size, each = len(panel), partial(np.repeat, repeats=record.markets)
    chance = np.exp(rng.uniform(*np.log(record.chances), record.matches))
    # News moves the chance before the close, by a skewed amount that is nothing on average.
    closing = rng.beta(100 * chance, 100 * (1 - chance))
    won = sides(each(rng.random(record.matches) < closing).astype(float))
    chance, closing = each(chance), each(closing)

    # One bookmaker has the best price by a hair, and each other has a price a third of the time.
    best = rng.integers(BOOKS, size=(size, 1)) == np.arange(BOOKS)
    edge = record.edge * (np.arange(BOOKS) == 0 if record.soft else 1)
    odds = (1 + edge - 1e-6 * ~best) / chance[:, None]
    odds[~best & (rng.random(odds.shape) > 1 / 3)] = np.nan
    prices = replace(panel, cells=np.stack([odds * np.nan, odds], axis=2).ravel())
    implied = chance / (1 + record.edge * (not record.soft))
    # Full Kelly stakes this share, which is heavy-tailed, and smaller on long shots.
    wanted = np.minimum(0.1 * implied * rng.lognormal(0, 0.8, size), 0.5)
    belief = sides(implied + (1 - implied) * wanted)

    offers, calendar = stakes.best_offers(prices, belief, BETTOR), ledger.Calendar.of(panel)
    kelly = ledger.play_kelly(offers, won, calendar, BETTOR, Notes())
    summary = evidence.summary(offers, won, sides(closing), {"kelly": kelly}, 0)
    parts = Breakdown.of(offers, won, calendar, BETTOR, kelly)
    finding = verdict(summary, parts, BETTOR.bankroll, size)[0]
    crowd = replace(panel, cells=sides(np.repeat(implied, BOOKS)), truth=won)
    doubling = doubling_rates(crowd, {"own": crowd.as_forecaster("own", belief)}).head(1)
    rate = sides(chance) @ np.log2(belief / sides(implied)) / size

    def covered(table, prefix="return_", truth=record.edge):
        low, high = pl.col(f"{prefix}low"), pl.col(f"{prefix}high")
        return table.select((low <= truth) & (high >= truth)).to_series().drop_nulls().to_numpy()

    return {
        "an edge": "shows an edge" in finding,
        "an edge without the best bookmaker": "holds without" in finding,
        "`luck` under 5%": summary["luck"][0] < 0.05,
        "`return`": covered(summary),
        "`closing_line_value`": covered(summary, "closing_line_value_"),
        "`return` by bookmaker and season": np.r_[
            covered(parts.bookmakers), covered(parts.seasons)
        ],
        "`return` in the two checks": covered(parts.checks),
        "`doubling_rate`": covered(doubling, "", rate),
    }


def trial(claim, record, measure, quick=0, bound=None):
    def run(rng):
        # The trials of one record draw the same seeds, and so share its backtests.
        return backtest(record, int(rng.integers(2**62)))[claim]

    return Trial(f"`bet`: {claim}", record.name, measure, run, 400, quick, bound)


FAIR = Record("Fair odds, 120 bets", 120, (0.2, 0.6))
LONG = Record("Long shots at 10 to 100, 120 bets", 120, (0.01, 0.1))
FEW = Record("25 bets", 25, (0.1, 0.6))
FAVOURITES = Record("25 groups of 4 like bets, on favourites", 25, (0.85, 0.97), 4, grouped=True)
MATCHES = Record("30 matches of 4 like bets at 3 to 20, with no `group`", 30, (0.05, 0.33), 4)
EDGE = Record("A true edge of 30%, 400 bets", 400, (0.3, 0.6), edge=0.3)
SOFT = Record("An edge of 60% at one bookmaker only", 120, (0.3, 0.6), edge=0.6, soft=True)

CLAIMS = ("an edge", "`luck` under 5%")
WHOLE = ("`return`", "`closing_line_value`", "`doubling_rate`")
PARTS = ("`return` by bookmaker and season", "`return` in the two checks")
NULLS = (FAIR, LONG, FEW, FAVOURITES, MATCHES)

TRIALS = [
    *(trial(claim, record, "false claims", 25) for claim in CLAIMS for record in NULLS),
    trial("an edge without the best bookmaker", SOFT, "false claims", 25),
    *(trial(claim, record, "coverage", 25) for claim in WHOLE for record in (*NULLS, EDGE)),
    *(trial(claim, record, "coverage", 25) for claim in PARTS for record in (FAIR, LONG, MATCHES)),
    *(trial(claim, EDGE, "power", 25, 0.7) for claim in CLAIMS),
    trial("an edge without the best bookmaker", EDGE, "power", 25, 0.4),
]
