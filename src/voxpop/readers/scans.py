"""Trade logs in Parquet, left on disk, to be read a share of their questions at a time."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from voxpop.errors import InputError
from voxpop.readers.formats.open import open_sources
from voxpop.readers.sheet import Sheet
from voxpop.tables.diagnostics import Source
from voxpop.tables.headings import kind_of, name_columns

# A row's place among all the files: its file's number, and its own in that file.
ORDER, _ROWS = "_order", 2**40


@dataclass(frozen=True, eq=False)
class Scan:
    """Unchecked rows under their own headings. `rest` are the sources that hold other tables."""

    rows: pl.LazyFrame
    files: list[str]
    named: Mapping[str, str]
    rest: list[Any]

    @classmethod
    def of(cls, source: Any, chosen: Mapping[str, str]) -> Self | None:
        """None unless some Parquet files hold trades, all in the same columns."""
        scans: dict[Path, pl.LazyFrame] = {}
        rest: list[Any] = []
        for each in open_sources(source):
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
        """A row for each question and outcome, to check against the other tables."""
        pair = [self.named[name] for name in ("question", "outcome") if name in self.named]
        first = self.rows.group_by(pair).agg(pl.min(ORDER)).collect(engine="streaming")[ORDER]
        return self.rows.filter(pl.col(ORDER).is_in(first.implode())).collect(engine="streaming")

    def sheets(self, rows: pl.DataFrame) -> list[Sheet]:
        """Some of the rows, so that an error names the true file and row."""
        rows = rows.sort(ORDER)
        files = rows.with_columns(_file=pl.col(ORDER) // _ROWS)
        return [
            Sheet(Source(self.files[file]), cells.columns, cells, cells[ORDER] % _ROWS + 1)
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
