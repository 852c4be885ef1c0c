"""What happened, listed among the forecasters. A pool would learn to copy it."""

import numpy as np

from voxpop.errors import InputError
from voxpop.notes import worded
from voxpop.tables.headings import plain
from voxpop.timeline.panel import Panel

_NAMES = "actual actuals observed observation truth groundtruth realised realized result outcome"
# So many exact answers with no miss are more than anyone knows: of outcomes, and of numbers.
_FLAWLESS = 100, 20


def refuse_results_as_forecasts(panel: Panel) -> None:
    """Refuses a source that is never wrong, if it is named like a result or has a long record."""
    size, question = len(panel.forecasters), panel.forecast_question
    answered = np.bincount(panel.who, minlength=size)
    # The first cell of each forecast clears nearly everyone. It is NaN while a question is open.
    error = np.abs(panel.cells[panel.cell_starts[:-1]] - panel.truth[panel.slots[question]])
    flawless = np.bincount(panel.who[error > 1e-9], minlength=size) == 0
    busy = answered >= min(len(panel) / 2, *_FLAWLESS)
    for who in np.flatnonzero(flawless & busy & (answered < len(question))).tolist():
        name = panel.forecasters[who]
        least = 0 if plain(name) in _NAMES.split() else _FLAWLESS[panel.numeric]
        if answered[who] < least:
            continue
        own = panel.keep(panel.who == who)
        exact = not (np.abs(own.cells - own.truth[own.cell_slot]) > 1e-9).any()
        # Anyone can be right about a number that hardly ever changes.
        varied = np.unique(own.truth[own.slots[:-1]][own.resolved], return_counts=True)[1]
        if exact and varied.sum() >= least and (not least or varied.max() < 0.9 * varied.sum()):
            raise InputError(
                f'The forecaster "{name}" looks like what happened, and not like a forecast.',
                worded(
                    "Leave it out with `--where \"forecaster <> '{name}'\"`, and give the results "
                    "with --outcomes.",
                    name=name.replace("'", "''"),
                ),
            )
