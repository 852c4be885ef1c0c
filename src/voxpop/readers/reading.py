"""The ways to read: stop at the first problem, list them all, or take only streams or a frame."""

from typing import Any, Unpack

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import count, some, worded
from voxpop.options import ReadOptions, checked, for_reading
from voxpop.readers.collected import NO_STREAMS
from voxpop.readers.columns import checked_rows
from voxpop.readers.formats.open import all_sheets
from voxpop.readers.formats.paths import listed
from voxpop.readers.layouts import movies
from voxpop.readers.reader import HEADINGS, Reader
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.frames import as_text
from voxpop.tables.model import Data
from voxpop.tables.streams import Streams, find_stream


def read(source: Any, **options: Unpack[ReadOptions]) -> Data:
    """Read tables, and check them against each other. The first problem raises `InputError`.

    `source`, `outcomes` and `questions` are each a path, folder, glob, table, `Data`, Polars or
    pandas frame, or a list of those. `columns` gives headings, as in `{"forecaster": "Name"}`, and
    `ignore` leaves columns out. `odds_format` (decimal, fractional or american), `date_order` (dmy
    or mdy) and `decimal` (point or comma) settle what a file does not. `strict` refuses the blanks
    and unusable odds that are otherwise skipped with a note. `factor` (2.9) is that of a file of
    movie stocks, and `market` (result or over-under) chooses among football-data.co.uk's odds.
    `payout` is what a winning share pays in a trade log's prices, such as 100 for cents.
    `wide` (questions, forecasters, outcomes, ranks or quantiles) is what a wide file has a column
    for, and `cells` (probabilities, percent, numbers, ranks or odds) is what those columns hold.
    """
    data = _read(source, options, Log(options.get("strict", False)))
    assert data is not None
    return data


def problems(source: Any, **options: Unpack[ReadOptions]) -> tuple[Data | None, list[InputError]]:
    """Like `read`, but go on past each problem. The data leaves out the questions that had one."""
    log = Log(options.get("strict", False), go_on=True)
    try:
        return _read(source, options, log), log.errors
    except InputError as error:
        return None, [*log.errors, error]


def _read(source: Any, options: ReadOptions, log: Log) -> Data | None:
    reading = for_reading(checked(options, "read"))
    reader = Reader(log, reading)
    roles = {"outcomes": reading.get("outcomes"), "questions": reading.get("questions")}
    more = listed([*roles.values()]) or reader.choices.ignored
    as_it_is = not (more or reading.get("market") == "over-under")
    earlier = [item for item in listed(source) if isinstance(item, Data)]
    if reading.get("factor") and any(movies.NAME in data.files["layout"] for data in earlier):
        log.note(
            "caution", "The movie stocks were read already, and keep the factor that they had then."
        )
    elif isinstance(source, Data) and as_it_is:
        return source
    return reader.read(source, **roles)


def read_frame(source: Any) -> pl.DataFrame:
    """Any one small table, as text under its own headings, with null for a blank."""
    sheets = all_sheets(source, HEADINGS)
    if len(sheets) != 1:
        raise InputError(f"This holds {len(sheets)} tables.", "Give just one.", file=str(source))
    return pl.DataFrame([as_text(column) for column in checked_rows(sheets[0], Log()).drop(PLACE)])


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
