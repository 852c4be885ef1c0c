import numpy as np
import pytest
from builders import by, said, table
from scipy import stats
from scipy.special import expit, logit

import voxpop as vp
from voxpop.pipeline.study import Study
from voxpop.pooling.order import recency


def yes(source, method):
    return by(vp.forecast(source, method=method).table, "outcome", "probability")["yes"]


VIEWS = np.array([0.02, 0.1, 0.3, 0.35, 0.4, 0.6, 0.62, 0.7, 0.8, 0.9, 0.95, 0.97])


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("mean", VIEWS.mean()),
        ("median", np.median(VIEWS)),
        ("trimmed-mean", stats.trim_mean(VIEWS, 0.1)),
        ("geometric", expit(logit(VIEWS).mean())),
        ("recency-median", np.median(VIEWS)),
    ],
)
def test_a_pool_follows_its_formula(method, expected):
    assert yes(said(**{f"f{n}": p for n, p in enumerate(VIEWS)}), method) == pytest.approx(expected)


@pytest.mark.parametrize(("size", "factor"), [(1, 1), (2, 1.2915), (5, 1.529), (10, 1.625)])
def test_neyman_extremises_by_the_published_factor(size, factor):
    pooled = yes(said(**{f"f{n}": 0.7 for n in range(size)}), "neyman")
    assert logit(pooled) / logit(0.7) == pytest.approx(factor, abs=5e-4)


def test_a_person_is_never_taken_as_certain():
    assert yes(said(a=0.0, b=0.5), "geometric") == pytest.approx(expit(logit(0.01) / 2))
    assert 0 < yes(said(a=0.0, b=0.0), "mean") < 0.001


def test_recency_weights_are_those_of_metaculus():
    rows = table(
        "question forecaster time probability",
        ("q", "a", 0, 0.1),
        ("q", "b", 1, 0.5),
        ("q", "c", 2, 0.9),
    )
    weights = np.exp(recency(Study.of(rows, {}).standing))
    assert weights == pytest.approx([0.48092, 0.72772, 1], abs=1e-5)


def test_the_recency_median_leans_to_the_latest():
    rows = [("q", f"f{n}", n, p) for n, p in enumerate([0.1, 0.1, 0.1, 0.8, 0.9])]
    crowd = table("question forecaster time probability", *rows)
    assert (yes(crowd, "median"), yes(crowd, "recency-median")) == pytest.approx((0.1, 0.8))


def test_an_update_replaces_a_forecast():
    rows = table(
        "question forecaster time probability",
        ("q", "a", 0, 0.1),
        ("q", "a", 1, 0.9),
        ("q", "b", 0, 0.5),
    )
    assert yes(rows, "mean") == pytest.approx(0.7)


def test_either_side_of_a_question_says_the_same():
    rows = table(
        "question forecaster outcome probability", ("q", "a", "no", 0.3), ("q", "b", "yes", 0.5)
    )
    assert yes(rows, "mean") == pytest.approx(0.6)
