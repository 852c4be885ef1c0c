"""Further columns that describe a question, and which of them a pool may learn from."""

from collections.abc import Iterable

import polars as pl

from voxpop.tables.diagnostics import HEADING, PLACE, Log, Source
from voxpop.tables.frames import as_text
from voxpop.tables.headings import plain
from voxpop.tables.numbers import read_numbers, refuse_unclear
from voxpop.tables.schema import TRADES_ONLY, TYPES

PAYOUT = "payout"


def further(frame: pl.DataFrame) -> list[str]:
    return [
        name
        for name in frame.columns
        if name in TRADES_ONLY or name not in (*TYPES, PLACE, HEADING)
    ]


def facts_of(questions: pl.DataFrame) -> tuple[str, ...]:
    """The columns that are facts, provided that they did not sit beside results."""
    return tuple(name for name in further(questions) if plain(name) != PAYOUT)


def plain_numbers(
    frame: pl.DataFrame, names: Iterable[str], source: Source, log: Log, decimal: str | None
) -> pl.DataFrame:
    """Those of these text columns that hold only numbers, written as 1234.5 and null if blank."""
    for name in (name for name in names if frame[name].dtype == pl.String):
        read = read_numbers(frame[name], decimal, wary=source.separator == ";")
        number = read["number"]
        if read["blank"].all() or not (read["blank"] | number.is_finite().fill_null(False)).all():
            continue
        # A heading may hold anything, so it cannot be a field in the error's template.
        source.headings["cell"] = name
        refuse_unclear(frame.with_columns(frame[name].alias("cell")), read, "cell", log)
        # What is plain already stays as written: 07 may be an id.
        same = (frame[name].cast(pl.Float64, strict=False) == number).fill_null(False)
        frame = frame.with_columns(frame[name].zip_with(same, as_text(number)))
    return frame
