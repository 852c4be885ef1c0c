"""Each trader's Advantage and profit, and the classical measures that a market defeats."""

import numpy as np
import polars as pl

from voxpop.jobs.traders import significance
from voxpop.jobs.traders.dependence import design_effects
from voxpop.kernels.arrays import FloatArray
from voxpop.tradelog.arrays import Dealings
from voxpop.tradelog.positions import PADDING, Ledger, edges, ledgers

PROFITS = ("profit", "holding_profit", "trading_profit")
CLASSICAL = ("accuracy", "precision", "recall", "f_score", "auc", "brier")
_KEY = ["part", "who"]


def records(
    tape: Dealings, information: FloatArray, closing: FloatArray, about: pl.DataFrame
) -> pl.DataFrame:
    """A row for each trader in each part of the questions. Those with no part are left out.

    `about` has each question's `part, cluster, day, life, rolling, weight, status, yes_no`.
    Each row has its `information`, and each claim its `closing` price.
    """
    grouped = about["cluster"].n_unique() < len(about)
    about = about.with_columns(
        pl.col("weight") / pl.mean("weight"), pl.col("status").cast(pl.Categorical)
    )
    sums = pl.concat(
        _sums(_holdings(tape, information, closing, ledger).hstack(about[ledger.question]), grouped)
        for ledger in ledgers(tape)
    )
    return _figures(sums).with_columns(forecaster=tape.traders.gather(sums["who"])).drop("who")


def without_money(table: pl.DataFrame) -> pl.DataFrame:
    """The records of a log with no sizes."""
    return table.with_columns(
        pl.when(False).then(pl.col("^.*(profit|capital|fees).*$")).name.keep()
    )


def untested(table: pl.DataFrame) -> pl.DataFrame:
    """The records where all turns on one day, which leaves nothing to measure luck by."""
    blank = pl.col("p_value", "low", "high", "^.*(edge|profit)_(low|high)$")
    return table.with_columns(pl.when(False).then(blank).name.keep())


def ranked(table: pl.DataFrame) -> pl.DataFrame:
    """The records by rank within each part, with the verdict on each."""
    advantage = pl.col("advantage").round(12)
    q_value = significance.q_values(pl.col("p_value")).over("part")
    scored = pl.col("questions") > 0
    known = pl.col("p_value").is_not_null()
    tested = table.filter(known).with_columns(q_value=q_value)
    verdict = (
        pl.when(pl.col("q_value") <= significance.LEVEL)
        .then(pl.lit("skilled"))
        .when(pl.col("p_value") < significance.LEVEL)
        .then(pl.lit("promising"))
    )
    return (
        pl.concat([tested, table.filter(~known)], how="diagonal")
        .with_columns(
            rank=advantage.rank("min", descending=True).over("part").cast(pl.Int64),
            verdict=verdict.when(scored).then(pl.lit("unproven")),
        )
        .sort("part", "rank", "forecaster", nulls_last=True)
    )


def _holdings(
    tape: Dealings, information: FloatArray, closing: FloatArray, ledger: Ledger
) -> pl.DataFrame:
    rows, opening, weight, total = ledger.rows, ledger.opening, ledger.weight, ledger.total
    shares, price, paid = tape.shares[rows], tape.price[rows], tape.paid[rows]
    gain, drift = paid - price, np.nan_to_num(closing[tape.claim[rows]] - price)
    deviation, closed = np.sqrt(price * (1 - price)), shares - opening
    bought = np.where(weight != 0, opening, 0)
    size = np.abs(bought)
    return pl.DataFrame(
        {
            "who": ledger.who,
            "used": total(np.abs(weight)),
            "edge": edges(tape, ledger),
            "edge_risk": np.sqrt(ledger.variance),
            "holding_profit": total(opening * gain),
            "trading_profit": total(closed * gain),
            "holding_profit_risk": total(np.abs(opening) * deviation),
            "trading_profit_risk": total(np.abs(closed) * deviation),
            "fees": total(tape.fee[rows]),
            "marked": total(shares * drift),
            "capital": ledger.capital,
            "information": total(information[rows]),
            "drift": total(weight * drift),
            "stake": total(np.abs(weight) * np.where(weight > 0, price, 1 - price)),
            "trades": total(tape.ordinary[rows]),
            "unheld": total(tape.sale[rows] & (opening != 0)),
            "size": total(size),
            "net": total(bought),
            "won": total(bought * (paid - 0.5)),
            "squares": total(size * gain**2),
            "cost": total(size * price),
            "happened": total(size * paid),
            "lean": ledger.third / np.maximum(ledger.variance, 1e-12),
        }
    )


def _sums(holdings: pl.DataFrame, grouped: bool) -> pl.DataFrame:
    """From holdings to traders, by way of groups of questions, which are the units of evidence."""
    col, status = pl.col, pl.col("status")
    scored = (status == "resolved") & (col("used") > 0)
    settled = (status == "resolved") | (status == "fractional")

    def only(test: pl.Expr, value: pl.Expr) -> pl.Expr:
        return pl.when(test).then(value).otherwise(0).name.keep()

    holdings = holdings.drop_nulls("part")
    money = ("holding_profit", "trading_profit", "fees", "capital", "^.*_profit_risk$")
    units = holdings.lazy().select(
        *_KEY,
        "cluster",
        "day",
        "life",
        "trades",
        "unheld",
        "information",
        only(scored, col("edge", "edge_risk", "lean", "used") * col("weight")),
        only(scored, col("weight", "drift", "stake")),
        *(only(settled, col(name)) for name in money),
        open_profit=only(status == "open", col("marked") - col("fees")),
        questions=scored.cast(pl.Int64),
        settled=settled.cast(pl.Int64),
    )
    if grouped:
        groups = units.group_by(*_KEY, "cluster", maintain_order=True)
        units = groups.agg(pl.exclude("day", "life").sum(), pl.max("day", "life"))
    units = units.with_columns(
        # A group's questions may all turn on one event, so their risks were added in full.
        variance=col("edge_risk") ** 2,
        third=col("lean") * col("edge_risk") ** 2,
        steps=col("used") * col("edge_risk") ** 2,
        units=(col("questions") > 0).cast(pl.Int64),
        settled=col("settled").clip(0, 1),
        profit=col("holding_profit") + col("trading_profit") - col("fees"),
        # Holding and trading offset each other, so the larger risk stands for both.
        profit_risk=pl.max_horizontal("holding_profit_risk", "trading_profit_risk"),
    ).with_columns(
        significance.spread(col(name), col(f"{name}_risk")).alias(f"{name}_risk")
        for name in ("edge", *PROFITS)
    )
    evidence = units.filter(col("units") > 0).select(
        *_KEY, "day", "life", "edge", "variance", "weight"
    )
    effects = design_effects(
        evidence.collect(engine="in-memory"), _KEY, bool(holdings["rolling"].any())
    )
    sums = units.drop("cluster", "day", "life").group_by(_KEY).agg(pl.all().sum())
    sums = sums.join(effects.lazy(), _KEY, "left").with_columns(col("effect").fill_null(1))
    return sums.join(_classical(holdings.lazy().filter(scored)), _KEY, "left").collect(
        engine="in-memory"
    )


def _classical(holdings: pl.LazyFrame) -> pl.LazyFrame:
    """A trader's call is the side that they bought more of, and their probability its price."""
    col, sided = pl.col, pl.col("yes_no")
    called, happened = sided & (col("net") > 0), sided & (col("happened") > 0)
    hits, calls, yeses, noes = (col(name) for name in ("hits", "calls", "yeses", "noes"))
    place = pl.when(sided).then((col("cost") / col("size")).round(12)).rank().over(_KEY)
    return (
        holdings.select(
            *_KEY,
            accuracy=(col("won").sign() + 1) / 2,
            brier=col("squares") / col("size"),
            hits=called & happened,
            calls=called,
            yeses=happened,
            noes=sided & ~happened,
            places=place * happened,
        )
        .group_by(_KEY)
        .agg(col("accuracy", "brier").mean(), pl.exclude("accuracy", "brier").sum().cast(float))
        .select(
            *_KEY,
            "accuracy",
            "brier",
            precision=hits / calls,
            recall=hits / yeses,
            f_score=2 * hits / (calls + yeses),
            auc=(col("places") - yeses * (yeses + 1) / 2) / (yeses * noes),
        )
    )


def _figures(sums: pl.DataFrame) -> pl.DataFrame:
    col, scored = pl.col, pl.when(pl.col("questions") > 0)
    advantage = col("edge") / (col("weight") + PADDING)
    effect = col("effect")
    reach = significance.reach(col("edge_risk"), col("units"), effect)
    # The questions of no edge that shrink Advantage are as uncertain as the real ones.
    shrunk = reach / (col("weight") * (col("weight") + PADDING)).sqrt()
    bounds = {
        f"{name}_{end}": col(name)
        + sign * significance.reach(col(f"{name}_risk"), col("settled"), effect)
        for name in PROFITS
        for end, sign in (("low", -1), ("high", 1))
    }
    # Questions that share their luck act as fewer and larger ones.
    step = effect * col("steps") / col("variance")
    moments = sums.select("edge", col("variance") * effect, col("third") * effect**2, step)
    p_value = pl.Series(significance.p_values(*moments.to_numpy().T))
    edge, low, high = ((col("edge") + sign * reach) / col("weight") for sign in (0, -1, 1))
    return sums.select(
        *_KEY,
        *PROFITS,
        *CLASSICAL,
        "questions",
        "fees",
        "open_profit",
        "capital",
        "unheld",
        col("trades").cast(pl.Int64),
        advantage=scored.then(advantage),
        low=scored.then(pl.min_horizontal((advantage - shrunk).clip(-1), advantage)),
        high=scored.then(pl.max_horizontal((advantage + shrunk).clip(upper_bound=1), advantage)),
        edge=scored.then(edge),
        edge_low=scored.then(pl.min_horizontal(low.clip(-1), edge)),
        edge_high=scored.then(pl.max_horizontal(high.clip(upper_bound=1), edge)),
        p_value=scored.then(p_value),
        return_on_capital=pl.when(col("capital") > 0).then(col("profit") / col("capital")),
        information_added="information",
        closing_line_value=pl.when(col("stake") > 0).then(col("drift") / col("stake")),
        **bounds,
    ).fill_nan(None)
