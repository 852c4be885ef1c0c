"""Polymarket's markets, and what they paid."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.layouts.platforms import replies
from voxpop.readers.layouts.platforms.replies import SIDES, Row, decoded, fields, true, typed
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import PLACE, Log

_LIST = pl.List(pl.String)
# The first markets' prices stop a hair short of their payouts.
_CERTAIN = 0.9999


class Markets(NamedTuple):
    questions: pl.DataFrame
    outcomes: pl.DataFrame
    last_prices: pl.DataFrame
    tokens: pl.DataFrame  # token_id, question, outcome
    fees: pl.DataFrame  # question, rate, exponent, takerOnly: of the markets that charge any


def label(name: str | pl.Expr) -> pl.Expr:
    text = (pl.col(name) if isinstance(name, str) else name).str.strip_chars()
    side = text.str.to_lowercase()
    return pl.when(side.is_in(SIDES)).then(side).otherwise(text.str.replace_all(r"\|", "/"))


def read(sheets: list[Sheet], resolutions: list[Sheet], log: Log, reading: ReadOptions) -> Markets:
    markets, settled = _markets(sheets, log, reading), _resolutions(resolutions, log, reading)
    rows = markets.join(settled.drop(PLACE), "question", "left", maintain_order="left")
    outcomes: list[Row] = []
    prices: list[Row] = []
    unclear: Counter[str] = Counter()
    for market in rows.iter_rows(named=True):
        options = market["options"]
        if payouts := _payouts(market):
            when = market["resolved_at"] or market["ended"]
            outcomes += replies.paid(market, dict(zip(options, payouts, strict=True)), when)
        elif market["closed"]:
            unclear["with no final payout shown, as when a market closes at 0 and 0"] += 1
        elif market["traded"] and market["updatedAt"] and sum(market["prices"] or []) > 0:
            row = {
                "question": market["question"],
                "time": market["updatedAt"],
                PLACE: market[PLACE],
            }
            pairs = zip(options, market["prices"], strict=True)
            prices += [row | {"outcome": name, "price": price} for name, price in pairs]
    alone = settled.join(markets, "question", "anti")
    unclear["whose market is not here to name the outcomes"] = alone["payouts"].count()
    for why, number in unclear.items():
        replies.note_left_out(number, "result", why, log)
    questions = markets.select("question", "title", "topic", "group", "options", "closed_at", PLACE)
    listed = markets.filter(pl.col("tokens").list.len() == pl.col("options").list.len())
    tokens = listed.select(token_id="tokens", question="question", outcome="options")
    return Markets(
        pl.concat([questions, alone["question", PLACE]], how="diagonal"),
        replies.table(outcomes, "outcomes"),
        replies.table(prices, "prices"),
        tokens.explode("token_id", "outcome").unique("token_id", keep="first"),
        markets.filter("charges").select("question", "rate", "exponent", "takerOnly"),
    )


def _payouts(market: Row) -> list[float] | None:
    """Trading can close before the result is in, and then the prices are only the last ones."""
    stated: list[float] = market["payouts"] or []
    if len(stated) == len(market["options"]) and sum(stated) > 0:
        return stated
    prices: list[float] = market["prices"] or [0]
    if not market["closed"] or market["status"] not in (None, "resolved") or not sum(prices):
        return None
    if max(prices) >= _CERTAIN:
        return [float(price == max(prices)) for price in prices]
    split = market["status"] or market["marketType"] == "scalar" or min(prices) == max(prices)
    return prices if split else None


def _amounts(rows: pl.DataFrame, name: str, most: float, log: Log) -> pl.DataFrame:
    rows = decoded(rows, name, _LIST, log)
    rows = rows.with_columns(pl.col(name).cast(pl.List(pl.Float64), strict=False))
    sound = pl.col(name).list.eval(pl.element().is_between(0, most).fill_null(False)).list.all()
    rule = f"These are not all numbers from 0 to {most:,.0f}"
    return log.reject(rows, ~sound, rule, "Download it again.", name)


def _markets(sheets: list[Sheet], log: Log, reading: ReadOptions) -> pl.DataFrame:
    numbers, times = (
        "volume lastTradePrice rate exponent",
        "closedTime umaEndDate endDate updatedAt",
    )
    text = "conditionId question category closed marketType umaResolutionStatus resolutionStatus"
    lists = "outcomes outcomePrices clobTokenIds positionIds events negRiskMarketID"
    rows = fields(
        sheets, f"{text} {lists} volume lastTradePrice feesEnabled feeSchedule {times}", log
    )
    rows = rows.with_columns(question="conditionId", title="question")
    schedule = replies.texts("rate exponent takerOnly")
    rows = decoded(rows, "feeSchedule", schedule, log).unnest("feeSchedule")
    rows = typed(rows, log, reading, numbers=numbers, times=times)
    unborn = pl.col("conditionId").is_null() | pl.col("outcomes").is_null()
    rows = replies.without(rows, unborn, "market", "not yet set up for trading", log)
    rows = replies.once(rows, ["conditionId"], "market", log, true("closed"), pl.col("updatedAt"))
    for name in ("outcomes", "clobTokenIds", "positionIds"):
        rows = decoded(rows, name, _LIST, log)
    rows = _amounts(rows, "outcomePrices", 1, log)
    names, prices = pl.col("outcomes").list, pl.col("outcomePrices").list
    unmatched = (prices.len() > 0) & (prices.len() != names.len())
    rows = log.reject(
        rows,
        (names.drop_nulls().list.len() < pl.max_horizontal(names.len(), 2)) | unmatched,
        "A market needs two or more outcomes, and a price for each",
        "Download it again.",
        "outcomes",
    )
    closed = true("closed")
    return rows.select(
        *("question", "title", "marketType", "updatedAt", "rate", "exponent", "takerOnly", PLACE),
        charges=(pl.col("rate") > 0).fill_null(true("feesEnabled"))
        & (true("feesEnabled") | pl.col("feesEnabled").is_null()),
        topic="category",
        group=pl.coalesce(pl.col("events").str.json_path_match("$[0].slug"), "negRiskMarketID"),
        options=names.eval(label(pl.element())),
        # endDate is only a plan: markets close years before it, and trade on after it.
        closed_at=pl.when(closed).then(pl.coalesce("closedTime", "umaEndDate", "endDate")),
        ended=pl.coalesce(pl.max_horizontal("closedTime", "umaEndDate"), "updatedAt", "endDate"),
        closed=closed,
        status=pl.coalesce("umaResolutionStatus", "resolutionStatus").str.to_lowercase(),
        prices="outcomePrices",
        tokens=pl.coalesce("clobTokenIds", "positionIds"),
        traded=pl.max_horizontal("volume", "lastTradePrice") > 0,
    )


def _resolutions(sheets: list[Sheet], log: Log, reading: ReadOptions) -> pl.DataFrame:
    times = "resolved_at last_update_timestamp"
    rows = fields(sheets, f"condition_id status payouts {times}", log)
    rows = rows.with_columns(question="condition_id")
    rows = typed(rows, log, reading, times=times, needed="condition_id")
    rows = _amounts(rows, "payouts", 1e6, log)
    final = (pl.col("status").str.to_lowercase() == "resolved").fill_null(True)
    final &= pl.col("payouts").list.sum() > 0
    rows = rows.select(
        PLACE,
        question="condition_id",
        payouts=pl.when(final).then("payouts"),
        resolved_at=pl.when(final).then(pl.coalesce(times.split())),
    )
    return replies.once(rows, ["question"], "resolution", log, pl.col("payouts").is_not_null())
