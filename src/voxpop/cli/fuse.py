"""The command that fuses data streams into a nowcast."""

from typing import Annotated

import voxpop as vp
from voxpop.cli.app import app
from voxpop.cli.options import Files, Output, Show, keywords, option
from voxpop.cli.printing import deliver


@app.command()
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
    as_of: Annotated[str | None, option("TIME", "Hide everything that came later.")] = None,
    seed: Annotated[int, option("N", "For the scores' intervals (default 0).")] = 0,
    output: Output = None,
    show: Show = None,
    column: Annotated[list[str] | None, option("time=YOURS", "Map a heading. Repeatable.")] = None,
    ignore: Annotated[list[str] | None, option("COL", "Drop a stream. Repeatable.")] = None,
    date_order: Annotated[str | None, option("ORDER", "dmy or mdy, for 03/04/12.")] = None,
    decimal: Annotated[str | None, option("MARK", "point or comma, for 1,234.")] = None,
    strict: Annotated[bool, option("", "Refuse unusable rows, not skip them.", "--strict")] = False,
) -> None:
    """Nowcast and forecast a series from the streams that go with it.

    Further tables: scores, capital, streams, estimates, agent_estimates, outcomes.

    With --threshold: alerts, warnings.

    With that or --levels: forecasts, agent_forecasts, level_outcomes.
    """
    given = keywords(
        {"start": start, "end": end, "horizon": horizon, "lag": lag, "threshold": threshold}
        | {"quantiles": quantiles, "levels": levels, "method": method, "by": by, "as_of": as_of}
        | {"column": column, "ignore": ignore, "date_order": date_order, "decimal": decimal}
    )

    deliver(lambda: vp.fuse(files, target, seed=seed, strict=strict, **given), output, show)
