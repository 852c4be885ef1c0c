"""What predictions about players show on a page."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from voxpop.display import charts, sections
from voxpop.display.charts import Spec
from voxpop.display.sections import Section
from voxpop.display.tables import figure
from voxpop.notes import Note

MAIN_REASONS = 10
NAMES = {
    "auc": "AUC",
    "average_precision": "average precision",
    "log_loss": "log loss",
    "brier": "Brier score",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "top_tenth_share": "share held by the predicted top tenth",
    "total_ratio": "predicted total over actual",
}


@dataclass(frozen=True)
class Test:
    how: str
    baseline: str
    predicted: float | None  # The mean prediction, where that says anything.
    actual: float

    def verdict(self, validation: pl.DataFrame) -> Note:
        lead = validation.row(0, named=True)
        names = ("model", "model_low", "model_high", "baseline")
        facts = {name: figure(lead[name] or 0, 3) for name in names}
        facts |= {"how": self.how, "measure": NAMES[lead["measure"]], "rival": self.baseline}
        said = "{how}: {measure} {model} ({model_low} to {model_high}), "
        said += "against {baseline} for {rival}."
        if self.predicted is not None:
            said += " The mean prediction was {mean}, and the outcome {actual}."
            for name, x in (("mean", self.predicted), ("actual", self.actual)):
                facts[name] = f"{x:.1%}" if lead["measure"] == "auc" else figure(x, 3)
        return Note("finding", said, **facts)


def page(
    table: pl.DataFrame, summary: str, test: Test | None, parts: Mapping[str, pl.DataFrame]
) -> list[Section]:
    shown = table.select(pl.exclude("^probability:.*$"))
    tested = [] if test is None else _tested(test, parts)
    return [Section("The players", [summary], table=shown), *tested, _reasons(parts["reasons"])]


def _tested(test: Test, parts: Mapping[str, pl.DataFrame]) -> list[Section]:
    validation, buckets = parts["validation"], parts["buckets"]
    named = validation.with_columns(pl.col("measure").replace(NAMES))
    text = [test.verdict(validation), f"The baseline is {test.baseline}. Intervals are 95%."]
    if "curve" not in parts:
        label = pl.format("predicted {}", pl.Series([figure(x, 3) for x in buckets["predicted"]]))
        means = buckets.select(label.alias("label"), "actual", "low", "high").reverse()
        chart = charts.intervals(means, "By tenth of the predictions", "mean outcome", None)
        return [Section("How far to trust it", text, [chart], named, [("The tenths", buckets)])]
    curve, split = parts["curve"], parts["decomposition"]
    return [
        Section("How far to trust it", text, table=named),
        sections.calibration("Calibration", "the test", buckets, curve, split, None),
    ]


def _reasons(reasons: pl.DataFrame) -> Section:
    if reasons.is_empty():
        return Section("The main reasons", ["No feature moved the predictions."])
    text = (
        "A share is how much of the movement in the predictions a feature accounts for. Features "
        "that go together split it between them. A reason goes with the outcome, and need not be "
        "its cause."
    )
    chart = _bars(reasons.head(MAIN_REASONS))
    return Section("The main reasons", [text], [chart], folded=[("Every feature", reasons)])


def _bars(reasons: pl.DataFrame) -> Spec:
    """Each label stands above its bar, as a feature's words are too long for an axis."""
    way = pl.lit("")
    if "direction" in reasons.columns:
        signs = {"raises": " (raises it)", "lowers": " (lowers it)", "mixed": ""}
        way = pl.col("direction").replace(signs)
    rows = reasons.select(
        place=pl.int_range(pl.len()), label=pl.col("feature") + way, share="share"
    )
    y = {"field": "place", "type": "ordinal", "axis": None}
    x = {"field": "share", "type": "quantitative", "axis": {"format": "%", "grid": False}}
    words = {"type": "text", "align": "left", "x": 0, "dy": -8, "color": "#222", "fontSize": 12}
    layers = [
        charts.layer({"type": "bar", "height": 8, "yOffset": 5}, x=x, y=y),
        charts.layer(words | {"limit": charts.WIDTH}, y=y, text={"field": "label"}),
    ]
    frame = {"title": "What moves the prediction", "width": charts.WIDTH, "height": {"step": 32}}
    return frame | {"config": charts.CONFIG, "data": charts.inline(rows), "layer": layers}
