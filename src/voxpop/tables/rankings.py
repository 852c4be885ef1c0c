"""Whole ballots typed in one cell, as in P=Q>R."""

import polars as pl

from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.frames import as_text


def ranked(rows: pl.DataFrame, places: pl.Expr, tie: str) -> pl.DataFrame:
    """A row for each entrant, from a list of places in which `tie` parts those who share one.

    Two who tie for first both have rank 1, and the next has rank 3.
    """
    rows = rows.with_columns(outcome=places).explode("outcome").drop_nulls("outcome")
    entrants = pl.col("outcome").str.split(tie)
    size = entrants.list.len().cast(pl.Int64)
    rows = rows.with_columns(entrants, rank=(size.cum_sum() - size + 1).over(PLACE))
    return rows.explode("outcome").with_columns(pl.col("outcome").str.strip_chars())


def parse_ballots(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """The column `ballot` as `outcome` and `rank`."""
    frame = log.skip_blanks(frame.with_columns(as_text(frame["ballot"])), "ballot")
    ballot = pl.col("ballot")
    # A column with no sign in it at all is in some other notation.
    bad = ballot.str.contains(r"(^|[>=])\s*($|[>=])") | ~ballot.str.contains("[>=]").any()
    remedy = "Write it as P>Q=R, or give each pick a row with its outcome and rank."
    frame = log.reject(frame, bad, '"{ballot}" is not a ranking', remedy, "ballot")
    return ranked(frame, ballot.str.split(">"), "=").drop("ballot")
