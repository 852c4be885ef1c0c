"""What a bet pays, also when its question is void or ends in a dead heat."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from voxpop.jobs.bet.prices import located
from voxpop.kernels.arrays import BoolArray, FloatArray
from voxpop.timeline.panel import Panel
from voxpop.timeline.record import settle


@dataclass(frozen=True)
class Irregular:
    """The outcomes of questions that no score counts, but on which money would have been staked."""

    outcomes: pl.DataFrame

    @classmethod
    def of(cls, record: pl.DataFrame, outcomes: pl.DataFrame) -> Self:
        unscored = record.join(settle(record, outcomes, [])[0], "question", "anti")
        return cls(outcomes.join(unscored, "question", "semi"))

    def disguise(
        self, record: pl.DataFrame, outcomes: pl.DataFrame, rows: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The record and outcomes with these as plain results of no weight.

        A pool then forecasts them out of sample like any other, and learns nothing from them.
        """
        if not len(self.outcomes):
            return record, outcomes
        these = pl.col("question").is_in(self.outcomes["question"].implode())
        plain = (
            rows.filter(these)
            .group_by("question")
            .agg(pl.col("outcome").min())
            .join(record.select("question", "resolved_at"), "question")
        )
        return (
            record.with_columns(weight=pl.when(these).then(0.0).otherwise("weight")),
            pl.concat([outcomes.filter(~these), plain], how="diagonal"),
        )

    def won(self, panel: Panel) -> FloatArray:
        """The share of a stake on each slot that is paid at its odds, and NaN if it is void."""

        def among(rows: pl.DataFrame) -> BoolArray:
            return panel.questions["question"].is_in(rows["question"].implode()).to_numpy()

        ranked = pl.col("rank").is_not_null().any().over("question")
        first = self.outcomes.filter(~ranked | (pl.col("rank") == 1))
        even = 1 / pl.len().over("question")
        rows = located(panel, first.with_columns(pl.col("share").fill_null(even)))
        won = np.where(among(self.outcomes)[panel.slot_question], 0.0, panel.truth)
        won[rows["slot"].to_numpy()] = rows["share"].to_numpy()
        # One side of two implies the other.
        implied = (among(rows) & (panel.width == 2))[panel.slot_question] & (won == 0)
        won = np.where(implied, 1 - panel.sum_by_question(won)[panel.slot_question], won)
        void = among(self.outcomes.filter(outcome="void"))
        return np.where(void[panel.slot_question], np.nan, won)
