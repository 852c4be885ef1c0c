"""The command that finds who is really skilled in a trade log."""

from typing import Annotated, Any

import voxpop as vp
from voxpop.cli.app import command
from voxpop.cli.options import By, Files, Output, Show, option
from voxpop.cli.printing import deliver


@command
def traders(
    files: Files,
    min_questions: Annotated[int, option("N", "List only those scored on so many questions.")] = 1,
    by: By = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Rank traders by skill, tell it from luck, and split their profit.

    Further tables: classical, positions, markets, topics.
    """
    deliver(
        lambda: vp.traders(files, min_questions=min_questions, by=by, **shared),
        output,
        show,
    )
