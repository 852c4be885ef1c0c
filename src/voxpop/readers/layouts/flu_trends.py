"""Google Flu Trends downloads: weekly estimates, in a column for each place."""

from collections.abc import Sequence

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.columns import checked_rows
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import Log
from voxpop.tables.headings import find
from voxpop.tables.schema import Frames
from voxpop.tables.streams import parse_streams
from voxpop.tables.weeks import STARTS

NAME = "Google Flu Trends"
HEADINGS: frozenset[str] = frozenset()


def recognises(sheet: Sheet) -> bool:
    """Anyone's file may have a column for each country, so only Google's preamble tells."""
    return "google.org/flutrends" in sheet.preamble and find("date", sheet.headings) is not None


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """The stream `google_flu_trends` of each place."""
    return {
        "streams": pl.concat((_estimates(sheet, log, reading) for sheet in sheets), how="diagonal")
    }


def _estimates(sheet: Sheet, log: Log, reading: ReadOptions) -> pl.DataFrame:
    named = {"time": find("date", sheet.headings) or ""}
    rows = parse_streams(checked_rows(sheet, log), named, sheet.source, log, reading)
    # ILINet calls "HHS Region 1 (CT, ME, ...)" just "Region 1".
    area = pl.col("stream").str.replace(r"^HHS (Region [0-9]+).*", "$1")
    return rows.with_columns(STARTS, area=area, stream=pl.lit("google_flu_trends"))
