"""`voxpop mine`: the commands for a game's telemetry."""

from pathlib import Path
from typing import Annotated, Any

import voxpop as vp
from voxpop.cli.app import mine_command
from voxpop.cli.options import Files, Output, Show, option
from voxpop.cli.printing import deliver

Horizon = Annotated[
    str | None, option("14d", "How far to look ahead, and back for who is active.", "--horizon")
]
Traits = Annotated[
    list[str] | None,
    option("COL", "Learn from this too: a column that was known all along. Repeatable.", "--trait"),
]
Method = Annotated[str, option("M", "auto (the default) or svm.", "--method")]
Model = Annotated[
    Path | None, option("FILE", "Apply a saved model instead of learning.", "--model")
]
SaveModel = Annotated[Path | None, option("FILE", "Save the model as JSON.", "--save-model")]


@mine_command
def overview(
    files: Files,
    by: Annotated[str | None, option("COL", "Compare groups, such as A/B variants.")] = None,
    event: Annotated[str | None, option("E", "The event that is a payment (purchase).")] = None,
    catalogue: Annotated[
        str | None, option("FILE", "All the game's content, a name to a line, to find the unused.")
    ] = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Show retention, engagement and conversion, with intervals.

    Further tables: daily, monthly, retention, cohorts, activities, next, levels, content, countries
    and circles.
    """
    deliver(
        lambda: vp.mine.overview(files, by=by, event=event, catalogue=catalogue, **shared),
        output,
        show,
    )


@mine_command
def churn(
    files: Files,
    horizon: Horizon = None,
    traits: Traits = None,
    method: Method = "auto",
    model: Model = None,
    save_model: SaveModel = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Give each active player's chance of not playing in the next horizon.

    Further tables: reasons, validation, buckets, curve and decomposition.
    """
    shared |= {"horizon": horizon, "traits": traits, "model": model, "save_model": save_model}
    deliver(lambda: vp.mine.churn(files, method=method, **shared), output, show, save_model)


@mine_command
def convert(
    files: Files,
    event: Annotated[
        str | None, option("E", "The event to predict (a purchase).", "--event")
    ] = None,
    first: Annotated[bool, option("", "Only players who have never had it.", "--first")] = False,
    horizon: Horizon = None,
    traits: Traits = None,
    method: Method = "auto",
    model: Model = None,
    save_model: SaveModel = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Give each active player's chance of an event, such as a purchase, in the next horizon.

    Further tables: reasons, validation, buckets, curve and decomposition.
    """
    shared |= {"horizon": horizon, "traits": traits, "model": model, "save_model": save_model}
    shared |= {"event": event, "first": first, "method": method}
    deliver(lambda: vp.mine.convert(files, **shared), output, show, save_model)


@mine_command
def value(
    files: Files,
    event: Annotated[str | None, option("E", "The event to sum (purchases, if any).")] = None,
    measure: Annotated[str | None, option("M", "value, events or hours.")] = None,
    horizon: Horizon = None,
    traits: Traits = None,
    model: Model = None,
    save_model: SaveModel = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Give each active player's expected spend or play in the next horizon.

    Further tables: reasons, validation and buckets.
    """
    shared |= {"horizon": horizon, "traits": traits, "model": model, "save_model": save_model}
    shared |= {"event": event, "measure": measure}
    deliver(lambda: vp.mine.value(files, **shared), output, show, save_model)


@mine_command
def classify(
    files: Files,
    target: Annotated[str, option("COL", "The column to predict.")],
    group: Annotated[str | None, option("COL", "Keep these rows together in tests.")] = None,
    apply: Annotated[
        list[str] | None, option("FILE", "Predict these players instead. Repeatable.")
    ] = None,
    positive: Annotated[str | None, option("CLASS", "The class to give the chance of.")] = None,
    method: Method = "auto",
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Learn a label from a table of players, and predict each row out of sample.

    Further tables: reasons, validation, buckets, curve and decomposition.
    """
    shared |= {"target": target, "group": group, "apply": apply, "positive": positive}
    deliver(lambda: vp.mine.classify(files, method=method, **shared), output, show)


@mine_command
def features(files: Files, output: Output = None, show: Show = None, **shared: Any) -> None:
    """Give each player's features, as of any time. Further table: glossary."""
    deliver(lambda: vp.mine.features(files, **shared), output, show)


@mine_command
def segments(
    files: Files,
    segments: Annotated[int | None, option("N", "How many. By default it is chosen.")] = None,
    model: Annotated[Path | None, option("FILE", "Place players in saved segments.")] = None,
    save_model: Annotated[Path | None, option("FILE", "Save the segments as JSON.")] = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Sort players into segments, each named and described in words.

    Further tables: segments, profiles and choice.
    """
    own: dict[str, Any] = {"segments": segments, "model": model, "save_model": save_model}
    deliver(lambda: vp.mine.segments(files, **own, **shared), output, show, save_model)


@mine_command
def anomalies(files: Files, output: Output = None, show: Show = None, **shared: Any) -> None:
    """Find likely bots and gold farmers, each with a reason, and unusual days.

    Further tables: signs, days and expected.
    """
    deliver(lambda: vp.mine.anomalies(files, **shared), output, show)


@mine_command
def rules(
    files: Files,
    min_support: Annotated[
        float | None, option("S", "The least share of the baskets (default: chosen to suit).")
    ] = None,
    min_confidence: Annotated[float, option("C", "The least confidence (default 0.25).")] = 0.25,
    max_size: Annotated[int | None, option("N", "The most items in an itemset or rule.")] = None,
    basket: Annotated[
        str | None, option("COL", "What makes a basket: player, session or a column.")
    ] = None,
    item: Annotated[str | None, option("COL", "The column of items (in a log, event).")] = None,
    separator: Annotated[
        str | None,
        option("S", "Each line is a basket, parted by comma, semicolon, tab, bar or space."),
    ] = None,
    output: Output = None,
    show: Show = None,
    **shared: Any,
) -> None:
    """Find what goes with what, in baskets or in players' events.

    Further table: itemsets.
    """
    limits: dict[str, Any] = {"min_support": min_support, "min_confidence": min_confidence}
    layout: dict[str, Any] = {"basket": basket, "item": item, "separator": separator}
    deliver(
        lambda: vp.mine.rules(files, max_size=max_size, **limits, **layout, **shared), output, show
    )
