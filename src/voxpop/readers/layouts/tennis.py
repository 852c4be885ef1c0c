"""tennis-data.co.uk: a row for each match, which always lists its winner first."""

import re
from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.columns import named_rows, names_in
from voxpop.readers.sheet import Sheet
from voxpop.tables.cells import filled
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.frames import as_text
from voxpop.tables.quotes import parse_published_odds
from voxpop.tables.schema import Frames, complete
from voxpop.tables.times import parse_times

NAME = "tennis-data.co.uk"

_NEEDED = ("date", "tournament", "round", "winner", "loser")
# Every other column is of the winner, of the loser or of the score, and gives the result away.
_KEPT = ("tournament", "round", "series", "court", "surface")
_WORDS = {name: name for name in (*_NEEDED, *_KEPT, "comment")} | {"tier": "series"}
HEADINGS = frozenset(_WORDS)
_SUMMARIES = ("MAX", "AVG")
# Before this year, each match has the date on which its tournament began.
_DATED_FROM = 2003


def recognises(sheet: Sheet) -> bool:
    return names_in(sheet, _WORDS).issuperset(_NEEDED)


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """Odds, questions and outcomes, with each match's players in alphabetical order."""
    parts = [_matches(sheet, log, reading) for sheet in sheets]
    matches = _described(pl.concat(parts, how="diagonal"))
    # Most bookmakers refund a match that was not played to its end, so their odds assume it is.
    played = pl.col("comment").str.contains("(?i)^(comp|full|sched)").fill_null(True)
    log.tally(
        "assumed",
        "Took {n:match} not played out, as by retirement, to be void.",
        matches.filter(~played).height,
    )
    tables = {
        "questions": matches.select("question", "title", "options", "closed_at", *_KEPT, PLACE),
        "outcomes": matches.select(
            "question",
            "resolved_at",
            PLACE,
            outcome=pl.when(played).then("winner").otherwise(pl.lit("void")),
        ),
    }
    if (books := _books(matches)) and (odds := complete(pl.concat(books), "odds")).height:
        odds = parse_published_odds(odds, log, reading.get("decimal"))
        tables = {"odds": odds.sort("question", "forecaster", "outcome"), **tables}
    return {kind: complete(frame, kind) for kind, frame in tables.items()}


def _matches(sheet: Sheet, log: Log, reading: ReadOptions) -> pl.DataFrame:
    """The match's columns, and every pair of odds on the winner and the loser."""
    rows = parse_times(named_rows(sheet, _WORDS, log), ["date"], log, reading.get("date_order"))
    rows = filled(rows, _NEEDED, log)
    headings = {re.sub("[ _]", "", h).upper(): h for h in rows.columns if h not in _WORDS}
    quotes = [
        as_text(rows[headings[prefix + side]]).alias(prefix + side)
        for prefix in (heading[:-1] for heading in headings if heading.endswith("W"))
        if prefix and prefix + "L" in headings and prefix not in _SUMMARIES
        for side in "WL"
    ]
    return rows.select(*dict.fromkeys(_WORDS.values()), PLACE, *quotes)


def _described(matches: pl.DataFrame) -> pl.DataFrame:
    day, players = pl.col("date").dt.truncate("1d"), pl.concat_list("winner", "loser").list.sort()
    title = players.list.join(" v ")
    # Dates are local, and a night session in the Americas ends well into the next day in UTC.
    days = pl.when(day.dt.year() < _DATED_FROM).then(16).otherwise(1)
    return matches.with_columns(
        question=pl.format("{} {}, {}: {}", day.dt.date(), "tournament", "round", title),
        title=title,
        options=players,
        closed_at=day + timedelta(hours=23, minutes=59),
        resolved_at=day + pl.duration(days=days, hours=12),
    ).sort("question")


def _books(matches: pl.DataFrame) -> list[pl.DataFrame]:
    return [
        matches.filter(pl.any_horizontal(pl.col(prefix + "W", prefix + "L").is_not_null())).select(
            "question",
            PLACE,
            forecaster=pl.lit(prefix),
            time=pl.col("closed_at") - timedelta(seconds=1),
            outcome=player,
            odds=prefix + side,
            stage=pl.lit("closing"),
        )
        for prefix in (name[:-1] for name in matches.columns if name.endswith("W"))
        for side, player in (("W", "winner"), ("L", "loser"))
    ]
