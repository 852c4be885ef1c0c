"""Data streams: numbers over time, wide or long, by region and as revised."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import Note, count, some, worded
from voxpop.options import ReadOptions
from voxpop.tables.cells import filled
from voxpop.tables.diagnostics import HEADING, PLACE, Log, Source
from voxpop.tables.frames import as_text
from voxpop.tables.headings import find, name_by_words, plain
from voxpop.tables.model import FILES, Table, checked_frame
from voxpop.tables.numbers import parse_numbers, text_columns
from voxpop.tables.repeats import has_repeats, later_rows
from voxpop.tables.schema import TIME
from voxpop.tables.times import parse_times
from voxpop.tables.weeks import on_same_weeks, parse_weeks

SCHEMA = pl.Schema(
    {
        "region": pl.String(),
        "time": TIME,
        "stream": pl.String(),
        "value": pl.Float64(),
        "available_at": TIME,
    }
)
_KEY = ["region", "stream", "time", "available_at"]
# The first that a file has is taken: beside a date, "week" is the week's number.
_WORDS = {
    "time": "time date timestamp datetime time_value week_ending week_end week_start "
    "week_starting week_beginning ds day week month period",
    "stream": "stream series signal variable indicator metric",
    "value": "value",
    "available_at": "available_at available_on as_of published_at published_on published "
    "released_at released release_date issue_date vintage",
    "region": "region location geo_value fips state country province county district city",
}
HEADINGS = frozenset(plain(word) for words in _WORDS.values() for word in words.split())

_REGION, _AREA, _STREAM = pl.col("region"), pl.col("area"), pl.col("stream")


class Streams(Table):
    """`region, time, stream, value, available_at`, with no row for a missing value.

    >>> frame = pl.DataFrame({"Date": ["2024-01-06"], "ili": [2.5], "cough": [None]})
    >>> Streams(frame).table.select("stream", "value").rows()
    [('ili', 2.5)]
    """

    kind = "streams"
    files: pl.DataFrame = FILES.to_frame()

    def __init__(self, frame: Any) -> None:
        """Check a wide or long Polars or pandas frame. Bad input raises `InputError`."""
        log, source = Log(), Source("the streams")
        rows = checked_frame(frame, source, log)
        rows = parse_streams(rows, name_streams(rows.columns[:-1], {}), source, log, {})
        vars(self).update(vars(self.trusted(join_streams([rows], log), log.notes)))

    @classmethod
    def trusted(
        cls,
        frame: pl.DataFrame | None = None,
        notes: Iterable[Note] = (),
        facts: Iterable[str] = (),
    ) -> Self:
        table = object.__new__(cls)
        rows = SCHEMA.to_frame() if frame is None else frame
        vars(table).update(table=rows, notes=tuple(notes), facts=())
        return table

    def read_from(self, files: pl.DataFrame) -> Self:
        vars(self).update(files=files.filter(table=self.kind))
        return self


def name_streams(headings: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The heading of each column of `Streams`: the user's choice, else its name, else a synonym."""
    named = name_by_words(headings, chosen, _WORDS)
    long = {"stream", "value"} <= set(named)
    return {name: found for name, found in named.items() if long or name not in ("stream", "value")}


def parse_streams(
    rows: pl.DataFrame, named: Mapping[str, str], source: Source, log: Log, reading: ReadOptions
) -> pl.DataFrame:
    """A source's tidy rows, wide or long, as a row for each value."""
    if "time" not in named:
        raise InputError(
            f'Streams need "time", and the columns are {some(rows.columns[:-1], 12)}.',
            worded("If it has another heading, add `--column time=HEADING`."),
            file=source.name,
        )
    source.headings = _with_year(rows, named)
    others = [name for name in rows.columns if name not in (*source.headings.values(), PLACE)]
    keys = pl.DataFrame({name: rows[heading] for name, heading in source.headings.items()})
    keys = _times(keys.with_columns(rows[PLACE], row=pl.int_range(pl.len())), source, log, reading)
    rest, wary = rows[keys["row"]].select(others), source.separator == ";"
    unused = others if "stream" in named else text_columns(rest)
    if "region" not in named and (region := _parting(keys, rest.select(unused))):
        keys, source.headings["region"] = keys.with_columns(region=rest[region]), region
    left = [name for name in unused if name not in source.headings.values()]
    said = "left out {n:column} {why}: {names}."
    why = "beside stream and value" if "stream" in named else "of text"
    log.tally("left out", said, len(left), source.name, why=why, names=left)
    # A table that was read before has a column of no regions at all.
    labels = [name for name in ("stream", "region") if name in keys and keys[name].count()]
    cells = keys.drop({"stream", "region"} - set(labels), strict=False)
    cells = cells.with_columns(as_text(keys[name]) for name in labels)
    if "stream" not in named:
        cells = _stacked(cells, rest.drop(unused))
    names = set(cells["stream"].drop_nulls().unique()) if "stream" in cells else set()
    cells = parse_numbers(cells, "value", log, reading.get("decimal"), wary).drop_nulls("value")
    if names and (blank := sorted(names - set(cells["stream"].unique()))):
        said = "found no values for {names}."
        log.note("blank streams", said, source.name, names=some(blank, len(blank)), streams=blank)
    absent = {name: pl.lit(None, dtype) for name, dtype in SCHEMA.items() if name not in cells}
    return filled(cells.with_columns(**absent), sorted({"time", "stream", *labels}), log)[
        [*SCHEMA, PLACE]
    ]


def _with_year(rows: pl.DataFrame, named: Mapping[str, str]) -> dict[str, str]:
    """Numbers under "week" count the weeks of the column "year"."""
    year, week = find("year", rows.columns), named["time"]
    if year and plain(week) == "week" and not text_columns(rows.select(week)):
        return {"year": year, "week": week} | {n: h for n, h in named.items() if n != "time"}
    return dict(named)


def _times(keys: pl.DataFrame, source: Source, log: Log, reading: ReadOptions) -> pl.DataFrame:
    if "week" in keys:
        log.note("assumed", "read year and week as MMWR weeks, which start on Sunday.", source.name)
        keys = parse_weeks(keys, log)
    elif keys["time"].dtype == pl.String:  # A month is dated by its first day.
        keys = keys.with_columns(pl.col("time").str.replace("^([0-9]{4}-[0-9]{2})$", "$1-01"))
    names = [name for name in ("time", "available_at") if name in keys]
    return parse_times(keys, names, log, reading.get("date_order"))


def _stacked(keys: pl.DataFrame, wide: pl.DataFrame) -> pl.DataFrame:
    """A row for each cell. In one column, all streams settle which mark sets off decimals."""
    exact = all(dtype.is_integer() or dtype == pl.Float64 for dtype in wide.dtypes)
    columns = [column.cast(pl.Float64) if exact else as_text(column) for column in wide]
    values = pl.concat(columns or [pl.Series(dtype=pl.Float64)])
    at, height = pl.int_range(len(values), eager=True), max(keys.height, 1)
    names = pl.Series(wide.columns, dtype=pl.String).gather(at // height)
    return keys[at % height].with_columns(names.alias(HEADING), stream=names, value=values)


def _parting(keys: pl.DataFrame, unused: pl.DataFrame) -> str | None:
    """The column that tells rows apart, where times repeat as a rule. It names regions."""
    key = keys.select(name for name in _KEY if name in keys)
    if unused.width and key.height and key.n_unique() <= 0.75 * key.height:
        for column in unused:
            if key.with_columns(region=as_text(column)).n_unique() == key.height:
                return column.name
    return None


def join_streams(parts: Iterable[pl.DataFrame], log: Log, by_region: bool = False) -> pl.DataFrame:
    """One value for each region, stream, time and revision, in that order."""
    frame = pl.concat([SCHEMA.to_frame(), *parts], how="diagonal")
    frame = on_same_weeks(share_out(frame, by_region, log), log)
    if has_repeats(frame, _KEY):
        later = later_rows(frame, _KEY, "value")
        same = pl.col("value") == pl.col("first")
        log.refuse(
            later.filter(~same),
            'For {time:%Y-%m-%d}, "{stream}" is {value:.15g} here and {first:.15g} at {other}',
            "Keep one of the two, or give each its own available_at, or its region with --by.",
        )
        if (repeats := later.filter(same)).height:
            what = count(repeats.height, "exact repeat")
            log.note(
                "unused",
                "Dropped {what} among the streams {place}.",
                what=what,
                place=log.first(repeats),
            )
        frame = frame.unique(_KEY, keep="first")
    return frame.select(*SCHEMA).sort(_KEY)


def find_stream(streams: pl.DataFrame, wanted: str, notes: Iterable[Note] = ()) -> str:
    """The stream that an option names, in any letter case. A blank one is only in the `notes`."""
    names = streams["stream"].unique().sort().to_list()
    if found := find(wanted, names):
        return found
    blank = [
        name for note in notes if note.kind == "blank streams" for name in note.facts["streams"]
    ]
    if found := find(wanted, blank):
        raise InputError(
            f'"{found}" has no values.', f"Fill it in, or choose from {some(names, 30)}."
        )
    raise InputError(f'There is no stream "{wanted}".', f"The streams are {some(names, 30)}.")


def share_out(frame: pl.DataFrame, by_region: bool, log: Log) -> pl.DataFrame:
    """Beside streams that have regions, one that has none is given to them all."""
    frame = _match_areas(frame, by_region, log) if "area" in frame else frame
    if frame["region"].null_count() in (0, frame.height):
        return frame
    shared, own = frame.filter(_REGION.is_null()), frame.drop_nulls("region")
    if (regions := own.select("region").unique()).height > 1:
        names = shared["stream"].unique().sort().to_list()
        log.note(
            "assumed",
            "Gave every region the streams that have none of their own: {names}.",
            names=names,
        )
    return pl.concat([own, shared.drop("region").join(regions, how="cross")], how="diagonal")


def _match_areas(frame: pl.DataFrame, by_region: bool, log: Log) -> pl.DataFrame:
    """Google's files cover `area`s, which are regions only where another source has them too."""
    regions = frame["region"].drop_nulls().unique()
    if regions.is_empty() and by_region:
        return frame.with_columns(region=_AREA)
    matched = _AREA.is_in(regions.implode())
    spare = (~matched & matched.any().over("stream")).fill_null(False)
    if areas := frame.filter(spare)["area"].unique().sort().to_list():
        what = count(len(areas), "place")
        log.note(
            "left out",
            "Left out {what} that only Google's files cover: {names}.",
            what=what,
            names=areas,
        )
    several = ~matched & (_AREA.drop_nulls().n_unique().over("stream") > 1)
    return frame.filter(~spare).with_columns(
        region=pl.when(matched).then(_AREA).otherwise(_REGION),
        stream=pl.when(several).then(pl.format("{} ({})", _STREAM, _AREA)).otherwise(_STREAM),
    )
