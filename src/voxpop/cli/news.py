"""The command that finds when news reached a market."""

from typing import Annotated, Any

import voxpop as vp
from voxpop.cli.app import command
from voxpop.cli.options import Files, Output, Show, option
from voxpop.cli.printing import deliver


@command
def news(
    files: Files,
    texts: Annotated[
        str | None, option("FILE", "Headlines or posts: time, text and perhaps question.")
    ] = None,
    false_alarms: Annotated[
        float, option("P", "The chance of any alarm on a series with no news (default 0.05).")
    ] = 0.05,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Find lasting jumps in prices, odds or forecasts, and the words that came with them.

    Further tables: days; terms with --texts.
    """
    deliver(lambda: vp.news(files, texts=texts, false_alarms=false_alarms, **shared), output, show)
