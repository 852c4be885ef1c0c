"""An account of a reading: what each heading became, and how a cell under it was read."""

from datetime import datetime

import polars as pl

from voxpop.notes import Note
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import LINE, Source
from voxpop.tables.frames import as_text
from voxpop.tables.headings import find
from voxpop.tables.schema import TYPES

KEPT, IGNORED = "further column", "ignored"

Entry = tuple[str, str, str, str | None, str | None]


def note_examples(written: pl.DataFrame, parsed: pl.DataFrame, source: Source) -> None:
    """Keep the first row's numbers and times as they were written, and as they were read."""
    if parsed.is_empty() or written.is_empty() or _first_line(parsed) != _first_line(written):
        return
    for name, heading in source.headings.items():
        ours = name.removesuffix("_cents")
        if heading in written and ours in parsed and TYPES.get(ours, pl.String) != pl.String:
            cell, value = as_text(written[heading])[0], parsed[ours][0]
            if cell is not None and isinstance(value, datetime):
                source.examples[heading] = cell, f"{value.day} {value:%b %Y %H:%M} UTC"
            elif cell is not None and isinstance(value, int | float):
                source.examples[heading] = cell, f"{value:.12g}"


def _first_line(rows: pl.DataFrame) -> int:
    return int(rows.head(1).select(LINE).item())


def entries(sheet: Sheet, others: str = KEPT) -> list[Entry]:
    """A row for each heading. `others` is what became of those that mean nothing to us."""
    source = sheet.source
    meant = source.used | {heading: name for name, heading in source.headings.items()}
    meant |= {heading: f"one of the {across}" for heading, across in source.stacked.items()}
    found = {h: meant.get(h, others) for h in sheet.headings if h}
    return [
        (source.name, heading, name, cell, value)
        for heading, name in (found | dict.fromkeys(source.ignored, IGNORED)).items()
        for cell, value in [source.examples.get(heading, (None, None))]
    ]


def unused_columns(headings: list[str]) -> Note:
    return Note(
        "unused columns", "Did not use {n:column}: {names:20}.", n=len(headings), names=headings
    )


def mark_used(notes: list[Note], names: list[str]) -> None:
    """Takes the columns that an option has named out of the note on those that were not used."""
    for at in [at for at, note in enumerate(notes) if note.kind == "unused columns"]:
        left = [heading for heading in notes[at].facts["names"] if not find(heading, names)]
        notes[at : at + 1] = [unused_columns(left)] * bool(left)
