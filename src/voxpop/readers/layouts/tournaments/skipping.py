"""Leaves rows out, with a note that counts them."""

import polars as pl

from voxpop.notes import count
from voxpop.tables.diagnostics import Log


def without(rows: pl.DataFrame, unwanted: pl.Expr, reason: str, log: Log) -> pl.DataFrame:
    mask = rows.with_columns(_unwanted=unwanted.fill_null(False))["_unwanted"]
    if not mask.any():
        return rows
    log.note(
        "left out",
        "Left out {rows} {reason} {place}.",
        rows=count(int(mask.sum()), "row"),
        reason=reason,
        place=log.first(rows.filter(mask)),
    )
    return rows.filter(~mask)
