"""Features seen in coordinates where they are uncorrelated and of size 1, without copying them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.kernel import kernel
from bateia.entropy.linear import blocks, in_stretches, predict, residuals_of, squared_lengths

# Below this ratio of singular values, a direction is rounding error.
_RANK_TOLERANCE = 1e-11
# Above this one, cross-products keep enough digits, and they are several times faster than QR.
_CROSS_PRODUCT_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Basis:
    """Coefficients are the slopes followed by the intercept; `axes` turns coordinates into them."""

    features: Floats
    axes: Floats

    @classmethod
    def of(cls, features: Floats, weights: Floats, *, intercept: bool = True) -> "Basis":
        """Directions that the weighted rows do not determine are left out, which gives the smallest slopes."""
        columns = features.shape[1]
        # One of the rows themselves, so that a constant column becomes exactly zero.
        anchor = features[np.argmax(weights)] * intercept

        def products_in(rows: slice) -> Floats:
            parts = _centred_blocks(features[rows], anchor, weights[rows])
            return np.asarray(sum(block.T @ block for block in parts))

        with_ones = np.sum(in_stretches(products_in, features), axis=0)
        products, mean = with_ones[:-1, :-1], with_ones[-1, :-1] * intercept
        about_anchor = np.diag(products).copy()
        products -= np.outer(mean, mean)
        mean += anchor
        sizes = np.sqrt(np.diag(products).clip(0))
        is_trusted = bool((sizes**2 >= 1e-4 * about_anchor).all())
        per_size = _reciprocals(sizes, mean)
        squares, directions = np.linalg.eigh(products * per_size * per_size[:, None])
        singular = np.sqrt(squares.clip(0))
        if not is_trusted or (singular > _CROSS_PRODUCT_TOLERANCE).sum() < np.count_nonzero(per_size):
            triangle = triangle_of(features, mean, weights)
            per_size = _reciprocals(np.linalg.norm(triangle, axis=0), mean)
            _, singular, transposed = np.linalg.svd(triangle * per_size, full_matrices=False)
            directions = transposed.T
            # Centring a column far from zero leaves the rounding of its large values behind.
            kept = singular > _RANK_TOLERANCE + 1e-14 * (np.abs(transposed) @ np.abs(mean * per_size))
        else:
            kept = singular > _CROSS_PRODUCT_TOLERANCE
        slopes = per_size[:, None] * directions[:, kept] / singular[kept]
        axes = np.vstack([slopes, -mean @ slopes])
        return cls(features, np.column_stack([axes, np.eye(columns + 1)[-1]]) if intercept else axes)

    @property
    def rank(self) -> int:
        return int(self.axes.shape[1])

    def rows(self) -> Floats:
        return predict(self.features, self.axes)

    def project(self, values: Floats) -> Floats:
        """The sum of the rows, each times its value."""

        def total_in(stretch: slice) -> Floats:
            part, factors = self.features[stretch], values[stretch]
            return np.asarray(sum(factors[rows] @ part[rows] for rows in blocks(part)))

        total = np.sum(in_stretches(total_in, self.features), axis=0)
        return np.asarray(np.append(total, values.sum()) @ self.axes)

    def products(self, weights: Floats) -> Floats:
        """The weighted sum of each row times itself."""
        total = np.zeros((self.rank, self.rank))
        for rows in blocks(self.features):
            block = predict(self.features[rows], self.axes)
            total += (block.T * weights[rows]) @ block
        return total

    def squared_lengths(self) -> Floats:
        return squared_lengths(self.features, self.axes)

    def least_squares(self, target: Floats, weights: Floats) -> Floats:
        """The coefficients, for the weights that the basis was made with."""
        coefficients = self.axes @ self.project(weights * target)
        residuals = residuals_of(self.features, target, coefficients)
        return np.asarray(coefficients + self.axes @ self.project(weights * residuals))


def _reciprocals(sizes: Floats, mean: Floats) -> Floats:
    """Zero for a column that varies only in its last digits."""
    return np.asarray(np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 1e-14 * np.abs(mean)))


def triangle_of(features: Floats, mean: Floats, weights: Floats) -> Floats:
    """R of the QR decomposition of the centred, weighted features."""
    triangle = np.empty((0, features.shape[1]))
    for block in _centred_blocks(features, mean, weights):
        triangle = np.linalg.qr(np.vstack([triangle, block[:, :-1]]), mode="r")
    return triangle


def _centred_blocks(features: Floats, centre: Floats, weights: Floats) -> Iterator[Floats]:
    """The rows less the centre, with a 1 appended, each times the root of its weight."""
    for rows in blocks(features):
        block = np.empty((len(weights[rows]), len(centre) + 1))
        _centre(np.require(features[rows], requirements="CW"), centre, weights[rows], block)
        yield block


@kernel
def _centre(features: Floats, centre: Floats, weights: Floats, block: Floats) -> None:
    for row in range(len(features)):
        root = math.sqrt(weights[row])
        for column in range(len(centre)):
            block[row, column] = (features[row, column] - centre[column]) * root
        block[row, len(centre)] = root
