"""The command that runs the artificial market's experiments."""

from typing import Annotated

import typer

from voxpop.cli.app import verb_command
from voxpop.cli.options import Show, option

POPULATION = (
    "zi, zip, learner, kelly, fractional-kelly, or a mix such as zi+kelly. Several, with commas "
    "between, are compared (default zi,zip)."
)


@verb_command
def simulate(
    files: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]", help="A weekly series. Without it, a flu season is simulated."
        ),
    ] = None,
    target: Annotated[str | None, option("NAME", "The series, if the file has several.")] = None,
    start: Annotated[str | None, option("DATE", "The first week.", "--from")] = None,
    end: Annotated[str | None, option("DATE", "The last week.", "--to")] = None,
    experiment: Annotated[
        str | None,
        option("E", "What to sweep: days (the default), agents, capital, b or training."),
    ] = None,
    population: Annotated[list[str] | None, option("P", POPULATION)] = None,
    days: Annotated[str | None, option("N", "Trading days in a market (default 110).")] = None,
    agents: Annotated[str | None, option("N", "How many agents (default 20).")] = None,
    capital: Annotated[str | None, option("X", "What each starts with (default 10).")] = None,
    b: Annotated[
        str | None, option("X", "The market maker's liquidity (default 10).", "--b")
    ] = None,
    training: Annotated[str | None, option("N", "Unscored practice weeks (default 0).")] = None,
    fraction: Annotated[float | None, option("X", "For fractional-kelly (default 0.5).")] = None,
    oracle: Annotated[bool, option("", "Include a100, which knows the truth (default).")] = True,
    delays: Annotated[
        bool, option("", "Keep four markets open, and delay the better streams.", "--delays")
    ] = False,
    runs: Annotated[int | None, option("N", "How many runs (default 50).")] = None,
    show: Show = None,
) -> None:
    """Run an artificial prediction market, in which agents trade on streams of known quality.

    Several values, as in --b 1,10,100, sweep that setting.

    Further tables: agents, weeks, strategies, leads.
    """
