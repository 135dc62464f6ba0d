"""The training loop.

The order of an epoch depends only on the seed and the epoch, and the random numbers of a step only on the seed and
the step. So a run that resumes at any step ends as it would have without the break.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bateia.core import progress
from bateia.core.errors import InputError
from bateia.images import hardware
from bateia.images.attacks import pgd
from bateia.images.formats.checkpoints import restore_checkpoint, write_checkpoint
from bateia.images.optimisers import Optimiser, rate_share
from bateia.images.recipe import Recipe
from bateia.images.storage import Array

CHECKPOINT_SECONDS = 10.0
_CURVE_POINTS = 8
_MOST_CURVE_POINTS = 30
_ATTACK_STEPS = 3
_ADAM_DECAY = 0.05


@dataclass(frozen=True)
class Lesson:
    """What a module is to learn from. `inputs` makes a batch from rows, which also index `labels`."""

    inputs: Callable[[Array], Tensor]
    labels: Array
    training: Array
    validation: Array
    class_weights: list[float]
    augment: Callable[[Tensor], Tensor] | None = None


@dataclass(frozen=True)
class Pace:
    epochs: int
    batch_size: int
    rate: float


class Loop:
    """One run of `module` over a lesson. `run` returns the learning curve, a few measurements an epoch or fewer."""

    def __init__(self, module: nn.Module, lesson: Lesson, recipe: Recipe, pace: Pace) -> None:
        self.module, self.lesson, self.recipe, self.pace = module, lesson, recipe, pace
        self.rank, self.world = hardware.processes()
        if min(pace.batch_size, len(lesson.training)) < 2 * self.world:
            raise InputError(f"Each of {self.world} processes needs two images a step. Give a larger --batch-size.")
        parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        self.device = parameters[0].device
        usual_decay = _ADAM_DECAY if recipe.optimiser == "adam" else 0
        decay = usual_decay if recipe.weight_decay is None else recipe.weight_decay
        self.optimiser = Optimiser(recipe.optimiser, parameters, recipe.l2, decay)
        # What is left over is shared among the batches, so that none is tiny and no image is dropped.
        self.batches = max(1, len(lesson.training) // pace.batch_size)
        self.steps = pace.epochs * self.batches
        self.weights = torch.tensor(lesson.class_weights, device=self.device)
        self.totals = torch.zeros(3, device=self.device)
        self.curve: list[dict[str, float | None]] = []

    def run(self, label: str, checkpoint: Path | None = None) -> list[dict[str, float | None]]:
        first = 0
        if checkpoint and (record := restore_checkpoint(checkpoint, self._state())):
            first, self.curve = record["step"], record["curve"]
            progress.say(f"Resuming at step {first:,} of {self.steps:,}.")
        learner = nn.parallel.DistributedDataParallel(self.module) if self.world > 1 else self.module
        points = min(max(_CURVE_POINTS, self.pace.epochs), _MOST_CURVE_POINTS)
        measured = {math.ceil(self.steps * point / points) for point in range(1, points + 1)}
        saved_at = time.monotonic()
        reseed = torch.default_generator.manual_seed if self.device.type == "cpu" else torch.manual_seed
        with hardware.seeded(self.recipe.seed), hardware.threads(hardware.training_threads()):
            self.module.train()
            for step in range(first, self.steps):
                progress.update(label, step, self.steps)
                epoch, place = divmod(step, self.batches)
                if step == first or place == 0:
                    order = np.random.default_rng([self.recipe.seed, epoch]).permutation(self.lesson.training)
                    batches = np.array_split(order, self.batches)
                reseed(int(np.random.SeedSequence([self.recipe.seed, step, self.rank]).generate_state(1)[0]))
                with hardware.within_memory():
                    self._step(learner, batches[place], step / self.steps)
                if step + 1 in measured:
                    self._measure((step + 1) / self.batches)
                is_due = step + 1 == self.steps or time.monotonic() - saved_at >= CHECKPOINT_SECONDS
                if checkpoint and is_due and self.rank == 0:
                    write_checkpoint(checkpoint, self._state(), {"step": step + 1, "curve": self.curve})
                    saved_at = time.monotonic()
        self.module.eval()
        return self.curve

    def _step(self, learner: nn.Module, batch: Array, done: float) -> None:
        rows = batch[self.rank :: self.world]
        labels = torch.from_numpy(self.lesson.labels[rows]).to(self.device)
        inputs = self.lesson.inputs(rows)
        if self.lesson.augment:
            inputs = self.lesson.augment(inputs)
        if self.recipe.adversarial:
            # At full strength from the start, a network can settle on one answer for everything.
            strength = self.recipe.adversarial * min(1, 3 * done)
            inputs = pgd(self.module.eval(), inputs, labels, strength, _ATTACK_STEPS)
            self.module.train()
        with hardware.mixed_precision(self.device):
            scores = learner(inputs).float()
        losses = functional.cross_entropy(scores, labels, reduction="none", label_smoothing=self.recipe.smoothing)
        (losses @ self.weights[labels] * (self.world / len(batch))).backward()  # type: ignore[no-untyped-call]
        self.optimiser.step(self.pace.rate * rate_share(self.recipe.schedule, done))
        self.totals += _totals(scores.detach(), labels)

    def _measure(self, epoch: float) -> None:
        seen, loss, hits = self.totals.tolist()
        self.totals.zero_()
        if not math.isfinite(loss):
            raise InputError(f"Training by {self.recipe.optimiser} diverged. Give a smaller --learning-rate.")
        point = {"epoch": epoch, "train_loss": loss / seen, "train_accuracy": hits / seen}
        point |= {"validation_loss": None, "validation_accuracy": None}
        if len(self.lesson.validation):

            def judge(rows: Array) -> Tensor:
                labels = torch.from_numpy(self.lesson.labels[rows]).to(self.device)
                return _totals(self.module(self.lesson.inputs(rows)), labels)

            self.module.eval()
            parts = hardware.map_batches(judge, self.lesson.validation, self.pace.batch_size, "Validating")
            seen, loss, hits = torch.stack(list(parts)).sum(0).tolist()
            point |= {"validation_loss": loss / seen, "validation_accuracy": hits / seen}
            self.module.train()
        self.curve.append(point)

    def _state(self) -> dict[str, Tensor]:
        learned = {name: tensor for name, tensor in self.module.named_parameters() if tensor.requires_grad}
        optimiser = {f"optimiser.{name}": tensor for name, tensor in self.optimiser.state().items()}
        return {**learned, **dict(self.module.named_buffers()), **optimiser, "totals": self.totals}


def _totals(scores: Tensor, labels: Tensor) -> Tensor:
    """The number of images, their summed plain cross-entropy, and the number classified rightly."""
    loss = functional.cross_entropy(scores, labels, reduction="sum")
    return torch.stack([loss.new_tensor(len(labels)), loss, (scores.argmax(1) == labels).sum().float()])
