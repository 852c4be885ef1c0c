"""A bettor's own probabilities, matched to the questions that have odds."""

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.bet.prices import located
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.notes import Note, count, some, worded
from voxpop.timeline.panel import ALWAYS, Panel, to_micros


def fields(panel: Panel) -> pl.DataFrame:
    """`question, options, winners`, against which probabilities are checked when read."""
    slots = pl.DataFrame(
        {"asked": panel.slot_question, "options": panel.labels.gather(panel.label)}
    )
    options = slots.group_by("asked", maintain_order=True).agg("options")["options"]
    return panel.questions.select("question", "winners", options=options)


def standing(panel: Panel, rows: pl.DataFrame, at: IntArray, notes: list[Note]) -> FloatArray:
    """For each slot, the latest probability by a time for each question; NaN where none is."""
    if len(names := rows["forecaster"].unique().sort()) > 1:
        raise InputError(
            worded(
                "--probabilities holds several forecasters: {names}.", names=some(names.to_list())
            ),
            worded("Keep one, or pool them with `voxpop forecast`."),
        )
    given, rows = rows["question"].unique(), located(panel, rows)
    if strangers := given.filter(~given.is_in(rows["question"].implode())).sort().to_list():
        problem = worded(
            "no odds for {questions} in --probabilities",
            questions=count(len(strangers), "question"),
        )
        if not len(rows):
            raise InputError(
                f"There are {problem}: {some(strangers)}.",
                f'Name them as the odds do, such as "{panel.questions["question"][-1]}".',
            )
        notes.append(
            Note("finding", "Found {problem}: {names}.", problem=problem, names=some(strangers))
        )
    asked, time = rows["asked"].to_numpy(), to_micros(rows["time"], ALWAYS)
    early = time <= at[asked]
    if late := int((~early).sum()):
        notes.append(
            Note(
                "left out",
                "Left out {rows} of --probabilities dated after the bet.",
                rows=count(late, "row"),
            )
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
