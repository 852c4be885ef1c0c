"""What describes a question: moving it out of other tables, and what a pool may learn from."""

from collections.abc import Iterable

import polars as pl

from voxpop.tables.diagnostics import HEADING, PLACE, Log, Source
from voxpop.tables.frames import as_text
from voxpop.tables.headings import plain
from voxpop.tables.numbers import read_numbers, refuse_unclear
from voxpop.tables.schema import (
    COLUMNS,
    NON_RUNNERS,
    OPINIONS,
    TIES,
    TRADES_ONLY,
    TYPES,
    Frames,
    complete,
)

PAYOUT = "payout"


def further(frame: pl.DataFrame) -> list[str]:
    return [
        name
        for name in frame.columns
        if name in TRADES_ONLY or name not in (*TYPES, PLACE, HEADING)
    ]


def facts_of(questions: pl.DataFrame) -> tuple[str, ...]:
    """The columns that are facts, provided that they did not sit beside results."""
    return tuple(name for name in further(questions) if plain(name) != PAYOUT)


def plain_numbers(
    frame: pl.DataFrame, names: Iterable[str], source: Source, log: Log, decimal: str | None
) -> pl.DataFrame:
    """Those of these text columns that hold only numbers, written as 1234.5 and null if blank."""
    for name in (name for name in names if frame[name].dtype == pl.String):
        read = read_numbers(frame[name], decimal, wary=source.separator == ";")
        number = read["number"]
        if read["blank"].all() or not (read["blank"] | number.is_finite().fill_null(False)).all():
            continue
        # A heading may hold anything, so it cannot be a field in the error's template.
        source.headings["cell"] = name
        refuse_unclear(frame.with_columns(frame[name].alias("cell")), read, "cell", log)
        # What is plain already stays as written: 07 may be an id.
        same = (frame[name].cast(pl.Float64, strict=False) == number).fill_null(False)
        frame = frame.with_columns(frame[name].zip_with(same, as_text(number)))
    return frame


def split(frame: pl.DataFrame, kind: str) -> Frames:
    """Move results, and what describes a question, out of a table of forecasts or outcomes."""
    tables: Frames = {}
    if kind == "questions":
        return {kind: frame}
    about = [name for name in (*COLUMNS["questions"][1:], NON_RUNNERS) if name in frame]
    # These may describe the forecaster or the row instead.
    doubtful: list[str] = [name for name in ("group", "weight") if name in about]
    if kind == "outcomes":
        more = [name for name in further(frame) if name not in about]
        about, doubtful = about + more, doubtful + more
    about = [name for name in about if name not in doubtful or _one_per_question(frame, name)]
    if about:
        tables["questions"] = complete(_distinct(frame, about), "questions")
        frame = frame.drop(about)
    if kind in OPINIONS and "resolution" in frame:
        results = [name for name in ("resolution", "resolved_at", *TIES) if name in frame]
        outcomes = _distinct(frame, results).rename({"resolution": "outcome", **TIES}, strict=False)
        tables["outcomes"] = complete(outcomes, "outcomes")
        frame = frame.drop(results)
    return {kind: frame, **tables}


def _one_per_question(frame: pl.DataFrame, name: str) -> bool:
    if frame[name].dtype == pl.Object:
        return False
    pairs = frame[["question", name]].drop_nulls().unique()
    return pairs["question"].n_unique() == pairs.height


def _distinct(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    rows = frame[["question", *names, PLACE]]
    return rows.unique(["question", *names], keep="first", maintain_order=True)
