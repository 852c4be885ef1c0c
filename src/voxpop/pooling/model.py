"""A fitted pool, tied to names and not to one data set, and its JSON form."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import numpy as np
import polars as pl

from voxpop import progress
from voxpop.errors import InputError
from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray
from voxpop.model_files import Format
from voxpop.notes import worded
from voxpop.pooling import engine
from voxpop.pooling.auto.pool import Auto
from voxpop.pooling.boosting.trees import TREES
from voxpop.pooling.boosting.votes import DRAFTING
from voxpop.pooling.methods import DRAFTING_POOLS, find_pool
from voxpop.pooling.pool import Learned
from voxpop.timeline.panel import ALWAYS, Panel, to_datetimes
from voxpop.timeline.splits import history_order

FORMAT = Format("voxpop-model", 1, "a voxpop model")
TABLES = {"drafting": DRAFTING, "trees": TREES}


@dataclass(frozen=True)
class Fitted:
    method: str
    numeric: bool
    questions: int  # How many it learned from.
    learned_until: datetime | None  # The latest resolution among them, if all are dated.
    parameters: dict[str, float]
    forecasters: pl.DataFrame  # `forecaster, weight, questions`, then what the method keeps.
    outcomes: pl.DataFrame  # `outcome`, then what the method keeps.
    tables: dict[str, pl.DataFrame]  # Whatever else it keeps, laid out as in `TABLES`.

    @classmethod
    def learn(cls, method: str, panel: Panel, threshold: float | None = None) -> Self:
        """From the resolved questions of a panel of standing forecasts."""
        method, pool = find_pool(method, panel.numeric, threshold)
        progress.say("Learning from the resolved questions")
        # The weights and the slope only describe the fit, and the latest questions are enough.
        order, (learned, history) = history_order(panel), engine.fit(pool, panel)
        parameters = {name: float(value) for name, value in learned.parameters.items()}
        if method == "avg-max" and threshold is not None:
            parameters["threshold"] = threshold
        if method == "auto" and len(history) and not panel.numeric:
            parameters["overall_slope"] = Auto().slope(history, learned)

        members = ragged.members(panel.forecasts, order)
        size, weights = len(panel.forecasters), np.ones(len(history.who))
        if pool.shares and len(history):
            weights = pool.shares(history, learned)
        # A forecaster's share is 1 wherever they are alone, which says nothing of them.
        company = (history.crowd > 1)[history.forecast_question] + 1e-12
        forecasters = pl.DataFrame(
            {
                "forecaster": panel.forecasters,
                "weight": np.nan_to_num(
                    ragged.averages(history.who, weights, size, company), nan=1
                ),
                "questions": np.bincount(panel.who[members], minlength=size),
            }
            | learned.by_forecaster
        ).filter(pl.col("questions") > 0)
        outcomes = pl.DataFrame({"outcome": panel.labels.cast(pl.String)} | learned.by_label)
        kept = pl.any_horizontal(False, *(pl.col(name) != 0 for name in learned.by_label))
        until = to_datetimes(panel.resolved_at[order].max(keepdims=True, initial=ALWAYS)).item()
        progress.say("Working")
        return cls(
            method,
            panel.numeric,
            len(order),
            until,
            parameters,
            forecasters,
            outcomes.filter(kept),
            learned.tables,
        )

    def predict(self, panel: Panel) -> FloatArray:
        """A value for each slot of a panel of standing forecasts."""
        if panel.numeric != self.numeric:
            kinds = ("probabilities", "numbers")
            raise InputError(
                f"The model pools {kinds[self.numeric]}, and these are {kinds[panel.numeric]}.",
                "Fit a model to data of the same kind.",
            )
        learned = Learned(
            self.parameters,
            _aligned(self.forecasters.drop("weight", "questions"), panel.forecasters),
            _aligned(self.outcomes, panel.labels.cast(pl.String)),
            self.tables,
        )
        return engine.predict(find_pool(self.method, self.numeric)[1], panel, learned)

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "numeric": self.numeric,
            "questions": self.questions,
            "learned_until": self.learned_until and self.learned_until.isoformat(),
            "parameters": self.parameters,
            "forecasters": self.forecasters.to_dict(as_series=False),
            "outcomes": self.outcomes.to_dict(as_series=False),
            "tables": {name: t.to_dict(as_series=False) for name, t in self.tables.items()},
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        """For `FORMAT.load`, which reports whatever a damaged model makes this raise."""
        fitted = cls(
            find_pool(saved["method"], saved["numeric"])[0],
            bool(saved["numeric"]),
            int(saved["questions"]),
            saved["learned_until"] and datetime.fromisoformat(saved["learned_until"]),
            {name: float(value) for name, value in saved["parameters"].items()},
            _frame(saved["forecasters"], "forecaster").cast({"questions": pl.Int64}),
            _frame(saved["outcomes"], "outcome"),
            {name: _table(columns, TABLES[name]) for name, columns in saved["tables"].items()},
        )
        numbers = (
            fitted.forecasters[:, 1:],
            fitted.outcomes[:, 1:],
            [*fitted.parameters.values()],
            *(table.select(pl.col(pl.Float64)) for table in fitted.tables.values()),
        )
        if not all(np.isfinite(np.asarray(part, float)).all() for part in numbers):
            raise ValueError("a number is missing or infinite")
        fitted.forecasters.get_column("weight")
        return fitted


def drafting(fitted: Fitted) -> pl.DataFrame:
    """`round, forecaster, error, alpha`: whom a booster took in each round, and their weight."""
    if fitted.method not in DRAFTING_POOLS:
        raise InputError(
            f"The method {fitted.method} drafts no forecasters.",
            worded("Choose one of {names} with --method.", names=", ".join(DRAFTING_POOLS)),
        )
    return fitted.tables.get("drafting", pl.DataFrame(schema=DRAFTING))


def _table(columns: dict[str, list[Any]], schema: pl.Schema) -> pl.DataFrame:
    table = pl.DataFrame({name: columns[name] for name in schema}, schema)
    if any(column.has_nulls() for column in table):
        raise ValueError("a value is missing")
    return table


def _frame(columns: dict[str, list[Any]], key: str) -> pl.DataFrame:
    schema = {name: pl.String if name == key else pl.Float64 for name in columns}
    frame = pl.DataFrame(columns, schema).select(key, pl.exclude(key))
    if frame[key].is_duplicated().any():
        raise ValueError(f"a {key} is listed twice")
    return frame


def _aligned(table: pl.DataFrame, names: pl.Series) -> dict[str, FloatArray]:
    """Each column after the first, in the order of `names`, with zero for a newcomer."""
    key, *columns = table.columns
    found = names.to_frame(key).join(table, key, "left", maintain_order="left")
    return {name: found[name].fill_null(0.0).to_numpy(writable=True) for name in columns}
