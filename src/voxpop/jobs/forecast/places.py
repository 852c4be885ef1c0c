"""The chance of each place, from the chances of winning."""

from itertools import pairwise

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.kernels import ragged
from voxpop.kernels.plackett_luce import chances
from voxpop.notes import some, worded
from voxpop.timeline.panel import Panel


def place_chances(pooled: Panel, n: int) -> pl.DataFrame:
    """`question, outcome, place, probability, top` for one forecast of each question's winner.

    `top` is the chance of that place or better. A field of fewer than `n` gets all its places.
    """
    if n < 1:
        raise InputError(worded("--places is {n}.", n=n), "Give a whole number from 1 up.")
    unfit = pooled.questions["question"].filter((pooled.winners > 1) | pooled.numeric).to_list()
    if unfit:
        raise InputError(
            worded(
                "--places needs the chances of one winner, unlike the forecast of {names}.",
                names=some(unfit),
            ),
            worded("Leave --places out, or leave those questions out with --where."),
        )
    races = [chances(pooled.cells[a:b], min(n, b - a)) for a, b in pairwise(pooled.slots.tolist())]
    starts = ragged.starts_of(np.minimum(pooled.width, n)[pooled.slot_question])
    slot = ragged.owners(starts)
    return pl.DataFrame(
        {
            "question": pooled.questions["question"].gather(pooled.slot_question[slot]),
            "outcome": pooled.labels.gather(pooled.label[slot]),
            "place": np.arange(len(slot)) - starts[slot] + 1,
            "probability": np.concatenate([[], *(race.ravel() for race in races)]),
            "top": np.concatenate([[], *(race.cumsum(axis=1).ravel() for race in races)]).clip(
                0, 1
            ),
        }
    )
