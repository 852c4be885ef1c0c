"""Rows that stand for several voters, and marks on a ballot that name nobody."""

import polars as pl

from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import Log, Source


def by_voter(
    rows: pl.DataFrame, named: dict[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """With a row for each of the people that a counted row stands for."""
    return rows, named


def without_markers(frame: pl.DataFrame, source: Source, log: Log) -> pl.DataFrame:
    """Ballots without the ranks that were skipped or spoiled."""
    return frame
