"""A set of images, and its pixels in the form that a network takes."""

import hashlib
import io
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from PIL import Image, UnidentifiedImageError

from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError
from bateia.core.words import counted
from bateia.images.formats.decoding import decode, framed, is_deep, is_grey
from bateia.images.frames import FULL_WHITE, Frame
from bateia.images.storage import Array, allocate, batches, spread

Result = TypeVar("Result")

_COLUMNS = ("path", "label", "split", "group", "given")
_SURVEYED = 256
_SURVEY_SIDE = 256
_SMALL_SIDE = 72


def index_of(**columns: Any) -> pl.DataFrame:
    """The index of an ImageSet from those of its columns that are known."""
    known = {name: pl.Series(cells, dtype=pl.String) for name, cells in columns.items()}
    unknown = known["path"].clear(len(known["path"]))
    return pl.DataFrame(dict.fromkeys(_COLUMNS, unknown) | {"given": known["path"]} | known)


@dataclass(frozen=True, repr=False)
class ImageSet:
    """Images that are listed, and decoded only when a network needs them.

    Attributes
    ----------
    name
        The file or folder, without the folders above it.
    index
        A row per image: `path` within the set; `label`, `split` and `group`, null where unknown; and `given`, the
        path as the user would write it.
    source
        The pixels as count × height × width × channels, or a function per image that returns its file's content.
    notes
        What was assumed, and which files are not images.
    """

    name: str
    index: pl.DataFrame
    source: Array | Sequence[Callable[[], bytes]]
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return self.index.height

    def __repr__(self) -> str:
        classes = self.index["label"].drop_nulls().n_unique()
        return f"<ImageSet {self.name}: {counted(len(self), 'image')}, {counted(classes, 'class', 'classes')}>"

    def subset(self, rows: Array) -> "ImageSet":
        source = self.source[rows] if isinstance(self.source, np.ndarray) else [self.source[row] for row in rows]
        return replace(self, index=self.index[rows], source=source)

    def usual_form(self) -> tuple[int, int, int, int]:
        """The median height and width, the channels and the value of white, from a sample of the training images."""
        rows = np.flatnonzero(self.index["split"].fill_null("train") == "train")
        rows = spread(rows if len(rows) else np.arange(len(self)), _SURVEYED)

        def form(image: Image.Image) -> tuple[int, int, bool, float]:
            peak = float(np.nanmax(np.asarray(image))) if is_deep(image) else FULL_WHITE
            return image.height, image.width, is_grey(image), peak

        outcomes = [outcome for _, outcome in self._each(form, rows, _SURVEY_SIDE)]
        forms = [outcome for outcome in outcomes if not isinstance(outcome, str)]
        if not forms:
            raise self._nothing_readable(int(rows[0]), str(outcomes[0]))
        heights, widths, greys, peaks = zip(*forms, strict=True)
        # Cameras of 10 to 14 bits save 16-bit files, which would be almost black at full scale.
        white = next((2**bits - 1 for bits in (8, 10, 12, 14) if max(peaks) < 2**bits), FULL_WHITE)
        return int(np.median(heights)), int(np.median(widths)), 1 if all(greys) else 3, white

    def pixels(self, frame: Frame) -> "Pixels":
        """Decode every image once."""
        if isinstance(self.source, np.ndarray) and self.source.shape[1:] == frame.shape:
            return Pixels(self, frame, self.source)
        values, faults = allocate((len(self), *frame.shape), np.uint8), {}
        for row, outcome in self._each(partial(framed, frame=frame), np.arange(len(self)), 2 * max(frame.shape)):
            if isinstance(outcome, str):
                faults[row] = outcome
            else:
                values[row] = outcome
        if len(faults) == len(self):
            raise self._nothing_readable(0, faults[0])
        return Pixels(self, frame, values, faults)

    def skipped(self, reasons: dict[int, str]) -> pl.DataFrame:
        rows = sorted(reasons)
        return pl.DataFrame(
            {"path": self.index["path"].gather(rows), "reason": pl.Series(map(reasons.get, rows), dtype=pl.String)}
        )

    def _nothing_readable(self, row: int, fault: str) -> InputError:
        return InputError(f"No image of {self.name} can be read. The first, {self.index[row, 'given']}: {fault}.")

    def _each(self, use: Callable[[Image.Image], Result], rows: Array, side: int) -> Iterator[tuple[int, Result | str]]:
        """Each row with `use(image)`, or with the reason why it cannot be read."""
        names = dict(zip(rows.tolist(), self.index["given"].gather(rows).to_list(), strict=True))

        def one(row: int, use: Callable[[Image.Image], Any]) -> Any:
            if isinstance(self.source, np.ndarray):
                values = self.source[row]
                return use(Image.fromarray(values[..., 0] if values.shape[-1] == 1 else values))
            try:
                return use(decode(io.BytesIO(self.source[row]()), names[row], side))
            except InputError:
                raise
            except UnidentifiedImageError:
                return "not a JPEG, PNG, BMP, GIF, TIFF, WebP, PNM or AVIF image"
            except Exception as error:  # Decoders raise nearly any type on a damaged file.
                return getattr(error, "strerror", None) or f"damaged: {error}"

        def several(chunk: Array) -> list[tuple[int, Result | str]]:
            with turn:
                return [(row, one(row, use)) for row in chunk.tolist()]

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")
            # Small images are nearly all Python's work, and threads that fight for its lock take twice as long as one.
            are_small = one(int(rows[0]), lambda first: max(*first.size, side // 2) <= _SMALL_SIDE) is True
            turn = threading.Lock() if are_small else nullcontext()
            for outcomes in map_chunks(several, batches(rows, 256 if are_small else 16), "Reading images"):
                yield from outcomes


@dataclass(frozen=True)
class Pixels:
    """Decoded images, in the rows of their set. Those named in `faults` are blank."""

    images: ImageSet
    frame: Frame
    values: Array
    faults: dict[int, str] = field(default_factory=dict)

    @property
    def readable(self) -> Array:
        return np.delete(np.arange(len(self.values)), list(self.faults))

    @cached_property
    def digests(self) -> Array:
        """A 64-bit hash of each image."""
        hashes = (hashlib.sha256(image.tobytes()).digest()[:8] for image in np.asarray(self.values))
        return np.frombuffer(b"".join(hashes), "<i8")

    def skipped(self, others: dict[int, str] | None = None) -> pl.DataFrame:
        """The images that could not be read, and `others` that were left out, each with its reason."""
        return self.images.skipped((others or {}) | self.faults)


def from_arrays(pixels: ArrayLike, labels: ArrayLike | None = None, *, groups: ArrayLike | None = None) -> ImageSet:
    """Images held in memory, as bytes of shape count × height × width, with or without a last axis of 1 or 3.

    >>> from_arrays(np.zeros((2, 8, 8), np.uint8), ["cat", "dog"])
    <ImageSet arrays: 2 images, 2 classes>
    """
    values = np.asarray(pixels)
    values = values[..., None] if values.ndim == 3 else values
    if values.dtype != np.uint8 or values.ndim != 4 or values.shape[-1] not in (1, 3) or not values.size:
        raise InputError(
            f"The pixels are {values.dtype} of shape {values.shape}. Give uint8, count × height × width × (1 or 3)."
        )
    columns = {"path": pl.int_range(len(values), eager=True).cast(pl.String)}
    for name, column in (("label", labels), ("group", groups)):
        if column is not None:
            if np.shape(column) != (len(values),):
                raise InputError(f"There are {len(values):,} images, but the {name}s have shape {np.shape(column)}.")
            is_missing = [_is_missing(cell) for cell in np.asarray(column, object)]
            columns[name] = pl.Series(np.asarray(column).astype(str), dtype=pl.String).set(pl.Series(is_missing), None)
    return ImageSet("arrays", index_of(**columns), values)


def _is_missing(cell: object) -> bool:
    """Text is always a name, even `nan`."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>")
