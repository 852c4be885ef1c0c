"""Google Trends downloads: interest over time, in a column for each search term and place."""

import re
from collections.abc import Sequence

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.columns import checked_rows
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import Log
from voxpop.tables.schema import Frames
from voxpop.tables.streams import name_streams, parse_streams
from voxpop.tables.weeks import STARTS

NAME = "Google Trends"
HEADINGS: frozenset[str] = frozenset()

# The brackets hold dates, and not a place, in a download of interest by region.
_TERM = r"^(.+): \(([^0-9]+)\)$"


def recognises(sheet: Sheet) -> bool:
    terms = [bool(re.match(_TERM, heading)) for heading in sheet.headings if heading]
    return 0 < len(terms) - sum(terms) <= sum(terms)


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """A stream for each term, with its place."""
    return {
        "streams": pl.concat((_interest(sheet, log, reading) for sheet in sheets), how="diagonal")
    }


def _interest(sheet: Sheet, log: Log, reading: ReadOptions) -> pl.DataFrame:
    rows, text = checked_rows(sheet, log), pl.col(pl.String)
    if slight := sum((column == "<1").sum() for column in rows.select(text)):
        log.note("assumed", "read {n:value} written <1 as 0.5.", sheet.source.name, n=int(slight))
    rows = rows.with_columns(text.replace("<1", "0.5"))
    # The heading of the dates is in the user's language.
    others = [heading for heading in rows.columns[:-1] if not re.match(_TERM, heading)]
    named = {"time": name_streams(others, {}).get("time", others[0])}
    rows, heading = parse_streams(rows, named, sheet.source, log, reading), pl.col("stream").str
    return rows.with_columns(
        STARTS, stream=heading.replace(_TERM, "$1"), area=heading.extract(_TERM, 2)
    )
