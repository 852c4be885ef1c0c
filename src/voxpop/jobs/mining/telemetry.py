"""What the options for reading and selecting let a mining verb see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Self, TypedDict

import polars as pl

from voxpop.display.sections import Section
from voxpop.errors import InputError, NothingLeft
from voxpop.jobs.mining import cleaning
from voxpop.jobs.mining.cleaning import as_events
from voxpop.notes import count, some
from voxpop.options import Moment, Source
from voxpop.parallel import Cluster
from voxpop.pipeline import selection
from voxpop.pipeline.result import Result
from voxpop.readers import expand, read
from voxpop.readers.choices import chosen_columns, ignored_columns
from voxpop.readers.telemetry.reading import TelemetryReader
from voxpop.readers.telemetry.sheets import for_crowds
from voxpop.tables import parse_time
from voxpop.tables.cells import Spelling
from voxpop.tables.diagnostics import Log
from voxpop.tables.events import SCHEMA


class TelemetryOptions(TypedDict, total=False):
    outcomes: Source  # These three are for trades and forecasts.
    questions: Source
    payout: float | None
    columns: Mapping[str, str] | None
    id: str | None
    ignore: Sequence[str]
    date_order: str | None
    decimal: str | None
    strict: bool
    where: str | None
    exclude: Source
    as_of: Moment | None
    since: Moment | None
    seed: int
    cluster: Cluster  # See `parts.shared_out`.


_OF_CROWDS = ("outcomes", "questions", "payout")


def checked(options: TelemetryOptions) -> dict[str, Any]:
    """The options that are not None. A misspelt one fails as any keyword would."""
    if unknown := options.keys() - TelemetryOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class Telemetry:
    """Events from before `end`, in no order, and a row for each player. Either may be None."""

    events: pl.LazyFrame | None
    players: pl.DataFrame | None
    end: datetime | None
    seed: int
    inputs: tuple[str, ...]
    # Steps add to these as they go.
    notes: list[str]

    @classmethod
    def of(cls, source: Source, options: TelemetryOptions) -> Self:
        given = checked(options)
        if isinstance(source, cls):
            return replace(source, notes=list(source.notes))
        if (seed := given.get("seed", 0)) < 0:
            raise InputError(f"The seed is {seed}.", "Give a whole number from 0 up.")
        as_of, since = (
            parse_time(given[name], given.get("date_order")) if name in given else None
            for name in ("as_of", "since")
        )
        events, players, notes = _read(source, given)
        if events is None and (as_of or since):
            raise InputError(
                f"--{'as-of' if as_of else 'since'} needs events, and a table of players has none.",
                "Leave it out.",
            )
        if events is not None:
            events = events if as_of is None else events.filter(pl.col("time") < as_of)
            events = events if since is None else events.filter(pl.col("time") >= since)
        if "exclude" in given:
            names = selection.accounts(given["exclude"])
            events, players = _without(events, players, names, notes)
        if "where" in given:
            events, players = _matching(events, players, given["where"], notes)
        if players is not None and players.is_empty():
            raise NothingLeft("No player is left to use.", "Check the file, --where and --exclude.")
        if events is not None:
            events, last = cleaning.without_strays(events, notes)
            if last is None:
                remedy = "Check the file, --as-of, --since, --where and --exclude."
                raise NothingLeft("No event is left to use.", remedy)
            events = cleaning.in_one_currency(events, notes)
            as_of = as_of or last + timedelta(microseconds=1)
        further = [given.get("outcomes"), given.get("questions")]
        further += filter(_is_file, [given.get("exclude")])
        inputs = tuple(str(path) for one in (source, *further) for path in expand(one))
        return cls(events, players, as_of, seed, inputs, notes)

    def result(
        self,
        title: str,
        table: pl.DataFrame,
        describe: Callable[[], list[Section]],
        **parts: pl.DataFrame,
    ) -> Result:
        notes = tuple(dict.fromkeys(self.notes))
        return Result(
            title=title,
            table=table,
            notes=notes,
            parts=parts,
            inputs=self.inputs,
            describe=describe,
        )


def _is_file(exclude: Source) -> bool:
    return not isinstance(exclude, list | tuple | set | None)


def _read(
    source: Source, given: dict[str, Any]
) -> tuple[pl.LazyFrame | None, pl.DataFrame | None, list[str]]:
    chosen = chosen_columns(given.get("columns"))
    chosen |= {"player": given["id"]} if "id" in given else {}
    ignored = ignored_columns(given.get("ignore"))
    log = Log(given.get("strict", False))
    reader = TelemetryReader(
        log, Spelling(given.get("date_order"), given.get("decimal")), chosen, ignored
    )
    events, players = reader.read(source)
    notes = list(log.notes)
    if events is None and reader.crowds:
        names = ("date_order", "decimal", "strict", *_OF_CROWDS)
        same = {name: given[name] for name in names if name in given}
        data = read(reader.crowds, columns=for_crowds(chosen), ignore=ignored, **same)
        notes += data.notes
        events = _timed(as_events(data), notes)
    elif unused := [name for name in _OF_CROWDS if name in given]:
        rule = f"--{unused[0]} is for trades and forecasts, and none are being read."
        raise InputError(rule, "Leave it out.")
    elif unknown := sorted(chosen.keys() - SCHEMA.keys()):
        raise InputError(
            f"--column does not take {some(unknown)} for events.",
            f"Before the = goes one of {', '.join(SCHEMA)}.",
        )
    elif reader.crowds:
        notes.append("Used the events, and not the trades or forecasts beside them.")
    if events is None and players is None:
        raise InputError(
            " ".join(["There are no events and no players here.", *notes]),
            "Give the columns player and time, a row per player, or timed trades or forecasts.",
        )
    return events, players, notes


def _timed(events: pl.LazyFrame | None, notes: list[str]) -> pl.LazyFrame | None:
    if events is None:
        return None
    rows = events.collect()
    known = rows.drop_nulls(["player", "time"])
    if left := len(rows) - len(known):
        notes.append(f"Left out {count(left, 'row')} with no time or no name.")
    if known.is_empty():
        return None
    notes.append("Each trade, forecast and ballot was read as an event.")
    return known.lazy()


def _without(
    events: pl.LazyFrame | None, players: pl.DataFrame | None, names: pl.Series, notes: list[str]
) -> tuple[pl.LazyFrame | None, pl.DataFrame | None]:
    named = pl.col("player").is_in(names.implode())
    tables = [table.lazy() for table in (events, players) if table is not None]
    found = pl.concat(t.select("player").filter(named) for t in tables).unique().collect()["player"]
    notes.append(f"Left out {count(len(found), 'excluded account')}.")
    if unknown := names.filter(~names.is_in(found.implode())).sort().to_list():
        notes.append(f"Found no player {some(unknown)}, named in --exclude.")
    return (
        None if events is None else events.filter(~named),
        None if players is None else players.filter(~named),
    )


def _matching(
    events: pl.LazyFrame | None, players: pl.DataFrame | None, where: str, notes: list[str]
) -> tuple[pl.LazyFrame | None, pl.DataFrame | None]:
    """A test of the players' own columns picks players, and any other picks events."""
    theirs = [] if players is None else players.columns
    logged = [] if events is None else events.collect_schema().names()
    used = set(selection.columns_of(where, [*logged, *theirs]).values())
    notes.append(f"Kept only what matches {where}.")
    if players is not None and used <= set(theirs):
        players = selection.lazily_matching(players.lazy(), where).collect()
        kept = pl.col("player").is_in(players["player"].implode())
        return None if events is None else events.filter(kept), players
    assert events is not None
    if players is not None and (more := sorted(used.difference(logged))):
        events = events.join(players.lazy().select("player", *more), "player", "left")
    return selection.lazily_matching(events, where).select(logged), players
