"""The command that stakes money."""

from typing import Annotated

import typer

from voxpop.cli.app import verb_command
from voxpop.cli.options import Show, option
from voxpop.errors import InputError
from voxpop.notes import listed_names


def _rates(typed: list[str] | None) -> float | dict[str, float]:
    texts = listed_names(typed)
    try:
        if len(texts) == 1 and "=" not in texts[0]:
            return float(texts[0])
        return {name.strip(): float(rate) for name, rate in (text.rsplit("=", 1) for text in texts)}
    except ValueError:
        raise InputError(
            f'--commission "{",".join(texts)}" is neither one rate nor rates by bookmaker.',
            "Write 0.02, or BFE=0.02.",
        ) from None


@verb_command
def bet(
    bankroll: Annotated[
        float | None, option("X", "The money free to stake (default 1000).")
    ] = None,
    bookmakers: Annotated[
        list[str] | None,
        option("A,B", "Where you can bet (default all). The pool still hears them all."),
    ] = None,
    probabilities: Annotated[
        str | None,
        option("FILE|SQL", "Your own: a file, or a column or formula such as '1 / rated'."),
    ] = None,
    method: Annotated[str | None, option("M", "The pool, as in forecast (default auto).")] = None,
    model: Annotated[str | None, option("FILE", "Apply a model that forecast saved.")] = None,
    fraction: Annotated[
        float | None, option("X", "The share of Kelly's stakes (default 0.25).")
    ] = None,
    cap: Annotated[
        float | None,
        option("X", "The largest share of the bankroll on a question or group (default 0.02)."),
    ] = None,
    commission: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]X",
            help="On winnings, for all or for one bookmaker (default 0.05 at exchanges).",
            callback=_rates,
        ),
    ] = None,
    backtest: Annotated[
        bool, option("", "Follow the bankroll through the resolved questions.", "--backtest")
    ] = False,
    show: Show = None,
) -> None:
    """Find the best odds and the stakes, or backtest them. Promises no profit.

    Further tables: prices; summary, bets, bookmakers, seasons, checks, doubling with --backtest.
    """
