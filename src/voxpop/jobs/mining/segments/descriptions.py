"""Each segment's name and description, from the traits that set it apart."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from voxpop.jobs.mining.segments.clusters import Axis
from voxpop.jobs.mining.traits import FLAG, is_share, words, written
from voxpop.kernels.arrays import FloatArray, IntArray

# What to call the low and the high end of a trait.
ENDS = {
    "days_active": ("few days played", "many days played"),
    "play_hours": ("little play", "heavy play"),
    "sessions_per_day": ("few sessions a day", "many sessions a day"),
    "session_minutes": ("short sessions", "long sessions"),
    "recency_days": ("seen lately", "long gone"),
}
# A segment differs in a trait if its mean is this many standard deviations from everyone's.
DIFFERS, MOST_TOLD = 0.3, 4


def profiles(
    table: pl.DataFrame, axes: Sequence[Axis], x: FloatArray, labels: IntArray
) -> pl.DataFrame:
    """`segment, trait, typical, overall, difference`, with each segment's most telling first.

    Figures are medians, but means for shares and flags. The difference is in standard deviations.
    """
    names = [axis.name for axis in axes]
    typical = [pl.col(n).mean() if is_share(n) else pl.col(n).median() for n in names]
    traits = table.select(names)
    each = traits.with_columns(segment=labels + 1).group_by("segment").agg(typical).sort("segment")
    sizes, present = np.bincount(labels), each["segment"].to_numpy() - 1
    found = []
    for name, column, overall in zip(names, x.T, traits.select(typical).row(0), strict=True):
        gap = np.bincount(labels, column)[present] / sizes[present] - column.mean()
        # What players do says more of them than what they do not.
        lack = (gap < 0) & name.startswith(("share:", "value:"))
        found.append(
            each.select(
                "segment",
                trait=pl.lit(name),
                typical=pl.col(name).round_sig_figs(9),
                overall=pl.lit(overall, pl.Float64).round_sig_figs(9),
                difference=(gap / (column.std() or 1)).round(9),
                telling=np.abs(np.where(lack, gap / 4, gap)).round(9),
            )
        )
    order = pl.concat(found).sort("segment", "telling", "trait", descending=[False, True, False])
    return order.drop("telling")


def names(profile: pl.DataFrame, number: int) -> list[str]:
    """Two phrases for each segment, or more where two would not tell it from another."""
    if number == 1:
        return ["all players"]
    phrases = [
        [_phrase(*row) for row in _marked(profile, segment).select("trait", "difference").rows()]
        for segment in range(1, number + 1)
    ]
    found: list[str] = []
    for own in phrases:
        length = 2
        while length < MOST_TOLD and sum({*p[:length]} == {*own[:length]} for p in phrases) > 1:
            length += 1
        name = ", ".join(own[:length]) or "middle of the road"
        found.append(f"{name} ({len(found) + 1})" if name in found else name)
    return found


def description(profile: pl.DataFrame, segment: int) -> str:
    clauses: list[str] = []
    for trait, typical, overall in (
        _marked(profile, segment).select("trait", "typical", "overall").drop_nulls().rows()
    ):
        pair = pl.DataFrame({"x": [typical, overall]})
        own, usual = pair.select(written(pl.col("x"), share=is_share(trait))).to_series()
        if own != usual:
            clauses.append(f"{words(trait)}: {own} ({'' if clauses else 'all players: '}{usual})")
    if not clauses:
        return "Close to the usual player in every way."
    return f"Typical figures are {'; '.join(clauses[:MOST_TOLD])}."


def _marked(profile: pl.DataFrame, segment: int) -> pl.DataFrame:
    return profile.filter(pl.col("difference").abs() >= DIFFERS, segment=segment)


def _phrase(trait: str, difference: float) -> str:
    high, (measure, _, kind) = difference > 0, trait.partition(":")
    if trait in ENDS:
        return ENDS[trait][high]
    if trait.startswith(FLAG):
        return kind if high else f"no {kind}"
    if measure == "share":
        return f"{'much' if high else 'little'} {kind}"
    what = f"{kind} value" if measure == "value" else words(trait)
    return f"{'very ' * (abs(difference) > 1.5)}{'high' if high else 'low'} {what}"
