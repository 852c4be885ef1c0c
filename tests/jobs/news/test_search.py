from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from walks import alarms, finds

from voxpop.jobs.news.verb import news

START = datetime(2024, 1, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=number)


def prices(price, *, every=timedelta(days=1), **more):
    """A question for each row of prices."""
    price = np.atleast_2d(np.asarray(price, float))
    question, step = np.indices(price.shape).reshape(2, -1)
    rows = pl.DataFrame({"question": question, "time": step, "price": price.ravel()})
    rows = rows.with_columns(time=pl.lit(START) + pl.col("time") * pl.lit(every))
    return rows.with_columns(**{name: pl.lit(value) for name, value in more.items()})


def walk(days=100, seed=1, sigma=0.03):
    return np.random.default_rng(seed).normal(0, sigma, days).cumsum()


def test_random_walks_keep_the_rate_and_planted_jumps_are_found():
    rng = np.random.default_rng(0)
    assert 0.01 < alarms("random walk", 1000, rng).mean() <= 0.05
    assert finds("random walk", 500, rng).mean() >= 0.8


def test_size_is_in_standard_deviations():
    steps = np.random.default_rng(0).normal(0, 0.01, 3000)
    steps[1500] = -0.08
    (jump,) = news(prices(expit(steps.cumsum()))).table.filter("significant").rows(named=True)
    assert (jump["since"], jump["time"], jump["confirmed"]) == (day(1499), day(1500), True)
    assert jump["size"] == pytest.approx(-8, rel=0.05)


def test_a_move_that_passes_among_normal_steps_is_only_listed_among_heavy_tailed_ones():
    rng = np.random.default_rng(0)
    for steps, passes in ((rng.normal(size=400), True), (rng.standard_t(3, 400) / 3**0.5, False)):
        steps[200] = 7
        result = news(prices(expit(0.03 * steps.cumsum())))
        assert result.table.filter(time=day(200))["significant"].to_list() == [passes]
        assert result.days.filter(day=day(200).date())["significant"].item() == passes
        assert ("Found 1 significant jump" in result.html()) == passes


def test_the_rate_decides_which_moves_are_marked():
    rows = prices(expit([walk(200, seed) + 0.13 * (np.arange(200) > 99) for seed in range(40)]))
    strict, loose = (news(rows, false_alarms=rate).table for rate in (0.01, 0.2))
    assert strict["significant"].equals(strict["p_value"] <= 0.01)
    assert 0 < strict["significant"].sum() < loose["significant"].sum()


def test_a_price_that_seldom_moves_has_its_leaps_listed_but_not_tested():
    found = news(prices(np.repeat([0.2, 0.5, 0.9], 40))).table
    assert found["p_value", "significant"].rows() == [(None, False)] * 2


@pytest.mark.parametrize("days", [1, 2])
def test_a_spike_that_reverts_is_not_news(days):
    level = walk()
    level[50 : 50 + days] += 1
    assert news(prices(expit(level))).table.is_empty()


def test_a_spike_of_some_hours_is_not_news_in_hourly_prices():
    level = walk(24 * 40, sigma=0.01)
    level[485:495] += 1
    level[700:] += 1
    found = news(prices(expit(level), every=timedelta(hours=1))).table
    assert found["time"].to_list() == [START + timedelta(hours=700)]


def test_news_that_takes_hours_to_sink_in_is_found_by_its_day():
    level = walk(24 * 40, sigma=0.01) + np.clip(np.arange(24 * 40) - 479, 0, 24) * 0.02
    found = news(prices(expit(level), every=timedelta(hours=1))).table
    assert found["time"].dt.date().to_list() == [day(20).date()]


def test_a_jump_on_the_last_observation_is_given_as_unconfirmed():
    result = news(prices(expit(walk() + (np.arange(100) == 99))))
    assert result.table["time", "confirmed"].rows() == [(day(99), False)]
    assert any("Could not confirm 1 move" in note for note in result.notes)


@pytest.mark.parametrize(
    ("before", "after", "jumps"),
    [(0.5, 0.5, 0), (0.5, 0.51, 0), (0.01, 0, 0), (0.99, 1, 0), (0.5, 0.7, 1), (0, 1, 1)],
)
def test_in_a_flat_market_a_tick_is_not_news_and_a_leap_is(before, after, jumps):
    assert len(news(prices([before] * 60 + [after] * 60)).table) == jumps


def test_leaving_a_placeholder_opening_price_is_not_news():
    assert day(1) not in news(prices([0.5, *expit(walk() - 2)])).table["time"].to_list()


def test_jumps_close_together_do_not_hide_each_other():
    level = walk() + 0.4 * np.searchsorted([40, 44, 48], np.arange(100), "right")
    assert news(prices(expit(level))).table["time"].to_list() == [day(40), day(44), day(48)]


def test_a_long_gap_explains_a_large_move():
    rows = prices(expit(walk(200) + 0.3 * (np.arange(200) >= 150)))
    assert len(news(rows).table) == 1
    assert news(rows.filter(~pl.col("time").is_between(day(50), day(149)))).table.is_empty()


def test_a_jump_among_several_outcomes_is_one_row_for_the_one_that_moved_most():
    a = expit(walk() + (np.arange(100) >= 50))
    sides = {"b": (1 - a) * 0.4, "a": a, "c": (1 - a) * 0.6}
    found = news(pl.concat(prices(p, outcome=name) for name, p in sides.items())).table
    assert found["outcome", "time"].rows() == [("a", day(50))]


@pytest.mark.parametrize(("movers", "jumps"), [(1, []), (12, [("crowd", day(50))])])
def test_a_crowd_jumps_only_when_many_of_its_people_do(movers, jumps):
    views = [
        walk(seed=n, sigma=0.01) + 2 * (np.arange(100) >= 50) * (n < movers) for n in range(12)
    ]
    rows = pl.concat(prices(expit(view), forecaster=n) for n, view in enumerate(views))
    found = news(rows.rename({"price": "probability"})).table
    assert found["forecaster", "time"].rows() == jumps
    if jumps:
        assert found["after"][0] == pytest.approx(expit(views)[:, 50].mean())


def test_markets_that_move_together_are_one_day():
    levels = [walk(seed=n) + (np.arange(100) >= 50) * sign for n, sign in enumerate([1, 1, -1])]
    first = news(prices(expit(levels))).days.row(0)
    assert first[:4] == (day(50).date(), 3, 2, 1)


@given(st.lists(st.sampled_from([0, 0.01, 0.3, 0.31, 0.9, 1]), min_size=1, max_size=8), st.data())
def test_row_order_and_the_side_that_is_priced_change_nothing(levels, data):
    price = np.repeat(levels, data.draw(st.integers(1, 30)))
    found = news(prices(price)).table
    mirrored = news(prices(1 - price).sample(fraction=1, shuffle=True, seed=0)).table
    assert found["time"].equals(mirrored["time"])
    np.testing.assert_allclose(found["size"], -mirrored["size"])


def test_the_last_iowa_poll_moved_the_2024_markets(real_data):
    days = news(real_data / "polymarket-2024").days
    assert "IA" in days.filter(day=datetime(2024, 11, 3).date())["largest"].item()
