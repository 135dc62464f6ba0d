"""The precision of `MEERegressor` and the coverage of its intervals, by simulation.

    python -m benchmarks.accuracy [REPEATS] [NOISE ...]

Each repeat draws five standard normal features and five standard normal slopes.
"""

import sys

import numpy as np
from sklearn.linear_model import HuberRegressor, LinearRegression

from bateia.entropy import MEERegressor

FEATURES = 5
# Each noise, and its rows.
NOISES = {
    "gaussian": (lambda rng, n: rng.normal(size=n), 500),
    "gaussian-30": (lambda rng, n: rng.normal(size=n), 30),
    "t2": (lambda rng, n: rng.standard_t(2, n), 500),
    "cauchy": (lambda rng, n: rng.standard_cauchy(n), 500),
    "laplace": (lambda rng, n: rng.laplace(size=n), 500),
    "exponential": (lambda rng, n: rng.exponential(size=n), 500),
    "lognormal": (lambda rng, n: rng.lognormal(size=n), 500),
    "two-humped": (lambda rng, n: rng.normal(rng.choice([-3, 3], n)), 500),
    "uniform": (lambda rng, n: rng.uniform(-1, 1, n), 500),
    "outliers": (lambda rng, n: np.where(rng.random(n) < 0.3, rng.normal(20, 10, n), rng.normal(size=n)), 500),
    "leverage": (lambda rng, n: rng.normal(size=n), 500),
}


def draw(noise, repeat):
    """The features, the target and the true slopes."""
    errors, rows = NOISES[noise]
    rng = np.random.default_rng([2025, list(NOISES).index(noise), repeat])
    X, slopes = rng.normal(size=(rows, FEATURES)), rng.normal(size=FEATURES)
    y = X @ slopes + errors(rng, rows)
    if noise == "leverage":
        X[: rows // 10, 0] += rng.uniform(10, 15, rows // 10)
    return X, y, slopes


def simulate(noise, repeats):
    """The slopes' errors under MEE, least squares and Huber, and whether each 95% interval held its slope."""
    errors, covered = [], []
    for repeat in range(repeats):
        X, y, slopes = draw(noise, repeat)
        models = [model.fit(X, y) for model in (MEERegressor(), LinearRegression(), HuberRegressor(max_iter=1000))]
        errors.append([model.coef_ - slopes for model in models])
        low, high = models[0].confidence_intervals()[:-1].T
        covered.append((low <= slopes) & (slopes <= high))
    return np.moveaxis(errors, 1, 0), np.array(covered)


def main(repeats=200, *noises):
    print("| Noise | ÷ least squares | ÷ Huber | The same, first 200 | Coverage | Largest error |")
    print("|---|--:|--:|--:|--:|--:|")
    for noise in noises or NOISES:
        errors, covered = simulate(noise, int(repeats))
        ours, squares, huber = (errors**2).mean(axis=(1, 2))
        early = (errors[:, :200] ** 2).mean(axis=(1, 2))
        print(
            f"| {noise} | {ours / squares:.3f} | {ours / huber:.3f} | {early[0] / early[1]:.3f}, "
            f"{early[0] / early[2]:.3f} | {covered.mean():.1%} | {np.abs(errors[0]).max():.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
