"""The shape and the parameters of each layer of a model."""

import os
import re

import polars as pl
import torch
from torch import Tensor, nn

from bateia.core.errors import InputError, quoted
from bateia.images import hardware
from bateia.images.assembly import assemble, is_pretrained, is_saved_model
from bateia.images.classifier import Classifier
from bateia.images.formats.decoding import FULL_WHITE, Frame
from bateia.images.formats.saved import load
from bateia.images.network import Network
from bateia.images.recipe import Recipe, require_range
from bateia.images.splitting import MOST_CLASSES

_UNNAMED_STEPS = ("Flatten", "Dropout", "Identity")


def describe(
    model: str | os.PathLike[str] | Classifier,
    *,
    input: str | None = None,
    classes: int = 10,
    batch_norm: bool | None = None,
    activation: str = "relu",
) -> pl.DataFrame:
    """A row per layer: `layer`, `operations`, `shape` of its output as height × width × channels, and `parameters`.

    A model that is not yet trained is laid out for `input`, such as `64x64x3`, and `classes`.

    >>> describe("conv10k5 pool4 conv20k3 conv40k1 pool4 dense32", input="64x64x3", classes=5)["parameters"].sum()
    24097
    """
    if isinstance(model, Classifier) or is_saved_model(os.fspath(model)):
        classifier = load(model)
        return layer_table(classifier.network, classifier.frame)
    require_range(classes, 2, MOST_CLASSES, "--classes")
    name = os.fspath(model)
    shape = re.fullmatch(r"(\d+)[x×](\d+)(?:[x×](\d+))?", input or "28x28x1")
    if not shape:
        raise InputError(f"--input cannot be {quoted(input)}. Give height, width and channels, such as 64x64x3.")
    frame = Frame(int(shape[1]), int(shape[2]), int(shape[3] or 1))
    size = None if input is None and is_pretrained(name) else f"{frame.height}x{frame.width}"
    recipe = Recipe(model=name, size=size, batch_norm=batch_norm, activation=activation)
    with hardware.seeded(0):
        return layer_table(*assemble(recipe, (*frame.shape, FULL_WHITE), classes))


@torch.no_grad()
def layer_table(network: Network, frame: Frame) -> pl.DataFrame:
    blank = torch.zeros(1, frame.channels, frame.height, frame.width, device=network.device)
    outputs, layers = network.body.outputs(blank), network.body.layers()
    rows = [("input", network.normalisation.kind, _shape(blank), 0)]
    rows += [(name, _operations(layer), _shape(outputs[name]), _count(layer)) for name, layer in layers.items()]
    if rest := _count(network.body) - sum(map(_count, layers.values())):
        rows.append(("features", "LayerNorm", str(network.body.width), rest))
    rows.append(("output", "Linear, Softmax", str(network.head.linear.out_features), _count(network.head)))
    return pl.DataFrame(rows, schema=["layer", "operations", "shape", "parameters"], orient="row")


def _operations(layer: nn.Module) -> str:
    words = []
    for step in layer if isinstance(layer, nn.Sequential) else [layer]:
        name = re.sub(r"^_|[12]d$", "", type(step).__name__)
        if isinstance(step, nn.Conv2d):
            name += f" {step.kernel_size[0]}×{step.kernel_size[1]} stride {step.stride[0]}"
        elif isinstance(step, nn.MaxPool2d | nn.AvgPool2d):
            name += f" {step.kernel_size}×{step.kernel_size} stride {step.stride}"
        words.append(name)
    return ", ".join(word for word in words if word not in _UNNAMED_STEPS)


def _shape(output: Tensor) -> str:
    sides = output.movedim(1, -1).shape if output.ndim == 4 else output.shape
    return "×".join(map(str, sides[1:]))


def _count(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())
