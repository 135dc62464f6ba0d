"""What a regression found, in words."""

import numpy as np
import polars as pl

from bateia.core.arrays import Floats
from bateia.core.words import counted, listed, percent, rounded
from bateia.entropy.basis import Basis
from bateia.entropy.passes import residuals_of
from bateia.entropy.samples import as_shares, shares_of, thinned
from bateia.table.regression import Regression

_NAMED_TERMS = 3
_NAMED_ROWS = 10


def term_sizes(found: Regression) -> Floats:
    """The standard deviation of each term, over the rows that were not set aside."""
    some = thinned(found.rows.height)
    return np.asarray(found.data.features[some][~found.fit.set_aside[some]].std(axis=0))


def effects(found: Regression) -> list[str]:
    """The terms that move the target most, among those whose interval leaves out zero."""
    terms, response = found.data.encoding.terms, found.data.response
    slopes, margins = found.fit.coefficients[:-1], found.fit.band.margins(found.level)[:-1]
    clear = [i for i in np.argsort(-np.abs(slopes) * term_sizes(found), kind="stable") if abs(slopes[i]) > margins[i]]
    if not clear:
        return [f"No term has a clear effect on {response.column}: every {percent(found.level)} interval holds zero."]
    sentences = []
    for index in clear[:_NAMED_TERMS]:
        (factor, *others), name = terms[index], found.data.encoding.names[index]
        values = slopes[index] + margins[index] * np.array([0, -1, 1])
        shares_column = any(
            other.column == factor.column and (len(term) > 1 or other.category is None)
            for term in terms
            if term != terms[index]
            for other in term
        )
        if others or shares_column or factor.power != 1 or (factor.category is not None and not found.has_intercept):
            estimate, low, high = map(rounded, values)
            sentences.append(f"The coefficient of {name} is {estimate} ({low} to {high}).")
            continue
        cause, change = f"Each unit more of {name}", 1.0
        if factor.category is not None:
            spelled = {other.category for term in terms for other in term if other.column == factor.column}
            base = [text for text in found.data.encoding.categories[factor.column] if text not in spelled]
            cause = f"Against {listed(base[:3])}, {name}"
        elif factor.log:
            cause, change = f"Each 1% more of {factor.column}", np.log(1.01)
        elif found.data.encoding.kinds[factor.column] == "date":
            cause = f"Each day later in {name}"
        sizes = np.abs(np.expm1(np.minimum(values * change, 300)) * 100 if response.log else values * change)
        estimate, low, high = (
            f"{rounded(size)}{'%' if response.log else ''}" for size in (sizes[0], *sorted(sizes[1:]))
        )
        direction = "more" if slopes[index] > 0 else "less"
        sentences.append(f"{cause} goes with {estimate} {direction} {response.column} ({low} to {high}).")
    if len(terms) > 1:
        every = "both" if len(terms) == 2 else f"all {len(terms)}"
        count = f"{len(clear)} of the {len(terms)}" if len(clear) < len(terms) else every
        sentences[-1] += f" With the others held fixed, the effect is clear for {count} terms."
    return sentences


def cautions(found: Regression) -> list[str]:
    """Where the intervals promise more than the rows bear out."""
    sentences = [
        f"Do not rely on the interval of {found.data.encoding.names[term]}: outliers are {outlying:,} of the "
        f"{counted(rows, 'row')} where it is not zero."
        for term, outlying, rows, _ in found.fit.rare_terms
    ][:_NAMED_TERMS]
    if _misses_origin(found):
        sentences.append(
            "The rows do not point to the origin, so the errors do not average zero and the intervals are too narrow. "
            "Fit again without --no-intercept."
        )
    return sentences


def differences(found: Regression) -> list[str]:
    """Where least squares lies outside the intervals, and why."""
    fit, names = found.fit, [*found.data.encoding.names, "the intercept"]
    margins = fit.band.margins(found.level) + 1e-8 * np.abs(found.squares) + 1e-300
    gaps = np.abs(found.squares - fit.coefficients) / margins
    # The intercept follows from the slopes, so it is named last.
    differing = sorted(np.flatnonzero(gaps > 1), key=lambda index: (index == len(gaps) - 1, -gaps[index]))
    if not differing or (fit.is_exact and not fit.outliers.any()):
        return [f"Least squares agrees: each of its coefficients lies inside the {percent(found.level)} interval."]
    examples = [
        f"{names[i]} ({rounded(found.squares[i])} against {rounded(fit.coefficients[i])})"
        for i in differing[:_NAMED_TERMS]
    ]
    if len(differing) > _NAMED_TERMS:
        examples.append(counted(len(differing) - _NAMED_TERMS, "other coefficient"))
    where = f"Least squares differs from the {found.method} fit on {listed(examples)}."
    top = differing[0]
    if fit.outliers.any():
        weights = shares_of(as_shares(found.data.weights, found.rows.height) * ~fit.outliers)
        cleaned = Basis.of(found.data.features, weights, intercept=found.has_intercept).least_squares(
            found.data.target, weights
        )
        left = np.abs(cleaned - fit.coefficients) / margins
        if np.linalg.norm(left[differing]) < np.linalg.norm(gaps[differing]) / 2:
            cause = counted(int(fit.outliers.sum()), "outlying row")
            return [f"{where} The cause is {cause}: without them it gives {rounded(cleaned[top])} for {names[top]}."]
    if top == len(gaps) - 1 and (found.location != "auto" or found.method != "entropy"):
        cause = "Its intercept is the mean of the errors, which is not the centre that was asked for here."
    elif _skewness(found):
        cause = "The cause is the long tail of the errors, whose few large values sway least squares."
    elif fit.is_dependent:
        cause = "The cause is that the errors are larger in some regions, which least squares leans towards."
    else:
        cause = "The cause is that the errors are not Gaussian, which leaves least squares less precise."
    return [f"{where} {cause}"]


def outliers(found: Regression) -> list[str]:
    rows, count = found.outliers, found.outliers.height
    if not count:
        return ["No row is an outlier."]
    named = rows.head(_NAMED_ROWS if count <= _NAMED_ROWS else 5).sort("row")
    labels = named["label"] if "label" in named.columns else [None] * named.height
    names = listed(
        [f"{row} ({label[:40]})" if label else str(row) for row, label in zip(named["row"], labels, strict=True)]
    )
    sentence = f"{counted(count, 'row')} of {found.rows.height:,} {'is an outlier' if count == 1 else 'are outliers'}"
    sentence += (
        f": {'row' if count == 1 else 'rows'} {names}."
        if count == named.height
        else f"; the farthest are rows {names}."
    )
    if aside := int(rows["set_aside"].sum()):
        which = "All" if aside == count > 1 else "It" if count == 1 else f"{aside:,} of them"
        sentence += f" {which} also {'has' if aside == 1 else 'have'} extreme features, and had no part in the slopes."
    return [sentence]


def noise(found: Regression) -> list[str]:
    fit, target = found.fit, found.data.response.column
    if fit.is_tied:
        return [
            f"Over 40% of the rows share one value of {target}. The least entropy would come from predicting it "
            "always, so the kernel was widened until the fit is that of least squares."
        ]
    if fit.is_exact and not _misses_origin(found):
        return [f"The fit is exact{' in every other row' if fit.outliers.any() else ''}, to rounding."]
    sentences = []
    if skewness := _skewness(found):
        sentence = f"The errors are skewed, with a long {'upper' if skewness > 0 else 'lower'} tail."
        if found.method == "entropy" and found.location == "auto":
            sentence += " It counts towards the intercept, so that the predictions are means and add up."
        if skewness > 0 and fit.is_dependent and not found.data.response.log and found.data.actual.min() > 0:
            sentence += f" --target 'log({target})' may fit better."
        sentences.append(sentence)
    if fit.is_dependent:
        sentences.append(
            "The level or the spread of the errors changes with the features, which the standard errors allow for. "
            "Logs or powers in --features may straighten the relation."
        )
    return sentences


def accuracy(found: Regression) -> list[str]:
    ours, squares = found.comparison.rows(named=True)
    rows = "On rows held out of the fit" if found.folds else "On the fitted rows"
    sentence = (
        f"{rows}, the median error is {rounded(ours['median_error'])} against least squares' "
        f"{rounded(squares['median_error'])}, and the RMSE {rounded(ours['rmse'])} against {rounded(squares['rmse'])}."
    )
    totals = (
        f"The predictions total {rounded(ours['predicted_total'])} and those of least squares "
        f"{rounded(squares['predicted_total'])}, for an actual {rounded(ours['actual_total'])}."
    )
    uncounted = found.rows.filter(pl.Series(~found.fit.counted))
    shortfall = ours["actual_total"] - ours["predicted_total"]
    if abs(shortfall) > 0.05 * abs(ours["actual_total"]) and found.data.weights is None:
        owed = uncounted.select((pl.col("actual") - pl.col("prediction")).sum()).item()
        if owed / shortfall > 0.5:
            totals += " The gap comes from the outliers, which the fit does not try to predict."
    return [sentence, totals]


def _misses_origin(found: Regression) -> bool:
    """Whether a fit without an intercept needs one: least squares would put it four standard errors from zero."""
    if found.has_intercept:
        return False
    ordinary = found.fit.counted
    features, errors = found.data.features[ordinary], found.rows["residual"].to_numpy()[ordinary]
    weights = np.full(len(errors), 1 / len(errors))
    basis = Basis.of(features, weights)
    coefficients = basis.least_squares(errors, weights)
    before, after = np.mean(errors**2), np.mean(residuals_of(features, errors, coefficients) ** 2)
    rounding = 1e-18 * np.mean(found.data.target**2)
    return bool((before - after) * (len(errors) - basis.rank) > 16 * after + rounding * len(errors))


def _skewness(found: Regression) -> float:
    """Zero unless it is marked. Two unequal humps are lopsided to the fit, but have no long tail to speak of."""
    if not found.fit.is_skewed:
        return 0
    residuals = found.rows["residual"].filter(found.fit.counted)
    skewness = (residuals / found.fit.scale).skew() or 0
    return skewness if abs(skewness) > 0.5 else 0
