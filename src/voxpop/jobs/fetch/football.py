"""football-data.co.uk: a file for each league and season, and one of coming matches."""

import re
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.fetch.client import Missing
from voxpop.jobs.fetch.source import Asker, Item, Wanted
from voxpop.jobs.fetch.store import Page
from voxpop.notes import worded
from voxpop.options import ReadOptions
from voxpop.readers.formats.files import open_sheets
from voxpop.readers.layouts import football
from voxpop.readers.sheet import NoTableError, Sheet
from voxpop.tables.assemble import assemble
from voxpop.tables.diagnostics import Log
from voxpop.tables.schema import Frames

BASE = "https://www.football-data.co.uk"
PER_MINUTE = 120
NOUN = "file"
TAKES: tuple[str, ...] = ("leagues", "seasons", "fixtures", "market")
KINDS: tuple[str, ...] = ("odds", "questions", "outcomes")
FIXTURES = "fixtures.csv"
FIRST_YEAR, USUAL_SEASONS = 1993, 3


def chosen(ask: Asker) -> Iterable[Item]:
    leagues = [league.upper() for league in ask.wanted.leagues or ["E0"]]
    for league in leagues:
        if not re.fullmatch("[A-Z]{1,3}[0-9]?", league):
            rule = f'"{league}" is not the code of a league.'
            raise InputError(rule, "Write it as football-data.co.uk does, as in E0, SP1 or D1.")
    latest = (datetime.fromtimestamp(ask.store.run, UTC) - timedelta(days=212)).year
    years = [year for season in ask.wanted.seasons for year in years_of(season)]
    years = years or list(range(latest - USUAL_SEASONS + 1, latest + 1))
    seasons = [f"{year % 100:02}{(year + 1) % 100:02}" for year in years]
    paths = [f"mmz4281/{season}/{league}.csv" for league in leagues for season in seasons]
    return map(Item, [*paths, *[FIXTURES] * ask.wanted.fixtures])


def years_of(seasons: str) -> range:
    """The years in which a season, or each of a span of them, began.

    >>> [[*years_of(text)] for text in ("2023/24", "2324", "2023", "2021..2022-23")]
    [[2023], [2023], [2023], [2021, 2022]]
    """
    first, _, last = seasons.partition("..")
    if years := range(_year(first, bool(last)), _year(last or first, bool(last)) + 1):
        return years
    raise InputError(f'"{seasons}" ends before it begins.', "Write the earlier season first.")


def _year(season: str, in_span: bool) -> int:
    if season == "2021" and not in_span:
        raise InputError('"2021" could be either of two seasons.', "Write 2020/21 or 2021/22.")
    found = re.fullmatch(r"(\d\d)?(\d\d)[-/]?(?:\d\d)?(\d\d)", season.strip())
    if found and season != "2021" and (int(found[2]) + 1) % 100 == int(found[3]):
        year = FIRST_YEAR + (int(found[2]) - FIRST_YEAR) % 100
        if found[1] in (None, str(year // 100)):
            return year
    if re.fullmatch(r"\d{4}", season) and FIRST_YEAR <= int(season) < FIRST_YEAR + 100:
        return int(season)
    raise InputError(f'"{season}" is not a season.', "Write 2023/24, or 2020/21..2023/24.")


def download(ask: Asker, item: Item) -> tuple[list[Page], bool]:
    page = ask.page(BASE, f"/{item.id}", len)
    if page.body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        rule = "The site answered with a web page, as it does for a season that it lacks."
        raise Missing(rule, "Check the league and the season.", file=page.name)
    if item.id == FIXTURES:
        return [page], False
    over = datetime(years_of(re.sub(r".*/(..)(..)/.*", r"\1/\2", item.id))[0] + 1, 9, 1, tzinfo=UTC)
    return [page], ask.store.run > over.timestamp()


def convert(pages: Iterable[Page], wanted: Wanted, log: Log) -> Frames:
    """A coming match counts if it is in one of the leagues, and not yet in its season's file."""
    reading = ReadOptions(market=wanted.market)
    sheets = [sheet for page in pages if (sheet := _sheet(page))]
    played = [sheet for sheet in sheets if not sheet.source.name.endswith(FIXTURES)]
    parts = [football.read(played, log, reading)] if played else []
    if coming := [sheet for sheet in sheets if sheet.source.name.endswith(FIXTURES)]:
        tables = football.read(coming, log, reading)
        leagues = {league.upper() for league in wanted.leagues or ["E0"]}
        leagues.update(*(part["questions"]["topic"] for part in parts))
        matches = tables["questions"].filter(pl.col("topic").is_in(leagues))
        for part in parts:
            matches = matches.join(part["questions"], "question", "anti")
        parts.append(
            {kind: rows.join(matches, "question", "semi") for kind, rows in tables.items()}
        )
    return assemble(parts, log)


def _sheet(page: Page) -> Sheet | None:
    """None if the file has no match yet."""
    if len(page.body.strip().splitlines()) == 1 and b"Date" in page.body:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "matches.csv")).write_bytes(page.body)
        sheet = next(iter(open_sheets(path, football.HEADINGS)), None)
    if not isinstance(sheet, Sheet) or not football.recognises(sheet):
        rule = "This is not a file of football-data.co.uk's matches."
        raise NoTableError(rule, worded("Check --base-url."), file=page.name)
    sheet.source.name = page.name
    return sheet
