"""scikit-learn's fitted estimators as stages."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.table.learning.stages import Dense, Radial, Stage, Trees


def stages_of(estimator: Any) -> list[Stage]:
    """What gives its `predict_proba`, or its `predict` for numbers. AdaBoost and the SVM give a score per class."""
    classes = len(getattr(estimator, "classes_", ()))
    if hasattr(estimator, "support_vectors_"):
        return [_machine(estimator, classes)]
    if hasattr(estimator, "estimator_weights_"):
        shares = estimator.estimator_weights_ / estimator.estimator_weights_.sum()
        trees = [tree.tree_ for tree in estimator.estimators_]
        votes = [np.eye(classes)[tree.value[:, 0].argmax(axis=1)] * s for tree, s in zip(trees, shares, strict=False)]
        return [_grown(trees, votes)]
    if hasattr(estimator, "estimators_") or hasattr(estimator, "tree_"):
        trees = [tree.tree_ for tree in getattr(estimator, "estimators_", [estimator])]
        return [_grown(trees, [tree.value[:, 0] / len(trees) for tree in trees])]
    if hasattr(estimator, "coefs_"):
        *hidden, last = zip(estimator.coefs_, estimator.intercepts_, strict=True)
        return [*(Dense(w.astype(float), b.astype(float), "relu") for w, b in hidden), _head(*last, classes)]
    if hasattr(estimator, "coef_"):
        return [_head(np.atleast_2d(estimator.coef_).T, estimator.intercept_, classes)]
    return _boosted(estimator, classes)


def _head(weights: Floats, bias: Any, classes: int) -> Dense:
    weights, bias = weights.astype(float), np.ravel(bias).astype(float)
    if classes == 2:  # The one score is that of the second class against the first.
        weights, bias = np.hstack([np.zeros_like(weights), weights]), np.append(0.0, bias)
    return Dense(weights, bias, "softmax" if classes else "identity")


def _grown(trees: Sequence[Any], values: Sequence[Floats]) -> Trees:
    parts = [(t.feature, t.threshold, np.column_stack([t.children_left, t.children_right])) for t in trees]
    return _joined(parts, np.concatenate(values), np.zeros(len(trees), np.int64), single=True)


def _boosted(estimator: Any, classes: int) -> list[Stage]:
    # scikit-learn has no public view of these trees. The tests compare the result with its predictions.
    trees = [predictor.nodes for step in estimator._predictors for predictor in step]
    parts = [(t["feature_idx"], t["num_threshold"], np.column_stack([t["left"], t["right"]])) for t in trees]
    values, outputs = np.concatenate([tree["value"] for tree in trees])[:, None], estimator.n_trees_per_iteration_
    sums = _joined(parts, values, np.arange(len(trees)) % outputs, single=False)
    return [sums, _head(np.eye(outputs), estimator._baseline_prediction, classes)]


def _joined(parts: Sequence[tuple[Ints, Floats, Ints]], values: Floats, offsets: Ints, *, single: bool) -> Trees:
    sizes = np.array([len(part[0]) for part in parts])
    roots = np.cumsum(sizes) - sizes
    features, thresholds, children = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    children = np.where(children > 0, children + np.repeat(roots, sizes)[:, None], 0)
    return Trees(
        roots, offsets, features.clip(0).astype(np.int64), thresholds, children.astype(np.int64), values, single
    )


def _machine(estimator: Any, classes: int) -> Radial:
    """A class's score is the sum of its margins against each other class."""
    sign = -1 if classes == 2 else 1  # With two classes, scikit-learn's margin favours the second.
    owners = np.repeat(np.arange(classes), estimator.n_support_)
    weights, bias = np.zeros((len(owners), classes)), np.zeros(classes)
    for intercept, (one, other) in zip(estimator.intercept_, combinations(range(classes), 2), strict=True):
        duals = estimator.dual_coef_[other - 1] * (owners == one) + estimator.dual_coef_[one] * (owners == other)
        for side, direction in ((one, sign), (other, -sign)):
            weights[:, side] += direction * duals
            bias[side] += direction * intercept
    return Radial(estimator.support_vectors_, float(estimator.gamma), weights, bias)
