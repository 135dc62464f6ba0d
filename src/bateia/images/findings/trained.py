"""The report of a training run."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bateia.core.errors import quoted
from bateia.core.words import counted, listed, percent
from bateia.images import hardware, scores, training
from bateia.images.backbones import Backbone
from bateia.images.description import describe
from bateia.images.findings import charts
from bateia.images.findings.omissions import with_skipped
from bateia.images.findings.pictures import COLUMNS, drawable, first_layer, sheet
from bateia.images.formats.reading import Data
from bateia.images.formats.saved import model_files
from bateia.images.frames import FULL_WHITE
from bateia.images.training import Training
from bateia.report import Findings, Listing, Picture, Section

_MISTAKES_SHOWN = 2 * COLUMNS
_TUNED = {"head": "a linear head on its frozen features", "last": "its last blocks tuned", "all": "all of it tuned"}


def train(data: Data, model: str | os.PathLike[str] | Sequence[str] | None = None, **settings: Any) -> Findings:
    """Train as `bateia.images.train` does, and report. The saved folder is also the model."""
    result = training.train(data, model, **settings)
    best, split = result.best, result.split
    images, layers = best.pixels.images, describe(best.classifier)
    curves = pl.concat(run.curve.select(pl.lit(run.name).alias("run"), pl.all()) for run in result.runs)
    findings = Findings(
        title=f"Image classifier: {images.name}",
        sentences=["There are no test images, so the accuracy on new images is unknown."],
        tables={"classes": result.scores, "runs": _runs(result), "curves": curves, "split": _sides(result)},
        figures={
            "test_accuracy": result.test_accuracy,
            "train_seconds": best.seconds,
            "validation_accuracy": best.curve[-1, "validation_accuracy"],
            "model": best.classifier.network.body.title,
            "optimiser": best.recipe.optimiser,
            "epochs": best.pace.epochs,
            "parameters": int(layers["parameters"].sum()),
            "train_images": len(split.training),
            "validation_images": len(split.validation),
            "test_images": len(split.test),
            "device": best.classifier.network.device.type,
            "processes": hardware.processes()[1],
        },
        highlights={
            "Classes": f"{len(split.classes):,}",
            "Training images": f"{len(split.training):,}",
            "Training time": f"{best.seconds:,.1f} s",
        },
        sections=[
            charts.learning_curves({run.name: run.curve for run in result.runs}),
            *first_layer(best.classifier, best.pixels.values[split.training[0]]),
            Listing("Layers", "Shapes are height × width × channels.", layers),
        ],
        assumptions=[*images.notes, *_method(result), *split.notes],
        attachments=model_files(best.classifier),
    )
    if len(split.test):
        findings = _with_duplicates(_with_test(findings, result), result)
    if len(result.runs) > 1:
        findings = _with_comparison(findings, result)
    return with_skipped(findings, best.pixels.skipped(split.left_out))


def _method(result: Training) -> list[str]:
    best = result.best
    body, frame, pace = best.classifier.network.body, best.classifier.frame, best.pace
    model = f"{body.title}, with {_TUNED[best.recipe.tune]}" if isinstance(body, Backbone) else body.title
    augmented = f", augmented by {listed(best.augmentations)}" if best.augmentations else ""
    attacked = f", against attacks of strength {best.recipe.adversarial:g}" if best.recipe.adversarial else ""
    fit = "cropped about their centre" if frame.fit == "crop" else "scaled"
    deep = f" In 16-bit images, {frame.white:,} is white." if frame.white < FULL_WHITE else ""
    return [
        f"Model: {model}. Images were {fit} to {frame}.{deep}",
        f"Training: {counted(pace.epochs, 'epoch')} of {best.recipe.optimiser} in batches of {pace.batch_size}, at a "
        f"{best.recipe.schedule} rate of {pace.rate:g}{augmented}{attacked}, with seed {best.recipe.seed}.",
    ]


def _runs(result: Training) -> pl.DataFrame:
    hits = np.array([(run.verdicts.labels == result.truth).sum() for run in result.runs])
    columns = {
        "model": [run.classifier.network.body.title for run in result.runs],
        "optimiser": [run.recipe.optimiser for run in result.runs],
        "saved": [run is result.best for run in result.runs],
        "epochs": [run.pace.epochs for run in result.runs],
        "train_seconds": [run.seconds for run in result.runs],
        "validation_accuracy": pl.Series(
            [run.curve[-1, "validation_accuracy"] for run in result.runs], dtype=pl.Float64
        ),
    }
    return pl.DataFrame(columns | scores.with_interval("test_accuracy", hits, np.full(len(hits), len(result.truth))))


def _sides(result: Training) -> pl.DataFrame:
    split, index = result.split, result.best.pixels.images.index
    sides = {"train": split.training, "validation": split.validation, "test": split.test}
    return pl.concat(index[rows].select("path", "label", split=pl.lit(side)) for side, rows in sides.items())


def _with_test(findings: Findings, result: Training) -> Findings:
    split, verdicts, by_class = result.split, result.best.verdicts, findings.table
    is_right = verdicts.labels == result.truth
    accuracy, low, high = findings.tables["runs"].filter("saved").select(pl.col("^test_accuracy.*$")).row(0)
    bins = scores.calibration(verdicts.probabilities, is_right)
    gap = scores.calibration_error(bins)
    commonest = float(np.mean(result.truth == split.counts(split.training).argmax()))
    sentences = [
        f"Accuracy: {accuracy:.2%} of {counted(len(is_right), 'test image')} are classified rightly (95% interval "
        f"{low:.1%} to {high:.1%}). Always naming the largest class would score {percent(commonest)}.",
        *_weak_points(result),
        f"Calibration: the probabilities differ from the share that is right by {100 * gap:.1f} points on average.",
    ]
    predictions = result.best.pixels.images.index[split.test].select(
        "path",
        "label",
        predicted=pl.Series(split.classes).gather(verdicts.labels),
        probability=verdicts.probabilities,
        unfamiliar=verdicts.unfamiliar,
    )
    sections = [
        charts.class_chart(by_class),
        charts.confusion_chart(split.classes, result.confusion),
        *_mistakes(result, predictions),
        charts.calibration_chart(bins),
        Listing("Classes", "Low and high bound the 95% intervals.", by_class),
    ]
    confusion = predictions.group_by("label", "predicted").len("images").sort("label", "predicted")
    return replace(
        findings,
        sentences=sentences,
        tables={**findings.tables, "test_predictions": predictions, "confusion": confusion, "calibration": bins},
        figures={
            **findings.figures,
            "test_accuracy_low": low,
            "test_accuracy_high": high,
            "balanced_accuracy": float(np.mean(by_class["recall"].drop_nulls().to_numpy())),
            "calibration_error": gap,
        },
        highlights={"Test accuracy": f"{accuracy:.2%}", "Test images": f"{len(is_right):,}", **findings.highlights},
        sections=[*sections, *findings.sections],
    )


def _weak_points(result: Training) -> list[str]:
    classes, matrix = result.split.classes, result.confusion
    mistakes = matrix - np.diag(matrix.diagonal())
    if not mistakes.any():
        return []
    weakest = result.scores.drop_nulls("recall").sort("recall", maintain_order=True).row(0, named=True)
    true, predicted = np.unravel_index(mistakes.argmax(), mistakes.shape)
    return [
        f"Weakest class: {weakest['recall']:.1%} of {quoted(weakest['class'])} is found "
        f"({weakest['recall_low']:.1%} to {weakest['recall_high']:.1%}). The commonest mistake is "
        f"{quoted(classes[true])} taken for {quoted(classes[predicted])}, {counted(int(mistakes.max()), 'time')}."
    ]


def _mistakes(result: Training, predictions: pl.DataFrame) -> list[Section]:
    verdicts, classes = result.best.verdicts, result.split.classes
    wrong = np.flatnonzero(verdicts.labels != result.truth)
    worst = wrong[np.argsort(-verdicts.probabilities[wrong], kind="stable")[:_MISTAKES_SHOWN]]
    if not len(worst):
        return []
    captions = [
        f"{number}. is {drawable(classes, result.truth[place])}\n"
        f"{verdicts.probabilities[place]:.0%} {drawable(classes, verdicts.labels[place])}"
        for number, place in enumerate(worst, 1)
    ]
    picture = sheet(list(result.best.pixels.values[result.split.test[worst]]), captions)
    return [
        Picture("Most confident mistakes", "As the model saw them. Some may be labelled wrongly.", picture),
        Listing("Their files", "In the order of the pictures.", predictions[worst].with_row_index("picture", 1)),
    ]


def _with_duplicates(findings: Findings, result: Training) -> Findings:
    split, pixels = result.split, result.best.pixels
    index, leaks = pixels.images.index, split.leaks
    table = pl.concat(
        [
            index[rows].select(pl.col("path", "label").name.prefix(f"{side}_"))
            for side, rows in (("train", leaks[:, 0]), ("test", leaks[:, 1]))
        ],
        how="horizontal",
    )
    sentences = ["Duplicates: no test image has a near-duplicate among the training images."]
    sections: list[Section] = []
    if len(leaks):
        is_right = (result.best.verdicts.labels == result.truth)[~np.isin(split.test, leaks[:, 1])]
        rest = f"Without them, accuracy is {is_right.mean():.2%}." if len(is_right) else "That is all of them."
        sentences = [f"Duplicates: the training images nearly repeat {counted(len(leaks), 'test image')}. {rest}"]
        shown = leaks[:COLUMNS]
        picture = sheet(list(pixels.values[shown.T.ravel()]), columns=len(shown))
        sections = [
            Picture("Near-duplicates in train and test", "Training images above, their test twins below.", picture),
            Listing("Their files", "These test images flatter the model.", table.head(200)),
        ]
    groups = index["group"]
    if shared := len(set(groups.gather(split.training).drop_nulls()) & set(groups.gather(split.test))):
        sentences.append(
            f"Groups: the given split has {counted(shared, 'group')} in both train and test, which flatters the model."
        )
    return replace(
        findings,
        sentences=[*findings.sentences, *sentences],
        tables={**findings.tables, "duplicates": table},
        figures={**findings.figures, "duplicated_test_images": len(leaks)},
        sections=[*findings.sections, *sections],
    )


def _with_comparison(findings: Findings, result: Training) -> Findings:
    runs = findings.tables["runs"]
    tested = [
        f"{run.name} {accuracy:.2%}"
        for run, accuracy in zip(result.runs, runs["test_accuracy"], strict=True)
        if accuracy is not None
    ]
    reason = "did best on the validation images" if len(result.split.validation) else "came first, with none validated"
    sentence = (
        f"Comparison: of {len(result.runs)} runs, {result.best.name} {reason}, and is the one saved and reported."
    )
    if tested:
        sentence += f" Test accuracies: {listed(tested)}."
    listing = Listing("Runs compared", "All had the same split. Test images had no part in the choice.", runs)
    return replace(findings, sentences=[sentence, *findings.sentences], sections=[listing, *findings.sections])
