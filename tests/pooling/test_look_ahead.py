"""No result changes a forecast that was made before it was known, whichever dates are missing."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from builders import day
from polars.testing import assert_frame_equal

import voxpop as vp
from voxpop.pooling.methods import NUMBER_POOLS, PROBABILITY_POOLS

# The share of the questions that have each of `time`, `closed_at` and `resolved_at`.
PATTERNS = [(t, c, r) for t in (0, 1) for c in (0, 1) for r in (0, 1)]
PATTERNS += [(0.7, 1, 1), (1, 1, 0.5), (1, 0, 0.7), (0.7, 0.7, 0.7)]
LABELS = ["a", "b", "c"]


@dataclass(frozen=True)
class World:
    """Times are in days, and NaN where missing. Some questions are the horizons of a group."""

    time: np.ndarray
    closed: np.ndarray
    resolved: np.ndarray
    group: np.ndarray

    @classmethod
    def of(cls, rng, pattern, size):
        group = np.where(rng.random(size) < 0.4, np.arange(size) // 3 * 3, np.arange(size))
        time = np.sort(rng.uniform(0, size / 3, size))
        closed = time + rng.exponential(0.5, size)
        dates = time, closed, closed + rng.exponential(1, size)
        kept = (rng.random(size) < share for share in pattern)
        return cls(*(np.where(k, d, np.nan) for k, d in zip(kept, dates, strict=True)), group)

    @property
    def ids(self):
        return pl.Series("question", [f"q{n:03}" for n in range(len(self.time))])

    def may_teach(self):
        """[i, j] says whether the manual lets question i learn from the result of j."""
        known = np.where(np.isnan(self.resolved), self.closed + 1, self.resolved)
        if np.isnan(known).all():
            known = self.time + 1
        own = self.group[:, None] == self.group
        if np.isnan(known).all():
            return ~own
        untimed = np.isnan(self.time)
        decided = np.where(untimed, np.fmin(self.closed, self.resolved - 1), self.time)
        return (known < decided[:, None]) & ~(own & (untimed[:, None] | np.isnan(self.resolved)))

    def source(self, said, results):
        """`said` has a row for each question, which is its number in the column `n`."""

        def times(days):
            moments = [None if np.isnan(d) else day(d) for d in days]
            return pl.Series(moments, dtype=pl.Datetime("us", "UTC"))

        asked = self.ids.to_frame().with_columns(
            n=np.arange(len(self.time)),
            time=times(self.time),
            closed_at=times(self.closed),
            resolved_at=times(self.resolved),
            group=pl.Series(self.group).cast(pl.String),
        )
        return [
            said.join(asked.select("n", "question", "time"), "n").drop("n"),
            results.join(asked.drop("time"), "n").drop("n"),
        ]


def crowd(rng, kind, size):
    """What was said, and two sets of results that differ on every question."""
    n = np.arange(size)
    rows = pl.DataFrame({"n": n}).join(pl.DataFrame({"forecaster": list("wxyz")}), how="cross")
    if kind == "numbers":
        truth = rng.normal(20, 5, size)
        said = rows.with_columns(value=truth[rows["n"]] + rng.normal(0, 2, len(rows)))
        return said, *(pl.DataFrame({"n": n, "value": truth + shift}) for shift in (0, 9))
    won = rng.integers(0, 3, size)
    # The first forecaster knows something, so that there is something to learn.
    knows = 3 * np.eye(3)[won[rows["n"]]] * (rows["forecaster"] == "w").to_numpy()[:, None]
    strength = np.exp(rng.normal(size=(len(rows), 3)) + knows)
    said = rows.join(pl.DataFrame({"outcome": LABELS}), how="cross")
    if kind == "ballots":
        said = said.with_columns(rank=(-strength).argsort(1).argsort(1).ravel() + 1)
    else:
        said = said.with_columns(probability=(strength / strength.sum(1, keepdims=True)).ravel())
    labels = np.array(LABELS)
    return said, *(pl.DataFrame({"n": n, "outcome": labels[(won + k) % 3]}) for k in (0, 1))


def changed(rng, kind, pattern, size, forecast):
    """Checks the questions that the changed results may not teach; says if any other moved."""
    world = World.of(rng, pattern, size)
    said, results, others = crowd(rng, kind, size)
    may = world.may_teach()
    # Everything that one late question may not know is changed, its own result included.
    late = np.argsort(may.sum(axis=1), kind="stable")[rng.integers(size // 2, size - size // 5)]
    unknown = ~may[late]
    altered = pl.concat([results.filter(~unknown), others.filter(unknown)])
    before, after = (forecast(world.source(said, ended)) for ended in (results, altered))
    safe = pl.col("question").is_in(world.ids.filter(~may[:, unknown].any(axis=1)).implode())
    assert len(before.filter(safe))
    assert_frame_equal(before.filter(safe), after.filter(safe), abs_tol=1e-9, rel_tol=0)
    return not before.equals(after)


@pytest.mark.parametrize("pattern", PATTERNS, ids=str)
@pytest.mark.parametrize(
    ("kind", "pools"), [("probabilities", PROBABILITY_POOLS), ("numbers", NUMBER_POOLS)]
)
def test_no_pool_learns_from_a_result_that_it_could_not_have_known(kind, pools, pattern):
    def forecast(source):
        return vp.backtest(source, methods=list(pools)).forecasts

    rng = np.random.default_rng(PATTERNS.index(pattern))
    assert changed(rng, kind, pattern, 36, forecast)


@pytest.mark.parametrize("pattern", [(1, 1, 0), (0, 0, 1)], ids=str)
def test_nor_do_trees_once_they_have_enough_history_to_grow(pattern):
    def forecast(source):
        return vp.backtest(source, methods="gradient-boosting").forecasts

    assert changed(np.random.default_rng(0), "probabilities", pattern, 120, forecast)


@pytest.mark.parametrize("pattern", PATTERNS, ids=str)
def test_nor_does_the_weighing_of_ballots(pattern):
    def forecast(source):
        return vp.extract(source, ballot_rule="auto,learned").table

    assert changed(np.random.default_rng(PATTERNS.index(pattern)), "ballots", pattern, 24, forecast)


@pytest.mark.parametrize(
    "pattern", [(1, 1, 1), (1, 1, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)], ids=str
)
def test_nor_does_a_bet(pattern):
    def forecast(source):
        said, results = source
        # Books with a margin of 3%, on which no stake is large enough to lose the bankroll.
        odds = said.with_columns(odds=1 / (0.9 * pl.col("probability") + 0.13 / 3))
        bets = vp.bet([odds.drop("probability"), results], backtest=True, cap=0.01).bets
        return bets.select("question", "outcome", "probability").sort("question", "outcome")

    assert changed(np.random.default_rng(0), "probabilities", pattern, 36, forecast)
