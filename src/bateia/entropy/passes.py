"""Passes over every row of the features. On a large table they are most of a fit's time, so threads share them."""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.chunks import map_chunks
from bateia.core.kernel import kernel
from bateia.entropy.linear import blocks

Result = TypeVar("Result")

_STRETCH_CELLS = 1 << 20


def residuals_of(features: Floats, target: Floats, coefficients: Floats) -> Floats:
    residuals = np.empty(len(target))
    _in_stretches(lambda rows: _subtract_fit(features[rows], target[rows], coefficients, residuals[rows]), features)
    return residuals


def column_sums(features: Floats, factors: Floats) -> Floats:
    """The sum of each column, and then of a column of ones, with each row times its factor."""

    def sums_in(rows: slice) -> Floats:
        # Spare room keeps two threads' sums out of one cache line.
        sums = np.zeros(features.shape[1] + 16)
        _add_rows(features[rows], factors[rows], sums)
        return sums[: features.shape[1] + 1]

    return np.asarray(sum(_in_stretches(sums_in, features)))


def cross_products(features: Floats, centre: Floats, weights: Floats) -> Floats:
    """The weighted products of the centred columns, and of a column of ones after them."""

    def products_in(rows: slice) -> Floats:
        return np.asarray(sum(block.T @ block for block in _centred_blocks(features[rows], centre, weights[rows])))

    return np.asarray(sum(_in_stretches(products_in, features)))


def triangle_of(features: Floats, centre: Floats, weights: Floats) -> Floats:
    """R of the QR decomposition of the centred, weighted features."""
    triangle = np.empty((0, features.shape[1]))
    for block in _centred_blocks(features, centre, weights):
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block[:, :-1]]), mode="r"))
    return triangle


def _in_stretches(work: Callable[[slice], Result], features: Floats) -> list[Result]:
    if features.size <= _STRETCH_CELLS:
        return [work(slice(None))]
    size = 1 + _STRETCH_CELLS // features.shape[1]
    return list(map_chunks(work, [slice(start, start + size) for start in range(0, len(features), size)], "Fitting"))


def _centred_blocks(features: Floats, centre: Floats, weights: Floats) -> Iterator[Floats]:
    for rows in blocks(features):
        block = np.empty((len(weights[rows]), len(centre) + 1))
        _centre(features[rows], centre, weights[rows], block)
        yield block


@kernel
def _subtract_fit(features: Floats, target: Floats, coefficients: Floats, residuals: Floats) -> None:
    for row in range(len(target)):
        fitted = 0.0
        for column in range(features.shape[1]):
            fitted += features[row, column] * coefficients[column]
        residuals[row] = target[row] - (fitted + coefficients[-1])


@kernel
def _add_rows(features: Floats, factors: Floats, sums: Floats) -> None:
    total = 0.0
    for row in range(len(factors)):
        factor = factors[row]
        total += factor
        for column in range(features.shape[1]):
            sums[column] += factor * features[row, column]
    sums[features.shape[1]] = total


@kernel
def _centre(features: Floats, centre: Floats, weights: Floats, block: Floats) -> None:
    for row in range(len(features)):
        root = math.sqrt(weights[row])
        for column in range(len(centre)):
            block[row, column] = (features[row, column] - centre[column]) * root
        block[row, len(centre)] = root
