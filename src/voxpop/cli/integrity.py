"""The command that lists the accounts worth a closer look."""

from voxpop.cli.app import verb_command
from voxpop.cli.options import Show


@verb_command
def integrity(show: Show = None) -> None:
    """Flag wash trading, passed money, pushed closes, copied accounts and blocs.

    It searches trades, forecasts and ballots. Save the table with -o, and give it to --exclude.

    Further table: leads.
    """
