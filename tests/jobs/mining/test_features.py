from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from voxpop.jobs.mining import parts
from voxpop.jobs.mining.feature_loops import numbered
from voxpop.jobs.mining.features import Plan, describe, player_features
from voxpop.samples.telemetry import play, play_with_truth
from voxpop.tables.events import SCHEMA

MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
DAY = 1440


def log(rows):
    """From `player, minutes after MONDAY began, event, value`."""
    timed = [(p, MONDAY + timedelta(minutes=m), e, v) for p, m, e, v in rows]
    return pl.DataFrame(timed, SCHEMA, orient="row").lazy()


def rows(first, last):
    row = st.tuples(
        st.sampled_from("abc"),
        st.integers(first, last),
        st.sampled_from(["play", "buy", f"only {first}"]),
        st.none() | st.floats(-100, 100),
    )
    return st.lists(row, min_size=1, max_size=30)


def test_features_match_arithmetic_by_hand():
    events = log(
        [
            ("a", 0, "play", None),
            ("a", 30, "play", None),
            ("a", 61, "buy", 5.0),
            ("a", 5 * DAY, "buy", 1.0),
            ("b", 19 * DAY, "play", None),
        ]
    )
    a, b = player_features(events, MONDAY + timedelta(20)).iter_rows(named=True)
    expected = {
        "events": 4,
        "sessions": 3,
        "days_active": 2,
        "tenure_days": 20,
        "recency_days": 15,
        "active_share": 0.1,
        "play_hours": 0.5,
        "hours_covered": 2,
        "weekend_share": 0.25,
        "longest_break_days": 5 - 61 / DAY,
        "events_14d": 0,
        "events_28d": 4,
        "kind_entropy": 1,
        "value_total": 6,
        "value_last": 1,
        "days_since_best": 20 - 61 / DAY,
        "share:buy": 0.5,
        "value:buy": 6,
        "days_since:play": 20 - 30 / DAY,
    }
    assert {name: a[name] for name in expected} == pytest.approx(expected)
    assert (b["events_1d"], b["days_since:buy"], b["break_days"]) == (1, None, None)


def test_a_pause_of_over_half_an_hour_ends_a_session():
    found = numbered(log([("a", m, "play", None) for m in (61, 0, 30)] + [("b", 62, "play", None)]))
    assert found.collect()["session"].to_list() == [1, 1, 2, 3]


@given(rows(0, 30 * DAY - 1), rows(30 * DAY, 31 * DAY), st.randoms())
def test_neither_later_events_nor_row_order_change_a_feature(past, later, random):
    both, as_of = past + later, MONDAY + timedelta(30)
    random.shuffle(both)
    found, expected = player_features(log(both), as_of), player_features(log(past), as_of)
    assert_frame_equal(found, expected, check_exact=True)


def test_a_log_done_in_parts_gives_the_same_features(monkeypatch):
    events, as_of = play(100, 30)["events"].lazy(), datetime(2022, 1, 25, tzinfo=UTC)
    plan = Plan(["chat", "trade"], ["trade"], ["level"], {"country": ["DE"]})
    whole = player_features(events, as_of, plan)
    monkeypatch.setattr(parts, "PART_ROWS", 2000)
    assert_frame_equal(player_features(events, as_of, plan), whole, check_exact=True)
    past = events.filter(pl.col("time") < as_of).group_by("player")
    german = past.agg((pl.col("country") == "DE").any()).sort("player").collect()["country"]
    assert whole["is:country=DE"].to_list() == german.cast(pl.Float64).to_list()
    assert (
        whole["sessions"].sum()
        == numbered(events.filter(pl.col("time") < as_of)).collect()["session"].max()
    )
    assert describe("is:country=DE") == "country is DE"


def test_simulated_bots_keep_time_like_machines():
    events, truth = play_with_truth(400, 40)
    found = player_features(events.lazy(), datetime(2023, 1, 1, tzinfo=UTC)).join(truth, "player")
    regular = found.filter(pl.col("events") > 50)
    assert regular.filter(kind="bot")["gap_variation"].max() < 0.4
    assert regular.filter(is_bot=False)["gap_variation"].min() > 0.6
