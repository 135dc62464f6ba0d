"""The models by name. This module loads no learner."""

from typing import NamedTuple


class Entry(NamedTuple):
    title: str
    cost: int
    """The rough order of fitting time, so that slow fits start first and cheap ones are never dropped."""
    most_rows: int | None = None
    """Past this many training rows, the model is fitted to a sample of that size."""
    is_narrow: bool = False
    """Whether its time grows with the cube of the features, so that it takes at most `narrow_width` of them."""


BASELINE = "baseline"

CLASSIFIERS = {
    BASELINE: Entry("the share of each class", 0),
    "logistic": Entry("logistic regression", 1),
    "tree": Entry("a decision tree", 1),
    "forest": Entry("a random forest", 5, 100_000),
    "adaboost": Entry("AdaBoost", 4, 30_000),
    "boosting": Entry("gradient boosting", 3),
    "svm": Entry("a support vector machine", 2, 5_000),
    "mlp": Entry("a multilayer perceptron", 6),
    "bayesian-network": Entry("tree-augmented naive Bayes", 0),
}
REGRESSORS = {
    BASELINE: Entry("the mean", 0),
    "least-squares": Entry("least squares", 0),
    "least-absolute": Entry("least absolute error", 3, 5_000, is_narrow=True),
    "entropy": Entry("minimum error entropy", 1, is_narrow=True),
    "bayesian-linear": Entry("Bayesian linear regression", 0),
    "tree": Entry("a regression tree", 1),
    "boosting": Entry("gradient boosting", 2),
    "mlp": Entry("a multilayer perceptron", 6),
}


def narrow_width(rows: int) -> int:
    return max(min(100, rows // 2), 1)


def entries(classes: int) -> dict[str, Entry]:
    """The models for a target with that many classes, where 0 stands for numbers."""
    return CLASSIFIERS if classes else REGRESSORS
