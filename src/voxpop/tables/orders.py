"""Which orders of a trade log were filled, and how far."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import some, worded
from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import Log, Source
from voxpop.tables.fees import name_fee
from voxpop.tables.frames import MISSING, as_text
from voxpop.tables.headings import kind_of, plain
from voxpop.tables.labels import SIDES
from voxpop.tables.numbers import numbers_under, text_columns
from voxpop.tables.qualifiers import qualifier
from voxpop.tables.trades import KIND_HEADINGS, left_out

_ACCOUNT = "(?i)reward|rebate|yield|interest|deposit|withdraw"
_STOPPED = r"(?i)^(order[ _-]?)?(cancel(l?ed|lation)?|rejected|failed|expired|unfilled|reverted)$"
# The first that fits counts: "partially filled, cancelled" is partly filled.
_STATUSES = {
    "partly filled": "^part",
    "failed": "fail|reject|revert|error|denied|declined|dropped|busted|void|^un(success|confirm)",
    "unfilled": "cancel|expired|killed|^(un|not|no)(fill|match|execut)|^(open|live|resting|pending"
    "|new|working|submitted|placed|queued|delayed|retrying|lapsed|false|no|n|0)$",
    "filled": "^(order|trade|full|fully)?(fill|match|execut|confirm|complete|succe|traded|mined)"
    "|^(done|ok|true|yes|y|1)$",
    "closed": "^(closed|settled)$",
    "ended": "^(resolved|finali[sz]ed|determined|won|lost|win|loss|redeemed)$",
}
_OF_ORDER, _OF_MARKET = "the status of each order", "the state of the market"


def as_filled(
    rows: pl.DataFrame, named: dict[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """A trade log's rows as the orders that were filled, and its fee under whatever heading."""
    if kind_of(named) != "trades":
        return rows, named
    free = [heading for heading in rows.columns if heading not in named.values()]
    if (ids := rows[named["question"]]).has_nulls():
        kinds = [as_text(rows[heading]) for heading in _kinds(rows.columns)]
        paid = reduce(or_, (kind.str.contains(_ACCOUNT) for kind in kinds), pl.Series([False]))
        rows = left_out(rows, ids.is_null() & paid.fill_null(False), "on no market", log)
    if (size := qualifier("filled shares", free)) and rows[size].dtype == pl.String:
        rows = rows.with_columns(pl.col(size).str.replace(r" ?(/|of) ?[0-9,.]+$", ""))  # 40/100
    written = rows

    def numbers(heading: str) -> pl.Series:
        return numbers_under(heading, written, source, log, reading.get("decimal"))

    rows, with_fee = name_fee(rows, named, free, numbers, source)
    return _filled(rows, named, free, numbers, source, log), with_fee


def _flags(headings: Sequence[str]) -> list[str]:
    """The headings that may say whether an order went through."""
    return [h for h in headings if qualifier("status", [h]) or qualifier("cancelled", [h])]


def _kinds(headings: Sequence[str]) -> list[str]:
    """The headings that may say what kind of row each is."""
    return [h for h in headings if plain(h).endswith((*KIND_HEADINGS, "kind"))]


def _filled(
    rows: pl.DataFrame,
    named: dict[str, str],
    free: list[str],
    numbers: Callable[[str], pl.Series],
    source: Source,
    log: Log,
) -> pl.DataFrame:
    """Without the orders that were not filled, and with the size and price of those that were."""
    size = qualifier("filled shares", free) if "shares" in named else None
    flags = _flags(free)
    bare = size and plain(size) in ("filled", "matched")
    if size and bare and as_text(rows[size]).str.to_lowercase().is_in(SIDES).all():
        flags.append(size)
        size = None
    said = [_statuses(rows[heading], source) for heading in flags]
    failed, unfilled, partly = (
        reduce(or_, (column.eq_missing(status) for column in said), pl.Series([False]))
        for status in ("failed", "unfilled", "partly filled")
    )
    # The same words may stand where the kind of each row does.
    for heading in _kinds(rows.columns):
        if rows[heading].dtype == pl.String and heading != named["question"]:
            words = rows[heading].unique()
            words = words.filter(words.str.contains(_STOPPED)).implode()
            failed = failed | rows[heading].is_in(words).fill_null(False)
    if size and not text_columns(rows.select(size)):
        source.use(size, "filled shares")
        got, ordered = numbers(size).abs(), numbers(named["shares"])
        got = got * ordered.abs() / 100 if as_text(rows[size]).str.ends_with("%").any() else got
        if order := qualifier("order", free):
            got = _since_last_update(got, ordered.abs(), rows[order], rows[named["question"]])
            source.use(order, "the order")
        shares = (-got).zip_with((ordered < 0).fill_null(False), got).fill_null(ordered)
        rows = rows.with_columns(shares.alias(named["shares"]))
        unfilled = ((got == 0) | unfilled & got.is_null()).fill_null(False)
        partly &= got.is_null()
    if (paid := qualifier("filled price", free)) and (price := named.get("price")):
        source.use(paid, "price")
        rows = rows.with_columns(
            numbers(paid).replace(0, None).fill_null(numbers(price)).alias(price)
        )
    log.refuse(
        rows.filter(partly & ~failed),
        "This order was partly filled, and no column says how much of it",
        "Add `--column shares=HEADING` for the filled size. If these shares are that already, "
        "leave out the status with --ignore.",
    )
    return left_out(rows, failed | unfilled, "whose order failed or was not filled", log)


def _since_last_update(got: pl.Series, ordered: pl.Series, *order: pl.Series) -> pl.Series:
    """Fills that add up to more than their order are running totals."""
    rows = pl.DataFrame({"got": got, "size": ordered, "id": order[0], "question": order[1]})
    filled, key = pl.col("got"), ["id", "question"]
    running = (filled.sum() > pl.max("size") + 1e-9).over(key) & pl.col("id").is_not_null()
    step = filled.diff().fill_null(filled).over(key, order_by="got")
    return rows.select(pl.when(running).then(step).otherwise(filled)).to_series()


def _statuses(column: pl.Series, source: Source) -> pl.Series:
    """Each row's key in `_STATUSES`, or null where the column says nothing of its order."""
    heading, text = column.name, as_text(column)
    cells = [cell for cell in text.unique().drop_nulls().sort() if cell.lower() not in MISSING]
    found = {
        cell: next((s for s, words in _STATUSES.items() if re.search(words, plain(cell))), None)
        for cell in cells
    }
    meant, unknown = set(found.values()), [cell for cell in cells if not found[cell]]
    if qualifier("cancelled", [heading]):
        stopped = "unfilled" if "cancel" in plain(heading) else "failed"
        found = {c: "filled" if SIDES.get(c.lower()) == "no" else stopped for c in cells}
    elif source.used.get(heading) == _OF_ORDER:
        pass  # Settled already, on the whole of a log that is read in parts.
    elif plain(heading) == "state" and 2 * len(unknown) >= len(cells):
        found = {}  # As likely a place.
    else:
        ongoing = [cell for cell in cells if plain(cell) in ("open", "active", "live", "pending")]
        ordered = any(found[cell] not in ("closed", "ended") for cell in {*cells} - {*ongoing})
        # Beside "resolved" or "won", it is the market or the bet that is open.
        if ("ended" in meant and "filled" not in meant) or source.used.get(heading) == _OF_MARKET:
            source.use(heading, _OF_MARKET)
            found |= dict.fromkeys(ongoing, "ended")
        elif not ordered:
            unknown = ongoing
        if unknown := [cell for cell in unknown if found[cell] != "ended"]:
            raise InputError(
                f"The status {some(unknown)} does not say whether an order was filled.",
                worded(
                    'Keep the filled orders with --where, and add `--ignore "{h}"`.',
                    h=heading,
                ),
                file=source.name,
                column=heading,
            )
    if found and source.used.get(heading) != _OF_MARKET:
        source.use(heading, _OF_ORDER)
    return text.replace_strict(found, default=None, return_dtype=pl.String)


def telling_rows(headings: Sequence[str]) -> list[pl.Expr]:
    """Rows that agree in all of these are alike in whether they are kept as trades."""
    flags, kinds = _flags(headings), _kinds(headings)
    sizes = [pl.col(h).cast(pl.String) for h in headings if qualifier("filled shares", [h])]
    return [*map(pl.col, flags + kinds), *(size.str.contains("[1-9TtYy]") for size in sizes)]
