"""CDC ILINet downloads: the weekly share of doctors' visits that are for influenza-like illness."""

from collections.abc import Sequence

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.columns import named_rows, names_in
from voxpop.readers.sheet import Sheet
from voxpop.tables.cells import filled
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.numbers import parse_numbers
from voxpop.tables.schema import Frames
from voxpop.tables.times import parse_times
from voxpop.tables.weeks import STARTS, parse_weeks

NAME = "CDC ILINet"

_WORDS = {
    **{name: name for name in ("region", "year", "week")},
    **{f"{unit}{n}ili": n for unit in ("percent", "") for n in ("weighted", "unweighted")},
    "totalpatients": "patients",
}
HEADINGS = frozenset(_WORDS)


def recognises(sheet: Sheet) -> bool:
    names = names_in(sheet, _WORDS)
    return {"year", "week"} <= names and bool(names & {"weighted", "unweighted"})


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """The stream `ili` alone: the other columns come out with it, and would give it away."""
    return {"streams": pl.concat(_rates(sheet, log, reading) for sheet in sheets)}


def _rates(sheet: Sheet, log: Log, reading: ReadOptions) -> pl.DataFrame:
    rows, file = named_rows(sheet, _WORDS, log), sheet.source.name
    rows = rows.select(PLACE, pl.col(set(_WORDS.values())).replace(["X", "x"], None))
    rows = parse_weeks(filled(rows, ["year", "week"], log), log)
    sheet.source.headings["time"] = sheet.source.headings["week"]
    rows = parse_times(rows, ["time"], log, None, weeks="mmwr")
    # The nation's own region is written X.
    rows = rows.with_columns(pl.col("region").replace("National", None).fill_null("United States"))
    for name in ("weighted", "unweighted"):
        rows = parse_numbers(rows, name, log, reading.get("decimal"))
    stateless = pl.col("weighted").is_null().all().over("region")
    if rows.select((stateless & pl.col("unweighted").is_not_null()).any()).item():
        log.note(
            "assumed",
            "ili is the unweighted rate where there is no weighted one, as in states.",
            file,
        )
    rate = pl.when(stateless).then("unweighted").otherwise("weighted")
    # Newer downloads write an unreported week as zeros.
    reported = (rate != 0) | pl.col("patients").str.contains("[1-9]")
    rates = rows.with_columns(value=pl.when(reported).then(rate)).drop_nulls("value")
    log.tally(
        "assumed", "took {n:unreported week} to be missing.", rows.height - rates.height, file
    )
    log.note(
        "assumed",
        "read the rate as ili, and left out the columns that are published with it.",
        file,
    )
    return rates.select("region", "time", "value", PLACE, STARTS, stream=pl.lit("ili"))
