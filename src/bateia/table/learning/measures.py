"""Measures of prediction, each with every row's influence on it, from which its standard error follows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bateia.core.arrays import Bools, Floats, Ints

_LEAST_CHANCE = 1e-6


class HeldOut(NamedTuple):
    """Predictions of rows that the model was not fitted to."""

    actual: NDArray[Any]
    """Labels from 0, or numbers."""
    predicted: Floats
    """A column for each class, or one of numbers."""
    folds: Ints
    units: Ints
    """Rows of one unit, such as a player or a day, need not be independent."""

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        return cls._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))

    @property
    def errors(self) -> Floats:
        return np.asarray(self.actual - self.predicted[:, 0])

    @property
    def picks(self) -> Ints:
        return np.asarray(self.predicted.argmax(axis=1))


class Score(NamedTuple):
    """To first order, the error of `value` is the mean of `influence`. NaN where the rows cannot give it."""

    value: float
    influence: Floats


def standard_error(influence: Floats, units: Ints) -> float:
    sums, count = np.bincount(units, influence), np.count_nonzero(np.bincount(units))
    size = float(np.abs(sums).max()) or 1.0
    return (
        size * float(np.linalg.norm(sums / size)) * (count / (count - 1)) ** 0.5 / len(units) if count > 1 else np.nan
    )


def _mean(values: Floats | Bools) -> Score:
    mean = float(values.mean())
    return Score(mean, np.asarray(values - mean))


def _ratio(above: Floats | Bools, below: Floats | Bools) -> Score:
    if not (mean := below.mean()):
        return Score(np.nan, np.full(len(below), np.nan))
    ratio = float(above.mean() / mean)
    return Score(ratio, (above - ratio * below) / mean)


def _average(scores: Sequence[Score]) -> Score:
    known = [score for score in scores if not np.isnan(score.value)] or scores
    return Score(sum(s.value for s in known) / len(known), np.asarray(sum(s.influence for s in known)) / len(known))


def class_f1(tested: HeldOut, label: int, picks: Ints) -> Score:
    is_actual, is_picked = tested.actual == label, picks == label
    return _ratio(2.0 * (is_actual & is_picked), is_actual + is_picked.astype(float))


def class_auc(tested: HeldOut, label: int) -> Score:
    """The chance that a row of the class scores above another row, after DeLong et al. (1988).

    Rows are compared within a fold, because the scores of two fits need not be on one scale.
    """
    influence, total, rows_counted = np.zeros(len(tested.actual)), 0.0, 0
    for rows in np.split(np.arange(len(influence)), np.flatnonzero(np.diff(tested.folds)) + 1):
        is_own = tested.actual[rows] == label
        if 0 < (share := is_own.mean()) < 1:
            ranks = np.unique(tested.predicted[rows, label], return_inverse=True)[1]
            own, other = (np.bincount(ranks, side) / side.sum() for side in (is_own, ~is_own))
            beaten, beating = np.cumsum(other) - other / 2, 1 - np.cumsum(own) + own / 2
            area = float(own @ beaten)
            influence[rows] = np.where(is_own, (beaten[ranks] - area) / share, (beating[ranks] - area) / (1 - share))
            total, rows_counted = total + area * len(rows), rows_counted + len(rows)
    if not rows_counted:
        return Score(np.nan, influence + np.nan)
    return Score(total / rows_counted, influence * len(influence) / rows_counted)


def _f1(tested: HeldOut) -> Score:
    picks = tested.picks
    return _average([class_f1(tested, label, picks) for label in range(tested.predicted.shape[1])])


def _auc(tested: HeldOut) -> Score:
    classes = tested.predicted.shape[1]
    return _average([class_auc(tested, label) for label in range(classes == 2, classes)])


def _log_loss(tested: HeldOut) -> Score:
    return _mean(-np.log(tested.predicted[np.arange(len(tested.actual)), tested.actual].clip(_LEAST_CHANCE, 1)))


def _rmse(tested: HeldOut) -> Score:
    squared = _mean(tested.errors**2)
    return Score(squared.value**0.5, squared.influence / (2 * squared.value**0.5 or 1))


def _r2(tested: HeldOut) -> Score:
    unexplained = _ratio(tested.errors**2, (tested.actual - tested.actual.mean()) ** 2 * bool(np.ptp(tested.actual)))
    return Score(1 - unexplained.value, -unexplained.influence)


def _relative(tested: HeldOut, size: Callable[[Floats], Floats]) -> Score:
    is_known = tested.actual != 0
    return _ratio(size(tested.errors / np.where(is_known, tested.actual, np.inf)), is_known)


Measure = Callable[[HeldOut], Score]

FOR_CLASSES: dict[str, Measure] = {
    "accuracy": lambda tested: _mean(tested.picks == tested.actual),
    "misclassification": lambda tested: _mean(tested.picks != tested.actual),
    "f1": _f1,
    "auc": _auc,
    "log_loss": _log_loss,
}
FOR_NUMBERS: dict[str, Measure] = {
    "rmse": _rmse,
    "r2": _r2,
    "mae": lambda tested: _mean(np.abs(tested.errors)),
    "me": lambda tested: _mean(tested.errors),
    "mse": lambda tested: _mean(tested.errors**2),
    "mpe": lambda tested: _relative(tested, np.positive),
    "mape": lambda tested: _relative(tested, np.abs),
}
MEASURES = FOR_CLASSES | FOR_NUMBERS
RANGES = (
    dict.fromkeys(FOR_CLASSES, (0.0, 1.0))
    | dict.fromkeys(("log_loss", *FOR_NUMBERS), (0.0, np.inf))
    | {"r2": (-np.inf, 1.0), "me": (-np.inf, np.inf), "mpe": (-np.inf, np.inf)}
)
# The measures that can rank models, with the sign that makes each a loss.
RANKINGS = {"accuracy": -1, "f1": -1, "auc": -1, "log_loss": 1, "rmse": 1, "mae": 1, "mape": 1}


def loss(tested: HeldOut, measure: str) -> Score:
    """A ranking measure, turned so that lower is better."""
    value, influence = MEASURES[measure](tested)
    return Score(RANKINGS[measure] * value, RANKINGS[measure] * influence)


def scores_of(tested: HeldOut, measures: Sequence[str]) -> dict[str, float]:
    """Each measure, followed by its standard error as `accuracy_se` and so on."""
    found: dict[str, float] = {}
    for name in measures:
        value, influence = MEASURES[name](tested)
        found |= {name: value, f"{name}_se": standard_error(influence, tested.units)}
    return found
