"""From an image file to the pixels that a person sees when they open it."""

import re
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from bateia.core.errors import InputError
from bateia.images.frames import Frame
from bateia.images.storage import Array

# HEIC and camera files are listed so that they are reported as unreadable, not passed over as other files.
IMAGE_NAME = re.compile(r"(?i)\.(jpe?g|jpe|jfif|png|bmp|gif|tiff?|webp|p[bgpn]m|avif|hei[cf]|dng|cr[23]|nef|arw)$")
MOST_PIXELS = 89_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
_TOO_LARGE = f"has over {MOST_PIXELS:,} pixels, the limit, and may be a pixel bomb. Remove it, or scale it down."
_NEARLY_WHITE = 230


def decode(file: IO[bytes], name: str, least_side: int) -> Image.Image:
    """The upright image. A JPEG is decoded at a fraction of its size where that leaves `least_side` pixels."""
    try:
        image = Image.open(file, formats=_FORMATS)
        image.draft(None, (least_side, least_side))
        if image.width * image.height > MOST_PIXELS:
            raise InputError(f"{name} {_TOO_LARGE}")
        image.load()
    except Image.DecompressionBombError:
        raise InputError(f"{name} {_TOO_LARGE}") from None
    ImageOps.exif_transpose(image, in_place=True)
    return image


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def is_grey(image: Image.Image) -> bool:
    return is_deep(image) or image.mode in ("1", "L", "LA")


def framed(image: Image.Image, frame: Frame) -> Array:
    """The image as bytes of the frame's shape."""
    if is_deep(image):
        image = _in_eight_bits(image, frame.white)
    elif image.has_transparency_data:
        image = _on_a_background(image.convert("RGBA"))
    if image.mode != (mode := "L" if frame.channels == 1 else "RGB"):
        image = image.convert(mode)
    size = (frame.width, frame.height)
    if image.size != size:
        image = ImageOps.fit(image, size) if frame.fit == "crop" else image.resize(size, reducing_gap=3)
    return np.frombuffer(image.tobytes(), np.uint8).reshape(frame.shape)


def _in_eight_bits(image: Image.Image, white: int) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns nearly every 16-bit image white."""
    values = np.nan_to_num(np.asarray(image, np.float32))
    is_fraction = image.mode == "F" and values.max() <= 1
    return Image.fromarray((values * (255 if is_fraction else 255 / white)).clip(0, 255).round().astype(np.uint8))


def _on_a_background(image: Image.Image) -> Image.Image:
    """White, unless all that is drawn is white too."""
    drawn = image.convert("L").histogram(mask=image.getchannel("A"))
    would_vanish = any(drawn) and not any(drawn[:_NEARLY_WHITE])
    return Image.alpha_composite(Image.new("RGBA", image.size, "black" if would_vanish else "white"), image)
