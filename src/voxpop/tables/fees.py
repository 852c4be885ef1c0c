"""The fees of a trade log, in whatever unit they are written."""

import re
from collections.abc import Callable

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import some, typed, worded
from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import Log, Source
from voxpop.tables.frames import as_text
from voxpop.tables.headings import plain
from voxpop.tables.qualifiers import QUALIFIERS, qualifier

_FEES = [role for role in QUALIFIERS if role.startswith("fee")]
_UNITS = {
    "fee in cents": "cent|¢",
    "fee rate in percent": "percent|pct|%",
    "fee rate in basis points": "bp|basis",
    "": r".?usd|dollar|eur|gbp|mana|[$€£]",
}
_IN_DOLLARS = "fee in dollars"


def name_fee(
    rows: pl.DataFrame,
    named: dict[str, str],
    free: list[str],
    numbers: Callable[[str], pl.Series],
    source: Source,
) -> tuple[pl.DataFrame, dict[str, str]]:
    """`named` with the fee, under whichever of the `free` headings. Its unit is kept as its use."""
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
    return rows, {**named, "fee": fee} if fee else named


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


def whole_fees(frame: pl.DataFrame, source: Source, log: Log, reading: ReadOptions) -> pl.DataFrame:
    """Each row's whole fee, in payouts like the prices."""
    if not frame["fee"].count():
        return frame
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
    heading, payout = source.headings.get("fee", ""), reading.get("payout")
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
