"""Excel and OpenDocument workbooks, a table to a sheet."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace

import polars as pl

from voxpop.errors import InputError
from voxpop.readers.sheet import HEADER_WITHIN, Sheet, find_header
from voxpop.tables.diagnostics import Source

MOST_SPARSE_CELLS = 10_000_000
_LEAST_FILLED = 0.01
_FILLED = re.compile(
    rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Z]{1,3})([0-9]{1,9})["'][^>]*(?<!/)>(?!</)"""
)
_PART = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(\s[^>]*|/)?>")
_REPEATED = re.compile(rb"""-repeated\s*=\s*["']([0-9]{1,18})""")

# A sheet's width and height up to its last filled cell, and how many cells the file spells out.
Extent = tuple[int, int, int]


def read_workbook(raw: bytes, source: Source, known: Collection[str]) -> Iterator[Sheet]:
    """Each visible sheet that has cells, as text."""
    import fastexcel

    if raw.startswith(b"PK"):
        refuse_far_cells(zipfile.ZipFile(io.BytesIO(raw)), source)
    book = fastexcel.read_excel(raw)
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.visible != "visible" or not sheet.width:
            continue
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
        cells = pl.DataFrame([*map(_as_shown, sheet.to_polars(), numbers.to_polars())])
        head = cells.head(HEADER_WITHIN).fill_null("").rows()
        _, _, above = find_header(head, known)
        part = replace(source, unit="line")
        if len(book.sheet_names) > 1:
            part = replace(part, name=f"{source.name} [{name}]", stem=name)
        lines = pl.int_range(above + 2, cells.height + 1, eager=True)
        headings, preamble = [h.strip() for h in head[above]], "".join(map("".join, head[:above]))
        yield Sheet(part, headings, cells[above + 1 :], lines, preamble=preamble)


def _as_shown(text: pl.Series, number: pl.Series) -> pl.Series:
    # A number's text is cut to nine decimals, and a date cell's has a time of midnight.
    cut = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    text = number.cast(pl.String).zip_with(cut, text)
    return text.str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$", "$1")


def refuse_far_cells(book: zipfile.ZipFile, source: Source) -> None:
    if "xl/workbook.bin" in book.namelist():
        rule = "This is a binary Excel workbook (.xlsb), which is not read."
        raise InputError(rule, "Save it as .xlsx or CSV.", file=source.name)
    for width, height, cells in (*_excel(book), *_open_document(book)):
        if width * height > max(MOST_SPARSE_CELLS, cells / _LEAST_FILLED):
            raise InputError(
                f"A sheet reaches column {width:,} and row {height:,} but is nearly empty, "
                f"and the limit for such a sheet is {MOST_SPARSE_CELLS:,} cells.",
                "Delete the stray cells far from the table; Ctrl+End goes to the last.",
                file=source.name,
            )


def _excel(book: zipfile.ZipFile) -> Iterator[Extent]:
    for part in (name for name in book.namelist() if re.search(r"worksheets/[^/]+$", name)):
        if cells := _FILLED.findall(book.read(part)):
            right = max({column for column, _ in cells}, key=lambda column: (len(column), column))
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(right)))
            yield width, max(map(int, {row for _, row in cells})), len(cells)


def _open_document(book: zipfile.ZipFile) -> Iterator[Extent]:
    """Cells have no addresses here, but blank ones come in counted runs."""
    if "content.xml" not in book.namelist():
        return
    row = column = width = height = cells = 0
    for part in _PART.finditer(book.read("content.xml")):
        name, attributes = part.groups(b"")
        times = int(found[1]) if (found := _REPEATED.search(attributes)) else 1
        if name == b"table":
            yield width, height, cells
            row = width = height = cells = 0
        elif name == b"table-row":
            row, column = row + times, 0
        else:
            column += times
            if b"value" in attributes or b"formula" in attributes:
                width, height, cells = max(width, column), row, cells + 1
    yield width, height, cells
