"""Baskets from tables: a row for each item bought, a column for each item, or a column of lists."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.notes import count, some
from voxpop.readers.baskets import BASKET_WORDS, ITEM_WORDS, Baskets, from_column
from voxpop.readers.telemetry.large import first_headings
from voxpop.tables.events import name_events
from voxpop.tables.frames import as_text, cell_text, to_polars
from voxpop.tables.headings import find, plain

_LISTS = (list, tuple, set, frozenset, np.ndarray)
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def column_for(option: str, given: str | None, headings: Sequence[str]) -> str | None:
    """The column that the user named as `basket` or `item`, or else one with such a heading."""
    if given is not None:
        if (found := find(given, headings)) is None:
            rule = f'--{option} names "{given}", but there is no such column.'
            raise InputError(rule, f"The columns are {some(headings, 12)}.")
        return found
    free = {plain(heading): heading for heading in headings[::-1]}
    words = BASKET_WORDS if option == "basket" else (*ITEM_WORDS, "sku", "description")
    return next((free[word] for word in words if word in free), None)


def is_log(headings: Sequence[str]) -> bool:
    """Whether these are the columns of players' events, and not of orders and their items."""
    named = name_events(headings, {})
    # Only its cells can tell whether a day is a date.
    logged = {"player", "time"} <= named.keys() and plain(named["time"]) != "day"
    ordered = column_for("basket", None, headings) and column_for("item", None, headings)
    return logged and ("event" in named or not ordered)


def starts_as_log(path: Path) -> bool:
    return is_log(first_headings(path))


def with_lists(frame: Any) -> pl.DataFrame:
    """As a Polars frame, with the lists that on the way from pandas would become text."""
    rows = to_polars(frame)
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return rows
    for name, column in frame.items():
        if isinstance(next(iter(column.dropna()), None), _LISTS):
            cells = [[*map(cell_text, c)] if isinstance(c, _LISTS) else [] for c in column]
            rows = rows.with_columns(pl.Series(str(name), cells, pl.List(pl.String)))
    return rows


def from_rows(rows: pl.LazyFrame, keys: Sequence[str], item: str, notes: list[str]) -> Baskets:
    """From a row for each item of each basket."""
    if item in keys:
        raise InputError(f'"{item}" cannot be both basket and item.', "Change --basket or --item.")
    rows = rows.select(*keys, item)
    if (
        blank := rows.filter(pl.any_horizontal(pl.all().is_null()))
        .select(pl.len())
        .collect()
        .item()
    ):
        notes.append(f"Left out {count(blank, 'row')} with no basket or no item.")
    lists = rows.drop_nulls().group_by(keys).agg(pl.col(item).unique()).select(item)
    return from_column(lists.collect().to_series())


def from_flags(rows: pl.DataFrame) -> Baskets | None:
    """From a column of 0 and 1 for each item, after any of ids. None for any other table."""
    flags = {}
    for position, column in enumerate(rows):
        if column.dtype != pl.Boolean:
            text = as_text(column).str.to_lowercase().fill_null("0")
            column = text.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
            if column.has_nulls():
                if position == 0 and text.is_unique().all():
                    continue
                return None
        flags[column.name] = column.fill_null(False)
    if len(flags) < 2:
        return None
    held = pl.DataFrame(list(flags.values())).to_numpy(order="c")
    codes = np.broadcast_to(np.arange(len(flags), dtype=np.int32), held.shape)[held]
    return Baskets.of(pl.Series(list(flags)), held.sum(axis=1), codes)
