"""How a classifier fares on images that were changed by chance or on purpose."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import torch
from torch import Tensor

from bateia.core.errors import InputError
from bateia.core.words import counted, listed
from bateia.images import attacks, hardware
from bateia.images.backbones import Backbone
from bateia.images.classifier import Classifier, Verdicts, joined
from bateia.images.dataset import ImageSet, Pixels
from bateia.images.formats.reading import Data, read
from bateia.images.formats.saved import load
from bateia.images.recipe import require_range
from bateia.images.scores import with_interval
from bateia.images.splitting import numbered
from bateia.images.storage import Array

NOISE_LEVELS = (0.05, 0.1, 0.2, 0.4)
_SHOWN = 8


@dataclass(frozen=True)
class _Effort:
    images: int
    steps: int
    strengths: tuple[float, ...]
    fooling_steps: int
    fooling_step: float


_FOR_LAYERS = _Effort(1000, 10, (0.01, 0.03, 0.1, 0.2), 60, 0.01)
_FOR_BACKBONES = _Effort(40, 5, (0.001, 0.004, 0.016), 15, 0.008)


@dataclass(frozen=True)
class Trial:
    """One test at one strength: the verdicts on all its images, and the first few images as bytes."""

    test: str
    strength: float | None
    verdicts: Verdicts
    examples: Array


@dataclass(frozen=True)
class Stress:
    """The outcome of `stress`. In `fooling`, image n was made from noise to pass for class n."""

    classifier: Classifier
    name: str
    truth: Array
    trials: list[Trial]
    fooling: Trial
    skipped: pl.DataFrame
    notes: list[str]

    @property
    def table(self) -> pl.DataFrame:
        """A row per test and strength: accuracy with its 95% interval, and the share flagged as unfamiliar."""
        hits = np.array([(trial.verdicts.labels == self.truth).sum() for trial in self.trials])
        counts = np.full(len(hits), len(self.truth))
        return pl.DataFrame(
            {
                "test": [trial.test for trial in self.trials],
                "strength": pl.Series([trial.strength for trial in self.trials], dtype=pl.Float64),
                "images": counts,
                **with_interval("accuracy", hits, counts),
                "flagged": [trial.verdicts.unfamiliar.mean() for trial in self.trials],
            }
        )


def stress(
    model: str | os.PathLike[str] | Classifier,
    data: Data,
    *,
    strengths: Sequence[float] | None = None,
    limit: int | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> Stress:
    """Accuracy on negatives, under Gaussian noise and under attack by FGSM and PGD, and noise that fools the model.

    Parameters
    ----------
    data
        Labelled images. Only its test images are used where it has some, and none that the model was trained on.
    strengths
        How far an attack may move each pixel, on a scale from 0 to 1.
    limit
        The most images to use. By default 1,000, or 40 with a pretrained backbone.
    steps
        The steps of PGD. By default 10, or 5 with a pretrained backbone.
    """
    for strength in strengths or ():
        require_range(strength, 0, 1, "--strength")
    require_range(limit, 1, 10**9, "--limit")
    require_range(steps, 1, 10_000, "--steps")
    require_range(seed, 0, 2**32 - 1, "--seed")
    classifier = load(model)
    network = classifier.network
    effort = _FOR_BACKBONES if isinstance(network.body, Backbone) else _FOR_LAYERS
    pixels = _test_side(read(data)).pixels(classifier.frame)
    labels, left_out = numbered(pixels.images, classifier.classes)
    rows, notes = _chosen(classifier, pixels, labels, limit or effort.images, seed)

    def changed(test: str, strength: float, batch: Array) -> tuple[Verdicts, Array]:
        images = hardware.as_input(pixels.values[batch], network.device)
        truth = torch.from_numpy(labels[batch]).to(network.device)
        generator = torch.Generator().manual_seed(seed * len(labels) + int(batch[0]))
        if test == "negative":
            images = 1 - images
        elif test == "noise":
            images = (images + strength * torch.randn(images.shape, generator=generator).to(images.device)).clamp(0, 1)
        elif test == "fgsm":
            images = attacks.fgsm(network, images, truth, strength)
        elif test == "pgd":
            images = attacks.pgd(network, images, truth, strength, steps or effort.steps, generator)
        return _judged(classifier, images)

    def fooled(batch: Array) -> tuple[Verdicts, Array]:
        noise = np.random.default_rng([seed, batch[0]]).integers(256, size=(len(batch), *pixels.frame.shape))
        start = hardware.as_input(noise.astype(np.uint8), network.device)
        wanted = torch.from_numpy(batch).to(network.device)
        return _judged(classifier, attacks.fooling(network, start, wanted, effort.fooling_steps, effort.fooling_step))

    plan: list[tuple[str, float | None]] = [("clean", None), ("negative", None)]
    plan += [("noise", level) for level in NOISE_LEVELS]
    plan += [
        (attack, strength) for attack in ("fgsm", "pgd") for strength in sorted({*(strengths or effort.strengths)})
    ]
    # Gradients need several times the memory of a plain pass.
    size = max(1, network.body.batch_size // 2)
    trials = []
    for test, level in plan:
        parts = hardware.map_batches(partial(changed, test, level or 0), rows, size, f"Testing {test} {level or ''}")
        trials.append(_trial(test, level, list(parts), _SHOWN))
    targets = np.arange(min(len(classifier.classes), 10))
    fooling = _trial("fooling", None, list(hardware.map_batches(fooled, targets, size, "Fooling")), len(targets))
    notes = [*pixels.images.notes, *notes, f"PGD took {steps or effort.steps} steps from one random start."]
    return Stress(classifier, pixels.images.name, labels[rows], trials, fooling, pixels.skipped(left_out), notes)


def _test_side(images: ImageSet) -> ImageSet:
    labelled = images.index["label"].is_not_null()
    for side in ("test", "validation"):
        if len(rows := np.flatnonzero((images.index["split"] == side).fill_null(False) & labelled)):
            return images.subset(rows)
    return images


def _chosen(classifier: Classifier, pixels: Pixels, labels: Array, limit: int, seed: int) -> tuple[Array, list[str]]:
    rows, notes = pixels.readable[labels[pixels.readable] >= 0], []
    if not len(rows):
        raise InputError(
            f"{pixels.images.name} has no image labelled with a class of the model, such as "
            f"{listed(classifier.classes[:3])}. Give a folder with a folder for each class."
        )
    is_new = ~np.isin(pixels.digests[rows], classifier.trained_on)
    if not is_new.any():
        notes.append("The model was trained on all of these images, so every accuracy here flatters it.")
    elif not is_new.all():
        notes.append(f"Left out because the model was trained on them: {counted(int((~is_new).sum()), 'image')}.")
        rows = rows[is_new]
    if len(rows) > limit:
        notes.append(f"A random {limit:,} of {len(rows):,} images were used. --limit sets the number.")
    return np.random.default_rng(seed).permutation(rows)[:limit], notes


def _judged(classifier: Classifier, images: Tensor) -> tuple[Verdicts, Array]:
    return classifier.judge(classifier.network.features(images)), hardware.as_pixels(images[:10])


def _trial(test: str, strength: float | None, parts: list[tuple[Verdicts, Array]], shown: int) -> Trial:
    examples = np.concatenate([pixels for _, pixels in parts[:shown]])[:shown]
    return Trial(test, strength, joined([verdicts for verdicts, _ in parts]), examples)
