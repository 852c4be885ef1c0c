"""What segments and anomalies know of each player: features of events, and a table's columns."""

from collections.abc import Sequence

import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.mining import features
from voxpop.jobs.mining.learning.cases import as_numbers, quantities
from voxpop.kernels.arrays import FloatArray
from voxpop.notes import Notes, some

# A table's columns are named like `column:level` and `flag:paid`, so that none hides a feature.
COLUMN, FLAG = "column:", "flag:"


def own_traits(players: pl.DataFrame | None) -> list[str]:
    """The names of the numbers and flags in a table of players."""
    if players is None:
        return []
    used = [column.cast(pl.Float64) for column in quantities(players)]
    return [(FLAG if ((x == 0) | (x == 1)).all() else COLUMN) + x.name for x in used]


def gather(
    played: pl.DataFrame | None, players: pl.DataFrame | None, own: Sequence[str], notes: Notes
) -> pl.DataFrame:
    """A row of floats per player, in order. With features of play, those with none are left out."""
    table = pl.DataFrame(schema={"player": pl.String}) if players is None else players
    if absent := [words(name) for name in own if words(name) not in table.columns]:
        raise InputError(
            f"The model needs {some(absent, 8)}, from a table of players.",
            "Give the columns that it was made from.",
        )
    numbers = (as_numbers(table[words(name)]).alias(name) for name in own)
    columns = pl.DataFrame([table["player"], *numbers])
    if played is None:
        return columns.sort("player")
    if not own:
        return played
    shared = len(played.join(columns, "player", "semi"))
    if shared < len(columns):
        notes.add("left out", "Left out {n:listed player} with no events.", n=len(columns) - shared)
    if shared < len(played):
        notes.add("finding", "Found no row in the table for {n:player}.", n=len(played) - shared)
    return played.join(columns, "player", "left", maintain_order="left")


def values(table: pl.DataFrame, name: str) -> FloatArray:
    """A trait, with NaN where it is unknown."""
    return table[name].to_numpy()


def words(name: str) -> str:
    """A trait in plain words.

    >>> words("column:events"), words("days_active")
    ('events', 'days played')
    """
    return name.partition(":")[2] if name.startswith((COLUMN, FLAG)) else features.describe(name)


def is_share(name: str) -> bool:
    return name.startswith(("share:", FLAG)) or name == "active_share"


def written(number: pl.Expr, *, share: bool = False) -> pl.Expr:
    """A number as a person would say it: whole from 100 up, and else to two or three figures.

    >>> pl.DataFrame({"x": [49854.2, 3.14159, 2.0]}).select(written(pl.col("x")))["x"].to_list()
    ['49,854', '3.14', '2']
    """
    if share:
        percent = pl.when(number < 0.01).then((100 * number).round(2))
        return written(percent.otherwise((100 * number).round())) + "%"
    rounded = pl.when(number.abs() >= 100).then(number.round()).otherwise(number.round_sig_figs(3))
    text = rounded.cast(pl.String).str.strip_suffix(".0")
    grouped = text.str.reverse().str.replace_all(r"(\d{3})\B", "$1,").str.reverse()
    return pl.when(number.abs().is_between(1000, 1e15)).then(grouped).otherwise(text)
