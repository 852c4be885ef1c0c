"""Who played on which day, and the daily and monthly figures that follow."""

import polars as pl

from voxpop.jobs.mining.feature_loops import opens
from voxpop.jobs.mining.features import Histories
from voxpop.kernels import ragged
from voxpop.tables.schema import TIME


def steps(events: pl.LazyFrame) -> pl.LazyFrame:
    """Events in order, each with the `minutes` until the `next` of its session, if there is one."""
    # Events of one moment go by name, so that the order of a file's rows changes nothing.
    rows = _timed(events.sort("player", "time", "event", "level"))
    return rows.with_columns(
        next=pl.when(~pl.col("opens").shift(-1)).then(pl.col("event").shift(-1))
    )


def _timed(ordered: pl.LazyFrame) -> pl.LazyFrame:
    minutes = pl.col("time").diff().dt.total_microseconds() / 60e6
    return ordered.with_columns(opens=opens(), minutes=pl.when(~opens()).then(minutes).shift(-1))


def player_days(stepped: pl.LazyFrame) -> pl.LazyFrame:
    return stepped.group_by("player", day=pl.col("time").dt.date()).agg(
        events=pl.len().cast(pl.Int64),
        sessions=pl.col("opens").sum().cast(pl.Int64),
        minutes=pl.sum("minutes"),
        value=pl.sum("value"),
    )


def by_period(days: pl.DataFrame, name: str, every: str) -> pl.DataFrame:
    """Players, new players and totals in each period, with zeros where nobody played."""
    period = pl.col("day").dt.truncate(every).alias(name)
    new = pl.col("day") == pl.min("day").over("player")
    totals = (
        days.with_columns(period, new=new)
        .group_by(name)
        .agg(
            pl.n_unique("player").cast(pl.Int64).alias("players"),
            pl.sum("new").cast(pl.Int64).alias("new_players"),
            pl.sum("events", "sessions"),
            pl.sum("minutes", "value").round(6),
        )
    )
    periods = totals.select(pl.date_range(pl.min(name), pl.max(name), every).alias(name))
    return periods.join(totals, name, "left", maintain_order="left").fill_null(0)


def days_of(histories: Histories) -> pl.DataFrame:
    """`player_days`, from events that are in order already."""
    rows = pl.LazyFrame(
        {
            "player": ragged.owners(histories.starts),
            "time": pl.Series(histories.time).cast(TIME),
            "value": pl.Series(histories.value, nan_to_null=True),
        }
    )
    days = player_days(_timed(rows)).collect()
    return days.with_columns(player=histories.players.gather(days["player"]))
