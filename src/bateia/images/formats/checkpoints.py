"""The state of an unfinished run, in one safetensors file that is replaced whole."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from bateia.core.errors import InputError
from bateia.files import write_folder
from bateia.images.storage import Array

FOLDER = ".checkpoints"
_FORMAT_VERSION = "1"
_OURS = re.compile(r"\.?[0-9a-f]{16}\.safetensors(\.[0-9a-f]{8}\.part)?|\.bateia\.(json|lock)")


def checkpoint_name(settings: object, *arrays: Array) -> str:
    """A name made from all that decides a result, so that only the same work resumes from it."""
    digest = hashlib.sha256(repr(settings).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return f"{digest.hexdigest()[:16]}.safetensors"


def remove_checkpoints(folder: Path) -> None:
    """Other programs keep checkpoints under the same folder name, and theirs stay."""
    for file in folder.glob("*"):
        if _OURS.fullmatch(file.name):
            file.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def tensor_bytes(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    return save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, metadata)


def write_checkpoint(file: Path, state: Mapping[str, Tensor], record: Mapping[str, Any]) -> None:
    metadata = {"format_version": _FORMAT_VERSION, "record": json.dumps(record)}
    write_folder(file.parent, {file.name: tensor_bytes(state, metadata)})


def restore_checkpoint(file: Path, state: Mapping[str, Tensor]) -> dict[str, Any]:
    """Copy the saved tensors into `state`, and return the record that was saved with them."""
    try:
        with safe_open(file, "pt") as saved, torch.no_grad():
            if saved.metadata()["format_version"] != _FORMAT_VERSION:
                raise ValueError
            for name, tensor in state.items():
                tensor.copy_(saved.get_tensor(name))
            return dict(json.loads(saved.metadata()["record"]))
    except (SafetensorError, OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{file} is damaged or from a later Bateia. Delete it to train from the start.") from error
