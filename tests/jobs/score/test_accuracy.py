import numpy as np
import pytest
from builders import grid
from scipy import stats

import voxpop as vp


@pytest.fixture(scope="module")
def films():
    rng = np.random.default_rng(0)
    truth = rng.lognormal(2.5, 0.8, 200)
    return truth[:, None] * np.exp(
        rng.normal(0, 0.2, (200, 1)) + rng.normal(0, 0.1, (200, 2))
    ), truth


def test_the_measures_of_the_box_office_table(films):
    views, truth = films
    result = vp.accuracy(grid(views, truth, "value"), threshold=25)
    assert result.table["forecaster"].to_list() == ["f0", "f1", "mean", "avg-max", "auto"]
    average = views.mean(axis=1)
    for index, x in ((0, views[:, 0]), (3, np.where(average < 25, average, views.max(axis=1)))):
        row = result.table.row(index, named=True)
        assert row["correlation"] == pytest.approx(stats.pearsonr(x, truth).statistic)
        assert row["mae"] == pytest.approx(np.abs(x - truth).mean())
        assert row["percent_error"] == pytest.approx(100 * np.abs(x / truth - 1).mean())
        assert row["slope"] == pytest.approx(np.polyfit(x, truth, 1)[0])
        assert row["weighted_slope"] == pytest.approx(np.polyfit(x, truth, 1, w=1 / x)[0])
    errors = (views - truth[:, None]).T
    assert result.errors["error_correlation"].item() == pytest.approx(np.corrcoef(errors)[0, 1])
    assert "Error against error" in result.html()


def test_the_interval_of_a_slope_is_near_a_bootstrap(films):
    # In logs, since a bootstrap is too narrow where a few hits decide the slope.
    views, truth = map(np.log, films)
    row = vp.accuracy(grid(views, truth, "value")).table.row(0, named=True)
    draws = np.random.default_rng(0).integers(0, 200, (500, 200))
    spread = np.std([np.polyfit(views[d, 0], truth[d], 1)[0] for d in draws])
    assert row["slope_high"] - row["slope_low"] == pytest.approx(3.92 * spread, rel=0.25)


def test_percent_error_is_undefined_where_the_truth_is_zero():
    result = vp.accuracy(grid(np.array([[1.0], [2.0], [4.0]]), np.array([0.0, 2.5, 3.0]), "value"))
    assert result.table["percent_error"][0] is None
    assert any("undefined" in note for note in result.notes)
