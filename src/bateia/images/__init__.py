"""Image classifiers: train one, use it, and find where it fails."""

import importlib.util
import os
from typing import Any

import lazy_loader

from bateia.core.errors import InputError

# OpenMP reads this once, as PyTorch loads. Threads that spin while they wait make training several times slower
# as soon as another program takes a core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_EXTRA = ("PIL", "safetensors", "torch", "transformers")
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def is_installed() -> bool:
    """Whether the libraries of the extra `images` are present."""
    return all(map(importlib.util.find_spec, _EXTRA))


def __getattr__(name: str) -> Any:
    if name in __all__ and not is_installed():
        raise InputError("Image classifiers need the extra `images`. In Bateia's folder, run: pip install '.[images]'")
    return _load(name)
