import pickle

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from bateia import InputError
from bateia.entropy import CorrentropyRegressor, MEERegressor, ParzenDensity
from tests.entropy import naive

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both = pytest.mark.parametrize("Regressor", [MEERegressor, CorrentropyRegressor])
SLOPES = np.array([2.0, -1.0, 0.5])


def linear(noise, rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, 4 + X @ SLOPES + noise(rng, rows)


def heavy(rng, rows):
    return rng.standard_t(2, rows)


def skewed(rng, rows):
    return rng.lognormal(size=rows)


def gaussian(rng, rows):
    return rng.normal(size=rows)


@parametrize_with_checks([MEERegressor(), CorrentropyRegressor(), ParzenDensity()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("order", [2, 1.25])
def test_the_slopes_minimise_the_exact_entropy(order):
    X, y = linear(skewed, 150)
    weights = np.random.default_rng(1).uniform(0.5, 2, 150)
    exact = minimize(lambda slopes: naive.entropy(y - X @ slopes, 0.5, order, weights), SLOPES, tol=1e-10)
    model = MEERegressor(bandwidth=0.5, order=order, tol=1e-5).fit(X, y, weights)
    assert model.coef_ == pytest.approx(exact.x, abs=1e-5)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_coefficients_maximise_the_exact_correntropy(intercept):
    X, y = linear(heavy)
    y -= 4
    exact = minimize(lambda c: -np.exp(-((y - X @ c[:3] - c[3] * intercept) ** 2) / 8).mean(), [*SLOPES, 0], tol=1e-10)
    model = CorrentropyRegressor(bandwidth=2, fit_intercept=intercept, tol=1e-5).fit(X, y)
    assert [*model.coef_, model.intercept_] == pytest.approx(exact.x, abs=1e-5)


@both
def test_a_very_wide_kernel_is_least_squares(Regressor):
    X, y = linear(gaussian)
    design = np.column_stack([X, np.ones(len(y))])
    coefficients, squares, *_ = np.linalg.lstsq(design, y)
    errors = np.sqrt(squares / (len(y) - 4) * np.diag(np.linalg.inv(design.T @ design)))
    model = Regressor(bandwidth=1e3).fit(X, y)
    assert model.coef_ == pytest.approx(coefficients[:3], abs=1e-4)
    assert model.coef_std_error_ == pytest.approx(errors[:3], rel=0.01)


@both
def test_gradient_descent_reaches_the_same_fit(Regressor):
    X, y = linear(heavy)
    expected = Regressor(bandwidth=2).fit(X, y)
    model = Regressor(bandwidth=2, solver="gradient").fit(X, y)
    assert model.n_iter_ > 5
    assert model.predict(X) == pytest.approx(expected.predict(X), abs=0.01)


def test_one_gradient_step_is_the_learning_rate_times_the_gradient():
    X, y = linear(gaussian, 60)
    gradient = [(naive.entropy(y - X @ d, 1) - naive.entropy(y + X @ d, 1)) / 2e-6 for d in 1e-6 * np.eye(3)]
    with pytest.warns(ConvergenceWarning):
        model = MEERegressor(bandwidth=1, solver="gradient", learning_rate=0.3, max_iter=1).fit(X, y)
    assert model.coef_ == pytest.approx(-0.3 * np.array(gradient), rel=1e-4)


@both
@pytest.mark.parametrize("noise", [heavy, skewed])
def test_weights_act_as_copies(Regressor, noise):
    X, y = linear(noise)
    copies = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = Regressor().fit(X.repeat(copies, axis=0), y.repeat(copies))
    for weights in (copies, copies * 1e-9):
        assert Regressor().fit(X, y, weights).predict(X) == pytest.approx(repeated.predict(X), abs=1e-3)


@both
@pytest.mark.parametrize("rows", [40, 300, 6000])
def test_units_change_only_their_own_coefficient(Regressor, rows):
    X, y = linear(skewed, rows)
    model = Regressor().fit(X, y)
    rescaled = Regressor().fit(X * [1e6, 1, 1e-6] + [0, 1e5, 0], y)
    assert rescaled.coef_ * [1e6, 1, 1e-6] == pytest.approx(model.coef_, rel=1e-6)
    assert (rescaled.outliers_ == model.outliers_).all()
    assert Regressor().fit(X, y * 1e-30).coef_ * 1e30 == pytest.approx(model.coef_, rel=1e-4)


@both
@pytest.mark.parametrize(("bandwidth", "spoilt"), [("auto", 0), (0.01, 0), (10, 0), ("auto", 90), (0.01, 90)])
def test_exact_fits_are_exact(Regressor, bandwidth, spoilt):
    X, y = linear(lambda rng, rows: 0)
    y[:spoilt] += np.linspace(200, 900, spoilt)
    model = Regressor(bandwidth=bandwidth).fit(X, y)
    assert [*model.coef_, model.intercept_] == pytest.approx([*SLOPES, 4], abs=1e-11)
    assert np.flatnonzero(model.outliers_).tolist() == list(range(spoilt))


@both
@pytest.mark.parametrize("seed", range(60))
def test_odd_tables_never_give_nan(Regressor, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([1, 2, 3, 5, 8, 20, 100]), rng.choice([1, 2, 6])
    makers = [
        lambda: rng.normal(size=rows),
        lambda: rng.integers(2, size=rows),
        lambda: np.full(rows, rng.choice([0, 0.1])),
        lambda: rng.standard_cauchy(rows) ** 3,
        lambda: 1e9 + np.arange(rows),
        lambda: rng.poisson(0.3, rows) * rng.lognormal(size=rows),
    ]
    table = np.column_stack([makers[kind]() for kind in rng.integers(len(makers), size=columns + 1)]).astype(float)
    X, y = table[:, 1:], table[:, 0]
    model = Regressor(fit_intercept=bool(seed % 3)).fit(X, y)
    assert np.isfinite(model.predict(X)).all()
    assert not np.isnan(model.confidence_intervals()).any()
    assert not np.isnan(model.predict_interval(X)).any()


def test_fewer_rows_than_columns_are_interpolated_with_no_claim_to_precision():
    X, y = np.random.default_rng(0).normal(size=(5, 9)), np.arange(5.0)
    model = MEERegressor().fit(X, y)
    assert model.predict(X) == pytest.approx(y, abs=1e-12)
    assert np.isinf(model.coef_std_error_).all()


def test_a_copied_column_shares_its_slope():
    X, y = linear(heavy)
    model = MEERegressor().fit(np.column_stack([X, X[:, 0], np.full(len(y), 0.1)]), y)
    slopes = MEERegressor().fit(X, y).coef_
    assert model.coef_ == pytest.approx([slopes[0] / 2, *slopes[1:], slopes[0] / 2, 0], abs=0.01)


@pytest.mark.parametrize("zeros", [0.3, 0.5, 0.8, 0.97])
def test_a_target_that_is_mostly_zero_keeps_its_slope_and_its_total(zeros):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 3000)
    y = (rng.random(3000) > zeros) * rng.gamma(4, 1 + 3 * x)
    model = MEERegressor().fit(x[:, None], y)
    assert model.coef_[0] == pytest.approx(np.polyfit(x, y, 1)[0], rel=0.15)
    assert model.predict(x[:, None]).sum() == pytest.approx(y.sum(), rel=0.03)


def test_ratings_keep_their_slope():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    model = MEERegressor().fit(x[:, None], np.round(0.2 * x + rng.normal(0, 1.3, 3000)))
    assert model.coef_[0] == pytest.approx(0.2, abs=0.06)


def test_a_rare_category_is_found_in_a_large_table():
    X, y = linear(heavy, 60_000)
    rare = np.arange(60_000) < 6
    model = MEERegressor().fit(np.column_stack([X, rare]), y + 500 * rare)
    assert model.coef_ == pytest.approx([*SLOPES, 500], abs=0.02, rel=0.005)


def test_wild_rows_outside_the_pilot_sample_do_no_harm():
    X, y = linear(skewed, 60_000)
    X[7], y[9] = 1e12, -1e15
    y[8] = 1e15
    model = MEERegressor().fit(X, y)
    assert [*model.coef_, model.intercept_] == pytest.approx([*SLOPES, 4 + np.exp(0.5)], abs=0.03)
    assert model.outliers_[7:10].all()


@pytest.mark.parametrize(
    ("noise", "location", "centre"),
    [
        (skewed, "auto", np.exp(0.5)),
        (skewed, "mean", np.exp(0.5)),
        (skewed, "median", 1),
        (lambda rng, rows: rng.gamma(4, 1, rows), "mode", 3),
        (lambda rng, rows: rng.lognormal(0, 1.5, rows), "auto", np.exp(1.125)),
        (lambda rng, rows: rng.standard_cauchy(rows), "auto", 0),
        (lambda rng, rows: rng.normal(rng.choice([-3, 3], rows)), "auto", 0),
        (lambda rng, rows: np.where(rng.random(rows) < 0.3, rng.normal(20, 10, rows), gaussian(rng, rows)), "auto", 0),
        (lambda rng, rows: rng.exponential(size=rows) + 1e3 * (rng.random(rows) < 0.05), "auto", 1),
    ],
)
def test_the_intercept_is_the_right_centre(noise, location, centre):
    model = MEERegressor(location=location).fit(*linear(noise, 20_000))
    assert model.intercept_ - 4 == pytest.approx(centre, abs=0.06, rel=0.07)
    assert 0 < model.intercept_std_error_ < 0.15


def test_without_an_intercept_the_line_goes_through_the_data():
    x = np.arange(60.0, 71)
    model = MEERegressor(fit_intercept=False).fit(x[:, None], x + 70)
    assert (model.coef_[0], model.intercept_) == pytest.approx((2.07438016528926, 0))


def test_an_estimator_pickled_before_bands_had_scatters_gives_its_intervals():
    X, y = np.arange(50.0)[:, None], np.sin(np.arange(50))
    model = MEERegressor().fit(X, y)
    expected = model.predict_interval(X)
    del vars(model._band)["scatters"]
    assert pickle.loads(pickle.dumps(model)).predict_interval(X) == pytest.approx(expected)


def test_prediction_intervals_follow_a_growing_spread():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, (8000, 1))
    y = x[:, 0] * (3 + rng.exponential(size=8000))
    model = MEERegressor().fit(x[:3000], y[:3000])
    low, high = model.predict_interval(x[3000:], 0.9).T
    covered = (low < y[3000:]) & (y[3000:] < high)
    for part in (x[3000:, 0] < 4, x[3000:, 0] > 7):
        assert covered[part].mean() == pytest.approx(0.9, abs=0.04)
    at_zero = model.predict_interval([[0]], kind="confidence")[0]
    assert at_zero == pytest.approx(model.confidence_intervals()[-1])


@pytest.mark.parametrize(
    "options",
    [{"bandwidth": -1}, {"bandwidth": "scott"}, {"order": 3}, {"solver": "adam"}, {"max_iter": 0}, {"tol": -1}],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        MEERegressor(**options).fit(*linear(gaussian))
