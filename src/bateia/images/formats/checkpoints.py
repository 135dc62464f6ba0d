"""The state of an unfinished run, in one safetensors file that is replaced whole."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from bateia.core.errors import InputError
from bateia.files import write_folder

FOLDER = ".checkpoints"
_FORMAT_VERSION = "1"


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
