"""The ways to read: stop at the first problem, list them all, or take any small table."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from voxpop.errors import InputError
from voxpop.readers.columns import checked_rows
from voxpop.readers.formats.files import open_sheets
from voxpop.readers.formats.paths import expand, is_path, listed
from voxpop.readers.layouts import movies
from voxpop.readers.reader import HEADINGS, Reader
from voxpop.readers.sheet import Sheet
from voxpop.tables.cells import Spelling
from voxpop.tables.diagnostics import PLACE, Log, Source
from voxpop.tables.frames import as_text, to_polars
from voxpop.tables.model import Data


def read(
    source: Any,
    *,
    outcomes: Any = None,
    questions: Any = None,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    odds_format: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    factor: float | None = None,
    market: str | None = None,
    payout: float | None = None,
    wide: str | None = None,
    cells: str | None = None,
    strict: bool = False,
) -> Data:
    """Read tables, and check them against each other. The first problem raises `InputError`.

    `source`, `outcomes` and `questions` are each a path, folder, glob, table, `Data`, Polars or
    pandas frame, or a list of those. `columns` gives headings, as in `{"forecaster": "Name"}`, and
    `ignore` leaves columns out. `odds_format` (decimal, fractional or american), `date_order` (dmy
    or mdy) and `decimal` (point or comma) settle what a file does not. `strict` refuses the blanks
    and unusable odds that are otherwise skipped with a note. `factor` (2.9) is that of a file of
    movie stocks, and `market` (result or over-under) chooses among football-data.co.uk's odds.
    `payout` is what a winning share pays in a trade log's prices, such as 100 for cents.
    `wide` (questions, forecasters, outcomes, ranks or quantiles) is what a wide file has a column
    for, and `cells` (probabilities, percent, numbers, ranks or odds) is what those columns hold.
    """
    spelling = Spelling(date_order, decimal, odds_format, factor, market, payout, wide, cells)
    data = _read(Log(strict), source, outcomes, questions, columns, ignore, spelling)
    assert data is not None
    return data


def problems(
    source: Any,
    *,
    outcomes: Any = None,
    questions: Any = None,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    odds_format: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    factor: float | None = None,
    market: str | None = None,
    payout: float | None = None,
    wide: str | None = None,
    cells: str | None = None,
    strict: bool = False,
) -> tuple[Data | None, list[InputError]]:
    """Like `read`, but go on past each problem. The data leaves out the questions that had one."""
    log = Log(strict, go_on=True)
    try:
        spelling = Spelling(date_order, decimal, odds_format, factor, market, payout, wide, cells)
        return _read(log, source, outcomes, questions, columns, ignore, spelling), log.errors
    except InputError as error:
        return None, [*log.errors, error]


def _read(
    log: Log,
    source: Any,
    outcomes: Any,
    questions: Any,
    columns: Mapping[str, str] | None,
    ignore: Iterable[str],
    spelling: Spelling,
) -> Data | None:
    reader = Reader(log, spelling, columns or {}, ignore)
    more = listed([outcomes, questions]) or reader.choices.ignored
    as_it_is = not (more or spelling.market == "over-under")
    earlier = [item for item in listed(source) if isinstance(item, Data)]
    if spelling.factor and any(movies.NAME in data.files["layout"] for data in earlier):
        log.note("The movie stocks were read already, and keep the factor that they had then.")
    elif isinstance(source, Data) and as_it_is:
        return source
    return reader.read({None: source, "outcomes": outcomes, "questions": questions})


def read_frame(source: Any) -> pl.DataFrame:
    """Any one small table, as text under its own headings, with null for a blank."""
    if is_path(source):
        sheets = [sheet for path in expand(source) for sheet in open_sheets(path, HEADINGS)]
    else:
        sheets = [Sheet.of(to_polars(source), Source("the frame"))]
    if len(sheets) != 1:
        raise InputError(f"This holds {len(sheets)} tables.", "Give just one.", file=str(source))
    if isinstance(sheets[0], InputError):
        raise sheets[0]
    return pl.DataFrame([as_text(column) for column in checked_rows(sheets[0], Log()).drop(PLACE)])
