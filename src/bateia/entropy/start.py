"""The starting fit: an S-estimate, which up to half of the rows cannot carry away.

It follows the fast algorithm of Salibian-Barrera and Yohai (2006), with all candidates improved at once.
"""

import numpy as np

from bateia.core.arrays import Floats
from bateia.entropy.basis import Basis
from bateia.entropy.samples import shares_of

# Tukey's biweight at this many scales gives a breakdown point of one half and a Gaussian scale of 1.
_CUTOFF = 1.5476
_CANDIDATES = 150
_CANDIDATES_IF_FEW_ROWS = 400
_FEW_ROWS = 60
_FINALISTS = 3
_SCREENED_ROWS = 250
_SCREENING_WORK = 2e7
_MOST_STEPS = 25


def s_estimate(
    features: Floats, target: Floats, weights: Floats, floor: float, rng: np.random.Generator, *, intercept: bool
) -> tuple[Floats, float]:
    """The coefficients and the scale of their residuals, which is at least `floor`."""
    basis = Basis.of(features, weights, intercept=intercept)
    rows = basis.rows()
    count, rank = rows.shape
    plain = basis.project(weights * target)
    plain += basis.project(weights * (target - rows @ plain))
    if count <= rank or np.abs(target - rows @ plain).max() <= floor:
        return basis.axes @ plain, floor

    search = _Search(rows, target, weights, floor)
    steady = search.least_absolute(plain)
    # Few rows make for many local minima, and for a cheap search.
    most, first_steps = (_CANDIDATES_IF_FEW_ROWS, 1) if count <= _FEW_ROWS else (_CANDIDATES, 0)
    candidates = int(np.clip(_SCREENING_WORK / (_SCREENED_ROWS * max(rank, 1) ** 2), 10, most))
    chosen = rng.permutation(count)[: max(_SCREENED_ROWS, 5 * rank)]
    screen = _Search(rows[chosen], target[chosen], shares_of(weights[chosen]), floor)
    subsets = rng.random((candidates, len(chosen))).argpartition(rank, axis=1)[:, :rank]
    # Each passes through a few rows, and keeps to the steady fit in whatever those rows leave open.
    corners = screen.rows[subsets]
    fits = steady + _solve(corners.mT, corners, screen.target[subsets] - corners @ steady, ridge=1e-10)
    fits, scales = screen.improve(fits, first_steps)
    fits, scales = screen.improve(fits[np.argsort(scales)[: 5 * _FINALISTS]], 3)
    fits, scales = search.improve(np.vstack([steady, fits[np.argsort(scales)[:_FINALISTS]]]), 2)
    fits, scales = search.improve(fits[[np.argmin(scales)]], _MOST_STEPS)
    return basis.axes @ fits[0], float(scales[0])


class _Search:
    """Reweighted least squares on many fits at once, one in each row of an array."""

    def __init__(self, rows: Floats, target: Floats, weights: Floats, floor: float) -> None:
        self.rows, self.target, self.weights, self.floor = rows, target, weights, floor
        self.columns = np.ascontiguousarray(rows.T)
        # Less than one half, since a fit can always pass through as many rows as it has coefficients.
        self.mean_loss = 0.5 * (1 - rows.shape[1] / len(rows))

    def least_absolute(self, fit: Floats) -> Floats:
        """Roughly the median regression. Unlike a random subset, it gives every category its say."""
        for _ in range(8):
            residuals = self.target - self.rows @ fit
            sizes = np.abs(residuals)
            typical = max(float(np.median(sizes)), self.floor)
            weights = self.weights * typical / np.maximum(sizes, typical / 4)
            fit = fit + _solve(self.columns * weights, self.rows, residuals, ridge=1e-12)
        return fit

    def improve(self, fits: Floats, steps: int) -> tuple[Floats, Floats]:
        residuals = self.target - fits @ self.columns
        middle = (len(self.rows) + self.rows.shape[1]) // 2
        scales = np.maximum(np.partition(np.abs(residuals), middle, axis=1)[:, middle] / 0.6745, self.floor)
        scales = self._rescaled(residuals, scales)
        for _ in range(steps):
            weights = self._closeness(residuals, scales) ** 2 * self.weights
            change = _solve(self.columns * weights[:, None, :], self.rows, residuals, ridge=1e-9)
            fits = fits + change
            residuals = self.target - fits @ self.columns
            scales = self._rescaled(residuals, self._rescaled(residuals, scales))
            if (np.linalg.norm(change, axis=1) < 0.01 * scales).all():
                break
        return fits, scales

    def _closeness(self, residuals: Floats, scales: Floats) -> Floats:
        closeness = np.abs(residuals)
        closeness /= _CUTOFF * scales[:, None]
        np.minimum(closeness, 1, out=closeness)
        closeness *= closeness
        return np.asarray(np.subtract(1, closeness, out=closeness))

    def _rescaled(self, residuals: Floats, scales: Floats) -> Floats:
        closeness = self._closeness(residuals, scales)
        loss = (1 - (closeness * closeness * closeness) @ self.weights).clip(0)
        return np.asarray(np.maximum(scales * np.sqrt(loss / self.mean_loss), self.floor))


def _solve(weighted_columns: Floats, rows: Floats, residuals: Floats, ridge: float) -> Floats:
    products = weighted_columns @ rows + ridge * np.eye(rows.shape[-1])
    return np.asarray(np.linalg.solve(products, weighted_columns @ residuals[..., None])[..., 0])
