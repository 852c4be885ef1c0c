"""The command that finds who is really skilled in a trade log."""

from typing import Annotated

from voxpop.cli.app import verb_command
from voxpop.cli.options import By, Show, option


@verb_command
def traders(
    min_questions: Annotated[int, option("N", "List only those scored on so many questions.")] = 1,
    by: By = None,
    show: Show = None,
) -> None:
    """Rank traders by skill, tell it from luck, and split their profit.

    Further tables: classical, positions, markets, topics.
    """
