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
        float, option("P", "The chance of any alarm on a series with no news (default 0.05).")
    ] = 0.05,
    show: Show = None,
) -> None:
    """Find lasting jumps in prices, odds or forecasts, and the words that came with them.

    Further tables: days; terms with --texts.
    """
