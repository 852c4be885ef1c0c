"""The command that lists the accounts worth a closer look."""

from typing import Any

import voxpop as vp
from voxpop.cli.app import command
from voxpop.cli.options import Files, Output, Show
from voxpop.cli.printing import deliver


@command
def integrity(files: Files, output: Output = None, show: Show = None, **shared: Any) -> None:
    """Flag wash trading, passed money, pushed closes, copied accounts and blocs.

    It searches trades, forecasts and ballots. Save the table with -o, and give it to --exclude.

    Further table: leads.
    """
    deliver(lambda: vp.integrity(files, **shared), output, show)
