"""The price histories in a panel: one for each outcome of each market, or of a crowd."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray
from voxpop.timeline.panel import DAY, SOURCES, Panel

LEAST_CROWD = 5
LEAST_PERIODS = 20
HOUR, MINUTE = DAY // 24, DAY // 1440


@dataclass(frozen=True)
class Histories:
    """Series of prices in time order, end to end."""

    # One per series: `question, forecaster, outcome`, whether it is a `crowd`, and its `period`.
    about: pl.DataFrame
    starts: IntArray

    # One per observation.
    time: IntArray
    clock: FloatArray  # The time in which variance builds up.
    price: FloatArray
    sway: FloatArray  # The most that one member of a crowd moved it since the last observation.

    @cached_property
    def length(self) -> IntArray:
        return np.diff(self.starts)

    def take(self, series: IntArray) -> Self:
        rows = ragged.members(self.starts, series)
        return self._at(rows, ragged.starts_of(self.length[series]), self.about[series])

    def closes(self) -> Self:
        """The last observation of each period."""
        series = ragged.owners(self.starts)
        edges = ragged.runs(series, self.time // self.about["period"].to_numpy()[series])
        last = edges[1:] - 1
        closes = self._at(last, np.searchsorted(last, self.starts), self.about)
        return replace(closes, sway=np.maximum.reduceat(self.sway, edges[:-1]))

    def _at(self, rows: IntArray, starts: IntArray, about: pl.DataFrame) -> Self:
        time, clock = self.time[rows], self.clock[rows]
        return type(self)(about, starts, time, clock, self.price[rows], self.sway[rows])


def histories(panel: Panel) -> Histories:
    """A market or bookmaker is followed alone, and a crowd of people by its standing mean."""
    question = panel.forecast_question
    people = panel.source == SOURCES.index("people")
    heads = ragged.totals(question, people & (panel.revision == 1), len(panel))
    crowd = people & (heads >= LEAST_CROWD)[question]
    parts = [
        follow(panel.keep(wanted))
        for follow, wanted in ((_alone, ~crowd), (_together, crowd))
        if wanted.any()
    ]
    return Histories(
        pl.concat(part.about for part in parts),
        ragged.starts_of(np.concatenate([part.length for part in parts])),
        np.concatenate([part.time for part in parts]),
        np.concatenate([part.clock for part in parts]),
        np.concatenate([part.price for part in parts]),
        np.concatenate([part.sway for part in parts]),
    )


def _alone(panel: Panel) -> Histories:
    threads = ragged.runs(panel.forecast_question, panel.who)
    question = panel.forecast_question[threads[:-1]]
    slot = ragged.members(panel.slots, question)
    thread = np.repeat(np.arange(len(question)), panel.width[question])
    wanted = _followed(panel)[slot]
    slot, thread = slot[wanted], thread[wanted]
    forecast, length = ragged.members(threads, thread), np.diff(threads)[thread]
    place = np.repeat(slot - panel.slots[question[thread]], length)
    starts, time = ragged.starts_of(length), panel.time[forecast]
    names = panel.forecasters.gather(panel.who[threads[thread]])
    about = _about(panel, slot, starts, time).with_columns(forecaster=names, crowd=False)
    price = panel.cells[panel.cell_starts[forecast] + place]
    return Histories(about, starts, time, time.astype(np.float64), price, np.zeros(len(time)))


def _together(panel: Panel) -> Histories:
    cell = np.flatnonzero(_followed(panel)[panel.cell_slot])
    cell = cell[ragged.order_within(panel.cell_slot[cell], panel.time[panel.cell_forecast[cell]])]
    forecast, slot = panel.cell_forecast[cell], panel.cell_slot[cell]
    joins = panel.revision[forecast] == 1
    earlier = panel.cells[cell - panel.width[panel.slot_question[slot]]]
    change = panel.cells[cell] - np.where(joins, 0, earlier)
    frame = pl.DataFrame({"slot": slot, "change": change, "joins": joins})
    total, heads = frame.select(pl.col("change", "joins").cum_sum().over("slot")).to_numpy().T
    # Rounding keeps a running sum's drift from passing for a move.
    price = (total / heads).round(10).clip(0, 1)
    starts, time = ragged.runs(slot), panel.time[forecast]
    about = _about(panel, slot[starts[:-1]], starts, time)
    about = about.with_columns(forecaster=pl.lit("crowd"), crowd=True)
    sway = np.abs(np.diff(price, prepend=0))
    closes = Histories(about, starts, time, np.cumsum(1 / heads), price, sway).closes()
    # The mean moves in proportion to the share of the crowd that updates.
    return replace(closes, clock=np.cumsum(np.diff(closes.clock, prepend=0) ** 2))


def _followed(panel: Panel) -> BoolArray:
    """Marks every slot but the second of two, which mirrors the first."""
    wanted = np.ones(len(panel.label), bool)
    wanted[panel.slots[:-1][panel.width == 2] + 1] = False
    return wanted


def _about(panel: Panel, slot: IntArray, starts: IntArray, time: IntArray) -> pl.DataFrame:
    span = (time[starts[1:] - 1] - time[starts[:-1]]) // LEAST_PERIODS
    return pl.DataFrame(
        {
            "question": panel.questions["question"].gather(panel.slot_question[slot]),
            "outcome": panel.labels.gather(panel.label[slot]),
            "period": np.select([span >= DAY, span >= HOUR], [DAY, HOUR], MINUTE),
        }
    )
