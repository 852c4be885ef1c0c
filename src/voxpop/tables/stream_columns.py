"""The columns in a file of streams that are no streams: marks, issues, counters and groups."""

import re
from collections.abc import Mapping

import polars as pl

from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import Log, Source
from voxpop.tables.frames import as_text
from voxpop.tables.headings import find, plain
from voxpop.tables.numbers import read_numbers
from voxpop.tables.repeats import has_repeats
from voxpop.tables.times import holds_dates
from voxpop.tables.weeks import week_codes

_COUNTER = re.compile(
    "(iso|epi|mmwr|calendar|time|row)?(unnamed[0-9]*|level0|index(level0)?|idx|id|row|t|"
    "(year|yr|season|quarter|month|week|wk|day)+(of(year|month|week))?)(id|no|num|number|index)?"
)
# The cells that say, under each kind of heading, that a period is not over.
_NOT_OVER = {
    "partial": ("true", "t", "yes", "y", "1", "x", "*"),
    "complete": ("false", "f", "no", "n", "0"),
}
MARKS = ("issue", "days", *_NOT_OVER)


def qualified(
    rows: pl.DataFrame, named: Mapping[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The rows of the periods that are over. `named` keeps `issue` only if that holds times."""
    named = dict(named)
    marks = {named.pop(role): flags for role, flags in _NOT_OVER.items() if role in named}
    statuses = [h for h in rows.columns if plain(h).endswith("status") and h not in named.values()]
    for heading in (*marks, *statuses):
        cells = as_text(rows[heading]).str.to_lowercase().str.strip_suffix(".0")
        partial = cells.is_in([*marks.get(heading, ()), "partial", "incomplete"]).fill_null(False)
        # A column of counts is a stream, and a status that many rows have is a kind of case.
        counts = cells.replace(["0", "1"], None).cast(pl.Float64, strict=False).count()
        if counts or not (heading in marks or 0 < 4 * partial.sum() <= rows.height):
            continue
        source.use(heading, "the mark of a period that is not over")
        said = 'left out {n:row} that "{heading}" marks as partial.'
        log.tally("left out", said, partial.sum(), source.name, heading=heading)
        rows = rows.filter(~partial).drop(heading)
    if days := named.pop("days", None):
        covered = read_numbers(rows[days], None)["number"]
        # Only where nearly every period is a whole week or month.
        whole = 7 if (covered <= 7).all() else 28
        short = (covered < whole).fill_null(False)
        if (covered <= 31).all() and 4 * short.sum() <= rows.height:
            source.use(days, "the days that a period covers")
            said = 'left out {n:row} that "{heading}" marks as partial.'
            log.tally("left out", said, short.sum(), source.name, heading=days)
            rows = rows.filter(~short).drop(days)
    chosen = "available_at" in (reading.get("columns") or {})
    if "issue" in named and (chosen or not _holds_times(rows[named["issue"]])):
        del named["issue"]
    free = [heading for heading in rows.columns if heading not in named.values()]
    if named.keys() & {"issue", "available_at"} and (lag := find("lag", free)):
        source.use(lag, "the delay until each issue")
        rows = rows.drop(lag)
    return rows, named


def _holds_times(column: pl.Series) -> bool:
    # A version such as 2024.1 is no week.
    codes = None if plain(column.name) == "version" else week_codes(column)
    coded = codes is not None and 2 * codes["week"].count() > column.count()
    return coded or holds_dates(column, unix=True)


def counts_along(column: pl.Series, time: pl.Series) -> bool:
    """Whether a column only numbers the rows, or the years, weeks or days of their dates."""
    if len(column) < 3 or not _COUNTER.fullmatch(plain(column.name)):
        return False
    numbers = read_numbers(column, "point")["number"]
    if not (numbers % 1 == 0).all():
        return False
    orders = [numbers.gather(time.arg_sort()), *[numbers.sort()] * numbers.is_unique().all()]
    # The other steps are where a count starts again, or rows are missing.
    return any(3 * o.diff().abs().is_in([0.0, 1, 7]).sum() >= 2 * (len(o) - 1) for o in orders)


def numbered_groups(key: pl.DataFrame, numbers: pl.DataFrame) -> list[str]:
    """Where a `key` repeats, the columns that may be codes for groups, such as 1 and 2 for sex."""
    if not numbers.width or not has_repeats(key, key.columns):
        return []
    most = min(key.group_by(key.columns).len().select(pl.max("len")).item(), key.height / 2)
    return [column.name for column in numbers if column.n_unique() <= most]
