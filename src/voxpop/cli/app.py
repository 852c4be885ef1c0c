"""The Typer application, and the decorator that gives a command the shared options."""

import inspect
from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Annotated, Any

import typer

import voxpop
from voxpop.cli import options

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Command = Callable[..., None]

PANELS = {
    "Start here": "demo check report",
    "Forecast": "forecast backtest explain extract fuse bet",
    "Judge forecasters and markets": "score compare calibration accuracy prices news",
    "Study players": "traders integrity mine",
    "Get data": "fetch serve export simulate",
}


def registrar(group: typer.Typer, shared: list[inspect.Parameter]) -> Callable[[Command], Command]:
    """A decorator that registers a function whose `**shared` receives these options."""

    def register(function: Command) -> Command:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()

        @wraps(function)
        def run(**given: Any) -> None:
            common = options.keywords({option.name: given.pop(option.name) for option in shared})
            function(**given, **common)

        run.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
        run.__annotations__ = {option.name: option.annotation for option in (*own, *shared)}
        return group.command()(run)

    return register


def command_without(*idle: str) -> Callable[[Command], Command]:
    """Registers a command with the shared options, less those that could do nothing for it."""
    shared = (*options.READING, *options.SELECTING)
    return registrar(app, [option for option in shared if option.name not in idle])


command = command_without()


def _version(asked: bool) -> None:
    if asked:
        print(f"voxpop {voxpop.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn what crowds do into calibrated forecasts, and see how far to trust them.

    Start with: voxpop demo
    """


def narrowed(arguments: list[str], group: typer.Typer = app) -> typer.Typer:
    """Without the options of the commands that were not asked for, which take a while to build."""
    narrow = copy(group)
    narrow.registered_commands = [*map(copy, group.registered_commands)]
    narrow.registered_groups = [*map(copy, group.registered_groups)]
    for known in narrow.registered_commands:
        assert known.callback
        known.name, known.help = known.callback.__name__, inspect.getdoc(known.callback)
        if known.name not in arguments:
            known.callback = lambda: None
    for inner in narrow.registered_groups:
        inner.typer_instance = inner.typer_instance and narrowed(arguments, inner.typer_instance)
    if group is app:
        _arrange(narrow)
    return narrow


def _arrange(group: typer.Typer) -> None:
    panels = {name: panel for panel, names in PANELS.items() for name in names.split()}
    group.registered_commands.sort(key=lambda known: [*panels].index(str(known.name)))
    for each in (group.registered_commands, group.registered_groups):
        for known in each:
            known.rich_help_panel = panels[str(known.name)]
