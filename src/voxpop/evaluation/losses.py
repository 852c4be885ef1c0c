"""The loss of every forecast in a panel of resolved questions."""

from dataclasses import replace

import numpy as np

from voxpop.errors import InputError
from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray
from voxpop.kernels.scores import pinball, ragged_scores
from voxpop.notes import Note, Notes, count, some, worded
from voxpop.timeline.panel import Panel
from voxpop.timeline.quantiles import centres, has_quantiles, on_shared_levels


def losses(panel: Panel, loss: str, clip: float = 0.0) -> FloatArray:
    """`brier`, `log` or `rps` for probabilities; `mae` or `wis` for numbers."""
    if loss == "mae":
        return np.abs(centres(panel) - actual(panel))
    truth = panel.truth[panel.cell_slot]
    if loss == "wis":
        given = np.flatnonzero(~np.isnan(panel.cells))
        level = panel.levels[panel.cell_slot[given]]
        parts = 2 * pinball(truth[given] - panel.cells[given], level)
        return ragged.averages(panel.cell_forecast[given], parts, len(panel.who))
    if loss == "rps" and (names := unordered(panel)):
        raise InputError(
            f"rps needs the outcomes in order, which is not given for "
            f"{count(len(names), 'question')}: {some(names)}.",
            worded("List them in order as options (a|b|c) in --questions, or use `--rule brier`."),
        )
    winners = panel.winners[panel.forecast_question]
    return ragged_scores(loss, panel.cells, truth, panel.cell_starts, winners, clip)


def on_common_levels(panel: Panel, notes: Notes) -> Panel:
    """Each forecast at the levels that all who gave quantiles on its question gave.

    A tail costs less than the middle, so otherwise WIS would reward leaving levels out. A point is
    the same at every level. Where under two levels are common, all are read at all that were given.
    """
    stated = panel.mean(~np.isnan(panel.cells), has_quantiles(panel))
    common = stated > 1 - 1e-9
    kept = common | (panel.sum_by_question(common) < 2)[panel.slot_question]
    notes.tally(
        "method",
        "On {n:question}, forecasters gave different quantile levels, so wis uses only the levels "
        "that they all gave.",
        np.count_nonzero(panel.sum_by_question(~kept & (stated > 0))),
    )
    cells = np.where(kept[panel.cell_slot], on_shared_levels(panel).cells, np.nan)
    return replace(panel, cells=cells)


def actual(panel: Panel) -> FloatArray:
    """The true number for each forecast."""
    return panel.truth[panel.slots[:-1]][panel.forecast_question]


def unordered(panel: Panel) -> list[str]:
    """The questions that have no ranked probability score."""
    undeclared = panel.questions["options"].is_null().to_numpy()
    lacking = (undeclared & (panel.width > 2)) | (panel.winners > 1)
    return panel.questions["question"].filter(lacking).to_list()


def infinite_questions(panel: Panel, loss: FloatArray) -> Note | None:
    """The questions on which a log loss is infinite, if there are any."""
    names = panel.questions["question"].gather(np.unique(panel.forecast_question[np.isinf(loss)]))
    if not len(names):
        return None
    return Note(
        "caution",
        "What happened was given probability 0 on {n:question} ({names}), so the log loss is "
        "infinite.",
        n=len(names),
        names=names.to_list(),
    )
