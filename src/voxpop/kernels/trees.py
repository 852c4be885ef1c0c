"""The only reader of scikit-learn's boosted trees, of which it has no public view.

Tests hold what is read here to scikit-learn's own predictions.
"""

from typing import Any

from numpy.typing import NDArray


def fitted_trees(booster: Any, rounds: int) -> tuple[float, list[NDArray[Any]]]:
    """A histogram booster's constant, and the nodes of each of its first trees, parents first.

    A node has `is_leaf, value, count, depth, feature_idx, num_threshold, missing_go_to_left`, and
    its children's positions in `left` and `right`.
    """
    trees = [tree.nodes for (tree,) in booster._predictors[:rounds]]
    return float(booster._baseline_prediction.item()), trees
