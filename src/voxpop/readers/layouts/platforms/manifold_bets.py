"""Manifold's bets as trades: one for each fill, at the time that it was filled."""

from collections.abc import Sequence

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.layouts.platforms import replies
from voxpop.readers.layouts.platforms.replies import SIDES, texts, true, typed, without
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import PLACE, Log

# The columns that give an exclusive answer its label.
OPTION = ("contractId", "answerId", "option")

_FEES = texts("creatorFee platformFee liquidityFee")
_FILLS = pl.List(texts("amount shares timestamp matchedBetId", fees=_FEES))


def trades(
    sheets: Sequence[Sheet],
    options: pl.DataFrame,
    unpaying: pl.Series,
    log: Log,
    reading: ReadOptions,
) -> pl.DataFrame:
    """`unpaying` are the markets to leave out."""
    rows = _in_order(_fills(_bets(sheets, options, unpaying, log, reading), log, reading))
    # What a bet cost includes its fee, and what a sale fetched is net of it.
    price = ((pl.col("amount") - pl.col("fee")) / pl.col("shares")).round(12)
    rows = rows.with_columns(price=price)
    impossible = ~pl.col("price").is_between(0, 1)
    rows = without(rows, impossible, "fill", "at a price outside 0 to 1", log)
    option, no, shares = pl.col("option"), pl.col("outcome") == "no", pl.col("shares")
    # Among exclusive answers, buying NO on one is selling it short.
    short = no & option.is_not_null()
    return rows.select(
        PLACE,
        question="question",
        forecaster="userId",
        time="timestamp",
        outcome=pl.coalesce(option, "outcome"),
        shares=pl.when(short).then(-shares).otherwise(shares),
        price=_turned("price", short),
        price_before=_turned("probBefore", no & ~short),
        price_after=_turned("probAfter", no & ~short),
        fee="fee",
        kind=pl.when(true("isAnte") | true("isLiquidityProvision"))
        .then(pl.lit("transfer"))
        .when(true("isRedemption") & option.is_null() & (shares < 0))
        .then(pl.lit("redemption"))
        .when(true("isRedemption"))
        .then(pl.lit("conversion")),
        counterparty="counterparty",
    )


def _turned(name: str, turn: pl.Expr) -> pl.Expr:
    return pl.when(turn).then((1 - pl.col(name)).round(12)).otherwise(name)


def _fee() -> pl.Expr:
    parts = (pl.col("fees").struct[part.name] for part in _FEES.fields)
    numbers = (part.cast(pl.Float64, strict=False).fill_nan(None) for part in parts)
    return pl.when(pl.col("fees").is_not_null()).then(pl.sum_horizontal(numbers))


def _bets(
    sheets: Sequence[Sheet],
    options: pl.DataFrame,
    unpaying: pl.Series,
    log: Log,
    reading: ReadOptions,
) -> pl.DataFrame:
    numbers, times = "amount shares probBefore probAfter limitProb", "createdTime updatedTime"
    text = "id userId contractId answerId outcome isRedemption isAnte isLiquidityProvision"
    rows = replies.fields(sheets, f"{text} fills fees {numbers} {times}", log)
    rows = rows.join(options, OPTION[:2], "left", maintain_order="left")
    alone = pl.when(pl.col("option").is_null()).then("answerId")
    rows = rows.with_columns(
        question=pl.concat_str("contractId", alone, separator="/", ignore_nulls=True)
    )
    needed = "id contractId createdTime outcome amount shares"
    rows = typed(rows, log, reading, numbers=numbers, times=times, needed=needed)
    rows = replies.oldest_first(rows, "createdTime")
    rows = replies.once(rows, ["id"], "bet", log, pl.col("shares").abs(), pl.col("updatedTime"))
    rows = rows.with_columns(pl.col("outcome").str.to_lowercase())
    other = pl.col("contractId").is_in(unpaying.implode()) | ~pl.col("outcome").is_in(SIDES)
    rows = without(rows, other, "bet", "in markets whose shares do not pay 1", log)
    empty = pl.col("shares").abs() < 1e-9
    rows = without(rows, empty & true("isRedemption"), "bet", "that only rebalanced answers", log)
    rows = without(rows, empty, "order", "with no fill", log)
    rows = replies.within_payout(rows, "probBefore probAfter", log)
    rows = replies.decoded(replies.decoded(rows, "fees", _FEES, log), "fills", _FILLS, log)
    return rows.with_columns(fee=_fee()).drop("fees").with_row_index("bet")


def _fills(bets: pl.DataFrame, log: Log, reading: ReadOptions) -> pl.DataFrame:
    """A bet with no list of fills was filled when it was made."""
    listed = (pl.col("fills").list.len() > 0).fill_null(False) & ~true("isRedemption")
    fills = bets.filter(listed).drop("amount", "shares").explode("fills").unnest("fills")
    fills = typed(
        fills, log, reading, numbers="amount shares", times="timestamp", needed="amount shares"
    )
    others = bets.select(matchedBetId="id", counterparty="userId", other="bet")
    rows = pl.concat([fills, bets.filter(~listed).drop("fills")], how="diagonal")
    rows = rows.filter(pl.col("shares") != 0)
    rows = rows.join(others, "matchedBetId", "left", maintain_order="left")
    time = pl.coalesce("timestamp", "createdTime")
    later = pl.coalesce(pl.col("other") > pl.col("bet"), time > pl.col("createdTime"))
    matched = pl.col("limitProb").is_not_null() & pl.col("matchedBetId").is_not_null()
    rows = rows.with_columns(timestamp=time, resting=matched & later).with_row_index("fill")
    # A bet's own fees and prices are those of the moment when it was made.
    own, fill = ~pl.col("resting"), pl.col("fill")
    part = pl.col("shares") / (pl.col("shares") * own).sum().over("bet")
    return rows.with_columns(
        fee=pl.coalesce(_fee(), pl.when(own).then(pl.col("fee") * part), 0.0),
        probBefore=pl.when(fill == pl.when(own).then(fill).min().over("bet")).then("probBefore"),
        probAfter=pl.when(fill == pl.when(own).then(fill).max().over("bet")).then("probAfter"),
    )


def _in_order(fills: pl.DataFrame) -> pl.DataFrame:
    """By time, with a resting order's fill right after the fill that took it."""
    takers = fills.filter(~pl.col("resting")).select(
        id="matchedBetId", matchedBetId="id", taker="bet", taken="fill", at="timestamp"
    )
    pair = ["id", "matchedBetId"]
    rows = fills.join(takers.unique(pair, keep="first"), pair, "left").with_columns(
        pl.when("resting").then(pl.coalesce(theirs, ours)).otherwise(ours).alias(ours)
        for theirs, ours in (("taker", "bet"), ("taken", "fill"), ("at", "timestamp"))
    )
    return rows.sort("timestamp", true("isRedemption"), "bet", "fill", "resting")
