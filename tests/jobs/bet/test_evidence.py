import numpy as np
import pytest
from scipy.stats import binom

from voxpop.jobs.bet.evidence import luck


@pytest.mark.parametrize(("bets", "wins", "odds"), [(1, 1, 50), (100, 60, 2), (40, 3, 10)])
def test_luck_at_level_stakes_is_a_binomial_tail(bets, wins, odds):
    gain = (np.arange(bets) < wins) * odds - 1.0
    found = luck(np.arange(bets), np.full(bets, 0.01), np.full(bets, float(odds)), gain, 0)
    assert found == pytest.approx(binom.sf(wins - 1, bets, 1 / odds), abs=0.01)


def test_two_bets_on_one_question_never_both_win_or_count_twice():
    found = luck(np.zeros(2, np.int64), np.ones(2), np.full(2, 4.0), np.array([3.0, -1]), 0)
    assert found == pytest.approx(0.5, abs=0.02)
