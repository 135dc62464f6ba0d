"""The state of an unfinished run, in safetensors files that are replaced whole.

Runs may share a folder. Its lock is held while their checkpoints, which lie one level down, are read or changed.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from bateia.core.errors import InputError
from bateia.files import locked, own_content, remove_if_spent, write_folder
from bateia.images.storage import Array

_FOLDER = ".checkpoints"
_FORMAT_VERSION = "1"
_finished: set[Path] = set()


def checkpoint_file(folder: Path, settings: object, *arrays: Array) -> Path:
    """A file named after all that decides a result, so that only the same work resumes from it."""
    digest = hashlib.sha256(repr(settings).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return folder / _FOLDER / f"{digest.hexdigest()[:16]}.safetensors"


def mark_finished(files: Iterable[Path]) -> None:
    _finished.update(file.resolve() for file in files)


def remove_finished(folder: Path) -> None:
    """Only those of this process's finished runs. The others may hold hours of a run that was interrupted."""
    place = (folder / _FOLDER).resolve()
    with locked(folder):
        for file in [file for file in _finished if file.parent == place]:
            file.unlink(missing_ok=True)
            _finished.remove(file)
        remove_if_spent(folder / _FOLDER)


def tensor_bytes(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    return save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, metadata)


def write_checkpoint(file: Path, state: Mapping[str, Tensor], record: Mapping[str, Any]) -> None:
    content = tensor_bytes(state, {"format_version": _FORMAT_VERSION, "record": json.dumps(record)})
    with locked(file.parents[1]):
        write_folder(file.parent, {file.name: content})


def restore_checkpoint(file: Path, state: Mapping[str, Tensor]) -> dict[str, Any] | None:
    """Copy the saved tensors into `state`, and return the record that was saved with them. None if there is no file."""
    with locked(file.parents[1]):
        if not file.exists():
            return None
        try:
            if own_content(file) is None:
                raise ValueError
            with safe_open(file, "pt") as saved, torch.no_grad():
                if saved.metadata()["format_version"] != _FORMAT_VERSION:
                    raise ValueError
                for name, tensor in state.items():
                    tensor.copy_(saved.get_tensor(name))
                return dict(json.loads(saved.metadata()["record"]))
        except (SafetensorError, OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{file} is damaged or from a later Bateia. Delete it to train from the start.") from error
