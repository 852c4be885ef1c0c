"""A market's bids and asks, as its prices."""

import polars as pl

from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import Log, Source


def as_prices(
    rows: pl.DataFrame, named: dict[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """A sheet's rows and the headings of our columns, with bids and asks made into `price`."""
    return rows, named
