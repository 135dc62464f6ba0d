"""How well each fit predicts rows that it was not fitted to."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bateia.core import progress
from bateia.core.arrays import Floats, Ints
from bateia.entropy.samples import quantiles


class Errors(NamedTuple):
    rmse: float
    median_error: float
    """The median of the absolute errors."""
    predicted_total: float
    actual_total: float


def errors_of(predicted: Floats, actual: Floats, weights: Floats | None = None) -> Errors:
    weights = np.ones(len(actual)) if weights is None else weights
    sizes = np.abs(predicted - actual)
    unit = float(sizes.max()) or 1.0
    rmse = unit * float(np.sqrt(np.average((sizes / unit) ** 2, weights=weights)))
    return Errors(rmse, float(quantiles(sizes, weights, 0.5)), float(weights @ predicted), float(weights @ actual))


def cross_predict(fit_and_predict: Callable[[Ints, Ints], Floats], rows: int, folds: int, seed: int) -> Floats:
    """Each row's predictions from a fit to the other folds. The function takes the fitted and the predicted rows."""
    fold_of_row = np.random.default_rng(seed).permutation(rows) % folds
    held_out = [np.flatnonzero(fold_of_row == fold) for fold in range(folds)]
    parts = []
    for fold, tested in enumerate(held_out):
        progress.update("Cross-validating", fold, folds)
        parts.append(fit_and_predict(np.flatnonzero(fold_of_row != fold), tested))
    predictions = np.empty((rows, *parts[0].shape[1:]))
    predictions[np.concatenate(held_out)] = np.concatenate(parts)
    return predictions
