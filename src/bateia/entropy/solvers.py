"""Two ways down a criterion: BFGS, and plain gradient descent."""

import math
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats
from bateia.entropy.basis import Basis
from bateia.entropy.criteria import Criterion, Scores
from bateia.entropy.passes import residuals_of
from bateia.entropy.samples import dot, effective_rows

_HALVINGS = 12
# The kernel sums are this rough, so a smaller rise in the loss says nothing.
_LOSS_NOISE = 1e-9
# On many rows, a last step of this share of the bandwidth is not worth another pass for new residuals.
_UNFELT_STEP = 2e-3
_MANY_ROWS = 500_000


class Solution(NamedTuple):
    coefficients: Floats
    residuals: Floats
    scores: Scores
    """These and the residuals are as last evaluated, which may be one negligible step before `coefficients`."""
    steps: int
    converged: bool


def bfgs(
    criterion: Criterion,
    basis: Basis,
    target: Floats,
    weights: Floats,
    start: Floats,
    *,
    tolerance: float,
    most_steps: int,
    residuals: Floats | None = None,
) -> Solution:
    """Stop once the slopes are within about `tolerance` standard errors of the minimum.

    In the basis the Hessian is nearly mean(ψ′) times the identity, so the first step is almost Newton's.
    `residuals` are those of `start`, if they are at hand.
    """
    coefficients = start
    residuals = residuals_of(basis.features, target, start) if residuals is None else residuals
    scores = criterion(residuals, weights)
    pulls = weights * scores.pull
    gradient = -basis.project(pulls)
    pull_size = math.sqrt(dot(pulls, scores.pull))
    # The second bound holds the first step to a bandwidth where the criterion is flat or curves downward.
    curvature = max(scores.curvature, float(np.linalg.norm(gradient)) / criterion.bandwidth)
    if not curvature or not gradient.any():
        return Solution(coefficients, residuals, scores, 1, True)
    inverse = np.eye(basis.rank) / curvature
    standard_error = pull_size / curvature / math.sqrt(effective_rows(weights))
    rounding = 1e-15 * float(abs(start[-1]) + np.median(np.abs(target[:: len(target) // 100 + 1])))
    previous_length = 0.0
    for steps in range(1, most_steps + 1):
        step = -inverse @ gradient
        length = float(np.linalg.norm(step))
        # Steps shrink by a steady factor, which tells how much would be left after this one.
        left = length * min(1, length / previous_length) if previous_length else length
        if left <= tolerance * standard_error or length <= rounding:
            coefficients = coefficients + basis.axes @ step
            if len(target) < _MANY_ROWS or length > _UNFELT_STEP * criterion.bandwidth:
                residuals = residuals_of(basis.features, target, coefficients)
            return Solution(coefficients, residuals, scores, steps, True)
        step *= min(1, 2 * criterion.bandwidth / length)
        for _ in range(_HALVINGS):
            trial = coefficients + basis.axes @ step
            trial_residuals = residuals_of(basis.features, target, trial)
            trial_scores = criterion(trial_residuals, weights)
            if trial_scores.loss <= scores.loss + 1e-4 * (gradient @ step) + _LOSS_NOISE:
                break
            step /= 2
        else:
            return Solution(coefficients, residuals, scores, steps, True)
        coefficients, residuals, scores = trial, trial_residuals, trial_scores
        previous_length = float(np.linalg.norm(step))
        change = -basis.project(weights * scores.pull) - gradient
        gradient = gradient + change
        if (alignment := float(step @ change)) > 1e-6 * previous_length * np.linalg.norm(change):
            turn = np.eye(basis.rank) - np.outer(step, change) / alignment
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / alignment
        else:
            inverse *= 2
    return Solution(coefficients, residuals, scores, most_steps, False)


def gradient_descent(
    criterion: Criterion,
    basis: Basis,
    target: Floats,
    weights: Floats,
    start: Floats,
    *,
    tolerance: float,
    most_steps: int,
    learning_rate: float | None,
) -> Solution:
    """Steps of `learning_rate` times the gradient, on the features as they are given.

    Without a rate it takes the inverse of the criterion's greatest curvature, which cannot overshoot.
    """
    features = basis.features
    columns = features.shape[1]
    is_shift_free = criterion.order is not None
    # Entropy has no gradient along the intercept, and a fit through the origin has no intercept.
    moves_intercept = not is_shift_free and bool(basis.axes[-1].any())
    plain = Basis(features, np.eye(columns + 1, columns + moves_intercept))
    if learning_rate is None:
        products = plain.products(weights)
        if is_shift_free:
            products -= np.outer(plain.project(weights), plain.project(weights))
        learning_rate = criterion.bandwidth**2 / (float(np.linalg.norm(products, 2)) or 1)
    coefficients, steps, converged = start, 0, False
    rows = effective_rows(weights)
    while steps < most_steps and not converged:
        scores = criterion(residuals_of(features, target, coefficients), weights)
        pulls = weights * scores.pull
        coefficients = coefficients + learning_rate * (plain.axes @ plain.project(pulls))
        noise = math.sqrt(pulls @ scores.pull / rows)
        converged = bool(np.linalg.norm(basis.project(pulls)) <= tolerance * noise + 1e-14 / criterion.bandwidth)
        steps += 1
    residuals = residuals_of(features, target, coefficients)
    return Solution(coefficients, residuals, criterion(residuals, weights), steps, converged)
