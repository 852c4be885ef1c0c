"""Forecasts, estimates and ballots as one number for each account and item."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from voxpop.extraction.ballots.standing import PICK
from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.timeline.panel import ALWAYS, Panel

MOST_ENTRANTS = 60


@dataclass(frozen=True)
class Answers:
    """`items` has `question, truth, middle, spread, crowd`; the truth is null while unknown.

    `cells` has `who, item, time, value`, in order of account and item. Values are of the `kind`
    "probability", "number" or "pick".
    """

    kind: str
    accounts: pl.Series
    items: pl.DataFrame
    cells: pl.DataFrame

    @cached_property
    def who(self) -> IntArray:
        return self.cells["who"].to_numpy()

    @cached_property
    def item(self) -> IntArray:
        return self.cells["item"].to_numpy()

    @cached_property
    def value(self) -> FloatArray:
        return self.cells["value"].to_numpy()

    @cached_property
    def starts(self) -> IntArray:
        """Starts of each account's cells."""
        return ragged.starts_of(np.bincount(self.who, minlength=len(self.accounts)))

    @property
    def noun(self) -> str:
        return "pick" if self.kind == "pick" else "question"

    def of_item(self, name: str) -> FloatArray:
        """A column of the items for each cell, with NaN for null."""
        return self.items[name].to_numpy()[self.item]

    def questions(self, items: IntArray) -> list[str]:
        return self.items["question"].gather(items).unique(maintain_order=True).to_list()


def from_panel(standing: Panel) -> Answers:
    """A forecast's cells move together, so one stands for all: the median, or the likeliest."""
    mean = standing.mean(np.nan_to_num(standing.cells))
    if standing.numeric:
        order = np.abs(standing.levels - 0.5)
    else:
        sides = standing.labels.to_numpy()[standing.label] != "yes"
        order = np.where(standing.width[standing.slot_question] == 2, sides, -mean)
    slot = ragged.order_within(standing.slot_question, order)[standing.slots[:-1]]
    item = standing.forecast_question
    value = standing.cells[standing.cell_starts[:-1] + (slot - standing.slots[:-1])[item]]
    cells = pl.DataFrame({"who": standing.who, "item": item, "time": standing.time, "value": value})
    items = standing.questions.select("question", truth=pl.Series(standing.truth[slot]))
    kind = "number" if standing.numeric else "probability"
    return _answers(kind, standing.forecasters, items, cells.drop_nans("value"))


def from_ballots(ballots: pl.DataFrame, outcomes: pl.DataFrame) -> Answers:
    """An item is an entrant in a contest, worth 1 in first place and 0 if left off the ballot."""
    accounts = ballots["forecaster"].unique().sort()
    places = ballots.group_by("question").agg(places=pl.max("rank"))
    worth = (1 - (pl.col("rank") - 1) / (2 * pl.col("places"))).cast(pl.Float64)
    placed = pl.when(pl.col("rank") <= pl.col("places")).then(worth).otherwise(0)
    items = (
        ballots.group_by(PICK)
        .len()
        .sort("question", -pl.col("len").cast(pl.Int64), "outcome")
        .filter(pl.int_range(pl.len()).over("question") < MOST_ENTRANTS)
        .join(places, "question", maintain_order="left")
        .join(outcomes.select(*PICK, "rank"), PICK, "left", maintain_order="left")
        .with_columns(item=pl.int_range(pl.len()))
    )
    ranked = outcomes.drop_nulls("rank")["question"].unique().implode()
    cells = (
        ballots.select("question", "forecaster", "time")
        .unique()
        .join(items.select(*PICK, "item", "places"), "question")
        .join(ballots.select(*PICK, "forecaster", "rank"), [*PICK, "forecaster"], "left")
        .select(
            "item",
            who=pl.col("forecaster").cast(pl.Enum(accounts)).to_physical().cast(pl.Int64),
            time=pl.col("time").dt.epoch("us").fill_null(ALWAYS),
            value=worth.fill_null(0),
        )
    )
    items = items.select("question", truth=pl.when(pl.col("question").is_in(ranked)).then(placed))
    return _answers("pick", accounts, items, cells)


def _answers(kind: str, accounts: pl.Series, items: pl.DataFrame, cells: pl.DataFrame) -> Answers:
    value = pl.col("value")
    gap = (value - value.median()).abs()
    crowds = cells.group_by("item").agg(
        middle=value.median(),
        # The larger of two scales, as most of a crowd may give one answer and a few a wild one.
        spread=pl.max_horizontal(1.48 * gap.median(), 0.87 * gap.quantile(0.75), 1e-12),
        crowd=pl.len().cast(pl.Float64),
    )
    items = items.with_columns(item=pl.int_range(pl.len()))
    items = items.join(crowds, "item", "left", maintain_order="left").fill_nan(None)
    if kind != "number":
        items = items.with_columns(pl.col("spread").clip(0.05))
    return Answers(kind, accounts, items, cells.sort(pl.col("who") * len(items) + pl.col("item")))
