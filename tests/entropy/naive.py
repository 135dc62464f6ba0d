"""The definitions, as plain double sums."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm


def log_density(sample, points, width, weights=None):
    weights = np.ones(len(sample)) if weights is None else weights
    logs = norm.logpdf(np.subtract.outer(points, sample), scale=width)
    return logsumexp(logs, axis=1, b=weights / weights.sum())


def entropy(sample, bandwidth, order=2, weights=None):
    heights = np.exp(log_density(sample, sample, bandwidth * np.sqrt(2), weights))
    return np.log(np.average(heights ** (order - 1), weights=weights)) / (1 - order)


def divergence(first, second, bandwidth):
    cross = logsumexp(log_density(first, second, bandwidth * np.sqrt(2))) - np.log(len(second))
    return -2 * cross - entropy(first, bandwidth) - entropy(second, bandwidth)
