"""Confidence and prediction intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.entropy.linear import squared_lengths
from bateia.entropy.samples import quantiles, require_level, thinned

_MARKS = 999
_SPREAD_BINS = 12
_ROWS_PER_BIN = 40


def critical_value(level: float, freedom: float) -> float:
    """Student's t for a two-sided interval."""
    require_level(level)
    return float(_student(freedom, (1 + level) / 2))


class RareTerm(NamedTuple):
    """A feature that rests mostly on outliers, such as a small category whose rows disagree."""

    column: int
    outliers: int
    rows: int
    """Those where it is not zero."""
    scatter: float
    """The deviation of their residuals, for each unit of the feature."""


def rare_terms(features: Floats, residuals: Floats, outliers: Ints) -> list[RareTerm]:
    counts = np.count_nonzero(features[outliers], axis=0)
    # The first rows are enough to rule out a column without zeros.
    may_be_rare = (counts > 0) & (np.count_nonzero(features[: 2 * len(outliers) + 1], axis=0) <= 2 * counts)
    found = []
    for column in np.flatnonzero(may_be_rare).tolist():
        if len(rows := np.flatnonzero(features[:, column])) <= 2 * counts[column]:
            ratio = math.hypot(*residuals[rows]) / math.hypot(*features[rows, column])
            scatter = ratio * math.sqrt(len(rows) / max(len(rows) - 1, 1))
            found.append(RareTerm(column, int(counts[column]), len(rows), scatter))
    return found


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
    scatters: Sequence[float] = ()
    """The further deviation of a new row's error, for each unit of each feature. Only rare terms have any."""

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
        chances = (levels * rows + 0.5) / (rows + 1)
        return cls(root, freedom, chances, quantiles(errors, weights[sample], levels), spread)

    def widened(self, terms: list[RareTerm]) -> "ErrorBand":
        """The error of a rare term is the scatter of its own rows, and not that of the others."""
        extra, scatters = np.zeros((len(self.root), len(terms))), [0.0] * (len(self.root) - 1)
        for place, (column, _, rows, scatter) in enumerate(terms):
            extra[column, place] = math.sqrt(max(scatter * scatter / rows - self.root[column] @ self.root[column], 0))
            scatters[column] = scatter
        return replace(self, root=np.hstack([self.root, extra]), scatters=scatters)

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
        for column in np.flatnonzero(self.scatters).tolist():
            doubt = np.hypot(doubt, critical * self.scatters[column] * features[:, column])
        middle = np.interp(0.5, self.chances, self.errors)
        scores = _student(self.freedom, self.chances)
        # Beyond the last residual, the tail is continued as Student's.
        reaches = (np.interp([-critical, critical], scores, self.errors) - middle) * max(
            critical / (scores[-1] or 1), 1
        )
        sizes = self.spread.at(fitted) if self.spread else 1
        below, above = (np.hypot(reach * sizes, doubt) for reach in reaches)
        return np.column_stack([fitted + middle * sizes - below, fitted + middle * sizes + above])


def _student(freedom: float, chances: Any) -> Any:
    from scipy.special import stdtrit  # `predict` loads this module for models that need no SciPy too.

    return stdtrit(max(freedom, 1), chances)
