"""The tables, and a set of them that belong together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import polars as pl

from voxpop.notes import Note
from voxpop.tables.assemble import assemble
from voxpop.tables.cells import parse
from voxpop.tables.diagnostics import LEFT_OUT, Log, Source
from voxpop.tables.facts import facts_of, split
from voxpop.tables.frames import column_name, tidy, to_polars
from voxpop.tables.headings import has_results, name_columns
from voxpop.tables.schema import COLUMNS, TYPES, complete
from voxpop.tables.unknown_columns import name_people

if TYPE_CHECKING:
    from voxpop.tables.events import Events
    from voxpop.tables.streams import Streams


def checked_frame(frame: Any, source: Source, log: Log) -> pl.DataFrame:
    """A user's frame as tidy rows, with their places."""
    rows = tidy(pl.DataFrame({column_name(c.name): c for c in to_polars(frame)}))
    return rows.with_columns(log.places(source, pl.int_range(1, rows.height + 1, eager=True)))


@dataclass(frozen=True, init=False, eq=False)
class Table:
    """Rows with our column names and types, and notes on what was done to them."""

    kind: ClassVar[str]
    table: pl.DataFrame
    notes: tuple[Note, ...]
    # Of `Questions` only: see `Data.facts`.
    facts: tuple[str, ...]

    def __init__(self, frame: Any) -> None:
        """Check a Polars or pandas frame. Bad input raises `InputError`."""
        log, source = Log(), Source(f"the {self.kind}")
        rows = checked_frame(frame, source, log)
        named = name_people(rows, name_columns(rows.columns[:-1], {}, source.name), self.kind)
        proper = self.kind == "questions" and not has_results(rows.columns, {})
        rows = parse(rows, self.kind, named, source, log, {})
        # Columns such as `winners` count in the checks, and stay for `read` to find.
        tables = assemble([split(rows, self.kind) | {self.kind: rows}], log, alone=True)
        facts = facts_of(rows) if proper else ()
        vars(self).update(table=tables[self.kind], notes=log.notes, facts=facts)

    @classmethod
    def trusted(
        cls,
        frame: pl.DataFrame | None = None,
        notes: Iterable[Note] = (),
        facts: Iterable[str] = (),
    ) -> Self:
        """Wrap a frame that is canonical already, unchecked. With none, the table is empty."""
        if frame is None:
            frame = pl.DataFrame(schema={name: TYPES[name] for name in COLUMNS[cls.kind]})
        table = object.__new__(cls)
        vars(table).update(table=complete(frame, cls.kind), notes=tuple(notes), facts=tuple(facts))
        return table


class Forecasts(Table):
    """`question, forecaster, time, outcome, probability`. One side of two implies the other.

    >>> frame = pl.DataFrame({"Question": ["rain"], "User": ["ann"], "Prob": ["70%"]})
    >>> Forecasts(frame).table.rows()
    [('rain', 'ann', None, 'yes', 0.7)]
    """

    kind = "forecasts"


class Estimates(Table):
    """`question, forecaster, time, quantile, value`. With no quantile, the value is a point."""

    kind = "estimates"


class Odds(Table):
    """`question, forecaster, time, outcome, odds, stage`, with decimal odds.

    A book of null odds could not be used, but ends the offer of the book before it.
    """

    kind = "odds"


class Prices(Table):
    """`question, forecaster, time, outcome, price`."""

    kind = "prices"


class Ballots(Table):
    """`question, forecaster, time, rank, outcome`. Unlisted entrants rank below."""

    kind = "ballots"


class Trades(Table):
    """`question, forecaster, time, outcome, shares, price, price_before, price_after, fee, ...`.

    Negative shares sell, and all three prices are those of the row's own outcome. Rows keep the
    order of their files. `kind` is null on a trade, and `counterparty` is the last column.
    """

    kind = "trades"


class Questions(Table):
    """`question, title, topic, group, weight, options, winners, closed_at`."""

    kind = "questions"


class Outcomes(Table):
    """`question, outcome, share, value, rank, resolved_at`, for the resolved questions."""

    kind = "outcomes"


TABLES: dict[str, type[Table]] = {table.kind: table for table in Table.__subclasses__()}
FILES = pl.Schema({"file": pl.String, "layout": pl.String, "table": pl.String, "rows": pl.Int64})
ACCOUNT = pl.Schema(dict.fromkeys(("file", "heading", "read_as", "cell", "value"), pl.String))


@dataclass(frozen=True, eq=False)
class Data:
    """Tables that were checked against each other, and what they were read from."""

    forecasts: Forecasts | None = None
    estimates: Estimates | None = None
    odds: Odds | None = None
    prices: Prices | None = None
    ballots: Ballots | None = None
    trades: Trades | None = None
    streams: "Streams | None" = None
    events: "Events | None" = None
    players: pl.DataFrame | None = None
    questions: Questions = field(default_factory=Questions.trusted)
    outcomes: Outcomes = field(default_factory=Outcomes.trusted)
    files: pl.DataFrame = field(default_factory=FILES.to_frame)
    columns: pl.DataFrame = field(default_factory=ACCOUNT.to_frame)
    notes: tuple[Note, ...] = ()
    # The lines whose faults left their questions out.
    left_out: pl.DataFrame = field(default_factory=LEFT_OUT.to_frame)
    # For the verbs: the tests of --where that are applied, and what voxpop.toml leaves to them.
    tested: frozenset[str] = frozenset()
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def facts(self) -> tuple[str, ...]:
        """The further columns of `questions` that never sat beside results, so cannot leak them."""
        return self.questions.facts
