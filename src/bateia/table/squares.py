"""Least squares to the last digits that the data allows, and the search for columns that add nothing."""

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.kernel import kernel
from bateia.entropy.basis import Basis
from bateia.entropy.passes import triangle_of

_REFINEMENTS = 5
_SPLITTER = 2.0**27 + 1


def least_squares(basis: Basis, target: Floats, weights: Floats) -> Floats:
    """The slopes and the intercept, refined with gradients summed in twice the working precision."""
    coefficients = basis.least_squares(target, weights)
    features, relative_weights = np.require(basis.features, requirements=["F", "W"]), weights / weights.max()
    for _ in range(_REFINEMENTS):
        gradient = np.zeros((2, len(coefficients)))
        _add_gradient(features.T, target, relative_weights, coefficients, gradient)
        step = basis.axes @ (gradient.sum(axis=0) * weights.max() @ basis.axes)
        coefficients = coefficients + step
        if (np.abs(step) <= 1e-10 * np.abs(coefficients)).all():
            break
    return coefficients


def redundant_columns(basis: Basis, weights: Floats, *, intercept: bool) -> dict[int, list[int]]:
    """Each column that earlier ones determine, with those. The list is empty for a constant column."""
    features = basis.features
    columns = features.shape[1]
    if basis.rank == columns + intercept:
        return {}
    # The basis has no slope at all for a constant column.
    varied = np.asarray(basis.axes[:-1].any(axis=1))
    mean = weights @ features * intercept
    triangle = triangle_of(features, mean, weights)
    sizes = np.where(varied, np.linalg.norm(triangle, axis=0), 1)
    triangle /= sizes
    rounding = 1e-14 * np.abs(mean) / sizes
    kept: list[int] = []
    span = np.empty((len(triangle), 0))
    redundant: dict[int, list[int]] = {}
    for column in range(columns):
        rest = triangle[:, column]
        for _ in range(2):  # Gram-Schmidt needs a second pass to stay orthogonal.
            rest = rest - span @ (rest @ span)
        if not varied[column]:
            redundant[column] = []
        elif np.linalg.norm(rest) <= 1e-10 + rounding[[*kept, column]].max():
            parts = np.linalg.lstsq(triangle[:, kept], triangle[:, column])[0]
            redundant[column] = [kept[index] for index in np.flatnonzero(np.abs(parts) > 1e-6)]
        else:
            kept.append(column)
            span = np.column_stack([span, rest / np.linalg.norm(rest)])
    return redundant


@kernel
def _add_product(high: float, low: float, one: float, other: float) -> tuple[float, float]:
    """high + low + one × other, as a rounded sum and its error (Ogita, Rump and Oishi, 2005)."""
    one_top, other_top = _SPLITTER * one, _SPLITTER * other
    one_top, other_top = one_top - (one_top - one), other_top - (other_top - other)
    one_rest, other_rest = one - one_top, other - other_top
    product = one * other
    low += ((one_top * other_top - product) + one_top * other_rest + one_rest * other_top) + one_rest * other_rest
    total = high + product
    taken = total - high
    return total, low + (high - (total - taken)) + (product - taken)


@kernel
def _add_gradient(columns: Floats, target: Floats, weights: Floats, coefficients: Floats, gradient: Floats) -> None:
    """The sum of each column, and then of ones, times the weighted residuals."""
    count = len(columns)
    for row in range(len(target)):
        high, low = _add_product(target[row], 0.0, -1.0, coefficients[count])
        for column in range(count):
            high, low = _add_product(high, low, -columns[column, row], coefficients[column])
        high, low = _add_product(0.0, low * weights[row], high, weights[row])
        for column in range(count + 1):
            value = columns[column, row] if column < count else 1.0
            total, error = _add_product(gradient[0, column], gradient[1, column] + value * low, value, high)
            gradient[0, column], gradient[1, column] = total, error
