"""What the options for reading and selecting let a mining verb see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import polars as pl

from voxpop.display.sections import Section
from voxpop.errors import InputError, NothingLeft
from voxpop.jobs.mining import cleaning
from voxpop.jobs.mining.cleaning import as_events
from voxpop.notes import Note, Notes, worded
from voxpop.options import Options, Source, checked, for_reading
from voxpop.pipeline.result import Result
from voxpop.pipeline.selection import Excluded, moments
from voxpop.readers import expand, read
from voxpop.readers.choices import Choices
from voxpop.readers.reading import accounts
from voxpop.readers.row_filter import RowFilter
from voxpop.readers.telemetry.reading import TelemetryReader
from voxpop.readers.telemetry.sheets import for_crowds
from voxpop.tables import sql
from voxpop.tables.diagnostics import Log
from voxpop.tables.events import SCHEMA
from voxpop.tables.stand_ins import as_ids

_OF_CROWDS = ("outcomes", "questions", "payout")


@dataclass(frozen=True)
class Telemetry:
    """Events from before `end`, in no order, and a row for each player. Either may be None."""

    events: pl.LazyFrame | None
    players: pl.DataFrame | None
    end: datetime | None
    seed: int
    inputs: tuple[str, ...]
    # Steps add to these as they go.
    notes: Notes

    @classmethod
    def of(cls, source: Source, options: Options) -> Self:
        given = checked(options, "mine")
        if isinstance(source, cls):
            return replace(source, notes=Notes(source.notes))
        as_of, since = moments(given)
        events, players, notes = _read(source, given)
        if events is None and (as_of or since):
            raise InputError(
                worded(
                    "--{name} needs events, and a table of players has none.",
                    name="as-of" if as_of else "since",
                ),
                "Leave it out.",
            )
        if events is not None:
            events = events if as_of is None else events.filter(pl.col("time") < as_of)
            events = events if since is None else events.filter(pl.col("time") >= since)
        if "exclude" in given:
            excluded = Excluded(as_ids(Excluded.of(given["exclude"]).names))
            events, players = _without(events, players, excluded, notes)
        if where := given.get("where"):
            events, players = _matching(events, players, where, notes)
        if players is not None and players.is_empty():
            raise NothingLeft(
                "No player is left to use.", worded("Check the file, --where and --exclude.")
            )
        if events is not None:
            events, last = cleaning.without_strays(events, notes)
            if last is None:
                remedy = worded("Check the file, --as-of, --since, --where and --exclude.")
                raise NothingLeft("No event is left to use.", remedy)
            events = cleaning.in_one_currency(events, notes)
            as_of = as_of or last + timedelta(microseconds=1)
        further = [given.get("outcomes"), given.get("questions")]
        further += filter(_is_file, [given.get("exclude")])
        inputs = tuple(str(path) for one in (source, *further) for path in expand(one))
        return cls(events, players, as_of, given.get("seed", 0), inputs, notes)

    def result(
        self,
        title: str,
        table: pl.DataFrame,
        describe: Callable[[], list[Section]],
        **parts: pl.DataFrame,
    ) -> Result:
        notes, inputs = self.notes, self.inputs
        return Result(
            title=title, table=table, notes=notes, parts=parts, inputs=inputs, describe=describe
        )


def _is_file(exclude: Source) -> bool:
    return not isinstance(exclude, list | tuple | set | None)


def _read(source: Source, given: Options) -> tuple[pl.LazyFrame | None, pl.DataFrame | None, Notes]:
    chosen = {name.strip().lower(): text for name, text in (given.get("columns") or {}).items()}
    chosen |= {"player": player} if (player := given.get("id")) else {}
    reading, log = for_reading(given), Log(given.get("strict", False))
    log.excluded = accounts(given["exclude"]).to_list() if "exclude" in given else []
    try:
        reader = TelemetryReader(Choices(reading | {"columns": chosen}, log))
        events, players = reader.read(source)
    except InputError:
        if not (tests := sql.tests_of(given.get("where"))):
            raise
        # The fault may lie in rows that are not wanted.
        log = Log(log.strict, excluded=log.excluded)
        reader = TelemetryReader(Choices(reading | {"columns": chosen}, log, RowFilter(tests)))
        events, players = reader.read(source)
    notes = Notes(log.notes)
    if events is None and reader.crowds:
        reading["columns"] = for_crowds(chosen)
        data = read(reader.crowds, **reading)
        notes += data.notes
        events = _timed(as_events(data), notes)
    elif unused := [name for name in _OF_CROWDS if name in given]:
        rule = worded(
            "--{unused} is for trades and forecasts, and none are being read.", unused=unused[0]
        )
        raise InputError(rule, "Leave it out.")
    elif unknown := sorted(chosen.keys() - SCHEMA.keys()):
        raise InputError(
            worded("--column does not take {names} for events.", names=unknown),
            f"Before the = goes one of {', '.join(SCHEMA)}.",
        )
    elif reader.crowds:
        notes.add("assumed", "Used the events, and not the trades or forecasts beside them.")
    if events is None and players is None:
        raise InputError(
            " ".join(["There are no events and no players here.", *notes]),
            "Give the columns player and time, a row per player, or timed trades or forecasts.",
        )
    return events, players, notes


def _timed(events: pl.LazyFrame | None, notes: Notes) -> pl.LazyFrame | None:
    if events is None:
        return None
    rows = events.collect()
    known = rows.drop_nulls(["player", "time"])
    notes.tally("left out", "Left out {n:row} with no time or no name.", len(rows) - len(known))
    if known.is_empty():
        return None
    notes.add("assumed", "Each trade, forecast and ballot was read as an event.")
    return known.lazy()


def _without(
    events: pl.LazyFrame | None, players: pl.DataFrame | None, excluded: Excluded, notes: Notes
) -> tuple[pl.LazyFrame | None, pl.DataFrame | None]:
    names = [table.lazy().select("player") for table in (events, players) if table is not None]
    accounts, absent = excluded.among(pl.concat(names), "player")
    notes += [Note("left out", "Left out {accounts:excluded account}.", accounts=accounts), *absent]
    kept = excluded.keeps("player")
    return (
        None if events is None else events.filter(kept),
        None if players is None else players.filter(kept),
    )


def _matching(
    events: pl.LazyFrame | None, players: pl.DataFrame | None, where: str, notes: Notes
) -> tuple[pl.LazyFrame | None, pl.DataFrame | None]:
    """A test of the players' own columns picks players, and any other picks events."""
    theirs = [] if players is None else players.columns
    logged = [] if events is None else events.collect_schema().names()
    used = set(sql.columns_of(where, [*logged, *theirs]).values())
    notes.add("unused", "Kept only what matches {where}.", where=where)
    if players is not None and used <= set(theirs):
        players = players.filter(sql.matches(players, where))
        kept = pl.col("player").is_in(players["player"].implode())
        return None if events is None else events.filter(kept), players
    assert events is not None
    if players is not None and (more := sorted(used.difference(logged))):
        events = events.join(players.lazy().select("player", *more), "player", "left")
    return sql.lazily_matching(events, where).select(logged), players
