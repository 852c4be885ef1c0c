"""One source's rows, parted into the tables that they hold."""

import polars as pl

from voxpop.tables.diagnostics import PLACE
from voxpop.tables.facts import further
from voxpop.tables.schema import COLUMNS, OPINIONS, Frames, complete


def split(frame: pl.DataFrame, kind: str) -> Frames:
    """Move results, and what describes a question, out of a table of forecasts or outcomes."""
    tables: Frames = {}
    if kind == "questions":
        return {kind: frame}
    about = [name for name in COLUMNS["questions"][1:] if name in frame]
    # These may describe the forecaster or the row instead.
    doubtful: list[str] = [name for name in ("group", "weight") if name in about]
    if kind == "outcomes":
        about, doubtful = about + further(frame), doubtful + further(frame)
    about = [name for name in about if name not in doubtful or _one_per_question(frame, name)]
    if about:
        tables["questions"] = complete(_distinct(frame, about), "questions")
        frame = frame.drop(about)
    if kind in OPINIONS and "resolution" in frame:
        results = [name for name in ("resolution", "resolved_at") if name in frame]
        outcomes = _distinct(frame, results).rename({"resolution": "outcome"})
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
