"""A Metaculus export: question_data.csv and forecast_data.csv, zipped or not."""

import ast
import warnings
from collections.abc import Sequence

import numpy as np
import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.columns import named_rows, names_in, without
from voxpop.readers.sheet import Sheet
from voxpop.tables.cells import filled
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.headings import plain
from voxpop.tables.numbers import parse_numbers
from voxpop.tables.schema import TYPES, Frames, complete
from voxpop.tables.times import parse_times

NAME = "Metaculus"
LEVELS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.99)

_QUESTIONS = {
    **{"questionid": "question", "questiontitle": "title", "label": "part", "postid": "group"},
    **{"questiontype": "type", "defaultproject": "topic", "questionweight": "weight"},
    **{"mcoptions": "listed", "mcoptionsall": "ever", "continuousrange": "range"},
    **{"scheduledclosetime": "planned", "actualclosetime": "closed"},
    **{"resolution": "result", "resolutionknowntime": "resolved_at"},
}
_FORECASTS = {
    **{"questionid": "question", "forecasterid": "id", "forecasterusername": "name"},
    **{"forecasteranonymized": "hash", "forecastercount": "crowd"},
    **{"starttime": "time", "endtime": "withdrawn_at", "probabilityyes": "yes"},
    **{"probabilityyespercategory": "shares", "continuouscdf": "cdf"},
}
HEADINGS = frozenset(("questiontitle", "questiontype", "starttime", "endtime", "continuouscdf"))
_BESIDE = (
    *({"scoretype", "coverage"}, {"rootcommentid", "commenttext"}),
    *({"keyfactorid", "questionid"}, {"linkid", "question1id", "question2id"}),
)
_KEPT = ("question", "forecaster", "time", "withdrawn_at", PLACE)


def recognises(sheet: Sheet) -> bool:
    beside = any(words <= set(map(plain, sheet.headings)) for words in _BESIDE)
    return _holds_questions(sheet) or _holds_forecasts(sheet) or beside


def _holds_questions(sheet: Sheet) -> bool:
    return {"question", "type", "planned", "result"} <= names_in(sheet, _QUESTIONS)


def _holds_forecasts(sheet: Sheet) -> bool:
    return {"question", "time", "withdrawn_at", "yes"} <= names_in(sheet, _FORECASTS)


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """People's forecasts on binary, multiple-choice and numeric questions."""
    for sheet in sheets:
        if not (_holds_questions(sheet) or _holds_forecasts(sheet)):
            why = "skipped, as the site's own scores, comments, key factors or links."
            log.note("left out", why, sheet.source.name)
    asked = _questions(_rows(list(filter(_holds_questions, sheets)), _QUESTIONS, log), log, reading)
    said = _said(_rows(list(filter(_holds_forecasts, sheets)), _FORECASTS, log), log, reading)
    about = asked.select("question", "options", "grid").unique("question")
    said = said.join(about, "question", "left", maintain_order="left")
    said = without(
        said, pl.all_horizontal(pl.col("yes", "shares", "cdf").is_null()), "with no forecast", log
    )
    usable = pl.col("yes").is_not_null()
    for given, needed in (("shares", "options"), ("cdf", "grid")):
        usable |= pl.col(given).is_not_null() & pl.col(needed).is_not_null()
    why = "on dates, or on questions whose options or Continuous Range the export does not give"
    said = without(said, ~usable, why, log)
    tables = {
        "forecasts": _probabilities(said, log),
        "estimates": _quantiles(said.drop_nulls(["cdf", "grid"]), log),
        "questions": asked.select(
            "question", "title", "topic", "group", "weight", "options", "closed_at", "type", PLACE
        ),
        "outcomes": _outcomes(asked, log, reading),
    }
    empty = "forecasts" if any(map(_holds_forecasts, sheets)) else "questions"
    kinds = [kind for kind, table in tables.items() if table.height]
    kinds += [empty] * (empty not in kinds and "estimates" not in kinds)
    return {kind: complete(tables[kind], kind) for kind in kinds}


def _rows(sheets: list[Sheet], words: dict[str, str], log: Log) -> pl.DataFrame:
    none = pl.DataFrame(schema={**dict.fromkeys(words.values(), pl.String), PLACE: pl.Int64})
    parts = (named_rows(sheet, words, log).select(none.columns) for sheet in sheets)
    return filled(pl.concat([none, *parts]), ["question"], log)


def _questions(rows: pl.DataFrame, log: Log, reading: ReadOptions) -> pl.DataFrame:
    rows = parse_times(rows, ["planned", "closed", "resolved_at"], log, reading.get("date_order"))
    rows = parse_numbers(rows, "weight", log, reading.get("decimal"))
    log.tally(
        "assumed", "Gave a weight of 1 to {n:question} that had none.", (rows["weight"] <= 0).sum()
    )
    listed = rows["ever"].fill_null(rows["listed"])
    kind = pl.col("type").str.to_lowercase()
    return rows.with_columns(
        pl.when(pl.col("weight") > 0).then("weight"),
        kind,
        title=pl.concat_str("title", "part", separator=": ", ignore_nulls=True),
        options=pl.Series(list(map(_labels, listed)), dtype=TYPES["options"]),
        grid=pl.when(kind.is_in(["numeric", "discrete"])).then(_numbers("range")),
        closed_at=pl.coalesce("closed", "planned"),
    )


def _labels(text: str | None) -> list[str] | None:
    """The site writes lists as Python prints them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            labels = ast.literal_eval(text or "")
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None
    return [str(label).strip() for label in labels] if isinstance(labels, list) else None


def _numbers(name: str) -> pl.Expr:
    text = pl.col(name).str.replace_all(r"np\.float64|[\[\]() ]", "")
    return text.str.split(",").cast(pl.List(pl.Float64), strict=False)


def _outcomes(asked: pl.DataFrame, log: Log, reading: ReadOptions) -> pl.DataFrame:
    rows, result = (
        asked.drop_nulls("result").filter(pl.col("type").ne_missing("date")),
        pl.col("result"),
    )
    lower = result.str.to_lowercase()
    beyond = lower.is_in(["above_upper_bound", "below_lower_bound"])
    log.tally(
        "assumed",
        "Took as void {n:question} that resolved outside the range.",
        rows.filter(beyond).height,
    )
    void = beyond | lower.is_in(["annulled", "ambiguous"])
    numeric = pl.col("type").is_in(["numeric", "discrete"]).fill_null(False)
    label = pl.when(pl.col("type") == "binary").then(lower).when(~numeric).then(result)
    rows = rows.with_columns(
        outcome=pl.when(void).then(pl.lit("void")).otherwise(label),
        result=pl.when(numeric & ~void).then(result),
    )
    rows = parse_numbers(rows, "result", log, reading.get("decimal"))
    return rows.select("question", "outcome", "resolved_at", PLACE, value="result")


def _said(rows: pl.DataFrame, log: Log, reading: ReadOptions) -> pl.DataFrame:
    pooled = pl.coalesce("id", "hash").is_null() | pl.col("crowd").is_not_null()
    rows = without(rows, pooled, "of the site's own aggregates", log)
    rows = parse_times(rows, ["time", "withdrawn_at"], log, reading.get("date_order"))
    rows = parse_numbers(filled(rows, ["time"], log), "yes", log, reading.get("decimal"))
    rows = rows.with_columns(forecaster=pl.coalesce("name", "id", "hash"))
    # A forecast also ends when the next one starts, and that is no withdrawal.
    following = pl.col("time").shift(-1).over("question", "forecaster", order_by="time")
    withdrawn = following.is_null() | (pl.col("withdrawn_at") < following)
    return rows.with_columns(
        _numbers("shares"), _numbers("cdf"), pl.when(withdrawn).then("withdrawn_at")
    )


def _probabilities(said: pl.DataFrame, log: Log) -> pl.DataFrame:
    many = said.filter(pl.col("yes").is_null()).drop_nulls(["shares", "options"])
    uneven = pl.col("shares").list.len() != pl.col("options").list.len()
    rule = 'Question "{question}" does not have as many options as there are probabilities here'
    many = log.reject(many, uneven, rule, "Export it again.", "shares")
    # An option that had not yet been added has no probability.
    many = many.explode("shares", "options").drop_nulls("shares")
    rows = pl.concat(
        [
            said.drop_nulls("yes").select(*_KEPT, outcome=pl.lit("yes"), probability="yes"),
            many.select(*_KEPT, outcome="options", probability="shares"),
        ]
    )
    bad = ~pl.col("probability").is_between(0, 1)
    return log.reject(rows, bad, "{probability:g} is not a probability", "Export it again.", "")


def _quantiles(said: pl.DataFrame, log: Log) -> pl.DataFrame:
    """The levels that fall within each question's range, whose steps need not be equal."""
    values, sound = np.full((said.height, len(LEVELS)), np.nan), np.zeros(said.height, bool)
    for row, lists in enumerate(zip(said["cdf"], said["grid"], strict=True)):
        cdf, grid = (numbers.to_numpy() for numbers in lists)
        rising = all(len(a) > 1 and (np.diff(a) >= -1e-9).all() for a in (cdf, grid))
        sound[row] = rising and cdf[0] >= 0 and cdf[-1] <= 1 + 1e-9 and np.isfinite(grid).all()
        if sound[row]:
            along = np.interp(LEVELS, cdf, np.linspace(0, 1, len(cdf)), np.nan, np.nan)
            values[row] = np.interp(along, np.linspace(0, 1, len(grid)), grid)
    rows = said.select(_KEPT).with_columns(value=pl.Series(values), sound=pl.Series(sound))
    rule = "This CDF, or its question's range, is not a list of rising numbers"
    rows = log.reject(rows, ~pl.col("sound"), rule, "Export it again.", "cdf").drop("sound")
    few = pl.col("value").arr.to_list().list.eval(pl.element().is_not_nan()).list.sum() < 2
    rows = without(rows, few, "with nearly all their chance outside the question's range", log)
    rows = rows.with_columns(quantile=pl.lit(LEVELS, pl.Array(pl.Float64, len(LEVELS))))
    return rows.explode("value", "quantile").drop_nans("value")
