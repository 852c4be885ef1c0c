"""Entrants in order: places as sports write them, marks on winners, and typed ballots."""

from collections.abc import Mapping

import polars as pl

from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.frames import MISSING, as_text
from voxpop.tables.headings import plain
from voxpop.tables.labels import SIDES
from voxpop.tables.schema import FIELD

_PLACE = r"(?i)^(?:t-?|=)? ?([0-9]+)(?:st|nd|rd|th)? ?[=t]?$"
_UNPLACED = ("dnf", "dns", "dsq", "dq", "dnq", "ret", "nc", "wd")
_WON = ("won", "win", "iswinner")
_MARKS = {word: side == "yes" for word, side in SIDES.items()}
_OUTCOME, _MARK = pl.col("outcome"), pl.col("won")


def spell_ranks(frame: pl.DataFrame, kind: str) -> pl.DataFrame:
    """Ranks such as 1st, T3 and =3 as plain numbers. In results, DNF and its like are blank."""
    rank = as_text(frame["rank"]).str.replace(_PLACE, "$1") if _is_text(frame) else frame["rank"]
    if kind != "outcomes" or "outcome" not in frame:
        return frame.with_columns(rank)
    word = as_text(rank).str.to_lowercase().str.strip_suffix(".")
    frame = frame.with_columns(
        rank=pl.when(word.is_in(_UNPLACED).not_()).then(rank),
        __out__=word.is_in(_UNPLACED).fill_null(False),
        __blank__=word.is_in(MISSING).fill_null(True),
    )
    # Our own table of outcomes has a column of ranks even where it lists only winners.
    if "share" not in frame or "value" not in frame:
        told = [pl.col(name).is_not_null() for name in ("share", "value", "won") if name in frame]
        unrun = (pl.col("__blank__") | pl.col("__out__")) & ~pl.any_horizontal(False, *told)
        # An entrant may drop out before the race.
        waiting = unrun.all() & pl.col("__blank__").any() & (pl.len() > 1)
        frame = _still_open(frame, waiting)
    nobody = pl.col("__out__").all().over("question")
    frame = frame.with_columns(outcome=pl.when(nobody).then(pl.lit("void")).otherwise(_OUTCOME))
    return frame.drop("__out__", "__blank__")


def _is_text(frame: pl.DataFrame) -> bool:
    return frame["rank"].dtype == pl.String and frame["rank"].str.contains("[^0-9]").any()


def _still_open(frame: pl.DataFrame, waiting: pl.Expr) -> pl.DataFrame:
    """The rows of a question that is `waiting` name its field, and not its winners."""
    waiting = (waiting & (_OUTCOME.str.to_lowercase() != "void").all()).over("question")
    field = frame.filter(waiting).drop_nulls("outcome")
    if field.is_empty():
        return frame
    fields = field.group_by("question").agg(_OUTCOME.unique().sort().alias(FIELD))
    frame = frame.with_columns(pl.when(~waiting).then(_OUTCOME))
    fields = fields.filter(pl.col(FIELD).list.len() > 1)
    return frame.join(fields, on="question", how="left", maintain_order="left")


def name_marks(rows: pl.DataFrame, named: Mapping[str, str], kind: str) -> dict[str, str]:
    """`named`, with a column of 1 and 0 beside `outcome` as `won`."""
    if "outcome" not in named or kind not in ("outcomes", "forecasts", "odds", "prices"):
        return dict(named)
    free = (h for h in rows.columns if plain(h) in _WON and h not in named.values())
    if (heading := named.get("resolution") or next(free, None)) is None:
        return dict(named)
    marks = _lower(rows[heading]).replace(MISSING, None)
    if not marks.unique().drop_nulls().is_in(SIDES).all():
        return dict(named)
    if "resolution" in named and plain(heading) not in _WON:
        # Where outcomes are called yes or 1, a result that is the same on all rows names one.
        sided = _lower(rows[named["outcome"]]).fill_null("yes").is_in(SIDES)
        said = pl.DataFrame({"question": rows[named["question"]], "mark": marks, "sided": sided})
        said = said.drop_nulls("mark") if marks.count() else said
        said = said.group_by("question").agg(pl.col("mark").n_unique(), pl.col("sided").any())
        if (said["mark"] == 1).all() and said["sided"].all():
            return dict(named)
    return {name: h for name, h in named.items() if name != "resolution"} | {"won": heading}


def _lower(column: pl.Series) -> pl.Series:
    return as_text(column).str.to_lowercase()


def marked_winners(frame: pl.DataFrame, kind: str, log: Log) -> pl.DataFrame:
    """The column `won` as the label of what happened, on the winners' rows."""
    frame = frame.with_columns(_lower(frame["won"]).replace_strict(_MARKS, default=None))
    if ranked := kind == "outcomes" and "rank" in frame:
        unranked = pl.col("rank").is_null().all().over("question")
        frame = frame.with_columns(pl.when(unranked).then(_MARK))
    frame = log.reject(
        frame,
        ~_MARK & _MARK.any().over("question", "outcome"),
        'On question "{question}", "{outcome}" is marked both as a winner and as a loser',
        "Give it the same mark on all of its rows.",
        "won",
    )
    label = _OUTCOME.fill_null("yes")
    other = label.str.to_lowercase().replace_strict(_MARKS, default=None).not_()
    # Where only the loser of yes and no has a row, the other one won.
    unmarked = ~_MARK.any().over("question")
    lone = (
        unmarked & ~_MARK & (other.is_not_null().all() & (other.n_unique() == 1)).over("question")
    )
    winner = pl.when(_MARK).then(label).when(lone & other).then(pl.lit("yes"))
    frame = frame.with_columns(resolution=winner.when(lone).then(pl.lit("no")))
    frame = log.reject(
        frame,
        ~_MARK & pl.col("resolution").is_null().all().over("question"),
        'No outcome of question "{question}" is marked as its winner',
        "Add the winner's row, or leave these cells blank while the question is open.",
        "won",
    )
    if kind != "outcomes":
        return frame.drop("won")
    blank = _MARK.is_null().all()
    frame = frame if ranked else _still_open(frame, blank)
    outcome = pl.when(blank.over("question")).then(_OUTCOME).otherwise("resolution")
    return frame.with_columns(outcome=outcome).drop("won", "resolution")


def ranked(rows: pl.DataFrame, places: pl.Expr, tie: str) -> pl.DataFrame:
    """A row for each entrant, from a list of places in which `tie` parts those who share one.

    Two who tie for first both have rank 1, and the next has rank 3.
    """
    rows = rows.with_columns(outcome=places).explode("outcome").drop_nulls("outcome")
    entrants = pl.col("outcome").str.split(tie)
    size = entrants.list.len().cast(pl.Int64)
    rows = rows.with_columns(entrants, rank=(size.cum_sum() - size + 1).over(PLACE))
    return rows.explode("outcome").with_columns(pl.col("outcome").str.strip_chars())


def parse_ballots(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """The column `ballot` as `outcome` and `rank`."""
    frame = log.skip_blanks(frame.with_columns(as_text(frame["ballot"])), "ballot")
    ballot = pl.col("ballot")
    # A column with no sign in it at all is in some other notation.
    bad = ballot.str.contains(r"(^|[>=])\s*($|[>=])") | ~ballot.str.contains("[>=]").any()
    remedy = "Write it as P>Q=R, or give each pick a row with its outcome and rank."
    frame = log.reject(frame, bad, '"{ballot}" is not a ranking', remedy, "ballot")
    return ranked(frame, ballot.str.split(">"), "=").drop("ballot")
