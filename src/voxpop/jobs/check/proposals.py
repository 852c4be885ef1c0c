"""The options that would most likely read a file whose headings we do not know."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import Any

import polars as pl

from voxpop.errors import InputError
from voxpop.notes import ON_COMMAND_LINE, Note, typed
from voxpop.options import Options, Source, for_reading
from voxpop.pipeline.selection import said
from voxpop.readers import problems
from voxpop.readers.choices import Choices
from voxpop.readers.formats.open import open_sources
from voxpop.readers.reader import HEADINGS
from voxpop.readers.row_filter import named_columns
from voxpop.readers.settings import merged
from voxpop.readers.sheet import Sheet
from voxpop.tables import Data
from voxpop.tables.diagnostics import Log
from voxpop.tables.frames import as_text, is_frame
from voxpop.tables.headings import plain
from voxpop.tables.hidden_keys import names_a_source
from voxpop.tables.numbers import read_numbers, text_columns
from voxpop.tables.schema import OPINIONS

_MOST_ROWS, _MOST_COLUMNS, _WIDEST_KEY = 50_000, 12, 3
_MOST_TRIES, _MOST_FILES = 3, 10
_CHANCE, _ODDS = "(?i)prob|chance|likel|pred|^p(_|$)", "(?i)odds|price|(?<![a-z])b?sp$"
_ESTIMATE, _TRUTH = "(?i)predict|estimat|forecast", "(?i)observ|actual|truth|true|reali[sz]ed"
_EVENT_ID = "(game|fixture|contest|bout|fight)(id|key)"
_RESULT = "(?i)outcome|result|won|winner|actual|happened"


def proposal(
    source: Source, options: Options, data: Data | None, errors: list[InputError]
) -> list[Note]:
    """The options that the input calls for, and those that the next error then does."""
    found: dict[str, Any] = {}
    for _ in range(_MOST_TRIES):
        more = errors[0].options if errors else {}
        if not (found or (data and (said(data) or data.streams or data.events))):
            more = next(filter(None, map(_for_sheet, _sheets(source, options))), {})
        if not more:
            break
        found = merged(found, more)
        data, errors = problems(source, **merged(options, found))
    if not (found and data and said(data)):
        return []
    columns = {ours: json.dumps(h, ensure_ascii=False) for ours, h in found["columns"].items()}
    flags = " ".join(f"--column {typed(f'{ours}={h}')}" for ours, h in found["columns"].items())
    keyword = "columns={" + ", ".join(f'"{ours}": {h}' for ours, h in columns.items()) + "}"
    line = "column = { " + ", ".join(f"{ours} = {h}" for ours, h in columns.items()) + " }"
    start = (
        "These options may help" if errors else "If they say what you mean, these options read it"
    )
    return [
        Note(
            "advice",
            start + ": {text}",
            text=flags if ON_COMMAND_LINE.get() else keyword,
            columns=found["columns"],
        ),
        Note("advice", "To keep them, put this in voxpop.toml beside the data: {line}", line=line),
    ]


def _sheets(source: Source, options: Options) -> Iterator[Sheet]:
    with suppress(InputError):
        choices = Choices(for_reading(options), Log())
        for each in open_sources(source)[:_MOST_FILES]:
            sheets = (
                each.sheets(HEADINGS)
                if not each.skipped and (each.path or is_frame(each.item))
                else []
            )
            yield from (choices.prepared(s, each) for s in sheets if isinstance(s, Sheet))


def _for_sheet(sheet: Sheet) -> dict[str, Any]:
    """Reading options, from how the numbers behave. There are none if nothing is forecast here."""
    rows = sheet.head(_MOST_ROWS).rows(Log())[:, :-1]
    if rows.is_empty():
        return {}
    rows, named = pl.DataFrame([*map(as_text, rows)]), named_columns(sheet)
    texts = text_columns(rows)
    numbers = {h: read_numbers(rows[h], None)["number"] for h in rows.columns if h not in texts}
    price = numbers.get(named.get("price", ""))
    if price is not None and (price > 1).all() and (price % 1 != 0).any():
        del named["price"]  # As likely odds.
    found = _measures(numbers, named)
    named |= found
    if "odds" in found:  # A race's number or name is seldom its id.
        named = {name: h for name, h in named.items() if name != "question" or name in sheet.chosen}
    ids = [h for h in rows.columns if re.fullmatch(_EVENT_ID, plain(h))]
    if "question" not in named and ids:
        named["question"] = found["question"] = ids[0]
    if (kind := next((name for name in OPINIONS.values() if name in named), None)) is None:
        return {}
    whole = [
        h
        for h, cells in numbers.items()
        if (cells % 1 == 0).all() and not re.search(_TRUTH, h) and not re.search(_RESULT, h)
    ]
    free = [h for h in rows.columns if h in (*texts, *whole) and h not in named.values()]
    free = [h for h in free if rows[h].n_unique() > 1][:_MOST_COLUMNS]
    fixed = [named[n] for n in ("question", "forecaster", "time", "quantile") if n in named]
    value = numbers.get(named[kind], pl.Series([None] * len(rows), dtype=pl.Float64))
    book = (
        _book(rows, fixed, free, (1 / value if kind == "odds" else value).alias(kind))
        if kind in ("odds", "probability")
        else None
    )
    if book is None:
        key = _unique_key(rows, [*fixed, *filter(None, [named.get("outcome")])], free)
        # The same teams meet again, so a date that changes the result is part of the question.
        result = named.get("resolution")
        if result and "time" in named and key and not _settles(rows, key, result):
            key = [named["time"], *key]
    else:
        key, rest = book, [heading for heading in free if heading not in book]
        rest.sort(key=lambda h: (-rows.n_unique([*fixed, *book, h]), h not in texts))
        outcome = named.get("outcome") or next(iter(rest), "")
        if rest and "outcome" not in named:
            # Where some candidates have no name, their parties may tell them apart.
            more = [h for h in rest[1:2] if rows[outcome].has_nulls()]
            found["outcome"] = "+".join([outcome, *more])
        # A state votes again in another year, with another result.
        if (result := named.get("resolution")) and outcome:
            ended = [h for h in key if not names_a_source(h)] + (named | found)["outcome"].split(
                "+"
            )
            settled = (
                h
                for h in (outcome, *sorted(rest, key=lambda h: rows[h].n_unique()))
                if _settles(rows, [*ended, h], result)
            )
            key = [*({next(settled, outcome)} - {outcome}), *key]
    if "forecaster" not in named and (sources := [*filter(names_a_source, key)]):
        # A blank part of a key is no fault, where a blank forecaster is.
        blank = any(rows[heading].has_nulls() for heading in sources)
        found["forecaster"] = "+".join(["file"] * blank + sources)
        key = [heading for heading in key if heading not in sources]
    if key:
        found.pop("question", None)
        found = {"question": "+".join([*filter(None, [named.get("question")]), *key])} | found
    return {"columns": found} if found else {}


def _settles(rows: pl.DataFrame, key: list[str], result: str) -> bool:
    return rows.n_unique([*{*key, result}]) == rows.n_unique([*{*key}])


def _measures(numbers: dict[str, pl.Series], named: dict[str, str]) -> dict[str, str]:
    """The column of probabilities or odds, and the marks of what happened that go with it."""
    found: dict[str, str] = {}
    marks = [
        h
        for h, cells in numbers.items()
        if cells.is_in([0.0, 0.5, 1.0]).all() and re.search(_RESULT, h)
    ]
    for heading, cells in numbers.items():
        if heading in marks or (named | found).keys() & {"probability", "odds"}:
            continue
        if re.search(_CHANCE, heading) and cells.is_between(0, 1).all():
            found["probability"] = heading
        elif re.search(_ODDS, heading) and (cells >= 1).all() and heading not in named.values():
            found["odds"] = heading
    if not (named | found).keys() & set(OPINIONS.values()):
        for name, words in (("value", _ESTIMATE), ("resolution", _TRUTH)):
            if heading := next((h for h in numbers if re.search(words, h)), ""):
                found[name] = heading
    elif marks and "resolution" not in named:
        start = next(iter(found.values()), "")[:4]
        found["resolution"] = max(marks, key=lambda heading: heading.startswith(start))
    return found


def _book(
    rows: pl.DataFrame, fixed: list[str], free: list[str], chance: pl.Series
) -> list[str] | None:
    """The fewest columns within which the chances sum to about 1, as a question's outcomes do."""
    rows, best, most = rows.with_columns(__chance__=chance), None, 0.2
    total = pl.col("__chance__").sum()
    slack = 0.02 if chance.name != "odds" else 0.6
    for size in range(0 if fixed else 1, _WIDEST_KEY + 1):
        for key in combinations(free, size):
            fits = (pl.len() > 1) & total.is_between(0.98 - slack / 10, 1 + slack)
            books = rows.group_by(*fixed, *key).agg(rows=pl.len() * fits)
            if (share := float(books["rows"].sum()) / len(rows)) > most + 0.02:
                best, most = list(key), share
    return best


def _unique_key(rows: pl.DataFrame, fixed: list[str], free: list[str]) -> list[str]:
    """Columns that tell the rows apart, with none to spare."""

    def distinct(key: list[str]) -> int:
        return rows.n_unique([*fixed, *key]) if fixed or key else 1

    key, most = list(free), distinct(free)
    for heading in sorted(free, key=lambda heading: rows[heading].n_unique()):
        if distinct(fewer := [other for other in key if other != heading]) == most:
            key = fewer
    # team1 goes with team2, though either would do.
    stems = {heading.rstrip("12") for heading in key}
    return [heading for heading in free if heading.rstrip("12") in stems]
