"""The commands that show what was read: `check` and `extract`."""

from typing import Any

import typer

import voxpop as vp
from voxpop.cli.app import command, verb_command
from voxpop.cli.options import Files, Output, Show
from voxpop.cli.printing import deliver, say


@command
def check(files: Files, output: Output = None, show: Show = None, **shared: Any) -> None:
    """Say what was read, list every problem, and propose the options that would mend them.

    Further tables: columns, problems, left_out.
    """
    problems = deliver(lambda: vp.check(files, **shared), output, show).problems
    for problem in problems["problem"]:
        say(f"error: {problem}", "red")
    if len(problems):
        raise typer.Exit(2)


@verb_command
def extract() -> None:
    """Turn odds, prices, ballots or trades into one table of forecasts."""
