"""What a ledger shows, and how much of that could be luck."""

from dataclasses import replace

import numpy as np
import polars as pl

from voxpop.evaluation.intervals import Means, means
from voxpop.jobs.bet.ledger import Ledger
from voxpop.jobs.bet.stakes import Offers
from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray, IntArray, compiled
from voxpop.timeline.panel import Panel

# Returns are too skewed for an interval from fewer questions than this.
LEAST_QUESTIONS = 20
LEAST_REPLAYS, MOST_REPLAYS, MOST_DRAWS = 999, 9999, 10_000_000


def summary(
    offers: Offers, won: FloatArray, closing: FloatArray, ledgers: dict[str, Ledger], seed: int
) -> pl.DataFrame:
    """A row for each strategy. Returns and values are for each unit staked, void bets aside."""
    rows = []
    for name, ledger in ledgers.items():
        live = ~np.isnan(won[ledger.slot])
        slot, stake = ledger.slot[live], ledger.stake[live]
        question, net = offers.panel.slot_question[slot], offers.net[slot]
        returned = _per_unit(offers.panel, question, stake, ledger.gain[live])
        value = _per_unit(offers.panel, question, stake, net * closing[slot] - 1)
        chance = luck(question, ledger.share[live], net, ledger.gain[live], seed)
        if len(np.unique(offers.panel.cluster[question])) < returned.questions[0]:
            # Related questions win and lose together, which independent draws would not show.
            tail = np.nan_to_num(returned.p_values()[0], nan=1) / 2
            chance = max(chance, tail if returned.mean[0] > 0 else 1 - tail)
        rows.append(
            pl.select(
                pl.lit(name).alias("strategy"),
                pl.lit(ledger.bankroll[-1]).alias("bankroll"),
                *_with_interval(returned, "return"),
                *_with_interval(value, "closing_line_value"),
                luck=pl.lit(chance, pl.Float64).fill_nan(None),
                drawdown=ledger.drawdown.max(),
                bets=pl.lit(len(ledger.slot), pl.Int64),
                staked=ledger.stake.sum(),
                profit=ledger.profit.sum(),
                closed_questions=value.questions,
            )
        )
    return pl.concat(rows)


def luck(
    question: IntArray, share: FloatArray, odds: FloatArray, gain: FloatArray, seed: int
) -> float:
    """The chance of doing as well with the same bets, if each only broke even on average.

    Results are redrawn with probability 1/odds. Bets count by the share that was asked for, as
    the money staked depends on the results before it.
    """
    if not len(question):
        return np.nan
    replays = int(np.clip(MOST_DRAWS // len(question), LEAST_REPLAYS, MOST_REPLAYS))
    random = np.random.default_rng(seed)
    paid = _redrawn(ragged.runs(question), 1 / odds, share * odds, replays, random)
    return (1 + int((paid >= share @ (1 + gain) - 1e-12).sum())) / (1 + replays)


@compiled
def _redrawn(
    starts: IntArray, chance: FloatArray, prize: FloatArray, size: int, random: np.random.Generator
) -> FloatArray:
    paid, draw = np.zeros(size), np.empty(size)
    for question in range(len(starts) - 1):
        for replay in range(size):
            draw[replay] = random.random()
        for bet in range(starts[question], starts[question + 1]):
            for replay in range(size):
                paid[replay] += prize[bet] * ((draw[replay] >= 0) & (draw[replay] < chance[bet]))
                draw[replay] -= chance[bet]
    return paid


def _per_unit(panel: Panel, question: IntArray, stake: FloatArray, value: FloatArray) -> Means:
    known = ~np.isnan(value)
    question, stake, value = question[known], stake[known], value[known]
    staked = replace(panel, weight=ragged.totals(question, stake, len(panel)))
    return means(staked, ragged.averages(question, value, len(panel), stake))


def _with_interval(found: Means, name: str) -> pl.DataFrame:
    if found.questions[0] < LEAST_QUESTIONS:
        found = replace(found, error=np.array([np.nan]))
    return found.to_frame(name, f"{name}_", least=-1)
