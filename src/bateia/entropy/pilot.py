"""Every choice that a fit needs, made on a few thousand rows so that its cost does not grow with the table."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.entropy.basis import Basis
from bateia.entropy.criteria import Correntropy, Criterion, Entropy
from bateia.entropy.dependence import depends_on_features, disagrees
from bateia.entropy.leverage import Cloud, Screen
from bateia.entropy.noise import Noise
from bateia.entropy.passes import residuals_of
from bateia.entropy.samples import deviation, merged, quantiles, shares_of
from bateia.entropy.settings import Settings
from bateia.entropy.solvers import Solution, bfgs
from bateia.entropy.start import s_estimate
from bateia.entropy.tuning import Trial, best, try_out

_PILOT_ROWS = 4000
_ROWS_PER_COEFFICIENT = 20
# A kernel of this many deviations between residuals keeps 99% of least squares' precision on Gaussian noise.
_WIDEST = 3.0
_NARROWEST = 1 / 16
# In simulations, this order came closest to the best of orders 1 to 2 on every noise tried.
_ADAPTIVE_ORDER = 1.25
_TIED_SHARE = 0.4


class Rows(NamedTuple):
    features: Floats
    target: Floats
    weights: Floats

    def take(self, chosen: Ints) -> "Rows":
        return Rows(self.features[chosen], self.target[chosen], shares_of(self.weights[chosen]))

    def residuals(self, coefficients: Floats) -> Floats:
        return residuals_of(self.features, self.target, coefficients)


@dataclass(frozen=True)
class Plan:
    criterion: Criterion
    coefficients: Floats
    trials: list[Trial]
    screen: Screen
    resistant: Floats | None
    """The S-estimate, if it was made from every row."""
    scale: float
    distinct_rows: int
    is_dependent: bool
    is_tied: bool
    is_exact: bool


def make_plan(everything: Rows, settings: Settings, *, is_dependent: bool = False) -> Plan:
    """`is_dependent` says that the noise is known to depend on the features, and need not be tested."""
    rng = np.random.default_rng(settings.seed)
    drawn = _draw(everything, rng)
    # Copies of a row would otherwise pass for a very sharp fit.
    rows = Rows(*merged(*drawn))
    floor, is_tied = _resolution(rows)
    intercept = settings.has_free_level

    cloud = Cloud.boundless(rows.features) if is_tied else Cloud.of(rows.features)
    if settings.bandwidth is not None:
        # Whoever gives a bandwidth expects that criterion's own minimum, so only remote rows may be set aside.
        cloud = replace(cloud, unusual=max(cloud.unusual, cloud.remote))
    near = rows.take(np.flatnonzero(cloud.squared_distances(rows.features) <= cloud.remote))
    basis = Basis.of(near.features, near.weights, intercept=intercept)
    if is_tied:
        # The least entropy would be had by predicting that one value. A kernel over everything gives the mean.
        resistant = basis.least_squares(near.target, near.weights)
        scale = max(10 * float(np.abs(near.residuals(resistant)).max()), floor)
    else:
        resistant, scale = s_estimate(*near, floor, rng, intercept=intercept)
    is_exact = scale <= floor and floor == _rounding(rows)

    # The S-estimate is safe but rough, so the rows are judged twice: by it, and by a wide fit to those that it passes.
    screen = Screen.of(cloud, basis, scale)
    kept, basis = _screened(near, screen, resistant, settings)
    centred = _centred(_solve(_criterion(settings, _WIDEST * scale), basis, kept, resistant), kept, settings)
    screen = screen.after_testing_group(rows.features, rows.target, rows.residuals(centred), scale)
    kept, basis = _screened(rows, screen, centred, settings)
    widest, _ = _widest(kept, centred, scale, is_dependent=False)
    narrowest = widest if is_tied or is_exact else max(_NARROWEST * scale, floor)
    widths = widest / math.sqrt(2) ** np.arange(1 + int(2 * math.log2(widest / narrowest)))
    criteria = [_criterion(settings, widest), *(_criterion(settings, width, adaptive=True) for width in widths)]
    criterion, solution, trials, seems_dependent = _choose(list(dict.fromkeys(criteria)), basis, kept, centred)
    is_dependent = (is_dependent or seems_dependent) and not is_exact
    if is_dependent and not is_tied:
        # Remote rows may have large residuals only because the spread is large there, so they are judged again.
        for _ in range(2):
            centred = _centred(solution, kept, settings)
            widest, noise = _widest(kept, centred, scale, is_dependent=True)
            screen = replace(screen, limit=max(np.abs(noise.usual)), spread=noise.spread)
            kept, basis = _screened(rows, screen, centred, settings)
            criterion = _criterion(settings, widest)
            solution = _solve(criterion, basis, kept, centred)
    if settings.bandwidth is not None:
        criterion = replace(criteria[0], bandwidth=settings.bandwidth)
        solution = _solve(criterion, basis, kept, solution.coefficients)
    return Plan(
        criterion=criterion,
        coefficients=_centred(solution, kept, settings) if criterion.order else solution.coefficients,
        trials=trials,
        screen=screen,
        resistant=resistant if drawn is everything else None,
        scale=scale,
        distinct_rows=len((rows if drawn is everything else everything).target),
        is_dependent=is_dependent,
        is_tied=is_tied,
        is_exact=is_exact,
    )


def _centred(solution: Solution, rows: Rows, settings: Settings) -> Floats:
    """The coefficients, with the intercept at the median of the residuals."""
    coefficients = solution.coefficients.copy()
    coefficients[-1] += settings.has_free_level * quantiles(solution.residuals, rows.weights, 0.5)
    return coefficients


def _screened(rows: Rows, screen: Screen, coefficients: Floats, settings: Settings) -> tuple[Rows, Basis]:
    aside = screen.sets_aside(rows.features, rows.target, rows.residuals(coefficients))
    kept = rows.take(np.flatnonzero(~aside))
    return kept, Basis.of(kept.features, kept.weights, intercept=settings.has_free_level)


def _widest(rows: Rows, coefficients: Floats, scale: float, *, is_dependent: bool) -> tuple[float, Noise]:
    """The width that takes in all but the outliers. It doubles where a skewed tail must count for the slopes."""
    residuals = rows.residuals(coefficients)
    noise = Noise.of(residuals, rows.target, rows.weights, len(residuals), scale, is_dependent=is_dependent)
    counted = noise.counted(noise.standardise(residuals, rows.target))
    width = _WIDEST * max(deviation(residuals, rows.weights * counted), scale)
    return width * (2 if is_dependent and noise.is_skewed else 1), noise


def _choose(
    criteria: list[Criterion], basis: Basis, rows: Rows, start: Floats
) -> tuple[Criterion, Solution, list[Trial], bool]:
    """The best criterion and its fit, unless the noise depends on the features: then the first and widest.

    A narrow kernel follows the mode of the noise, whose slope is then not that of the mean.
    """

    def shows_dependence(solution: Solution) -> bool:
        return depends_on_features(solution.residuals, rows.features, rows.target - solution.residuals)

    criterion = criteria[0]
    solution = wide = _solve(criterion, basis, rows, start)
    blur = criterion.bandwidth * math.sqrt(basis.rank / len(rows.target))
    for _ in range(2):
        trials = try_out(criteria, solution.residuals, rows.weights, basis.rank)
        if best(trials) != criterion:
            criterion = best(trials)
            solution = _solve(criterion, basis, rows, solution.coefficients)
        # The errors of the wide fit blur the residuals. Better slopes may then call for a narrower kernel still.
        if solution is wide or blur < criterion.bandwidth / 3:
            break
    # The errors of a wide fit's slopes alone can look like dependence, but true dependence shows in every fit.
    if (shows_dependence(solution) and (solution is wide or shows_dependence(wide))) or (
        solution is not wide and disagrees(criteria[0], basis, solution.residuals, rows.weights)
    ):
        return criteria[0], wide, trials, True
    return criterion, solution, trials, False


def _criterion(settings: Settings, width: float, *, adaptive: bool = False) -> Criterion:
    if settings.criterion == "correntropy":
        return Correntropy(float(width))
    return Entropy(float(width) / math.sqrt(2), settings.order or (_ADAPTIVE_ORDER if adaptive else 2))


def _solve(criterion: Criterion, basis: Basis, rows: Rows, start: Floats) -> Solution:
    return bfgs(criterion, basis, rows.target, rows.weights, start, tolerance=0.02, most_steps=50)


def _draw(rows: Rows, rng: np.random.Generator) -> Rows:
    """A random sample, with enough rows of each rare category added."""
    count, columns = rows.features.shape
    size = max(_PILOT_ROWS, _ROWS_PER_COEFFICIENT * columns)
    if count <= size:
        return rows
    chosen = np.sort(rng.choice(count, size, replace=False))
    sample = Basis.of(rows.features[chosen], np.full(size, 1 / size))
    if sample.rank <= columns or sample.squared_lengths().max() > size / _ROWS_PER_COEFFICIENT:
        leverages = Basis.of(rows.features, np.full(count, 1 / count)).squared_lengths() / count
        chosen = np.union1d(chosen, np.flatnonzero(rng.random(count) < _ROWS_PER_COEFFICIENT * leverages))
    return rows.take(chosen)


def _resolution(rows: Rows) -> tuple[float, bool]:
    """The least scale at which residuals mean anything, and whether one value dominates the target.

    A narrow kernel would take the ties of a count or a rating for a perfect fit with no slope.
    """
    values, position = np.unique(rows.target, return_inverse=True)
    is_tied = len(values) < len(rows.target) and np.bincount(position, rows.weights).max() > _TIED_SHARE
    gap = float(np.median(np.diff(values))) if 1 < len(values) <= len(rows.target) / 2 else 0
    return max(gap, _rounding(rows)), bool(is_tied)


def _rounding(rows: Rows) -> float:
    """Residuals below this may come from arithmetic alone."""
    sizes = np.abs(rows.target)
    return 1e-13 * (float(quantiles(sizes, rows.weights, 0.5)) or float(sizes.max()) or 1.0)
