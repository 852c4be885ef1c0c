"""What a trade log shows on a page."""

import polars as pl

from voxpop.display import charts
from voxpop.display.charts import Spec
from voxpop.display.sections import CHARTED_ROWS, Section
from voxpop.notes import count

# Records shorter than this are mostly noise, and would hide the others in a chart.
REGULAR = 5
HEAD = ("forecaster", "rank", "advantage", "low", "high", "p_value", "verdict", "questions")


def sections(
    table: pl.DataFrame,
    classical: pl.DataFrame,
    markets: pl.DataFrame,
    topics: pl.DataFrame,
    by: str | None,
) -> list[Section]:
    ranked = table.drop_nulls("rank")
    if not len(ranked):
        nobody = "Nobody could be ranked: no named trader opened a position on a resolved question."
        return [Section("Traders", [nobody]), _markets(markets, topics)]
    return [_leaderboard(ranked, by), *_skills(ranked, classical, by), _markets(markets, topics)]


def _leaderboard(ranked: pl.DataFrame, by: str | None) -> Section:
    name = pl.concat_str(*[by] if by else [], "forecaster", separator=": ", ignore_nulls=True)
    top = ranked.select(name, "advantage", "low", "high").head(CHARTED_ROWS)
    skilled, promising = (len(ranked.filter(verdict=word)) for word in ("skilled", "promising"))
    text = [
        f"Of {count(len(ranked), 'record')}, {skilled:,} proved skilled, with false discoveries "
        f"held to 5%. Another {promising:,} looked promising: their p-value is below 0.05, which "
        "luck gives to at most one in twenty."
        if ranked["p_value"].count()
        else "Skill cannot be told from luck here, as there are too few independent results: "
        "questions that end on one day count as one. The ranking shows only who did well.",
        "Advantage is what a trader's opening trades paid per share, less their price. It is "
        "pulled toward zero where the record is short, and wealth does not enter it. The 95% "
        "intervals and the p-values allow for long shots, for averaging down, and for "
        "questions that end together.",
    ]
    chart = charts.intervals(top, "The leaders", "Advantage, 95% interval")
    head = ranked.select(*[by] if by else [], *HEAD)
    return Section("Traders by Advantage", text, [chart], head)


def _skills(ranked: pl.DataFrame, classical: pl.DataFrame, by: str | None) -> list[Section]:
    least = REGULAR if (ranked["questions"] >= REGULAR).sum() >= 10 else 1
    regular = pl.col("questions") >= least
    who = f" Each dot is a trader with at least {least} questions." if least > 1 else ""
    pairs = ranked.filter(regular & (pl.col("capital") > 0)).select(
        "advantage", trading=pl.col("trading_profit") / pl.col("capital")
    )
    money = ranked.select(
        *[by] if by else [],
        "forecaster",
        "^.*profit.*$",
        "fees",
        "return_on_capital",
        "information_added",
        "closing_line_value",
    )
    if not len(pairs):
        return []
    skills = (
        "Holding profit is what the opening trades would have made if kept to the end, and trading "
        "profit what the closing trades added. Right of zero, a trader forecast better than the "
        f"market; above it, they chose well when to get out.{who} The best fit tends to fall, as "
        "selling a winner early gives up part of its profit."
    )
    points = classical.filter(regular).select("profit_rank", "brier")
    rho = points.select(pl.corr("profit_rank", "brier", method="spearman").fill_nan(None)).item()
    brier = (
        "A purchase price is not a belief: buying the winner at 0.40 has a worse Brier score than "
        "buying it at 0.60. If that score showed skill, the dots would rise to the right."
        + ("" if rho is None else f" Here the rank correlation is {rho:z.2f}.")
    )
    axes = "Advantage", "trading profit over capital"
    against = "profit rank (1 earned most)", "Brier score of the purchase prices"
    return [
        Section(
            "Forecasting skill and trading skill",
            [skills, brier],
            [
                _dots(pairs, "Trading against forecasting", axes),
                _dots(points, "Brier score against profit rank", against),
            ],
            folded=[("Profit and other measures", money), ("The classical measures", classical)],
        )
    ]


def _markets(markets: pl.DataFrame, topics: pl.DataFrame) -> Section:
    text = (
        "The Brier score of each market's last price before the close, and of the mean price of "
        "all its contracts (weighted). Lower is better, and intervals are 95%."
    )
    scores = topics.select("topic", "brier", "brier_low", "brier_high").drop_nulls("brier")
    chart = charts.intervals(scores.tail(CHARTED_ROWS), "The last price", "Brier score", None)
    drawn = [chart] if len(scores) > 1 else []
    return Section("The markets", [text], drawn, topics, [("Each market", markets)])


def _dots(table: pl.DataFrame, title: str, axes: tuple[str, str]) -> Spec:
    """The axes have different units, so the scatter's diagonal would mean nothing."""
    chart = charts.scatter(table, title, axes)
    return chart | {"layer": chart["layer"][1:]}
