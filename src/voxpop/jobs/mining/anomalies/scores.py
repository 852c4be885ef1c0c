"""The signs of a bot or a gold farmer, and each player's score by them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from voxpop.jobs.mining.features import Plan
from voxpop.jobs.mining.traits import COLUMN, is_share, values, words, written
from voxpop.kernels.arrays import FloatArray

CLOCK, STAMINA, PACE = "round-the-clock play", "long hours", "inhuman pace"
TIMING, NARROW = "machine-like timing", "one-sided behaviour"
GAINS, LOPSIDED = "outsize values", "out of proportion"
# A record of this many events, or of this many sessions, is half believed.
EVENTS, SESSIONS = 30, 10
# The usual player is worked out from at most about this many.
SAMPLE = 100_000

# A score of LEAD is worth a look. A sign of CLEAR is named beside the strongest.
LEAD, CLEAR, FAINT = 4.0, 2.0, 1.0
MOST_REASONS = 3


@dataclass(frozen=True)
class Sign:
    """`z` is how many spreads `value` lies from `usual`, on the side that suggests a machine."""

    family: str
    what: str
    value: FloatArray
    usual: float
    z: FloatArray
    share: bool = False


def of_events(table: pl.DataFrame, plan: Plan) -> Iterator[Sign]:
    events, sessions, days = (values(table, n) for n in ("events", "sessions", "days_active"))
    by_events, by_sessions = events / (events + EVENTS), sessions / (sessions + SESSIONS)
    gaps = events - sessions
    # A few even gaps come by chance, and look as extreme as any machine's.
    by_gaps = (gaps / (gaps + EVENTS)) ** 2

    def sign(
        family: str,
        name: str,
        scaled: FloatArray,
        least: float,
        trust: FloatArray = by_events,
        value: FloatArray | None = None,
    ) -> Sign:
        """`least` is the smallest spread, so that a uniform crowd makes no trifle a sign."""
        value = values(table, name) if value is None else value
        # Most players of most games barely play, and are no yardstick for those who do.
        peers = _sample((trust >= min(0.4, np.quantile(trust, 0.8))) & np.isfinite(scaled))
        if not len(peers):
            return Sign(family, name, value, np.nan, np.zeros(len(value)))
        middle, spread = _yardstick(scaled[peers])
        z = np.nan_to_num((scaled - middle) / max(spread, least) * np.sqrt(trust))
        return Sign(family, words(name), value, float(np.median(value[peers])), z, is_share(name))

    def log(name: str, offset: float = 0) -> FloatArray:
        return np.log(values(table, name) + offset)

    yield sign(CLOCK, "hours_covered_per_day", log("hours_covered_per_day", 1), 0.2)
    # Two to the power of the entropy is the number of hours that even play would fill.
    hours = 2 ** values(table, "hour_entropy")
    yield sign(CLOCK, "hours of the clock in regular use", hours, 2.5, by_sessions, hours)
    yield sign(STAMINA, "hours_per_day", log("hours_per_day", 0.5), 0.3)
    yield sign(STAMINA, "longest_session_minutes", log("longest_session_minutes", 30), 0.4)
    yield sign(PACE, "events per day played", np.log(events / days), 0.5, value=events / days)
    yield sign(PACE, "gap_seconds", -log("gap_seconds"), 0.4, by_gaps)
    yield sign(TIMING, "gap_variation", -log("gap_variation", 0.05), 0.12, by_gaps)
    for name in plan.names:
        measure, _, kind = name.partition(":")
        if measure == "share":
            angle = np.arcsin(np.sqrt(values(table, name)))
            yield sign(NARROW, name, angle, 0.15)
        elif measure == "value" or (name == "value_total" and len(plan.kinds) == 1):
            daily = np.abs(values(table, name)) / days
            what = f"value of {kind} per day played" if kind else "value per day played"
            yield sign(GAINS, what, np.log(np.where(daily > 0, daily, np.nan)), 0.7, value=daily)


def of_columns(table: pl.DataFrame, names: Sequence[str]) -> Iterator[Sign]:
    """What the columns mean is unknown, so the sign is much of one thing and little of the rest.

    A keen human is high on everything, and a bot only on what it was built for.
    """
    found = []
    for name in (name for name in names if name.startswith(COLUMN)):
        value = values(table, name)
        known = value[_sample(np.isfinite(value))]
        if len(known) and np.ptp(known):
            # The root tames a long tail, where a logarithm would hide it.
            middle, spread = _yardstick(_root(known))
            z = np.nan_to_num((_root(value) - middle) / (spread or np.std(_root(known))))
            found.append((name, value, float(np.median(known)), z))
    total = sum(np.clip(z, -2, 2) for *_, z in found)
    for name, value, usual, z in found:
        rest = (total - np.clip(z, -2, 2)) / max(len(found) - 1, 4)
        # Being low on the rest adds to an excess, but makes none.
        yield Sign(LOPSIDED, words(name), value, usual, np.where(z > 0, z - rest, 0))


def _root(x: FloatArray) -> FloatArray:
    return np.copysign(np.sqrt(np.abs(x)), x)


def _sample(marked: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(marked)
    return rows[:: 1 + len(rows) // SAMPLE]


def _yardstick(x: FloatArray) -> tuple[float, float]:
    """The median, and a spread from the values above it: for a normal, the standard deviation.

    So where most players have 0, as with spending, the spread is that of the few who do not.
    """
    middle = float(np.median(x))
    above = x[x > middle] - middle
    return middle, float(np.quantile(above, 0.8) / 1.2816) if len(above) >= 5 else 0.0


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
