"""The command that downloads public data."""

from pathlib import Path
from typing import Annotated, Any

import typer

import voxpop as vp
from voxpop.cli.app import command
from voxpop.cli.options import keywords, option
from voxpop.cli.printing import print_table, say


def _markets(metavar: str, text: str, *flags: str) -> Any:
    return option(metavar, text, *flags, panel="Prediction markets")


def _football(metavar: str, text: str, *flags: str) -> Any:
    return option(metavar, text, *flags, panel="Football")


@command
def fetch(
    platform: Annotated[str, typer.Argument(help="manifold, polymarket, kalshi or football-data.")],
    output: Annotated[
        Path | None, option("FOLDER", "Where to save (the platform's name).", "-o", "--output")
    ] = None,
    search: Annotated[str | None, _markets("WORDS", "Markets that mention these.")] = None,
    ids: Annotated[
        list[str] | None, _markets("A,B", "Just these: ids, slugs, tickers or pages' addresses.")
    ] = None,
    series: Annotated[list[str] | None, _markets("A,B", "Kalshi's series, as in KXFED.")] = None,
    status: Annotated[str | None, _markets("S", "open, resolved or all (the default).")] = None,
    most: Annotated[int | None, _markets("N", "So many markets at most (50).")] = None,
    prices: Annotated[
        bool, _markets("", "Price histories in place of trades; not on Manifold.", "--prices")
    ] = False,
    leagues: Annotated[list[str] | None, _football("A,B", "Codes such as SP1 (E0).")] = None,
    seasons: Annotated[
        list[str] | None, _football("A,B", "2023/24, or 2020/21..2023/24 (the last three).")
    ] = None,
    fixtures: Annotated[bool, _football("", "Add the coming matches.", "--fixtures")] = False,
    market: Annotated[str | None, _football("M", "result (the default) or over-under.")] = None,
    base_url: Annotated[str | None, option("URL", "In place of the platform's address.")] = None,
    rate: Annotated[float | None, option("N", "The most requests in a minute.")] = None,
) -> None:
    """Download public data into a folder that the other commands read.

    Run it again to resume, or to bring the folder up to date. Each platform's terms apply.
    """
    markets = {"search": search, "ids": ids, "series": series, "status": status, "most": most}
    football = {"leagues": leagues, "seasons": seasons, "fixtures": fixtures, "market": market}
    service = {"prices": prices, "base_url": base_url, "rate": rate}
    try:
        result = vp.fetch(platform, output, **keywords(markets | football | service))
    except KeyboardInterrupt:
        say("Stopped. Run the same command again, and it goes on from here.")
        raise typer.Exit(130) from None
    print_table(result.table)
    for note in result.notes:
        say(f"note: {note}", "dim")
