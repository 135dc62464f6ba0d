"""Train one classifier, or several on the same split."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bateia.core.lists import items_of
from bateia.images import hardware, scores
from bateia.images.assembly import assemble, with_new_head
from bateia.images.classifier import Classifier, Verdicts
from bateia.images.dataset import Pixels
from bateia.images.fitting import Fitting
from bateia.images.formats.checkpoints import mark_finished
from bateia.images.formats.reading import Data, read
from bateia.images.frames import Frame
from bateia.images.loop import Pace
from bateia.images.notation import PRESETS
from bateia.images.recipe import Recipe
from bateia.images.splitting import Split, classes_of, split
from bateia.images.storage import Array


@dataclass(frozen=True)
class Run:
    """One model trained by one optimiser, with its verdicts on the test images."""

    recipe: Recipe
    pace: Pace
    augmentations: list[str]
    classifier: Classifier
    curve: pl.DataFrame
    seconds: float
    pixels: Pixels
    verdicts: Verdicts

    @property
    def name(self) -> str:
        return f"{self.classifier.network.body.title} by {self.recipe.optimiser}"


@dataclass(frozen=True, repr=False)
class Training:
    """The outcome of `train`. Where several runs were compared, its classifier and scores are those of `best`."""

    split: Split
    runs: list[Run]

    def __repr__(self) -> str:
        return f"<Training {self.best.name}: test accuracy {self.test_accuracy}>"

    @property
    def best(self) -> Run:
        """The run with the highest validation accuracy, then the lowest validation loss."""
        return max(
            self.runs,
            key=lambda run: (run.curve[-1, "validation_accuracy"] or 0, -(run.curve[-1, "validation_loss"] or 0)),
        )

    @property
    def classifier(self) -> Classifier:
        return self.best.classifier

    @property
    def truth(self) -> Array:
        return self.split.labels[self.split.test]

    @property
    def test_accuracy(self) -> float | None:
        return float(np.mean(self.best.verdicts.labels == self.truth)) if len(self.truth) else None

    @property
    def confusion(self) -> Array:
        return scores.confusion(self.truth, self.best.verdicts.labels, len(self.split.classes))

    @property
    def scores(self) -> pl.DataFrame:
        """A row per class: recall and precision on the test images with their 95% intervals, and F1."""
        return scores.class_scores(self.split.classes, self.split.counts(self.split.training), self.confusion)


def train(
    data: Data,
    model: str | os.PathLike[str] | Sequence[str] | None = None,
    *,
    optimiser: str | Sequence[str] = "adam",
    checkpoints: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Training:
    """Train a classifier and test it on images that had no part in any choice.

    Parameters
    ----------
    data
        Anything that `read` takes, or its result.
    model
        `softmax`, `mlp`, `cnn`, `fast`, layers, a hub name or a folder. By default `fast` for images of up to 64
        pixels a side, and DINOv2 with a linear head for larger ones. Several models or optimisers are compared.
    checkpoints
        A folder in which progress is saved. The same call then resumes, and ends with the same result.
    settings
        The other fields of `Recipe`.
    """
    models = [os.fspath(model)] if isinstance(model, str | os.PathLike) else list(model or [])
    recipes = [
        Recipe(model=one_model, optimiser=one_optimiser, **settings)
        for one_model in _each_model(models) or [None]
        for one_optimiser in dict.fromkeys(map(str.lower, items_of(optimiser) or ["adam"]))
    ]
    images = read(data)
    listed_classes = len(classes_of(images))
    form = images.usual_form()
    # All are built before any is trained, so that a mistake in the last is not found an hour later.
    networks = [assemble(recipe, form, listed_classes) for recipe in recipes]
    decoded = {frame: images.pixels(frame) for frame in dict.fromkeys(frame for _, frame in networks)}
    sides = split(next(iter(decoded.values())), recipes[0].test_share, recipes[0].seed)

    runs, written = [], []
    caches: dict[tuple[str | None, Frame], Array | None] = {}
    folder = Path(checkpoints) if checkpoints else None
    for recipe, (network, frame) in zip(recipes, networks, strict=True):
        if len(sides.classes) < listed_classes:
            with hardware.seeded(recipe.seed):
                with_new_head(network, len(sides.classes), recipe)
        started = time.perf_counter()
        fitting = Fitting(network, decoded[frame], sides, recipe, folder, caches.get((recipe.model, frame)))
        classifier, curve = fitting.run()
        seconds = time.perf_counter() - started
        caches[recipe.model, frame] = fitting.cache
        written += fitting.written
        verdicts = classifier.verdicts(decoded[frame].values, sides.test)
        runs.append(
            Run(recipe, fitting.pace, fitting.augmentations, classifier, curve, seconds, decoded[frame], verdicts)
        )
    mark_finished(written)
    return Training(sides, runs)


def _each_model(models: list[str]) -> list[str | None]:
    """`mlp,cnn` is two models, but commas may also separate the layers of one."""
    layers = [model for model in models if not set(items_of(model)) <= PRESETS.keys()]
    return list(dict.fromkeys(items_of(models, whole=layers)))
