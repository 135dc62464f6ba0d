"""A trained network with all that is needed to use it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bateia.images import hardware
from bateia.images.frames import Frame
from bateia.images.network import Network
from bateia.images.novelty import Familiarity
from bateia.images.storage import Array


class Verdicts(NamedTuple):
    """For each image, the number of its likeliest class, that class's probability, and its novelty."""

    labels: Array
    probabilities: Array
    novelty: Array
    """The distance from the training images, as a multiple of the most that is usual."""

    @property
    def unfamiliar(self) -> Array:
        return self.novelty > 1


@dataclass(frozen=True, repr=False)
class Classifier:
    """A trained model.

    Attributes
    ----------
    network
        A PyTorch module from images of count × channels × height × width, valued 0 to 1, to class scores.
    classes
        The names of the scores, in order.
    frame
        The size and channels to which images are brought.
    temperature
        Scores are divided by this before the softmax, which calibrates the probabilities.
    trained_on
        A 64-bit hash of each training image, by which `stress` leaves them out.
    """

    network: Network
    classes: list[str]
    frame: Frame
    temperature: float
    familiarity: Familiarity
    trained_on: Array

    def __repr__(self) -> str:
        return f"<Classifier {self.network.body.title}: {len(self.classes)} classes, {self.frame}>"

    def verdicts(self, pixels: Array, rows: Array) -> Verdicts:
        """Classify some rows of `pixels`, which are bytes in the frame's shape."""
        return joined([self.judge(features) for features in features_of(self.network, pixels, rows, "Classifying")])

    @torch.no_grad()
    def judge(self, features: Tensor) -> Verdicts:
        scores = self.network.head(features.to(self.network.device)).cpu()
        probabilities, labels = (scores.double() / self.temperature).softmax(1).max(1)
        novelty = self.familiarity.distances(features.cpu()) / self.familiarity.limit
        return Verdicts(labels.numpy(), probabilities.numpy(), novelty.numpy())


def features_of(network: Network, pixels: Array, rows: Array, label: str) -> Iterator[Tensor]:
    """The features of some rows, a batch at a time."""

    def of_batch(batch: Array) -> Tensor:
        return network.features(hardware.as_input(pixels[batch], network.device)).cpu()

    return hardware.map_batches(of_batch, rows, network.body.batch_size, label)


def joined(parts: list[Verdicts]) -> Verdicts:
    nothing = Verdicts(np.empty(0, int), np.empty(0), np.empty(0, np.float32))
    return Verdicts(*map(np.concatenate, zip(nothing, *parts, strict=True)))
