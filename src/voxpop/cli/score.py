"""The commands that judge forecasters and markets."""

from typing import Annotated, Any

import voxpop as vp
from voxpop.cli.app import command
from voxpop.cli.options import (
    By,
    Clip,
    Files,
    Output,
    Show,
    Threshold,
    option,
)
from voxpop.cli.printing import deliver


@command
def score(
    files: Files,
    rule: Annotated[
        str | None,
        option(
            "R",
            "peer-brier (the default), brier, log, rps, peer-skill, baseline-skill or pairwise. "
            "For ballots: pick-six. "
            "For numbers: peer-mae, peer-wis, mae, wis or pairwise.",
        ),
    ] = None,
    over_time: Annotated[
        bool, option("", "Average over the time that forecasts stand.", "--over-time")
    ] = False,
    min_questions: Annotated[int, option("N", "List only those scored on so many questions.")] = 1,
    per_question: Annotated[
        bool, option("", "A row per forecaster and question.", "--per-question")
    ] = False,
    clip: Clip = None,
    by: By = None,
    output: Output = None,
    **shared: Any,
) -> None:
    """Rank the forecasters, allowing for luck and for what each one answered."""
    own: dict[str, Any] = {"min_questions": min_questions, "per_question": per_question, "by": by}
    deliver(
        lambda: vp.score(files, rule=rule, over_time=over_time, clip=clip, **own, **shared), output
    )


@command
def compare(
    files: Files,
    forecaster: Annotated[str, option("NAME", "Whom to test.")],
    against: Annotated[
        list[str] | None, option("NAME", "A rival (default everyone). Repeatable.")
    ] = None,
    rule: Annotated[
        str | None, option("R", "brier (the default), log or rps. For numbers: mae or wis.")
    ] = None,
    daily: Annotated[
        bool, option("", "Score the standing forecasts day by day.", "--daily")
    ] = False,
    clip: Clip = None,
    output: Output = None,
    **shared: Any,
) -> None:
    """Test one forecaster against others and their consensus."""
    own: dict[str, Any] = {"rule": rule, "daily": daily, "clip": clip}
    deliver(lambda: vp.compare(files, forecaster, against, **own, **shared), output)


@command
def calibration(
    files: Files,
    method: Annotated[str | None, option("M", "Judge this pool, and not the forecasters.")] = None,
    buckets: Annotated[int, option("N", "How many buckets (default 10).")] = 10,
    by: By = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Show whether things given 70% happen 70% of the time, or whether quantiles hold.

    Further tables: curve, decomposition for probabilities.
    """
    own: dict[str, Any] = {"method": method, "buckets": buckets, "by": by}
    deliver(lambda: vp.calibration(files, **own, **shared), output, show)


@command
def accuracy(
    files: Files,
    threshold: Threshold = None,
    by: By = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Measure sources of numbers, and their pools: correlation, errors and slope.

    Further table: errors.
    """
    deliver(lambda: vp.accuracy(files, threshold=threshold, by=by, **shared), output, show)


@command
def prices(
    files: Files,
    leads: Annotated[
        str | None, option("1d,7d", "How long before the close (default 0d,1d,7d,30d,90d).")
    ] = None,
    buckets: Annotated[int, option("N", "How many buckets (default 6).")] = 6,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Judge a market at each lead time, and show its bias and arbitrage.

    Further tables: buckets, arbitrage.
    """
    deliver(lambda: vp.prices(files, leads=leads, buckets=buckets, **shared), output, show)
