import pickle

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import voxpop as vp
from voxpop.errors import InputError

KERNELS = ["rbf", "linear", "normalised"]


def points(n, features=3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, features))
    return x, (x[:, 0] + rng.normal(0, 0.7, n) > 0).astype(int)


def refit(svm, x, y, **weights):
    kernel = cosine_similarity if svm.kernel == "normalised" else svm.kernel
    peer = SVC(C=svm.C, kernel=kernel, gamma=svm.gamma, class_weight=svm.class_weight, tol=1e-9)
    return peer.fit(x, y, **weights)


def assert_optimal(svm, x, y, tolerance=1e-7):
    g = (2 * y - 1) * svm.decision_function(x) - 1
    alpha = np.zeros(len(y))
    alpha[svm.support_] = svm.dual_coef_[0] * (2 * y - 1)[svm.support_]
    assert sorted([*svm.margin_, *svm.error_, *svm.reserve_]) == svm.ids_.tolist()
    assert np.all(np.abs(g[svm.margin_]) < tolerance)
    assert np.all(g[svm.error_] < tolerance)
    assert np.all(g[svm.reserve_] > -tolerance)
    assert np.all((alpha[svm.margin_] > 0) & (alpha[svm.margin_] < svm.C))
    assert alpha[svm.error_] == pytest.approx(svm.C)
    assert abs(svm.dual_coef_.sum()) < tolerance


def changes(svm, x, y):
    rng = np.random.default_rng(1)
    for i in range(len(x)):
        yield svm.partial_fit(x[i : i + 1], y[i : i + 1], classes=[0, 1])
        if rng.random() < 0.4:
            yield svm.unlearn(rng.choice(svm.ids_))


@pytest.mark.parametrize("kernel", KERNELS)
def test_it_matches_svc_after_every_addition_and_removal(kernel):
    x, y = points(160)
    for svm in changes(vp.IncrementalSVC(kernel=kernel, gamma=0.4), x, y):
        assert_optimal(svm, x, y)
        if len(set(y[svm.ids_])) == 2:
            peer = refit(svm, x[svm.ids_], y[svm.ids_])
            expected = peer.decision_function(x)
            # Where a range of biases is optimal, SVC takes its middle too, unless an α that is
            # one rounding short of C passes for a margin point.
            if not len(svm.margin_) and np.abs(peer.dual_coef_).min() < svm.C:
                expected += svm.intercept_ - peer.intercept_
            np.testing.assert_allclose(svm.decision_function(x), expected, rtol=0, atol=1e-4)


AWKWARD = {
    "duplicates of both classes": lambda x: x[np.arange(len(x)) % 9],
    "near duplicates": lambda x: x[np.arange(len(x)) % 9] + 1e-8 * x,
    "ties on a grid": np.round,
    "rank one": lambda x: x[:, :1] * [0.3, -2, 0.7],
    "all alike": np.ones_like,
    "far from the origin": lambda x: x + 1e6,
    "a wild point": lambda x: x * np.where(np.arange(len(x)) == 20, 1e4, 1)[:, None],
}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("shape", AWKWARD)
def test_it_stays_optimal_on_degenerate_points(shape, kernel):
    x, y = points(60)
    x = AWKWARD[shape](x)
    for svm in changes(vp.IncrementalSVC(kernel=kernel, C=10), x, y):
        assert_optimal(svm, x, y, 1e-6)


def test_one_class_alone_is_always_predicted():
    svm = vp.IncrementalSVC().partial_fit([[0.0], [1.0]], ["b", "b"], classes=["a", "b"])
    assert svm.predict([[-9], [9]]).tolist() == ["b", "b"]
    assert svm.partial_fit([[5.0]], ["a"]).unlearn([0, 1]).predict([[0]]).tolist() == ["a"]


def test_an_empty_margin_set_gives_the_middle_bias():
    svm = vp.IncrementalSVC(kernel="linear", C=0.01).fit([[1], [3]], [0, 1])
    assert (svm.margin_.tolist(), svm.error_.tolist()) == ([], [0, 1])
    assert svm.coef_[0] == pytest.approx([0.02])
    assert svm.intercept_ == pytest.approx([-0.04])


def test_a_sliding_window_does_not_drift():
    x, y = points(2500)
    svm = vp.IncrementalSVC(C=100, gamma=0.3).fit(x[:80], y[:80])
    for i in range(80, len(x)):
        svm.partial_fit(x[i : i + 1], y[i : i + 1]).unlearn(i - 80)
    fresh = vp.IncrementalSVC(C=100, gamma=0.3).fit(x[-80:], y[-80:])
    assert svm.decision_function(x) == pytest.approx(fresh.decision_function(x), abs=1e-8)


@pytest.mark.parametrize(("kernel", "cost"), [*((k, 2) for k in KERNELS), ("linear", 0.001)])
def test_leave_one_out_is_that_of_brute_force(kernel, cost):
    x, y = points(40)
    svm = vp.IncrementalSVC(kernel=kernel, C=cost, gamma=0.4).fit(x, y).unlearn(3)
    before = svm.decision_function(x)
    others = {i: np.setdiff1d(svm.ids_, i) for i in svm.ids_}
    brute = [refit(svm, x[o], y[o]).decision_function(x[[i]])[0] for i, o in others.items()]
    assert svm.leave_one_out() == pytest.approx(brute, abs=1e-4)
    assert np.array_equal(svm.decision_function(x), before)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_large_weighted_batch_matches_svc(kernel):
    x, y = points(600)
    weight = np.random.default_rng(0).uniform(0.5, 2, 600)
    svm = vp.IncrementalSVC(kernel=kernel, gamma="auto", class_weight={1: 2})
    svm.fit(x + 1, y, sample_weight=weight)
    peer = refit(svm, x + 1, y, sample_weight=weight)
    assert svm.decision_function(x) == pytest.approx(peer.decision_function(x), abs=1e-4)
    assert svm.intercept_ == pytest.approx(peer.intercept_, abs=1e-4)
    assert svm.support_.tolist() == sorted(peer.support_)


def test_gamma_is_scaled_by_the_first_hundred_points_and_survives_pickling():
    x, y = points(120)
    svm = vp.IncrementalSVC()
    for i in range(120):
        svm = pickle.loads(pickle.dumps(svm.partial_fit(x[[i]], y[[i]], classes=[0, 1])))
    assert svm.gamma_ == pytest.approx(1 / (3 * x[:100].var()))
    assert_optimal(svm, x, y)


def test_three_classes_go_through_one_against_the_rest():
    svm = OneVsRestClassifier(vp.IncrementalSVC(C=10))
    svm.partial_fit([[0], [1]], [0, 1], classes=[0, 1, 2]).partial_fit([[2]], [2])
    assert svm.predict([[0], [1], [2]]).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda svm: svm.unlearn([0, 99]), "No point has the id 99"),
        (lambda svm: svm.unlearn([True, False]), "whole numbers"),
        (lambda svm: svm.partial_fit(np.zeros((1, 3)), np.array([7])), "not one of the classes"),
        (lambda svm: svm.set_params(C=5).partial_fit([[0, 0, 0]], [1]), "have changed"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    svm = vp.IncrementalSVC().fit(*points(20))
    with pytest.raises(InputError, match=message):
        mistake(svm)
    assert svm.ids_.tolist() == list(range(20))


@parametrize_with_checks([vp.IncrementalSVC()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)
