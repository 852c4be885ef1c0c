"""The command that fuses data streams into a nowcast."""

from typing import Annotated, Any

import voxpop as vp
from voxpop.cli.app import command
from voxpop.cli.options import Files, Output, Show, keywords, option
from voxpop.cli.printing import deliver


@command
def fuse(
    files: Files,
    target: Annotated[str, option("NAME", "The stream to forecast.")],
    start: Annotated[str | None, option("DATE", "The first period to give.", "--from")] = None,
    end: Annotated[str | None, option("DATE", "The last period to give.", "--to")] = None,
    horizon: Annotated[int, option("H", "Forecast 0 to H periods ahead (default 0).")] = 0,
    lag: Annotated[int, option("N", "How many periods late the target comes (default 1).")] = 1,
    threshold: Annotated[
        float | None, option("X", "Add the probability of passing X, and early warnings.")
    ] = None,
    quantiles: Annotated[str | None, option("0.25,0.75", "Add these quantiles.")] = None,
    levels: Annotated[
        str | None, option("2,4,6", "Add the chance of each level between these cuts.")
    ] = None,
    method: Annotated[str, option("M", "market (the default), kelly, mean or median.")] = "market",
    by: Annotated[str | None, option("COL", "Forecast each region in this column.")] = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Nowcast and forecast a series from the streams that go with it.

    Further tables: scores, capital, streams, estimates, agent_estimates, outcomes.

    With --threshold: alerts, warnings.

    With that or --levels: forecasts, agent_forecasts, level_outcomes.
    """
    given = keywords(
        {"start": start, "end": end, "horizon": horizon, "lag": lag, "threshold": threshold}
        | {"quantiles": quantiles, "levels": levels, "method": method, "by": by}
    )

    deliver(lambda: vp.fuse(files, target, **given, **shared), output, show)
