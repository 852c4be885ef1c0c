"""The best price for each outcome, and what each strategy would stake at it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray, IntArray
from voxpop.kernels.kelly import (
    MOST_TOGETHER,
    check_share,
    checked_commission,
    joint_stakes,
    net_odds,
)
from voxpop.notes import Notes, some, worded
from voxpop.timeline.panel import Panel, to_datetimes

BANKROLL, FRACTION, CAP = 1000.0, 0.25, 0.02
# Exchanges are named so, and pay this commission unless told.
EXCHANGES = r"(?i)^\W*(bfe|bsp|betfair|betdaq|matchbook|smarkets)|exchange"
EXCHANGE_COMMISSION = 0.05
# A bet on which full Kelly stakes a smaller share is not worth placing.
LEAST_SHARE = 1e-4
KAUNITZ_MARGIN = 0.05


@dataclass(frozen=True)
class Bettor:
    bankroll: float
    fraction: float
    cap: float
    # One for each forecaster.
    account: BoolArray
    commission: FloatArray

    def __post_init__(self) -> None:
        if not 0 < self.bankroll < math.inf:
            raise InputError(f"The bankroll is {self.bankroll:g}.", "Give an amount above 0.")
        check_share(self.fraction, "fraction")
        check_share(self.cap, "cap")


@dataclass(frozen=True)
class Offers:
    """For each slot of a panel: the bettor's probability, and the best price open to them."""

    panel: Panel
    probability: FloatArray
    book: IntArray  # The forecast that the price belongs to.
    odds: FloatArray
    net: FloatArray  # After commission.
    mean_odds: FloatArray  # Over all bookmakers.

    @property
    def edge(self) -> FloatArray:
        return self.probability * self.net - 1

    def to_frame(self, slots: IntArray, stakes: FloatArray) -> pl.DataFrame:
        panel, book = self.panel, self.book[slots]
        question = panel.slot_question[slots]
        return pl.DataFrame(
            {
                "question": panel.questions["question"].gather(question),
                "outcome": panel.labels.gather(panel.label[slots]),
                "bookmaker": panel.forecasters.gather(panel.who[book]),
                "odds": self.odds[slots],
                "probability": self.probability[slots],
                "stake": stakes,
                "edge": self.edge[slots],
                "quoted_at": to_datetimes(panel.time[book]),
            }
        )


def accounts(
    forecasters: pl.Series, bookmakers: list[str], names: Sequence[str], option: str
) -> BoolArray:
    """Marks the forecasters that are named, as typed or else in any case."""
    spelled = {name.casefold(): name for name in bookmakers} | {name: name for name in bookmakers}
    found = [spelled.get(name, spelled.get(name.casefold())) for name in names]
    if unknown := [name for name, match in zip(names, found, strict=True) if match is None]:
        raise InputError(
            f"{option} names {some(unknown)}, for which there are no odds.",
            f"The bookmakers are {some(bookmakers, 30)}.",
        )
    return forecasters.is_in(found).to_numpy()


def named_exchanges(forecasters: pl.Series) -> BoolArray:
    return forecasters.str.contains(EXCHANGES).to_numpy()


def commissions(
    forecasters: pl.Series, bookmakers: list[str], given: float | Mapping[str, float] | None
) -> FloatArray:
    """Each forecaster's rate: one for all, or the default except where named."""
    if given is not None and not isinstance(given, Mapping):
        return np.full(len(forecasters), checked_commission(given))
    rates = np.where(named_exchanges(forecasters), EXCHANGE_COMMISSION, 0.0)
    for name, rate in (given or {}).items():
        rates[accounts(forecasters, bookmakers, [name], worded("--commission"))] = (
            checked_commission(rate)
        )
    return rates


def best_offers(prices: Panel, probability: FloatArray, bettor: Bettor) -> Offers:
    """The best price after commission. Of equal ones, that of the first bookmaker by name."""
    who, slot, size = prices.who[prices.cell_forecast], prices.cell_slot, len(prices.label)
    net = np.where(bettor.account[who], net_odds(prices.cells, bettor.commission[who]), np.nan)
    best = np.full(size, np.nan)
    np.fmax.at(best, slot, net)
    cell, tops = np.full(size, len(net) - 1), np.flatnonzero(net == best[slot])
    np.minimum.at(cell, slot[tops], tops)
    odds = np.where(np.isnan(best), np.nan, prices.cells[cell])
    quoted = ~np.isnan(prices.cells)
    mean_odds = ragged.averages(slot[quoted], prices.cells[quoted], size)
    return Offers(prices, probability, prices.cell_forecast[cell], odds, best, mean_odds)


def second_best(offers: Offers, bettor: Bettor) -> Offers:
    """The best price at any other of the bettor's bookmakers, which may be as good."""
    panel = offers.panel
    taken = panel.cell_forecast == offers.book[panel.cell_slot]
    rest = replace(panel, cells=np.where(taken, np.nan, panel.cells))
    return replace(best_offers(rest, offers.probability, bettor), panel=panel)


def kelly_shares(offers: Offers, batches: IntArray, bettor: Bettor, notes: Notes) -> FloatArray:
    """Each slot's share of the free money. The questions of a batch are staked at one moment.

    This is full Kelly on a fraction of the money, with the cap as a constraint: scaling a capped
    question down afterwards would keep hedges that a small stake does not need.
    """
    panel, batch = offers.panel, ragged.owners(batches)
    edge = np.nan_to_num(np.fmax.reduceat(offers.edge, panel.slots[:-1]), nan=-1)
    crowded = np.empty(len(panel), bool)
    place = np.arange(len(panel)) - batches[batch]
    crowded[ragged.order_within(batch, -edge)] = place >= MOST_TOGETHER
    notes.tally(
        "unused",
        "Passed over {n:question}: of those staked at one moment, only the {most_together:,} "
        "with the best edge are considered.",
        (crowded & (edge > 0)).sum(),
        most_together=MOST_TOGETHER,
    )
    net = np.where(crowded[panel.slot_question], np.nan, offers.net)
    cap = min(bettor.cap / bettor.fraction, 1.0)
    probability = np.nan_to_num(offers.probability)
    shares = joint_stakes(probability, net, panel.slots, batches, cap, panel.cluster)
    # The solver stops a hair short of the cap, and 20 should not read as 19.9999999975.
    shares = np.floor(shares * 1e9 + 0.1) / 1e9
    return np.where(shares < LEAST_SHARE, 0.0, bettor.fraction * shares)


def capped_by_group(
    panel: Panel, shares: FloatArray, cap: float, batch: IntArray, freed: IntArray
) -> FloatArray:
    """The shares, scaled down so that a group's bets of several moments also fit the `cap`.

    Each question is staked in its `batch`, and its money is back by the batch `freed`. A bet
    that has been placed cannot be cut, so later ones get what room is left.
    """
    asked = panel.sum_by_question(shares)
    # Most groups could take all their bets at once.
    most = cap * (1 + 1e-9)
    over = np.flatnonzero((np.bincount(panel.cluster, asked)[panel.cluster] > most) & (asked > 0))
    over = over[np.argsort(panel.cluster[over], kind="stable")]
    scale, group = np.ones(len(panel)), -1
    for start, end in pairwise(ragged.runs(panel.cluster[over], batch[over])):
        new = over[start:end]
        if panel.cluster[new[0]] != group:
            group, held = panel.cluster[new[0]], new[:0]
        held = held[freed[held] > batch[new[0]]]
        room = cap - asked[held] @ scale[held]
        scale[new] = min(1.0, room / asked[new].sum()) if room > LEAST_SHARE * cap else 0.0
        held = np.append(held, new[scale[new] > 0])
    return shares * scale[panel.slot_question]


def rival_picks(offers: Offers, seed: int) -> dict[str, IntArray]:
    """The slots that each flat-staking strategy backs: at most one for each question."""
    panel = offers.panel
    flat = _best_above_zero(panel, offers.edge - 1e-9)
    same = np.isin(panel.slot_question, panel.slot_question[flat]) & ~np.isnan(offers.net)
    lots = np.random.default_rng(seed).random(len(same))
    kaunitz = (1 / offers.mean_odds - KAUNITZ_MARGIN) * offers.net - 1
    return {
        "flat": flat,
        "random": _best_above_zero(panel, lots * same),
        "kaunitz": _best_above_zero(panel, kaunitz),
    }


def _best_above_zero(panel: Panel, value: FloatArray) -> IntArray:
    best = np.fmax.reduceat(value, panel.slots[:-1])[panel.slot_question]
    slots = np.flatnonzero((value == best) & (value > 0))
    return slots[ragged.runs(panel.slot_question[slots])[:-1]]
