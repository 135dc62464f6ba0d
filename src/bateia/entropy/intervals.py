"""Confidence and prediction intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bateia.core.arrays import Floats
from bateia.core.errors import InputError
from bateia.entropy.linear import squared_lengths
from bateia.entropy.samples import quantiles, thinned

_MARKS = 999
_SPREAD_BINS = 12
_ROWS_PER_BIN = 40


def critical_value(level: float, freedom: float) -> float:
    """Student's t for a two-sided interval."""
    if not 0 < level < 1:
        raise InputError(f"level cannot be {level!r}. Give a share between 0 and 1, such as 0.95.")
    return float(stdtrit(max(freedom, 1), (1 + level) / 2))


@dataclass(frozen=True)
class Spread:
    """How the size of the residuals changes with the fitted value, relative to its usual size."""

    fitted: Floats
    sizes: Floats

    @classmethod
    def of(cls, fitted: Floats, residuals: Floats, weights: Floats) -> "Spread | None":
        """The residuals are about their median. None if nearly all of them are zero."""
        bins = int(np.clip(len(fitted) // _ROWS_PER_BIN, 1, _SPREAD_BINS))
        edges = np.unique(quantiles(fitted, weights, np.arange(1, bins) / bins))
        bin_of_row = np.searchsorted(edges, fitted)
        distances = np.abs(residuals)
        # The upper quartile, because ties can put more than half of a bin at one distance.
        centres, sizes = np.transpose(
            [
                (quantiles(fitted[rows], weights[rows], 0.5), quantiles(distances[rows], weights[rows], 0.75))
                for rows in (np.flatnonzero(bin_of_row == index) for index in np.unique(bin_of_row))
            ]
        )
        usual = quantiles(distances, weights, 0.75)
        return cls(centres, np.maximum(sizes / usual, 0.02)) if usual else None

    def at(self, fitted: Floats) -> Floats:
        return np.asarray(np.interp(fitted, self.fitted, self.sizes))


@dataclass(frozen=True)
class ErrorBand:
    """What is uncertain about a linear fit: its coefficients, and the error of a new row."""

    root: Floats
    """Times its transpose, the covariance of the slopes and the intercept."""
    freedom: float
    """The degrees of freedom. Without any, every interval is infinite."""
    chances: Floats
    errors: Floats
    """The quantiles of a new row's error at those chances, where the spread is 1."""
    spread: Spread | None

    @classmethod
    def of(
        cls, root: Floats, freedom: float, residuals: Floats, target: Floats, weights: Floats, spread: Spread | None
    ) -> "ErrorBand":
        """Outliers are among the residuals, since new rows will have them too."""
        sample = thinned(len(residuals))
        errors = residuals[sample] / (spread.at(target[sample] - residuals[sample]) if spread else 1)
        rows = len(errors)
        levels = (np.arange(min(rows, _MARKS)) + 0.5) / min(rows, _MARKS)
        # Residuals are smaller than errors, as the fit leans towards its own rows.
        errors *= math.sqrt(1 + root.shape[1] / max(freedom, 1))
        return cls(
            root, freedom, (levels * rows + 0.5) / (rows + 1), quantiles(errors, weights[sample], levels), spread
        )

    @property
    def std_errors(self) -> Floats:
        return np.asarray(np.linalg.norm(self.root, axis=1) if self.freedom > 0 else np.full(len(self.root), np.inf))

    def margins(self, level: float) -> Floats:
        """The half-widths of the coefficients' confidence intervals."""
        return critical_value(level, self.freedom) * self.std_errors

    def around(self, features: Floats, fitted: Floats, level: float, *, of_new_row: bool = True) -> Floats:
        """The lower and upper bound for each row: of a new observation, or else of the fitted value itself."""
        critical = critical_value(level, self.freedom)
        if self.freedom <= 0:
            return np.tile([-np.inf, np.inf], (len(fitted), 1))
        doubt = critical * np.sqrt(squared_lengths(features, self.root))
        if not of_new_row:
            return np.column_stack([fitted - doubt, fitted + doubt])
        middle = np.interp(0.5, self.chances, self.errors)
        scores = stdtrit(max(self.freedom, 1), self.chances)
        # Beyond the last residual, the tail is continued as Student's.
        reaches = (np.interp([-critical, critical], scores, self.errors) - middle) * max(
            critical / (scores[-1] or 1), 1
        )
        sizes = self.spread.at(fitted) if self.spread else 1
        below, above = (np.hypot(reach * sizes, doubt) for reach in reaches)
        return np.column_stack([fitted + middle * sizes - below, fitted + middle * sizes + above])
