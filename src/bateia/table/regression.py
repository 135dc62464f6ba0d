"""A regression by minimum error entropy, with least squares beside it."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from bateia import files
from bateia.core import progress
from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.errors import InputError, quoted, require_choice, require_seed
from bateia.core.words import counted, listed
from bateia.entropy.basis import Basis
from bateia.entropy.fitting import LinearFit, fit_linear
from bateia.entropy.linear import predict
from bateia.entropy.passes import residuals_of
from bateia.entropy.samples import as_shares, positive, require_level
from bateia.entropy.settings import Location
from bateia.files import FileOptions, Source
from bateia.table.formats.columns import Columns
from bateia.table.formats.dataset import Dataset, read_dataset
from bateia.table.linear import LinearModel
from bateia.table.squares import least_squares, redundant_columns
from bateia.table.validation import cross_predict, errors_of

_MOST_FOLDS = 100
# Any larger, and the exponential of a logged target's fit would overflow when summed.
_LARGEST_LOG = 300


@dataclass(frozen=True, repr=False)
class Regression:
    """The result of `regress`.

    Attributes
    ----------
    coefficients
        `term, estimate, std_error, low, high, least_squares`, with the intercept first.
    comparison
        `model, rmse, median_error, predicted_total, actual_total` for both fits, in the target's own units.
        They are cross-validated unless `folds` is 0.
    rows
        For each row that was used: `row` from 1, `actual`, `prediction`, `least_squares`, `residual`, `outlier` and
        `set_aside`. The residual is that of the logarithm if the target is logged.
    model
        What `predict` takes. `model.save(folder)` writes it.
    notes
        What was assumed about the table, and what was left out of it.
    """

    coefficients: pl.DataFrame
    comparison: pl.DataFrame
    rows: pl.DataFrame
    model: LinearModel
    method: str
    level: float
    folds: int
    has_intercept: bool
    location: Location
    data: Dataset
    fit: LinearFit
    squares: Floats
    """The least-squares slopes, then the intercept."""

    @property
    def notes(self) -> list[str]:
        return self.data.notes

    @property
    def outliers(self) -> pl.DataFrame:
        """The outlying rows, farthest first."""
        rows = self.rows.filter("outlier").drop("outlier")
        return rows.sort(pl.col("residual").abs(), descending=True, maintain_order=True)

    def __repr__(self) -> str:
        return f"Regression of {self.model.response.name} on {self.rows.height:,} rows\n{self.coefficients}"


def regress(
    source: Source,
    target: str | int,
    *,
    features: Columns = None,
    exclude: Columns = None,
    categories: Columns = None,
    label: str | int | None = None,
    weights: str | int | None = None,
    model: Literal["entropy", "correntropy"] = "entropy",
    intercept: bool = True,
    bandwidth: float | None = None,
    location: Location = "auto",
    level: float = 0.95,
    folds: int = 5,
    seed: int = 0,
    **options: Unpack[FileOptions],
) -> Regression:
    """Explain a column of a file or frame by the others, robustly.

    Parameters
    ----------
    target
        A column by name or position from 1, or `log(column)`.
    features
        Columns and terms: `log(a)`, `sqrt(a)`, `a^2`, the product `a:b`, `a*b` for `a, b, a:b`, and `.` for every
        usable column, which is the default. A list, or one text with commas.
    exclude
        Columns to leave out of `.`.
    categories
        Columns of numbers to treat as categories. Columns of text always are.
    label
        The column that names the rows.
    weights
        A column of relative weights.
    bandwidth, location
        As in `bateia.entropy.MEERegressor`.
    level
        The confidence of the intervals.
    folds
        The folds of the cross-validation, or 0 for none.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": range(10), "y": [1, 3, 5, 7, 9, 11, 13, 15, 17, 900]})
    >>> found = regress(frame, "y")
    >>> found.coefficients["estimate"].round(6).to_list(), found.outliers["row"].to_list()
    ([1.0, 2.0], [10])
    """
    _check(model, bandwidth, location, level, folds, seed)
    data = read_dataset(
        files.read_table(source, **options),
        target=target,
        features=features,
        exclude=exclude,
        categories=categories,
        label=label,
        weights=weights,
        intercept=intercept,
    )
    progress.update("Fitting")
    data, basis = _without_redundant_terms(data, intercept=intercept)
    settings = dict(criterion=model, bandwidth=bandwidth, location=location, fit_intercept=intercept, seed=seed)  # noqa: C408
    shares = as_shares(data.weights, len(data.target))
    fit = fit_linear(data.features, data.target, data.weights, **settings)
    squares = least_squares(basis, data.target, shares)
    smearing = _smearing(data, fit, squares, shares)
    predictions = _predictions(data, fit, squares, smearing)

    folds = min(folds, len(shares))
    if folds and len(shares) - -(-len(shares) // folds) <= basis.rank:
        folds = 0
        data.notes.append("There are too few rows to cross-validate.")
    tested = _cross_validated(data, settings, folds) if folds else predictions
    comparison = [
        {"model": name, **errors_of(column, data.actual, data.weights)._asdict()}
        for name, column in zip((model, "least_squares"), tested.T, strict=True)
    ]
    rows = data.places.with_columns(
        actual=data.actual,
        prediction=predictions[:, 0],
        least_squares=predictions[:, 1],
        residual=residuals_of(data.features, data.target, fit.coefficients),
        outlier=fit.outliers,
        set_aside=fit.set_aside,
    )
    return Regression(
        coefficients=_coefficient_table(data, fit, squares, level, intercept=intercept),
        comparison=pl.DataFrame(comparison),
        rows=rows,
        model=LinearModel(data.encoding, data.response, fit.coefficients, fit.band, smearing[0]),
        method=model,
        level=level,
        folds=folds,
        has_intercept=intercept,
        location=location,
        data=data,
        fit=fit,
        squares=squares,
    )


def _check(model: str, bandwidth: float | None, location: str, level: float, folds: int, seed: int) -> None:
    require_choice(model, ("entropy", "correntropy"), "--model")
    if model == "correntropy" and location != "auto":
        raise InputError("--location is for --model entropy. Correntropy finds its own intercept.")
    if bandwidth is not None:
        positive(bandwidth, "--bandwidth")
    require_level(level)
    if folds and not 2 <= folds <= _MOST_FOLDS:
        raise InputError(f"--folds cannot be {folds}. Give a number from 2 to {_MOST_FOLDS}, or 0 for none.")
    require_seed(seed)


def _without_redundant_terms(data: Dataset, *, intercept: bool) -> tuple[Dataset, Basis]:
    rows, names = len(data.target), data.encoding.names
    shares = as_shares(data.weights, rows)
    basis = Basis.of(data.features, shares, intercept=intercept)
    if basis.rank >= rows:
        raise InputError(
            f"{data.name} has {counted(rows, 'usable row')} for {counted(len(names) + intercept, 'coefficient')}, "
            "and a regression needs more rows than coefficients. Choose fewer terms with --features."
        )
    redundant = redundant_columns(basis, shares, intercept=intercept)
    if not redundant:
        return data, basis
    notes = [
        f"Left out {quoted(names[column])}: it is "
        + (f"collinear with {listed([quoted(names[other]) for other in others])}." if others else "constant.")
        for column, others in redundant.items()
    ]
    kept = [column for column in range(len(names)) if column not in redundant]
    if not kept:
        raise InputError(f"{data.name} has nothing to explain {quoted(data.response.column)} by. {' '.join(notes[:5])}")
    features = np.asfortranarray(data.features[:, kept])
    data = replace(data, encoding=data.encoding.keeping(kept), features=features, notes=[*data.notes, *notes])
    return data, Basis.of(features, shares, intercept=intercept)


def _smearing(data: Dataset, fit: LinearFit, squares: Floats, weights: Floats) -> tuple[float, float]:
    """For each fit to a logged target, the mean of exp(residual), after Duan (1983).

    Where the noise depends on the features that mean is biased, so the rows count by their size, which matches totals.
    """
    if not data.response.log:
        return 1.0, 1.0

    def factor(coefficients: Floats, chosen: Bools | slice) -> float:
        fitted = predict(data.features, coefficients)[chosen]
        shares = weights[chosen] * (np.exp(fitted - fitted.max()) if fit.is_dependent else 1)
        return float(np.average(np.exp(np.minimum(data.target[chosen] - fitted, _LARGEST_LOG)), weights=shares))

    # Much of the mean lies in the upper tail, so mild outliers count; a misplaced decimal point does not.
    residuals = residuals_of(data.features, data.target, fit.coefficients)
    reach = 1.5 * np.abs(residuals[~fit.outliers]).max(initial=0) or np.inf
    ordinary = ~fit.set_aside & (residuals <= reach) & (fit.counted | (residuals >= -reach))
    return factor(fit.coefficients, ordinary), factor(squares, slice(None))


def _predictions(data: Dataset, fit: LinearFit, squares: Floats, smearing: tuple[float, float]) -> Floats:
    """A column for each fit, in the units of the target's column."""
    fitted = predict(data.features, np.column_stack([fit.coefficients, squares]))
    return np.exp(np.minimum(fitted, _LARGEST_LOG)) * smearing if data.response.log else fitted


def _cross_validated(data: Dataset, settings: dict[str, Any], folds: int) -> Floats:
    """Every choice, the bandwidth included, is made again without the rows that it is tested on."""

    def part(rows: Ints) -> Dataset:
        weights = None if data.weights is None else data.weights[rows]
        return replace(data, features=data.features.T.take(rows, axis=1).T, target=data.target[rows], weights=weights)

    def fit_and_predict(fitted_rows: Ints, tested_rows: Ints) -> Floats:
        training = part(fitted_rows)
        shares = as_shares(training.weights, len(fitted_rows))
        fit = fit_linear(training.features, training.target, training.weights, **settings)
        basis = Basis.of(training.features, shares, intercept=settings["fit_intercept"])
        squares = basis.least_squares(training.target, shares)
        return _predictions(part(tested_rows), fit, squares, _smearing(training, fit, squares, shares))

    return cross_predict(fit_and_predict, len(data.target), folds, settings["seed"])


def _coefficient_table(
    data: Dataset, fit: LinearFit, squares: Floats, level: float, *, intercept: bool
) -> pl.DataFrame:
    margins = fit.band.margins(level)
    frame = pl.DataFrame(
        {
            "term": [*data.encoding.names, "intercept"],
            "estimate": fit.coefficients,
            "std_error": fit.band.std_errors,
            "low": fit.coefficients - margins,
            "high": fit.coefficients + margins,
            "least_squares": squares,
        }
    )
    return pl.concat([frame.tail(int(intercept)), frame.head(-1)])
