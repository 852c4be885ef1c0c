"""Rows to learn from: any table's columns as numbers, and divisions that keep groups whole."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit

from voxpop.errors import InputError
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray
from voxpop.notes import Notes, some
from voxpop.tables.events import is_id

# A row for each case, with NaN where a value is missing. Single precision halves the memory.
Matrix = NDArray[np.float32]
# Models add up a score: the log odds of a chance, the log of an amount, or a signed number.
Link = Literal["logit", "log", "identity"]
LARGEST = 1e30

MOST_LABELS = 30


def as_matrix(values: FloatArray) -> Matrix:
    """Infinite values count as missing."""
    finite = np.where(np.isfinite(values), values, np.nan)
    return np.ascontiguousarray(finite.clip(-LARGEST, LARGEST), np.float32)


def expected(score: FloatArray, link: Link) -> FloatArray:
    if link == "identity":
        return score
    return np.asarray(expit(score) if link == "logit" else np.exp(score))


@dataclass(frozen=True)
class Cases:
    """Features, what is to be predicted, and whose each row is: a group's rows are alike."""

    x: Matrix
    y: FloatArray
    group: IntArray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: BoolArray | IntArray) -> Self:
        return type(self)(self.x[rows], self.y[rows], self.group[rows])

    @property
    def groups(self) -> int:
        return len(np.unique(self.group))

    @property
    def varied(self) -> bool:
        return bool(len(self) and np.ptp(self.y) > 0)

    def folds(self, count: int, seed: int) -> IntArray:
        """Each row's fold. Groups are dealt out in order of their greatest `y`, to balance them."""
        names, group = np.unique(self.group, return_inverse=True)
        top = np.full(len(names), -np.inf)
        np.maximum.at(top, group, self.y)
        order = np.lexsort((np.random.default_rng(seed).random(len(names)), top))
        return np.asarray(np.argsort(order)[group] % count)


@dataclass(frozen=True)
class Encoding:
    """The columns that are numbers, flags or times, and the commonest labels of the others."""

    numbers: list[str]
    times: list[str]
    flags: list[str]
    labels: dict[str, list[str]]

    @classmethod
    def of(cls, columns: list[pl.Series], notes: Notes) -> Self:
        numbers: list[str] = []
        times: list[str] = []
        flags, labels, names = [], {}, []
        for column in columns:
            if _names_rows(column):
                names.append(column.name)
            elif column.dtype == pl.Boolean:
                flags.append(column.name)
            elif column.dtype != pl.String:
                (times if column.dtype == pl.Datetime else numbers).append(column.name)
            else:
                labels[column.name] = commonest(column.rename("label").value_counts())
        if names:
            notes.add(
                "unused",
                "Did not learn from {names:8}: these are names or row numbers.",
                names=names,
            )
        return cls(numbers, times, flags, labels)

    @property
    def columns(self) -> list[str]:
        return [*self.numbers, *self.times, *self.flags, *self.labels]

    @property
    def words(self) -> list[str]:
        each = [f"{name} is {label}?" for name, known in self.labels.items() for label in known]
        # A question mark is how a learner knows a flag.
        numbers, flags = [n.rstrip("?") for n in self.numbers], [f"{n}?" for n in self.flags]
        return [*numbers, *(f"{name}, in days since 1970" for name in self.times), *flags, *each]

    def matrix(self, table: pl.DataFrame) -> Matrix:
        if absent := [name for name in self.columns if name not in table.columns]:
            raise InputError(
                f"The model needs {some(absent, 8)}, which the table of players lacks.",
                "Give the columns that it learned from.",
            )
        found = [as_numbers(table[name]) for name in (*self.numbers, *self.times, *self.flags)]
        for name, known in self.labels.items():
            text = table[name].cast(pl.String)
            found += [(text == label).cast(pl.Float64) for label in known]
        return as_matrix(np.column_stack([np.empty((len(table), 0)), *map(np.asarray, found)]))


def commonest(counts: pl.DataFrame) -> list[str]:
    """The labels worth a feature each, from a table of labels and how often each came."""
    label, count = counts.columns
    often = counts.drop_nulls().filter(pl.col(count) > 1)
    return often.sort(count, label, descending=[True, False])[label].head(MOST_LABELS).to_list()


def quantities(players: pl.DataFrame) -> list[pl.Series]:
    """The numbers and flags of a table of players, without any that only name its rows."""
    usable = (c for c in players if c.count() and (c.dtype.is_numeric() or c.dtype == pl.Boolean))
    return [column for column in usable if not _names_rows(column)]


def _names_rows(column: pl.Series) -> bool:
    """Ids say nothing of new rows, and in a file sorted by its target they give it away."""
    if not (column.dtype.is_integer() or column.dtype == pl.String):
        return False
    known = column.drop_nulls()
    different = known.n_unique()
    if column.dtype.is_integer():
        return different == len(column) > 20 and int(np.ptp(known.to_numpy())) < different
    many = different > MOST_LABELS and (is_id(column.name) or different > len(known) / 2)
    return many or different == len(column)


def as_numbers(column: pl.Series) -> pl.Series:
    """A column that a model learned as numbers, flags or times."""
    if column.dtype == pl.Datetime:
        return column.dt.epoch("s") / 86_400
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.count() < column.count():
        word = column.filter(numbers.is_null()).drop_nulls()[0]
        raise InputError(
            f'"{word}" is not a number, as this column was when the model learned.',
            "Correct it, or leave the cell blank.",
            column=column.name,
        )
    return numbers.replace([np.nan, np.inf, -np.inf], None)
