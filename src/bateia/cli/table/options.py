"""`bateia table`, and the options that its verbs share."""

from dataclasses import dataclass
from typing import Literal

from cyclopts import App, Parameter

app = App(name="table")


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class Columns:
    features: list[str] | None = None
    """Columns and terms with commas between, such as `age,age^2,log(income),age:region`. A `.` stands for every
    usable column, which is the default."""
    exclude: list[str] | None = None
    """Columns to leave out."""
    categories: list[str] | None = None
    """Columns of numbers to treat as categories. Columns of text always are."""
    label: str | None = None
    """The column that names the rows."""
    weights: str | None = None
    """A column of relative weights."""


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class WholeColumns:
    features: list[str] | None = None
    """The columns to use, with commas between. A `.` stands for every usable column, which is the default."""
    exclude: list[str] | None = None
    """Columns to leave out."""
    categories: list[str] | None = None
    """Columns of numbers to treat as categories. Columns of text always are."""


@Parameter(name="*", group="Evaluation")
@dataclass(frozen=True, kw_only=True)
class Evaluation:
    group: str | None = None
    """A column whose rows stay in one fold, such as a player. By default repeated entities are found; `none` turns
    that off."""
    time: str | None = None
    """A column of dates or numbers. Models are then tested only on later rows."""
    validation: Literal["k-fold", "hold-out"] | None = None
    """By default k-fold, and past 200,000 rows one training and one validation set."""
    folds: int | None = None
    """The folds of k-fold validation. By default up to 5: on a large table they stop once the choice is settled."""
    test_share: float = 0.2
    """The share of rows kept for the winner's test, and in a hold-out that for validation too."""
    rank_by: str | None = None
    """For classes accuracy, f1, auc or log_loss; for numbers rmse, mae or mape. By default, the first."""
    thorough: bool = False
    """Run every model on every fold, even when it can no longer win."""


@Parameter(name="*", group="Steps")
@dataclass(frozen=True, kw_only=True)
class Steps:
    aggregate: str | None = None
    """First make one row of all that share this column's value."""
    summary: Literal["mean", "sum", "median", "min", "max"] = "mean"
    """How --aggregate joins numbers. Categories take their commonest value."""
    sample: float | None = None
    """Fit to this many of the training rows, or under 1 to this share."""
    sampling: Literal["stratified", "simple"] = "stratified"
    """Whether the sample keeps the proportions of the target."""
    impute: Literal["median", "mean", "mode", "drop"] = "median"
    """What fills a missing number, or drop to leave out incomplete rows."""
    bins: int | None = None
    """Discretise each column of numbers into this many ranges. 2 binarises it."""
    binning: Literal["quantile", "uniform"] = "quantile"
    """Whether those ranges have equal counts or equal widths."""
    scale: Literal["z-score", "min-max", "decimal", "none"] = "z-score"
    """How numbers are scaled."""
    select: Literal["filter", "wrapper", "model"] | None = None
    """Select features by their F statistic, by recursive elimination, or by a forest's importances."""
    keep: int | None = None
    """How many features to select. By default half, and at most 20."""
    reduce: Literal["pca", "svd"] | None = None
    """Project the features onto fewer components."""
    components: int | None = None
    """How many. By default 95% of the variance for pca, and half or at most 20 for svd."""
