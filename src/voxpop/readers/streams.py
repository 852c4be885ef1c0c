"""Files and frames that are wanted only for their data streams."""

from typing import Any, Unpack

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import count, some, worded
from voxpop.options import ReadOptions, checked, for_reading
from voxpop.readers.collected import NO_STREAMS
from voxpop.readers.reader import Reader
from voxpop.tables.diagnostics import Log
from voxpop.tables.streams import Streams, find_stream


def read_streams(source: Any, *, by: str | None = None, **options: Unpack[ReadOptions]) -> Streams:
    """Read wide or long streams. `by` is the column of the region; the rest is as for `read`."""
    reading = for_reading(checked(options, "read"))
    reading["columns"] = {**(reading.get("columns") or {}), **({"region": by} if by else {})}
    log = Log(reading.get("strict", False))
    data = Reader(log, reading, only_streams=True).read(source)
    if data is None or data.streams is None:
        raise InputError(*NO_STREAMS)
    table = data.streams.table
    regions, heading = table["region"].drop_nulls().unique().sort(), log.heading("region")
    if by and regions.is_empty():
        raise InputError(
            worded('--by names "{by}", but there is no such column.', by=by), "Leave it out."
        )
    if not by and len(regions) > 1:
        raise InputError(
            f'The column "{heading}" holds {count(len(regions), "region")}: {some(list(regions))}.',
            worded('Add `--by "{heading}"`.', heading=heading),
        )
    table = table if by else table.with_columns(region=pl.lit(None, pl.String))
    return Streams.trusted(table, data.notes).read_from(data.files)


def read_series(source: Any, target: str, **options: Any) -> pl.DataFrame:
    """One stream's `time, value` as last revised, in time order; with `by`, after its `region`."""
    streams = read_streams(source, **options)
    rows = streams.table.filter(stream=find_stream(streams.table, target, streams.notes))
    rows = rows.unique(["region", "time"], keep="last", maintain_order=True)
    return rows.select(*["region"] * bool(options.get("by")), "time", "value")
