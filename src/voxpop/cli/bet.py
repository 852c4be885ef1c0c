"""The command that stakes money."""

from typing import Annotated, Any

import voxpop as vp
from voxpop.cli.app import command
from voxpop.cli.options import Files, Output, Show, option
from voxpop.cli.printing import deliver
from voxpop.errors import InputError
from voxpop.notes import listed_names


@command
def bet(
    files: Files,
    bankroll: Annotated[
        float | None, option("X", "The money free to stake (default 1000).")
    ] = None,
    bookmakers: Annotated[
        list[str] | None,
        option("A,B", "Where you can bet (default all). The pool still hears them all."),
    ] = None,
    probabilities: Annotated[
        str | None, option("FILE", "Your own, as question, outcome, probability and time.")
    ] = None,
    method: Annotated[str | None, option("M", "The pool, as in forecast (default auto).")] = None,
    model: Annotated[str | None, option("FILE", "Apply a model that forecast saved.")] = None,
    fraction: Annotated[
        float | None, option("X", "The share of Kelly's stakes (default 0.25).")
    ] = None,
    cap: Annotated[
        float | None,
        option("X", "The most on one question, as a share of the bankroll (default 0.02)."),
    ] = None,
    commission: Annotated[
        list[str] | None,
        option(
            "[NAME=]X", "On winnings, for all or for one bookmaker (default 0.05 at exchanges)."
        ),
    ] = None,
    backtest: Annotated[
        bool, option("", "Follow the bankroll through the resolved questions.", "--backtest")
    ] = False,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Find the best odds and the stakes, or backtest them. Promises no profit.

    Further tables: prices; summary, bets, doubling with --backtest.
    """
    given: dict[str, Any] = {
        "bankroll": bankroll,
        "bookmakers": bookmakers,
        "model": model,
        "probabilities": probabilities,
        "method": method,
        "fraction": fraction,
        "cap": cap,
        "commission": _rates(listed_names(commission)),
    }
    own = {name: value for name, value in given.items() if value is not None}
    deliver(lambda: vp.bet(files, backtest=backtest, **own, **shared), output, show)


def _rates(texts: list[str]) -> float | dict[str, float]:
    try:
        if len(texts) == 1 and "=" not in texts[0]:
            return float(texts[0])
        return {name.strip(): float(rate) for name, rate in (text.rsplit("=", 1) for text in texts)}
    except ValueError:
        raise InputError(
            f'--commission "{",".join(texts)}" is neither one rate nor rates by bookmaker.',
            "Write 0.02, or BFE=0.02.",
        ) from None
