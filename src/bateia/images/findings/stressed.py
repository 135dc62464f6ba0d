"""The report of a stress test."""

import os
from typing import Any

import numpy as np
import polars as pl

from bateia.core.words import percent
from bateia.images import robustness
from bateia.images.classifier import Classifier
from bateia.images.findings.charts import stress_chart
from bateia.images.findings.omissions import with_skipped
from bateia.images.findings.pictures import drawable, sheet
from bateia.images.formats.reading import Data
from bateia.images.robustness import Stress, Trial
from bateia.report import Findings, Listing, Picture

_SURE = 0.99


def stress(model: str | os.PathLike[str] | Classifier, data: Data, **settings: Any) -> Findings:
    """Test as `bateia.images.stress` does, and report."""
    result = robustness.stress(model, data, **settings)
    table, fooling, classes = result.table, result.fooling.verdicts, result.classifier.classes
    clean, negative = table[0, "accuracy"], table[1, "accuracy"]
    made = pl.DataFrame(
        {
            "made_for": classes[: len(fooling.labels)],
            "label": [classes[number] for number in fooling.labels],
            "probability": fooling.probabilities,
            "unfamiliar": fooling.unfamiliar,
        }
    )
    sure = made.filter(pl.col("probability") >= _SURE)
    noise, attack = (_turning_point(table, test, clean) for test in ("noise", "pgd"))
    sentences = [
        f"Attacks: accuracy goes from {percent(clean)} to {percent(attack['accuracy'])} when PGD may change each pixel "
        f"by {percent(attack['strength'])} of its range. "
        f"`train --adversarial {attack['strength']:g}` trains against that.",
        f"Noise: accuracy is {percent(noise['accuracy'])} under Gaussian noise of deviation {noise['strength']:g}.",
        f"Negatives: accuracy is {percent(negative)} on inverted images, and {percent(table[1, 'flagged'])} of them "
        "are flagged as unfamiliar.",
        f"Fooling: {sure.height} of {made.height} images made from noise get a class with a probability of 99% or "
        f"more, and {sure['unfamiliar'].sum()} of those are flagged as unfamiliar.",
    ]
    shown = [("clean", None), ("negative", None), ("noise", noise["strength"])]
    shown += [("fgsm", attack["strength"]), ("pgd", attack["strength"])]
    findings = Findings(
        title=f"Stress test: {result.classifier.network.body.title} on {result.name}",
        sentences=sentences,
        tables={"stress": table, "fooling": made},
        figures={"clean_accuracy": clean, "negative_accuracy": negative, "images": len(result.truth)},
        highlights={
            "Images": f"{len(result.truth):,}",
            "Unchanged": percent(clean),
            "Negatives": percent(negative),
            f"Noise of {noise['strength']:g}": percent(noise["accuracy"]),
            f"PGD of {attack['strength']:g}": percent(attack["accuracy"]),
        },
        sections=[
            stress_chart(table),
            _examples(result, [trial for trial in result.trials if (trial.test, trial.strength) in shown]),
            Picture(
                "Images that fool the model",
                "Each began as noise, and was moved towards one class.",
                sheet(list(result.fooling.examples), _captions(result.fooling, classes), columns=10, tile=100),
            ),
            Listing("All tests", "Flagged is the share that `predict` would call unfamiliar.", table),
        ],
        assumptions=[*result.notes, "An attack that fails proves nothing: a stronger one may succeed."],
    )
    return with_skipped(findings, result.skipped)


def _turning_point(table: pl.DataFrame, test: str, clean: float) -> dict[str, Any]:
    """The weakest strength that halves the accuracy, or else the strongest tried."""
    rows = table.filter(pl.col("test") == test).to_dicts()
    return next((row for row in rows if row["accuracy"] <= clean / 2), rows[-1])


def _examples(result: Stress, trials: list[Trial]) -> Picture:
    captions = [
        f"{trial.test} {trial.strength or ''}\n{caption}"
        for trial in trials
        for caption in _captions(trial, result.classifier.classes)
    ]
    tiles = list(np.concatenate([trial.examples for trial in trials]))
    note = "The same images under each test, with the model's answer."
    return Picture("What the model saw", note, sheet(tiles, captions, columns=len(trials[0].examples)))


def _captions(trial: Trial, classes: list[str]) -> list[str]:
    answers = zip(trial.verdicts.probabilities[: len(trial.examples)], trial.verdicts.labels, strict=False)
    return [f"{probability:.0%} {drawable(classes, label)}" for probability, label in answers]
