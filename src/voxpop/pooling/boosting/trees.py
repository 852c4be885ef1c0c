"""Gradient boosting: scikit-learn's trees correct the geometric pool, an outcome at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray
from voxpop.kernels.trees import fitted_trees
from voxpop.pooling import records, scale
from voxpop.pooling.boosting.confidence import (
    LEARNING_RATE,
    PATIENCE,
    RIDGE,
    departures,
    held_out,
    shares,
)
from voxpop.pooling.boosting.votes import ROUNDS
from voxpop.pooling.pool import Learned, Pool
from voxpop.timeline.panel import Panel

DEPTH, BINS = 3, 64
# So many forecasters and outcome labels get a feature each, if they have so many questions.
MOST_FORECASTERS, MOST_LABELS, LEAST_QUESTIONS = 32, 8, 50
# A row for each node, parents first. A case is in a node if it is in its parent, and its feature
# is above the threshold or not as the row says. It gets the sum of its nodes' values.
TREES = pl.Schema(
    {
        "depth": pl.Int64,
        "feature": pl.String,
        "threshold": pl.Float64,
        "above": pl.Boolean,
        "value": pl.Float64,
    }
)
Node = tuple[int, str, float, bool, float]


def fit(history: Panel, _: Learned) -> Learned:
    held = held_out(history)[history.slot_question]
    if len(history) < LEAST_QUESTIONS or held.all():
        return Learned()
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    forecasters = records.commonest(np.bincount(history.who), LEAST_QUESTIONS, MOST_FORECASTERS)
    labels = records.commonest(np.bincount(history.label), LEAST_QUESTIONS, MOST_LABELS)
    features = _features(
        history, set(history.forecasters[forecasters]), set(history.labels[labels])
    )
    # Binned here, since scikit-learn's weighted binning takes far longer than its trees.
    levels = np.arange(1, BINS) / BINS
    edges = {name: np.quantile(column, levels) for name, column in features.items()}
    cases = np.column_stack([np.searchsorted(edges[name], features[name]) for name in features])
    # The classifier cannot start from a pool, so this fits the log loss's quadratic about it.
    p = scale.distribution(history, features["crowd"])
    response = (history.truth - p) / (p * (1 - p))
    weight = history.weight[history.slot_question] * p * (1 - p)
    booster = HistGradientBoostingRegressor(
        learning_rate=LEARNING_RATE,
        max_iter=ROUNDS,
        max_depth=DEPTH,
        l2_regularization=RIDGE,
        early_stopping=True,
        n_iter_no_change=PATIENCE,
        random_state=0,
    )
    # On trees this small more threads gain little, and on a busy machine they stall.
    with threadpool_limits(1, "openmp"):
        booster.fit(
            cases[~held],
            response[~held],
            weight[~held],
            X_val=cases[held],
            y_val=response[held],
            sample_weight_val=weight[held],
        )
        stages = [0.0, *booster.staged_predict(cases[held])]
    # The quadratic overshoots near 0 and 1, so the true loss decides how many trees to keep.
    logit, sign = np.log(p / (1 - p))[held], 1 - 2 * history.truth[held]
    counted = history.weight[history.slot_question][held]
    losses = [(counted * np.logaddexp(0, sign * (logit + stage))).sum() for stage in stages]
    trees = _exported(booster, int(np.argmin(losses)), edges)
    alpha = _nearest_alphas(history, features, _shift(history, trees, features))
    return Learned(by_forecaster={"alpha": alpha}, tables={"trees": trees})


def predict(panel: Panel, learned: Learned) -> FloatArray:
    trees = learned.tables.get("trees", pl.DataFrame(schema=TREES))
    names = {name.partition(":")[2] for name in trees["feature"].unique()}
    shift = _shift(panel, trees, _features(panel, names, names))
    return scale.probabilities(departures(panel)[0] + shift, panel.slots, panel.winners)


def correction(trees: pl.DataFrame, features: dict[str, FloatArray]) -> FloatArray:
    """The sum of the trees for each case. A missing feature is zero: an abstention."""
    total, inside = np.zeros(len(features["crowd"])), dict[int, Any]()
    for depth, feature, threshold, above, value in trees.iter_rows():
        side = (features.get(feature, 0.0) > threshold) == above
        inside[depth] = inside.get(depth - 1, True) & side
        total += value * inside[depth]
    return total


def _shift(panel: Panel, trees: pl.DataFrame, features: dict[str, FloatArray]) -> FloatArray:
    """The change in log strengths. The trees move an outcome against the rest, which move too."""
    return correction(trees, features) * (1 - 1 / panel.width)[panel.slot_question]


def _nearest_alphas(
    history: Panel, features: dict[str, FloatArray], shift: FloatArray
) -> FloatArray:
    """The linear pull of each forecaster that is nearest to the trees', to show as weights."""
    design = np.column_stack([*features.values()])
    ridged = design.T @ design + RIDGE * np.eye(len(features))
    slopes = dict(zip(features, np.linalg.solve(ridged, design.T @ shift), strict=True))
    return np.array([slopes.get(f"forecaster:{name}", 0.0) for name in history.forecasters])


def _features(panel: Panel, forecasters: set[str], labels: set[str]) -> dict[str, FloatArray]:
    crowd, departure = departures(panel)
    features = {
        "crowd": scale.probabilities(crowd, panel.slots, panel.winners),
        "chance": (panel.winners / panel.width)[panel.slot_question],
    }
    for label in np.flatnonzero(panel.labels.is_in(labels)).tolist():
        features[f"outcome:{panel.labels[label]}"] = (panel.label == label).astype(float)
    speaker = panel.who[panel.cell_forecast]
    for who in np.flatnonzero(panel.forecasters.is_in(forecasters)).tolist():
        own = speaker == who
        column = ragged.totals(panel.cell_slot[own], departure[own], len(crowd))
        features[f"forecaster:{panel.forecasters[who]}"] = column
    return features


def _exported(booster: Any, kept: int, edges: dict[str, FloatArray]) -> pl.DataFrame:
    """The first trees, as plain numbers that can be saved as JSON."""
    names = list(edges)

    def children(nodes: Any, parent: int) -> Iterator[Node]:
        split = nodes[parent]
        if split["is_leaf"]:
            return
        feature = names[split["feature_idx"]]
        threshold = edges[feature][int(split["num_threshold"])]
        for above, child in enumerate((split["left"], split["right"])):
            value = nodes[child]["value"] * nodes[child]["is_leaf"]
            yield int(split["depth"]), feature, threshold, bool(above), value
            yield from children(nodes, child)

    # The constant terms are left out, since they move every outcome alike.
    trees = [node for nodes in fitted_trees(booster, kept)[1] for node in children(nodes, 0)]
    return pl.DataFrame(trees, TREES, orient="row")


GRADIENT_BOOSTING = Pool(predict, fit, shares)
