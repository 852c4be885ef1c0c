"""The ballots that count: each player's latest, and those carried over."""

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import Notes, count, some, worded
from voxpop.timeline.cutoffs import CLOSE

BALLOT, PICK = ["question", "forecaster"], ["question", "outcome"]


def standing(
    ballots: pl.DataFrame, record: pl.DataFrame, carry_over: bool, notes: Notes
) -> pl.DataFrame:
    """One ballot for each player and contest."""
    latest = _latest(ballots)
    return pl.concat([latest, _carried(ballots, latest, record, notes)]) if carry_over else latest


def field(ballots: pl.DataFrame, record: pl.DataFrame) -> pl.DataFrame:
    """`question, outcome` of each contest's entrants: its options, else everyone picked."""
    picked = ballots.select(PICK).unique()
    declared = record.select("question", outcome="options").drop_nulls()
    declared = declared.join(picked, "question", "semi")
    return pl.concat([declared.explode("outcome"), picked.join(declared, "question", "anti")])


def _latest(ballots: pl.DataFrame) -> pl.DataFrame:
    time = pl.col("time")
    if ballots["time"].null_count() == len(ballots):
        return ballots
    return ballots.filter(time.eq_missing(time.max().over(BALLOT)))


def _carried(
    ballots: pl.DataFrame, latest: pl.DataFrame, record: pl.DataFrame, notes: Notes
) -> pl.DataFrame:
    """The last contest's ballots of those who skipped each one, less entrants not in its field."""
    order = ["_close", "_last"]
    contests = (
        latest.group_by("question")
        .agg(_last=pl.col("time").max())
        .join(record.select("question", _close=CLOSE), "question")
        .sort(order, nulls_last=True)
        .with_columns(_level=pl.len().over(order) > 1)
    )
    if level := contests.filter("_level")["question"].sort().to_list():
        problem = f"Nothing puts {count(len(level), 'contest')} in order ({some(level)})"
        if len(level) == len(contests):
            raise InputError(
                worded("{problem}, as --carry-over needs.", problem=problem),
                "Give each its closed_at.",
            )
        notes.add(
            "caution", "{problem}, so no ballot was carried into or out of them.", problem=problem
        )
    steps = contests.select("_last", _next="question", question=pl.col("question").shift()).filter(
        ~contests["_level"] & ~contests["_level"].shift(fill_value=True)
    )
    # A ballot cast after a contest's own last one would be news from its future.
    cast = ballots.join(steps, "question").filter(
        (pl.col("time") <= pl.col("_last")).fill_null(True)
    )
    carried = (
        _latest(cast)
        .with_columns(question="_next", time="_last")
        .join(latest, BALLOT, "anti")
        .join(field(latest, record), PICK, "semi")
    )
    notes.add("assumed", "Carried over {n:ballot}.", n=carried.n_unique(BALLOT))
    return carried.select(ballots.columns)
