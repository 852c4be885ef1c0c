from datetime import UTC, datetime

import polars as pl
import pytest

import voxpop as vp
from voxpop.jobs.integrity.deals import read_deals
from voxpop.notes import Notes
from voxpop.pipeline.selection import Selection
from voxpop.tradelog.arrays import Tape

NAMES = ["forecaster", "outcome", "shares", "price", "counterparty"]


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "yes", 5, 0.6, "b"), ("a", "yes", 15, 0.6, "c")],
        [("b", "yes", -5, 0.6, "a"), ("c", "no", 15, 0.4, "a")],
        [("a", "yes", 20, 0.6, None), ("b", "yes", -5, 0.6, None), ("c", "no", 15, 0.4, None)],
        [
            ("a", "yes", 5, 0.6, "b"),
            ("b", "yes", -5, 0.6, "a"),
            ("c", "yes", -15, 0.6, "a"),
            ("a", "yes", 15, 0.6, "c"),
        ],
    ],
)
def test_every_way_to_write_a_match_gives_the_same_deals(rows):
    frame = pl.DataFrame(rows, NAMES, orient="row")
    data = vp.read(frame.with_columns(question=pl.lit("q"), time=datetime(2024, 1, 1, tzinfo=UTC)))
    seen, trades = Selection.of(data, {}), data.trades.table
    deals = read_deals(Tape.of(trades, seen.record, seen.outcomes, None, Notes()), trades)
    assert deals.accounts.to_list() == ["a", "b", "c"]
    found = deals.table.select("buyer", "seller", "size", pl.col("price").round(9)).rows()
    assert found == [(0, 1, 5, 0.6), (0, 2, 15, 0.6)]
