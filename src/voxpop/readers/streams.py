"""Files and frames that are wanted only for their data streams."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import count, some
from voxpop.readers.collected import NO_STREAMS
from voxpop.readers.reader import Reader
from voxpop.tables.cells import Spelling
from voxpop.tables.diagnostics import Log
from voxpop.tables.streams import Streams, find_stream


def read_streams(
    source: Any,
    *,
    by: str | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    date_order: str | None = None,
    decimal: str | None = None,
    strict: bool = False,
) -> Streams:
    """Read wide or long streams. `by` is the column of the region; the rest is as for `read`."""
    log, chosen = Log(strict), {**(columns or {}), **({"region": by} if by else {})}
    reader = Reader(log, Spelling(date_order, decimal), chosen, ignore, only_streams=True)
    data = reader.read({None: source})
    if data is None or data.streams is None:
        raise InputError(*NO_STREAMS)
    table = data.streams.table
    regions, heading = table["region"].drop_nulls().unique().sort(), log.heading("region")
    if by and regions.is_empty():
        raise InputError(f'--by names "{by}", but there is no such column.', "Leave it out.")
    if not by and len(regions) > 1:
        raise InputError(
            f'The column "{heading}" holds {count(len(regions), "region")}: {some(list(regions))}.',
            f'Add --by "{heading}".',
        )
    table = table if by else table.with_columns(region=pl.lit(None, pl.String))
    return Streams.trusted(table, data.notes).read_from(data.files)


def read_series(source: Any, target: str, **options: Any) -> pl.DataFrame:
    """One stream's `time, value` as last revised, in time order; with `by`, after its `region`."""
    streams = read_streams(source, **options)
    rows = streams.table.filter(stream=find_stream(streams.table, target, streams.notes))
    rows = rows.unique(["region", "time"], keep="last", maintain_order=True)
    return rows.select(*["region"] * bool(options.get("by")), "time", "value")
