"""Bets and their backtest, in words and on a page."""

from datetime import timedelta

import numpy as np
import polars as pl

from voxpop.display import charts
from voxpop.display.charts import Spec
from voxpop.display.sections import CHARTED_ROWS, Section
from voxpop.jobs.bet.ledger import FLAT_SHARE
from voxpop.jobs.bet.stakes import Bettor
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
    "The questions have no dates, so they are staked one at a time in the order of their ids. The "
    "bankroll and its drawdown depend on that order, which may not be the real one.",
)
STRATEGIES = (
    f"The rivals stake {FLAT_SHARE:.1%} of the first bankroll on each bet, while money lasts. Flat "
    "backs a question's best edge, random backs any outcome of the same questions, and Kaunitz "
    "backs a price that is well above the bookmakers' mean."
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
        "Stakes are {fraction:g} of Kelly's, with at most {cap:g}% of the bankroll on a question. "
        "Commission on winnings: {commission}.",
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
    if stale := len(bets.filter(pl.col("time") - pl.col("quoted_at") > timedelta(days=1))):
        found.add(
            "caution",
            "Took {n:price} quoted over a day before the bet, which may have gone by then. "
            "--stale leaves old prices out.",
            n=stale,
        )
    return found


def verdict(summary: pl.DataFrame, bankroll: float, questions: int) -> list[Note]:
    kelly, *rivals = summary.iter_rows(named=True)
    if kelly["return"] is None:
        return [
            Note(
                "finding",
                "No edge was found: Kelly had no bet to settle on {n:question}.",
                n=questions,
            )
        ]
    clear = (kelly["return_low"] or 0) > 0 and kelly["luck"] < 0.025
    finding = "The record shows an edge at the listed prices" if clear else "No edge was shown"
    said = (
        "{finding}. With {bets:bet} among {n:question}, Kelly took {start:,.2f} to "
        "{bankroll:,.2f}, and fell {drawdown:.0%} at worst. Its return was {gain}, and luck alone "
        "does as well {luck:.{digits}%} of the time."
    )
    facts = kelly | {"gain": _percent(kelly, "return"), "digits": 1 + (kelly["luck"] < 0.001)}
    found = Notes([Note("finding", said, finding=finding, n=questions, start=bankroll, **facts)])
    if kelly["closing_line_value"] is None:
        found.add("finding", "There are no later, closing odds to give a closing-line value.")
    else:
        found.add(
            "finding",
            "Its closing-line value was {value}, on the {n:question} with closing odds.",
            value=_percent(kelly, "closing_line_value"),
            n=kelly["closed_questions"],
        )
    ends = ", ".join(f"{rival['strategy']} {rival['bankroll']:,.2f}" for rival in rivals)
    return [*found, Note("finding", "Final bankrolls at flat stakes: {ends}.", ends=ends)]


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
    doubling: pl.DataFrame,
    text: list[Note],
    bankroll: float,
) -> list[Section]:
    def percents(name: str, title: str) -> Spec:
        figures = summary.select("strategy", pl.col(name, f"{name}_low", f"{name}_high") * 100)
        return charts.intervals(figures, title, "% of stakes, 95% interval")

    measures = {"return": "Return", "closing_line_value": "Closing-line value"}
    compared = [percents(*pair) for pair in measures.items() if summary[pair[0]].count()]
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
        Section(
            "Kelly and its rivals",
            [STRATEGIES, COLUMNS],
            compared,
            summary.drop("closed_questions"),
            [("Kelly's bets, latest first", bets.drop("quoted_at", "time").reverse())],
        ),
        Section("Against the bookmakers", [about], [rates], folded=[("The figures", busiest)]),
    ]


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


def _percent(row: dict[str, float | None], name: str) -> str:
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    reach = "too few bets for an interval"
    if low is not None:
        reach = f"95% interval {low:+.1%} to {high:+.1%}"
    return f"{row[name]:+.1%} ({reach})"
