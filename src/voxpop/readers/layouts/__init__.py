"""Publishers' layouts. Each is a module, and one line in the table below."""

from collections.abc import Sequence
from typing import Protocol

from voxpop.options import ReadOptions
from voxpop.readers.layouts import (
    flu_trends,
    football,
    grid,
    ilinet,
    iowa,
    movies,
    platforms,
    preflib,
    tennis,
    tournaments,
    trends,
)
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import Log
from voxpop.tables.schema import Frames


class Layout(Protocol):
    NAME: str
    # In lower case; they tell the header from any title above it.
    HEADINGS: frozenset[str]

    def recognises(self, sheet: Sheet) -> bool: ...

    def read(self, sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
        """Rows with our names and types, and their places, from all sheets in this layout."""


STREAM_LAYOUTS: tuple[Layout, ...] = (ilinet, trends, flu_trends)
LAYOUTS: tuple[Layout, ...] = (
    *STREAM_LAYOUTS,
    *platforms.LAYOUTS,
    *tournaments.LAYOUTS,
    *(football, tennis, movies, iowa, preflib, grid),
)
