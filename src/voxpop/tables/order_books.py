"""A market's bids and asks, as its prices."""

import math
import re

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import worded
from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import PLACE, Log, Source
from voxpop.tables.frames import as_text
from voxpop.tables.headings import name_by_words, plain
from voxpop.tables.numbers import numbers_under, read_numbers
from voxpop.tables.schema import OPINIONS

_AROUND = "(?:best|top|yes|no|price|px|close|in|cents|dollars|usd|l?[0-9])*"
_QUOTE = re.compile(f"{_AROUND}(bid|ask|offer){_AROUND}")
_BIDS, _ASKS = ["bid", "bids"], ["ask", "asks", "offer", "offers"]
_SIDE, _LEVEL = re.compile("(side|type|book|bidask)$"), re.compile("level|depth")
# These differ from one level of a book to the next.
_PER_LEVEL = re.compile(
    "level|depth|size|qty|quantity|shares|contracts|volume|amount|total|orders|^cum"
)
_IDS = {"question": "ticker market_ticker market contract contract_id condition_id symbol"}
# As shares of the payout: the widest spread that has a price, and that where one side is empty.
_WIDEST, _WIDEST_ONE_SIDED = 0.5, 0.05


def as_prices(
    rows: pl.DataFrame, named: dict[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """A sheet's rows and the headings of our columns, with bids and asks made into `price`."""
    free = [heading for heading in rows.columns[:-1] if heading not in named.values()]
    price, ours = (
        named.get("price") or named.get("price_cents"),
        name_by_words(free, {}, _IDS) | named,
    )
    quotes = quotes_among(free)
    said = named.keys() & {*OPINIONS.values(), "price_cents", "price_after", "ballot"}
    if "question" not in ours or plain(source.stem) in ("questions", "outcomes"):
        return rows, named
    if price and (side := _side_of_levels(rows, named)):
        quotes, cents = {price: False}, "price" not in named
    elif quotes and not said:
        side, cents = None, all("cents" in plain(h) or "¢" in h for h in quotes)
    else:
        return rows, named

    kept = [h for h in rows.columns[:-1] if h not in (*quotes, side)]
    source.questions = rows.select(PLACE, question=as_text(rows[ours["question"]]))
    rows = rows.with_columns(
        numbers_under(h, rows, source, log, reading.get("decimal"), "price").alias(h)
        for h in quotes
    )
    top = 100 if cents else reading.get("payout") or _usual_payout(rows.select(*quotes), reading)
    stated = {h: pl.when(pl.col(h) != 0).then(pl.col(h)) for h in quotes}
    bid: pl.Expr
    ask: pl.Expr
    if side:
        bidding = pl.col(side).str.to_lowercase().is_in([*_BIDS, "buy"])
        bid, ask = (pl.when(on).then(stated[price or ""]) for on in (bidding, ~bidding))
    else:
        of_yes = {h: top - cell if "no" in plain(h) else cell for h, cell in stated.items()}
        bid = pl.max_horizontal(of_yes[h] for h in quotes if quotes[h])
        ask = pl.min_horizontal(of_yes[h] for h in quotes if not quotes[h])
    rows = rows.with_columns(_bid=pl.when(bid != 0).then(bid), _ask=pl.when(ask != top).then(ask))
    ours = {n: h for n, h in ours.items() if h in kept and n not in ("shares", "side")}
    if side or any(_LEVEL.search(plain(heading)) for heading in kept):
        rows, kept = _best_levels(rows, kept, ours, side, source)
    for heading in filter(None, (*quotes, side)):
        source.use(heading, "the order book, whose mid price is taken")
    note = "prices are midway between the best bid and ask. A book that is nearly empty has none."
    log.note("assumed", note, source.name)
    heading = price or " and ".join(quotes)
    rows = _with_mid(rows, top, log)
    rows = pl.DataFrame([*(rows[h] for h in kept), rows["_mid"].alias(heading), rows[PLACE]])
    return rows, {**ours, "price_cents" if cents else "price": heading}


def quotes_among(headings: list[str]) -> dict[str, bool]:
    """Whether each heading of a bid or an ask is a bid for yes. Empty unless there are both."""
    found = {h: match[1] for h in headings if (match := _QUOTE.fullmatch(plain(h)))}
    # A bid for no is an offer of yes.
    quotes = {h: (word == "bid") != ("no" in plain(h)) for h, word in found.items()}
    return quotes if len({*quotes.values()}) == 2 else {}


def _side_of_levels(rows: pl.DataFrame, named: dict[str, str]) -> str | None:
    """The column that says which side of a book each row is on. Traders' own rows are trades."""
    if {"forecaster", "shares"} <= named.keys():
        return None
    levelled = any(_LEVEL.search(plain(heading)) for heading in rows.columns)
    words = [*_BIDS, *_ASKS, *["buy", "sell"] * levelled]
    for column in rows:
        if _SIDE.search(plain(column.name)) and column.dtype == pl.String:
            cells = (part.str.to_lowercase() for part in (column.head(100), column))
            if column.count() and all(part.is_in(words).all() for part in cells):
                return column.name
    return None


def _usual_payout(quotes: pl.DataFrame, reading: ReadOptions) -> float:
    """Only to tell an empty book by. A stock has no payout."""
    most = quotes.select(pl.max_horizontal(pl.all()).max()).item() or 0
    return math.inf if most > 100 or reading.get("factor") else 100 if most > 1 else 1


def _best_levels(
    rows: pl.DataFrame, kept: list[str], named: dict[str, str], side: str | None, source: Source
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each book with its best bid and ask, and the columns that tell books apart."""
    key = [h for name, h in named.items() if name in ("question", "forecaster", "time", "outcome")]

    def two_sided(key: list[str]) -> int:
        both = (pl.col("_bid").count() > 0) & (pl.col("_ask").count() > 0)
        return int(rows.group_by(key).agg(_both=both)["_both"].sum())

    for heading in (h for h in kept if h not in key):
        if re.fullmatch("size|qty|quantity|shares|contracts", plain(heading)):
            stands = pl.lit(read_numbers(rows[heading], None)["number"].ne_missing(0))
            rows = rows.with_columns(pl.when(stands).then(pl.col("_bid", "_ask")))
            source.use(heading, "whether a level is on offer")
        # An unknown column may be the venue or the time, unless it parts bids from asks.
        elif heading in named.values() or (
            not _PER_LEVEL.search(plain(heading)) and two_sided([*key, heading]) >= two_sided(key)
        ):
            key.append(heading)
    if side and not two_sided(key):
        raise InputError(
            "These look like the levels of an order book, but no moment has a bid and an ask.",
            worded(
                'Give a book\'s levels one time. If they are trades, add `--ignore "{h}"`.', h=side
            ),
            file=source.name,
            column=side,
        )
    best = pl.max("_bid"), pl.min("_ask", PLACE)
    return rows.group_by(key, maintain_order=True).agg(*best), key


def _with_mid(rows: pl.DataFrame, top: float, log: Log) -> pl.DataFrame:
    """With the `_mid` price of each book that is full enough to have one."""
    bid, ask = pl.col("_bid"), pl.col("_ask")
    log.refuse(
        rows.filter(bid > ask),
        "The bid of {_bid:g} is above the ask of {_ask:g}",
        "Check which is which, and that both are of one outcome at one time.",
    )
    low, high = bid.fill_null(0), ask.fill_null(top)
    widest = pl.when(bid.is_null() | ask.is_null()).then(_WIDEST_ONE_SIDED).otherwise(_WIDEST)
    near = ((high - low) / top).round(9).is_between(0, widest) & (
        bid.is_not_null() | ask.is_not_null()
    )
    near = near if top < math.inf else bid <= ask
    return rows.with_columns(_mid=pl.when(near).then(((low + high) / 2).round(12)))
