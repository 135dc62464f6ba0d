"""Tests of whether the noise depends on the features, in which case a narrow kernel finds other slopes."""

import math
from statistics import NormalDist

import numpy as np
from scipy.special import chdtri

from bateia.core.arrays import Floats
from bateia.entropy.basis import Basis
from bateia.entropy.criteria import Criterion

_FALSE_ALARMS = 0.002


def depends_on_features(residuals: Floats, features: Floats, fitted: Floats) -> bool:
    """Whether the level or the size of the residuals follows a feature or the fitted value.

    Their ranks are correlated with the first three Legendre polynomials of each column's ranks.
    """
    ranks = _ranks(np.vstack([features.T, fitted]))
    squares = ranks * ranks
    shapes = _unit_rows(np.vstack([ranks, squares, (5 * squares - 3) * ranks]))
    traits = _unit_rows(_ranks(np.vstack([residuals, np.abs(residuals - np.median(residuals))])))
    scores = np.abs(shapes @ traits.T) * math.sqrt(len(residuals))
    return bool(scores.max() > -NormalDist().inv_cdf(_FALSE_ALARMS / (2 * scores.size)))


def disagrees(wide: Criterion, basis: Basis, residuals: Floats, weights: Floats) -> bool:
    """Whether a wide kernel would move a narrow kernel's fit by more than chance. It sees what many features share."""
    if wide.order is None or basis.rank < 2:
        return False  # Under correntropy the intercept itself moves with the width.
    pulls = weights * wide(residuals, weights).pull
    gradient = basis.project(pulls)
    return bool(gradient @ gradient > chdtri(basis.rank - 1, _FALSE_ALARMS) * (pulls @ pulls))


def _ranks(rows: Floats) -> Floats:
    """Each row's mid-ranks, from -1 to 1."""
    ranks, count = np.empty(rows.shape), rows.shape[1]
    untied = (2 * np.arange(count) + 1) / count - 1
    for own, values in zip(ranks, rows, strict=True):
        order = np.argsort(values)
        ordered = values[order]
        has_ties = (ordered[1:] == ordered[:-1]).any()
        own[order] = (
            (ordered.searchsorted(ordered) + ordered.searchsorted(ordered, "right")) / count - 1 if has_ties else untied
        )
    return ranks


def _unit_rows(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.sqrt(np.einsum("ij,ij->i", centred, centred)), 1e-6)[:, None]
    return np.asarray(centred)
