"""JSON and JSON lines. A cell that is a list or an object is kept as JSON text."""

import gc
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.readers.sheet import NoTableError, Sheet, check_width
from voxpop.tables.diagnostics import Source

MOST_DEPTH = 100

_CHUNK = 2**20
_UNMARKED = bytes(byte for byte in range(256) if byte not in b'"[]{}')
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
# Where platforms put a reply's records, even when there is only one, or none.
_PAYLOADS = ("data", "market", "markets", "trades", "candlesticks", "fills")
# Numbers stay as written, so that ids keep their digits. Being bytes tells them from text.
_DECODER = json.JSONDecoder(
    parse_float=str.encode, parse_int=str.encode, parse_constant=lambda word: None
)
_ENCODER = json.JSONEncoder(
    ensure_ascii=False,
    check_circular=False,
    allow_nan=False,
    default=lambda number: int(number) if number.lstrip(b"-").isdigit() else float(number),
)
_LINES = re.compile(rb"\s*\{[^\n]*\}[ \t\r]*\n\{")
# What Polars would respell: control characters, half characters, escapes in keys, and 1.10.
_DELICATE = (
    re.compile(rb'\\(u00[01]|[bf]|u[dD][89abAB]..(?!\\u[dD])|.[^"\\]*"\s*:)'),
    re.compile(rb"\.[0-9]*[1-9]0+[,}]"),
)


@dataclass
class Records(Sheet):
    """A sheet from JSON. `envelope` has the other keys of an object that held the records."""

    envelope: dict[str, Any] = field(default_factory=dict)


def read_json(text: bytes, source: Source) -> Records:
    """A list of records, an object that holds one, a record on each line, or columns."""
    check_depth(text, source.name)
    # Polars is quickest on lines, but it cannot say what is wrong with one.
    with suppress(pl.exceptions.PolarsError):
        if (cells := _plain_lines(text, source)) is not None:
            source.unit = "line"
            numbers = pl.int_range(1, cells.height + 1, eager=True)
            return Records(source, cells.columns, _with_options(cells), numbers)
    try:
        with _no_collection():
            records, lines, envelope = _parse(text.decode(), source)
            cells = _cells(records, source)
            del records
        envelope = json.loads(_ENCODER.encode(envelope).encode())
    except InputError:
        raise
    except UnicodeError:
        rule = "This JSON holds half of a character, such as \\ud83d."
        raise InputError(rule, "Export it again.", file=source.name) from None
    except ValueError:
        rule = "This JSON holds a number too large to use."
        raise InputError(rule, "Correct it.", file=source.name) from None
    numbers = pl.Series(lines, dtype=pl.Int64)
    return Records(source, cells.columns, _with_options(cells), numbers, envelope=envelope)


def inner_records(
    sheet: Sheet, heading: str, inherited: Callable[[dict[str, Any]], dict[str, Any]]
) -> Records:
    """The records listed in a column's cells, each with what it inherits from the outer one."""
    records, lines = [], []
    for line, outer in zip(sheet.lines, sheet.cells.iter_rows(named=True), strict=True):
        with suppress(ValueError, TypeError):
            inner = [inherited(outer) | record for record in _DECODER.decode(outer[heading])]
            records += inner
            lines += [line] * len(inner)
    cells = _cells(records, sheet.source) if records else pl.DataFrame()
    return Records(sheet.source, cells.columns, cells, pl.Series(lines, dtype=pl.Int64))


@contextmanager
def _no_collection() -> Iterator[None]:
    """Parsing makes millions of objects and no cycles, so looking for cycles only wastes time."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def check_depth(text: bytes, name: str) -> None:
    """Refuse deep nesting before any parser meets it. Brackets inside strings do not count."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    depth, quoted = 0, False
    for start in range(0, len(text), _CHUNK):
        if kept := text[start : start + _CHUNK].translate(None, _UNMARKED).replace(b'""', b""):
            marks = np.frombuffer(kept, np.uint8)
            inside = np.logical_xor.accumulate(marks == ord('"')) ^ quoted
            depths = depth + np.cumsum(_STEPS[marks] * ~inside, dtype=np.int64)
            if depths.max() > MOST_DEPTH:
                rule = f"This JSON is nested too deeply: the limit is {MOST_DEPTH} levels."
                raise InputError(rule, "Write a flat list of records.", file=name)
            depth, quoted = max(int(depths[-1]), 0), bool(inside[-1])


def _plain_lines(text: bytes, source: Source) -> pl.DataFrame | None:
    """The cells of JSON lines, unless there is anything unusual about them."""
    if not _LINES.match(text) or any(pattern.search(text) for pattern in _DELICATE):
        return None
    headings = pl.scan_ndjson(text, infer_schema_length=None).collect_schema().names()
    check_width(len(headings), source)
    cells = pl.read_ndjson(text, schema=dict.fromkeys(headings, pl.String))
    rounded = any(column.str.contains("^-?[0-9]{38}").any() for column in cells)
    whole = headings and cells.height == text.rstrip().count(b"\n") + 1
    return cells if whole and not rounded else None


def _cells(records: list[Any], source: Source) -> pl.DataFrame:
    if not records:
        raise NoTableError("This JSON holds no records.", file=source.name)
    if set(map(type, records)) != {dict} or not any(records):
        raise NoTableError(
            "This JSON is not a table.",
            'Write a list of records, as in [{"question": "q1", ...}].',
            file=source.name,
        )
    headings = dict.fromkeys(chain.from_iterable(records))
    check_width(len(headings), source)
    return pl.DataFrame({key: _column([*map(dict.get, records, repeat(key))]) for key in headings})


def _column(values: list[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if types == {bytes}:
        return pl.Series(values, dtype=pl.Binary).cast(pl.String)
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean).cast(pl.String)
    return pl.Series(values if types <= {str} else [*map(_text, values)], dtype=pl.String)


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return value.decode() if isinstance(value, bytes) else _ENCODER.encode(value)


def _with_options(cells: pl.DataFrame) -> pl.DataFrame:
    """Our tables write a list of options as a|b|c."""
    for name in (name for name in cells.columns if name.strip().lower() == "options"):
        joined = {text: _joined(text) for text in cells[name].unique().drop_nulls()}
        cells = cells.with_columns(cells[name].replace(joined))
    return cells


def _joined(text: str) -> str:
    with suppress(ValueError, RecursionError):
        if text.startswith("[") and "{" not in text:
            return "|".join(map(str, json.loads(text)))
    return text


def _parse(text: str, source: Source) -> tuple[list[Any], Sequence[int], dict[str, Any]]:
    line = 0
    try:
        try:
            records, envelope = _records(_DECODER.decode(text))
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        else:
            source.unit = "record"
            return records, range(1, len(records) + 1), envelope
        source.unit = "line"
        numbered = {}
        for line, record in enumerate(io.StringIO(text, newline=None)):
            if record.strip():
                numbered[line + 1] = _DECODER.decode(record.rstrip())
        return list(numbered.values()), list(numbered), {}
    except json.JSONDecodeError as error:
        raise InputError(
            f"This is not valid JSON: {error.msg.lower()} at character {error.colno}.",
            "Correct it, or export the file again.",
            file=source.name,
            line=line + error.lineno,
        ) from None


def _records(document: Any) -> tuple[list[Any], dict[str, Any]]:
    """The records, and the envelope."""
    if isinstance(document, list):
        return document, {}
    if not isinstance(document, dict):
        return [document], {}
    # A market may hold a list of its own, such as its answers, and an event holds its markets.
    if "id" in document and isinstance(document.get("question"), str):
        return [document], {}
    if {"id", "slug", "markets"} <= document.keys():
        return [document], {}
    if isinstance(event := document.get("event"), dict) and "series_ticker" in event:
        return [event | {"markets": event.get("markets") or document.get("markets")}], {}
    tables = [k for k, v in document.items() if isinstance(v, list) and v and type(v[0]) is dict]
    tables = tables or [key for key in _PAYLOADS if document.get(key) == []]
    if len(tables) == 1:
        return document.pop(tables[0]), document
    values = list(document.values())
    if len(values) == 1 and next(iter(document)) in _PAYLOADS and isinstance(values[0], dict):
        return values, {}
    if values and all(isinstance(v, dict) for v in values):  # As pandas writes by default.
        rows = dict.fromkeys(row for column in values for row in column)
        return [{name: column.get(row) for name, column in document.items()} for row in rows], {}
    if values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)], {}
    return [document], {}
