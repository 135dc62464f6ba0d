"""The `regress` verb."""

from typing import Any

from bateia.core import progress
from bateia.core.words import counted, percent, rounded
from bateia.files import Source
from bateia.report import Findings, Listing, Section
from bateia.table import regression
from bateia.table.findings import charts, sentences
from bateia.table.regression import Regression


def regress(source: Source, target: str | int, **options: Any) -> Findings:
    """What explains a column, which rows do not fit, and where least squares says otherwise.

    The options are those of `table.regress`. Saving the findings also saves the model.
    """
    found = regression.regress(source, target, **options)
    progress.update("Drawing")
    fit, data = found.fit, found.data
    words = [
        *sentences.effects(found),
        *sentences.cautions(found),
        *sentences.differences(found),
        *sentences.outliers(found),
        *sentences.noise(found),
        *sentences.accuracy(found),
    ]
    if left_out := data.rows_read - found.rows.height:
        words.append(f"{counted(left_out, 'row')} of {data.rows_read:,} could not be used, as noted below.")
    ours, squares = found.comparison.drop("model").rows(named=True)
    return Findings(
        title=f"Regression of {data.response.name}: {data.name}",
        sentences=words,
        tables={"coefficients": found.coefficients, "comparison": found.comparison, "outliers": found.outliers},
        figures={
            "model": found.method,
            "target": data.response.name,
            "rows": found.rows.height,
            "rows_left_out": left_out,
            "outliers": found.outliers.height,
            "bandwidth": fit.bandwidth,
            "order": fit.order,
            "scale": fit.scale,
            "folds": found.folds,
            **ours,
            **{f"least_squares_{name}": value for name, value in squares.items() if name != "actual_total"},
        },
        highlights={
            "Rows": f"{found.rows.height:,}",
            "Terms": f"{len(data.encoding.terms):,}",
            "Outliers": f"{found.outliers.height:,}",
            "Median error": rounded(ours["median_error"]),
            "By least squares": rounded(squares["median_error"]),
        },
        sections=_sections(found),
        assumptions=[*found.notes, *_method(found)],
        attachments=found.model.contents(),
    )


def _sections(found: Regression) -> list[Section]:
    tested = f"From {found.folds}-fold cross-validation" if found.folds else "On the fitted rows"
    sections: list[Section] = [
        charts.coefficient_chart(found),
        Listing(
            "Coefficients", f"In the columns' own units, with {percent(found.level)} intervals.", found.coefficients
        ),
        charts.fit_chart(found),
        Listing("Accuracy", f"{tested}, in the units of {found.data.response.column}.", found.comparison),
        charts.error_chart(found),
    ]
    if len(found.fit.trials) > 2:
        sections.append(charts.bandwidth_chart(found))
    if found.outliers.height:
        note = "Farthest first. A row is set aside when its features are extreme too, so that it could tilt the fit."
        sections.append(Listing("Outlying rows", note, found.outliers.head(200)))
    return sections


def _method(found: Regression) -> list[str]:
    fit = found.fit
    criterion = f"minimises Rényi's entropy of order {fit.order:g}" if fit.order else "maximises correntropy"
    notes = [f"The fit {criterion} at a bandwidth of {rounded(fit.bandwidth)}. Intervals are {percent(found.level)}."]
    if found.data.response.log:
        notes.append(f"A prediction is exp(fit) × {rounded(found.model.smearing)}, which makes it a mean.")
    if not fit.converged:
        notes.append(f"The solver had not converged after {fit.steps:,} steps, so the coefficients are rough.")
    return notes
