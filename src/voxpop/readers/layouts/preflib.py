"""PrefLib's ordinal files: the entrants, then each distinct order with its number of voters."""

from collections.abc import Sequence

import polars as pl

from voxpop.errors import InputError
from voxpop.options import ReadOptions
from voxpop.readers.formats.files import PREFLIB_LINE
from voxpop.readers.sheet import Sheet
from voxpop.tables.ballots import check_size
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.entrants import ranked
from voxpop.tables.frames import tidy
from voxpop.tables.schema import TYPES, Frames, complete

NAME = "PrefLib"
HEADINGS: frozenset[str] = frozenset()
_PLACE = r"([0-9]+|\{[0-9]+(,[0-9]+)*\}|\{\})"
_ORDER = rf"^[0-9]{{1,15}}:({_PLACE}(,{_PLACE})*)?$"


def recognises(sheet: Sheet) -> bool:
    return sheet.headings == [PREFLIB_LINE]


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """Ballots, a voter at a time, and the field. Each file is one question."""
    parts = zip(*(_contest(sheet, log) for sheet in sheets), strict=True)
    kinds = zip(("ballots", "questions"), parts, strict=True)
    return {kind: complete(pl.concat(frames), kind) for kind, frames in kinds}


def _contest(sheet: Sheet, log: Log) -> tuple[pl.DataFrame, pl.DataFrame]:
    lines, file = tidy(sheet.pick({"line": 0}, log)).drop_nulls(), sheet.source.name
    remark = pl.col("line").str.starts_with("#")
    pairs = (line[1:].partition(":") for line in lines.filter(remark)["line"])
    about = {key.strip().upper(): value.strip() for key, _, value in pairs}
    names, question = _entrants(about, file), sheet.source.stem
    orders = _orders(lines.filter(~remark), log)
    _check_size(orders, about.get("NUMBER VOTERS", ""), file, log)
    picks = ranked(orders.with_row_index("order"), pl.col("places"), ",")
    rule = "No entrant has the number {outcome}"
    picks = log.reject(picks, ~pl.col("outcome").is_in(names), rule, "Name it in the header.")
    voters = orders.select(order=pl.row_index().repeat_by("voters").explode()).drop_nulls()
    # Voters are anonymous, so those of two files must not pass for the same people.
    voters = voters.with_columns(
        forecaster=pl.format("{} #{}", pl.lit(question), pl.row_index() + 1)
    )
    picks = picks.select("order", "rank", pl.col("outcome").replace(names), PLACE)
    ballots = voters.join(picks, "order", maintain_order="left_right").drop("order")
    described = lines.head(1).select(
        PLACE,
        question=pl.lit(question),
        title=pl.lit(about.get("TITLE") or None, pl.String),
        options=pl.lit(list(names.values()), TYPES["options"]),
    )
    return ballots.with_columns(question=pl.lit(question)), described


def _entrants(about: dict[str, str], file: str) -> dict[str, str]:
    """Each entrant's name by its number. Namesakes are told apart by theirs."""
    numbers = {key: key.split()[-1] for key in about if key.startswith("ALTERNATIVE NAME ")}
    if not numbers:
        raise InputError(
            'This names no entrant, as in "# ALTERNATIVE NAME 1: Ann".',
            "If it is in PrefLib's old format, download it again.",
            file=file,
        )
    names = pl.Series([about[key] or number for key, number in numbers.items()])
    shared = names.str.to_lowercase().is_duplicated()
    rows = zip(numbers.values(), names, shared, strict=True)
    return {number: f"{name} ({number})" if twice else name for number, name, twice in rows}


def _orders(lines: pl.DataFrame, log: Log) -> pl.DataFrame:
    text = pl.col("line").str.replace_all(r"\s*([:,{}])\s*", "$1")
    rule = '"{line}" is not a count of voters and their order'
    lines = log.reject(lines, ~text.str.contains(_ORDER), rule, "Write it as 31: 3,{{1,2}},4")
    return (
        lines.select(
            PLACE,
            voters=text.str.extract("^([0-9]+)").cast(pl.Int64),
            places=text.str.extract(":(.*)").str.extract_all(r"[0-9]+|\{[0-9,]+\}"),
        )
        .select(PLACE, "voters", pl.col("places").list.eval(pl.element().str.strip_chars("{}")))
        .sort("places", "voters")
    )


def _check_size(orders: pl.DataFrame, stated: str, file: str, log: Log) -> None:
    many = pl.col("voters").cast(pl.Float64)
    length = pl.col("places").list.join(",").str.count_matches("[0-9]+")
    voters, picks = orders.select(many.sum(), picks=(many * length).sum()).row(0)
    check_size(voters, picks, file)
    if stated.isdecimal() and float(stated) != voters and not log.errors:
        rule = f"The header counts {stated} voters, but the orders come to {voters:.0f}."
        raise InputError(rule, "Download it again, or correct NUMBER VOTERS.", file=file)
