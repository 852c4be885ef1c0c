"""Where Kelly's profit came from, and whether it lasts without its best bookmaker or prices."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from voxpop.jobs.bet.evidence import RETURN, TOTALS, Bets, Figures
from voxpop.jobs.bet.ledger import Calendar, Ledger, after_withdrawals, play_kelly
from voxpop.jobs.bet.stakes import Bettor, Offers, best_offers, second_best
from voxpop.kernels.arrays import FloatArray
from voxpop.notes import Notes
from voxpop.timeline.panel import to_datetimes

SECOND_BEST = "second-best prices"


@dataclass(frozen=True)
class Breakdown:
    """Three tables of `return`, `bets`, `staked` and `profit`."""

    bookmakers: pl.DataFrame  # The most profitable first.
    seasons: pl.DataFrame
    checks: pl.DataFrame  # Without that bookmaker, and then at the second-best prices.

    @classmethod
    def of(
        cls, offers: Offers, won: FloatArray, calendar: Calendar, bettor: Bettor, kelly: Ledger
    ) -> Self:
        panel = offers.panel
        bets = Bets.of(after_withdrawals(offers), won, kelly.slot, kelly.stake)
        names = panel.forecasters.gather(panel.who[offers.book[kelly.slot]])
        bookmakers = _split(bets, names.cast(pl.String).alias("bookmaker"))
        bookmakers = bookmakers.sort("profit", descending=True, maintain_order=True)
        checks = {}
        for best in bookmakers["bookmaker"].head(1):
            # Staked afresh, as the bettor would have gone to the others.
            barred = replace(
                bettor, account=bettor.account & (panel.forecasters != best).to_numpy()
            )
            others = best_offers(panel, offers.probability, barred)
            again = play_kelly(others, won, calendar, barred, Notes())
            without = Bets.of(after_withdrawals(others), won, again.slot, again.stake)
            second = after_withdrawals(second_best(offers, bettor))
            worse = Bets.of(second, won, kelly.slot, kelly.stake)
            checks[f"without {best}"] = without.figures()
            checks[SECOND_BEST] = worse.where(~np.isnan(worse.odds)).figures()
        seasons = _split(bets, _seasons(bets, calendar))
        return cls(bookmakers, seasons, _table("check", checks))


def _seasons(bets: Bets, calendar: Calendar) -> pl.Series:
    """Each bet's `season`, or else the year in which it was settled."""
    questions, seasons = bets.panel.questions, pl.repeat(None, len(bets.slot), dtype=pl.String)
    if calendar.days is not None:
        settled = to_datetimes(calendar.days[calendar.settled[bets.question]])
        seasons = pl.lit(settled.dt.year().cast(pl.String))
    named = [questions[name] for name in questions.columns if name.casefold() == "season"]
    given = [pl.lit(column.gather(bets.question).cast(pl.String)) for column in named]
    return pl.select(season=pl.coalesce(*given, seasons)).to_series()


def _split(bets: Bets, labels: pl.Series) -> pl.DataFrame:
    rows = labels.to_frame().with_row_index().drop_nulls()
    parts = rows.group_by(labels.name).agg("index").sort(labels.name).iter_rows()
    return _table(labels.name, {name: bets.where(np.array(u)).figures() for name, u in parts})


def _table(label: str, rows: dict[str, Figures]) -> pl.DataFrame:
    schema = {label: pl.String, **dict.fromkeys(RETURN, pl.Float64), **TOTALS}
    return pl.DataFrame([{label: name} | row for name, row in rows.items()], schema).fill_nan(None)
