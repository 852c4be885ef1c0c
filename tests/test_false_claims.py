import pytest
import scipy.stats
from nulls import trials


@pytest.mark.parametrize(
    "trial", [each for each in trials() if each.quick], ids=lambda t: f"{t.claim}: {t.data}"
)
def test_a_short_run_is_consistent_with_the_promised_rate(trial):
    results = trial.results(trial.quick)
    side = "greater" if trial.measure == "false claims" else "less"
    found = scipy.stats.binomtest(int(results.sum()), len(results), trial.target, side)
    assert found.pvalue > 0.01, f"{trial.measure}: {results.mean():.1%} of {len(results)}"
