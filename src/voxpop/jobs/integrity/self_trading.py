"""Accounts that make volume by themselves."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from voxpop.jobs.integrity.counterparties import TOLERANCE
from voxpop.jobs.integrity.deals import NOBODY, Deals
from voxpop.jobs.integrity.flags import ENOUGH, Flag, surprise, when
from voxpop.notes import count, some

HOUR = 3_600_000_000
# A scalper's round trips are sometimes idle too, so only a larger share than this is suspect.
IDLE_BY_CHANCE = 0.15

FACTS = (
    pl.len().alias("n"),
    pl.sum("size"),
    pl.col("book").unique(maintain_order=True).alias("books"),
    pl.min("time").alias("first"),
    pl.max("time").alias("last"),
)


def self_trades(deals: Deals) -> Iterator[Flag]:
    """Accounts on both sides of a deal, more often than their share of the book explains."""
    own = deals.table.filter(pl.col("buyer") == pl.col("seller"), pl.col("buyer") != NOBODY)
    own = own.with_columns(who="buyer")
    legs = deals.legs().select("who", "book", alone=pl.col("buyer") == pl.col("seller"))
    theirs = legs.join(own.lazy(), ["who", "book"], "semi").group_by("who", "book")
    cells = theirs.agg(alone=pl.sum("alone") / 2, rest=(~pl.col("alone")).sum())
    tries, others = pl.col("alone") + pl.col("rest"), pl.col("len") - pl.col("alone")
    rate = (tries * (pl.col("rest") + 0.5) / (2 * others + 1)).sum() / tries.sum()
    rates = cells.join(deals.table.lazy().group_by("book").len(), "book").group_by("who")
    found = own.group_by("who").agg(FACTS)
    found = found.join(rates.agg(tries=tries.sum(), rate=rate).collect(), "who")
    evidence = surprise(found["n"], found["tries"], TOLERANCE * found["rate"])
    for row in _enough(found, pl.Series(evidence)):
        what = f"was both buyer and seller in {count(row['n'], 'trade')}"
        yield _lead(deals, row, what)


def idle_trips(deals: Deals) -> Iterator[Flag]:
    """Accounts that keep undoing a trade before the price has moved, which can earn nothing."""
    undid = pl.col("undid")
    trips = (
        deals.legs()
        .filter(undid >= 0)
        .select("who", "row", "undid", "side", "book", "time", "size", "price", "before")
        .collect()
        .sort("row")
    )
    opened = deals.table.select("time", "price", "after")[trips["undid"]]
    # The second half of one trip would also seem to be the first half of the next.
    chained = undid == pl.col("row").shift()
    place = pl.int_range(pl.len())
    nth = place - pl.when(~chained.fill_null(False)).then(place).forward_fill()
    still = (pl.col("row") == undid + 1) | ((pl.col("before") - opened["after"]).abs() < 1e-9)
    gainless = pl.col("side") * (opened["price"] - pl.col("price")) < 1e-3
    trips = trips.with_columns(
        idle=still & gainless & (pl.col("time") - opened["time"] < HOUR), opened=opened["time"]
    ).filter((nth % 2 == 0).over("who"))
    found = trips.filter("idle").with_columns(time="opened").group_by("who").agg(FACTS)
    found = found.join(trips.group_by("who").agg(tries=pl.len()), "who")
    # The mean over accounts, in which a busy wash trader counts only once.
    usual = float((found["n"] / found["tries"]).sum()) / (trips["who"].n_unique() + 20)
    evidence = surprise(found["n"], found["tries"], max(IDLE_BY_CHANCE, usual))
    for row in _enough(found, pl.Series(evidence)):
        what = (
            f"undid {count(row['n'], 'trade')} of its own within the hour, with no gain and "
            "before anyone else had moved the price"
        )
        yield _lead(deals, row, what)


def _enough(found: pl.DataFrame, evidence: pl.Series) -> Iterator[dict[str, Any]]:
    found = found.with_columns(evidence=evidence)
    return found.filter(pl.col("evidence") >= ENOUGH).iter_rows(named=True)


def _lead(deals: Deals, row: dict[str, Any], what: str) -> Flag:
    reason = (
        f"May be wash trading alone: {what}, for {row['size']:,.0f} shares, on "
        f"{some(deals.questions(row['books']), 2)} {when(row['first'], row['last'])}."
    )
    return Flag(deals.accounts[row["who"]], row["evidence"], reason, "self-trading")
