"""What a hub's forecasts came to, and when that was known, from its target data."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import polars as pl

from voxpop.notes import some
from voxpop.options import ReadOptions
from voxpop.readers.columns import checked_rows
from voxpop.readers.sheet import Sheet
from voxpop.tables.cells import filled
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.frames import as_text
from voxpop.tables.numbers import parse_numbers
from voxpop.tables.repeats import later_rows
from voxpop.tables.schema import TIME, TYPES
from voxpop.tables.times import DAY_END, parse_times

TARGET_DATES = ("target_end_date", "target_date", "date")
# Forecasts that differ in these alone are of one observation.
_SHARED = ("horizon", "scenario_id", "scenario")


def column_of(heading: str) -> str:
    return heading.strip().lower().replace(" ", "_")


def kept_as(task_id: str) -> str:
    """The column of the questions that holds a task id."""
    return f"task_{task_id}" if task_id in TYPES else task_id


def hub_rows(sheet: Sheet, log: Log) -> pl.DataFrame:
    """A sheet's rows as text, with the columns that folders such as `location=US` stand for."""
    *cells, place = checked_rows(sheet, log)
    rows = pl.DataFrame(
        {
            column_of(c.name): as_text(c.cast(pl.Date) if c.dtype == pl.Datetime else c)
            for c in cells
        }
    )
    parts = PurePath(sheet.source.name).parts
    below = parts[parts.index("target-data") : -1] if "target-data" in parts else ()
    pairs = (unquote(part).partition("=") for part in below if "=" in part)
    rows = rows.with_columns(place, **{name: pl.lit(value) for name, _, value in pairs})
    return pl.DataFrame({c.name if c.name == "value" else kept_as(c.name): c for c in rows})


def wary(sheets: Sequence[Sheet]) -> bool:
    """Whether a point may well set off thousands."""
    return any(sheet.source.separator == ";" for sheet in sheets)


def results(
    asked: pl.DataFrame, ids: list[str], sheets: Sequence[Sheet], log: Log, reading: ReadOptions
) -> pl.DataFrame:
    """`question, outcome, value, resolved_at` for the `asked` questions that the sheets settle.

    `ids` are the task ids other than dates. Time series come first, as they can hold every version.
    """
    tables = [(sheet, hub_rows(sheet, log)) for sheet in sheets]
    # A hub that asks about a date that has passed shows that its figures come so much later.
    lag = asked.select((pl.col("made") - pl.col("due")).max().clip(pl.duration(days=0))).item()
    types: dict[str, Any] = {
        "question": pl.String,
        "outcome": pl.String,
        "value": pl.Float64,
        "resolved_at": TIME,
    }
    found = pl.DataFrame(schema={**types, PLACE: pl.Int64})
    last: Any = None
    for name in ("observation", "oracle_value"):
        if not (chosen := [pair for pair in tables if name in pair[1]]):
            continue
        files = [sheet.source.name for sheet, _ in chosen]
        rows = pl.concat((table for _, table in chosen), how="diagonal")
        date = next((column for column in TARGET_DATES if column in rows), None)
        lacking = [c for c in ids if c not in (*rows.columns, *_SHARED) and asked[c].n_unique() > 1]
        if date is None or lag is None or lacking:
            why = some(lacking) if lacking else "the target date"
            log.note(
                "unused",
                "not used, as it cannot be matched to the forecasts on {why}.",
                *files,
                why=why,
            )
            continue
        if "as_of" not in rows:
            log.note("caution", "no as_of, so these figures may have been revised since.", *files)
        keys = [column for column in ids if column in rows and rows[column].count()]
        rows = parse_numbers(rows, name, log, reading.get("decimal"), wary(sheets))
        settled = _settled(_parsed(rows, name, date, log, reading), keys, log)
        last = max(filter(None, (last, settled["due"].max())), default=None)
        on = [*keys, "due", "pmf"]
        joined = asked.select("question", "made", *on).join(settled, on, nulls_equal=True)
        known = pl.max_horizontal(pl.col("due") + lag, "made", "as_of") + DAY_END
        joined = joined.with_columns(resolved_at=known).select(found.columns)
        found = pl.concat([found, joined.join(found, "question", "anti")])
    past = asked.filter(pl.col("due") <= last, ~pl.col("pmf")) if last else asked.clear()
    if missed := past.join(found, "question", "anti")["question"].sort().to_list():
        log.note(
            "caution",
            "The target data has no figure for {n:past task}: {names}.",
            n=len(missed),
            names=some(missed),
        )
    return found


def _parsed(
    rows: pl.DataFrame, name: str, date: str, log: Log, reading: ReadOptions
) -> pl.DataFrame:
    absent = [column for column in ("as_of", "output_type", "output_type_id") if column not in rows]
    rows = rows.with_columns(pl.lit(None, pl.String).alias(column) for column in absent)
    rows = parse_times(rows, [date, "as_of"], log, reading.get("date_order"))
    rows = filled(rows, [date], log)
    kind = pl.col("output_type").str.to_lowercase()
    pmf = kind.eq_missing("pmf")
    return rows.filter(kind.ne_missing("cdf"), ~pmf | (pl.col(name) == 1)).with_columns(
        due=date,
        pmf=pmf,
        outcome=pl.when(pmf).then("output_type_id"),
        value=pl.when(~pmf).then(name),
    )


def _settled(rows: pl.DataFrame, keys: list[str], log: Log) -> pl.DataFrame:
    """Each observation's last version, with the `as_of` since which it has stood."""
    key = [*keys, "due", "pmf"]
    said = pl.coalesce("outcome", pl.col("value").cast(pl.String))
    rows = rows.with_columns(said=said).drop_nulls("said").sort(*key, "as_of", PLACE)
    again = later_rows(rows, [*key, "as_of"], "said").filter(pl.col("said") != pl.col("first"))
    rule = "The same observation is {said} here and {first} at {other}"
    log.refuse(again, rule, "Keep one of them, or give each its as_of.", "")
    changed = pl.col("said").ne_missing(pl.col("said").shift().over(key))
    last = rows.filter(changed).unique(key, keep="last")
    return last.select(*key, "outcome", "value", "as_of", PLACE)
