"""Any sources, read for their events and their players."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import some
from voxpop.readers.formats.files import may_be_table, open_sheets, sheets_in
from voxpop.readers.formats.paths import expand, files_of, is_path, listed
from voxpop.readers.layouts import LAYOUTS
from voxpop.readers.sheet import NoTableError, Sheet
from voxpop.readers.telemetry import large, sheets
from voxpop.readers.telemetry.nested import with_json
from voxpop.readers.telemetry.rows import each_once, events_of, players_of
from voxpop.tables.cells import Spelling
from voxpop.tables.diagnostics import PLACE, Log, Source
from voxpop.tables.events import SCHEMA, Events
from voxpop.tables.frames import to_polars
from voxpop.tables.headings import KNOWN, find, kind_of, name_columns, plain
from voxpop.tables.model import Data, Table

# How the results of `mine` begin. Found in a folder, they must not become features.
_RESULTS = ("player,probability", "player,segment", "player,score,reason", "player,value")


@dataclass
class TelemetryReader:
    """`crowds` gathers the sources that hold other tables, such as trades and forecasts."""

    log: Log
    spelling: Spelling
    chosen: Mapping[str, str]
    ignored: list[str]
    crowds: list[Any] = field(default_factory=list)
    _events: list[pl.LazyFrame] = field(default_factory=list)
    _players: list[pl.DataFrame] = field(default_factory=list)
    _headings: dict[str, None] = field(default_factory=dict)
    _large: bool = False
    _listed: list[Sheet] = field(default_factory=list)
    _logged: set[frozenset[str]] = field(default_factory=set)

    def read(self, source: Any) -> tuple[pl.LazyFrame | None, pl.DataFrame | None]:
        self._large = sum(path.stat().st_size for path in expand(source)) >= large.LARGE
        files: dict[Path, tuple[Path, bool]] = {}
        for item in listed(source):
            if not is_path(item):
                self._add_object(item)
                continue
            for path, named in files_of(item).items():
                files[path.resolve()] = path, named or files.get(path.resolve(), (0, False))[1]
        for path, named in files.values():
            self._add_file(path, named)
        self._add_listed()
        if self._events or not self.crowds:
            self._check_options_were_used()
        events = pl.concat(self._events, how="diagonal_relaxed") if self._events else None
        return events, self._joined_players()

    def _add_object(self, item: Any) -> None:
        if isinstance(item, Events):
            self._headings |= dict.fromkeys(item.lazy.collect_schema())
            unwanted = self._unwanted(item.lazy.collect_schema()).difference(SCHEMA)
            self._events.append(item.lazy.drop(unwanted))
        elif isinstance(item, Data | Table):
            self.crowds.append(item)
            for note in item.notes:
                self.log.note(note)
            for part in (getattr(item, "events", None), getattr(item, "players", None)):
                if part is not None:
                    self._add_object(part)
        elif not (isinstance(item, pl.LazyFrame) and self._add_scan(item, "the frame")):
            self._add_sheet(
                Sheet.of(to_polars(with_json(item)), Source("the frame")), item, named=True
            )

    def _add_file(self, path: Path, named: bool) -> None:
        if not named and not may_be_table(path.name):
            self.log.note("skipped, as not a known table.", str(path))
            return
        for sheet in self._sheets(path):
            if isinstance(sheet, NoTableError) and not named:
                self.log.note(f"skipped, as not a known table. {sheet.rule}", str(path))
            elif isinstance(sheet, InputError):
                raise sheet
            else:
                self._add_sheet(sheet, path, named)

    def _sheets(self, path: Path) -> Iterator[Sheet | InputError]:
        known = KNOWN | sheets.HEADINGS | {plain(heading) for heading in self.chosen.values()}
        start = large.head(path) if self._large else b""
        if start.startswith(b"PAR1"):
            # The ordinary reading names the damage.
            with suppress(pl.exceptions.PolarsError):
                if self._add_scan(pl.scan_parquet(path.resolve(), glob=False), str(path)):
                    return
        elif start and b"\0" not in start:
            first = sheets_in(start, str(path), known)[0]
            lined = isinstance(first, Sheet) and first.source.unit == "line" and len(first.lines)
            if isinstance(first, Sheet) and lined and sheets.holds_events(first, self.chosen):
                above = first.lines[0] - 1 if first.source.separator else 0
                for piece, passed in large.pieces(path, above):
                    for part in sheets_in(piece, str(path), known):
                        yield _further_down(part, passed)
                return
        yield from open_sheets(path, known)

    def _add_scan(self, rows: pl.LazyFrame, name: str) -> bool:
        headings = rows.collect_schema().names()
        rows = rows.drop(self._unwanted(headings))
        start = Sheet.of(rows.head(10_000).collect(), Source(name))
        if not sheets.holds_events(start, self.chosen) or sheets.layout_of(start) != "voxpop":
            return False
        if (events := large.scanned(rows, self.chosen, name, self.log)) is not None:
            self._headings |= dict.fromkeys(headings)
            self._events.append(events)
        return events is not None

    def _add_sheet(self, sheet: Sheet, item: Any, named: bool) -> None:
        self._headings |= dict.fromkeys(filter(None, sheet.headings))
        unwanted = self._unwanted(sheet.headings)
        kept = [i for i, heading in enumerate(sheet.headings) if heading not in unwanted]
        if not kept:
            raise InputError(
                "No column is left to read.", "Check --ignore.", file=sheet.source.name
            )
        sheet = replace(
            sheet, headings=[sheet.headings[i] for i in kept], cells=sheet.cells[:, kept]
        )
        if sheets.holds_events(sheet, self.chosen):
            self._add_log(sheet)
        elif self._is_crowd(sheet, named):
            if not any(item is other for other in self.crowds):
                self.crowds.append(item)
        elif not named and ",".join(sheet.headings).startswith(_RESULTS):
            why = "skipped, as voxpop's own result. To read it, name it."
            self.log.note(why, sheet.source.name)
        elif named or sheets.holds_players(sheet, self.chosen):
            self._listed.append(sheet)
        else:
            self.log.note("skipped, as neither events nor players.", sheet.source.name)

    def _add_log(self, sheet: Sheet) -> None:
        rows = events_of(sheet, self.chosen, self.log, self.spelling).drop(PLACE)
        self._headings |= dict.fromkeys(rows.columns)
        self._logged.add(frozenset(sheet.headings))
        rows = rows.drop(self._unwanted(rows.columns).difference(SCHEMA))
        self._events.append(large.packed(rows) if self._large else rows.lazy())

    def _add_listed(self) -> None:
        """One day's file may name each player once, and yet be part of a log."""
        alike: dict[frozenset[str], list[Sheet]] = {}
        for sheet in self._listed:
            alike.setdefault(frozenset(sheet.headings), []).append(sheet)
        for headings, group in alike.items():
            logged = headings in self._logged or sheets.are_one_log(group, self.chosen)
            for sheet in group:
                if logged:
                    self._add_log(sheet)
                else:
                    rows = players_of(sheet, self.chosen, self.log, self.spelling)
                    self._players.append(rows)

    def _is_crowd(self, sheet: Sheet, given: bool) -> bool:
        if sheets.is_nameless_log(sheet.headings, self.chosen):
            return False
        if sheets.holds_opinions(sheet.headings, self.chosen):
            return not (given and sheets.lists_players(sheet, self.chosen))
        if "player" in self.chosen or sheets.holds_players(sheet, self.chosen):
            return False
        named = name_columns(list(filter(None, sheet.headings)), self.chosen, sheet.source.name)
        return bool(kind_of(named)) or any(layout.recognises(sheet) for layout in LAYOUTS)

    def _unwanted(self, headings: Iterable[str]) -> set[str]:
        return {found for name in self.ignored if (found := find(name, list(headings)))}

    def _check_options_were_used(self) -> None:
        headings = list(self._headings)
        options = {"--id" if name == "player" else "--column": h for name, h in self.chosen.items()}
        for option, heading in (*options.items(), *(("--ignore", h) for h in self.ignored)):
            if headings and find(heading, headings) is None:
                rule = f'{option} names "{heading}", but there is no such column.'
                raise InputError(rule, f"The columns are {some(headings, 12)}.")

    def _joined_players(self) -> pl.DataFrame | None:
        """Tables with the same columns hold more players, and others more about the same ones."""
        alike: dict[frozenset[str], list[pl.DataFrame]] = {}
        for table in self._players:
            alike.setdefault(frozenset(table.columns), []).append(table)
        joined = None
        for tables in alike.values():
            table = each_once(pl.concat(tables, how="diagonal_relaxed"), self.log).drop(PLACE)
            if joined is not None and (
                shared := sorted({*table.columns} & {*joined.columns} - {"player"})
            ):
                raise InputError(
                    f"Two tables of players both have {some(shared)}, but differ in other columns.",
                    "Give them the same columns, or different ones.",
                )
            joined = (
                table
                if joined is None
                else joined.join(
                    table, "player", "full", coalesce=True, maintain_order="left_right"
                )
            )
        return joined


def _further_down(part: Sheet | InputError, lines: int) -> Sheet | InputError:
    if isinstance(part, InputError):
        part.line = part.line and part.line + lines
        return part
    return replace(part, lines=part.lines + lines, overlong=[n + lines for n in part.overlong])
