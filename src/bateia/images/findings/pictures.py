"""Sheets of small images, as PNG."""

import io
import math
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor, nn

from bateia.images import hardware
from bateia.images.classifier import Classifier
from bateia.images.storage import Array
from bateia.report import NEUTRAL, Picture

COLUMNS = 8
_TILE = 128
_GAP = 10
_LINE = 17
_MOST_FILTERS = 32


def sheet(tiles: Sequence[Array], captions: Sequence[str] = (), columns: int = COLUMNS, tile: int = _TILE) -> bytes:
    """Tiles in rows on a clear background, each above its caption of a line or more."""
    lines = max((caption.count("\n") + 1 for caption in captions), default=0)
    width, height = tile + _GAP, tile + _GAP + lines * _LINE
    page = Image.new("RGBA", (width * min(columns, len(tiles)), height * math.ceil(len(tiles) / columns)))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(14)
    for place, values in enumerate(tiles):
        left, top = place % columns * width, place // columns * height
        image = Image.fromarray(values[..., 0] if values.shape[-1] == 1 else values)
        scale = tile / max(image.size)
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        page.paste(image.resize(size, Image.Resampling.NEAREST if scale > 1 else None), (left, top))
        for number, line in enumerate(captions[place].split("\n") if captions else ()):
            while font.getlength(line) > tile:
                line = line.removesuffix("..")[:-1] + ".."
            pen.text((left, top + tile + 1 + number * _LINE), line, NEUTRAL, font)
    content = io.BytesIO()
    page.save(content, "PNG", compress_level=3)
    return content.getvalue()


def drawable(classes: Sequence[str], number: int) -> str:
    """A class's name if the built-in font has its letters, else its place in the list of classes."""
    return classes[number] if classes[number].isascii() and classes[number].isprintable() else f"class {number + 1}"


@torch.no_grad()
def first_layer(classifier: Classifier, example: Array) -> list[Picture]:
    """The weights of the first layer, and what they make of one image where that layer is a convolution."""
    network, frame = classifier.network, classifier.frame
    layer = next(module for module in network.modules() if isinstance(module, nn.Conv2d | nn.Linear))
    weights = layer.weight[:_MOST_FILTERS]
    is_convolution = isinstance(layer, nn.Conv2d)
    if not is_convolution and layer.weight.shape[1] != math.prod(frame.shape):
        return []
    if not is_convolution:
        weights = weights.reshape(-1, *frame.shape).permute(0, 3, 1, 2)
    note = f"The weights of {len(weights)} of its {len(layer.weight)} units. Grey is zero, and light is positive."
    pictures = [Picture("First-layer filters", note, sheet(list(_centred(weights)), columns=16, tile=59))]
    if is_convolution:
        maps = layer(network.normalisation(hardware.as_input(example[None].copy(), network.device)))
        tiles = [example, *_centred(maps[0, : _MOST_FILTERS - 1, None])]
        note = "One training image, then each of those filters' response to it, before the activation."
        pictures.append(Picture("Feature maps", note, sheet(tiles, columns=16, tile=59)))
    return pictures


def _centred(maps: Tensor) -> Array:
    peaks = maps.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12)
    return np.ascontiguousarray(hardware.as_pixels(0.5 + 0.5 * maps / peaks))
