"""What the options for selecting let a verb see of any table."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

import polars as pl

from voxpop.errors import InputError, NothingLeft
from voxpop.notes import count, listed_names, some
from voxpop.options import Moment, Options, Source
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


@dataclass(frozen=True)
class Selection:
    record: pl.DataFrame  # A row for every question that anyone spoke on.
    outcomes: pl.DataFrame  # Those that were known.
    where: str | None
    excluded: pl.Series | None
    as_of: datetime | None
    since: datetime | None
    lead: timedelta | None
    stale: timedelta | None
    seed: int
    # Steps add to these as they go.
    notes: list[str]

    @classmethod
    def of(cls, data: Data, options: Options) -> Self:
        order = options.get("date_order")
        as_of, since = _moment(options.get("as_of"), order), _moment(options.get("since"), order)
        lead, stale = _duration(options.get("lead")), _duration(options.get("stale"))
        if (seed := options.get("seed", 0)) < 0:
            raise InputError(f"The seed is {seed}.", "Give a whole number from 0 up.")
        tables, ended = said(data), data.outcomes.table
        times = [ended["resolved_at"], *(table["time"] for table in tables)]
        if as_of and all(column.is_null().all() for column in times):
            raise InputError(
                "--as-of needs times, and neither the forecasts nor the outcomes have any.",
                "Add time and resolved_at columns, or leave --as-of out.",
            )
        notes = list(data.notes)
        outcomes = cutoffs.known_outcomes(ended, as_of, notes)
        ids = pl.concat([ended["question"].clear(), *(distinct(t["question"]) for t in tables)])
        record = question_record(ids, data.questions.table, outcomes)
        record = with_facts(record, listed_names(options.get("facts")))
        excluded = accounts(options["exclude"]) if "exclude" in options else None
        where = options.get("where")
        return cls(record, outcomes, where, excluded, as_of, since, lead, stale, seed, notes)

    def apply(self, rows: pl.DataFrame, *, after_close: bool = False) -> pl.DataFrame:
        """The usable rows of a table that has `question, forecaster, time`, in their order."""
        return self.timely(self.wanted(rows), after_close=after_close)

    def wanted(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that `--exclude` and `--where` keep."""
        if self.excluded is not None:
            if "price_after" in rows.columns and "counterparty" in rows.columns:
                rows = mark_tainted(rows, self.excluded, self.record, self.outcomes)
            rows = without_accounts(rows, self.excluded, self.notes)
        return matching(rows, self.record, self.where, self.notes) if self.where else rows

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
        reasons = " ".join(note for note in self.notes if note.startswith(("Left out", "Skipped")))
        return NothingLeft("No forecast is left to use.", reasons)


def said(data: Data) -> list[pl.DataFrame]:
    """The tables in which a crowd speaks of questions."""
    kinds = (data.forecasts, data.estimates, data.odds, data.prices, data.ballots, data.trades)
    return [kind.table for kind in kinds if kind]


def _moment(value: Moment | None, order: str | None) -> datetime | None:
    return None if value is None else parse_time(value, order)


def _duration(value: str | timedelta | None) -> timedelta | None:
    return None if value is None else cutoffs.parse_duration(value)


def matching(
    rows: pl.DataFrame, record: pl.DataFrame, where: str, notes: list[str]
) -> pl.DataFrame:
    """The whole forecasts that have a row for which the SQL expression holds."""
    record = with_year(record, rows)
    known = [*rows.columns, *(name for name in record.columns if name not in rows.columns)]
    spelled = columns_of(where, known)
    used = set(spelled.values())
    own = [name for name in used if name in rows.columns and name != "question"]
    asked = record.select("question", *sorted(used.difference(own, ["question"])))
    frame = rows.select("question", *own).join(asked, "question", "left", maintain_order="left")
    frame = frame.with_columns(pl.col(ours).alias(theirs) for theirs, ours in spelled.items())
    try:
        wanted = _evaluate(frame, where)
    except pl.exceptions.PolarsError as error:
        raise _unusable(where, error) from None
    _check_test(wanted.dtype, where)
    marked = rows.with_columns(_wanted=wanted.fill_null(False))
    # Each trade stands alone, but the rows of a forecast stay together.
    whole = set(own) - set(FORECAST) and "price_after" not in rows.columns
    test = pl.col("_wanted").any().over(FORECAST) if whole else pl.col("_wanted")
    kept = marked.filter(test).drop("_wanted")
    notes.append(f"Left out {count(len(rows) - len(kept), 'row')} by --where.")
    return kept


def lazily_matching(rows: pl.LazyFrame, where: str) -> pl.LazyFrame:
    """The rows of a typed table for which the SQL expression holds."""
    types = rows.collect_schema()
    spelled = columns_of(where, types.names())
    rows = rows.with_columns(pl.col(ours).alias(theirs) for theirs, ours in spelled.items())
    try:
        marked = _marked(rows, where)
        _check_test(marked.head(1000).collect()["_wanted"].dtype, where)
    except pl.exceptions.PolarsError as error:
        raise _unusable(where, error) from None
    return marked.filter("_wanted").select(types.names()).cast(types)


def columns_of(where: str, known: list[str]) -> dict[str, str]:
    """The column that each name in a SQL expression means."""
    try:
        test = pl.sql_expr(where)
    except pl.exceptions.PolarsError as error:
        raise _unusable(where, error) from None
    spelled = {name: heading(name, known) for name in test.meta.root_names()}
    if missing := sorted(set(spelled.values()).difference(known)):
        raise InputError(
            f"--where names {some(missing)}, which is not a column.",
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


def without_accounts(rows: pl.DataFrame, names: pl.Series, notes: list[str]) -> pl.DataFrame:
    named = [rows[name].cast(pl.String) for name in ("forecaster", "counterparty") if name in rows]
    found = names.is_in(pl.concat(named).unique().implode())
    # A trade with no trader id is nobody's to exclude.
    kept = rows.filter(~pl.col("forecaster").is_in(names.implode()).fill_null(False))
    notes.append(
        f"Left out {count(len(rows) - len(kept), 'row')} of "
        f"{count(int(found.sum()), 'excluded account')}."
    )
    if unknown := names.filter(~found).sort().to_list():
        notes.append(f"Found no forecast by {some(unknown)}, named in --exclude.")
    return kept


def _marked(rows: pl.LazyFrame, where: str) -> pl.LazyFrame:
    # Unlike a bare expression, a query knows the types, and so reads '2024-05-01' as a time.
    rows = rows.with_columns(pl.col(pl.Datetime).dt.replace_time_zone(None))
    return rows.sql(f"SELECT *, ({where}\n) AS _wanted FROM self")


def _evaluate(frame: pl.DataFrame, where: str) -> pl.Series:
    try:
        return _marked(frame.lazy(), where).collect()["_wanted"]
    except pl.exceptions.PolarsError:
        # Further columns are read as text, so one that is compared with a number is converted.
        for name in frame.select(pl.col(pl.String).exclude("question", "forecaster")).columns:
            if (numbers := as_numbers(frame, name)) is not None:
                frame = frame.with_columns(numbers)
        return _marked(frame.lazy(), where).collect()["_wanted"]


def _check_test(dtype: pl.DataType, where: str) -> None:
    if dtype != pl.Boolean:
        raise InputError(f"--where {where} is not true or false.", "Write a test, such as a = 'b'.")


def _unusable(where: str, error: Exception) -> InputError:
    reason = str(error).partition("\n")[0].rstrip(".")
    return InputError(
        f"Cannot apply --where {where} ({reason}).",
        "Write a SQL test, such as \"topic = 'sport' AND weight > 1\".",
    )
