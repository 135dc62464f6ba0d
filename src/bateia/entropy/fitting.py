"""A linear fit by minimum error entropy or maximum correntropy, from checked arrays to a finished result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.errors import InputError
from bateia.entropy import location
from bateia.entropy.basis import Basis
from bateia.entropy.covariance import covariance_root, with_level_variance
from bateia.entropy.dependence import disagrees
from bateia.entropy.intervals import ErrorBand, RareTerm, critical_value, rare_terms
from bateia.entropy.linear import predict
from bateia.entropy.noise import Noise, within
from bateia.entropy.pilot import Plan, Rows, make_plan
from bateia.entropy.samples import as_sample, as_shares, deviation, effective_rows, shares_of
from bateia.entropy.settings import Settings
from bateia.entropy.solvers import Solution, bfgs, gradient_descent
from bateia.entropy.tails import outlier_cutoff
from bateia.entropy.tuning import Trial

_LARGEST_VALUE = 1e100
# With fewer rows than this for each coefficient, a few outliers can hide by bending a wide-kernel fit.
_MASKING_ROWS = 10


@dataclass(frozen=True)
class LinearFit:
    """The result of `fit_linear`. The arrays of flags have one value for each row."""

    coefficients: Floats
    """The slopes, then the intercept."""
    band: ErrorBand
    bandwidth: float
    order: float | None
    trials: list[Trial]
    """The criteria that were tried, from wide to narrow."""
    scale: float
    """A robust standard deviation of the residuals."""
    outliers: Bools
    set_aside: Bools
    """Outliers in both features and target, which had no part in the slopes."""
    counted: Bools
    """The rows that the intercept is the centre of."""
    rare_terms: list[RareTerm]
    is_skewed: bool
    is_dependent: bool
    """Whether the level or the spread of the residuals depends on the features."""
    is_tied: bool
    """Whether one value dominates the target, which makes the fit that of least squares."""
    is_exact: bool
    """Whether most rows lie exactly on the fit."""
    steps: int
    converged: bool

    def predict(self, features: Floats) -> Floats:
        return predict(features, self.coefficients)


def fit_linear(
    features: Floats, target: ArrayLike, sample_weight: ArrayLike | None = None, **options: Any
) -> LinearFit:
    """Fit finite float arrays without importing scikit-learn, which takes a second.

    The options are the parameters of `MEERegressor`, with None for 'auto' and `seed` for `random_state`, and
    `criterion`, which is 'entropy' or 'correntropy'.
    """
    settings = Settings(**options)
    target = as_sample(target, "The target")
    if max(target.max(), -target.min()) > _LARGEST_VALUE:
        raise InputError(f"The target has values beyond {_LARGEST_VALUE:g}, the limit. Rescale it.")
    weights = as_shares(sample_weight, len(target))
    weighed = weights > 0
    rows = Rows(features, target, weights)
    if not weighed.all():
        rows = rows.take(np.flatnonzero(weighed))
    plan = make_plan(rows, settings)
    aside, kept, basis, solution, noise = _carry_out(plan, settings, rows)
    wide = plan.trials[0].criterion
    # Dependence too slight for the pilot to see still parts the mode's slopes from the mean's if the noise is skewed.
    is_narrow = settings.bandwidth is None and not plan.is_dependent and plan.criterion != wide
    if is_narrow and noise.is_skewed and disagrees(wide, basis, solution.residuals, kept):
        plan = make_plan(rows, settings, is_dependent=True)
        aside, kept, basis, solution, noise = _carry_out(plan, settings, rows)
    freedom = round(effective_rows(kept), 6) - basis.rank
    root = covariance_root(
        solution.scores, basis, kept, freedom, is_even=np.ptp(rows.weights) == 0 and not plan.is_dependent
    )

    residuals = solution.residuals
    errors = noise.standardise(residuals, rows.target)
    is_trimmed = settings.location == "auto" and not plan.is_tied
    counted = _counted(errors, aside, noise) if is_trimmed else np.ones(len(errors), bool)
    outliers = aside | ~within(errors, noise.usual) | _masked(plan, rows, basis.rank)
    flagged = np.flatnonzero(outliers)
    outliers[flagged] = _beyond_rounding(rows, flagged, solution.coefficients, errors)

    coefficients = solution.coefficients.copy()
    if settings.criterion == "entropy":
        centre = _centre(settings, residuals, errors, rows.weights, counted, noise)
        coefficients[-1] += centre.value
        residuals -= centre.value
        root = with_level_variance(root, centre.variance * (1 + basis.rank / max(freedom, 1)))
    root = basis.axes @ root
    if settings.has_free_level and not settings.fit_intercept:
        projection = _through_origin(rows.features, shares_of(kept * counted))
        coefficients, root = projection @ coefficients, projection @ root
        residuals = rows.residuals(coefficients)

    def for_all_rows(flags: Bools) -> Bools:
        if len(flags) == len(target):
            return flags
        spread_out = np.zeros(len(target), bool)
        spread_out[weighed] = flags
        return spread_out

    rare = rare_terms(rows.features, residuals, np.flatnonzero(outliers))
    return LinearFit(
        coefficients=coefficients,
        band=ErrorBand.of(root, freedom, residuals, rows.target, rows.weights, noise.spread).widened(rare),
        bandwidth=plan.criterion.bandwidth,
        order=plan.criterion.order,
        trials=plan.trials,
        scale=deviation(residuals, kept) if plan.is_tied else noise.scale,
        outliers=for_all_rows(outliers),
        set_aside=for_all_rows(aside & outliers),
        counted=for_all_rows(counted),
        rare_terms=rare,
        is_skewed=noise.is_skewed,
        is_dependent=plan.is_dependent,
        is_tied=plan.is_tied,
        is_exact=plan.is_exact,
        steps=solution.steps,
        converged=solution.converged,
    )


def _carry_out(plan: Plan, settings: Settings, rows: Rows) -> tuple[Bools, Floats, Basis, Solution, Noise]:
    """On every row: those set aside, the weights and the basis without them, the fit and its noise."""
    residuals = rows.residuals(plan.coefficients)
    aside = plan.screen.sets_aside(rows.features, rows.target, residuals)
    kept = shares_of(rows.weights * ~aside) if aside.any() else rows.weights
    basis = Basis.of(rows.features, kept, intercept=settings.has_free_level)
    solution = _solve(plan, settings, basis, rows._replace(weights=kept), residuals)
    noise = Noise.of(
        solution.residuals, rows.target, kept, plan.distinct_rows, plan.scale, is_dependent=plan.is_dependent
    )
    return aside, kept, basis, solution, noise


def _solve(plan: Plan, settings: Settings, basis: Basis, rows: Rows, residuals: Floats) -> Solution:
    _, target, weights = rows
    limits: dict[str, Any] = {"tolerance": settings.tol, "most_steps": settings.max_iter}
    if settings.solver == "bfgs":
        return bfgs(plan.criterion, basis, target, weights, plan.coefficients, residuals=residuals, **limits)
    start = np.zeros_like(plan.coefficients)
    return gradient_descent(
        plan.criterion, basis, target, weights, start, learning_rate=settings.learning_rate, **limits
    )


def _counted(errors: Floats, aside: Bools, noise: Noise) -> Bools:
    """A row that was set aside still belongs to a skewed tail if other rows reach as far."""
    counted = noise.counted(errors) & ~aside
    if noise.is_skewed and aside.any():
        others = errors[counted]
        counted[aside] = within(errors[aside], (others.min(), others.max()))
    return counted


def _centre(
    settings: Settings, residuals: Floats, errors: Floats, weights: Floats, counted: Bools, noise: Noise
) -> location.Centre:
    if settings.location == "median":
        return location.median_of(residuals, weights)
    if settings.location == "mode":
        return location.mode_of(residuals, weights, noise.scale)
    mean = location.mean_of(residuals, weights, counted)
    if settings.location == "mean" or noise.is_skewed:
        return mean
    return location.Centre(mean.value, mean.variance * location.trimming_factor(errors, weights, noise.usual))


def _masked(plan: Plan, rows: Rows, rank: int) -> Bools:
    """In a small sample, the S-estimate's outliers that least squares on the other rows confirms."""
    count = plan.distinct_rows
    if plan.resistant is None or plan.is_exact or not 2 * rank < count < _MASKING_ROWS * rank:
        return np.zeros(len(rows.target), bool)
    suspects = np.abs(rows.residuals(plan.resistant)) > outlier_cutoff(count) * plan.scale
    clean = shares_of(rows.weights * ~suspects)
    basis = Basis.of(rows.features, clean)
    residuals = rows.residuals(basis.least_squares(rows.target, clean))
    freedom = max(count * float(rows.weights @ ~suspects) - rank, 1)
    variances = (clean @ residuals**2) * (freedom + rank + basis.squared_lengths()) / freedom
    return np.asarray(suspects & (residuals**2 > critical_value(1 - 0.1 / count, freedom) ** 2 * variances))


def _beyond_rounding(rows: Rows, chosen: Ints, coefficients: Floats, residuals: Floats) -> Bools:
    """Whether each chosen row's residual is more than arithmetic could leave in an exact fit."""
    sizes = predict(np.abs(rows.features[chosen]), np.abs(coefficients)) + np.abs(rows.target[chosen])
    return np.abs(residuals[chosen]) > 1e-12 * sizes


def _through_origin(features: Floats, weights: Floats) -> Floats:
    """The matrix that takes coefficients to those of the nearest plane without an intercept."""
    projection = np.eye(features.shape[1] + 1)
    projection[:, -1] = Basis.of(features, weights, intercept=False).least_squares(np.ones(len(features)), weights)
    return projection
