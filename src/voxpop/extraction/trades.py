"""A trade log as probabilities: one forecaster for each rule of reading the market."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import polars as pl

from voxpop.kernels.checks import choice
from voxpop.notes import Notes, listed_names
from voxpop.timeline import protocol
from voxpop.tradelog.arrays import Tape
from voxpop.tradelog.markets import OTHER
from voxpop.tradelog.price_path import follow

RULES = ("price", "weighted", "skill")


def from_trades(
    trades: pl.DataFrame,
    record: pl.DataFrame,
    outcomes: pl.DataFrame,
    *,
    rules: str | Sequence[str] | None,
    lead: timedelta | None,
    seed: int,
    cross_validate: bool = False,
    notes: Notes,
) -> pl.DataFrame:
    """The path of the price or of the contract-weighted one, or the last price tilted by skill."""
    chosen = dict.fromkeys(choice(rule, RULES, "trade rule") for rule in listed_names(rules))
    tape = Tape.of(trades, record, outcomes, lead, notes)
    rows = pl.concat(
        _forecasts(tape, rule, seed, cross_validate, notes).with_columns(forecaster=pl.lit(rule))
        for rule in chosen or ["price"]
    )
    markets = tape.markets
    # No result names the rest of a field, so it can be forecast but not scored.
    shown = markets.partial & (markets.status == "open").to_numpy()
    lone = markets.slots.filter(~shown[markets.panel.slot_question], outcome=OTHER)["question"]
    if len(lone):
        notes.add(
            "left out",
            "Left out {n:question} with trades in too few outcomes: {names}. List the whole field "
            "as options in --questions.",
            n=len(lone),
            names=lone.to_list(),
        )
        rows = rows.filter(~pl.col("question").is_in(lone.implode()))
    return rows.select(
        "question", "forecaster", "time", "outcome", "probability", source_kind=pl.lit("market")
    )


def _forecasts(
    tape: Tape, rule: str, seed: int, cross_validate: bool, notes: Notes
) -> pl.DataFrame:
    if rule != "skill":
        return follow(tape, keep=True, weighted=rule == "weighted").to_frame(tape)
    from voxpop.extraction.skill_weighted import tilted  # SciPy's optimiser is slow to load.

    # The records were known at the last trade, so the forecast cannot be dated any earlier.
    panel = replace(tape.markets.panel, cross_validate=cross_validate)
    notes.extend(protocol.caveats(panel, "The skill rule"))
    closing = panel.to_frame()
    probability = pl.Series(tilted(tape, panel, follow(tape).closing, seed))
    return closing.select("question", "time", "outcome", probability=probability).drop_nans()
