"""The columns that the user chose or left out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import some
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
    def of(cls, columns: Mapping[str, str], ignore: Iterable[str]) -> Self:
        chosen = chosen_columns(columns)
        if unknown := [name for name in chosen if name not in _NAMES]:
            rule = f"--column does not take {some(unknown)}."
            raise InputError(rule, f"Before the = goes one of {', '.join(_NAMES)}.")
        return cls(chosen, ignored_columns(ignore))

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

    def check_used(self, log: Log, *, regions_built_in: bool) -> None:
        headings = list(self._headings)
        chosen = [heading for name, heading in self.chosen.items() if name != "region"]
        # Publishers' files and tables read before have regions under no heading of the user's.
        built_in = regions_built_in or "region" in headings
        by = [self.chosen["region"]] if "region" in self.chosen and not built_in else []
        for option, wanted in (("--column", chosen), ("--by", by), ("--ignore", self.ignored)):
            for heading in wanted:
                if headings and find(heading, headings) is None:
                    rule = f'{option} names "{heading}", but there is no such column.'
                    log.fail(InputError(rule, f"The columns are {some(headings, 12)}."))
