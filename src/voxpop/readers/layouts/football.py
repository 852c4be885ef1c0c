"""football-data.co.uk: a row for each match, and a column for each side of each book."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.frames import as_text, tidy
from voxpop.tables.quotes import parse_published_odds
from voxpop.tables.schema import Frames, complete
from voxpop.tables.times import DAY_END, parse_times

NAME = "football-data.co.uk"

_MATCH = {
    **{"div": "division", "date": "date", "time": "clock", "ftr": "result", "res": "result"},
    **{"hometeam": "home", "awayteam": "away", "ht": "home", "at": "away"},
    **{name: name for name in ("home", "away", "country", "league", "season")},
    **{"fthg": "home_goals", "ftag": "away_goals", "hg": "home_goals", "ag": "away_goals"},
}
HEADINGS = frozenset(_MATCH)
# Each market's outcomes, by the ending of their columns' headings.
_RESULTS = {"H": "home", "D": "draw", "A": "away"}
_TOTALS = {">2.5": "over", "<2.5": "under"}
_GOALS = ("home_goals", "away_goals")
_PINNACLE = {"P": "PS", "PC": "PSC"}
_SUMMARIES = ("MAX", "AVG", "BBMX", "BBAV")
# VC ends in C, but is a bookmaker's name and not the close of one called V.
_SHORTEST_NAME = 2
# These began 2020/21 in August 2020, when others were still finishing 2019/20.
_EARLY_IN_2020 = ("B1", "F1", "F2", "SC0")


def recognises(sheet: Sheet) -> bool:
    names = {_MATCH.get(_word(heading)) for heading in sheet.headings}
    # The extra leagues' headings are everyday words, so their odds must be there too.
    extra = {"country", "league"} <= names and bool(_quotes(sheet, _RESULTS))
    return {"date", "home", "away"} <= names and ("division" in names or extra)


def _word(heading: str) -> str:
    return heading.lower().replace(" ", "").replace("_", "")


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """Odds, questions and outcomes. All files are parsed in one pass, which is much quicker."""
    sides = _TOTALS if reading.get("market") == "over-under" else _RESULTS
    matches = pl.concat((_columns(sheet, sides, log) for sheet in sheets), how="diagonal").rechunk()
    absent = dict.fromkeys(name for name in _MATCH.values() if name not in matches)
    matches = tidy(matches.with_columns(pl.lit(None, pl.String).alias(name) for name in absent))
    matches = _dated(_matches(matches, log), log, reading.get("date_order") or "dmy")
    if sides is _TOTALS:
        matches = _totals(matches, log)
    questions = matches.select(
        "question",
        "closed_at",
        "season",
        "home",
        "away",
        PLACE,
        "title",
        topic="division",
        options=pl.lit(list(sides.values())),
    )
    outcomes = matches.drop_nulls("result").select(
        "question", "resolved_at", PLACE, outcome=pl.col("result").replace(sides)
    )
    tables = {"questions": questions, "outcomes": outcomes}
    if books := _books(matches, sides):
        odds = complete(pl.concat(pl.collect_all(books), rechunk=True), "odds")
        if odds.height:
            tables = {"odds": parse_published_odds(odds, log, reading.get("decimal")), **tables}
    return {kind: complete(frame, kind) for kind, frame in tables.items()}


def _positions(sheet: Sheet) -> dict[str, int]:
    words = [_word(heading).upper() for heading in sheet.headings]
    for i in range(len(words) - 2):
        # Some seasons head a book's three columns with just its name.
        if words[i] and words[i] == words[i + 1] == words[i + 2]:
            words[i : i + 3] = [words[i] + side for side in _RESULTS]
    return {word: i for i, word in reversed(list(enumerate(words)))}


def _prefixes(headings: Iterable[str], sides: dict[str, str]) -> list[str]:
    ending = next(iter(sides))
    return sorted(heading.removesuffix(ending) for heading in headings if heading.endswith(ending))


def _quotes(sheet: Sheet, sides: dict[str, str]) -> dict[str, int]:
    """The position of each side of each bookmaker that has them all."""
    positions = _positions(sheet)
    columns: dict[str, int] = {}
    for prefix in _prefixes(positions, sides):
        named = prefix.isalnum() and not prefix.startswith(_SUMMARIES)
        if named and all(prefix + side in positions for side in sides):
            book = _PINNACLE.get(prefix, prefix)
            # The extra leagues' results come with closing odds only, marked so or not.
            if {"COUNTRY", "RES"} <= positions.keys() and not _is_closing(book):
                book += "C"
            columns |= {book + side: positions[prefix + side] for side in sides}
    return columns


def _is_closing(prefix: str) -> bool:
    return prefix.endswith("C") and len(prefix) > _SHORTEST_NAME


def _columns(sheet: Sheet, sides: dict[str, str], log: Log) -> pl.DataFrame:
    """The match's columns, and its odds."""
    columns = {_MATCH[h.lower()]: i for h, i in _positions(sheet).items() if h.lower() in _MATCH}
    sheet.source.headings = {name: sheet.headings[i] for name, i in columns.items()}
    columns |= _quotes(sheet, sides)
    frame = sheet.pick(columns, log)
    typed = [name for name, dtype in frame.schema.items() if dtype != pl.String and name != PLACE]
    return frame.with_columns(as_text(frame[name]) for name in typed) if typed else frame


def _matches(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    """The rows that are matches: not blank, and not the header again."""
    named = pl.col("date", "home", "away").is_not_null()
    rows = rows.filter(
        pl.any_horizontal(named), pl.col("date").str.to_lowercase().ne_missing("date")
    )
    rows = rows.with_columns(pl.col("division").fill_null(pl.format("{} {}", "country", "league")))
    for name in ("division", "home", "away"):
        rule = f"This match has no {name}{' team' * (name != 'division')}"
        rows = log.reject(rows, pl.col(name).is_null(), rule, "Fill it in.", name)
    return log.reject(
        rows.with_columns(pl.col("result").str.to_uppercase()),
        ~pl.col("result").is_in(_RESULTS),
        '"{result}" is not a result',
        "Write H, D or A, or leave it blank until the match is played.",
        "result",
    )


def _dated(matches: pl.DataFrame, log: Log, order: str) -> pl.DataFrame:
    matches = parse_times(matches, ["date"], log, order)
    matches = log.reject(
        matches, pl.col("date").is_null(), "This match has no date", "Fill it in.", "date"
    )
    day, clock = pl.col("date").dt.truncate("1d"), pl.col("clock")
    # A spreadsheet gives a time of day a date in 1899.
    time = clock.str.extract(r"(?:^| )([0-9]{1,2}:[0-9]{2})(?::00)?$").str.to_time(
        "%H:%M", strict=False
    )
    rule = '"{clock}" is not a time of day'
    matches = log.reject(
        matches, clock.is_not_null() & time.is_null(), rule, "Write 15:00.", "clock"
    )
    local = day.dt.date().dt.combine(time, "us")
    kick_off = local.dt.replace_time_zone(
        "Europe/London", ambiguous="earliest", non_existent="null"
    )
    close = kick_off.dt.convert_time_zone("UTC").fill_null(day + timedelta(hours=23, minutes=59))
    year = day.dt.year()
    restart = pl.when(pl.col("division").is_in(_EARLY_IN_2020)).then(8).otherwise(9)
    season = year - (day.dt.month() < pl.when(year == 2020).then(restart).otherwise(7))
    return matches.with_columns(
        question=pl.format("{} {} {} v {}", "division", day.dt.date(), "home", "away"),
        title=pl.format("{} v {}", "home", "away"),
        season=pl.col("season").fill_null(
            pl.format("{}/{}", season, ((season + 1) % 100).cast(pl.String).str.zfill(2))
        ),
        closed_at=close,
        closing=close - timedelta(seconds=1),
        opening=pl.min_horizontal(day, close - timedelta(seconds=2)),
        resolved_at=pl.max_horizontal(
            day + DAY_END, kick_off.dt.convert_time_zone("UTC") + timedelta(hours=3)
        ),
    )


def _totals(matches: pl.DataFrame, log: Log) -> pl.DataFrame:
    """The matches as questions on their number of goals."""
    for name in _GOALS:
        bad = ~pl.col(name).str.contains(r"^[0-9]{1,2}([.,]0*)?$")
        rule = f'"{{{name}}}" is not a number of goals'
        matches = log.reject(matches, bad, rule, "Leave it blank until the match is played.", name)
    home, away = (pl.col(name).str.extract("^([0-9]+)").cast(pl.Int64) for name in _GOALS)
    return matches.with_columns(
        pl.col("question", "title") + " (2.5 goals)",
        result=(home + away > 2).replace_strict([True, False], list(_TOTALS)),
    )


def _books(matches: pl.DataFrame, sides: dict[str, str]) -> list[pl.LazyFrame]:
    books = []
    for prefix in _prefixes(matches.columns, sides):
        closing = _is_closing(prefix)
        quoted = pl.any_horizontal(pl.col(prefix + side).is_not_null() for side in sides)
        books += [
            matches.lazy()
            .filter(quoted)
            .select(
                "question",
                PLACE,
                forecaster=pl.lit(prefix[:-1] if closing else prefix),
                time="closing" if closing else "opening",
                outcome=pl.lit(outcome),
                odds=prefix + side,
                stage=pl.lit("closing" if closing else "pre-match"),
            )
            for side, outcome in sides.items()
        ]
    return books
