"""The Parzen density as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from bateia.core.arrays import Floats
from bateia.entropy.measures import ROOT_TWO_PI, Bandwidth, parzen_bandwidth
from bateia.entropy.samples import as_shares, deviation, effective_rows, merged, positive
from bateia.entropy.sums import log_kernel_sums

_PAIRS_AT_ONCE = 1 << 20


class ParzenDensity(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A Gaussian kernel density estimate.

    With one column, time and memory are linear in the rows. With several, the sum is exact, and its time grows
    with the fitted rows times the scored rows.

    Parameters
    ----------
    bandwidth
        The kernel's standard deviation σ. 'auto' is `parzen_bandwidth` for one column, and Scott's rule on each of
        several.

    Attributes
    ----------
    bandwidth_
        The width used: a number, or one for each of several columns under 'auto'.

    Examples
    --------
    >>> density = ParzenDensity(bandwidth=1).fit([[0.0], [2.0]])
    >>> density.score_samples([[1.0], [102.0]]).round(3).tolist()
    [-1.419, -5001.612]
    """

    def __init__(self, bandwidth: Bandwidth = "auto") -> None:
        self.bandwidth = bandwidth

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        sample = validate_data(self, X, dtype=np.float64, order="C", copy=True)
        weights = as_shares(sample_weight, len(sample))
        self.bandwidth_: Any
        if self.bandwidth != "auto":
            self.bandwidth_ = positive(self.bandwidth, "bandwidth")
        elif sample.shape[1] == 1:
            self.bandwidth_ = parzen_bandwidth(sample, sample_weight=sample_weight)
        else:
            rows = effective_rows(merged(sample, sample[:, 0], weights)[2])
            sizes = np.array([deviation(column, weights) or 1 for column in sample.T])
            self.bandwidth_ = sizes * rows ** (-1 / (sample.shape[1] + 4))
        self._sample, self._weights = sample, weights
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """The logarithm of the density at each row, which is finite however far the row lies."""
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float64, order="C", reset=False, force_writeable=True)
        widths = np.broadcast_to(self.bandwidth_, points.shape[1])
        if points.shape[1] == 1:
            logs = log_kernel_sums(self._sample.ravel(), self._weights, points.ravel(), widths[0])
        else:
            logs, sample = np.empty(len(points)), self._sample / widths
            for rows in gen_batches(len(points), 1 + _PAIRS_AT_ONCE // len(sample)):
                exponents = -0.5 * cdist(points[rows] / widths, sample, "sqeuclidean")
                logs[rows] = logsumexp(exponents, axis=1, b=self._weights)
        return np.asarray(logs - np.log(widths * ROOT_TWO_PI).sum())

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The total log-likelihood of the rows."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = 0) -> Floats:
        """Draw rows from the density."""
        check_is_fitted(self)
        rng = check_random_state(random_state)
        centres = self._sample[rng.choice(len(self._sample), n_samples, p=self._weights)]
        return np.asarray(rng.normal(centres, self.bandwidth_))
