"""What a model's name means, and the steps that layers such as `conv16k5s2 pool2 dense64:tanh` stand for.

Nothing here needs PyTorch, so a design is measured, and refused if it is too large, before any of it is built.
"""

import math
import os
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from bateia.core.errors import InputError, quoted, suggest
from bateia.files.manifest import MANIFEST
from bateia.images.frames import Frame
from bateia.images.recipe import ACTIVATIONS, Recipe

Shape: TypeAlias = tuple[int, ...]
"""Height, width and channels of a map, or the length of a vector."""

MOST_PARAMETERS = 200_000_000
MOST_LAYERS = 1000
_MOST_VALUES = 16 << 20
_ANY_ACTIVATION = "|".join(ACTIVATIONS)
_NUMBER = r"[1-9]\d{0,6}"
_LAYER = re.compile(
    rf"(?:(?P<before>{_ANY_ACTIVATION}):)?(?P<kind>conv|pool|avgpool|dense)(?P<size>{_NUMBER})"
    rf"(?:k(?P<kernel>{_NUMBER}))?(?:s(?P<stride>{_NUMBER}))?(?::(?P<after>{_ANY_ACTIVATION}))?"
)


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


class Step(NamedTuple):
    """One operation, named as in PyTorch, with the shapes that it takes and gives."""

    operation: str
    given: Shape
    shape: Shape
    parameters: int = 0
    window: int = 0
    stride: int = 1
    bias: bool = True

    @property
    def weights(self) -> int:
        """What counts towards the limit. Saved models may lie right at it, with biases and batch norm on top."""
        return self.parameters - self.bias * self.shape[-1] if self.operation in ("Conv", "Linear") else 0

    def __str__(self) -> str:
        return self.operation + (f" {self.window}×{self.window} stride {self.stride}" if self.window else "")


class Layer(NamedTuple):
    """A row of `describe`."""

    name: str
    operations: str
    shape: Shape
    parameters: int


@dataclass(frozen=True)
class Design:
    layers: str
    activation: str = "relu"
    batch_norm: bool = False
    dropout: float = 0.0


class Plan:
    """A design laid out for a frame. Convolutions are padded with zeros, so only strides and pooling shrink a map."""

    def __init__(self, design: Design, frame: Frame) -> None:
        self.design = design
        self.blocks: dict[str, list[Step]] = {}
        self.largest = self.width = math.prod(frame.shape)
        words = design.layers.replace(",", " ").split(maxsplit=MOST_LAYERS)
        if len(words) > MOST_LAYERS:
            raise InputError(f"The network has over {MOST_LAYERS:,} layers, the limit.")
        shape: Shape = frame.shape
        seen: Counter[str] = Counter()
        weights = 0
        for layer in map(_parsed, words):
            seen[layer["kind"]] += 1
            self.blocks[f"{layer['kind']}{seen[layer['kind']]}"] = steps = self._block(layer, shape)
            shape = steps[-1].shape
            self.width = math.prod(shape)
            self.largest = max(self.largest, self.width)
            weights += sum(step.weights for step in steps)
            if weights > MOST_PARAMETERS or self.width > _MOST_VALUES:
                raise InputError(
                    f"At {quoted(layer[0])} the network passes its limit of {MOST_PARAMETERS:,} parameters or "
                    f"{_MOST_VALUES:,} values in a layer. Add pooling, or give a smaller --size."
                )

    def layers(self) -> list[Layer]:
        return [
            Layer(
                name,
                ", ".join(str(step) for step in steps if step.operation != "Identity"),
                steps[-1].shape,
                sum(step.parameters for step in steps),
            )
            for name, steps in self.blocks.items()
        ]

    def _block(self, layer: re.Match[str], given: Shape) -> list[Step]:
        if layer["kind"] != "dense" and len(given) == 1:
            raise InputError(f"The layer {quoted(layer[0])} needs a map, so it cannot follow a dense layer.")
        if layer["kind"].endswith("pool"):
            return [_pooling(layer, given)]
        after = layer["after"] or (None if layer["before"] else self.design.activation)
        if layer["kind"] == "dense":
            units = int(layer["size"])
            step = Step("Linear", given, (units,), (math.prod(given) + 1) * units)
        else:
            # Batch norm would cancel a bias.
            step = _convolution(layer, given, bias=not (self.design.batch_norm and after))
        return [*self._activation(layer["before"], given), step, *self._activation(after, step.shape)]

    def _activation(self, name: str | None, shape: Shape) -> list[Step]:
        if name is None:
            return []
        norm = [Step("BatchNorm", shape, shape, 2 * shape[-1])] if self.design.batch_norm else []
        return [*norm, Step(ACTIVATIONS[name], shape, shape, int(name == "prelu"))]


def preset_of(model: str) -> Preset:
    return PRESETS.get(model) or Preset(model)


def design_of(model: str, recipe: Recipe) -> Design:
    preset = preset_of(model)
    batch_norm = preset.batch_norm if recipe.batch_norm is None else recipe.batch_norm
    return Design(preset.layers, recipe.activation, batch_norm, recipe.dropout)


def is_saved_model(model: str) -> bool:
    # pathlib raises on a long description, which is too long for a file's name.
    has_manifest = os.path.isfile(os.path.join(model, MANIFEST))  # noqa: PTH113, PTH118
    return model not in PRESETS and (has_manifest or os.path.basename(model) == MANIFEST)  # noqa: PTH119


def is_pretrained(model: str) -> bool:
    """Whether a name is meant as a hub name, which has a slash, or as a folder."""
    return model not in PRESETS and (bool(re.search(r"[/\\]", model)) or os.path.isdir(model))  # noqa: PTH112


def output_layer(width: int, classes: int) -> Layer:
    if width * classes > MOST_PARAMETERS:
        raise InputError(f"The last layer would pass the limit of {MOST_PARAMETERS:,} parameters. Add pooling.")
    return Layer("output", "Linear, Softmax", (classes,), (width + 1) * classes)


def _convolution(layer: re.Match[str], given: Shape, bias: bool) -> Step:
    filters, kernel, stride = int(layer["size"]), int(layer["kernel"] or 3), int(layer["stride"] or 1)
    sides = ((side + kernel // 2 * 2 - kernel) // stride + 1 for side in given[:2])
    return Step("Conv", given, (*sides, filters), filters * (given[2] * kernel**2 + bias), kernel, stride, bias)


def _pooling(layer: re.Match[str], given: Shape) -> Step:
    window, stride = int(layer["size"]), int(layer["stride"] or layer["size"])
    if window > min(given[:2]):
        raise InputError(
            f"The layer {quoted(layer[0])} meets a map of only {given[0]}×{given[1]}. Give a larger --size."
        )
    sides = ((side - window) // stride + 1 for side in given[:2])
    return Step("MaxPool" if layer["kind"] == "pool" else "AvgPool", given, (*sides, given[2]), 0, window, stride)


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
