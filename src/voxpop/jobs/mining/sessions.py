"""Sessions: runs of a player's events with no long pause."""

from datetime import timedelta

import polars as pl

# A longer pause than this ends a session.
GAP = timedelta(minutes=30)


def opens() -> pl.Expr:
    """Whether an event begins a session, among events in order of player and time."""
    player = pl.col("player")
    return ((player != player.shift()) | (pl.col("time").diff() > GAP)).fill_null(True)


def numbered(events: pl.LazyFrame) -> pl.LazyFrame:
    """The events by player and time, with a `session` number that no two sessions share."""
    return events.sort("player", "time").with_columns(session=opens().cum_sum())
