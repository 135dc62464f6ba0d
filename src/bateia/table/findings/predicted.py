"""The `predict` verb."""

from typing import Unpack

import polars as pl

from bateia.core.words import counted, listed, percent, rounded
from bateia.files import FileOptions, Source
from bateia.report import Findings, Listing
from bateia.table.formats.encoding import respelled
from bateia.table.formats.roles import without_missing_words
from bateia.table.prediction import ModelSource, Predicted, predict_rows
from bateia.table.saved import BOUNDED
from bateia.table.validation import errors_of


def predict(model: ModelSource, source: Source, *, level: float = 0.95, **options: Unpack[FileOptions]) -> Findings:
    """The rows with their predictions and, if they hold the target too, how good those are. See `table.predict`."""
    found = predict_rows(model, source, level, options)
    target, predictions = found.model.target, found.rows["prediction"]
    if found.model.classes:
        return _classified(found)
    total = float(predictions.sum())
    words = [
        f"Predicted {target} for {predictions.count():,} of {counted(len(predictions), 'row')}, "
        f"with {percent(level)} prediction intervals. The predictions total {rounded(total)}.",
        *found.gaps,
    ]
    figures: dict[str, float] = {"rows": len(predictions), "predicted_rows": predictions.count()}
    if (known := _with_actual(found)).height and not found.model.aggregation:
        errors = errors_of(known["prediction"].to_numpy(), known["actual"].to_numpy())
        covered = known.select(pl.col("actual").is_between("prediction_low", "prediction_high").mean()).item() or 0
        words.append(
            f"On the {counted(known.height, 'row')} where {target} is known, the median error is "
            f"{rounded(errors.median_error)}, the RMSE is {rounded(errors.rmse)}, "
            f"and the intervals hold {percent(covered)}."
        )
        figures |= {**errors._asdict(), "coverage": covered}
    return Findings(
        title=f"Predictions of {target}: {found.table.origin.title}",
        sentences=words,
        tables={"predictions": found.rows},
        figures=figures,
        highlights={"Rows": f"{len(predictions):,}", "Predicted": f"{predictions.count():,}", "Total": rounded(total)},
        sections=[Listing("Predictions", "Each row with its prediction and interval.", found.rows)],
        assumptions=found.notes,
    )


def _classified(found: Predicted) -> Findings:
    model, picks = found.model, found.rows["prediction"].cast(pl.String)
    counts = picks.drop_nulls().value_counts().sort("count", "prediction", descending=[True, False])
    commonest = listed([f"{name} ({count:,})" for name, count in counts.head(5).iter_rows()])
    words = [f"Predicted {model.target} for {counted(picks.count(), 'row')}, most often {commonest}.", *found.gaps]
    figures: dict[str, float] = {"rows": len(picks), "predicted_rows": picks.count()}
    if (column := model.encoding.find(found.table, model.target)) and not model.aggregation:
        actual = without_missing_words(found.table, [column])[0].text(column)
        hits = (respelled(actual, list(model.classes)) == picks).fill_null(False).filter(actual.is_not_null())
        if hits.any():
            figures["accuracy"] = int(hits.sum()) / len(hits)
            known = f"the {counted(len(hits), 'row')} where {model.target} is known"
            words.append(f"It is right on {percent(figures['accuracy'])} of {known}.")
            words.append("That is a fair score only if the model was not fitted to these rows.")
    return Findings(
        title=f"Predictions of {model.target}: {found.table.origin.title}",
        sentences=words,
        tables={"predictions": found.rows},
        figures=figures,
        highlights={"Rows": f"{len(picks):,}", "Model": model.name},
        sections=[Listing("Predictions", "Each row with its likeliest class and the chance of each.", found.rows)],
        assumptions=found.notes,
    )


def _with_actual(found: Predicted) -> pl.DataFrame:
    """The predicted rows whose target is known."""
    if found.actual is None:
        return pl.DataFrame()
    return found.rows.select(BOUNDED).with_columns(actual=found.actual).drop_nulls(["actual", "prediction"])
