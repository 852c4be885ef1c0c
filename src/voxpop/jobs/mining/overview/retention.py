"""Who comes back: each player's record, the curve over days, and cohorts."""

from datetime import datetime

import polars as pl

from voxpop.jobs.mining.overview import rates
from voxpop.jobs.mining.overview.digest import Digest

DAYS = (1, 7, 30)
RETAINED = [f"retention_day_{day}" for day in DAYS]
MOST_WEEKS = 26


def records(digest: Digest, end: datetime, pays: bool) -> pl.DataFrame:
    """A row per player. Retention is null until that day is over, so it is never guessed."""
    age = (pl.col("day") - pl.min("day").over("player")).dt.total_days()
    totals = (
        digest.days.with_columns(age=age)
        .group_by("player")
        .agg(
            pl.len().alias("days_played"),
            pl.sum("sessions", "events"),
            pl.sum("minutes").round(6).alias("minutes_played"),
            *(
                (pl.col("age") == day).any().alias(name)
                for day, name in zip(DAYS, RETAINED, strict=True)
            ),
        )
    )
    table = digest.players.join(totals, "player", maintain_order="left").with_columns(
        pl.when(_seen_for(end) >= day).then(name) for day, name in zip(DAYS, RETAINED, strict=True)
    )
    if not pays:
        return table
    paying = pl.col("first_paid").is_not_null()
    return table.with_columns(
        paying=paying,
        spend_per_payer=pl.when(paying).then("spend"),
        days_to_first_payment=(pl.col("first_paid") - pl.col("first")).dt.total_seconds() / 86_400,
    )


def curve(days: pl.DataFrame, players: pl.DataFrame, end: datetime) -> pl.DataFrame:
    """`group, day, retention, low, high, players`: the share who play so long after joining."""
    known = players.select("player", "group", "first", seen=_seen_for(end).clip(0, DAYS[-1]))
    age = (pl.col("day") - pl.col("first").dt.date()).dt.total_days()
    back = days.join(known, "player").with_columns(day=age).filter(pl.col("day") <= pl.col("seen"))
    could = (
        known.group_by("group", "seen")
        .len()
        .join(pl.select(day=pl.int_range(1, DAYS[-1] + 1)), how="cross")
        .filter(pl.col("day") <= pl.col("seen"))
        .group_by("group", "day")
        .agg(players=pl.sum("len"))
    )
    table = could.join(back.group_by("group", "day").len(), ["group", "day"], "left")
    share = rates.share_of(pl.col("len").fill_null(0), pl.col("players"), "retention")
    return table.select("group", "day", *share, "players").sort("group", "day")


def cohorts(players: pl.DataFrame) -> pl.DataFrame:
    """Retention by the week in which players were first seen, or by month in a long log."""
    weeks = players["first"].dt.truncate("1w").n_unique()
    cohort = pl.col("first").dt.date().dt.truncate("1w" if weeks <= MOST_WEEKS else "1mo")
    return shares_by(players, cohort.alias("cohort")).sort("cohort")


def shares_by(players: pl.DataFrame, key: pl.Expr) -> pl.DataFrame:
    flags = [
        name
        for name in (*RETAINED, "paying")
        if players.get_column(name, default=pl.Series()).count()
    ]
    columns = (column for flag in flags for column in rates.share(flag))
    return players.group_by(key).agg(pl.len().alias("players"), *columns)


def _seen_for(end: datetime) -> pl.Expr:
    """How many whole days have passed since the one on which a player was first seen."""
    return (pl.lit(end.date()) - pl.col("first").dt.date()).dt.total_days() - 1
