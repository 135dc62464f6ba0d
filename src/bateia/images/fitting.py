"""One network fitted to the training images of a split, then calibrated on its validation images."""

import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor, distributed

from bateia.images import hardware
from bateia.images.augmentation import Augmentation
from bateia.images.backbones import Backbone
from bateia.images.classifier import Classifier, features_of
from bateia.images.dataset import Pixels
from bateia.images.formats.checkpoints import checkpoint_file, restore_checkpoint, write_checkpoint
from bateia.images.loop import Lesson, Loop, Pace
from bateia.images.network import Network
from bateia.images.notation import preset_of
from bateia.images.novelty import MOST_EXAMPLES, Familiarity
from bateia.images.recipe import LEARNING_RATES, Recipe
from bateia.images.scores import best_temperature
from bateia.images.splitting import Split
from bateia.images.storage import Array, allocate, batches, spread

FEATURES_A_CHECKPOINT = 512
_SAMPLE_VALUES = 4 << 20
_MOST_EPOCHS = 40
_LEAST_BATCHES = 12
_SHIFTS_FROM_EPOCHS = 4
_HEAD_IMAGES_SEEN = 30_000
_HEAD_RATE_SHARE = 0.05
_TUNING_RATE_SHARE = 0.005
_TUNING_EPOCHS = 3
_TUNING_BATCH = 16


@dataclass
class Fitting:
    """`cache` holds a frozen backbone's features by row, and can be handed to the next fitting of that backbone."""

    network: Network
    pixels: Pixels
    split: Split
    recipe: Recipe
    checkpoints: Path | None
    cache: Array | None = None
    pace: Pace = field(init=False)
    augmentations: list[str] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    """The checkpoints of this fitting, in all its processes."""

    def run(self) -> tuple[Classifier, pl.DataFrame]:
        """The classifier and its learning curve."""
        self.network.to(hardware.device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        body, recipe = self.network.body, self.recipe
        is_frozen = False
        if not isinstance(body, Backbone):
            curve = self._from_scratch()
        elif recipe.tune == "head" and not recipe.augmentations and not recipe.adversarial:
            curve, is_frozen = self._head(recipe), True
        else:
            # A head that is fitted first sends no wild gradients into the backbone (Kumar et al., 2022).
            self._head(Recipe(seed=recipe.seed, class_weights=recipe.class_weights))
            curve = self._fine_tuned(body)
        return self._calibrated(is_frozen), pl.DataFrame(curve, schema=dict.fromkeys(curve[0], pl.Float64))

    def _from_scratch(self) -> list[dict[str, float | None]]:
        self.network.normalisation.fit(self._sample())
        self._set_pace(self.recipe, self._epochs_to_see(preset_of(self.network.body.title).images_seen), 128, 1)
        has_maps = "conv1" in self.network.body.layers()
        return self._on_pixels(["crop"] if has_maps and self.pace.epochs >= _SHIFTS_FROM_EPOCHS else [])

    def _fine_tuned(self, body: Backbone) -> list[dict[str, float | None]]:
        if self.recipe.tune != "head":
            body.unfreeze(self.recipe.blocks if self.recipe.tune == "last" else None)
        rate_share = _HEAD_RATE_SHARE if self.recipe.tune == "head" else _TUNING_RATE_SHARE
        self._set_pace(self.recipe, _TUNING_EPOCHS, _TUNING_BATCH, rate_share)
        return self._on_pixels(["crop"])

    def _on_pixels(self, usual_augmentations: list[str]) -> list[dict[str, float | None]]:
        self.augmentations = usual_augmentations if self.recipe.augment is None else self.recipe.augmentations
        augment = Augmentation(self.augmentations, self._sample())
        lesson = Lesson(self._images, *self._targets(), augment)
        loop = Loop(self.network, lesson, self.recipe, self.pace)
        return loop.run(f"Training {self.network.body.title}", self._checkpoint())

    def _head(self, recipe: Recipe) -> list[dict[str, float | None]]:
        cache, head = self._cached_features(), self.network.head
        sample = torch.from_numpy(cache[spread(self.split.training, 10_000)])
        head.centre[:] = sample.mean(0)
        head.scale.fill_(1 / float((sample - sample.mean(0)).square().mean().sqrt().clamp(min=1e-6)))
        self._set_pace(recipe, max(10, self._epochs_to_see(_HEAD_IMAGES_SEEN)), 64, _HEAD_RATE_SHARE)
        lesson = Lesson(lambda rows: torch.from_numpy(cache[rows]).to(self.network.device), *self._targets())
        return Loop(head, lesson, recipe, self.pace).run("Fitting the head")

    def _cached_features(self) -> Array:
        """Each process computes its share, once."""
        if self.cache is None:
            rank, world = hardware.processes()
            self.cache = allocate((len(self.pixels.values), self.network.body.width), np.float32)
            rows = np.concatenate([self.split.training, self.split.validation])
            # A folder's weights may have changed since the last run.
            weights = [float(parameter.sum()) for parameter in self.network.body.parameters()]
            for process in range(world):
                parts = batches(rows[process::world], FEATURES_A_CHECKPOINT)
                for number, part in enumerate(parts, 1):
                    file = self._file((self.pixels.frame, weights), self.pixels.digests[part])
                    if process == rank:
                        label = f"Computing features, part {number} of {len(parts)}"
                        self.cache[part] = self._features(part, file, label)
            if world > 1:
                distributed.all_reduce(torch.from_numpy(self.cache))
        return self.cache

    def _features(self, rows: Array, file: Path | None, label: str) -> Array:
        """They are most of the work with a frozen backbone, so an interrupted run keeps them."""
        features = torch.empty(len(rows), self.network.body.width)
        if file is None or restore_checkpoint(file, {"features": features}) is None:
            torch.cat(list(features_of(self.network, self.pixels.values, rows, label)), out=features)
            if file:
                write_checkpoint(file, {"features": features}, {})
        return features.numpy()

    def _calibrated(self, is_frozen: bool) -> Classifier:
        network, split = self.network, self.split

        def features(rows: Array) -> Tensor:
            if is_frozen:
                return torch.from_numpy(self._cached_features()[rows])
            parts = features_of(network, self.pixels.values, rows, "Calibrating")
            return torch.cat([torch.empty(0, network.body.width), *parts])

        # Shuffled, then taken class by class in turn, so that rare classes are familiar too.
        shuffled = pl.DataFrame({"row": np.random.default_rng(self.recipe.seed).permutation(split.training)})
        turns = pl.int_range(pl.len()).over(pl.Series(split.labels[shuffled["row"]]))
        examples = shuffled.sort(turns, maintain_order=True)["row"].to_numpy()[: max(MOST_EXAMPLES, len(split.classes))]
        held_out = features(split.validation)
        with torch.no_grad():
            scores = network.head(held_out.to(network.device)).cpu()
        return Classifier(
            network,
            split.classes,
            self.pixels.frame,
            best_temperature(scores, torch.from_numpy(split.labels[split.validation])),
            Familiarity.of(features(examples), held_out),
            np.unique(self.pixels.digests[split.training]),
        )

    def _set_pace(self, recipe: Recipe, epochs: int, batch_size: int, rate_share: float) -> None:
        # Few images get smaller batches, so that an epoch still has some steps.
        batch_size = min(batch_size, max(8, len(self.split.training) // _LEAST_BATCHES))
        rate = recipe.learning_rate or LEARNING_RATES[recipe.optimiser] * rate_share
        self.pace = Pace(recipe.epochs or epochs, recipe.batch_size or batch_size, rate)

    def _epochs_to_see(self, images: int) -> int:
        return min(max(2, math.ceil(images / len(self.split.training))), _MOST_EPOCHS)

    def _targets(self) -> tuple[Array, Array, Array, list[float]]:
        split = self.split
        weights = self.recipe.weights_of(split.classes, split.counts(split.training).tolist())
        return split.labels, split.training, split.validation, weights

    def _images(self, rows: Array) -> Tensor:
        return hardware.as_input(self.pixels.values[rows], self.network.device)

    def _sample(self) -> Tensor:
        return self._images(spread(self.split.training, max(16, _SAMPLE_VALUES // self.pixels.values[0].size)))

    def _checkpoint(self) -> Path | None:
        settings = (asdict(self.recipe), self.pace, self.pixels.frame, self.split.classes, hardware.processes()[1])
        sides = (self.split.training, self.split.validation)
        examples = (column[rows] for rows in sides for column in (self.pixels.digests, self.split.labels))
        return self._file((settings, self.network.body.record()), *examples)

    def _file(self, settings: object, *arrays: Array) -> Path | None:
        if self.checkpoints is None:
            return None
        self.written.append(checkpoint_file(self.checkpoints, settings, *arrays))
        return self.written[-1]
