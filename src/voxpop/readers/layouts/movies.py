"""Movie stocks, as on the Hollywood Stock Exchange: a row for each film, and two questions."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.columns import named_rows, names_in
from voxpop.readers.sheet import Sheet
from voxpop.tables.cells import filled
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.facts import further, plain_numbers
from voxpop.tables.numbers import parse_numbers
from voxpop.tables.schema import Frames, complete
from voxpop.tables.times import DAY_END, parse_times

NAME = "movie stocks"
FACTOR = 2.9

_PRICES = ("halt", "adjust", "week_one", "delist")
_WORDS = {
    **dict.fromkeys(("movie", "film", "question"), "movie"),
    **{name.replace("_", "") + end: name for name in _PRICES for end in ("", "price")},
    **dict.fromkeys(("released", "releasedate"), "released"),
}
HEADINGS = frozenset(_WORDS)
# Trading halts on the opening day's morning, which in Los Angeles is the afternoon in UTC.
_HALT = timedelta(hours=18)
_SECOND = timedelta(seconds=1)


def recognises(sheet: Sheet) -> bool:
    names = names_in(sheet, _WORDS)
    return "movie" in names and len(names.intersection(_PRICES)) > 1


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """The market's estimates, questions and outcomes, for the opening weekend and four weeks."""
    films = pl.concat((_films(sheet, log, reading) for sheet in sheets), how="diagonal_relaxed")
    kept = [name for name in further(films) if name not in _WORDS.values()]
    factor, day = reading.get("factor") or FACTOR, pl.col("released").dt.truncate("1d")
    # A film that opens in midweek still adjusts after the weekend.
    friday = day + pl.duration(days=(5 - day.dt.weekday()) % 7)

    def end_of(days: int) -> pl.Expr:
        return friday + timedelta(days=days) + DAY_END

    weekend = {
        "question": pl.col("movie"),
        "topic": pl.lit("opening weekend"),
        "value": pl.col("halt") / factor,
        "time": day + _HALT - _SECOND,
        "closed_at": day + _HALT,
        "actual": pl.col("adjust") / factor,
        "resolved_at": end_of(3),
    }
    month = {
        "question": pl.col("movie") + " (four weeks)",
        "topic": pl.lit("four weeks"),
        "value": pl.coalesce("week_one", "adjust"),
        "time": pl.when(pl.col("week_one").is_null()).then(end_of(3)).otherwise(end_of(7)),
        "closed_at": friday + timedelta(days=8),
        "actual": pl.col("delist"),
        "resolved_at": end_of(28),
    }
    about = films[[*kept, PLACE]].with_columns(group=films["movie"])
    rows = pl.concat(films.select(**question) for question in (weekend, month))
    about = pl.concat([about, about])
    rows = rows.with_columns(about[PLACE])
    tables = {
        "estimates": rows.drop_nulls("value").select(
            "question", "time", "value", PLACE, forecaster=pl.lit("market")
        ),
        "questions": about.with_columns(rows[["question", "topic", "closed_at"]]),
        "outcomes": rows.drop_nulls("actual").select(
            "question", "resolved_at", PLACE, value="actual"
        ),
    }
    return {kind: complete(frame, kind) for kind, frame in tables.items()}


def _films(sheet: Sheet, log: Log, reading: ReadOptions) -> pl.DataFrame:
    films = filled(named_rows(sheet, _WORDS, log), ["movie"], log)
    films = parse_times(films, ["released"], log, reading.get("date_order"))
    for name in _PRICES:
        # The exchange's prices are in Hollywood dollars.
        films = films.with_columns(pl.col(name).str.replace(r"^H\$", "$$"))
        films = parse_numbers(
            films, name, log, reading.get("decimal"), sheet.source.separator == ";"
        )
        rule = f"{{{name}:g}} is not a price, which is never negative"
        films = log.reject(films, pl.col(name) < 0, rule, "Leave it blank if unknown.", name)
    kept = [name for name in further(films) if name not in _WORDS.values()]
    return plain_numbers(films, kept, sheet.source, log, reading.get("decimal"))
