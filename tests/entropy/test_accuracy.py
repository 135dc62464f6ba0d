"""Short runs of the simulations in benchmarks/accuracy.py, with bounds that allow for their few repeats."""

import numpy as np
import pytest

from bateia.entropy import MEERegressor
from benchmarks.accuracy import simulate
from examples import entropy_experiments


@pytest.mark.parametrize(
    ("noise", "rival", "bound"),
    [("gaussian", 1, 1.1), ("gaussian-30", 1, 1.15), ("t2", 2, 1.15), ("laplace", 2, 1.15), ("cauchy", 2, 1)]
    + [(noise, 2, 0.4) for noise in ("exponential", "lognormal", "two-humped", "uniform", "outliers", "leverage")],
)
def test_precision_and_coverage(noise, rival, bound):
    errors, covered = simulate(noise, 30)
    assert (errors[0] ** 2).mean() < bound * (errors[rival] ** 2).mean()
    assert covered.mean() > 0.88


@pytest.mark.parametrize("seed", range(10))
def test_skewed_noise_that_spreads_keeps_the_sign_of_the_slope(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, 500)
    # The slope of the mode is -1.
    y = x + (0.2 + 2 * x) * (rng.exponential(size=500) - 1)
    assert MEERegressor().fit(x[:, None], y).coef_[0] == pytest.approx(1, abs=0.6)


def test_a_column_and_its_square_do_not_make_ordinary_rows_remote():
    rng = np.random.default_rng(0)
    x = rng.gamma(2, 9, 4000).round()
    y = np.log1p(x) + rng.normal(0, 0.3, 4000)
    model = MEERegressor().fit(np.column_stack([x, x**2]), y)
    assert model.outliers_.mean() < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_experiments(seed, tmp_path):
    found = entropy_experiments.findings(seed)
    ours, squares = found.table["entropy"], found.table["least_squares"]
    assert ours[0] < 1e-12
    assert ours[1:3].to_list() == pytest.approx(squares[1:3].to_list(), rel=0.02)
    assert ours[3] <= 0.1265
    widths = found.tables["widths"]
    assert widths["converged"].max() < 1e-12
    assert widths["after_100_steps"].tail(5).is_sorted()
    assert widths["after_100_steps"][-1] > 0.1
    assert "Parzen densities" in found.save(tmp_path).read_text("utf-8")


@pytest.mark.parametrize(("share", "distance"), [(0.1, 5), (0.3, 10)])
@pytest.mark.parametrize("seed", range(3))
def test_nearer_and_larger_groups_of_leverage_do_not_tilt_the_fit(share, distance, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 5))
    y = X.sum(axis=1) + rng.normal(size=500)
    X[:, 0] += (rng.random(500) < share) * distance * rng.uniform(1, 1.5, 500)
    assert MEERegressor().fit(X, y).coef_ == pytest.approx(np.ones(5), abs=0.25)


def test_rows_from_another_plane_are_not_a_skewed_tail():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    y = np.where(rng.random(1000) < 0.3, 10 + X @ [-3, 0, 1], X @ [1, 2, 3]) + rng.normal(size=1000)
    model = MEERegressor().fit(X, y)
    assert [*model.coef_, model.intercept_] == pytest.approx([1, 2, 3, 0], abs=0.35)


def test_skewed_noise_adds_up_when_the_features_are_skewed_too():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(4000, 3))
    y = X @ [1, 2, 3] + rng.lognormal(size=4000)
    assert (y - MEERegressor().fit(X, y).predict(X)).mean() == pytest.approx(0, abs=0.03)
