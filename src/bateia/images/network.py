"""What all networks have in common: normalisation, a body that makes features, and a linear head."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from bateia.core.errors import InputError
from bateia.images.frames import Frame
from bateia.images.notation import Layer

_MOST_WHITENED = 4096
# Directions that hardly vary hold noise, which whitening would blow up. This share of the mean variance is added.
_WHITENING_FLOOR = 0.1


class Normalisation(nn.Module):
    """Subtract the mean image (`mean`), standardise each channel (`zscore`) or whiten by ZCA (`whiten`)."""

    mean: Tensor
    scale: Tensor

    def __init__(self, kind: str, frame: Frame) -> None:
        super().__init__()
        self.kind = kind
        values = frame.height * frame.width * frame.channels
        if kind == "whiten" and values > _MOST_WHITENED:
            raise InputError(
                f"Whitening takes at most {_MOST_WHITENED:,} values an image, and {frame} has {values:,}. "
                "Give a smaller --size, or --normalisation zscore."
            )
        sides = (frame.height, frame.width) if kind in ("mean", "whiten") else (1, 1)
        self.register_buffer("mean", torch.zeros(frame.channels, *sides))
        self.register_buffer("scale", torch.eye(values) if kind == "whiten" else torch.ones(frame.channels, 1, 1))

    def fit(self, images: Tensor) -> None:
        if self.kind == "zscore":
            deviation, mean = torch.std_mean(images, dim=(0, 2, 3), correction=0)
            self.mean[:, 0, 0], self.scale[:, 0, 0] = mean, 1 / deviation.clamp(min=1 / 255)
        elif self.kind != "none":
            self.mean[:] = images.mean(0)
        if self.kind == "whiten":
            variances, axes = torch.linalg.eigh(images.flatten(1).T.cov().cpu().double())
            floor = _WHITENING_FLOOR * variances.mean() + 1e-8
            self.scale[:] = (axes * (variances + floor).rsqrt()) @ axes.T

    def forward(self, images: Tensor) -> Tensor:
        centred = images - self.mean
        scaled = (centred.flatten(1) @ self.scale).view(images.shape) if self.kind == "whiten" else centred * self.scale
        return scaled.contiguous(memory_format=torch.channels_last)


class Body(nn.Module):
    """From normalised images to a vector of `width` features."""

    title: str
    width: int
    batch_size: int
    """How many images a core takes at once when nothing is trained."""
    attack_size: int
    """The same for an attack, whose gradients need several times the memory."""

    def layers(self) -> dict[str, nn.Module]:
        raise NotImplementedError

    def outputs(self, images: Tensor) -> Iterator[tuple[str, Tensor]]:
        """Each of `layers()` in turn, with its maps (count × channels × height × width), tokens or vectors."""
        for name, layer in self.layers().items():
            images = layer(images)
            yield name, images

    def described(self, frame: Frame) -> list[Layer]:
        raise NotImplementedError

    def pooled(self, output: Tensor) -> Tensor:
        """A layer's output as one vector for each image."""
        return output.mean((2, 3)) if output.ndim == 4 else output

    def streamlined(self) -> "Body":
        """A body that computes the same, perhaps faster, and cannot be trained or saved."""
        return self

    def record(self) -> dict[str, Any]:
        """What the manifest must hold to build this body again."""
        raise NotImplementedError

    def tensors(self) -> dict[str, Tensor]:
        return self.state_dict()


class Head(nn.Module):
    """A linear map from features to class scores. A pretrained body's features are first centred and scaled."""

    centre: Tensor
    scale: Tensor

    def __init__(self, width: int, classes: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(width, classes)

    def forward(self, features: Tensor) -> Tensor:
        scores: Tensor = self.linear(self.dropout((features - self.centre) * self.scale))
        return scores


class Network(nn.Module):
    """From images of count × channels × height × width, with values from 0 to 1, to class scores."""

    def __init__(self, normalisation: Normalisation, body: Body, head: Head) -> None:
        super().__init__()
        self.normalisation, self.body, self.head = normalisation, body, head

    @property
    def device(self) -> torch.device:
        return self.normalisation.mean.device

    def streamlined(self) -> "Network":
        return Network(self.normalisation, self.body.streamlined(), self.head)

    def features(self, images: Tensor) -> Tensor:
        features: Tensor = self.body(self.normalisation(images))
        return features

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.head(self.features(images))
        return scores
