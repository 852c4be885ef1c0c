"""Each player's strangeness, with the signs behind it in words."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from voxpop.jobs.mining.anomalies.signs import Sign
from voxpop.jobs.mining.traits import written
from voxpop.kernels.arrays import FloatArray

# A score of LEAD is worth a look. A sign of CLEAR is named beside the strongest.
LEAD, CLEAR, FAINT = 4.0, 2.0, 1.0
MOST_REASONS = 3


def screen(players: pl.Series, signs: Iterable[Sign]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`player, score, reason, lead`, strangest first, and every clear sign of each lead.

    Signs of one family say the same thing, so only the strongest of each counts.
    """
    about: list[tuple[str, str, float, bool]] = []
    strongest: dict[str, FloatArray] = {}
    for sign in signs:
        best = strongest.setdefault(sign.family, np.zeros((3, len(players))))
        stronger = sign.z > best[0]
        np.copyto(best[0], sign.z, where=stronger)
        np.copyto(best[1], sign.value, where=stronger)
        np.copyto(best[2], len(about), where=stronger)
        about.append((sign.family, sign.what, sign.usual, sign.share))
    z, value, which = np.stack([*strongest.values()] or [np.zeros((3, len(players)))], axis=1)
    # Past 3 a sign grows slowly, so that several together outweigh one wild figure.
    z = np.minimum(z, 3) + 3 * np.log(np.maximum(z, 3) / 3)
    score = np.sqrt((z * z).sum(axis=0))
    row, family = np.nonzero(((z >= CLEAR) | ((z == z.max(axis=0)) & (z >= FAINT))).T)
    schema = {"sign": pl.String, "measure": pl.String, "usual": pl.Float64, "share": pl.Boolean}
    labels = pl.DataFrame(about, schema, orient="row").with_columns(usually=_written("usual"))
    found = (
        labels[which[family, row].astype(int)]
        .with_columns(row=row, strength=z[family, row], value=value[family, row])
        .sort("row", "strength", descending=[False, True], maintain_order=True)
    )
    table = pl.DataFrame({"player": players, "score": score, "lead": score >= LEAD})
    evidence = table[found["row"]].hstack(found).filter("lead")
    table = table.select("player", "score", _reasons(found, len(table)), "lead")
    table, evidence = (
        rows.sort("score", descending=True, maintain_order=True) for rows in (table, evidence)
    )
    return table, evidence.select("player", "sign", "measure", "value", "usual", "strength")


def _reasons(found: pl.DataFrame, players: int) -> pl.Expr:
    clause = pl.format("{} ({}: {}, usually {})", "sign", "measure", _written("value"), "usually")
    said = (
        found.select("row", clause=clause)
        .group_by("row", maintain_order=True)
        .agg(pl.col("clause").head(MOST_REASONS))
    )
    text = pl.repeat(None, players, dtype=pl.String, eager=True)
    text = text.scatter(said["row"], said["clause"].list.join("; "))
    opening = pl.when("lead").then(pl.lit("Worth a look: ")).otherwise(pl.lit("A weak sign: "))
    return (opening + pl.lit(text) + ".").fill_null("Nothing stands out.").alias("reason")


def _written(name: str) -> pl.Expr:
    number = pl.col(name)
    percent = written(pl.when("share").then(number).fill_nan(None), share=True)
    return percent.fill_null(written(number))
