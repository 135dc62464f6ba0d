"""Networks from a short description, such as `conv16k5s2 pool2 dense64:tanh`."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from bateia.core.errors import InputError, quoted, suggest
from bateia.images.formats.decoding import Frame
from bateia.images.network import Body
from bateia.images.recipe import ACTIVATIONS

MOST_PARAMETERS = 200_000_000
_MOST_VALUES = 16 << 20
_GAUSSIAN_DEVIATION = 0.1


@dataclass(frozen=True)
class Preset:
    layers: str
    batch_norm: bool = False
    images_seen: int = 300_000
    """By default, training runs for enough epochs to see this many."""


PRESETS = {
    "softmax": Preset(""),
    "mlp": Preset("dense64 dense32", images_seen=600_000),
    "cnn": Preset("conv8k5 conv16k3s2 conv32k3s2 dense256", batch_norm=True, images_seen=110_000),
    "fast": Preset("conv16k5s2 conv32k3s2 conv64k3 dense128", batch_norm=True, images_seen=110_000),
}
_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "leaky": partial(nn.LeakyReLU, 0.01),
    "prelu": nn.PReLU,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "linear": nn.Identity,
}
_ANY_ACTIVATION = "|".join(ACTIVATIONS)
_NUMBER = r"[1-9]\d{0,6}"
_LAYER = re.compile(
    rf"(?:(?P<before>{_ANY_ACTIVATION}):)?(?P<kind>conv|pool|avgpool|dense)(?P<size>{_NUMBER})"
    rf"(?:k(?P<kernel>{_NUMBER}))?(?:s(?P<stride>{_NUMBER}))?(?::(?P<after>{_ANY_ACTIVATION}))?"
)


def preset_of(model: str) -> Preset:
    return PRESETS.get(model) or Preset(model)


def is_described(model: str) -> bool:
    """Whether a model's name is meant as a preset or as layers. Hub names and folders have a slash."""
    return model in PRESETS or not re.search(r"[/\\]", model)


@dataclass(frozen=True)
class Design:
    layers: str
    activation: str = "relu"
    batch_norm: bool = False
    dropout: float = 0.0


class Stack(Body):
    """Layers one after another. Convolutions are padded with zeros, so only strides and pooling shrink a map."""

    def __init__(self, title: str, design: Design, frame: Frame) -> None:
        super().__init__()
        self.title, self.design = title, design
        self.blocks = nn.ModuleDict()
        self._shape: tuple[int, ...] = (frame.channels, frame.height, frame.width)
        self._parameter_count = 0
        largest = math.prod(self._shape)
        seen: Counter[str] = Counter()
        for word in design.layers.replace(",", " ").split():
            layer = _parsed(word)
            seen[layer["kind"]] += 1
            self.blocks[f"{layer['kind']}{seen[layer['kind']]}"] = self._block(layer)
            largest = max(largest, math.prod(self._shape))
        self.width = math.prod(self._shape)
        self.batch_size = max(1, min(256, (1 << 20) // largest))

    def _block(self, layer: re.Match[str]) -> nn.Sequential:
        if layer["kind"] != "dense" and len(self._shape) == 1:
            raise InputError(f"The layer {quoted(layer[0])} needs a map, so it cannot follow a dense layer.")
        if layer["kind"].endswith("pool"):
            return nn.Sequential(self._pooling(layer))
        inputs = self._shape[0]
        is_map = len(self._shape) == 3
        steps = []
        if layer["before"]:
            steps += self._activation(layer["before"], inputs, is_map)
        steps += self._dense(layer) if layer["kind"] == "dense" else [self._convolution(layer)]
        if layer["after"] or not layer["before"]:
            steps += self._activation(layer["after"] or self.design.activation, self._shape[0], len(self._shape) == 3)
        return nn.Sequential(*steps)

    def _activation(self, name: str, channels: int, is_map: bool) -> list[nn.Module]:
        norm = [(nn.BatchNorm2d if is_map else nn.BatchNorm1d)(channels)] if self.design.batch_norm else []
        return [*norm, _ACTIVATIONS[name]()]

    def _convolution(self, layer: re.Match[str]) -> nn.Module:
        filters, kernel, stride = int(layer["size"]), int(layer["kernel"] or 3), int(layer["stride"] or 1)
        channels, *sides = self._shape
        self._shape = (filters, *((side + kernel // 2 * 2 - kernel) // stride + 1 for side in sides))
        self._count(layer, filters * channels * kernel**2)
        # Batch norm would cancel a bias.
        has_bias = not self.design.batch_norm or bool(layer["before"] and not layer["after"])
        return nn.Conv2d(channels, filters, kernel, stride, kernel // 2, bias=has_bias)

    def _pooling(self, layer: re.Match[str]) -> nn.Module:
        window, stride = int(layer["size"]), int(layer["stride"] or layer["size"])
        channels, *sides = self._shape
        if window > min(sides):
            raise InputError(
                f"The layer {quoted(layer[0])} meets a map of only {sides[0]}×{sides[1]}. Give a larger --size."
            )
        self._shape = (channels, *((side - window) // stride + 1 for side in sides))
        return (nn.MaxPool2d if layer["kind"] == "pool" else nn.AvgPool2d)(window, stride)

    def _dense(self, layer: re.Match[str]) -> list[nn.Module]:
        inputs, units = math.prod(self._shape), int(layer["size"])
        dropout = nn.Dropout(self.design.dropout if self.blocks else 0)
        self._shape = (units,)
        self._count(layer, inputs * units)
        return [_Flatten(), dropout, nn.Linear(inputs, units)]

    def _count(self, layer: re.Match[str], parameters: int) -> None:
        self._parameter_count += parameters
        if self._parameter_count > MOST_PARAMETERS or math.prod(self._shape) > _MOST_VALUES:
            raise InputError(
                f"At {quoted(layer[0])} the network passes its limit of {MOST_PARAMETERS:,} parameters or "
                f"{_MOST_VALUES:,} values in a layer. Add pooling, or give a smaller --size."
            )

    def forward(self, images: Tensor) -> Tensor:
        for block in self.blocks.values():
            images = block(images)
        return _flat(images)

    def layers(self) -> dict[str, nn.Module]:
        return dict(self.blocks.items())

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        outputs = {}
        for name, block in self.blocks.items():
            outputs[name] = images = block(images)
        return outputs

    def record(self) -> dict[str, Any]:
        return {"design": asdict(self.design)}


def initialise(network: nn.Module, method: str) -> None:
    """He's normal weights have variance 2 / inputs; Gaussian ones have deviation 0.1. Biases start at zero."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            inputs = layer.weight[0].numel()
            nn.init.normal_(layer.weight, std=math.sqrt(2 / inputs) if method == "he" else _GAUSSIAN_DEVIATION)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def _flat(values: Tensor) -> Tensor:
    """Channels last, as they lie in memory, so that nothing is copied."""
    return torch.movedim(values, 1, -1).flatten(1)


class _Flatten(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return _flat(values)


def _parsed(word: str) -> re.Match[str]:
    layer = _LAYER.fullmatch(word.lower())
    unused = {"conv": (), "dense": ("kernel", "stride")}.get(
        layer["kind"] if layer else "", ("kernel", "before", "after")
    )
    if not layer or any(layer[part] for part in unused):
        raise InputError(
            f"{quoted(word)} is not a model or a layer.{suggest(word, PRESETS)} Give {', '.join(PRESETS)}, a hub name "
            "such as facebook/dinov2-small, a folder, or layers such as 'conv16k5s2 pool2 dense64:tanh'."
        )
    return layer
