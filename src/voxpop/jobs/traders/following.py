"""A log that is held in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.traders import measures, summaries
from voxpop.pipeline.selection import Selection
from voxpop.pipeline.study import Study
from voxpop.tables import Data
from voxpop.timeline.panel import Panel
from voxpop.tradelog.arrays import Tape
from voxpop.tradelog.price_path import follow


@dataclass(frozen=True)
class Followed:
    """What ranking the traders needs of a log."""

    study: Study  # Its rows may be only a sample, with every question and every value of `by`.
    panel: Panel
    markets: pl.DataFrame  # A row for each question of the panel.
    sized: bool
    records: Callable[[pl.DataFrame], pl.DataFrame]  # See `measures.records`.
    positions: Callable[[], pl.DataFrame]


def follow_whole(study: Study) -> Followed:
    selection = study.selection
    rows = selection.apply(trades_of(study.data), after_close=True)
    if not len(rows):
        raise selection.nothing_left()
    tape = tape_of(rows, selection)
    path = follow(tape)
    return Followed(
        replace(study, rows=rows),
        tape.markets.panel,
        summaries.by_question(tape, path).hstack(summaries.further_facts(tape)),
        tape.sized,
        partial(measures.records, tape, path.information, path.closing),
        partial(summaries.positions, rows, tape, path),
    )


def trades_of(data: Data) -> pl.DataFrame:
    if data.trades is None:
        raise InputError(
            "The input holds no trades.",
            "Give a table of question, forecaster, time, outcome, shares and price.",
        )
    return data.trades.table


def tape_of(rows: pl.DataFrame, selection: Selection) -> Tape:
    return Tape.of(rows, selection.record, selection.outcomes, selection.lead, selection.notes)
