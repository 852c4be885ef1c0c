"""The baskets in whatever `rules` is given."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.mining import feature_loops
from voxpop.jobs.mining.telemetry import Telemetry
from voxpop.notes import Notes, some, worded
from voxpop.options import Options, Source
from voxpop.readers import expand
from voxpop.readers.basket_tables import (
    are_lists,
    bare_baskets,
    basket_sheets,
    column_for,
    from_flags,
    from_rows,
)
from voxpop.readers.baskets import Baskets, from_column
from voxpop.readers.choices import ignored_columns
from voxpop.readers.columns import checked_rows
from voxpop.tables import sql
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.events import name_events
from voxpop.tables.headings import find, plain

_TIMED = ("as_of", "since", "exclude", "outcomes", "questions", "payout")


def baskets_of(
    source: Source,
    basket: str | None,
    item: str | None,
    separator: str | None,
    options: Options,
    notes: Notes,
) -> Baskets:
    if isinstance(source, Telemetry):
        return _from_events(source, basket, item, options, notes)
    given: dict[str, Any] = {**options, "basket": basket, "item": item}
    asked = [name for name, value in given.items() if value and name not in ("seed", "strict")]
    headed = basket and item and not (separator or are_lists(source))
    if not headed and (bare := bare_baskets(source, separator, notes)) is not None:
        if not asked:
            return bare
        raise InputError(
            worded("--{asked} needs columns, and these baskets have none.", asked=asked[0]),
            "Leave it out, or give a table with a row for each item of each basket.",
        )
    timed = any(map(options.get, _TIMED))
    chosen, named = options.get("columns") or {}, filter(None, (basket, item))
    if timed or not (sheets := basket_sheets(source, chosen, named)):
        return _from_events(source, basket, item, options, notes)
    log = Log()
    tables = [checked_rows(sheet, log).drop(PLACE) for sheet in sheets]
    notes += log.notes
    return _from_table(tables, basket, item, options, notes)


def files_in(source: Source) -> list[str]:
    return [] if are_lists(source) else list(map(str, expand(source)))


def _from_table(
    tables: list[pl.DataFrame], basket: str | None, item: str | None, options: Options, notes: Notes
) -> Baskets:
    if len({frozenset(table.columns) for table in tables}) > 1:
        raise InputError("These tables have different columns.", "Give only those of the baskets.")
    rows = pl.concat(tables, how="diagonal_relaxed")
    for name in ignored_columns(options.get("ignore") or None):
        rows = rows.drop(column_for("ignore", name, rows.columns) or [])
    if where := options.get("where"):
        rows = rows.filter(sql.matches(rows, where))
        notes.add("unused", "Kept only what matches {where}.", where=where)
    named = name_events(rows.columns, options.get("columns") or {})
    basket = column_for("basket", basket or options.get("id"), rows.columns) or named.get("player")
    item = column_for("item", item, rows.columns) or named.get("event")
    lists = [column.name for column in rows if column.dtype == pl.List]
    if item in lists or (item is None and len(lists) == 1):
        return from_column(rows[item or lists[0]])
    if (flagged := from_flags(rows)) is not None:
        notes.add("assumed", "A basket is a row, and each column says whether it holds an item.")
        return flagged
    others = [name for name in rows.columns if name not in (basket, item)]
    if len(others) == 1 and (basket or item):
        basket, item = basket or others[0], item or others[0]
    if basket is None or item is None:
        raise InputError(
            f"It is not clear which of {some(rows.columns, 12)} are the basket and the item.",
            worded(
                "Name them with --basket and --item. If there is no header, and each line is a "
                "basket, add `--separator comma` (or semicolon, tab, bar or space)."
            ),
        )
    notes.add(
        "assumed", 'A basket is the set of "{item}" of one "{basket}".', item=item, basket=basket
    )
    return from_rows(rows.lazy(), [basket], item, notes)


def _from_events(
    source: Source, basket: str | None, item: str | None, options: Options, notes: Notes
) -> Baskets:
    telemetry = Telemetry.of(source, options)
    notes += telemetry.notes
    if (events := telemetry.events) is None:
        raise InputError(
            worded("--as-of, --since and --exclude need events, with a player and a time."),
            worded("Leave them out, or name the columns with --id and `--column time=HEADING`."),
        )
    headings = events.collect_schema().names()
    if item is None and events.select(pl.col("event").n_unique()).collect().item() == 1:
        item, basket = (
            column_for("item", None, headings),
            basket or column_for("basket", None, headings),
        )
    item = column_for("item", item or "event", headings) or "event"
    keys: Sequence[str] = ["player"]
    if plain(basket or "") == "session":
        own = find("session", headings) or find("session_id", headings)
        events = events if own else feature_loops.numbered(events.select({"player", "time", item}))
        keys = ["player", own or "session"]
    elif basket is not None:
        keys = [column_for("basket", basket, headings) or basket]
    notes.add("assumed", 'A basket is the set of "{item}" of one "{key}".', item=item, key=keys[-1])
    return from_rows(events, keys, item, notes)
