"""Turning a score for each class into chances."""

import numpy as np
from scipy.optimize import minimize

from bateia.core.arrays import Floats, Ints
from bateia.table.learning.stages import Dense, softmax


def calibrate(scores: Floats, labels: Ints, shares: Floats) -> Dense:
    """`softmax(slope × scores + shift)`, fitted to rows that the scores were not. `shares` are those of the classes.

    A weak prior draws the slope to 0 and the shifts to the log shares, which settles a class that has no row here.
    """
    unit = float((scores - scores.mean(axis=1, keepdims=True)).std()) or 1.0
    scaled, truth, prior = scores / unit, np.eye(len(shares))[labels], np.log(shares)
    stiffness = np.append(0.1, np.ones(len(shares)))

    def loss(parameters: Floats) -> tuple[float, Floats]:
        chances = softmax(parameters[0] * scaled + parameters[1:] + prior)
        errors = chances - truth
        value = stiffness @ parameters**2 / 2 - np.log((chances * truth).sum(axis=1) + 1e-300).sum()
        return value, stiffness * parameters + np.append((errors * scaled).sum(), errors.sum(axis=0))

    bounds = [(0.0, np.inf), *[(-np.inf, np.inf)] * len(shares)]
    slope, *shifts = minimize(loss, np.zeros(len(shares) + 1), jac=True, method="L-BFGS-B", bounds=bounds).x
    return Dense(np.eye(len(shares)) * slope / unit, prior + shifts, "softmax")
