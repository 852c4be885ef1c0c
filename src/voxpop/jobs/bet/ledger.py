"""What bets pay, and a bankroll followed through time. Money is free the day after a result."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.bet.prices import located, withdrawn
from voxpop.jobs.bet.stakes import Bettor, Offers, capped_by_group, kelly_shares, rival_picks
from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray, compiled
from voxpop.notes import Notes
from voxpop.timeline.panel import ALWAYS, DAY, NEVER, Panel, to_datetimes
from voxpop.timeline.record import settle

# The flat stake, as a share of the first bankroll.
FLAT_SHARE = 0.005
MOST_GROWTH = 1e100


@dataclass(frozen=True)
class Irregular:
    """The outcomes of questions that no score counts, but on which money would have been staked."""

    outcomes: pl.DataFrame

    @classmethod
    def of(cls, record: pl.DataFrame, outcomes: pl.DataFrame) -> Self:
        unscored = record.join(settle(record, outcomes, Notes())[0], "question", "anti")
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
        out = withdrawn(panel)
        # With one runner left there was no contest.
        void = void | (panel.sum_by_question(out) > 0) & (panel.sum_by_question(~out) < 2)
        return np.where(void[panel.slot_question] | out, np.nan, won)


def after_withdrawals(offers: Offers) -> Offers:
    """Winnings less the non-runners' share of the book in which each bet was struck."""
    panel = offers.panel
    if not (out := withdrawn(panel)).any():
        return offers
    implied = np.nan_to_num(1 / panel.cells)
    gone, whole = (panel.sum_by_forecast(u) for u in (implied * out[panel.cell_slot], implied))
    share = np.divide(gone, whole, out=np.zeros(len(gone)), where=whole > 0)
    return replace(offers, net=offers.net - (offers.net - 1) * share[offers.book])


@dataclass(frozen=True)
class Calendar:
    """When each question is staked and settled. With no dates, each group takes its turn."""

    days: IntArray | None  # The start of each day on which something is settled.
    batches: IntArray  # Starts of the runs of questions that are staked at one moment.
    placed: IntArray  # For each question, how many of those days had ended when it was staked.
    settled: IntArray

    @classmethod
    def of(cls, panel: Panel) -> Self:
        """For questions in the order of their decision times, or else of their groups."""
        if panel.decided_at[0] == ALWAYS:
            groups = ragged.runs(panel.cluster)
            return cls(None, groups, groups[ragged.owners(groups)], np.arange(len(panel)))
        end = np.where(panel.resolved_at == NEVER, panel.close, panel.resolved_at)
        end = np.where(end == NEVER, panel.decided_at, np.maximum(end, panel.decided_at))
        days, settled = np.unique(end // DAY, return_inverse=True)
        placed = np.searchsorted(days, panel.decided_at // DAY)
        return cls(days * DAY, ragged.runs(panel.decided_at), placed, settled)

    def __len__(self) -> int:
        return int(self.settled.max()) + 1


@dataclass(frozen=True)
class Ledger:
    """One strategy's bets, in the order in which they were placed.

    A rival's bets are all here at its flat stake, even those made after its money ran out.
    """

    slot: IntArray
    share: FloatArray  # What the strategy asked for, before any result.
    stake: FloatArray
    gain: FloatArray  # For each unit staked.
    day: IntArray  # Of settlement.
    bankroll: FloatArray  # At the end of each day, with unsettled bets at cost.
    drawdown: FloatArray

    @property
    def profit(self) -> FloatArray:
        return self.stake * self.gain


def play(
    offers: Offers, won: FloatArray, calendar: Calendar, bettor: Bettor, seed: int, notes: Notes
) -> dict[str, Ledger]:
    """Kelly's ledger, and then those of its rivals."""
    return {"kelly": play_kelly(offers, won, calendar, bettor, notes)} | {
        name: _ledger(offers, won, calendar, bettor, slot, np.full(len(slot), FLAT_SHARE), False)
        for name, slot in rival_picks(offers, seed).items()
    }


def play_kelly(
    offers: Offers, won: FloatArray, calendar: Calendar, bettor: Bettor, notes: Notes
) -> Ledger:
    shares = kelly_shares(offers, calendar.batches, bettor, notes)
    freed = np.searchsorted(calendar.placed[calendar.batches[:-1]], calendar.settled, "right")
    batch = ragged.owners(calendar.batches)
    shares = capped_by_group(offers.panel, shares, bettor.cap, batch, freed)
    return _ledger(offers, won, calendar, bettor, np.flatnonzero(shares), shares[shares > 0], True)


def _ledger(
    offers: Offers,
    won: FloatArray,
    calendar: Calendar,
    bettor: Bettor,
    slot: IntArray,
    share: FloatArray,
    compound: bool,
) -> Ledger:
    payoff = np.nan_to_num(won[slot] * after_withdrawals(offers).net[slot], nan=1)
    question = offers.panel.slot_question[slot]
    starts, day = ragged.runs(ragged.owners(calendar.batches)[question]), calendar.settled[question]
    stake = _stakes(starts, calendar.placed[question], day, share, payoff, len(calendar), compound)
    if not (stake < MOST_GROWTH).all():
        raise InputError(
            f"The bankroll grew more than {MOST_GROWTH:g} times, which no real edge gives.",
            "Check that the probabilities were made without knowing the results.",
        )
    profit = ragged.totals(day, stake * bettor.bankroll * (payoff - 1), len(calendar)).cumsum()
    bankroll = np.maximum(bettor.bankroll + profit, 0)
    peak = np.maximum(np.maximum.accumulate(bankroll), bettor.bankroll)
    stake = (stake if compound else share) * bettor.bankroll
    made, fall = stake > 0, 1 - bankroll / peak
    return Ledger(slot[made], share[made], stake[made], payoff[made] - 1, day[made], bankroll, fall)


def history(panel: Panel, calendar: Calendar, ledgers: dict[str, Ledger]) -> pl.DataFrame:
    """A row for each day: Kelly's bankroll and the bets settled, and its rivals' bankrolls."""
    kelly, size = ledgers["kelly"], len(calendar)
    when = panel.questions["question"] if calendar.days is None else to_datetimes(calendar.days)
    return when.to_frame().with_columns(
        bankroll=kelly.bankroll,
        drawdown=kelly.drawdown,
        bets=np.bincount(kelly.day, minlength=size),
        staked=ragged.totals(kelly.day, kelly.stake, size),
        profit=ragged.totals(kelly.day, kelly.profit, size),
        **{name: ledger.bankroll for name, ledger in ledgers.items() if ledger is not kelly},
    )


@compiled
def _stakes(
    starts: IntArray,
    placed: IntArray,
    settled: IntArray,
    share: FloatArray,
    payoff: FloatArray,
    days: int,
    compound: bool,
) -> FloatArray:
    """Stakes from a bankroll of 1: shares of the free money, or of the first bankroll."""
    stakes, due, free, day = np.zeros(len(share)), np.zeros(days), 1.0, 0
    for batch in range(len(starts) - 1):
        start, end = starts[batch], starts[batch + 1]
        while day < placed[start]:
            free += due[day]
            day += 1
        scale = free if compound else min(1.0, free / share[start:end].sum())
        if compound or scale > 1e-6:
            for bet in range(start, end):
                stakes[bet] = share[bet] * scale
                due[settled[bet]] += stakes[bet] * payoff[bet]
                free = max(free - stakes[bet], 0.0)
    return stakes
