"""Features seen in coordinates where they are uncorrelated and of size 1, without copying them."""

from dataclasses import dataclass

import numpy as np

from bateia.core.arrays import Floats
from bateia.entropy.linear import blocks, predict, squared_lengths
from bateia.entropy.passes import column_sums, cross_products, residuals_of, triangle_of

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
        with_ones = cross_products(features, anchor, weights)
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
        return column_sums(self.features, values) @ self.axes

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
