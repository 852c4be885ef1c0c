"""The prices on offer, those too odd to believe, and a bettor's own probabilities for them."""

from dataclasses import replace

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray
from voxpop.notes import Notes, some, worded
from voxpop.timeline.panel import ALWAYS, Panel, to_micros

# An honest margin is at most this, and so much more for each outcome.
MOST_MARGIN, MOST_PER_OUTCOME = 0.2, 0.03
# How far a book's probability may lie from its rivals'.
MOST_GAP = 0.15
# A smaller gap is doubted if swapped prices explain it, or a price pays this times the fair one.
ODD_GAP, ODD_VALUE = 0.08, 1.3
# No honest price pays this many times the fair one; a slipped decimal point pays about ten.
MOST_VALUE = 3.0


def located(panel: Panel, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows whose `question, outcome` the panel has, with the positions `asked` and `slot`."""
    slots = pl.DataFrame({"asked": panel.slot_question, "label": panel.label})
    return rows.with_columns(
        asked=_positions(rows["question"], panel.questions["question"]),
        label=_positions(rows["outcome"], panel.labels),
    ).join(slots.with_columns(slot=np.arange(len(slots))), ["asked", "label"])


def on_offer(crowd: Panel, quotes: pl.DataFrame, at: IntArray) -> Panel:
    """The odds behind each standing forecast, at a time for each question."""
    quotes = located(crowd, quotes.select("question", "forecaster", "time", "outcome", "odds"))
    books = pl.DataFrame({"asked": crowd.forecast_question, "who": crowd.who})
    quotes = quotes.select(
        "asked", "slot", "time", "odds", who=_positions(quotes["forecaster"], crowd.forecasters)
    ).join(books.with_columns(book=np.arange(len(books))), ["asked", "who"])
    asked, slot, book, odds = (quotes[c].to_numpy() for c in ("asked", "slot", "book", "odds"))
    time = to_micros(quotes["time"], ALWAYS)
    # A book that was replaced is gone, even if what replaced it could not be used.
    replaced = np.zeros(len(books), bool)
    replaced[book[(time > crowd.time[book]) & (time <= at[asked])]] = True
    stands = (time == crowd.time[book]) & ~replaced[book]
    cells = np.full(len(crowd.cells), np.nan)
    cells[(crowd.cell_starts[book] + slot - crowd.slots[asked])[stands]] = odds[stands]
    return replace(crowd, cells=cells)


def believable(crowd: Panel, prices: Panel, own: FloatArray | None, notes: Notes) -> BoolArray:
    """Marks the forecasts that do not come from a book that looks mistyped.

    A book is checked by its margin and against its rivals. One with no rival is checked against
    the bettor's `own` probability for each slot.
    """
    question, slot = crowd.forecast_question, crowd.cell_slot
    margin = crowd.sum_by_forecast(np.nan_to_num(1 / prices.cells)) - 1
    priced = margin > -1
    # No bookmaker knowingly offers a sure profit on its own prices.
    sound = (margin > -1e-9) & (margin <= MOST_MARGIN + MOST_PER_OUTCOME * crowd.width[question])
    books = np.bincount(question[sound], minlength=len(crowd))[question]
    counted = sound[crowd.cell_forecast]
    usual = _medians(slot[counted], crowd.cells[counted], len(crowd.label))[slot]
    # Of two books that disagree, either may be the wrong one.
    usual = np.where((books == 2)[crowd.cell_forecast], 2 * usual - crowd.cells, usual)
    if own is not None:
        usual = np.where((books == 1)[crowd.cell_forecast], own[slot], usual)

    starts = crowd.cell_starts[:-1]
    gap = np.fmax.reduceat(np.abs(crowd.cells - usual), starts)
    value = np.fmax.reduceat(usual * prices.cells, starts)
    far = (books > 1) & (gap > np.where(value > ODD_VALUE, ODD_GAP, MOST_GAP))
    far |= value > MOST_VALUE
    apart = np.flatnonzero(gap > np.where(books > 1, ODD_GAP, MOST_GAP))
    far[apart] |= _gap_in_order(crowd, usual, apart) < gap[apart] / 3
    doubted = priced & (far | ~sound)
    if doubted.any():
        last = int(np.flatnonzero(doubted)[-1])
        odds = prices.cells[crowd.cell_forecast == last]
        notes.add(
            "unused",
            "Neither bet on nor pooled {n:book} that may be mistyped (a negative or huge margin, "
            'or a price far from the other views), such as that of "{forecaster}" on "{question}" '
            "(odds {odds}{more}).",
            n=int(doubted.sum()),
            forecaster=crowd.forecasters[int(crowd.who[last])],
            question=crowd.questions["question"][int(question[last])],
            odds=", ".join(f"{price:g}" for price in odds[:6]),
            more=", ..." * (len(odds) > 6),
        )
    return np.asarray(~doubted)


def closing_line(crowd: Panel, closing: pl.DataFrame) -> FloatArray:
    """For each slot, the median of the bookmakers' last margin-free probabilities, or NaN."""
    time = pl.col("time")
    if closing["time"].null_count() < len(closing):
        closing = closing.filter(time.eq_missing(time.max().over("question", "forecaster")))
    rows = located(crowd, closing)
    line = _medians(rows["slot"].to_numpy(), rows["probability"].to_numpy(), len(crowd.label))
    total = crowd.sum_by_question(np.nan_to_num(line))[crowd.slot_question]
    return line / np.where(total > 0, total, np.nan)


def _positions(names: pl.Series, known: pl.Series) -> pl.Series:
    return names.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64)


def _medians(owner: IntArray, values: FloatArray, size: int) -> FloatArray:
    found = pl.DataFrame({"owner": owner, "value": values}).group_by("owner").median()
    medians = np.full(size, np.nan)
    medians[found["owner"].to_numpy()] = found["value"].to_numpy()
    return medians


def _gap_in_order(crowd: Panel, usual: FloatArray, books: IntArray) -> FloatArray:
    """The gap that would be left if each of these books' prices were put in the usual order."""
    cells = ragged.members(crowd.cell_starts, books)
    book, said, usual = crowd.cell_forecast[cells], crowd.cells[cells], usual[cells]
    gaps = np.abs(said[ragged.order_within(book, said)] - usual[ragged.order_within(book, usual)])
    return np.maximum.reduceat(gaps, ragged.runs(book)[:-1])


def fields(panel: Panel) -> pl.DataFrame:
    """`question, options, winners`, against which probabilities are checked when read."""
    slots = pl.DataFrame(
        {"asked": panel.slot_question, "options": panel.labels.gather(panel.label)}
    )
    options = slots.group_by("asked", maintain_order=True).agg("options")["options"]
    return panel.questions.select("question", "winners", options=options)


def standing(panel: Panel, rows: pl.DataFrame, at: IntArray, notes: Notes) -> FloatArray:
    """For each slot, the latest probability by a time for each question; NaN where none is."""
    if len(names := rows["forecaster"].unique().sort()) > 1:
        raise InputError(
            worded("--probabilities holds several forecasters: {names}.", names=names.to_list()),
            worded("Keep one, or pool them with `voxpop forecast`."),
        )
    given, rows = rows["question"].unique(), located(panel, rows)
    if strangers := given.filter(~given.is_in(rows["question"].implode())).sort().to_list():
        problem = worded("no odds for {n:question} in --probabilities", n=len(strangers))
        if not len(rows):
            raise InputError(
                f"There are {problem}: {some(strangers)}.",
                f'Name them as the odds do, such as "{panel.questions["question"][-1]}".',
            )
        notes.add("finding", "Found {problem}: {names}.", problem=problem, names=strangers)
    asked, time = rows["asked"].to_numpy(), to_micros(rows["time"], ALWAYS)
    early = time <= at[asked]
    notes.tally(
        "left out", "Left out {n:row} of --probabilities dated after the bet.", (~early).sum()
    )
    latest = np.full(len(panel), ALWAYS)
    np.maximum.at(latest, asked[early], time[early])
    rows = rows.filter(early & (time == latest[asked]))

    probability = np.zeros(len(panel.label))
    probability[rows["slot"].to_numpy()] = rows["probability"].to_numpy()
    named = np.bincount(rows["asked"].to_numpy(), minlength=len(panel))
    # One side of two implies the other.
    implied = ((named == 1) & (panel.width == 2))[panel.slot_question]
    implied[rows["slot"].to_numpy()] = False
    rest = 1 - panel.sum_by_question(probability)[panel.slot_question]
    return np.where((named == 0)[panel.slot_question], np.nan, np.where(implied, rest, probability))
