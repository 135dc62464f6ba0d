"""The form in which a network takes its images."""

import re
from dataclasses import dataclass
from typing import Literal

from bateia.core.errors import InputError, quoted

MOST_SIDE = 1024
FULL_WHITE = 65535


@dataclass(frozen=True)
class Frame:
    height: int
    width: int
    channels: int
    fit: Literal["stretch", "crop"] = "stretch"
    white: int = FULL_WHITE
    """The value that is white in images of more than 8 bits."""

    def __post_init__(self) -> None:
        if not (1 <= self.height <= MOST_SIDE and 1 <= self.width <= MOST_SIDE and self.channels in (1, 3)):
            raise InputError(
                f"Images cannot be {self.height}×{self.width}×{self.channels}. "
                f"Give --size with sides from 1 to {MOST_SIDE}, and 1 or 3 channels."
            )

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    def __str__(self) -> str:
        return f"{self.height}×{self.width} {'grey' if self.channels == 1 else 'colour'}"


def sides_of(size: int | str) -> tuple[int, int]:
    """Height and width from `64` or `48x64`."""
    match = re.fullmatch(r"(\d{1,9})(?:[x×](\d{1,9}))?", str(size))
    if not match:
        raise InputError(f"--size cannot be {quoted(size)}. Give a side such as 64, or height and width as 48x64.")
    return int(match[1]), int(match[2] or match[1])


def frame_of(shape: str) -> Frame:
    """The frame written as `64x64x3`, or as `28x28` for grey."""
    match = re.fullmatch(r"(\d{1,9})[x×](\d{1,9})(?:[x×](\d{1,9}))?", shape)
    if not match:
        raise InputError(f"--input cannot be {quoted(shape)}. Give height, width and channels, such as 64x64x3.")
    return Frame(int(match[1]), int(match[2]), int(match[3] or 1))
