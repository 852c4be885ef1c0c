"""What the options for selecting let a verb see of any table."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self, TypeVar

import polars as pl

from voxpop.errors import InputError, NothingLeft
from voxpop.notes import Note, Notes, listed_names, some, worded
from voxpop.options import Options, Source
from voxpop.readers import read_frame
from voxpop.tables import Data, parse_time
from voxpop.timeline import cutoffs
from voxpop.timeline.cutoffs import FORECAST
from voxpop.timeline.record import (
    as_numbers,
    distinct,
    heading,
    question_record,
    with_facts,
    with_year,
)
from voxpop.tradelog.arrays import mark_tainted

ACCOUNT_HEADINGS = ("forecaster", "player", "user", "account")
_WANTED = "_wanted"
Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


@dataclass(frozen=True)
class Excluded:
    """The accounts of `--exclude`."""

    names: pl.Series

    @classmethod
    def of(cls, source: Source) -> Self:
        return cls(accounts(source))

    def keeps(self, column: str) -> pl.Expr:
        # A trade with no trader id is nobody's to exclude.
        return ~pl.col(column).is_in(self.names.implode()).fill_null(False)

    def among(self, present: pl.LazyFrame, what: str) -> tuple[int, list[Note]]:
        """How many of them are in a column of names, and a note on any that are not."""
        found = (
            present.filter(pl.first().is_in(self.names.implode())).unique().collect().to_series()
        )
        absent = self.names.filter(~self.names.is_in(found.implode())).sort().to_list()
        note = Note(
            "caution", "Found no {what} {names}, named in --exclude.", what=what, names=absent
        )
        return len(found), [note] * bool(absent)


@dataclass(frozen=True)
class Selection:
    record: pl.DataFrame  # A row for every question that anyone spoke on.
    outcomes: pl.DataFrame  # Those that were known.
    where: str | None
    excluded: Excluded | None
    as_of: datetime | None
    since: datetime | None
    lead: timedelta | None
    stale: timedelta | None
    seed: int
    # Steps add to these as they go.
    notes: Notes

    @classmethod
    def of(cls, data: Data, options: Options) -> Self:
        as_of, since = moments(options)
        lead, stale = _duration(options.get("lead")), _duration(options.get("stale"))
        tables, ended = said(data), data.outcomes.table
        times = [ended["resolved_at"], *(table["time"] for table in tables)]
        if as_of and all(column.is_null().all() for column in times):
            raise InputError(
                worded("--as-of needs times, and neither the forecasts nor the outcomes have any."),
                worded("Add time and resolved_at columns, or leave --as-of out."),
            )
        notes = Notes(data.notes)
        outcomes = cutoffs.known_outcomes(ended, as_of, notes)
        ids = pl.concat([ended["question"].clear(), *(distinct(t["question"]) for t in tables)])
        record = question_record(ids, data.questions.table, outcomes)
        record = with_facts(record, listed_names(options.get("facts")))
        excluded = Excluded.of(options["exclude"]) if "exclude" in options else None
        where, seed = options.get("where"), options.get("seed", 0)
        return cls(record, outcomes, where, excluded, as_of, since, lead, stale, seed, notes)

    def apply(self, rows: pl.DataFrame, *, after_close: bool = False) -> pl.DataFrame:
        """The usable rows of a table that has `question, forecaster, time`, in their order."""
        return self.timely(self.wanted(rows), after_close=after_close)

    def wanted(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that `--exclude` and `--where` keep."""
        if self.excluded is not None:
            if "price_after" in rows.columns and "counterparty" in rows.columns:
                rows = mark_tainted(rows, self.excluded.names, self.record, self.outcomes)
            rows = _without_accounts(rows, self.excluded, self.notes)
        return _whole_matches(rows, self.record, self.where, self.notes) if self.where else rows

    def timely(self, rows: pl.DataFrame, *, after_close: bool = False) -> pl.DataFrame:
        """The rows made in time. With `after_close`, only `as_of` sets a limit."""
        if after_close and self.as_of is None:
            return rows
        if after_close:
            return cutoffs.usable(rows, self.record.clear(), as_of=self.as_of, notes=self.notes)
        return cutoffs.usable(
            rows, self.record, as_of=self.as_of, lead=self.lead, stale=self.stale, notes=self.notes
        )

    def nothing_left(self) -> NothingLeft:
        reasons = " ".join(
            note for note in self.notes if note.kind == "left out" and not note.files
        )
        return NothingLeft("No forecast is left to use.", reasons)


def said(data: Data) -> list[pl.DataFrame]:
    """The tables in which a crowd speaks of questions."""
    kinds = (data.forecasts, data.estimates, data.odds, data.prices, data.ballots, data.trades)
    return [kind.table for kind in kinds if kind]


def moments(options: Options) -> tuple[datetime | None, datetime | None]:
    """`as_of` and `since`."""
    as_of, since = (
        None if moment is None else parse_time(moment, options.get("date_order"))
        for moment in (options.get("as_of"), options.get("since"))
    )
    return as_of, since


def _duration(value: str | timedelta | None) -> timedelta | None:
    return None if value is None else cutoffs.parse_duration(value)


def _whole_matches(
    rows: pl.DataFrame, record: pl.DataFrame, where: str, notes: Notes
) -> pl.DataFrame:
    """The whole forecasts that have a row for which the SQL expression holds."""
    record = with_year(record, rows)
    known = [*rows.columns, *(name for name in record.columns if name not in rows.columns)]
    used = set(columns_of(where, known).values())
    own = [name for name in used if name in rows.columns and name != "question"]
    asked = record.select("question", *sorted(used.difference(own, ["question"])))
    frame = rows.select("question", *own).join(asked, "question", "left", maintain_order="left")
    marked = rows.with_columns(_marked(frame, where)[_WANTED].fill_null(False))
    # Each trade stands alone, but the rows of a forecast stay together.
    whole = set(own) - set(FORECAST) and "price_after" not in rows.columns
    test = pl.col(_WANTED).any().over(FORECAST) if whole else pl.col(_WANTED)
    kept = marked.filter(test).drop(_WANTED)
    notes.add("left out", "Left out {n:row} by --where.", n=len(rows) - len(kept))
    return kept


def matching(rows: Frame, where: str) -> Frame:
    """The rows for which a SQL expression holds."""
    return _marked(rows, where).filter(_WANTED).drop(_WANTED)


def _marked(rows: Frame, where: str) -> Frame:
    """The rows, with the expression's value. A lazy frame is tried on its first rows."""
    types = rows.collect_schema()
    spelled = columns_of(where, types.names())
    given = {name: f"_given {name}" for name in spelled.values()}

    def queried(*numbers: pl.Series) -> Frame:
        query = (
            rows.lazy()
            .with_columns(*numbers, **{copy: pl.col(name) for name, copy in given.items()})
            .with_columns(pl.col(ours).alias(theirs) for theirs, ours in spelled.items())
            .with_columns(
                pl.col(name).dt.replace_time_zone(None)
                for name in spelled
                if types[spelled[name]] == pl.Datetime
            )
            # Unlike a bare expression, a query knows the types, and reads '2024-05-01' as a time.
            .sql(f"SELECT *, ({where}\n) AS {_WANTED} FROM self")
            .select(*(pl.col(given.get(name, name)).alias(name) for name in types), _WANTED)
        )
        tried = (query.head(1000) if isinstance(rows, pl.LazyFrame) else query).collect()
        if tried[_WANTED].dtype != pl.Boolean:
            raise InputError(
                worded("`--where {where}` is not true or false.", where=where),
                "Write a test, such as a = 'b'.",
            )
        return query if isinstance(rows, pl.LazyFrame) else tried

    with suppress(pl.exceptions.PolarsError):
        return queried()
    # Further columns are read as text, so one that is compared with a number is converted.
    names = [
        n for n in given if types[n] == pl.String and n not in ("question", "forecaster", "player")
    ]
    text = rows.lazy().select(names).collect()
    try:
        return queried(*(found for n in names if (found := as_numbers(text, n)) is not None))
    except pl.exceptions.PolarsError as error:
        raise _unusable(where, error) from None


def columns_of(where: str, known: list[str]) -> dict[str, str]:
    """The column that each name in a SQL expression means."""
    try:
        test = pl.sql_expr(where)
    except pl.exceptions.PolarsError as error:
        raise _unusable(where, error) from None
    spelled = {name: heading(name, known) for name in test.meta.root_names()}
    if missing := sorted(set(spelled.values()).difference(known)):
        raise InputError(
            worded("--where names {names}, which is not a column.", names=some(missing)),
            f"The columns are {', '.join(known)}. Text goes in single quotes.",
        )
    return spelled


def accounts(source: Source) -> pl.Series:
    """The names in a file, a frame or a list."""
    if isinstance(source, list | tuple | set):
        return pl.Series([str(name) for name in source], dtype=pl.String).unique()
    frame = read_frame(source)
    headings = [name for name in frame.columns if name.lower() in ACCOUNT_HEADINGS]
    if not headings and frame.width > 1:
        raise InputError(
            "The accounts to exclude have no column named forecaster.",
            "Name it so, or give one account to a line.",
            file=str(source) if isinstance(source, str | Path) else None,
        )
    # A bare list has no heading, so its first line is an account too.
    names = frame[headings[0]] if headings else pl.Series([frame.columns[0], *frame[:, 0]])
    return names.drop_nulls().unique()


def _without_accounts(rows: pl.DataFrame, excluded: Excluded, notes: Notes) -> pl.DataFrame:
    named = [rows[name].cast(pl.String) for name in ("forecaster", "counterparty") if name in rows]
    found, absent = excluded.among(pl.concat(named).to_frame().lazy(), "forecast by")
    kept = rows.filter(excluded.keeps("forecaster"))
    left = len(rows) - len(kept)
    notes += [
        Note(
            "left out",
            "Left out {rows:row} of {accounts:excluded account}.",
            rows=left,
            accounts=found,
        ),
        *absent,
    ]
    return kept


def _unusable(where: str, error: Exception) -> InputError:
    reason = str(error).partition("\n")[0].rstrip(".")
    return InputError(
        worded("Cannot apply `--where {where}` ({reason}).", where=where, reason=reason),
        "Write a SQL test, such as \"topic = 'sport' AND weight > 1\".",
    )
