"""How a classifier fares on images that were changed by chance or on purpose."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import polars as pl
import torch
from torch import Tensor

from bateia.core.errors import InputError, quoted
from bateia.core.lists import items_of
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
from bateia.images.storage import Array, batches

NOISE_LEVELS = (0.05, 0.1, 0.2, 0.4)
_SHOWN = 8
_FOOLED = 10
_SPARE = 100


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
    strengths: Sequence[float | str] | None = None,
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
    given = sorted(set(map(_strength, items_of(strengths))))
    require_range(limit, 1, 10**9, "--limit")
    require_range(steps, 1, 10_000, "--steps")
    require_range(seed, 0, 2**32 - 1, "--seed")
    classifier = load(model)
    if len(set(classifier.classes)) < len(classifier.classes):
        raise InputError("Two classes of this model have the same name, so its answers cannot be scored. Rename one.")
    network = classifier.network
    effort = _FOR_BACKBONES if isinstance(network.body, Backbone) else _FOR_LAYERS
    levels = given or effort.strengths
    tested = _test_side(read(data))
    labels, left_out = numbered(tested, classifier.classes)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0))
    pixels, rows, notes = _chosen(classifier, tested, order, limit or effort.images)

    quick = network.streamlined()

    def changed(test: str, strengths: Sequence[float], batch: Array) -> Iterable[Tensor]:
        if test == "fooling":
            noise = np.random.default_rng([seed, batch[0]]).integers(256, size=(len(batch), *pixels.frame.shape))
            start = hardware.as_input(noise.astype(np.uint8), network.device)
            wanted = torch.from_numpy(batch).to(network.device)
            return [attacks.fooling(quick, start, wanted, effort.fooling_steps, effort.fooling_step)]
        images = hardware.as_input(pixels.values[batch], network.device)
        truth = torch.from_numpy(labels[order[batch]]).to(network.device)
        generator = torch.Generator().manual_seed(seed * len(labels) + int(order[batch[0]]))
        match test:
            case "noise":
                draws = torch.randn(images.shape, generator=generator).to(images.device)
                return ((images + level * draws).clamp_(0, 1) for level in strengths)
            case "fgsm":
                return attacks.fgsm(quick, images, truth, strengths)
            case "pgd":
                return [attacks.pgd(quick, images, truth, strengths[0], steps or effort.steps, generator)]
        return [1 - images if test == "negative" else images]

    def judged(job: tuple[str, Sequence[float], Array]) -> list[tuple[Verdicts, Array]]:
        return [(classifier.judge(quick.features(one)), hardware.as_pixels(one[:_FOOLED])) for one in changed(*job)]

    size = network.body.attack_size
    # The strengths of noise share their draws, and those of FGSM their gradient.
    plan = [("clean", ()), ("negative", ()), ("noise", NOISE_LEVELS), ("fgsm", levels)]
    plan += [("pgd", (level,)) for level in levels]
    jobs: list[tuple[str, Sequence[float], Array]]
    jobs = [("fooling", (), batch) for batch in batches(np.arange(min(len(classifier.classes), _FOOLED)), size)]
    jobs += [(*test, batch) for test in plan for batch in batches(rows, size)]
    parts: dict[tuple[str, float | None], list[tuple[Verdicts, Array]]] = defaultdict(list)
    for outcomes, (test, among, _) in zip(hardware.map_alone(judged, jobs, "Testing"), jobs, strict=True):
        for level, outcome in zip_longest(among, outcomes):
            parts[test, level].append(outcome)
    fooling, *trials = (_trial(*key, parts[key]) for key in parts)
    notes = [*tested.notes, *notes, f"PGD took {steps or effort.steps} steps from one random start."]
    skipped = tested.skipped(left_out | {int(order[row]): fault for row, fault in pixels.faults.items()})
    return Stress(classifier, tested.name, labels[order[rows]], trials, fooling, skipped, notes)


def _strength(text: str) -> float:
    try:
        strength = float(text)
    except ValueError:
        raise InputError(f"--strength cannot be {quoted(text)}. Give numbers from 0 to 1, such as 0.01,0.1.") from None
    require_range(strength, 0, 1, "--strength")
    return strength


def _test_side(images: ImageSet) -> ImageSet:
    labelled = images.index["label"].is_not_null()
    for side in ("test", "validation"):
        if len(rows := np.flatnonzero((images.index["split"] == side).fill_null(False) & labelled)):
            return images.subset(rows)
    return images


def _chosen(classifier: Classifier, images: ImageSet, order: Array, limit: int) -> tuple[Pixels, Array, list[str]]:
    """Decode enough of the rows in `order` to find `limit` images that are new to the model, and say which they are."""
    if not len(order):
        raise InputError(
            f"{images.name} has no image labelled with a class of the model, such as "
            f"{listed(classifier.classes[:3])}. Give a folder with a folder for each class."
        )
    drawn = limit + _SPARE
    while True:
        pixels = images.subset(order[:drawn]).pixels(classifier.frame)
        rows = pixels.readable
        is_new = ~np.isin(pixels.digests[rows], classifier.trained_on)
        if is_new.sum() >= limit or drawn >= len(order):
            break
        drawn *= 4
    notes, is_part = [], drawn < len(order)
    if not is_new.any():
        notes.append("The model was trained on all of these images, so every accuracy here flatters it.")
    elif not is_new.all():
        known = counted(int((~is_new).sum()), "image") + f" of the {drawn:,} drawn" * is_part
        notes.append(f"Left out because the model was trained on them: {known}.")
        rows = rows[is_new]
    if is_part or len(rows) > limit:
        notes.append(f"A random {limit:,} of {len(order):,} images were used. --limit sets the number.")
    return pixels, rows[:limit], notes


def _trial(test: str, strength: float | None, parts: list[tuple[Verdicts, Array]]) -> Trial:
    shown = _FOOLED if test == "fooling" else _SHOWN
    examples = np.concatenate([pixels for _, pixels in parts[:shown]])[:shown]
    return Trial(test, strength, joined([verdicts for verdicts, _ in parts]), examples)
