"""Each model's settings, and its fit to prepared features."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
from sklearn import ensemble, linear_model, neural_network, svm, tree
from threadpoolctl import ThreadpoolController

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.table.learning.bayes import fit_network
from bateia.table.learning.calibration import calibrate
from bateia.table.learning.catalogue import BASELINE, entries, narrow_width
from bateia.table.learning.exporting import stages_of
from bateia.table.learning.splits import draw
from bateia.table.learning.stages import Dense, Stage, run
from bateia.table.learning.steps import select
from bateia.table.preparation import fit_preparation

Job = TypeVar("Job")
Result = TypeVar("Result")

_FEWEST_TO_STOP_EARLY = 300
_FEWEST_FOR_BATCHES = 2000
_MOST_ROWS_PASSED = 12_000_000
_ROWS_PER_TREE = 20_000
_MOST_BOOSTED_TREES = 1500
_MOST_BOOSTED_ROWS = 240_000_000
_MOST_HELD = 1000
_SCORERS = ("svm", "adaboost")
_IN_SINGLE_PRECISION = ("tree", "forest", "adaboost", "mlp")


def estimator(name: str, rows: int, width: int, classes: int, seed: int) -> Any:
    """A model's unfitted estimator, for features of that shape. `classes` is 0 for numbers."""
    leaf = max(2, round(math.sqrt(rows) / 4))
    stops_early = rows >= max(_FEWEST_TO_STOP_EARLY, 10 * classes)
    match name:
        case "logistic":
            return linear_model.LogisticRegression(max_iter=200)
        case "least-squares":
            return linear_model.LinearRegression()
        case "least-absolute":
            # The interior-point method is faster on many rows, but can fail where they barely outnumber the features.
            return linear_model.QuantileRegressor(alpha=0, solver="highs-ipm" if rows > 10 * width else "highs-ds")
        case "bayesian-linear":
            return linear_model.BayesianRidge()
        case "entropy":
            from bateia.entropy import MEERegressor

            return MEERegressor(random_state=seed)
        case "tree":
            kind = tree.DecisionTreeClassifier if classes else tree.DecisionTreeRegressor
            return kind(min_samples_leaf=leaf, max_depth=30, random_state=seed)
        case "forest":
            drawn = min(rows, _ROWS_PER_TREE)
            leaf = max(2, drawn // 5000)
            return ensemble.RandomForestClassifier(min_samples_leaf=leaf, max_samples=drawn, random_state=seed)
        case "adaboost":
            # A weak learner must have a leaf for each class.
            weak = tree.DecisionTreeClassifier(max_depth=max(2, math.ceil(math.log2(classes))))
            return ensemble.AdaBoostClassifier(weak, random_state=seed)
        case "boosting":
            kind = ensemble.HistGradientBoostingClassifier if classes else ensemble.HistGradientBoostingRegressor
            affordable = min(_MOST_BOOSTED_TREES, _MOST_BOOSTED_ROWS // rows) // (classes if classes > 2 else 1)
            rounds = int(np.clip(affordable, 10, 300 if stops_early else 60))
            return kind(
                max_iter=rounds,
                learning_rate=float(np.clip(20 / max(affordable, 1), 0.1, 0.3)),  # Fewer rounds take longer steps.
                early_stopping=stops_early,
                min_samples_leaf=min(20, max(2, rows // 15)),
                l2_regularization=1.0,
                random_state=seed,
            )
        case "svm":
            return svm.SVC(gamma=1 / width)
    kind = neural_network.MLPClassifier if classes else neural_network.MLPRegressor
    if rows < _FEWEST_FOR_BATCHES:
        return kind(hidden_layer_sizes=(32,), solver="lbfgs", alpha=3.0, max_iter=100, random_state=seed)
    return kind(
        hidden_layer_sizes=(64, 32),
        batch_size=int(np.clip(rows // 50, 64, 1024)),
        learning_rate_init=0.006,
        n_iter_no_change=6,
        early_stopping=True,
        max_iter=int(np.clip(_MOST_ROWS_PASSED // rows, 3, 200)),
        random_state=seed,
    )


def fit(
    name: str,
    features: Floats,
    target: Floats | Ints,
    classes: int,
    seed: int,
    *,
    variables: Ints | None = None,
    calibrated: bool = False,
) -> list[Stage]:
    """The fitted model. A class that these rows lack gets no chance.

    `variables` are those of `fit_network`. `calibrated` mends the chances of any classifier on held-out rows, which
    is always done for those that give only scores.
    """
    _, _, most, is_narrow = entries(classes)[name]
    if most and len(target) > most:
        rows = draw(target, most, np.random.default_rng(seed))
        features, target = features[rows], target[rows]
    if name == BASELINE or target.min() == target.max() or not features.size:
        return _constant(features, np.bincount(target, minlength=classes) / len(target) if classes else [target.mean()])
    if is_narrow and features.shape[1] > narrow_width(len(target)):
        kept = select(features, target, "filter", narrow_width(len(target)), seed)
        picking = Dense((np.arange(features.shape[1])[:, None] == kept).astype(float), np.zeros(len(kept)))
        return [picking, *fit(name, features[:, kept], target, classes, seed)]
    if not classes:
        centre, scale = target.mean(), target.std()
        stages = _learn(name, features, (target - centre) / scale, 0, seed, variables)
        return [*stages, Dense(np.array([[scale]]), np.array([centre]))]

    present = np.flatnonzero(np.bincount(target))
    labels = np.searchsorted(present, target)
    # The estimators that stop early need two rows of each class to split.
    if len(lone := np.flatnonzero(np.bincount(labels)[labels] == 1)):
        features, labels = np.vstack([features, features[lone]]), np.append(labels, labels[lone])

    def learn(rows: Ints | slice) -> list[Stage]:
        return _learn(name, features[rows], labels[rows], len(present), seed, variables)

    if calibrated or name in _SCORERS:
        # Every fourth row of a class from its second, so that the rest hold each class.
        order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
        is_held = (np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])) % 4 == 1
        held = order[is_held][np.random.default_rng(seed).permutation(is_held.sum())[:_MOST_HELD]]
        stages = _as_scores(learn(np.delete(np.arange(len(labels)), held)))
        head = calibrate(run(stages, features[held]), labels[held], np.bincount(labels) / len(labels))
        # Where the held rows are much of the whole, they are worth a second fit.
        stages = [*(stages if len(labels) >= 10 * _MOST_HELD else _as_scores(learn(slice(None)))), head]
    else:
        stages = learn(slice(None))
    return stages if len(present) == classes else [*stages, Dense(np.eye(classes)[present], np.zeros(classes))]


def class_chances(name: str, tasks: Sequence[tuple[Floats, Ints, Floats]], classes: int, seed: int = 0) -> list[Floats]:
    """For each task, of known rows of numbers, their labels and new rows, the calibrated chances of the new rows.

    `name` is one of `CLASSIFIERS`. Missing numbers (NaN) are filled, and all are scaled, from the known rows alone.
    """

    def work(task: tuple[Floats, Ints, Floats]) -> Floats:
        known, labels, new = task
        steps = fit_preparation(known, [False] * known.shape[1], mark_gaps=False)
        return run(fit(name, steps.apply(known), labels, classes, seed, calibrated=True), steps.apply(new))

    return in_parallel(work, tasks, f"Fitting {name}")


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job], label: str) -> list[Result]:
    """Whole fits side by side, each on one thread, which is faster than sharing each and gives the same digits."""

    def alone(job: Job) -> Result:
        with _pools().limit(limits=1, user_api="openmp"):  # This limit holds for the calling thread only.
            return work(job)

    # Fits are stopped by a budget on purpose, and judged by their scores. Their warnings are recorded and not
    # filtered, because scikit-learn resets the filters, which every thread shares.
    with warnings.catch_warnings(record=True, action="ignore"), _pools().limit(limits=1, user_api="blas"):
        return list(map_chunks(alone, jobs, label))


def _learn(
    name: str, features: Floats, target: Floats | Ints, classes: int, seed: int, variables: Ints | None
) -> list[Stage]:
    if name == "bayesian-network":
        network = fit_network(
            features, target, np.arange(features.shape[1]) if variables is None else variables
        ).network
        return [network, Dense(np.eye(classes), np.zeros(classes), "softmax")]
    model = estimator(name, len(features), features.shape[1], classes, seed % 2**32)
    if name in _IN_SINGLE_PRECISION:
        features, target = features.astype(np.float32), target if classes else target.astype(np.float32)
    try:
        return stages_of(model.fit(features, target))
    except ValueError as error:
        if "worse than random" not in str(error):  # AdaBoost's word for features that say nothing.
            raise
        return _constant(features, np.zeros(classes))


def _constant(features: Floats, values: Any) -> list[Stage]:
    return [Dense(np.zeros((features.shape[1], len(values))), np.array(values, dtype=float))]


def _as_scores(stages: list[Stage]) -> list[Stage]:
    last = stages[-1]
    return [*stages[:-1], Dense(last.weights, last.bias)] if isinstance(last, Dense) else stages


@cache
def _pools() -> Any:
    return ThreadpoolController()
