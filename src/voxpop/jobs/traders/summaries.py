"""The log summed up by market, and by each trader's position."""

import numpy as np
import polars as pl

from voxpop.evaluation.intervals import means
from voxpop.evaluation.losses import losses
from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray
from voxpop.timeline.panel import Panel
from voxpop.tradelog.arrays import AT_PAYOUT, Tape
from voxpop.tradelog.markets import PAIR
from voxpop.tradelog.price_path import Path, follow


def by_question(tape: Tape, path: Path) -> pl.DataFrame:
    """`question, topic, status, trades, volume, brier, weighted_brier, information_added`."""
    panel, first = tape.markets.panel, tape.starts[:-1]
    added = np.add.reduceat(path.information, first)
    return (
        panel.questions.select("question", "topic")
        .with_columns(
            status=tape.markets.status,
            trades=np.add.reduceat(tape.ordinary & ~tape.echo, first, dtype=np.int64),
            volume=tape.volume if tape.sized else pl.lit(None, pl.Float64),
            brier=_brier(tape, path.closing),
            weighted_brier=_brier(tape, follow(tape, weighted=True).closing),
            information_added=np.where(panel.resolved, added, np.nan),
        )
        .fill_nan(None)
    )


def further_facts(tape: Tape) -> pl.DataFrame:
    """Of each question: whether it is `yes_no`, and its rows that are `unnamed` or `late`."""
    labels = pl.col("options").list.head(pl.lit(pl.Series(tape.markets.width))).list.sort()
    rows = {"unnamed": tape.who < 0, "late": tape.ordinary & ~tape.timely}
    return tape.markets.panel.questions.select(
        yes_no=labels.list.join("|") == "no|yes",
        **{
            name: np.add.reduceat(of, tape.starts[:-1], dtype=np.int64) for name, of in rows.items()
        },
    )


def by_topic(panel: Panel, markets: pl.DataFrame, shown: BoolArray) -> pl.DataFrame:
    """The mean Brier scores of each topic's markets, and then of all of them, with intervals."""
    topics = markets["topic"].filter(shown).unique().drop_nulls().sort()
    topic = markets["topic"].cast(pl.Enum(topics), strict=False).to_physical().cast(pl.Int64)
    # Each question counts twice: under its own topic, and under all.
    question = np.tile(np.arange(len(markets)), 2)
    owner = np.append(topic.fill_null(-1), np.full(len(markets), len(topics)))
    counted = (owner >= 0) & shown[question]
    question, owner, size = question[counted], owner[counted], len(topics) + 1
    table = pl.DataFrame({"topic": [*topics, "(all)"]})
    for name in ("brier", "weighted_brier"):
        found = means(panel, markets[name].to_numpy()[question], question, owner, size)
        table = table.hstack(found.to_frame(name, f"{name}_", least=0))
    volume = ragged.totals(owner, markets["volume"].to_numpy()[question], size)
    return table.with_columns(questions=found.questions, volume=volume).fill_nan(None)


def positions(trades: pl.DataFrame, tape: Tape, path: Path) -> pl.DataFrame:
    """`forecaster, question, outcome, status, shares, cost, fees, value, profit`.

    An open position is valued at the last price, and a void one at its cost, with fees refunded.
    """
    shares, worth, void = pl.col("shares"), pl.col("worth"), pl.col("status") == "void"
    markets = tape.markets
    slots = markets.slots.with_columns(
        markets.status.gather(markets.panel.slot_question),
        settled=~np.isnan(markets.payout),
        worth=np.where(np.isnan(markets.payout), path.closing, markets.payout),
    ).fill_nan(None)
    return (
        trades.lazy()
        .drop_nulls(["forecaster", "shares"])
        .select("forecaster", *PAIR, "shares", "price", "kind", "fee")
        .join(slots.lazy(), PAIR, maintain_order="left")
        .with_columns(pl.when(~(AT_PAYOUT & pl.col("settled"))).then("price"))
        .group_by("forecaster", *PAIR)
        .agg(
            pl.first("status"),
            # An outcome first traded after the close has no place in the path.
            pl.coalesce(worth.first(), pl.col("price").drop_nulls().last()),
            shares.sum(),
            cost=(shares * pl.coalesce("price", "worth")).sum(),
            fees=pl.sum("fee"),
        )
        .with_columns(
            fees=pl.when(void).then(0.0).otherwise("fees"),
            value=pl.when(void).then("cost").otherwise(shares * worth),
        )
        .with_columns(profit=pl.col("value") - pl.col("cost") - pl.col("fees"))
        .drop("worth")
        .sort("forecaster", *PAIR)
        .collect()
    )


def _brier(tape: Tape, closing: FloatArray) -> FloatArray:
    panel = tape.markets.panel
    scored = panel.resolved & ~np.isnan(closing[panel.slots[:-1]])
    brier = np.full(len(panel), np.nan)
    if scored.any():
        brier[scored] = losses(tape.markets.priced(closing).where(scored), "brier")
    return brier
