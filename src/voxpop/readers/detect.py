"""What a sheet holds, and what to do with one that holds none of our tables."""

import re
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import worded
from voxpop.readers.baskets import holds_baskets
from voxpop.readers.sheet import NoTableError, Sheet
from voxpop.readers.telemetry.sheets import holds_events, holds_players
from voxpop.readers.wide.shapes import hint
from voxpop.tables.diagnostics import Log
from voxpop.tables.headings import name_columns, plain
from voxpop.tables.numbers import text_columns
from voxpop.tables.schema import OPINIONS
from voxpop.tables.streams import name_streams

_SAMPLE = 500

_ID = re.compile(r"(?i)(^|[\W_])(id|uid|device|account|session)$|(?-i:[a-z]I[Dd]$)")


def with_advice(error: NoTableError, sheet: Sheet, chosen: Mapping[str, str]) -> NoTableError:
    """With the command or option that would read the sheet, if its columns suggest one."""
    timed, advice = "time" in name_streams(sheet.headings, chosen), ""
    if timed and {"text", "headline"} & set(map(plain, sheet.headings)):
        advice = worded("If it holds dated news, give it to `voxpop news` with --texts.")
    elif holds_streams(sheet.head(_SAMPLE), chosen, wanted=True):
        advice = worded("If it holds streams, `voxpop fuse` reads it as it is.")
    elif hinted := hint(sheet, chosen):
        advice, error.may_be_wide = hinted, hinted.kind == "may be wide"
    error.remedy = f"{error.remedy} {advice}".strip()
    return error


def as_baskets(sheet: Sheet | InputError, path: Path) -> NoTableError | None:
    """The error for a file with a basket of items to a line."""
    if isinstance(sheet, InputError) or not sheet.source.separator:
        return None
    if len(sheet.headings) > 1 and not sheet.overlong:
        return None
    # Prose has uneven lines too, but its phrases do not come again and again.
    items = pl.concat(sheet.head(_SAMPLE).cells.get_columns()).drop_nulls()
    items = items.filter(items != "")
    items = items.str.split(" ").explode() if len(sheet.headings) == 1 else items
    if 3 * items.n_unique() > len(items) or not holds_baskets(path):
        return None
    rule = "This looks like baskets of items, and not like a table."
    return NoTableError(rule, worded("Use `voxpop mine rules`."), file=str(path))


def is_own_output(sheet: Sheet) -> bool:
    """Whether `forecast` wrote this, so that reading it back would count the crowd twice."""
    has = set(sheet.headings)
    pooled = "forecasters" in has and ("probability" in has or {"value", "low", "high"} <= has)
    return "forecaster" not in has and (pooled or {"place", "probability", "top"} <= has)


def holds_streams(sheet: Sheet, chosen: Mapping[str, str], wanted: bool) -> bool:
    """Whether a sheet is numbers over time. Unless they are `wanted`, it must be nothing else."""
    headings = [heading for heading in sheet.headings if heading]
    named = name_streams(headings, chosen)
    rest = [heading for heading in headings if heading not in named.values()]
    claimed = {name for heading in rest for name in name_columns([heading], chosen, "")}
    if "time" not in named or claimed & {"question", "forecaster"}:
        return False
    if "stream" in named:
        return True
    rows = sheet.rows(Log())
    others = [name for name in rows.columns[:-1] if name not in named.values()]
    text = text_columns(rows.select(others))
    if wanted or len(text) == len(others):
        return len(text) < len(others)
    # A log of events has text or ids, and many rows at one time.
    logged = (
        text or any(map(_ID.search, others)) or rows.select(named.values()).is_duplicated().any()
    )
    return not logged and not claimed & {*OPINIONS.values(), "outcome"} - {"value"}


def kind_of_telemetry(sheet: Sheet, chosen: Mapping[str, str]) -> str | None:
    """Events, players, or neither, as for forecasts that have a misnamed column."""
    meant = {name for h in filter(None, sheet.headings) for name in name_columns([h], chosen, "")}
    asks = "question" in chosen or {"question", "questionid", "qid"} & {*map(plain, sheet.headings)}
    if (asks or meant & {"probability", "odds", "quantile", "ballot"}) and "player" not in chosen:
        return None
    if holds_events(sheet, chosen):
        return "events"
    return "players" if holds_players(sheet, chosen) and not sheet.cells.is_empty() else None
