"""The verbs that fit a model to a table, or use one."""

import sys
from dataclasses import asdict
from typing import Annotated, Literal

from cyclopts import Parameter

from bateia import table
from bateia.cli.common import FileLayout, InputFile, Output, deliver
from bateia.cli.table.options import Columns, app


@app.command(sort_key=0)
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
    if output and output.out:
        print(f"Model, for `bateia table predict`: {output.out}", file=sys.stderr)
    else:
        print("\nAdd --out FOLDER to save the report and the model.", file=sys.stderr)


@app.command(sort_key=1)
def predict(
    model: str,
    file: InputFile,
    /,
    *,
    level: float = 0.95,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Add a saved model's prediction, with its interval, to each row.

    Parameters
    ----------
    model
        The folder that `regress --out` wrote, or the model.json in it.
    file
        A table with the columns that the model uses, or - for standard input.
    level
        The chance that an interval holds its row's actual value.
    """
    deliver(lambda: table.findings.predict(model, file, level=level, **asdict(layout or FileLayout())), output)
