"""Makes a log fit to mine: wrong clocks, mixed currencies, and a crowd's rows as events."""

from datetime import datetime, timedelta

import polars as pl

from voxpop.notes import Notes, some
from voxpop.tables import Data
from voxpop.tables.events import canonical
from voxpop.tables.stand_ins import as_ids

# A few events this far from all the others were dated by a wrong clock.
FAR, FEW = timedelta(days=60), 0.002


def without_strays(events: pl.LazyFrame, notes: Notes) -> tuple[pl.LazyFrame, datetime | None]:
    """The events without those far off in time, and the time of the last one."""
    day, time = pl.col("day"), pl.col("time")
    each = events.group_by(day=time.dt.date()).agg(pl.len(), first=time.min(), last=time.max())
    days = each.collect(engine="streaming").sort(day)
    spells = days.group_by((day.diff() > FAR).fill_null(False).cum_sum(), maintain_order=True).agg(
        pl.col("len").cast(pl.Int64).sum(), pl.min("first"), pl.max("last")
    )
    main = spells.filter(pl.col("len") >= min(FEW, 1 / max(len(spells), 1)) * pl.sum("len"))
    if main.is_empty():
        return events, None
    first, last = main["first"][0], main["last"][-1]
    if strays := int(spells.filter(~pl.col("first").is_between(first, last))["len"].sum()):
        notes.add(
            "left out",
            "Left out {n:event} dated over {days} days outside the rest ({first:%Y-%m-%d} to "
            "{last:%Y-%m-%d}), as from a wrong clock.",
            n=strays,
            days=FAR.days,
            first=first,
            last=last,
        )
        events = events.filter(time.is_between(first, last))
    return events, last


def in_one_currency(events: pl.LazyFrame, notes: Notes) -> pl.LazyFrame:
    """The events with no value where it is money of another currency than the commonest."""
    if events.collect_schema().get("currency") != pl.String:
        return events
    currency = pl.col("currency")
    paid = events.filter(pl.col("value").is_not_null() & currency.str.contains("^[A-Z]{3}$"))
    counts = paid.group_by(currency).len().collect(engine="streaming")
    if len(counts) < 2:
        return events
    main, *others = counts.sort("len", "currency", descending=[True, False])["currency"]
    left = int(counts.filter(currency != main)["len"].sum())
    notes.add(
        "assumed",
        "Values are in {main}, and {n:payment} in {names} count without one. To sum them all, "
        "convert them and leave out the column currency.",
        main=main,
        n=left,
        names=some(others),
    )
    return events.with_columns(
        value=pl.when(~currency.is_in(others).fill_null(False)).then("value")
    )


def as_events(data: Data) -> pl.LazyFrame | None:
    """The timed rows of named people. A trade's value is the money that changed hands."""
    who = {"player": pl.col("forecaster"), "time": pl.col("time"), "question": pl.col("question")}
    parts = [
        table.table.select(**who).unique().with_columns(event=pl.lit(event))
        for table, event in (
            (data.forecasts, "forecast"),
            (data.estimates, "estimate"),
            (data.ballots, "ballot"),
        )
        if table
    ]
    if data.trades:
        side = pl.when(pl.col("shares") < 0).then(pl.lit("sell")).otherwise(pl.lit("buy"))
        money = (pl.col("shares") * pl.col("price")).abs()
        parts.append(data.trades.table.select(**who, event=pl.coalesce("kind", side), value=money))
    if not parts:
        return None
    rows = pl.concat(parts, how="diagonal")
    rows = rows.with_columns(as_ids(rows["player"]))
    if (topics := data.questions.table.select("question", "topic"))["topic"].count():
        rows = rows.join(topics, "question", "left")
    return canonical(rows.lazy())
