"""A sheet's rows, checked for their length, and under a layout's own names."""

from collections.abc import Mapping, Sequence

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import count, some, worded
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import LINE, Log
from voxpop.tables.frames import as_text
from voxpop.tables.headings import plain


def checked_rows(sheet: Sheet, log: Log) -> pl.DataFrame:
    """A sheet's rows. One that runs past the last heading has cells out of place."""
    return without_overlong(sheet.rows(log), sheet, log)


def without_overlong(rows: pl.DataFrame, sheet: Sheet, log: Log) -> pl.DataFrame:
    lines = set(sheet.overlong)
    for position in reversed(range(len(sheet.headings))):
        if sheet.headings[position] or not sheet.source.separator:
            break
        lines.update(sheet.lines.filter(sheet.cells.to_series(position).str.strip_chars() != ""))
    if not lines:
        return rows
    width = count(len(sheet.headings) - sheet.headings.count(""), "heading")
    return log.reject(
        rows,
        LINE.is_in(lines),
        f"This row has more cells than the {width}",
        'Put a cell that holds the separator in quotes, as in "0,7", or write 0.7.',
    )


def names_in(sheet: Sheet, words: Mapping[str, str]) -> set[str]:
    """The names that a sheet's headings stand for. `words` gives each plain heading's name."""
    return {words[word] for word in map(plain, sheet.headings) if word in words}


def named_rows(sheet: Sheet, words: Mapping[str, str], log: Log) -> pl.DataFrame:
    """The rows, with a text column for each name in `words`, null where the sheet lacks it."""
    rows, named = checked_rows(sheet, log), sheet.source.headings
    for heading in sheet.headings:
        if (name := words.get(plain(heading))) in named:
            raise InputError(
                f"The {name} could be in either of {some([named[name], heading])}.",
                "Rename or remove one of them.",
                file=sheet.source.name,
            )
        if name:
            named[name] = heading
    blank = {name: pl.lit(None, pl.String) for name in words.values()}
    found = {name: as_text(rows[heading]) for name, heading in named.items()}
    return rows.drop(named.values()).with_columns(**(blank | found))


def without(rows: pl.DataFrame, unwanted: pl.Expr, reason: str, log: Log) -> pl.DataFrame:
    mask = rows.with_columns(_unwanted=unwanted.fill_null(False))["_unwanted"]
    if not mask.any():
        return rows
    place = log.first(rows.filter(mask))
    log.tally("left out", "Left out {n:row} {why} {place}.", mask.sum(), why=reason, place=place)
    return rows.filter(~mask)


def no_such_column(option: str, name: str, headings: Sequence[str]) -> InputError:
    rule = worded(
        '--{option} names "{name}", but there is no such column.', option=option, name=name
    )
    return InputError(rule, f"The columns are {some(headings, 12)}.")
