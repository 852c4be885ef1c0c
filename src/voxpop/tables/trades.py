"""The rules of a trade log: which orders were filled, which way, and in what units."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import some, typed, worded
from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import Log, Source
from voxpop.tables.frames import MISSING, as_text
from voxpop.tables.headings import kind_of, plain
from voxpop.tables.labels import SIDES
from voxpop.tables.numbers import numbers_under, text_columns
from voxpop.tables.other_side import to_own_side
from voxpop.tables.qualifiers import QUALIFIERS, qualifier

PRICES = ("price", "price_before", "price_after")
_WORDS = {
    "buy": "buy b bought purchase long",
    "sell": "sell s sold sale short",
    "trade": "trade fill match order market limit maker taker swap bet",
    "cash": "redemption redeem split merge transfer conversion settlement reward",
}
_MEANING = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
# Headings that say what a row is, so that a strange word under one is a kind.
_LOOSE = ("type", "action", "direction", "side", "buysell", "event", "activity", "operation")
_TAKEN = re.compile(
    "(bet|taker|contract|token|share)?(side|direction|position|bet|pick|choice|token|type|yesno)(on)?"
)
_STOPPED = r"(?i)^(order[ _-]?)?(cancel(l?ed|lation)?|rejected|failed|expired|unfilled|reverted)$"
_NAMES = ("question", "forecaster", "outcome", "counterparty")
_WAY = "(?:buy|bought|purchase|sell|sold|sale)"
# Kinds that take shares out of a position, with or without a sign.
OUTFLOW = "^(redeem|redemp|merge|settle|payout|claim)"
# Kinds that swap cash for a share of every outcome, or the reverse.
_SETS = "^(split|merge|conver|mint)"
_ACCOUNT = "(?i)reward|rebate|yield|interest|deposit|withdraw"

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
_FEES = [role for role in QUALIFIERS if role.startswith("fee")]
_UNITS = {
    "fee in cents": "cent|¢",
    "fee rate in percent": "percent|pct|%",
    "fee rate in basis points": "bp|basis",
    "": r".?usd|dollar|eur|gbp|mana|[$€£]",
}
_IN_DOLLARS = "fee in dollars"
_OF_ORDER, _OF_MARKET = "the status of each order", "the state of the market"


def parse_trades(
    frame: pl.DataFrame, source: Source, log: Log, reading: ReadOptions, percent: list[str]
) -> pl.DataFrame:
    """Parsed rows with signed shares, prices between 0 and 1, and a kind only on non-trades.

    The prices named in `percent` were written as 45%, and are shares of the payout already.
    """
    frame = _sides_as_outcomes(_with_side(frame, source), source)
    kind, told = pl.lit(None, pl.String), []
    for name in frame.columns:
        text = _telling(frame[name])
        if text is None:
            continue
        cells = [cell for cell in text.unique().drop_nulls() if cell.lower() not in MISSING]
        words, meanings = {c: plain(c) for c in cells}, {c: _meaning(c) for c in cells}
        if unknown := sorted(cell for cell, meaning in meanings.items() if meaning is None):
            kinds = name == "kind" or (name != "side" and plain(name).endswith(_LOOSE))
            if bad := [cell for cell in unknown if not kinds or re.search(_WAY, words[cell])]:
                remedy = (
                    "Write buy or sell. If it is what was traded, add `--column outcome=side`."
                    if name == "side"
                    else "Write buy or sell, and head the column kind if other rows are not trades."
                )
                rows = frame.with_columns(side=text).filter(text.is_in(bad))
                log.refuse(rows, '"{side}" is not a side of a trade', remedy, name)
                continue
            log.note(
                "assumed",
                "rows of the kind {names} were taken not to be trades.",
                source.name,
                names=unknown,
            )
        told.append((text, meanings))
        source.use(name, "kind")
        cash = {cell: words[cell] for cell in meanings if meanings[cell] in ("cash", None)}
        if cash:
            kind = pl.coalesce(kind, text.replace_strict(cash, default=None))
    frame = frame.with_columns(kind=kind)
    bought = sold = pl.Series([False])
    for text, meanings in told:
        bought = bought | text.is_in([c for c in meanings if meanings[c] == "buy"]).fill_null(False)
        sold = sold | text.is_in([c for c in meanings if meanings[c] == "sell"]).fill_null(False)
    if told:
        shares = pl.col("shares")
        log.refuse(
            frame.filter(bought & (sold | (frame["shares"] < 0))),
            "This row is marked as a purchase, and also as a sale or with negative shares",
            "Give a purchase positive shares.",
            "shares",
        )
        frame = frame.with_columns(shares=pl.when(sold).then(-shares.abs()).otherwise(shares))
    if frame["kind"].count():
        shares, out = pl.col("shares"), pl.col("kind").str.contains(OUTFLOW).fill_null(False)
        short = shares.filter(~out).sum().over(_NAMES[:3]) < 0
        frame = frame.with_columns(
            shares=pl.when(out & ~short).then(-shares.abs()).otherwise(shares)
        )
    payout = reading.get("payout")
    frame = _in_payouts(frame.drop("side", strict=False), source, log, payout, percent)
    if (
        (frame["fee"] <= 0).all()
        and frame["fee"].sum()
        and "fee" not in (reading.get("columns") or {})
    ):
        raise InputError(
            "No fee is above 0, so these may be charges written as outflows, or rebates.",
            worded(
                "For charges add `--derive {charges}`, and for rebates `--column {rebates}`.",
                charges=typed(f'{source.headings["fee"]}=-"{source.headings["fee"]}"'),
                rebates=typed(f"fee={source.headings['fee']}"),
            ),
            file=source.name,
            column=source.headings["fee"],
        )
    return _whole_fees(to_own_side(frame, source, log, reading), source, log, payout)


def drop_blanks(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Without the trades that give no price or no size. With no outcome, a trade is in yes."""
    moved, cash = pl.col("price_after").is_not_null(), pl.col("kind").is_not_null()
    frame = _cash_rows(frame, log) if frame["kind"].count() else frame
    for name in ("price", "shares"):
        if frame[name].has_nulls():
            blank = pl.col(name).is_null() & ~moved & ~(cash & (name == "price"))
            log.skip_blanks(frame.filter(blank), name)
            frame = frame.filter(~blank)
    return frame.with_columns(pl.col("outcome").fill_null("yes"))


def _cash_rows(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Splits, merges and redemptions that name no outcome, or give a stand-in for a price.

    These swap shares for what they are worth, so one whose shares are unknown can move none.
    """
    outcome, shares, price, kind = map(pl.col, ("outcome", "shares", "price", "kind"))
    sets = kind.str.contains(_SETS).fill_null(False)
    frame = frame.with_columns(pl.when(~(sets & price.is_in([0.0, 1.0]))).then(price))
    if not frame["outcome"].has_nulls():
        return frame
    all_yes = (outcome.is_null().all() & kind.is_null().any()).over("question")
    unnamed = outcome.is_null() & kind.is_not_null() & (~all_yes | sets & price.is_null())
    frame, loose, account = frame.with_columns(_loose=unnamed), pl.col("_loose"), _NAMES[:2]
    held, taken = outcome.fill_null("yes").filter(~loose), loose & ~sets & (shares < 0)
    covered = shares.filter(~loose | taken).sum() > -1e-6
    known = ~loose | taken & ((held.n_unique() == 1) & covered).over(account)
    label = pl.coalesce(held.first().over(account), held.first().over("question"))
    frame = frame.with_columns(
        outcome=pl.when(loose).then(label).otherwise(outcome),
        shares=pl.when(known).then(shares).otherwise(0.0),
        price=pl.when(~loose | known & (price > 0)).then(price),
    )
    untraded = loose & outcome.is_null()
    why = "with no outcome, on a question with no trades"
    return _without(frame, frame.select(untraded).to_series(), why, log).drop("_loose")


def _without(rows: pl.DataFrame, unwanted: pl.Series, why: str, log: Log) -> pl.DataFrame:
    if not unwanted.any():
        return rows
    log.tally("left out", "Left out {n:row} {why}.", unwanted.sum(), why=why)
    return rows.filter(~unwanted)


def _meaning(cell: str) -> str | None:
    """Of a word, or of a phrase such as "Limit Sell"."""
    found = {_MEANING.get(word) for word in re.findall("[a-z]+", cell.lower())}
    found = found - {"trade"} or found
    return found.pop() if len(found) == 1 else None


def _telling(column: pl.Series) -> pl.Series | None:
    """The column as text, if it says which way trades went or what kind of row each is."""
    if column.name in ("side", "kind"):
        return as_text(column)
    if column.name in _NAMES or column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return None
    text = as_text(column)
    cells = text.unique().drop_nulls().str.to_lowercase()
    cells = cells.filter(~cells.is_in(list(MISSING)))
    if plain(column.name).endswith(_LOOSE):
        ways = cells.str.contains(f"(^|[^a-z]){_WAY}([^a-z]|$)") | cells.is_in(["b", "s"])
        return text if ways.any() or all(map(_meaning, cells)) else None
    # Under any other heading, a passing mention in a title or a comment is not enough.
    sales = cells.str.contains("^([a-z]+[ _-])?(sell|sold|sale)([ _-][a-z]+)?$")
    pair = len(cells) == 2 and set(cells) in ({"b", "s"}, {"long", "short"})
    return text if sales.any() or pair else None


def _with_side(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """A flag such as is_buy as the words buy and sell."""
    for name in frame.columns:
        if (way := re.fullmatch(f"is({_WAY})(side|order)?", plain(name))) and _is_sided(
            frame[name]
        ):
            sold = _MEANING[way[1]] == "sell"
            words = {c: "sell" if (side == "yes") == sold else "buy" for c, side in SIDES.items()}
            frame = frame.with_columns(as_text(frame[name]).str.to_lowercase().replace(words))
    return frame


def _is_sided(column: pl.Series) -> bool:
    cells = as_text(column).unique().drop_nulls()
    return len(cells) > 0 and bool(cells.str.to_lowercase().is_in(SIDES).all())


def _sides_as_outcomes(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Some exchanges call yes and no the sides."""
    for name in frame.columns if "outcome" not in source.headings else ():
        # Under another heading, 1 and 0 may be a size or a sign.
        fits = name == "side" or (_TAKEN.fullmatch(plain(name)) and text_columns(frame[[name]]))
        if fits and _is_sided(frame[name]):
            source.headings["outcome"] = source.headings.pop(name, name)
            return frame.with_columns(outcome=as_text(frame[name])).drop(name)
    return frame


def _in_payouts(
    frame: pl.DataFrame, source: Source, log: Log, payout: float | None, percent: list[str]
) -> pl.DataFrame:
    if "price_cents" in source.headings:
        # The heading has settled the price, and the moves may be in either unit.
        cents = [name for name in PRICES[1:] if (frame[name] > 1).any()]
        moves = [name for name in PRICES[1:] if cents and name not in percent]
        frame = frame.with_columns((pl.col(moves) / 100).round(12))
    elif payout not in (None, 1):
        bare = [name for name in PRICES if name not in percent]
        frame = frame.with_columns((pl.col(bare) / payout).round(12))
    remedy = "Check --payout." if payout else "For prices in cents, add `--payout 100`."
    for name in PRICES:
        rule = f"This {name} is not between 0 and the {payout or 1:g} that a winning share pays"
        frame = log.reject(frame, ~pl.col(name).is_between(0, 1), rule, remedy, name)
    return frame


def _whole_fees(
    frame: pl.DataFrame, source: Source, log: Log, payout: float | None
) -> pl.DataFrame:
    """Each row's whole fee, in payouts like the prices."""
    if not frame["fee"].count():
        return frame
    heading = source.headings.get("fee", "")
    roles = (r for r in _FEES if qualifier(r, [heading.replace("¢", "cents")]))
    role = used if (used := source.used.get(heading, "")) in _FEES else next(roles, "")
    fee = pl.col("fee")
    # A payout of 100 is a dollar in cents.
    dollars = payout == 100 and re.search(r"\$|usd|dollar", f"{heading} {used}".lower())
    unit = 1 if dollars or "price_cents" in source.headings else payout or 1
    units = {"in cents": 100 * (1 if payout == 100 else unit), "rate": 1, "in percent": 100}
    units["in basis points"] = 10_000
    fee = fee / next((size for end, size in units.items() if role.endswith(end)), unit)
    if "rate" in role or "per share" in role:
        rule = "This fee is a quarter or more of what it is charged on, so its unit is unclear"
        remedy = "Give the row's whole fee, as in `--derive 'fee=HEADING / 100 * SHARES'`."
        frame = log.reject(frame, fee.abs() >= 0.25, rule, remedy, "fee")
        fee = fee * pl.col("shares").abs()
    if "rate" in role:
        note = 'the rate under "{heading}" was charged on shares × price.'
        log.note("assumed", note, source.name, heading=heading)
        fee = fee * pl.col("price")
    return frame.with_columns(fee.round(12))


def as_filled(
    rows: pl.DataFrame, named: dict[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """A trade log's rows as the orders that were filled, and its fee under whatever heading."""
    if kind_of(named) != "trades":
        return rows, named
    free = [heading for heading in rows.columns if heading not in named.values()]
    if (ids := rows[named["question"]]).has_nulls():
        kinds = [as_text(rows[h]) for h in rows.columns if plain(h).endswith((*_LOOSE, "kind"))]
        paid = reduce(or_, (kind.str.contains(_ACCOUNT) for kind in kinds), pl.Series([False]))
        rows = _without(rows, ids.is_null() & paid.fill_null(False), "on no market", log)
    if (size := qualifier("filled shares", free)) and rows[size].dtype == pl.String:
        rows = rows.with_columns(pl.col(size).str.replace(r" ?(/|of) ?[0-9,.]+$", ""))  # 40/100
    written = rows

    def numbers(heading: str) -> pl.Series:
        return numbers_under(heading, written, source, log, reading.get("decimal"))

    fees = list(filter(None, (qualifier(role, free) for role in _FEES)))
    if fee := named.get("fee") or next(iter(fees), None):
        if rows[fee].dtype == pl.String and rows[fee].str.ends_with("%").any():
            source.use(fee, "fee rate in percent")
        elif unit := qualifier("unit of the fee", free):
            _name_unit(rows[unit], fee, source)
        elif rows[fee].dtype == pl.String and rows[fee].str.contains("$", literal=True).any():
            source.use(fee, source.used.get(fee) or _IN_DOLLARS)
        twins = (h for h in free if h != fee and plain(h) == plain(fee).replace("taker", "maker"))
        if maker := next(twins, None):
            source.use(maker, "fee")
            both = numbers(fee).fill_null(0) + numbers(maker).fill_null(0)
            rows = rows.with_columns(both.alias(fee))
    return _filled(rows, named, free, numbers, source, log), {**named, "fee": fee} if fee else named


def _name_unit(units: pl.Series, fee: str, source: Source) -> None:
    said = sorted({cell.lower() for cell in as_text(units).unique().drop_nulls()})
    roles = {next((r for r, words in _UNITS.items() if re.match(words, c)), None) for c in said}
    if None in roles or len(roles) > 1:
        raise InputError(
            f"Fees in {some(said)} cannot be set against the prices.",
            worded('Convert them with --derive, and add `--ignore "{h}"`.', h=units.name),
            file=source.name,
            column=units.name,
        )
    source.use(units.name, "the unit of the fee")
    for role in filter(None, roles):
        source.use(fee, role)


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
    flags = [h for h in free if qualifier("status", [h]) or qualifier("cancelled", [h])]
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
    for heading in (h for h in rows.columns if plain(h).endswith((*_LOOSE, "kind"))):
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
    return _without(rows, failed | unfilled, "whose order failed or was not filled", log)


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
    flags = [h for h in headings if qualifier("status", [h]) or qualifier("cancelled", [h])]
    kinds = [h for h in headings if plain(h).endswith((*_LOOSE, "kind"))]
    sizes = [pl.col(h).cast(pl.String) for h in headings if qualifier("filled shares", [h])]
    return [*map(pl.col, flags + kinds), *(size.str.contains("[1-9TtYy]") for size in sizes)]
