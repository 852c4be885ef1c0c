"""Kalshi: markets, trades and candlesticks, live or historical."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.layouts.platforms import replies
from voxpop.readers.layouts.platforms.replies import PAGE, SIDES, fields, has, typed, without
from voxpop.readers.sheet import NoTableError, Sheet
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.schema import Frames

NAME = "Kalshi"
HEADINGS = frozenset({"eventticker", "endperiodts", "yespricedollars", "takerside"})
SETTLED = ("finalized", "settled")


def _kind(sheet: Sheet) -> str | None:
    if has(sheet, "ticker event_ticker close_time"):
        return "markets"
    sided = has(sheet, "taker_side") or has(sheet, "taker_outcome_side")
    if sided and has(sheet, "trade_id ticker created_time"):
        return "trades"
    return "candles" if has(sheet, "end_period_ts price") else None


def recognises(sheet: Sheet) -> bool:
    if has(sheet, "market_settled_ts trades_created_ts"):
        rule = "This is Kalshi's cutoff, which only says when records move to its archive."
        raise NoTableError(rule, "Give its markets, trades or candles.", file=sheet.source.name)
    return _kind(sheet) is not None


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """Each market is a yes/no question, and its event is its group."""
    markets = _markets([s for s in sheets if _kind(s) == "markets"], log, reading)
    questions = markets.select(
        PLACE,
        question="ticker",
        title=pl.concat_str("title", "yes_sub_title", separator=" ", ignore_nulls=True)
        .replace("", None)
        .fill_null(pl.col("rules_primary")),
        topic=pl.col("event_ticker").str.extract("^([^-]+)"),
        group="event_ticker",
        closed_at="close_time",
    )
    traded = without(markets, pl.col("price") == 0, "last price", "with no trade", log)
    # A reply does not say when the last trade was, only that it came before the close.
    last_prices = traded.drop_nulls(["price", "close_time"]).select(
        "price",
        PLACE,
        question="ticker",
        time=pl.col("close_time") - timedelta(seconds=1),
        outcome=pl.lit("yes"),
    )
    return replies.tables(
        log,
        questions=questions,
        outcomes=_outcomes(markets, log),
        trades=_trades([s for s in sheets if _kind(s) == "trades"], log, reading),
        history=_candles([s for s in sheets if _kind(s) == "candles"], log, reading),
        last_prices=last_prices,
    )


def _dollars(name: str) -> pl.Expr:
    """Older replies give whole cents, under the name without its ending."""
    return pl.coalesce(f"{name}_dollars", (pl.col(name) / 100).round(12))


def _markets(sheets: list[Sheet], log: Log, reading: ReadOptions) -> pl.DataFrame:
    numbers = "last_price last_price_dollars settlement_value settlement_value_dollars"
    times = "close_time settlement_ts expiration_time updated_time"
    text = "ticker event_ticker title yes_sub_title rules_primary status result"
    rows = fields(sheets, f"{text} {numbers} {times}", log)
    rows = typed(rows, log, reading, numbers=numbers, times=times, needed="ticker")
    rows = rows.with_columns(
        pl.col("result").str.to_lowercase(),
        price=_dollars("last_price"),
        payout=_dollars("settlement_value"),
        # A result that is only determined can still be disputed.
        settled=pl.col("status").str.to_lowercase().is_in(SETTLED).fill_null(True),
    )
    rows = replies.once(rows, ["ticker"], "market", log, pl.col("settled"), pl.col("updated_time"))
    return replies.within_payout(rows, "price payout", log)


def _outcomes(markets: pl.DataFrame, log: Log) -> pl.DataFrame:
    result = pl.col("result")
    rows = log.reject(
        markets.filter("settled").drop_nulls("result"),
        ~result.is_in([*SIDES, "void"]) & ((result != "scalar") | pl.col("payout").is_null()),
        '"{result}" is not yes, no, or scalar with a settlement value',
        "Download it again.",
        "result",
    ).select(
        PLACE,
        question="ticker",
        yes=result.replace_strict({"yes": 1.0, "no": 0.0, "void": None}, default=pl.col("payout")),
        when=pl.coalesce("settlement_ts", "expiration_time", "close_time"),
    )
    outcomes = []
    for row in rows.iter_rows(named=True):
        payouts = None if row["yes"] is None else {"yes": row["yes"], "no": 1 - row["yes"]}
        outcomes += replies.paid(row, payouts, row["when"])
    return replies.table(outcomes, "outcomes")


def _trades(sheets: list[Sheet], log: Log, reading: ReadOptions) -> pl.DataFrame:
    """The taker's side of each match. Kalshi names no traders."""
    numbers = "count count_fp yes_price yes_price_dollars"
    text = "trade_id ticker taker_side taker_outcome_side"
    rows = fields(sheets, f"{text} {numbers} created_time", log)
    needed = "trade_id ticker created_time"
    rows = typed(rows, log, reading, numbers=numbers, times="created_time", needed=needed)
    rows = replies.once(replies.oldest_first(rows, "created_time"), ["trade_id"], "trade", log)
    rows = rows.with_columns(price=_dollars("yes_price"))
    side, price = pl.coalesce("taker_outcome_side", "taker_side"), pl.col("price")
    bought_no = side.str.to_lowercase() == "no"
    return replies.within_payout(rows, "price", log).select(
        PLACE,
        question="ticker",
        time="created_time",
        outcome=pl.when(bought_no).then(pl.lit("no")).otherwise(pl.lit("yes")),
        shares=pl.coalesce("count_fp", "count"),
        price=pl.when(bought_no).then((1 - price).round(12)).otherwise(price),
    )


def _candles(sheets: list[Sheet], log: Log, reading: ReadOptions) -> pl.DataFrame:
    """Each period's closing price, which is known only at the period's end."""
    rows = fields(sheets, "ticker end_period_ts price", log)
    rows = replies.decoded(rows, "price", replies.texts("close close_dollars"), log).unnest("price")
    # Historical candles have dollars under `close`, where older replies had whole cents.
    close = pl.col("close")
    in_dollars = close.str.contains(".", literal=True)
    tickers = [str(replies.envelope(s).get("ticker") or s.source.stem) for s in sheets]
    rows = rows.with_columns(
        question=pl.coalesce("ticker", pl.Series(tickers, dtype=pl.String).gather(rows[PAGE])),
        close_dollars=pl.coalesce("close_dollars", pl.when(in_dollars).then(close)),
    )
    numbers, time = "close close_dollars", "end_period_ts"
    rows = typed(rows, log, reading, numbers=numbers, times=time, needed=time)
    rows = rows.select("question", PLACE, time=time, outcome=pl.lit("yes"), price=_dollars("close"))
    rows = without(rows, pl.col("price").is_null(), "candle", "in which nothing was traded", log)
    rows = replies.once(rows, ["question", "time"], "candle", log)
    return replies.within_payout(rows, "price", log)
