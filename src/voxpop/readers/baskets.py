"""Baskets of items, from text with a basket to a line, from Python lists, or from a column."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count as counting
from operator import iadd, itemgetter
from pathlib import Path
from struct import pack
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from voxpop.errors import InputError
from voxpop.kernels import ragged
from voxpop.kernels.arrays import IntArray
from voxpop.readers.formats.files import read_text
from voxpop.tables import events
from voxpop.tables.frames import as_text, cell_text, tidy
from voxpop.tables.headings import KNOWN, plain
from voxpop.tables.stand_ins import are_padding, as_ids

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
BASKET_WORDS = tuple(
    f"{word}{end}"
    for word in ("basket", "transaction", "order", "invoice", "receipt", "cart")
    for end in ("", "id", "no", "number")
)
ITEM_WORDS = tuple(
    f"{word}{end}" for word in ("item", "product") for end in ("", "s", "name", "description", "id")
)
HEADINGS = events.HEADINGS.union(
    BASKET_WORDS, ITEM_WORDS, ("sku", "description", "quantity", "qty")
)

_HEAD, _CHUNK = 2**17, 256
_TITLE = re.compile(r"(# .*\n)+|(.*\w.*\n){1,3}[ \t\r,;]*\n")
_NUMBERED = re.compile(r"(?i)\W*(item|product) ?_?(\(s\)|[01])\W+(item|product) ?_?[12]\b")
_PLACE = re.compile("(?:item|product|column|col|v|x)?([0-9]{1,4})")
FLAGS = dict.fromkeys(("true", "yes", "y", "t", "x"), "1") | dict.fromkeys(
    ("false", "no", "n", "f"), "0"
)
_BITS = ("0", "1", "0.0", "True", "False", "TRUE", "FALSE", "true", "false")
_MARKS = (["0", "1", "0.0", "1.0", "true", "false", "yes", "no"], ["y", "n"], ["t", "f"], ["x"])


@dataclass(frozen=True)
class Baskets:
    """Basket i holds the `names` at `codes[starts[i]:starts[i + 1]]`, some perhaps twice."""

    names: pl.Series
    starts: IntArray
    codes: NDArray[np.int32]
    padding: tuple[str, ...] = ()  # The words that were taken for blanks.

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def of(cls, names: pl.Series, sizes: IntArray, codes: NDArray[Any]) -> Self:
        """With one code for each tidy name, and without blank items and empty baskets."""
        names = tidy(as_text(names).to_frame("name"))["name"]
        # Among words, a 0 fills a blank.
        words = len(names) > 3 and not names.str.contains("^[1-9][0-9.]*$").any()
        blank = are_padding(names) | (names.is_in(["0", "0.0"]).fill_null(False) & words)
        padding = tuple(names.filter(blank).unique().sort())
        names = names.set(blank, None)
        # Beside 1.5, though, 1.0 is a size or a version.
        names = names if names.str.contains(r"^[0-9]+\.0*[1-9]").any() else as_ids(names)
        codes = codes.astype(np.int32, copy=False)
        if names.has_nulls() or names.is_duplicated().any():
            codes = (names.rank("dense").cast(pl.Int32) - 1).fill_null(-1).to_numpy()[codes]
            blanks = np.searchsorted(np.cumsum(sizes), np.flatnonzero(codes < 0), "right")
            sizes = sizes - np.bincount(blanks, minlength=len(sizes))
            names, codes = names.drop_nulls().unique().sort(), codes[codes >= 0]
        # The compiled loops are built for one kind of array.
        codes = np.require(codes, requirements=["C", "W"])
        return cls(names, ragged.starts_of(sizes[sizes > 0]), codes, padding)


def from_lists(lists: Sequence[Collection[Any]]) -> Baskets:
    code: defaultdict[Any, int] = defaultdict(counting().__next__)
    packed = bytearray()
    try:
        # These built-ins loop in C, and a few baskets at a time stay in the processor's cache.
        for at in range(0, len(lists), _CHUNK):
            items: list[Any] = reduce(iadd, lists[at : at + _CHUNK], [])
            codes = itemgetter(*items)(code) if len(items) > 1 else [code[i] for i in items]
            packed += pack(f"{len(items)}i", *codes)
    except TypeError:
        raise InputError("An item is itself a list.", "Give lists of names or numbers.") from None
    names = pl.Series([None if item != item else cell_text(item) for item in code], dtype=pl.String)
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    return Baskets.of(names, sizes, np.frombuffer(packed, np.int32))


def from_column(lists: pl.Series) -> Baskets:
    """From a column in which each cell is a list."""
    sizes = lists.list.len().fill_null(0)
    items = lists.filter(sizes > 0).explode()
    return Baskets.of(*_with_sizes(items, sizes.cast(pl.Int64).to_numpy()))


def split_cells(cells: pl.Series) -> pl.Series:
    """Text such as "tea, bun" or "['tea', 'bun']" as lists, if any cell holds several items."""
    marks = {mark: cells.str.contains(mark, literal=True).sum() for mark in "|;,"}
    if not marks[mark := max(marks, key=marks.__getitem__)]:
        return cells
    items = cells.str.strip_chars("[]{}").str.split(mark)
    return items.list.eval(pl.element().str.strip_chars(" '\""))


def _with_sizes(items: pl.Series, sizes: IntArray) -> tuple[pl.Series, IntArray, NDArray[Any]]:
    if items.dtype.is_integer() and items.is_between(0, _HEAD).fill_null(False).all():
        codes = items.cast(pl.Int32).to_numpy()
        return pl.int_range(codes.max(initial=0) + 1, eager=True), sizes, codes
    coded = as_text(items).fill_null("").cast(pl.Categorical(pl.Categories.random()))
    distinct = coded.unique()
    place = distinct.to_physical()
    names = pl.repeat(None, int(place.to_numpy().max(initial=0)) + 1, dtype=pl.String, eager=True)
    return names.scatter(place, distinct.cast(pl.String)), sizes, coded.to_physical().to_numpy()


def holds_baskets(path: Path) -> bool:
    """Whether a file is text with a basket of items to a line, and no header."""
    try:
        return are_baskets(read_text(path))
    except InputError:
        return False


def are_baskets(text: str) -> bool:
    if re.match(r'\s*(\{\s*"|\[\s*[\[{"]|<[!?h])|PAR1', text) or "\0" in text[:_HEAD]:
        return False
    lines = _head(text)
    separator = separator_of(text)
    rows = [
        [cell.strip() for cell in row]
        for line in lines
        for row in _reader([line], separator, False)
    ]
    # A title is narrower than the table under it.
    top = next((at for at, row in enumerate(rows[:4]) if any(row[1:]) or row[0].isdecimal()), 0)
    if _is_grid(rows[top:]) and (top == 0 or len(rows) > top + 3):
        return False
    if not any(len(row) > 1 for row in rows) or _NUMBERED.match(lines[0]):
        return bool(rows) and len(rows[0]) > 1
    # A heading stands once, where an item comes again.
    cells = [set(row) - {""} for row in rows]
    for at, row in enumerate(cells[:5]):
        once = row.difference(*cells[at + 1 :]) if len(rows) < 50 else row
        if len({plain(cell) for cell in once} & (KNOWN | HEADINGS)) > 1:
            return False
    even = len(rows) > 5 and len({len(row) for row in rows}) == 1 and all(rows[0])
    return not (even and cells[0].isdisjoint(set().union(*cells[1:])))


def _is_grid(rows: list[list[str]]) -> bool:
    """Whether the first row heads a column for each item, or for each place in a basket."""
    if len(rows) < 2 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows[1:3]):
        return False
    # The first column may hold ids.
    header = {cell.lower() for cell in rows[0][1:]}
    cells = pl.Series([*{cell.lower() for row in rows[1:] for cell in row[1:]}], dtype=pl.String)
    cells = cells.filter((cells != "") & ~are_padding(cells))
    flags = any(cells.is_in(marks).all() and header.difference(marks) for marks in _MARKS)
    numbers, places = cells.cast(pl.Float64, strict=False).is_not_null(), places_in(rows[0])
    # A basket names an item once, and a matrix has its zeros and ones side by side.
    twice = sum(len(bits := [c for c in row if c in _BITS]) > len(set(bits)) for row in rows[:50])
    zeros = 4 * twice >= len(rows[1:50])
    if cells.is_empty() or _NUMBERED.match(",".join(rows[0])) or (places and (flags or zeros)):
        return bool(len(cells) and (flags or zeros))
    if places:
        return not rows[0][0] or not places[0].isdecimal() or not numbers.any()
    again = cells.is_in(header).any() or any(row[0] == rows[0][0] for row in rows[1:])
    return not again and bool(flags or zeros or (numbers.all() and not "".join(header).isdecimal()))


def places_in(headings: Sequence[str]) -> list[str]:
    """The headings that number a basket's items.

    >>> places_in(["id", "V1", "V2"]), places_in(["0", "1"]), places_in(["101", "102"])
    (['V1', 'V2'], ['0', '1'], [])
    """
    found = {h: int(number[1]) for h in headings if (number := _PLACE.fullmatch(plain(h)))}
    numbers = list(found.values())
    in_turn = any(numbers == list(range(first, first + len(found))) for first in (0, 1))
    return list(found) if in_turn and len(found) >= max(2, len(headings) - 2) else []


def separator_of(text: str) -> str:
    """The mark that most of the first lines have outside quotes, or else a space."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in _head(text)]
    lines = {mark: sum(mark in line for line in bare) for mark in "\t;,|"}
    return max(lines, key=lines.__getitem__) if any(lines.values()) else " "


def is_header(line: str) -> bool:
    return len(HEADINGS.intersection(map(plain, re.split(r"[,;|\t]", line)))) > 1


def title_of(text: str) -> str:
    """The top of a file that is no basket: remarks after a #, or lines that a blank sets off."""
    found = _TITLE.match(text, 0, _HEAD)
    title = found[0] if found else ""
    rest = text[len(title) : _HEAD]
    # Where such lines come all the way down, they are baskets.
    again = re.search(r"(?m)^# " if title.startswith("#") else r"\n[\s,;]*\n\s*\w", rest)
    repeated = re.split(r"[,;|\t\r\n]", title)[0].strip() in rest
    return "" if again or repeated or rest.count("\n") < 5 else title


def split_lines(text: str, separator: str, name: str) -> pl.Series:
    """Each line's items, as a list. A first line such as `Item 1,Item 2` is no basket."""
    text = re.sub(r"\r\n?", "\n", text) if "\r" in text else text
    header = text[: max(text.find("\n", len(text) - len(text.lstrip("\n"))), 0)]
    numbered = _NUMBERED.match(header) and not _NUMBERED.search(text, len(header), _HEAD)
    headed = header.count("\n") + 1 if numbered else 0
    if '"' not in text:
        lines = pl.Series([text]).str.split("\n").explode()
        return lines[headed:].str.strip_chars(f" {separator}").str.split(separator)
    reader = _reader(text.split("\n"), separator, True)
    rows, line = [], 1
    try:
        for row in reader:
            if reader.line_num > line:
                raise csv.Error
            rows.append("\0".join(row))
            line += 1
    except csv.Error:
        raise InputError(
            "A quotation mark opens an item here, and none closes it at the item's end.",
            'Put the whole item in quotes, and write each quote inside it as "".',
            file=name,
            line=line,
        ) from None
    return pl.Series(rows[headed:], dtype=pl.String).str.split("\0")


def _head(text: str) -> list[str]:
    return [line for line in text[: _HEAD - 1].splitlines()[:1000] if line.strip()]


def _reader(lines: list[str], separator: str, strict: bool) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
