"""From the name of a model to an untrained network, and to the frame that suits it and the images."""

from typing import Literal, cast

from torch import nn

from bateia.core.errors import InputError, quoted
from bateia.images import hardware
from bateia.images.backbones import DEFAULT_BACKBONE, pretrained
from bateia.images.frames import Frame, sides_of
from bateia.images.layers import Stack, initialise
from bateia.images.network import Head, Network, Normalisation
from bateia.images.notation import Plan, design_of, is_pretrained, is_saved_model, output_layer
from bateia.images.recipe import Recipe

_SMALL_SIDE = 64


def assemble(recipe: Recipe, form: tuple[int, int, int, int], classes: int) -> tuple[Network, Frame]:
    """`form` is the usual height, width, channels and white of the images."""
    model = recipe.model or ("fast" if max(form[:2]) <= _SMALL_SIDE else DEFAULT_BACKBONE)
    if is_saved_model(model):
        raise InputError(f"{model} is a trained classifier. --model takes a name, layers or a pretrained backbone.")
    with hardware.seeded(recipe.seed):
        network, frame = (_on_backbone if is_pretrained(model) else _from_layers)(model, recipe, form, classes)
    return network.eval(), frame


def with_new_head(network: Network, classes: int, recipe: Recipe) -> None:
    has_layers = bool(network.body.layers())
    network.head = Head(network.body.width, classes, recipe.dropout if has_layers else 0).eval()
    initialise(network.head, recipe.initialisation)
    if not has_layers or not isinstance(network.body, Stack):
        # A single layer has no symmetry to break, and random weights would only have to be unlearned.
        nn.init.zeros_(network.head.linear.weight)


def _from_layers(model: str, recipe: Recipe, form: tuple[int, int, int, int], classes: int) -> tuple[Network, Frame]:
    if recipe.tune != "head":
        raise InputError(f"--tune is for pretrained models, and {quoted(model)} learns all its layers anyway.")
    height, width, channels, white = form
    shrink = min(1, _SMALL_SIDE / max(height, width))
    sides = sides_of(recipe.size) if recipe.size else (max(1, round(height * shrink)), max(1, round(width * shrink)))
    frame = Frame(*sides, channels, _fit(recipe, "stretch"), white)
    plan = Plan(design_of(model, recipe), frame)
    output_layer(plan.width, classes)  # Refuses one that is too large.
    body = Stack(model, plan)
    initialise(body, recipe.initialisation)
    network = Network(Normalisation(recipe.normalisation or "zscore", frame), body, Head(1, 1))
    with_new_head(network, classes, recipe)
    return network, frame


def _on_backbone(model: str, recipe: Recipe, form: tuple[int, int, int, int], classes: int) -> tuple[Network, Frame]:
    plain = Recipe()
    for name in ("activation", "batch_norm", "initialisation", "normalisation"):
        if getattr(recipe, name) != getattr(plain, name):
            raise InputError(
                f"--{name.replace('_', '-')} does not apply to the pretrained model {model}. "
                "Leave it out, or give --model fast or other layers."
            )
    body, normalisation = pretrained(model)
    frame = Frame(*sides_of(recipe.size or body.side), 3, _fit(recipe, "crop"), form[3])
    body.require_fit(frame)
    network = Network(normalisation, body, Head(1, 1))
    with_new_head(network, classes, recipe)
    return network, frame


def _fit(recipe: Recipe, default: str) -> Literal["stretch", "crop"]:
    return cast(Literal["stretch", "crop"], recipe.fit or default)
