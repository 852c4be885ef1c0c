import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import voxpop as vp
from voxpop.jobs.fuse import walk_forward


@given(st.integers(0, 1000), st.sampled_from(list(walk_forward.METHODS.values())))
def test_money_is_conserved_and_nobody_is_ruined(seed, fraction):
    rng = np.random.default_rng(seed)
    capital = start = rng.dirichlet(np.ones(6))
    for _ in range(20):
        likelihood = np.append(rng.choice([0, 0.3, np.nan], 5), 1)
        capital = walk_forward.settled(capital, likelihood, fraction, start)
    assert capital.sum() == pytest.approx(1)
    assert (capital > 0).all()


def test_full_stakes_give_the_shared_pool_of_kelly_bettors(monkeypatch):
    monkeypatch.setattr(walk_forward, "REDEALT", 0)
    beliefs = np.random.default_rng(0).uniform(0.1, 0.9, (10, 3))
    capital, prices = np.ones(3), []
    for belief in beliefs:
        prices.append(walk_forward.pooled("kelly", capital, belief))
        capital = walk_forward.settled(capital, belief, walk_forward.METHODS["kelly"], capital)
    np.testing.assert_allclose(prices, vp.online_pool(beliefs, np.ones(10), "kelly"))


@pytest.mark.parametrize(("method", "value"), [("market", 13 / 7), ("mean", 3.0), ("median", 2.0)])
def test_an_absent_agent_has_no_say(method, value):
    found = walk_forward.pooled(method, np.array([5.0, 1, 1, 9]), np.array([1, 2, 6, np.nan]))
    assert found == pytest.approx(value)
