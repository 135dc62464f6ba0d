"""The manifest of a saved model: JSON that says what kind of model it is. Reading one runs no code."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from bateia.core.errors import InputError, quoted

Model = TypeVar("Model")

MANIFEST = "model.json"
_FORMAT = "bateia-model"
_FORMAT_VERSION = 1
_MOST_BYTES = 256 << 20


def manifest_bytes(kind: str, content: Mapping[str, Any]) -> bytes:
    record = {"format": _FORMAT, "format_version": _FORMAT_VERSION, "kind": kind, **content}
    return (json.dumps(record, indent=1, allow_nan=False) + "\n").encode()


def read_manifest(path: str | os.PathLike[str], builders: Mapping[str, Callable[[Any, Path], Model]]) -> Model:
    """Load a model from its manifest or its folder.

    The builder for the manifest's kind gets its content and its folder. Whatever a builder trips over in the
    content is reported as damage, so it can read fields without guarding each one.
    """
    file = Path(path, MANIFEST) if Path(path).is_dir() else Path(path)
    try:
        record = json.loads(file.read_bytes()) if file.stat().st_size <= _MOST_BYTES and file.is_file() else None
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Give the folder that --out wrote.") from None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("format") != _FORMAT:
        raise InputError(f"{file} is not a whole Bateia model. Give the folder that --out wrote, or its {MANIFEST}.")
    if (version := record.get("format_version")) != _FORMAT_VERSION:
        raise InputError(
            f"{file} is in model format {quoted(version)}, and this Bateia reads format {_FORMAT_VERSION}. Upgrade it."
        )
    if (kind := str(record.get("kind"))) not in builders:
        raise InputError(f"{file} holds a model of kind {quoted(kind)}, but this command takes: {', '.join(builders)}.")
    try:
        return builders[kind](record, file.parent)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{file} is damaged ({type(error).__name__}: {error}). Fit the model again.") from error
