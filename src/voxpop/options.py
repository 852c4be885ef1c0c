"""The keyword options that the verbs share. Each means what its command-line twin does."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Any, TypedDict, cast

# A path, folder or glob; a table or `Data`; a Polars or pandas frame; or a list of those.
Source = Any
Moment = str | date | datetime

# Of --by.
MOST_GROUPS = 1000


class ReadKeywords(TypedDict, total=False):
    outcomes: Source
    questions: Source
    columns: Mapping[str, str] | None
    ignore: Sequence[str]
    odds_format: str | None
    date_order: str | None
    decimal: str | None
    factor: float | None
    market: str | None
    payout: float | None
    wide: str | None
    cells: str | None
    strict: bool


class Options(ReadKeywords, total=False):
    # How tables become forecasts.
    margin: str | None
    stage: str | None
    ballot_rule: str | Sequence[str | float] | None
    carry_over: bool
    trade_rule: str | Sequence[str] | None
    source_kind: str | None
    numbers: bool
    facts: Sequence[str] | None
    # Which of them are used.
    where: str | None
    exclude: Source
    as_of: Moment | None
    since: Moment | None
    lead: str | timedelta | None
    stale: str | timedelta | None
    seed: int


def checked(options: Options) -> Options:
    """The options that are not None. A misspelt one fails as any keyword would."""
    if unknown := options.keys() - Options.__optional_keys__:
        known = ", ".join(sorted(Options.__optional_keys__))
        raise TypeError(
            f"unexpected keyword argument {min(unknown)!r}; the shared ones are {known}"
        )
    return cast(Options, {name: value for name, value in options.items() if value is not None})


def for_reading(options: Options) -> dict[str, Any]:
    wanted = ReadKeywords.__optional_keys__
    return {name: value for name, value in options.items() if name in wanted}


def after_reading(options: Options) -> Options:
    """The options for `Data` that has had its further files and its ignored columns already."""
    return options | Options(outcomes=None, questions=None, ignore=(), wide=None)
