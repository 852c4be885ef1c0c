"""A simulated Pick Six game: races, a crowd that picks their first six, and a bookmaker."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from voxpop.evaluation.picks import PLACES
from voxpop.samples.crowd import numbered

START = datetime(2022, 3, 6, 12, tzinfo=UTC)
RETIREMENTS, MARGIN = 0.25, 0.2


def pick_six(
    races: int = 48, players: int = 200, *, drivers: int = 22, still_open: int = 1, seed: int = 0
) -> dict[str, pl.DataFrame]:
    """Ballots, odds and outcomes.

    Each driver has a pace that drifts. Races follow it by Plackett-Luce, but some cars retire.
    The bookmaker sees the pace through noise, and the players see only the earlier results.
    """
    rng = np.random.default_rng(seed)
    pace = rng.normal(0, 1.5, drivers) + rng.normal(0, 0.15, (races, drivers)).cumsum(axis=0)
    run = pace + rng.gumbel(size=pace.shape)
    run = np.where(rng.random(pace.shape) < RETIREMENTS, -100 - rng.random(pace.shape), run)
    belief = np.exp(0.9 * (pace + rng.normal(0, 0.6, pace.shape)))
    belief /= belief.sum(axis=1, keepdims=True)

    race, driver = np.divmod(np.arange(pace.size), drivers)
    names = numbered("driver ", drivers)
    entries = pl.DataFrame(
        {
            "question": numbered("sim-race-", races).gather(race),
            "outcome": names.gather(driver),
            "rank": (-run).argsort(axis=1).argsort(axis=1).ravel() + 1,
            "resolved_at": pl.Series([START + timedelta(weeks=2 * n) for n in range(races)]).gather(
                race
            ),
        }
    )
    odds = entries.select(
        "question",
        forecaster=pl.lit("sim-bookmaker"),
        time=pl.col("resolved_at") - timedelta(days=1),
        outcome="outcome",
        odds=pl.Series((1 / (belief.ravel() * (1 + MARGIN))).clip(1.05, 1000).round(2)),
    )
    resolved = pl.lit(pl.Series(race < races - still_open))
    outcomes = entries.select(
        "question",
        pl.when(resolved).then(pl.col("outcome", "rank", "resolved_at")),
        title="Simulated race " + pl.col("question").str.strip_prefix("sim-race-"),
        options=pl.lit("|".join(names)),
        closed_at=pl.col("resolved_at") - timedelta(hours=2),
    ).unique(maintain_order=True)
    return {"ballots": crowd(entries, players, seed=seed), "odds": odds, "outcomes": outcomes}


def crowd(results: pl.DataFrame, players: int = 200, *, seed: int = 0) -> pl.DataFrame:
    """Simulated ballots on the races in `question, outcome, rank, resolved_at`.

    Of a race, players know only who starts. They rate drivers by earlier results, each with a
    memory, favourites and a carelessness of their own, and they skip some races.
    """
    rng = np.random.default_rng([seed, 1])
    memory = 1 - 1 / (1 + rng.lognormal(1.5, 0.8, (players, 1)))
    noise, keenness = rng.lognormal(-1.3, 0.6, (players, 1)), rng.uniform(0.5, 1, players)
    names, drivers = numbered("sim-", players), results["outcome"].unique().sort()
    liking = rng.normal(0, 0.5, (players, len(drivers))) * noise
    earned, started = np.zeros_like(liking), np.zeros_like(liking)
    ballots = []
    for race in results.sort("resolved_at", "question", "outcome").partition_by("question"):
        field = drivers.search_sorted(race["outcome"]).to_numpy()
        form = (earned[:, field] + 0.2) / (started[:, field] + 1)
        seen = form + liking[:, field] + noise * rng.normal(size=form.shape)
        playing = np.flatnonzero(rng.random(players) < keenness)
        picks = (-seen[playing]).argsort(axis=1)[:, :PLACES]
        ballot, place = np.divmod(np.arange(picks.size), picks.shape[1])
        early = pl.Series(rng.integers(24, 96, len(playing))[ballot]) * 3_600_000_000
        ballots.append(
            pl.select(
                question=pl.lit(race["question"][0]),
                forecaster=names.gather(playing[ballot]),
                time=pl.lit(race["resolved_at"][0]) - early.cast(pl.Duration("us")),
                rank=pl.Series(place + 1),
                outcome=race["outcome"].gather(picks.ravel()),
            )
        )
        merit = np.log(np.maximum(10 / race["rank"].fill_null(10).to_numpy(), 1))
        earned[:, field] = earned[:, field] * memory + merit
        started[:, field] = started[:, field] * memory + 1
    return pl.concat(ballots)
