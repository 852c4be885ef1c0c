"""Entrants in order: places as sports write them, marks on winners, and typed ballots."""

from collections.abc import Mapping

import polars as pl

from voxpop.tables.diagnostics import PLACE, Log, Source
from voxpop.tables.facts import further
from voxpop.tables.frames import MISSING, as_text
from voxpop.tables.headings import plain
from voxpop.tables.labels import NO_RESULT, SIDES, VOID
from voxpop.tables.schema import FIELD, NON_RUNNERS, TIES, TYPES

_PLACE = r"(?i)^(?:t-?|=)? ?([0-9]+)(?:st|nd|rd|th)? ?[=t]?$"
# A bet on one who never started is void. A bet on one who did not finish is lost.
_WITHDRAWN = (
    *("nr", "nonrunner", "wd", "withdrawn", "wv", "wva", "wx", "wxa", "wxnr", "dns"),
    *("didnotstart", "scr", "scratch", "scratched", "lscr", "latescratching", "removed"),
)
_UNPLACED = (
    *("dnf", "didnotfinish", "dsq", "dq", "disq", "disqualified", "dnq", "ret", "retired", "nc"),
    *("pu", "p", "pulledup", "f", "fe", "fell", "ur", "u", "unseated", "unseatedrider", "bd"),
    *("broughtdown", "ro", "ranout", "r", "ref", "refused", "rr", "su", "slippedup", "co"),
    *("carriedout", "mc", "cut", "missedcut", "mdf", "unplaced"),
)
_WON = ("won", "win", "iswinner")
_MARKS = {
    **{word.replace(".0", ""): float(side == "yes") for word, side in SIDES.items()},
    **dict.fromkeys(("winner", "won", "win", "w", "deadheat", "dh"), 1.0),
    **dict.fromkeys((*_UNPLACED, "loser", "lost", "lose", "loss", "l", "placed"), 0.0),
    "0.5": 0.5,
}
_BLANK = (*(word for word in NO_RESULT if word not in VOID), "active")
_OUT = (*_WITHDRAWN, *VOID, "push", "abandoned")
_OUTCOME, _MARK = pl.col("outcome"), pl.col("won")


def _words(column: pl.Series) -> pl.Series:
    """Cells as in the lists above: "Non-Runner" is nonrunner, "N/R" nr, and "1.00" is 1."""
    text = as_text(column)
    cells = text.unique()
    lower = cells.str.to_lowercase()
    words = lower.str.replace(r"^([0-9])[.,]0+$", "$1").str.replace(r"^0?[.,]50*$", "0.5")
    letters = lower.str.replace_all(r"[\W_]", "")
    words = letters.zip_with(lower.str.contains("[a-z]").fill_null(False), words)
    return text.replace(cells, words)


def says_withdrawn(column: pl.Series) -> pl.Series:
    return _words(column).is_in(_WITHDRAWN).fill_null(False)


def is_non_runner() -> pl.Expr:
    return _OUTCOME.is_in(pl.col(NON_RUNNERS).str.split("|")).fill_null(False)


def with_non_runners(frame: pl.DataFrame, out: pl.Series) -> pl.DataFrame:
    """The frame with the marked entrants among their question's non-runners, as in a|b."""
    if not out.any():
        return frame
    marked = pl.col("__marked__") | (is_non_runner() if NON_RUNNERS in frame else False)
    names = _OUTCOME.filter(marked).unique().sort().str.join("|").replace("", None)
    frame = frame.with_columns(__marked__=out)
    return frame.with_columns(names.over("question").alias(NON_RUNNERS)).drop("__marked__")


def marked_non_runners(frame: pl.DataFrame, kind: str, source: Source) -> pl.DataFrame:
    """With the non-runners that a flag or a status of their own names."""
    for name in further(frame) if kind in ("outcomes", "odds") and "outcome" in frame else ():
        if plain(name).removeprefix("is") in _WITHDRAWN:
            out = _words(frame[name]).is_in([*(w for w in SIDES if SIDES[w] == "yes"), *_WITHDRAWN])
        elif plain(name).endswith(("status", "note", "notes", "comment", "remarks")):
            out = says_withdrawn(frame[name])
        else:
            continue
        if out.any():
            source.use(name, "non-runners")
            frame = with_non_runners(frame, out.fill_null(False))
    return frame


def join_non_runners(questions: pl.DataFrame) -> pl.DataFrame:
    """Each file may know of other non-runners."""
    if NON_RUNNERS not in questions:
        return questions
    names = pl.col(NON_RUNNERS).cast(pl.String).str.join("|").str.split("|")
    joined = names.list.unique().list.sort().list.join("|").replace("", None)
    return questions.with_columns(joined.over("question"))


def spell_ranks(frame: pl.DataFrame, kind: str) -> pl.DataFrame:
    """Ranks such as 1st, T3 and =3 as plain numbers. In results, DNF and its like are blank."""
    rank = as_text(frame["rank"]).str.replace(_PLACE, "$1") if _is_text(frame) else frame["rank"]
    if kind != "outcomes" or "outcome" not in frame:
        return frame.with_columns(rank)
    word = _words(rank)
    out = word.is_in([*_UNPLACED, *_OUT]).fill_null(False)
    frame = with_non_runners(frame, word.is_in(_WITHDRAWN).fill_null(False)).with_columns(
        rank=pl.when(~out).then(rank),
        __out__=out,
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
    marks = _words(rows[heading]).replace(_BLANK, None)
    words = marks.unique().drop_nulls()
    if not words.is_in([*_MARKS, *_OUT]).all():
        return dict(named)
    if "resolution" in named and plain(heading) not in _WON:
        # Where outcomes are called yes, 1 or win, a result that is the same on all rows names one.
        sided = _words(rows[named["outcome"]]).fill_null("yes").is_in(_MARKS)
        said = pl.DataFrame({"question": rows[named["question"]], "mark": marks, "sided": sided})
        said = said.filter(marks.is_in(_MARKS)) if marks.count() else said
        said = said.group_by("question").agg(pl.col("mark").n_unique(), pl.col("sided").any())
        labelled = (said["mark"] == 1).all() and said["sided"].all()
        if labelled and (said.height or not words.is_in(_WITHDRAWN).any()):
            return dict(named)
    return {name: h for name, h in named.items() if name != "resolution"} | {"won": heading}


def marked_winners(frame: pl.DataFrame, kind: str, log: Log) -> pl.DataFrame:
    """The column `won` as the label of what happened, on the winners' rows."""
    word = _words(frame["won"])
    mark = word.replace_strict(_MARKS, default=None, return_dtype=pl.Float64)
    out = pl.col("__out__")
    frame = frame.with_columns(won=mark > 0, __tie__=mark == 0.5, __out__=word.is_in(_OUT))
    void = (out.fill_null(False).all()).over("question")
    if kind == "odds":
        # Beside winners and losers, one with neither odds nor a mark did not run.
        unpriced = as_text(frame["odds"]).str.to_lowercase().is_in(MISSING).fill_null(True)
        frame = frame.with_columns(__blank__=unpriced & mark.is_null())
        out |= pl.col("__blank__").all().over("question", "outcome") & (~_MARK).any().over(
            "question"
        )
    frame = with_non_runners(frame, frame.select((out & ~void).fill_null(False)).to_series())
    frame = frame.with_columns(__void__=void).drop("__out__", "__blank__", strict=False)
    if ranked := kind == "outcomes" and "rank" in frame:
        unranked = pl.col("rank").is_null().all().over("question")
        frame = frame.with_columns(pl.when(unranked).then(_MARK))
    both = ~_MARK & _MARK.any().over("question", "outcome")
    rule = 'On question "{question}", rows with a blank outcome are marked as winner and as loser'
    remedy = "Name each row's outcome, or choose another column with `--column outcome=HEADING`."
    frame = log.reject(frame, both & _OUTCOME.is_null(), rule, remedy, "outcome")
    frame = log.reject(
        frame,
        both,
        'On question "{question}", "{outcome}" is marked both as a winner and as a loser',
        "Give it the same mark on all of its rows.",
        "won",
    )
    label = _OUTCOME.fill_null("yes")
    other = label.str.to_lowercase().replace_strict(SIDES, default=None) == "no"
    # Where only the loser of yes and no has a row, the other one won.
    unmarked = ~_MARK.any().over("question")
    lone = (
        unmarked & ~_MARK & (other.is_not_null().all() & (other.n_unique() == 1)).over("question")
    )
    winner = pl.when(_MARK).then(label).when(lone & other).then(pl.lit("yes"))
    winner = winner.when(lone).then(pl.lit("no")).when("__void__").then(pl.lit("void"))
    frame = frame.with_columns(resolution=winner)
    frame = log.reject(
        frame,
        ~_MARK & pl.col("resolution").is_null().all().over("question"),
        'No outcome of question "{question}" is marked as its winner',
        "Add the winner's row, or leave these cells blank while the question is open.",
        "won",
    )
    frame = _with_ties(frame, kind).drop("__tie__", "__void__")
    if kind != "outcomes":
        return frame.drop("won")
    blank = _MARK.is_null().all() & pl.col("resolution").is_null().all()
    frame = frame if ranked else _still_open(frame, blank)
    outcome = pl.when(blank.over("question")).then(_OUTCOME).otherwise("resolution")
    return frame.with_columns(outcome=outcome).drop("won", "resolution")


def _with_ties(frame: pl.DataFrame, kind: str) -> pl.DataFrame:
    """A mark of 0.5 is a share of the win. More marks than winners are a tie for first place."""
    names = {ours: ours if kind == "outcomes" else kept for kept, ours in TIES.items()}
    won = _OUTCOME.filter(_MARK)
    winners = pl.col("winners").max().fill_null(1) if "winners" in frame else 1
    tied = (won.n_unique() > winners) & ~won.str.to_lowercase().is_in(SIDES).all()
    tied = _MARK & (tied & ~pl.col("__tie__").any()).over("question")
    for name, rows, value in (("share", pl.col("__tie__"), 0.5), ("rank", tied, 1)):
        if (marked := frame.select(rows).to_series()).any():
            given = pl.col(names[name]) if names[name] in frame else pl.lit(None)
            filled = pl.coalesce(given, pl.when(marked).then(pl.lit(value, TYPES[name])))
            frame = frame.with_columns(filled.alias(names[name]))
    return frame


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
