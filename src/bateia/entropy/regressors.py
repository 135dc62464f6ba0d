"""Robust linear regressions as scikit-learn estimators."""

import warnings
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bateia.core.arrays import Floats
from bateia.core.errors import require_choice
from bateia.entropy.fitting import fit_linear
from bateia.entropy.linear import predict
from bateia.entropy.measures import Bandwidth
from bateia.entropy.settings import CriterionName, Location, Solver


class _KernelRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    _criterion: CriterionName

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Weights are relative, and a row of weight 2 acts on the coefficients as two copies of it would.
        Standard errors count each row as one observation, whatever its weight.
        """
        features, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        options = self.get_params()
        seed = options.pop("random_state")
        options |= {name: None for name in ("bandwidth", "order", "learning_rate") if options.get(name) == "auto"}
        fit = fit_linear(
            features,
            target,
            sample_weight,
            criterion=self._criterion,
            seed=seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1),
            **options,
        )
        if not fit.converged:
            warnings.warn(f"The fit had not converged after {fit.steps} steps. Raise max_iter.", ConvergenceWarning, 2)
        self.coef_, self.intercept_ = fit.coefficients[:-1], float(fit.coefficients[-1])
        self.coef_std_error_, self.intercept_std_error_ = fit.band.std_errors[:-1], float(fit.band.std_errors[-1])
        self.bandwidth_, self.scale_, self.outliers_, self.n_iter_ = fit.bandwidth, fit.scale, fit.outliers, fit.steps
        if fit.order is not None:
            self.order_ = fit.order
        self._band = fit.band
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return predict(self._checked(X), self._coefficients)

    def confidence_intervals(self, level: float = 0.95) -> Floats:
        """A lower and an upper bound for each slope, and in the last row for the intercept."""
        check_is_fitted(self)
        return np.asarray(self._coefficients[:, None] + np.outer(self._band.margins(level), [-1, 1]))

    def predict_interval(
        self, X: ArrayLike, level: float = 0.95, *, kind: Literal["prediction", "confidence"] = "prediction"
    ) -> Floats:
        """A lower and an upper bound for each row: of a new observation, or for 'confidence' of the fitted value.

        Prediction intervals follow the residuals' own quantiles, so they are lopsided where the noise is.
        """
        require_choice(kind, ("prediction", "confidence"), "kind")
        features = self._checked(X)
        fitted = predict(features, self._coefficients)
        return self._band.around(features, fitted, level, of_new_row=kind == "prediction")

    @property
    def _coefficients(self) -> Floats:
        return np.append(self.coef_, self.intercept_)

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))


class MEERegressor(_KernelRegressor):
    """Linear regression by minimum error entropy: the slopes that make the residuals most concentrated.

    It is as precise as least squares on Gaussian noise, and more precise on heavy-tailed, skewed, bounded or
    two-humped noise. It starts from an S-estimate and sets aside rows that are far out in both their features and
    their residual, so outliers do not carry it away. Time and memory are linear in the rows.

    Parameters
    ----------
    bandwidth
        The kernel width σ, in the units of the target. 'auto' takes the one under which the slopes are most precise,
        or a wide one if the noise depends on the features.
    order
        The order of Rényi's entropy, above 1 and at most 2. 'auto' is 2 for a given bandwidth, and otherwise 2 or 1.25.
    fit_intercept
        If false, the result is the plane through the origin that is nearest to the fit with an intercept.
    location
        Which centre of the residuals is the intercept. 'auto' is the mean, without outliers where the noise is
        symmetric, and without only a distinct group of them where it is skewed.
    solver
        'gradient' is plain gradient descent from zero slopes, on the features as given. It is slow and can stop at
        a poor local minimum; it is there to be studied.
    learning_rate
        The step of gradient descent. 'auto' is the largest that cannot overshoot.
    max_iter
        The most steps that the solver takes.
    tol
        The solver stops within about this many standard errors of the minimum.
    random_state
        The seed of the subsamples that the start and the bandwidth are found on.

    Attributes
    ----------
    coef_, intercept_
        The fit. Where columns are collinear or outnumber the rows, it has the smallest standardised slopes.
    coef_std_error_, intercept_std_error_
        Their standard errors: infinite if no row is left over to estimate them from.
    outliers_
        Whether each training row is an outlier.
    bandwidth_, order_
        The kernel width and the order that were used.
    scale_
        A robust standard deviation of the residuals.
    n_iter_
        The solver's steps.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 2))
    >>> y = X @ [2, -1] + rng.uniform(-1, 1, 200)
    >>> y[:3] += 50
    >>> model = MEERegressor().fit(X, y)
    >>> model.coef_.round(1).tolist(), np.flatnonzero(model.outliers_).tolist()
    ([2.0, -1.0], [0, 1, 2])
    """

    _criterion = "entropy"

    def __init__(
        self,
        *,
        bandwidth: Bandwidth = "auto",
        order: float | Literal["auto"] = "auto",
        fit_intercept: bool = True,
        location: Location = "auto",
        solver: Solver = "bfgs",
        learning_rate: float | Literal["auto"] = "auto",
        max_iter: int = 1000,
        tol: float = 0.01,
        random_state: Any = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.order = order
        self.fit_intercept = fit_intercept
        self.location = location
        self.solver = solver
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state


class CorrentropyRegressor(_KernelRegressor):
    """Linear regression by maximum correntropy: the fit with the greatest mean of K_σ(residual).

    This is Welsch's M-estimator. It suits symmetric noise with outliers. On skewed noise its intercept follows the
    mode and not the mean, so its predictions do not add up to the total; `MEERegressor`'s do.

    Parameters and attributes are those of `MEERegressor`, without `order` and `location`.

    Examples
    --------
    >>> X = np.arange(10.0)[:, None]
    >>> model = CorrentropyRegressor().fit(X, [1, 3, 5, 7, 9, 11, 13, 15, 17, 900])
    >>> model.predict([[20]]).round(6).tolist()
    [41.0]
    """

    _criterion = "correntropy"

    def __init__(
        self,
        *,
        bandwidth: Bandwidth = "auto",
        fit_intercept: bool = True,
        solver: Solver = "bfgs",
        learning_rate: float | Literal["auto"] = "auto",
        max_iter: int = 1000,
        tol: float = 0.01,
        random_state: Any = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
