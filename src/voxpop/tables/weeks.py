"""MMWR weeks, which run from Sunday to Saturday. Week 1 holds the 4th of January."""

import polars as pl

from voxpop.tables.diagnostics import SOURCE, Log
from voxpop.tables.numbers import parse_numbers
from voxpop.tables.schema import TIME


def sunday(time: pl.Expr) -> pl.Expr:
    """The start of the week that holds each time."""
    return time.dt.truncate("1d") - pl.duration(days=time.dt.weekday() % 7)


def parse_weeks(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    """The columns `year` and `week` as a `time`, which is the week's start."""
    for name, least, most in (("year", 1000, 9998), ("week", 1, 53)):
        rows = parse_numbers(rows, name, log, "point")
        valid = pl.col(name).is_between(least, most) & (pl.col(name) % 1 == 0)
        remedy = "Write the year as 2024 and the week as 1 to 53."
        rows = log.reject(rows, ~valid, f"{{{name}:g}} is not a {name}", remedy, name)
    year, week = pl.col("year"), pl.col("week")
    rows = rows.with_columns(year.cast(pl.Int64), week.cast(pl.Int64))
    rows = rows.with_columns(
        time=sunday(pl.date(year, 1, 4).cast(TIME)) + pl.duration(weeks=week - 1)
    )
    # A week belongs to the year of its Wednesday.
    beyond = (pl.col("time") + pl.duration(days=3)).dt.year() != year
    rule, remedy = (
        "{year} has no MMWR week {week}",
        "The week after its 52nd is the next year's 1st.",
    )
    return log.reject(rows, beyond, rule, remedy, "week").drop("year", "week")


def on_same_weeks(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Weekly sources that are dated by different weekdays, all dated by their weeks' Sundays."""
    if frame.select(SOURCE.n_unique()).item() < 2:
        return frame
    time = pl.col("time")
    dates = frame.select("time", source=SOURCE).unique().sort("time")
    sources = dates.group_by("source").agg(
        gap=time.diff().median(), once=sunday(time).n_unique() == pl.len()
    )
    steady = pl.col("once") & (pl.col("gap") == pl.duration(weeks=1))
    days = dates.join(sources.filter(steady), "source").select("source", time - sunday(time))
    if days["source"].n_unique() < 2 or days["time"].n_unique() < 2:
        return frame
    # A source of one date may be the latest week of another.
    weekly = sources.filter(steady | pl.col("gap").is_null())["source"].implode()
    log.note(
        "assumed", "Joined the weekly streams on MMWR weeks, and dated each week by its Sunday."
    )
    return frame.with_columns(pl.when(SOURCE.is_in(weekly)).then(sunday(time)).otherwise(time))
