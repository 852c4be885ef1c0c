import numpy as np
import pytest
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from voxpop.jobs.mining.learning import metrics as measures
from voxpop.jobs.mining.learning.boosted_trees import Forest
from voxpop.jobs.mining.learning.cases import Cases, as_matrix
from voxpop.jobs.mining.learning.learner import Blend


def test_exported_trees_give_scikit_learns_scores():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 3))
    y = (x[:, 0] * x[:, 1] > 0) ^ (gone := rng.random(500) < 0.2)
    x[gone, 2] = np.nan
    x = as_matrix(x)
    with threadpool_limits(1):
        booster = HistGradientBoostingClassifier(max_iter=10).fit(x, y)
        expected = booster.decision_function(x)
    forest = Forest.from_json(Forest.exported(booster, 10, np.arange(3)).to_json(), 3)
    assert forest.base + forest.effects(x).sum(axis=1) == pytest.approx(expected)


def test_the_blend_turns_to_trees_where_features_interact():
    x = as_matrix(np.random.default_rng(0).normal(size=(1500, 2)))
    cases = Cases(x, (x[:, 0] * x[:, 1] > 0) * 1.0, np.arange(1500))
    blend = Blend.fit(cases[np.arange(1000)], "logit", 0)
    assert metrics.roc_auc_score(cases.y[1000:], blend.predict(x[1000:])) > 0.97


def test_measures_match_scikit_learn_with_ties_and_weights():
    rng = np.random.default_rng(0)
    p, weight = rng.integers(1, 10, 300) / 10, rng.integers(0, 3, 300) * 1.0
    y = (rng.random(300) < p) * 1.0
    peers = {
        "auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
        "log_loss": metrics.log_loss,
        "brier": metrics.brier_score_loss,
    }
    expected = {name: peer(y, p, sample_weight=weight) for name, peer in peers.items()}
    assert measures.chances(p, y)(weight) == pytest.approx(expected)


def test_folds_keep_groups_whole_and_share_out_a_rare_class():
    group = np.arange(200) // 2
    cases = Cases(np.zeros((200, 1), np.float32), (group < 5) * 1.0, group)
    fold = cases.folds(5, seed=3)
    assert (fold[::2] == fold[1::2]).all()
    assert sorted(fold[:10:2]) == [0, 1, 2, 3, 4]
