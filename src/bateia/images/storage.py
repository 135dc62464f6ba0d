"""Arrays that move to disk when they are too large for memory."""

import errno
import math
import shutil
import tempfile
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bateia.core.errors import InputError

Array: TypeAlias = NDArray[Any]

MEMORY_BYTES = 512 << 20


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros. A large array lies in a nameless temporary file, and only the rows in use are brought into memory."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MEMORY_BYTES:
        return np.zeros(shape, dtype)
    try:
        if size > shutil.disk_usage(tempfile.gettempdir()).free:
            raise OSError(errno.ENOSPC, "it has less free")
        with tempfile.TemporaryFile() as file:
            return np.memmap(file, dtype, "w+", shape=shape)
    except OSError as error:
        raise InputError(
            f"The images need {size / 1e9:,.1f} GB in the folder for temporary files: {error.strerror}. "
            "Give a smaller --size, or set TMPDIR to a larger disk."
        ) from error


def batches(rows: Array, size: int) -> list[Array]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def spread(rows: Array, most: int) -> Array:
    """At most `most` of the rows, evenly spaced."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
