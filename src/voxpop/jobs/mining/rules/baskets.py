"""The baskets in whatever `rules` is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.mining import sessions
from voxpop.jobs.mining.telemetry import Telemetry, TelemetryOptions
from voxpop.kernels.checks import choice
from voxpop.notes import some
from voxpop.options import Source
from voxpop.pipeline import selection
from voxpop.readers import expand
from voxpop.readers.basket_tables import (
    column_for,
    from_flags,
    from_rows,
    is_log,
    starts_as_log,
    with_lists,
)
from voxpop.readers.baskets import (
    HEADINGS,
    SEPARATORS,
    Baskets,
    are_baskets,
    from_column,
    from_lists,
    separator_of,
    split_lines,
    title_of,
)
from voxpop.readers.choices import ignored_columns
from voxpop.readers.columns import checked_rows
from voxpop.readers.formats.files import open_sheets, read_text
from voxpop.readers.formats.paths import is_path, listed
from voxpop.readers.sheet import Sheet
from voxpop.readers.telemetry.sheets import holds_events, holds_opinions
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.diagnostics import Source as Origin
from voxpop.tables.events import name_events
from voxpop.tables.frames import is_frame
from voxpop.tables.headings import KNOWN, find, plain
from voxpop.timeline.record import as_numbers

_LISTS = {list, tuple, set, frozenset, np.ndarray}
_TIMED = ("as_of", "since", "exclude", "outcomes", "questions", "payout")


def baskets_of(
    source: Source,
    basket: str | None,
    item: str | None,
    separator: str | None,
    options: TelemetryOptions,
    notes: list[str],
) -> Baskets:
    if isinstance(source, Telemetry):
        return _from_events(source, basket, item, options, notes)
    given: dict[str, Any] = {**options, "basket": basket, "item": item}
    asked = [name for name, value in given.items() if value and name not in ("seed", "strict")]
    headed = basket and item and not (separator or _are_lists(source))
    if not headed and (bare := _bare(source, separator, notes)) is not None:
        if not asked:
            return bare
        raise InputError(
            f"--{asked[0].replace('_', '-')} needs columns, and these baskets have none.",
            "Leave it out, or give a table with a row for each item of each basket.",
        )
    log = Log()
    tables = _tables(source, basket, item, options, log)
    if not tables:
        return _from_events(source, basket, item, options, notes)
    notes += log.notes
    return _from_table(tables, basket, item, options, notes)


def files_in(source: Source) -> list[str]:
    return [] if _are_lists(source) else list(map(str, expand(source)))


def _are_lists(source: Source) -> bool:
    return isinstance(source, list | tuple) and set(map(type, source[:1])) <= _LISTS


def _bare(source: Source, separator: str | None, notes: list[str]) -> Baskets | None:
    """The baskets of a source that has no columns."""
    if _are_lists(source):
        if not (types := set(map(type, source))) <= _LISTS:
            raise InputError("Not every basket is a list.", 'Write a single item as ["milk"].')
        return from_lists([*map(list, source)] if np.ndarray in types else source)
    if isinstance(source, pl.Series) and source.dtype == pl.List:
        return from_column(source)
    paths = expand(source)
    if not paths or not all(map(is_path, listed(source))) or any(map(starts_as_log, paths)):
        return None
    names = {mark: name for name, mark in SEPARATORS.items()}
    if separator is not None:
        separator = SEPARATORS[choice(names.get(separator, separator), SEPARATORS, "separator")]
    lines, said = [], []
    for path in paths:
        try:
            text = read_text(path)
        except InputError:
            if separator:
                raise
            return None
        if title := title_of(text):
            said.append(f"Left out the title {some(title.splitlines()[:1])}.")
            text = "\n" * title.count("\n") + text[len(title) :]
        if not (separator or are_baskets(text)):
            return None
        mark = separator or separator_of(text)
        lines.append(split_lines(text, mark, str(path)))
        said.append(f"A basket is a line, and {names[mark]}s part its items.")
    notes += said
    return from_column(pl.concat(lines))


def _tables(
    source: Source, basket: str | None, item: str | None, options: TelemetryOptions, log: Log
) -> list[pl.DataFrame]:
    """The source's tables, unless it holds events."""
    chosen = options.get("columns") or {}
    known = KNOWN | HEADINGS | {plain(name) for name in (basket, item) if name}
    sheets: list[Sheet] = []
    for part in listed(source):
        if isinstance(part, pl.LazyFrame) and is_log(part.collect_schema().names()):
            return []
        if is_frame(part):
            sheets.append(Sheet.of(with_lists(part), Origin("the frame")))
        elif not is_path(part):
            return []
    if "time" in chosen or any(map(starts_as_log, paths := expand(source))):
        return []
    for sheet in (sheet for path in paths for sheet in open_sheets(path, known)):
        if isinstance(sheet, InputError):
            if len(paths) == 1:
                raise sheet
            return []
        sheets.append(sheet)
    for sheet in sheets:
        ordered = column_for("basket", None, sheet.headings) and not is_log(sheet.headings)
        logged = holds_events(sheet, chosen) or holds_opinions(sheet.headings, chosen)
        if (logged and not ordered) or any(map(options.get, _TIMED)):
            return []
    return [checked_rows(sheet, log).drop(PLACE) for sheet in sheets]


def _from_table(
    tables: list[pl.DataFrame],
    basket: str | None,
    item: str | None,
    options: TelemetryOptions,
    notes: list[str],
) -> Baskets:
    if len({frozenset(table.columns) for table in tables}) > 1:
        raise InputError("These tables have different columns.", "Give only those of the baskets.")
    rows = pl.concat(tables, how="diagonal_relaxed")
    for name in ignored_columns(options.get("ignore") or None):
        rows = rows.drop(column_for("ignore", name, rows.columns) or [])
    if where := options.get("where"):
        used = set(selection.columns_of(where, rows.columns).values())
        try:
            rows = selection.lazily_matching(rows.lazy(), where).collect()
        except InputError:
            # A file's cells are text, so those that are compared with a number are converted.
            numbers = (column for name in used if (column := as_numbers(rows, name)) is not None)
            rows = selection.lazily_matching(rows.with_columns(numbers).lazy(), where).collect()
        notes.append(f"Kept only what matches {where}.")
    named = name_events(rows.columns, options.get("columns") or {})
    basket = column_for("basket", basket or options.get("id"), rows.columns) or named.get("player")
    item = column_for("item", item, rows.columns) or named.get("event")
    lists = [column.name for column in rows if column.dtype == pl.List]
    if item in lists or (item is None and len(lists) == 1):
        return from_column(rows[item or lists[0]])
    if (flagged := from_flags(rows)) is not None:
        notes.append("A basket is a row, and each column says whether it holds an item.")
        return flagged
    others = [name for name in rows.columns if name not in (basket, item)]
    if len(others) == 1 and (basket or item):
        basket, item = basket or others[0], item or others[0]
    if basket is None or item is None:
        raise InputError(
            f"It is not clear which of {some(rows.columns, 12)} are the basket and the item.",
            "Name them with --basket and --item. If there is no header, and each line is a "
            "basket, add --separator comma (or semicolon, tab, bar or space).",
        )
    notes.append(f'A basket is the set of "{item}" of one "{basket}".')
    return from_rows(rows.lazy(), [basket], item, notes)


def _from_events(
    source: Source,
    basket: str | None,
    item: str | None,
    options: TelemetryOptions,
    notes: list[str],
) -> Baskets:
    telemetry = Telemetry.of(source, options)
    notes += telemetry.notes
    if (events := telemetry.events) is None:
        raise InputError(
            "--as-of, --since and --exclude need events, with a player and a time.",
            "Leave them out, or name the columns with --id and --column time=HEADING.",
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
        events = events if own else sessions.numbered(events.select({"player", "time", item}))
        keys = ["player", own or "session"]
    elif basket is not None:
        keys = [column_for("basket", basket, headings) or basket]
    notes.append(f'A basket is the set of "{item}" of one "{keys[-1]}".')
    return from_rows(events, keys, item, notes)
