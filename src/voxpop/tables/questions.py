"""The rules of the table of questions."""

import polars as pl

from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.repeats import has_repeats
from voxpop.tables.schema import FIELD


def merge_questions(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """One row for each question, from rows that may each say a part of what is known."""
    if not has_repeats(frame, ["question"]):
        return frame
    for name in frame.columns[1:]:
        if name == PLACE:
            continue
        said = pl.DataFrame(
            {"question": frame["question"], "said": frame[name], PLACE: frame[PLACE]}
        )
        said = said.drop_nulls().unique(["question", "said"], keep="first", maintain_order=True)
        said = said.with_columns(other=pl.col(PLACE).first().over("question"), column=pl.lit(name))
        log.refuse(
            said.filter(pl.col(PLACE) != pl.col("other")),
            'Question "{question}" has a different {column} here than at {other}',
            "Make them agree, or leave the column out with --ignore.",
            name,
        )
    return frame.group_by("question", maintain_order=True).agg(pl.all().first(ignore_nulls=True))


def with_fields(frame: pl.DataFrame) -> pl.DataFrame:
    """An open race's entrants are its options, unless those are declared."""
    if FIELD not in frame:
        return frame
    return frame.with_columns(pl.coalesce("options", FIELD)).drop(FIELD)


def check_options(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    options = pl.col("options").list
    frame = log.reject(
        frame,
        options.n_unique() < options.len(),
        'Question "{question}" lists an option twice',
        "List each option once.",
        "options",
    )
    return log.reject(
        frame,
        options.len() <= pl.col("winners").fill_null(1),
        'Question "{question}" has no more options than winners',
        "List the whole field, as in a|b|c.",
        "options",
    )
