"""The verbs that fit a model to a table, or use one."""

from dataclasses import asdict
from typing import Annotated, Literal

from cyclopts import Parameter

from bateia import table
from bateia.cli.common import FileLayout, InputFile, Output, deliver, say_where_the_model_is
from bateia.cli.table.options import Columns, Evaluation, Steps, WholeColumns, app


@app.command(sort_key=4)
def regress(
    file: InputFile,
    /,
    *,
    target: str,
    model: Literal["entropy", "correntropy"] = "entropy",
    intercept: Annotated[bool, Parameter(negative="--no-intercept")] = True,
    bandwidth: float | None = None,
    location: Literal["auto", "mean", "median", "mode"] = "auto",
    level: float = 0.95,
    folds: int = 5,
    seed: int = 0,
    columns: Columns | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Explain a column by the others, unswayed by outliers, with least squares beside it.

    Parameters
    ----------
    file
        A table, or - for standard input. With --out, the report and the model are saved.
    target
        The column to explain, by name or position from 1, or log(column).
    model
        Minimum error entropy, or maximum correntropy.
    intercept
        Whether the model has an intercept.
    bandwidth
        The kernel width, in the units of the target. By default, the one that makes the slopes most precise.
    location
        Which centre of the errors is the intercept. By default their mean: with a skewed tail, but without outliers.
    level
        The confidence of the intervals.
    folds
        The folds of the cross-validation, or 0 for none.
    seed
        The seed of the folds and of the subsamples.
    """
    deliver(
        lambda: table.findings.regress(
            file,
            target,
            model=model,
            intercept=intercept,
            bandwidth=bandwidth,
            location=location,
            level=level,
            folds=folds,
            seed=seed,
            **asdict(columns or Columns()),
            **asdict(layout or FileLayout()),
        ),
        output,
    )
    say_where_the_model_is("table", output)


@app.command(sort_key=5)
def compare(
    file: InputFile,
    /,
    *,
    target: str,
    task: Literal["classes", "numbers"] | None = None,
    models: list[str] | None = None,
    seed: int = 0,
    columns: WholeColumns | None = None,
    evaluation: Evaluation | None = None,
    steps: Steps | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Find the model that best predicts a column, test it on new rows, and explain it.

    Parameters
    ----------
    file
        A table, or - for standard input. With --out, the report and the winning model are saved.
    target
        The column to predict, by name or position from 1.
    task
        By default, classes for texts, for two values and for up to ten whole numbers.
    models
        With commas between; by default, all. For classes: logistic, tree, forest, adaboost, boosting, svm, mlp,
        bayesian-network. For numbers: least-squares, least-absolute, entropy, bayesian-linear, tree, boosting, mlp.
    seed
        The seed of the folds, the samples and the models.
    """
    groups = columns or WholeColumns(), evaluation or Evaluation(), steps or Steps(), layout or FileLayout()
    options = {name: value for group in groups for name, value in asdict(group).items()}
    deliver(lambda: table.findings.compare(file, target, task=task, models=models, seed=seed, **options), output)
    say_where_the_model_is("table", output)


@app.command(sort_key=6)
def predict(
    model: str,
    file: InputFile,
    /,
    *,
    level: float = 0.95,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Add a saved model's prediction, with its interval or the chance of each class, to each row.

    Parameters
    ----------
    model
        The folder that `regress --out` or `compare --out` wrote, or the model.json in it.
    file
        A table with the columns that the model uses, or - for standard input.
    level
        The chance that an interval holds its row's actual value.
    """
    deliver(lambda: table.findings.predict(model, file, level=level, **asdict(layout or FileLayout())), output)
