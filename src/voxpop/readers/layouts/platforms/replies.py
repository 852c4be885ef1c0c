"""What the platforms' readers share: records' fields by type, and the tables made of them."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import polars as pl

from voxpop.notes import count
from voxpop.options import ReadOptions
from voxpop.readers.columns import checked_rows
from voxpop.readers.formats.json import Records
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.frames import as_text, tidy
from voxpop.tables.headings import plain
from voxpop.tables.labels import NO_RESULT, folded
from voxpop.tables.numbers import parse_numbers
from voxpop.tables.schema import COLUMNS, TIME, TYPES, Frames, complete
from voxpop.tables.times import parse_times

Row = dict[str, Any]
SIDES = ["yes", "no"]
# Which of the sheets a row is from.
PAGE = "page"
# Unix times above this are in milliseconds. The year 10000 stands for never.
_MILLISECONDS, _NEVER = 1e11, 2.534e14


def has(sheet: Sheet, names: str) -> bool:
    """Whether there is a heading for each of the names. `a|b` asks for either."""
    found = set(map(plain, sheet.headings))
    return all(found.intersection(map(plain, name.split("|"))) for name in names.split())


def envelope(sheet: Sheet) -> dict[str, Any]:
    return sheet.envelope if isinstance(sheet, Records) else {}


def fields(sheets: Iterable[Sheet], names: str, log: Log) -> pl.DataFrame:
    """These fields of all the sheets' records, as text. Case and underscores do not count."""
    blank = dict.fromkeys(names.split(), pl.String)
    parts = [pl.DataFrame(schema={**blank, PLACE: pl.Int64, PAGE: pl.Int32})]
    for page, sheet in enumerate(sheets):
        if not isinstance(sheet, Records):
            rows = checked_rows(sheet, log)
            found = {plain(column.name): as_text(column) for column in rows}
            rows = rows.select(PLACE, **{n: found[plain(n)] for n in blank if plain(n) in found})
        else:
            places = {plain(heading): i for i, heading in enumerate(sheet.headings)}
            rows = sheet.pick({n: places[plain(n)] for n in blank if plain(n) in places}, log)
        parts.append(rows.with_columns(pl.lit(page, pl.Int32).alias(PAGE)))
    rows = pl.concat(parts, how="diagonal", rechunk=True)
    return tidy(rows)


def typed(
    rows: pl.DataFrame,
    log: Log,
    reading: ReadOptions,
    *,
    numbers: str = "",
    times: str = "",
    needed: str = "",
) -> pl.DataFrame:
    """The rows with these fields as numbers and as times. A row must have the `needed` ones."""
    for name in numbers.split():
        sound = rows[name].cast(pl.Float64, strict=False)
        if sound.is_finite().sum() == rows[name].count():
            rows = rows.with_columns(sound)
        else:
            rows = parse_numbers(rows, name, log, reading.get("decimal"))
    for name in times.split():
        unix = pl.col(name).cast(pl.Float64, strict=False)
        written = pl.when(unix.is_null()).then(name).alias(name)
        rows = parse_times(
            rows.with_columns(written, unix=unix), [name], log, reading.get("date_order")
        )
        unix = pl.col("unix") * pl.when(pl.col("unix") < _MILLISECONDS).then(1000).otherwise(1)
        unix = pl.when(unix.is_between(0, _NEVER)).then(unix.round()).cast(pl.Int64) * 1000
        rows = rows.with_columns(pl.coalesce(name, unix.cast(TIME))).drop("unix")
    for name in needed.split():
        rule = f"This record has no usable {name}"
        rows = log.reject(rows, pl.col(name).is_null(), rule, "Download it again.", name)
    return rows


def decoded(rows: pl.DataFrame, name: str, shape: pl.DataType, log: Log) -> pl.DataFrame:
    """The rows with a field of JSON text as lists or structs of this shape."""
    try:
        if not rows[name].count():
            return rows.with_columns(pl.lit(None, shape).alias(name))
        values = rows[name].str.json_decode(shape)
        if len(values) == rows.height:
            return rows.with_columns(values)
    except pl.exceptions.PolarsError:
        pass
    if rows.height > 1:  # Halving finds the record to blame.
        halves = rows[: rows.height // 2], rows[rows.height // 2 :]
        return pl.concat(decoded(half, name, shape, log) for half in halves)
    log.refuse(rows, "This is not in the form that the platform sends", "Download it again.", name)
    return decoded(rows.clear(), name, shape, log)


def texts(names: str, **nested: pl.DataType) -> pl.Struct:
    """The shape of an object. Its numbers are text too, as platforms quote some and not others."""
    return pl.Struct({**dict.fromkeys(names.split(), pl.String()), **nested})


def loaded(text: str | None, kind: Callable[[], Any]) -> Any:
    """JSON text as a list or a dict; an empty one if it is anything else."""
    try:
        value = json.loads(text or "")
    except (ValueError, RecursionError):
        return kind()
    return value if type(value) is kind else kind()


def true(name: str) -> pl.Expr:
    return pl.col(name).str.to_lowercase().is_in(["true", "1"]).fill_null(False)


def without(rows: pl.DataFrame, unwanted: pl.Expr, noun: str, why: str, log: Log) -> pl.DataFrame:
    kept = rows.filter(~unwanted.fill_null(False))
    note_left_out(rows.height - kept.height, noun, why, log)
    return kept


def note_left_out(number: int, noun: str, why: str, log: Log) -> None:
    log.tally("left out", "Left out {n:{noun}} {why}.", number, noun=noun, why=why)


def once(rows: pl.DataFrame, key: list[str], noun: str, log: Log, *best: pl.Expr) -> pl.DataFrame:
    """One record for each key. Of several, that which is highest by `best` is the freshest."""
    if not rows[key].is_duplicated().any():
        return rows
    ranked = rows.with_row_index("row").sort(*best, "row")
    kept = ranked.unique(key, keep="last").sort("row").drop("row")
    repeats = count(rows.height - kept.height, noun)
    said = "Left out {repeats} seen twice, as when pages overlap."
    log.note("overlapping pages", said, repeats=repeats)
    return kept


def oldest_first(rows: pl.DataFrame, time: str) -> pl.DataFrame:
    """Pages usually run from the newest back, and then so do the rows that share a time."""
    when = pl.col(time)
    forward = (when.first() < when.last()).over(PAGE)
    line = pl.when(forward).then(PLACE).otherwise(-pl.col(PLACE))
    return rows.sort(when, when.min().over(PAGE), when.max().over(PAGE), line)


def within_payout(rows: pl.DataFrame, names: str, log: Log) -> pl.DataFrame:
    """A platform's own arithmetic can overshoot by a rounding error."""
    for name in names.split():
        rule = f"{{{name}}} is not between 0 and 1"
        beyond = ~pl.col(name).is_between(-1e-9, 1 + 1e-9)
        rows = log.reject(rows, beyond, rule, "Download it again.", name)
    return rows.with_columns(pl.col(names.split()).clip(0, 1))


def paid(question: Row, payouts: Mapping[str, float] | None, when: datetime | None) -> list[Row]:
    """A question's rows of `Outcomes`, from what each outcome paid. With none, it is void."""
    row = {"question": question["question"], "resolved_at": when, PLACE: question[PLACE]}
    winners = {name: payout for name, payout in (payouts or {"void": 1}).items() if payout > 0}
    total, split = sum(winners.values()), len(winners) > 1
    return [
        row | {"outcome": name, "share": payout / total if split else None}
        for name, payout in winners.items()
    ]


def table(rows: Sequence[Row], kind: str) -> pl.DataFrame:
    schema = {name: TYPES[name] for name in COLUMNS[kind]} | {PLACE: pl.Int64()}
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema)


def tables(
    log: Log,
    *,
    questions: pl.DataFrame,
    outcomes: pl.DataFrame,
    trades: pl.DataFrame,
    last_prices: pl.DataFrame,
    history: pl.DataFrame | None = None,
) -> Frames:
    """The tables that have rows. A market's last price counts only if it has nothing better."""
    history = last_prices.clear() if history is None else history
    told = pl.concat([trades["question"], history["question"]]).unique()
    last_prices = last_prices.filter(~pl.col("question").is_in(told.implode()))
    prices = pl.concat([history, last_prices], how="diagonal")
    prices = prices.with_columns(forecaster=pl.lit("market"), payout=pl.lit("1"))
    asked = pl.concat([told, last_prices["question"]])
    if len(asked) and not outcomes["question"].is_in(asked.implode()).any():
        unasked = outcomes["question"].n_unique()
        note_left_out(unasked, "result", "with no trade or price to go with it", log)
        outcomes = outcomes.clear()
    found = {"trades": trades, "prices": prices, "questions": questions, "outcomes": outcomes}
    filled = {kind: rows for kind, rows in found.items() if rows.height} or {"prices": prices}
    return {kind: complete(rows, kind) for kind, rows in filled.items()}


def distinct(labels: dict[str, str]) -> dict[str, str]:
    """Labels by id. One that could be mistaken for another, or for no result, gets its id too."""
    rows = pl.DataFrame({"id": [*labels], "label": [*labels.values()]})
    word = pl.col("label").str.to_lowercase()
    unclear = folded("label").is_duplicated() | word.is_in(["", *NO_RESULT])
    named = pl.when(unclear).then(pl.format("{} ({})", "label", "id")).otherwise("label")
    return dict(rows.select("id", named).iter_rows())
