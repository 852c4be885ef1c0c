"""The Good Judgment Project's survey forecasts, and its questions in ifps.csv."""

import re
from collections.abc import Sequence

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.columns import named_rows, names_in, without
from voxpop.readers.sheet import Sheet
from voxpop.tables.cells import filled
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.headings import plain
from voxpop.tables.numbers import parse_numbers
from voxpop.tables.schema import TYPES, Frames, complete
from voxpop.tables.times import DAY_END, parse_times

NAME = "Good Judgment"

_SURVEY = {
    **{"ifpid": "question", "userid": "forecaster", "answeroption": "letter", "value": "value"},
    **{"timestamp": "time", "forecastid": "serial", "fcasttype": "action", "ctt": "condition"},
}
_IFPS = {
    **{"ifpid": "question", "qtext": "title", "qtype": "type", "qstatus": "status"},
    **{"datesuspend": "suspended", "datetoclose": "planned", "dateclosed": "ended"},
    **{"outcome": "letter", "options": "listed"},
}
HEADINGS = frozenset({*_SURVEY, *_IFPS} - set(map(plain, TYPES)) - {"timestamp", "userid"})
_WITHDRAWAL = 4
_TYPES = {0.0: "plain", **dict.fromkeys((1.0, 2.0, 3.0, 4.0, 5.0), "conditional"), 6.0: "ordered"}
_FORECAST = ("question", "forecaster", "time")


def recognises(sheet: Sheet) -> bool:
    return _is_survey(sheet) or {"question", "status", "ended", "listed"} <= names_in(sheet, _IFPS)


def _is_survey(sheet: Sheet) -> bool:
    return {"question", "forecaster", "letter", "value", "time"} <= names_in(sheet, _SURVEY)


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """Options are named by their text where ifps.csv gives it, and else by their letters."""
    tables: Frames = {}
    if asked := [_rows(sheet, _IFPS, log) for sheet in sheets if not _is_survey(sheet)]:
        tables |= _questions(pl.concat(asked), log, reading)
    if said := [_rows(sheet, _SURVEY, log) for sheet in sheets if _is_survey(sheet)]:
        rows = _forecasts(pl.concat(said), log, reading)
        if asked:
            fields = tables["questions"].select("question", "options").unique("question")
            rows = _labelled(rows.join(fields, "question", "left", maintain_order="left"), log)
        else:
            log.note("advice", "Give ifps.csv too, for the options' names and what happened.")
            rows = rows.with_columns(outcome="letter")
        tables["forecasts"] = rows.select(
            *_FORECAST, "outcome", "condition", "withdrawn_at", PLACE, probability="value"
        )
    return {kind: complete(table, kind) for kind, table in tables.items()}


def _rows(sheet: Sheet, words: dict[str, str], log: Log) -> pl.DataFrame:
    rows = named_rows(sheet, words, log).select(*words.values(), PLACE)
    return filled(rows, ["question"], log).with_columns(pl.col("letter").str.to_lowercase())


def _questions(rows: pl.DataFrame, log: Log, reading: ReadOptions) -> Frames:
    rows = parse_times(
        rows, ["suspended", "planned", "ended"], log, reading.get("date_order"), "mdy"
    )
    rows = parse_numbers(rows, "type", log, reading.get("decimal"))
    parts = [_options(text or "") for text in rows["listed"]]
    rows = rows.with_columns(
        premise=pl.Series([premise or None for premise, _ in parts], dtype=pl.String),
        options=pl.Series([options or None for _, options in parts], dtype=TYPES["options"]),
    )
    kind = pl.col("type")
    questions = rows.select(
        "question",
        "options",
        PLACE,
        title=pl.concat_str("premise", "title", separator=": ", ignore_nulls=True),
        # The branches of a conditional question are 1132-1, 1132-2 and so on.
        group=pl.col("question").str.replace(r"-\d$", ""),
        # A question is closed on the day of its event, so that day's forecasts may know of it.
        closed_at=pl.min_horizontal(pl.coalesce("suspended", "planned"), "ended"),
        type=kind.replace_strict(_TYPES, default=None, return_dtype=pl.String),
    )
    void = pl.col("status").str.to_lowercase().eq_missing("voided")
    ended = rows.filter(void | pl.col("letter").ne_missing("na") & pl.col("letter").is_not_null())
    ended = _labelled(ended.with_columns(pl.when(~void).then("letter")), log)
    outcomes = ended.select(
        "question",
        PLACE,
        outcome=pl.when(void).then(pl.lit("void")).otherwise("outcome"),
        resolved_at=pl.coalesce("ended", pl.when(void).then("planned")).dt.truncate("1d") + DAY_END,
    )
    return {"questions": questions, "outcomes": outcomes}


def _options(text: str) -> tuple[str, list[str]]:
    """A question's premise, if it is conditional, and its options.

    >>> _options("If it rains :  (a) Yes, (b) No"), _options("(a) 1,000 (a lot), (b) Less")
    (('If it rains', ['yes', 'no']), ('', ['1,000 (a lot)', 'Less']))
    """
    premise, *options = (part.strip(" ,:") for part in re.split(r"(?<!\w)\([a-z]\)", text))
    lower = [option.lower() for option in options]
    if len(set(lower)) < len(lower) or "" in lower:
        return premise, [chr(ord("a") + place) for place in range(len(options))]
    return premise, lower if set(lower) == {"yes", "no"} else options


def _labelled(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    letter, options = pl.col("letter"), pl.col("options")
    place = letter.replace_strict({chr(ord("a") + n): n for n in range(26)}, default=None)
    named = options.list.get(place.cast(pl.Int64), null_on_oob=True)
    rows = rows.with_columns(outcome=pl.when(options.is_null()).then(letter).otherwise(named))
    bad = letter.is_not_null() & pl.col("outcome").is_null()
    rule = 'Question "{question}" has no option "{letter}"'
    return log.reject(rows, bad, rule, "Check its options in ifps.csv.", "letter")


def _forecasts(rows: pl.DataFrame, log: Log, reading: ReadOptions) -> pl.DataFrame:
    rows = parse_times(rows, ["time"], log, reading.get("date_order"), "mdy")
    rows = filled(rows, ["forecaster", "time", "letter"], log)
    for name in ("value", "serial", "action"):
        rows = parse_numbers(rows, name, log, reading.get("decimal"))
    rule, remedy = "{value:g} is not a probability", "Write it from 0 to 1."
    rows = log.reject(rows, ~pl.col("value").is_between(0, 1), rule, remedy, "value")
    serial, total = pl.col("serial"), pl.col("value").sum()
    replaced = (serial < serial.max().over(_FORECAST)).fill_null(False)
    rows = without(rows, replaced, "replaced within the same second", log)

    # A withdrawal repeats the last forecast's numbers, and is no forecast itself.
    withdrawal = pl.col("action").eq_missing(_WITHDRAWAL)
    ends = rows.filter(withdrawal).select(*_FORECAST[:2], withdrawn_at="time").unique()
    rows = without(rows, withdrawal, "that withdraw a forecast", log)
    if not log.strict:
        size = pl.col("size")
        sums = rows.unique([*_FORECAST, "letter"]).group_by(_FORECAST).agg(total, size=pl.len())
        # One side of two is enough, where the other is missing.
        lone = (size == 1) & (size.max().over("question") <= 2)
        off = ((pl.col("value") - 1).abs() > 0.005 * size + 1e-9) & ~lone
        rows = rows.join(sums.select(*_FORECAST, off=off), _FORECAST, maintain_order="left")
        rows = without(rows, pl.col("off"), "of forecasts that do not sum to 1", log)
    return rows.sort("time").join_asof(
        ends.sort("withdrawn_at"),
        left_on="time",
        right_on="withdrawn_at",
        by=_FORECAST[:2],
        strategy="forward",
        check_sortedness=False,
    )
