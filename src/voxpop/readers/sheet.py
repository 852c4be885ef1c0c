"""A grid of cells under a header, whatever it was read from."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import polars as pl

from voxpop.errors import InputError
from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import PLACE, Log, Source
from voxpop.tables.frames import column_name, tidy
from voxpop.tables.headings import plain

MOST_COLUMNS = 20_000
HEADER_WITHIN = 50

# Our own CSV files put an apostrophe before text that a spreadsheet would run as a formula.
GUARD = r"^'('*[=+\-@\t\r])"
_NUMBER = re.compile(r"\W*[0-9][0-9\W]*")


class NoTableError(InputError):
    """A file that holds none of our tables. It is skipped unless it was named."""

    may_be_wide = False  # If so, the remedy is worth giving even where the file is skipped.


class MaybeWideError(NoTableError):
    may_be_wide = True


@dataclass
class Sheet:
    """Raw cells. Headings may be blank or repeated, so columns are found by position."""

    source: Source
    headings: list[str]
    cells: pl.DataFrame
    lines: pl.Series
    overlong: Sequence[int] = ()
    guarded: bool = False
    untidy: bool = True
    preamble: str = ""
    # The user's options for this sheet, with any that are kept beside its file.
    reading: ReadOptions = field(default_factory=lambda: ReadOptions())

    @property
    def chosen(self) -> dict[str, str]:
        """The heading that the user gave for each of our columns."""
        return dict(self.reading.get("columns") or {})

    def column(self, heading: str) -> pl.Series:
        return self.cells.to_series(self.headings.index(heading))

    def with_column(self, heading: str, cells: pl.Series) -> "Sheet":
        """In front, as a blank heading at the end marks cells that are out of place."""
        rest = self.without([heading])
        columns = {str(i): column for i, column in enumerate([cells, *rest.cells])}
        return replace(rest, headings=[heading, *rest.headings], cells=pl.DataFrame(columns))

    def without(self, headings: Collection[str]) -> "Sheet":
        kept = [i for i, heading in enumerate(self.headings) if heading not in headings]
        return replace(self, headings=[self.headings[i] for i in kept], cells=self.cells[:, kept])

    def filter(self, kept: pl.Series) -> "Sheet":
        return replace(self, cells=self.cells.filter(kept), lines=self.lines.filter(kept))

    @classmethod
    def of(cls, frame: pl.DataFrame, source: Source) -> "Sheet":
        cells = frame
        if any(column_name(name) != name for name in frame.columns):
            cells = pl.DataFrame({str(position): column for position, column in enumerate(frame)})
        return cls(source, frame.columns, cells, pl.int_range(1, frame.height + 1, eager=True))

    def head(self, rows: int) -> "Sheet":
        return replace(self, cells=self.cells[:rows], lines=self.lines[:rows])

    def pick(self, columns: dict[str, int], log: Log) -> pl.DataFrame:
        """The columns at these positions under new names, with each row's place."""
        cells = self.cells.get_columns()
        picked = {name: cells[position] for name, position in columns.items()}
        places = log.places(self.source, self.lines)
        # Polars copies a whole frame if its columns are cut into different chunks.
        if len(sizes := cells[0].chunk_lengths() if cells else []) > 1:
            places = pl.concat(map(places.slice, accumulate(sizes, initial=0), sizes))
        return pl.DataFrame(picked | {PLACE: places})

    def rows(self, log: Log) -> pl.DataFrame:
        """The headed columns as tidy cells, without blank rows and repeats of the header."""
        columns: dict[str, int] = {}
        for position, heading in enumerate(map(column_name, self.headings)):
            while heading in columns or heading == PLACE:
                heading += "_2"
            columns[heading] = position
            columns.pop("", None)
        frame = self.pick(columns, log)
        frame = tidy(frame) if self.untidy else frame
        if self.guarded:
            frame = frame.with_columns(pl.col(pl.String).str.replace(GUARD, "$1"))
        cells = frame.get_columns()[:-1]
        if cells and all(column.has_nulls() for column in cells):
            frame = frame.filter(pl.any_horizontal(column.is_not_null() for column in cells))
        if self.source.unit == "line" and len(cells) > 1 and all(map(_has_heading, cells)):
            again = (frame[c.name].eq_missing(c.name) for c in cells)
            frame = frame.filter(~pl.all_horizontal(again))
        return frame


def _has_heading(column: pl.Series) -> bool:
    return column.dtype == pl.String and (column == column.name).any()


def find_header(rows: Iterable[Sequence[str]], known: Collection[str]) -> tuple[int, int, int]:
    """Among the first rows, the header's count of known headings, its width and its position."""
    best, widths, hinted, worded = (0, 0, 0), [], [], []
    for position, row in enumerate(rows):
        widths.append(sum(bool(cell.strip()) for cell in row))
        score = len({word for cell in row if (word := plain(cell)) in known})
        hinted.append(score > 0 and not any(cell.strip()[:1].isdigit() for cell in row))
        worded.append(not any(_NUMBER.fullmatch(cell) for cell in row))
        if score > max(best[0], 1):
            best = (score, widths[-1], position)
        if score >= 3:
            break
    if best[0] or not any(widths):
        return best
    # Titles and remarks are narrower than the table under them.
    usual = Counter(filter(None, widths)).most_common(1)[0][0]
    first = next(i for i, width in enumerate(widths) if width >= min(usual, 2))
    # A remark with a comma in it is not the header if a wider row has one of our headings.
    # Under full rows of numbers, though, a word such as Outcome only labels one more row.
    above = list(accumulate((w * (not t) for w, t in zip(widths, worded, strict=True)), max))
    wider = (i for i, w in enumerate(widths) if hinted[i] and w > max(widths[first], above[i]))
    header = next(wider, first)
    # Nor is it if the next wider row is all words, and is twice as wide or set off by a blank.
    below = next((i for i, width in enumerate(widths) if width > widths[first]), first)
    apart = widths[below] >= 2 * widths[first] or not (widths[below - 1] or all(worded[below:]))
    if header == first and apart and worded[below] and not hinted[first]:
        header = below
    return int(hinted[header] and widths[header] > 1), usual, header


def check_width(width: int, source: Source) -> None:
    if width > MOST_COLUMNS:
        raise InputError(
            f"There are {width:,} columns, and the limit is {MOST_COLUMNS:,}.",
            "Write the table with a row for each forecast.",
            file=source.name,
        )
