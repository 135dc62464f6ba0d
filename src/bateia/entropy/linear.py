"""Linear functions of features. Coefficients are the slopes followed by the intercept."""

from collections.abc import Iterator

import numpy as np

from bateia.core.arrays import Floats

_BLOCK_CELLS = 1 << 16


def predict(features: Floats, coefficients: Floats) -> Floats:
    """One value for each row, or one row of values where `coefficients` has several columns."""
    predictions = features @ coefficients[:-1]
    predictions += coefficients[-1]
    return np.asarray(predictions)


def squared_lengths(features: Floats, axes: Floats) -> Floats:
    """Each row's sum of squares, over the linear functions that the columns of `axes` hold."""
    lengths = np.empty(len(features))
    for rows in blocks(features):
        block = predict(features[rows], axes)
        lengths[rows] = np.einsum("ij,ij->i", block, block)
    return lengths


def blocks(features: Floats) -> Iterator[slice]:
    """Runs of rows that fit the processor's cache."""
    size = max(_BLOCK_CELLS // max(features.shape[1], 1), 8 * features.shape[1])
    return (slice(start, start + size) for start in range(0, len(features), size))
