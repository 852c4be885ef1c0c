"""The tables that a reading has taken in, and their joining into `Data`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from voxpop.errors import InputError, NothingLeft
from voxpop.notes import some, worded
from voxpop.options import ReadOptions
from voxpop.readers.choices import Choices
from voxpop.readers.column_report import KEPT, Entry, unused_columns
from voxpop.readers.sheet import Sheet
from voxpop.tables import streams
from voxpop.tables.assemble import assemble
from voxpop.tables.diagnostics import Log, Source
from voxpop.tables.facts import facts_of, split
from voxpop.tables.model import ACCOUNT, FILES, TABLES, Data, Table
from voxpop.tables.schema import COLUMNS, OPINIONS, Frames, complete

NO_STREAMS = ("There is no stream to read.", "Give a column time, and columns of numbers.")


@dataclass
class Collected:
    log: Log
    choices: Choices
    files: list[tuple[Any, ...]] = field(default_factory=list)
    columns: list[Entry] = field(default_factory=list)
    _parts: list[Frames] = field(default_factory=list)
    _earlier: list[Data] = field(default_factory=list)
    _not_facts: set[str] = field(default_factory=set)

    @property
    def kinds(self) -> set[str]:
        return {kind for part in self._parts for kind in part}

    @property
    def has_crowd(self) -> bool:
        return not self.kinds.isdisjoint(OPINIONS)

    def add(self, tables: Frames, facts: Iterable[str] = ()) -> None:
        if "streams" in tables:
            tables["streams"] = self.choices.without_ignored_streams(tables["streams"])
        self._parts.append(tables)
        if "questions" in tables:
            self._not_facts |= set(tables["questions"].columns).difference(facts)

    def keep(self, tables: Frames, layout: str, facts: Iterable[str] = ()) -> None:
        """Add tables, and list the files that they came from."""
        self.add(tables, facts)
        sizes = [(kind, self.log.rows_by_source(frame)) for kind, frame in tables.items()]
        rows = [(file, layout, kind, n) for kind, files in sizes for file, n in files.items()]
        self.files += sorted(rows, key=lambda row: row[0])

    def add_table(self, table: Table) -> None:
        self.keep(self._checked(table), "voxpop", table.facts)

    def add_data(self, data: Data, *, only_beside: bool) -> None:
        """Add what was read before, or only the questions and outcomes of it."""
        self._earlier.append(data)
        self.files += data.files.rows()
        self.columns += data.columns.rows()
        for kind in ("questions", "outcomes") if only_beside else (*COLUMNS, "streams"):
            if (table := getattr(data, kind)) is not None:
                self.add(self._checked(table), table.facts)

    def _checked(self, table: Table) -> Frames:
        """A table's cells are parsed already, but it has yet to meet the other tables."""
        sheet = self.choices.without_ignored(Sheet.of(table.table, Source(f"the {table.kind}")))
        rows = sheet.pick({name: i for i, name in enumerate(sheet.headings) if name}, self.log)
        if table.kind == "streams":
            return {"streams": rows}
        needed = ("question", "forecaster", OPINIONS.get(table.kind, "question"))
        if lost := [name for name in needed if name in table.table and name not in rows]:
            raise InputError(
                f"The {table.kind} need {some(lost)}.", worded("Leave out that --ignore.")
            )
        return split(complete(rows, table.kind), table.kind)

    def data(self, reading: ReadOptions, **telemetry: Any) -> Data:
        log, by_region = self.log, "region" in self.choices.chosen
        parts = [part for part in self._parts if "streams" not in part]
        rows = self.choices.rows
        log.tally("left out", "Left out {n:row} by --where.", rows.rows)
        frames = assemble(
            parts, log, reading.get("decimal"), unwanted=rows.unwanted, thinned=rows.thinned
        )
        left_out = pl.concat([*(data.left_out for data in self._earlier), log.left_out()])
        unused = list(dict.fromkeys(heading for _, heading, use, *_ in self.columns if use == KEPT))
        if unused:
            log.keep(unused_columns(unused))
        series = [part["streams"] for part in self._parts if "streams" in part]
        joined = streams.join_streams(series, log, by_region) if series else None
        if not parts and joined is not None and joined.is_empty() and not log.errors:
            log.fail(InputError(*NO_STREAMS))
        opinions = [frames[kind].height for kind in OPINIONS if kind in frames]
        if opinions and not any(opinions) and not log.errors:
            if rows.rows or rows.unwanted:
                raise NothingLeft("No forecast is left to use.", worded("Check --where."))
            why = " ".join(("There is no forecast to read.", *log.notes))
            log.fail(InputError(why, "Add some rows."))
        facts = [name for name in facts_of(frames["questions"]) if name not in self._not_facts]
        if reading.get("market") == "over-under" and not log.errors:
            _check_totals(frames)
        tables: dict[str, Any] = {
            kind: TABLES[kind].trusted(frame, log.notes, facts if kind == "questions" else ())
            for kind, frame in frames.items()
            if frame.height
        }
        files = pl.DataFrame(self.files, schema=FILES, orient="row")
        if joined is not None and joined.height:
            tables["streams"] = streams.Streams.trusted(joined, log.notes).read_from(files)
        columns = pl.DataFrame(self.columns, schema=ACCOUNT, orient="row")
        options = {name: v for data in self._earlier for name, v in data.options.items()}
        return Data(
            **tables,
            **telemetry,
            files=files,
            columns=columns,
            notes=log.notes,
            left_out=left_out,
            tested=rows.settled.union(*(data.tested for data in self._earlier)),
            options=options | self.choices.later,
        )


def _check_totals(frames: Frames) -> None:
    if "odds" not in frames or "over" not in frames["odds"]["outcome"]:
        raise InputError(
            "There are no odds on over or under 2.5 goals.",
            worded("--market is for football-data.co.uk's files that have them, as they are read."),
        )
