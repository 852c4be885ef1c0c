"""The signs of a bot or a gold farmer, each as a distance from the usual player."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from voxpop.jobs.mining.features import Plan
from voxpop.jobs.mining.traits import COLUMN, is_share, values, words
from voxpop.kernels.arrays import FloatArray

CLOCK, STAMINA, PACE = "round-the-clock play", "long hours", "inhuman pace"
TIMING, NARROW = "machine-like timing", "one-sided behaviour"
GAINS, LOPSIDED = "outsize values", "out of proportion"
# A record of this many events, or of this many sessions, is half believed.
EVENTS, SESSIONS = 30, 10
# The usual player is worked out from at most about this many.
SAMPLE = 100_000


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
