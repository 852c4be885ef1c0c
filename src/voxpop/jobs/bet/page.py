"""Bets and their backtest, in words and on a page."""

import numpy as np
import polars as pl

from voxpop.display import charts
from voxpop.display.charts import Spec
from voxpop.display.sections import CHARTED_ROWS, Section
from voxpop.jobs.bet.breakdown import Breakdown
from voxpop.jobs.bet.ledger import FLAT_SHARE
from voxpop.jobs.bet.stakes import Bettor
from voxpop.jobs.bet.verdict import sources
from voxpop.notes import Note, Notes, count, some

WARNING = Note(
    "caution",
    "Nothing here promises a profit. Bookmakers limit or close winning accounts, prices move, and "
    "a listed price may not be there for your stake. Bet only what you can afford to lose.",
)
UNDATED_PROBABILITIES = Note(
    "caution",
    "The odds or your probabilities have no times, so nothing shows that yours came first. If "
    "they drew on later news, closing odds or results, this backtest flatters them.",
)
UNDATED = Note(
    "caution",
    "The questions have no dates, so they are staked in the order of their ids, one question or "
    "group at a time. The bankroll and its drawdown depend on that order, which may not be the "
    "real one.",
)
STRATEGIES = (
    f"The rivals stake {FLAT_SHARE:.1%} of the first bankroll on each bet. Flat backs a question's "
    "best edge, random backs any outcome of the same questions, and Kaunitz backs a price that is "
    "well above the bookmakers' mean. A rival's bankroll stops when its money runs out, but its "
    "other figures count all its bets."
)
CHECKS = (
    "The first check runs the backtest again with no account at the most profitable bookmaker, "
    "which may limit a winner. The second pays the same bets at the next best price, as if the "
    "best had gone. Among many bookmakers or seasons, some will stand out by luck."
)
COLUMNS = (
    "Return is profit for each unit staked. Closing-line value is the return to expect if "
    "the closing odds, less their margin, were right. Luck is the chance of doing as well with no "
    "edge. Drawdown is the deepest fall from a peak. Intervals are 95%."
)
MOST_POINTS = 300


def terms(bettor: Bettor, names: pl.Series) -> Note:
    rates = bettor.commission * bettor.account
    charged = "; ".join(
        f"{100 * rate:g}% at {some(names.filter(rates == rate).to_list())}"
        for rate in np.unique(rates[rates > 0])
    )
    return Note(
        "method",
        "Stakes are {fraction:g} of Kelly's, with at most {cap:g}% of the bankroll on a question "
        "or group. Commission on winnings: {commission}.",
        fraction=bettor.fraction,
        cap=100 * bettor.cap,
        commission=charged or "none",
    )


def advice(bets: pl.DataFrame, prices: pl.DataFrame, bankroll: float) -> list[Note]:
    if not len(prices):
        return [
            Note(
                "finding",
                "No bet: no open question has a price to take. Add upcoming fixtures, or look "
                "back with --as-of or --backtest.",
            )
        ]
    questions = count(prices["question"].n_unique(), "open question")
    if not len(bets):
        return [
            Note(
                "finding",
                "No bet: no price on {questions} has an edge worth staking.",
                questions=questions,
            )
        ]
    staked, expected = bets["stake"].sum(), (bets["stake"] * bets["edge"]).sum()
    found = [
        Note(
            "finding",
            "{n:bet} on {backed:,} of {questions}, for {staked:,.2f} of a bankroll of "
            "{bankroll:,.2f}. The expected profit is {expected:,.2f} if the probabilities are "
            "right; `--backtest` shows how they have done.",
            n=len(bets),
            backed=bets["question"].n_unique(),
            questions=questions,
            staked=staked,
            bankroll=bankroll,
            expected=expected,
        )
    ]
    hedge = Note("method", "A bet with a negative edge hedges another on the same question.")
    return found + [hedge] * (bets["edge"] < 0).any()


def caveats(bets: pl.DataFrame, dated: bool) -> list[Note]:
    found = Notes([] if dated else [UNDATED])
    if void := bets["won"].null_count():
        found.add(
            "method", "Returned the stake of {n:bet} on void questions or non-runners.", n=void
        )
    return found


def upcoming(bets: pl.DataFrame, prices: pl.DataFrame, text: list[Note]) -> list[Section]:
    best = prices.sort("edge", descending=True, maintain_order=True).head(CHARTED_ROWS)
    # A label has little room, and a match's id starts with its date.
    name = pl.col("question").str.replace(r"^.*\d{4}-\d\d-\d\d ", "")
    edges = best.select(label=pl.format("{}: {}", "outcome", name), edge=pl.col("edge") * 100)
    drawn = [charts.intervals(edges, "The best edges", "expected return, %")] if len(best) else []
    shown = ["question", "outcome", "bookmaker", "odds", "stake", "probability", "edge"]
    folded = [("The best price for every outcome", prices.select(shown))]
    return [
        Section("", [WARNING]),
        Section("What to stake", text, table=bets.select(shown)),
        *([Section("The prices on offer", charts=drawn, folded=folded)] if drawn else []),
    ]


def backtest(
    history: pl.DataFrame,
    summary: pl.DataFrame,
    bets: pl.DataFrame,
    parts: Breakdown,
    doubling: pl.DataFrame,
    text: list[Note],
    bankroll: float,
) -> list[Section]:
    measures = {"return": "Return", "closing_line_value": "Closing-line value"}
    compared = [_percents(summary, *pair) for pair in measures.items() if summary[pair[0]].count()]
    busiest = doubling.sort("questions", descending=True, maintain_order=True).drop("method")
    rates = charts.intervals(
        busiest.head(CHARTED_ROWS).drop("questions"),
        "Doubling rate against each bookmaker",
        "bits a question, 95% interval",
    )
    about = (
        "Above zero, the probabilities beat the bookmaker's own. This is how fast a bankroll would "
        "double at its odds if they had no margin, so it is not yet a profit."
    )
    return [
        Section("", [WARNING]),
        Section("The bankroll", text, _paths(history, summary["strategy"].to_list(), bankroll)),
        *([_sources(parts)] if len(parts.bookmakers) else []),
        Section(
            "Kelly and its rivals",
            [STRATEGIES, COLUMNS],
            compared,
            summary.drop("closed_questions"),
            [("Kelly's bets, latest first", bets.drop("quoted_at", "time").reverse())],
        ),
        Section("Against the bookmakers", [about], [rates], folded=[("The figures", busiest)]),
    ]


def _sources(parts: Breakdown) -> Section:
    busiest = parts.bookmakers.top_k(CHARTED_ROWS, by=["staked", "bookmaker"])
    shown = {
        "bookmaker": busiest.sort("profit", "bookmaker", descending=True),
        "season": parts.seasons.tail(2 * CHARTED_ROWS),
    }
    drawn = [
        charts.intervals(table.select(name, "profit"), f"Profit by {name}", "money")
        for name, table in shown.items()
        if len(table) > 1
    ]
    tables = [("Profit by bookmaker", parts.bookmakers), ("Profit by season", parts.seasons)]
    folded = [(caption, table) for caption, table in tables if len(table)]
    return Section(
        "What the result rests on", [*sources(parts), CHECKS], drawn, parts.checks, folded
    )


def _percents(summary: pl.DataFrame, name: str, title: str) -> Spec:
    figures = summary.select("strategy", pl.col(name, f"{name}_low", f"{name}_high") * 100)
    return charts.intervals(figures, title, "% of stakes, 95% interval")


def _paths(history: pl.DataFrame, strategies: list[str], bankroll: float) -> list[Spec]:
    dated, step = "time" in history.columns, -(-len(history) // MOST_POINTS)
    points = (
        history.rename({"bankroll": "kelly"})
        .with_columns(time="time" if dated else pl.int_range(1, pl.len() + 1))
        .group_by(part=pl.int_range(pl.len()) // step, maintain_order=True)
        .agg(pl.col("time", *strategies).last(), pl.col("drawdown").max() * -100)
    )
    money = points.unpivot(strategies, index="time").select("time", "value", "variable")
    wide = (money["value"] > 10 * bankroll).any()
    if wide:
        # A logarithmic axis has no zero, so a ruined strategy's line runs off its foot.
        money = money.with_columns(pl.col("value").clip(bankroll / 100))
    drawn = [
        charts.lines(money, "Bankroll", "logarithmic scale" if wide else "money"),
        charts.lines(points.select("time", "drawdown"), "Kelly's fall from its peak", "%"),
    ]
    if wide:
        drawn[0]["layer"][0]["encoding"]["y"]["scale"] = {"type": "log"}
    for chart in [] if dated else drawn:
        x = {"field": "time", "type": "quantitative", "title": "questions, in order of id"}
        chart["layer"][0]["encoding"]["x"] = x
    return drawn
