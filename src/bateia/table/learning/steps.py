"""The steps between a table and a model, all learnt from the training rows alone."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, require_choice
from bateia.table.formats.problem import Problem
from bateia.table.learning.splits import draw
from bateia.table.learning.stages import MOST_FEATURES, Dense, Stage, run
from bateia.table.preparation import GAP, NUMBER, Binning, Imputation, Preparation, Scaling, fit_preparation

_MOST_BINS = 100
_MOST_KEPT_UNASKED = 20
_MOST_ROWS_TO_SELECT = 20_000
_MOST_CELLS = 100_000_000
_LARGEST_UNSCALED = 1e15


@dataclass(frozen=True, kw_only=True)
class Steps:
    """In the order in which they are taken.

    Attributes
    ----------
    sample, sampling
        Fit to this many of the training rows, or under 1 to this share. `stratified` keeps the target's proportions.
    impute
        What fills a missing number; `drop` leaves out its row instead. A missing category is a category.
    bins, binning
        Cut each column of numbers into this many ranges, of equal counts or of equal widths. 2 binarises it.
    scale
        `z-score` gives mean 0 and deviation 1, `min-max` the range 0 to 1, and `decimal` divides by a power of ten.
    select, keep
        Keep this many features: by their F statistic (`filter`), by recursive elimination around a linear model
        (`wrapper`), or by their importance in a forest (`model`). By default half, and at most 20.
    reduce, components
        Project onto this many principal components or singular vectors. By default, 95% of the variance for
        `pca`, and for `svd` as many as `keep` would be.
    """

    sample: float | None = None
    sampling: Literal["stratified", "simple"] = "stratified"
    impute: Literal[Imputation, "drop"] = "median"
    bins: int | None = None
    binning: Binning = "quantile"
    scale: Scaling = "z-score"
    select: Literal["filter", "wrapper", "model"] | None = None
    keep: int | None = None
    reduce: Literal["pca", "svd"] | None = None
    components: int | None = None

    def __post_init__(self) -> None:
        require_choice(self.sampling, ("stratified", "simple"), "--sampling")
        require_choice(self.impute, (*get_args(Imputation), "drop"), "--impute")
        require_choice(self.binning, get_args(Binning), "--binning")
        require_choice(self.scale, get_args(Scaling), "--scale")
        require_choice(self.select or "filter", ("filter", "wrapper", "model"), "--select")
        require_choice(self.reduce or "pca", ("pca", "svd"), "--reduce")
        if self.sample is not None and not (0 < self.sample < 1 or 10 <= self.sample < np.inf):
            raise InputError(f"--sample cannot be {self.sample:g}. Give 10 rows or more, or a share under 1.")
        if self.bins is not None and not 2 <= self.bins <= _MOST_BINS:
            raise InputError(f"--bins cannot be {self.bins}. Give a number from 2 to {_MOST_BINS}.")
        for option, count in (("--keep", self.keep), ("--components", self.components)):
            if count is not None and count < 1:
                raise InputError(f"{option} cannot be {count}. Give a whole number from 1.")

    def size_of(self, rows: int) -> int:
        """How many of that many training rows are used."""
        sample = self.sample or rows
        return min(max(round(sample * rows if sample < 1 else sample), 2), rows)


class Prepared(NamedTuple):
    """Fitted steps, and what they make of the rows that they were fitted to."""

    preparation: Preparation
    projection: list[Stage]
    features: Floats
    target: Floats | Ints

    def apply(self, cells: Floats) -> Floats:
        features = self.preparation.apply(cells)
        return run(self.projection, features) if self.projection else features

    @property
    def variables(self) -> Ints:
        """A number for each feature, shared by those that are the states of one column."""
        if self.projection:
            return np.arange(self.features.shape[1])
        sources, roles = self.preparation.sources, self.preparation.roles
        return np.asarray(2 * sources + ((roles == GAP) & np.isin(sources, sources[roles == NUMBER])))


def prepare(problem: Problem, rows: Ints, steps: Steps, seed: int) -> Prepared:
    rng = np.random.default_rng(seed)
    if steps.sample:
        rows = rows[
            draw(problem.target[rows], steps.size_of(len(rows)), rng, stratified=steps.sampling == "stratified")
        ]
    cells, target = problem.cells if len(rows) == len(problem.cells) else problem.cells[rows], problem.target[rows]
    impute = "median" if steps.impute == "drop" else steps.impute
    preparation = fit_preparation(
        cells, problem.encoding.is_category, impute=impute, scale=steps.scale, bins=steps.bins, binning=steps.binning
    )
    _check_size(len(rows), len(preparation.sources))
    features = preparation.apply(cells)
    if steps.scale == "none" and np.abs(features).max(initial=0) > _LARGEST_UNSCALED:
        raise InputError("With --scale none, values must be under 1e15. Choose another scaling.")
    if (steps.select or steps.keep) and features.shape[1] > 1 and np.ptp(target):
        sampled = draw(target, _MOST_ROWS_TO_SELECT, rng)
        count = min(steps.keep or _usual_count(features), features.shape[1])
        kept = select(features[sampled], target[sampled], steps.select or "filter", count, seed)
        preparation, features = preparation.keeping(kept), features[:, kept]
    if (steps.reduce or steps.components) and features.shape[1] > 1:
        projection = _projection(features, steps, seed)
        return Prepared(preparation, [projection], projection(features), target)
    return Prepared(preparation, [], features, target)


def select(features: Floats, target: Floats | Ints, method: str, count: int, seed: int) -> Ints:
    """The best `count` features, in their own order."""
    from sklearn import ensemble, feature_selection, linear_model, preprocessing

    is_classes = target.dtype.kind != "f"
    if method == "wrapper":
        model = linear_model.RidgeClassifier() if is_classes else linear_model.Ridge()
        elimination = feature_selection.RFE(model, n_features_to_select=count, step=0.05)
        merits = -elimination.fit(preprocessing.scale(features), target).ranking_
    elif method == "model":
        kind = ensemble.RandomForestClassifier if is_classes else ensemble.RandomForestRegressor
        settings: dict[str, Any] = {"max_features": "sqrt", "max_leaf_nodes": 64, "random_state": seed % 2**32}
        merits = kind(50, **settings).fit(features, target).feature_importances_
    else:
        test = feature_selection.f_classif if is_classes else feature_selection.f_regression
        merits = np.nan_to_num(test(features, target)[0])
    return np.sort(np.argsort(-merits, kind="stable")[:count])


def _projection(features: Floats, steps: Steps, seed: int) -> Dense:
    from sklearn.decomposition import PCA, TruncatedSVD

    count = steps.components and min(steps.components, *features.shape)
    if steps.reduce == "svd":
        count = count or min(_usual_count(features), len(features))
        axes = TruncatedSVD(count, random_state=seed % 2**32).fit(features).components_.T
        return Dense(axes, np.zeros(axes.shape[1]))
    fitted = PCA(count or 0.95, random_state=seed % 2**32).fit(features)
    return Dense(fitted.components_.T, -fitted.mean_ @ fitted.components_.T)


def _usual_count(features: Floats) -> int:
    return min(-(-int(features.shape[1]) // 2), _MOST_KEPT_UNASKED)


def _check_size(rows: int, width: int) -> None:
    if width > MOST_FEATURES or rows * width > _MOST_CELLS:
        raise InputError(
            f"{rows:,} rows by {width:,} features is over the limit of {MOST_FEATURES:,} features or "
            f"{_MOST_CELLS:,} cells; each category and bin is a feature. See --exclude and --sample."
        )
