"""The command that finds when news reached a market."""

from typing import Annotated

from voxpop.cli.app import verb_command
from voxpop.cli.options import Show, option


@verb_command
def news(
    texts: Annotated[
        str | None, option("FILE", "Headlines or posts: time, text and perhaps question.")
    ] = None,
    false_alarms: Annotated[
        float, option("P", "The chance of a significant jump with no news (default 0.05).")
    ] = 0.05,
    show: Show = None,
) -> None:
    """List the largest lasting moves in prices, with their words, and mark the significant jumps.

    Further tables: days; terms with --texts.
    """
