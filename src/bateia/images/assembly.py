"""From the name of a model to an untrained network, and to the frame that suits it and the images."""

from pathlib import Path
from typing import Literal, cast

from torch import nn

from bateia.core.errors import InputError, quoted
from bateia.files.manifest import MANIFEST
from bateia.images.backbones import DEFAULT_BACKBONE, pretrained
from bateia.images.formats.decoding import Frame
from bateia.images.layers import MOST_PARAMETERS, PRESETS, Design, Stack, initialise, is_described, preset_of
from bateia.images.network import Head, Network, Normalisation
from bateia.images.recipe import Recipe, sides_of

SMALL_SIDE = 64


def is_saved_model(model: str | Path) -> bool:
    return model not in PRESETS and (Path(model, MANIFEST).is_file() or Path(model).name == MANIFEST)


def is_pretrained(model: str) -> bool:
    return not is_described(model) or (model not in PRESETS and Path(model).is_dir())


def default_model(height: int, width: int) -> str:
    return "fast" if max(height, width) <= SMALL_SIDE else DEFAULT_BACKBONE


def assemble(recipe: Recipe, form: tuple[int, int, int, int], classes: int) -> tuple[Network, Frame]:
    """`form` is the usual height, width, channels and white of the images."""
    model = recipe.model or default_model(*form[:2])
    if is_saved_model(model):
        raise InputError(f"{model} is a trained classifier. --model takes a name, layers or a pretrained backbone.")
    network, frame = (_on_backbone if is_pretrained(model) else _from_layers)(model, recipe, form, classes)
    return network.eval(), frame


def with_new_head(network: Network, classes: int, recipe: Recipe) -> None:
    if network.body.width * classes > MOST_PARAMETERS:
        raise InputError(f"The last layer would pass the limit of {MOST_PARAMETERS:,} parameters. Add pooling.")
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
    shrink = min(1, SMALL_SIDE / max(height, width))
    sides = sides_of(recipe.size) if recipe.size else (max(1, round(height * shrink)), max(1, round(width * shrink)))
    frame = Frame(*sides, channels, _fit(recipe, "stretch"), white)
    preset = preset_of(model)
    batch_norm = preset.batch_norm if recipe.batch_norm is None else recipe.batch_norm
    body = Stack(model, Design(preset.layers, recipe.activation, batch_norm, recipe.dropout), frame)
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
    if min(frame.height, frame.width) < body.least_side:
        raise InputError(f"{body.title} needs a --size of at least {body.least_side}.")
    network = Network(normalisation, body, Head(1, 1))
    with_new_head(network, classes, recipe)
    return network, frame


def _fit(recipe: Recipe, default: str) -> Literal["stretch", "crop"]:
    return cast(Literal["stretch", "crop"], recipe.fit or default)
