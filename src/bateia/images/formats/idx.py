"""IDX files, the format of MNIST."""

import gzip
import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

import numpy as np
import polars as pl

from bateia.core.errors import InputError
from bateia.images.dataset import ImageSet, index_of
from bateia.images.formats.layout import split_named
from bateia.images.formats.trees import DAMAGE, Tree, require_few
from bateia.images.frames import MOST_SIDE
from bateia.images.storage import Array, allocate

IDX_IMAGES = re.compile(r"images([-._])idx3(?=[-._]ubyte(\.gz)?$)")
_BLOCK_BYTES = 4 << 20


def read_idx(name: str, tree: Tree) -> ImageSet:
    """Every file of images in the tree, with its file of labels where there is one."""
    # A file that was unpacked beside its archive counts once.
    files = [file for file in tree if IDX_IMAGES.search(file) and not (file.endswith(".gz") and file[:-3] in tree)]
    shapes = {}
    for file in sorted(files, key=lambda file: (_split(file) != "train", file)):
        with _opened(tree, file) as stream:
            shapes[file] = _shape(stream, file, 3)
    sides = {shape[1:] for shape in shapes.values()}
    if len(sides) > 1 or len({_split(file) for file in files}) < len(files):
        raise InputError(f"{name} holds several sets of IDX files: {', '.join(files)}. Give a folder with one set.")
    total = sum(shape[0] for shape in shapes.values())
    require_few(total, name)
    pixels = allocate((total, *sides.pop(), 1), np.uint8)
    parts, start = [], 0
    for file, (count, *_) in shapes.items():
        _fill(tree, file, pixels[start : start + count, ..., 0])
        start += count
        paths = f"{file}#" + pl.int_range(count, eager=True).cast(pl.String)
        splits = pl.repeat(_split(file), count, dtype=pl.String, eager=True)
        parts.append(index_of(path=paths, label=_labels(tree, file, count), split=splits))
    return ImageSet(name, pl.concat(parts), pixels)


def _split(file: str) -> str | None:
    return next(filter(None, map(split_named, reversed(re.split(r"[-._/]", file)))), None)


def _labels(tree: Tree, images: str, count: int) -> pl.Series:
    plain = IDX_IMAGES.sub(r"labels\1idx1", images).removesuffix(".gz")
    file = next((file for file in (plain, f"{plain}.gz") if file in tree), None)
    if file is None:
        return pl.repeat(None, count, dtype=pl.String, eager=True)
    labels = np.zeros(count, np.uint8)
    _fill(tree, file, labels)
    return pl.Series(labels).cast(pl.String)


@contextmanager
def _opened(tree: Tree, file: str) -> Iterator[IO[bytes]]:
    try:
        with tree[file]()[0] as stream:
            is_packed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if is_packed else stream
    except DAMAGE as error:
        raise InputError(f"{file} is truncated or damaged: {error}. Download it again.") from error


def _shape(stream: IO[bytes], file: str, axes: int) -> tuple[int, ...]:
    header = stream.read(4 + 4 * axes)
    if len(header) < 4 + 4 * axes:
        raise EOFError("it ends within its header")
    if header[:4] != bytes([0, 0, 8, axes]):
        raise InputError(f"{file} is not an IDX file of unsigned bytes with {axes} axes. Download it again.")
    shape = struct.unpack(f">{axes}I", header[4:])
    if not math.prod(shape) or max(shape[1:], default=0) > MOST_SIDE:
        raise InputError(f"{file} declares the shape {shape}, but sides run from 1 to {MOST_SIDE}. Download it again.")
    return shape


def _fill(tree: Tree, file: str, target: Array) -> None:
    flat = target.reshape(-1)
    with _opened(tree, file) as stream:
        count = _shape(stream, file, target.ndim)[0]
        if count != len(target):
            raise InputError(f"{file} has {count:,} labels for {len(target):,} images. Download both files again.")
        for start in range(0, len(flat), _BLOCK_BYTES):
            wanted = min(_BLOCK_BYTES, len(flat) - start)
            block = stream.read(wanted)
            if len(block) < wanted:
                raise EOFError(f"it holds {start + len(block):,} of the {len(flat):,} bytes that its header declares")
            flat[start : start + wanted] = np.frombuffer(block, np.uint8)
        if stream.read(1):
            raise EOFError("it is longer than its header declares")
