"""Events and players among other tables."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from voxpop.errors import InputError
from voxpop.readers.collected import Collected
from voxpop.readers.column_report import entries, note_examples
from voxpop.readers.sheet import Sheet
from voxpop.readers.telemetry.rows import events_of, joined_players, players_of
from voxpop.readers.telemetry.sheets import layout_of
from voxpop.tables.diagnostics import PLACE, Log, Source
from voxpop.tables.events import Events
from voxpop.tables.model import Data


@dataclass
class BesideForecasts:
    """Takes sheets that are open already, and joins them as `mine` does."""

    log: Log
    _events: list[pl.LazyFrame] = field(default_factory=list)
    _players: list[pl.DataFrame] = field(default_factory=list)

    def add(self, sheet: Sheet, kind: str, collected: Collected, *, needed: bool) -> None:
        """A fault in a sheet that is not `needed` only leaves it out, with a note."""
        # Each sheet stops at its first fault, so that it is kept whole or not at all.
        usual = self.log.go_on, self.log.tolerant
        self.log.go_on = self.log.tolerant = False
        try:
            read = events_of if kind == "events" else players_of
            rows = read(sheet, sheet.chosen, self.log, sheet.reading)
        except InputError as error:
            if needed:
                raise
            self.log.note(
                "left out",
                "Left out a table of {kind}, which forecasts do not need. {error}",
                kind=kind,
                error=error,
            )
            return
        finally:
            self.log.go_on, self.log.tolerant = usual
        if kind == "events":
            self._events.append(rows.drop(PLACE).lazy())
        else:
            self._players.append(rows)
        layout = layout_of(sheet)
        collected.files.append((sheet.source.name, layout, kind, rows.height))
        if layout == "voxpop":
            note_examples(sheet.head(1).rows(Log()), rows, sheet.source)
            collected.columns += entries(sheet)

    def add_read(self, item: Data | Events) -> None:
        events = item.events if isinstance(item, Data) else item
        self._events += [] if events is None else [events.lazy]
        if isinstance(item, Data) and item.players is not None:
            sheet = Sheet.of(item.players, Source("the players"))
            self._players.append(players_of(sheet, {}, self.log, {}))

    def tables(self, *, needed: bool) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self._events:
            events = pl.concat(self._events, how="diagonal_relaxed")
            found["events"] = Events.trusted(events, self.log.notes)
        try:
            if self._players:
                found["players"] = joined_players(self._players, self.log)
        except InputError as error:
            if needed:
                raise
            self.log.note(
                "left out", "Left out the players, whom forecasts do not need. {error}", error=error
            )
        return found
