"""The rows of a sheet of events or of players."""

from collections.abc import Mapping

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import some
from voxpop.readers.columns import checked_rows
from voxpop.readers.sheet import Sheet
from voxpop.readers.telemetry.sheets import EXPORTS
from voxpop.tables import events
from voxpop.tables.cells import Spelling
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.headings import find, plain


def events_of(
    sheet: Sheet, chosen: Mapping[str, str], log: Log, spelling: Spelling
) -> pl.DataFrame:
    """A sheet's events, with their places."""
    rows = checked_rows(sheet, log)
    for export in EXPORTS:
        if export.recognises(sheet):
            rows = export.flattened(rows, log)
    named = events.name_log(rows.columns[:-1], chosen)
    for name in ("event", "value"):
        if name in named and name not in chosen and name not in plain(named[name]):
            log.note(f'column "{named[name]}" was read as the {name}.', sheet.source.name)
    return events.parse_events(rows, named, sheet.source, log, spelling)


def players_of(
    sheet: Sheet, chosen: Mapping[str, str], log: Log, spelling: Spelling
) -> pl.DataFrame:
    """A sheet's players, with their places."""
    rows = checked_rows(sheet, log)
    named = events.name_events(rows.columns[:-1], chosen)
    own = find("id", rows.columns) or find("forecaster", rows.columns)
    heading = named.get("player", own)
    # An account may have several characters.
    if own and "player" not in chosen and plain(heading or "").startswith("account"):
        heading = own
    if {"time", "event"} <= named.keys() and events.are_times(rows[named["time"]]):
        if heading is None or ("player" not in named and rows[heading].is_duplicated().any()):
            rule = (
                f"This looks like a log, but none of {some(rows.columns[:-1], 12)} is the player."
            )
            raise InputError(rule, "Name that column with --id.", file=sheet.source.name)
        why = "read as a table of players, since none comes twice. If it is a log, add --column"
        log.note(f'{why} time="{named["time"]}".', sheet.source.name)
    return each_once(events.parse_players(rows, heading, sheet.source, log, spelling), log)


def each_once(players: pl.DataFrame, log: Log) -> pl.DataFrame:
    if players["player"].is_unique().all():
        return players
    distinct = players.unique(pl.exclude(PLACE), keep="first", maintain_order=True)
    if len(distinct) < len(players):
        log.note(f"Left out {len(players) - len(distinct):,} of the players' rows, as repeats.")
    again = distinct.select("player", PLACE, other=pl.first(PLACE).over("player"))
    log.refuse(
        again.filter(pl.col(PLACE) != pl.col("other")),
        'The player "{player}" has another row at {other}',
        "If these are events, add --column time=HEADING. Else name the players' column with --id.",
        "player",
    )
    return distinct.unique("player", keep="first", maintain_order=True)
