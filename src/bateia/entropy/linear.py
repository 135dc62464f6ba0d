"""Linear functions of features. Coefficients are the slopes followed by the intercept."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.chunks import map_chunks

Result = TypeVar("Result")

_BLOCK_CELLS = 1 << 15
_STRETCH_CELLS = 1 << 20


def predict(features: Floats, coefficients: Floats) -> Floats:
    """One value for each row, or one row of values where `coefficients` has several columns."""
    predictions = features @ coefficients[:-1]
    predictions += coefficients[-1]
    return np.asarray(predictions)


def residuals_of(features: Floats, target: Floats, coefficients: Floats) -> Floats:
    residuals = np.empty(len(target))

    def fill(stretch: slice) -> None:
        part, known, result = features[stretch], target[stretch], residuals[stretch]
        for rows in blocks(part):
            np.subtract(known[rows], predict(part[rows], coefficients), out=result[rows])

    in_stretches(fill, features)
    return residuals


def squared_lengths(features: Floats, axes: Floats) -> Floats:
    """Each row's sum of squares, over the linear functions that the columns of `axes` hold."""
    lengths = np.empty(len(features))
    for rows in blocks(features):
        block = predict(features[rows], axes)
        lengths[rows] = np.einsum("ij,ij->i", block, block)
    return lengths


def in_stretches(work: Callable[[slice], Result], features: Floats) -> list[Result]:
    """Share long runs of rows among the threads. One pass over a large table is bound by the speed of memory."""
    if features.size <= _STRETCH_CELLS:
        return [work(slice(None))]
    size = 1 + _STRETCH_CELLS // features.shape[1]
    return list(map_chunks(work, [slice(start, start + size) for start in range(0, len(features), size)], "Fitting"))


def blocks(features: Floats) -> Iterator[slice]:
    """Runs of rows that fit the processor's cache."""
    size = max(_BLOCK_CELLS // max(features.shape[1], 1), 8 * features.shape[1])
    return (slice(start, start + size) for start in range(0, len(features), size))
