"""The columns that the user chose or left out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import some, worded
from voxpop.options import ReadOptions
from voxpop.readers.sheet import Sheet
from voxpop.tables import events, streams
from voxpop.tables.diagnostics import Log
from voxpop.tables.headings import find
from voxpop.tables.schema import TYPES

_NAMES = (*(TYPES | streams.SCHEMA | events.SCHEMA), "ballot")


def chosen_columns(columns: Mapping[str, str] | None) -> dict[str, str]:
    return {name.strip().lower(): heading for name, heading in (columns or {}).items()}


def ignored_columns(ignore: Iterable[str] | None) -> list[str]:
    return [ignore] if isinstance(ignore, str) else list(ignore or ())


@dataclass
class Choices:
    """`chosen` gives the heading for one of our names. All headings that were met are kept."""

    chosen: dict[str, str]
    ignored: list[str]
    _headings: dict[str, None] = field(default_factory=dict)

    @classmethod
    def of(cls, reading: ReadOptions) -> Self:
        chosen = chosen_columns(reading.get("columns"))
        if unknown := [name for name in chosen if name not in _NAMES]:
            rule = worded("--column does not take {names}.", names=unknown)
            raise InputError(rule, f"Before the = goes one of {', '.join(_NAMES)}.")
        return cls(chosen, ignored_columns(reading.get("ignore")))

    def unwanted(self, headings: list[str]) -> list[str]:
        self._headings |= dict.fromkeys(filter(None, headings))
        return [found for name in self.ignored if (found := find(name, headings))]

    def without_ignored(self, sheet: Sheet) -> Sheet:
        if not (unwanted := self.unwanted(sheet.headings)):
            return sheet
        sheet.source.ignored = unwanted
        kept = [i for i, heading in enumerate(sheet.headings) if heading not in unwanted]
        headings = [sheet.headings[i] for i in kept]
        return replace(sheet, headings=headings, cells=sheet.cells[:, kept])

    def without_ignored_streams(self, rows: pl.DataFrame) -> pl.DataFrame:
        """In a long table, --ignore names a stream."""
        names = rows["stream"].unique().sort().to_list() if self.ignored else []
        return rows.filter(~pl.col("stream").is_in(self.unwanted(names)))

    def check_used(
        self, log: Log, flags: Mapping[str, str], *, regions_built_in: bool = False
    ) -> None:
        """`flags` are the options besides --column by which some of our names were chosen."""
        headings = list(self._headings)
        # Publishers' files and tables read before have regions under no heading of the user's.
        built_in = {"region"} if regions_built_in or "region" in headings else set()
        wanted = [(flags.get(n, "column"), h) for n, h in self.chosen.items() if n not in built_in]
        for option, heading in (*wanted, *(("ignore", heading) for heading in self.ignored)):
            if headings and find(heading, headings) is None:
                log.fail(no_such_column(option, heading, headings))


def no_such_column(option: str, name: str, headings: Sequence[str]) -> InputError:
    rule = worded(
        '--{option} names "{name}", but there is no such column.', option=option, name=name
    )
    return InputError(rule, f"The columns are {some(headings, 12)}.")
