"""Reading `model.npz`, with no trust in the sizes that it claims."""

import hashlib
import io
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import numpy as np

MOST_BYTES = 1 << 30


def read_arrays(path: Path, digest: str) -> dict[str, Any]:
    """The arrays of numbers by name. Damage is a ValueError."""
    try:
        if not path.is_file() or path.stat().st_size > MOST_BYTES:
            raise ValueError(f"{path.name} is missing, or over 1 GiB")
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != digest:
            raise ValueError(f"{path.name} was not saved with it")
        with ZipFile(io.BytesIO(content)) as archive:
            entries = archive.infolist()
            is_plain = all(entry.compress_type == ZIP_STORED for entry in entries)
            if not is_plain or sum(entry.compress_size for entry in entries) > len(content):
                raise ValueError(f"{path.name} is compressed")
            return {entry.filename.removesuffix(".npy"): _array(archive.read(entry)) for entry in entries}
    except (BadZipFile, EOFError, OSError, RuntimeError, SyntaxError, TokenError) as error:
        raise ValueError(f"{path.name} cannot be read") from error


def _array(content: bytes) -> Any:
    """`np.load` would allocate whatever the header asks for."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    array = np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape, order="F" if is_fortran else "C")
    # An empty array can claim any length along its other axes.
    if dtype.kind not in "fiu" or max(shape, default=0) > max(array.size, 10_000) or np.isnan(array).any():
        raise ValueError("an array does not hold numbers")
    return array
