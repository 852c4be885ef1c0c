"""Numbered weeks. ISO's start on Monday and MMWR's on Sunday, and week 1 holds 4 January."""

import re
from collections.abc import Sequence

import polars as pl

from voxpop.tables.diagnostics import SOURCE, Log, Source
from voxpop.tables.frames import as_text
from voxpop.tables.headings import plain
from voxpop.tables.numbers import parse_numbers

# What a weekly source's dates mark, where that is known.
DATED, DATED_BY = "__dated__", pl.Enum(["start", "end"])
STARTS = pl.lit("start", DATED_BY).alias(DATED)
# The columns that say when something became known.
KNOWN_AT = ("resolved_at", "available_at", "issue")
_CODE = r"^(?<year>[12][0-9]{3})(?<mark>[-_/., ]*(?:(?:[ek]?w|wk|week)[- ]?)?)(?<week>[0-9]{1,2})$"
WEEK_WORD = "(?i)^(w|wk|week) ?"
_FIRST_DAYS = {"mmwr": "Sunday", "iso": "Monday"}


def sunday(time: pl.Expr) -> pl.Expr:
    """The start of the MMWR week that holds each time."""
    return time.dt.truncate("1d") - pl.duration(days=time.dt.weekday() % 7)


def dated_by(heading: str) -> str | None:
    """Whether a heading says that its dates start their periods, or end them.

    >>> dated_by("Week Ending Date"), dated_by("week commencing"), dated_by("calendar week")
    ('end', 'start', None)
    """
    if re.search("(?<!cal)end|through|^we$", plain(heading)):
        return "end"
    return "start" if re.search("start|begin|commenc|weekof$|^wc$", plain(heading)) else None


def calendar_of(times: pl.Series) -> str | None:
    """The calendar whose weeks these times all start. A week code in an option follows it."""
    return {(7,): "mmwr", (1,): "iso"}.get(tuple(times.dt.weekday().unique()))


def week_codes(column: pl.Series) -> pl.DataFrame | None:
    """Each cell's `year`, `mark` and `week`, if the first cells are shaped like 202301."""
    if column.dtype.is_temporal():
        return None
    first = as_text(column.head(1000).drop_nulls().head(20))
    if not first.str.contains(r"^\D*[0-9]{1,6}(\D+[0-9]{1,4})?$").any():
        return None
    text, week = pl.col("cell").str.to_lowercase().str.strip_suffix(".0"), pl.col("week")
    text = text.str.replace(r"^(?:k?w|wk|week) ?([0-9]{1,2})\W+([0-9]{4})$", "${2}w$1")
    # Five digits are a spreadsheet's date.
    parts = text.str.replace("^[0-9]{5}$", "").str.extract_groups(_CODE).struct.unnest()
    if not (codes := as_text(column).to_frame("cell").select(parts))["week"].count():
        return None
    # As a number, 1997.40 loses its last zero. Where 1997.10 is written out, 1997.4 is week 4.
    clipped = pl.col("mark").is_in([".", ","]) & ~week.str.ends_with("0").any()
    clipped &= (week.str.len_bytes().max() == 2) | (week.drop_nulls().n_unique() == 1)
    week = pl.when(clipped).then(week.str.pad_end(2, "0")).otherwise(week)
    return codes.select("mark", pl.col("year").cast(pl.Int64), week.cast(pl.Int64))


def _are_weeks(codes: pl.DataFrame, heading: str, asked: bool) -> bool:
    """2024-01 could be a month, so a W, the heading, the numbers or the user must say so."""
    if codes["mark"].str.contains("w").any() or re.search("week|wk", heading):
        return True
    week = codes["week"].drop_nulls()
    # A lone 13 is more likely a slip, or the year's total.
    shown = week.filter(week > 12).n_unique() > 1 and week.is_between(1, 53).all()
    return "month" not in heading and (shown or (asked and "-" not in codes["mark"]))


def _start(calendar: str) -> pl.Expr:
    """The first day of each `year` and `week`, and null if the year has no such week."""
    year, fourth = pl.col("year"), pl.date("year", 1, 4)
    first = sunday(fourth) if calendar == "mmwr" else fourth.dt.truncate("1w")
    start = first + pl.duration(weeks=pl.col("week") - 1)
    # A week belongs to the year of its middle day.
    return pl.when((start + pl.duration(days=3)).dt.year() == year).then(start)


def _calendar(codes: pl.DataFrame, headings: str) -> str:
    """What the headings say; else the only calendar that has all these weeks; else the usual."""
    if said := re.search("iso|mmwr|epi|cdc", headings):
        return "iso" if said[0] == "iso" else "mmwr"
    usual = ("iso", "mmwr") if codes["mark"].str.contains("^[^e]?w|^k").any() else ("mmwr", "iso")
    return max(usual, key=lambda calendar: codes.select(_start(calendar).count()).item())


def weeks_as_dates(
    frame: pl.DataFrame, names: Sequence[str], log: Log, calendar: str | None, source: Source
) -> pl.DataFrame:
    """With each week code in these columns written as a date.

    That is the week's first day, but its last where the column says when something was known.
    """
    found = {name: codes for name in names if (codes := week_codes(frame[name])) is not None}
    headings = {name: source.headings.get(name, name) for name in found}
    sure = [n for n in found if _are_weeks(found[n], plain(headings[n]), bool(calendar))]
    # Beside a column of weeks, 202305 is one too.
    found = {n: codes for n, codes in found.items() if n in sure or (sure and "" in codes["mark"])}
    if not found:
        return frame
    headings = {name: headings[name] for name in found}
    words = " ".join(map(plain, headings.values()))
    taken = calendar or _calendar(pl.concat(found.values()), words)
    if source.name or not calendar:
        log.note(
            "assumed",
            "read {names} as {calendar} weeks, which start on {day}."
            + " If they are not, add `--weeks {other}`." * (not calendar),
            *filter(None, [source.name]),
            names=tuple(headings.values()),
            calendar=taken.upper(),
            day=_FIRST_DAYS[taken],
            other="iso" if taken == "mmwr" else "mmwr",
        )
    keep = pl.repeat(True, frame.height, eager=True)
    for name, codes in found.items():
        late = name in KNOWN_AT
        days = codes.select(_start(taken) + pl.duration(days=6 * late)).to_series().cast(pl.String)
        beyond = days.is_null() & codes["week"].is_not_null()
        log.refuse(
            frame.with_columns(codes["year", "week"]).filter(beyond),
            f"{{year}} has no {taken.upper()} week {{week}}",
            "Weeks run from 1 to 52, and in a few years to 53.",
            name,
        )
        keep &= ~beyond
        frame = frame.with_columns(days.fill_null(as_text(frame[name])).alias(name))
    return frame.filter(keep)


def parse_weeks(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    """The columns `year` and `week` as one `time`, which is a week code."""
    rows = rows.with_columns(as_text(rows["week"]).str.replace(WEEK_WORD, ""))
    for name, least, most in (("year", 1000, 2999), ("week", 1, 53)):
        rows = parse_numbers(rows, name, log, "point")
        valid = pl.col(name).is_between(least, most) & (pl.col(name) % 1 == 0)
        remedy = "Write the year as 2024 and the week as 1 to 53."
        rows = log.reject(rows, ~valid, f"{{{name}:g}} is not a {name}", remedy, name)
    code = (100 * pl.col("year") + pl.col("week")).cast(pl.Int64)
    return rows.with_columns(time=code).drop("year", "week")


def year_in_season(season: pl.Expr, week: pl.Expr) -> pl.Expr:
    """The year of a week in a season such as 2023-24, or in one whose weeks start again at 1."""
    number = week.cast(pl.Int64, strict=False)
    restarts = (number.diff() < -20).any().over(season)
    # A season of two years that shows only one of them is taken to begin in July.
    first = pl.when(restarts).then(number.first().over(season)).otherwise(27)
    later = (restarts | season.str.contains("^[0-9]{4}[-/\u2013][0-9]")) & (number < first)
    year = season.str.extract("^([0-9]{4})").cast(pl.Int64) + later
    return year.cast(pl.String).fill_null(season)


def on_same_weeks(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Weekly sources that are dated in different ways, all dated in one."""
    if frame.select(SOURCE.n_unique()).item() < 2:
        return frame
    time, dated, weekday = pl.col("time"), pl.col(DATED), pl.col("time").dt.weekday()
    dates = frame.select("time", DATED, source=SOURCE).unique().sort("time")
    sources = dates.group_by("source").agg(
        gap=time.diff().median(), once=sunday(time).n_unique() == pl.len()
    )
    steady = pl.col("once") & (pl.col("gap") == pl.duration(weeks=1))
    days = dates.join(sources.filter(steady), "source")
    ways = days.select((time - sunday(time)).n_unique(), dated.drop_nulls().n_unique()).row(0)
    if days["source"].n_unique() < 2 or max(ways) < 2:
        return frame
    # A source of one date may be the latest week of another.
    weekly = SOURCE.is_in(sources.filter(steady | pl.col("gap").is_null())["source"].implode())
    ends = dated.eq_missing("end")
    astride = pl.when(ends).then(weekday != 6).otherwise(dated.is_not_null() & (weekday % 7 > 1))
    if days.select(astride.any()).item():
        # Dated by its end, a week cannot be seen before it is over, whichever is the target.
        starts = dated.eq_missing("start") | (weekday == 1)
        first = pl.when(starts).then(time).otherwise(sunday(time))
        # A plain date is taken to mean what the same weekday does in a file that says.
        alike = dated.is_null() & weekday.is_in(weekday.filter(weekly & ends).implode())
        moved = pl.when(ends | alike).then(time).otherwise(first + pl.duration(days=6))
        said = "The weekly streams' weeks differ, so dated each week by its last day."
    else:
        moved = sunday(time)
        said = "Joined the weekly streams on MMWR weeks, and dated each week by its Sunday."
    log.note("assumed", said)
    return frame.with_columns(time=pl.when(weekly).then(moved).otherwise(time))
