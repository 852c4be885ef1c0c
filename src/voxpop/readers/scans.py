"""Trade logs in Parquet, left on disk, to be read a share of their questions at a time."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import polars as pl

from voxpop.errors import InputError
from voxpop.options import ReadOptions
from voxpop.readers.choices import Choices
from voxpop.readers.formats.open import open_sources
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import Log, Source
from voxpop.tables.headings import kind_of, name_columns
from voxpop.tables.orders import telling_rows
from voxpop.tables.other_side import DECIDING_ROWS

# A row's place among all the files: its file's number, and its own in that file.
ORDER, _ROWS = "_order", 2**40


@dataclass(frozen=True, eq=False)
class Scan:
    """Unchecked rows under their own headings. `rest` are the sources that hold other tables."""

    rows: pl.LazyFrame
    files: list[str]
    named: Mapping[str, str]
    rest: list[Any]
    # For each file, what its outline's columns were used as, so that all parts are read alike.
    used: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Any, reading: ReadOptions) -> Self | None:
        """None unless some Parquet files hold trades, all in the same columns, as they stand."""
        choices = Choices(reading, Log())
        chosen = choices.chosen
        scans: dict[Path, pl.LazyFrame] = {}
        rest: list[Any] = []
        for each in open_sources(source):
            if each.path and choices.rewrites(each):
                return None
            if each.path and (rows := _trades_in(each.path, chosen)) is not None:
                scans[each.path.resolve()] = rows
            else:
                rest.append(each if each.path else each.item)
        if len({str(rows.collect_schema()) for rows in scans.values()}) != 1:
            return None
        numbered = [
            rows.with_row_index(ORDER).with_columns(pl.col(ORDER).cast(pl.Int64) + file * _ROWS)
            for file, rows in enumerate(scans.values())
        ]
        named = name_columns(numbered[0].collect_schema().names()[1:], chosen, "")
        return cls(pl.concat(numbered), list(map(str, scans)), named, rest)

    @property
    def key(self) -> pl.Expr:
        """The same on the rows of a question, however untidily it is written."""
        text = pl.col(self.named["question"]).cast(pl.String)
        return text.str.normalize("NFKD").str.replace_all(r"[^[:alnum:]\p{L}\p{N}]", "")

    def outline(self) -> pl.DataFrame:
        """Each file's first rows, and one of each sort for each question and outcome.

        These are checked against the other tables, and settle how the columns are read.
        """
        pair = [self.named[name] for name in ("question", "outcome") if name in self.named]
        telling = telling_rows(self.rows.collect_schema().names())
        sorts = (column.alias(f"_{n}") for n, column in enumerate(telling))
        groups = self.rows.group_by(*pair, *sorts, _file=pl.col(ORDER) // _ROWS)
        first = groups.agg(pl.min(ORDER)).collect(engine="streaming")[ORDER]
        wanted = pl.col(ORDER).is_in(first.implode()) | (pl.col(ORDER) % _ROWS < DECIDING_ROWS)
        return self.rows.filter(wanted).collect(engine="streaming")

    def sheets(self, rows: pl.DataFrame) -> list[Sheet]:
        """Some of the rows, so that an error names the true file and row."""
        rows = rows.sort(ORDER)
        files = rows.with_columns(_file=pl.col(ORDER) // _ROWS)
        sources = [Source(file, used={ORDER: "", **self.used.get(file, {})}) for file in self.files]
        return [
            Sheet(sources[file], cells.columns, cells, cells[ORDER] % _ROWS + 1)
            for (file,), cells in files.partition_by(
                "_file", include_key=False, as_dict=True
            ).items()
        ]


def _trades_in(path: Path, chosen: Mapping[str, str]) -> pl.LazyFrame | None:
    # The ordinary reading names whatever is wrong with a file.
    with suppress(pl.exceptions.PolarsError, OSError, InputError):
        if path.suffix.lower() in (".parquet", ".pq"):
            rows = pl.scan_parquet(path.resolve(), glob=False)
            if kind_of(name_columns(rows.collect_schema().names(), chosen, "")) == "trades":
                return rows
    return None
