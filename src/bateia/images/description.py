"""The shape and the parameters of each layer of a model. Only a backbone needs PyTorch for that."""

import os
from typing import TYPE_CHECKING

import polars as pl

from bateia.images.formats.record import read_record
from bateia.images.frames import FULL_WHITE, Frame, frame_of
from bateia.images.notation import Layer, Plan, design_of, is_pretrained, is_saved_model, output_layer
from bateia.images.recipe import MOST_CLASSES, Recipe, require_range

if TYPE_CHECKING:
    from bateia.images.classifier import Classifier
    from bateia.images.network import Network


def describe(
    model: "str | os.PathLike[str] | Classifier",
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
    if not isinstance(model, str | os.PathLike):
        return _of_network(model.network, model.frame)
    name = os.fspath(model)
    if is_saved_model(name):
        return _of_saved(name)
    require_range(classes, 2, MOST_CLASSES, "--classes")
    frame = frame_of(input or "28x28x1")
    size = input and f"{frame.height}x{frame.width}"
    recipe = Recipe(model=name, size=size, batch_norm=batch_norm, activation=activation)
    if is_pretrained(name):
        from bateia.images.assembly import assemble

        return _of_network(*assemble(recipe, (*frame.shape, FULL_WHITE), classes))
    return _of_plan(Plan(design_of(name, recipe), frame), "zscore", frame, classes)


def _of_saved(folder: str) -> pl.DataFrame:
    record = read_record(folder, lambda record, _: record)
    if record.plan is None:
        from bateia.images.formats.saved import load

        return describe(load(folder))
    return _of_plan(record.plan, record.normalisation, record.frame, len(record.classes))


def _of_plan(plan: Plan, normalisation: str, frame: Frame, classes: int) -> pl.DataFrame:
    return _table(normalisation, frame, plan.layers(), plan.width, classes)


def _of_network(network: "Network", frame: Frame) -> pl.DataFrame:
    body, classes = network.body, network.head.linear.out_features
    return _table(network.normalisation.kind, frame, body.described(frame), body.width, classes)


def _table(normalisation: str, frame: Frame, body: list[Layer], width: int, classes: int) -> pl.DataFrame:
    layers = [Layer("input", normalisation, frame.shape, 0), *body, output_layer(width, classes)]
    rows = [(name, operations, "×".join(map(str, shape)), count) for name, operations, shape, count in layers]
    return pl.DataFrame(rows, schema=["layer", "operations", "shape", "parameters"], orient="row")
