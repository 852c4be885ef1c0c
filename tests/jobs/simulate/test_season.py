import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from voxpop.errors import InputError
from voxpop.jobs.simulate.population import Population
from voxpop.jobs.simulate.season import play
from voxpop.jobs.simulate.settings import Setup
from voxpop.jobs.simulate.strategies import NAMES
from voxpop.jobs.simulate.streams import TrackRecord, distribute, flu_like, level

VALUES = flu_like(0)["value"].to_numpy()[::5]


def reckless(turn):
    return turn.rng.integers(8), turn.rng.choice([math.inf, -math.inf, 1e300, 3, -1, 0])


mixes = st.lists(st.sampled_from([*NAMES, reckless]), min_size=1, max_size=4).map(Population.of)
setups = st.builds(
    Setup,
    days=st.integers(1, 12),
    agents=st.integers(2, 6),
    capital=st.sampled_from([0.01, 10, 1e6]),
    b=st.sampled_from([0.01, 10, 1e6]),
    training=st.integers(0, 2),
    oracle=st.booleans(),
    delays=st.booleans(),
    seed=st.integers(0, 99),
)


def season(setup, mix, runs=range(2), values=VALUES):
    feed = distribute(values, setup, runs)
    return feed, play(feed, setup, mix, runs)


@given(setups, mixes)
def test_money_is_conserved_and_nobody_loses_more_than_allowed(setup, mix):
    feed, history = season(setup, mix)
    winner = level(feed.truth)[..., None]
    closing = np.take_along_axis(history.log_prices[:, :, -1], winner, -1)[..., 0]
    # The scoring rule alone says what the maker lost, whatever the trades were.
    lost, slack = setup.b * (closing + math.log(8)), 1e-9 * max(setup.capital, setup.b)
    gained = history.cash[:, -1].sum(axis=1) - setup.capital * history.cash.shape[2]
    paid_out = (history.revenue - history.spent).sum(axis=2)
    np.testing.assert_allclose(paid_out, lost, atol=slack)
    np.testing.assert_allclose(gained, lost.sum(axis=1), atol=slack)
    assert paid_out.max() <= setup.b * math.log(8) + slack
    assert history.cash.min() >= 0


@given(setups, mixes)
def test_a_run_depends_only_on_the_seed_and_its_number(setup, mix):
    (_, together), (_, alone) = season(setup, mix), season(setup, mix, range(1, 2))
    np.testing.assert_array_equal(together.log_prices[1:], alone.log_prices)
    np.testing.assert_array_equal(together.cash[1:], alone.cash)


@given(setups, mixes, st.integers(0, len(VALUES) - 1))
def test_the_truth_reaches_a_market_only_through_the_streams(setup, mix, week):
    feed, history = season(setup, mix)
    truth = feed.truth.copy()
    truth[:, week:] += 2
    changed = play(replace(feed, truth=truth), setup, mix, range(2))
    np.testing.assert_array_equal(
        history.log_prices[:, : week + 1], changed.log_prices[:, : week + 1]
    )


@given(mixes)
def test_a_delayed_reading_moves_no_price_before_it_arrives(mix):
    setup = Setup(days=12, agents=4, delays=True)
    feed, history = season(setup, mix)
    readings = feed.readings.copy()
    readings[:, 5, 0] *= -1
    changed = play(replace(feed, readings=readings), setup, mix, range(2))
    assert feed.delay.tolist() == [3, 2, 1, 0]
    np.testing.assert_array_equal(history.log_prices[:, 5, :3], changed.log_prices[:, 5, :3])


def test_streams_have_the_correlations_in_their_names():
    feed = distribute(VALUES, Setup(agents=4), range(1000))
    found = [
        np.corrcoef(feed.truth.ravel(), s.ravel())[0, 1] for s in feed.readings.transpose(2, 0, 1)
    ]
    assert found == pytest.approx([1, 0.99, 0.95, 0.1], abs=0.02)


@pytest.mark.parametrize(("strategy", "fraction"), [("kelly", 1), ("fractional-kelly", 0.5)])
def test_a_lone_kelly_agent_reaches_the_log_optimal_holding(strategy, fraction):
    setup = Setup(days=1000, agents=2, oracle=False)
    feed, history = season(setup, Population.of(strategy), range(1), VALUES[:2])
    prices = np.exp(history.log_prices[0, 0, 0])
    belief = TrackRecord(1, 1).belief(feed.readings[:, 0])[0, 0]
    belief = fraction * belief + (1 - fraction) * prices

    def loss(shares):
        wealth = 10 + shares - 10 * (logsumexp(shares / 10) - math.log(8))
        return -belief @ np.log(np.maximum(wealth, 1e-9))

    best = minimize(loss, np.zeros(8), method="SLSQP", tol=1e-12).x
    np.testing.assert_allclose(prices, softmax(best / 10), atol=0.003)


def test_agents_learn_how_far_to_trust_their_streams():
    setup = Setup(agents=4, oracle=False, training=1000)
    feed, record = distribute(VALUES, setup, range(1)), TrackRecord(1, 3)
    for week in range(1000):
        record.add(feed.readings[:, week], feed.truth[:, week])
    # At a reading of 0.5, the truth is N(0.5ρ, 1 − ρ²), and level 4 runs from 0 to 1.
    belief = record.belief(np.full((1, 3), 0.5))[0, :, 4]
    assert belief == pytest.approx([0.999, 0.890, 0.350], abs=0.025)


def test_a_strategy_in_python_sees_its_own_stream_and_only_settled_weeks():
    turns = []

    def watcher(turn):
        turn.memory["turns"] = turn.memory.get("turns", 0) + 1
        turns.append(turn)
        turn.prices[:] = turn.held[:] = 9
        return turn.pick, 0.5

    setup = Setup(days=4, agents=2, oracle=False, delays=True)
    feed, history = season(setup, Population.of(watcher), range(1))
    assert len(turns) == turns[-1].memory["turns"] == 4 * len(VALUES)
    for turn in turns:
        assert turn.reading == feed.readings[0, turn.week, 0] and len(turn.past) <= turn.week
        assert turn.past[:, 1].tolist() == feed.truth[0, : len(turn.past)].tolist()
    right = level(feed.readings[0, :, 0]) == level(feed.truth[0])
    assert history.revenue[0, :, 0].tolist() == (2 * right).tolist()


@pytest.mark.parametrize("order", [(8, 1), (-1, 1), (0, math.nan), (0.5, 1), 3, "buy"])
def test_an_order_that_makes_no_sense_is_refused(order):
    with pytest.raises(InputError, match="Return None, or a security from 0 to 7"):
        season(Setup(days=1), Population.of(lambda turn: order))
