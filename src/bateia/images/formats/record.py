"""The content of a classifier's `model.json`, checked, and the file of weights that it names."""

import hashlib
import io
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from bateia.core.errors import InputError
from bateia.files.manifest import read_manifest
from bateia.images.frames import FULL_WHITE, Frame
from bateia.images.notation import Design, Plan
from bateia.images.recipe import MOST_CLASSES, NORMALISATIONS

Model = TypeVar("Model")

KIND = "image-classifier"


@dataclass(frozen=True)
class Record:
    name: str
    classes: list[str]
    frame: Frame
    normalisation: str
    temperature: float
    novelty_limit: float
    weights: str
    design: Design | None = None
    backbone: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"weights-[0-9a-f]{16}\.safetensors", self.weights):
            raise ValueError("its weights must lie beside it")
        is_sound = {
            "classes": 2 <= len(self.classes) <= MOST_CLASSES,
            "frame": 1 <= self.frame.white <= FULL_WHITE,
            "normalisation": self.normalisation in NORMALISATIONS,
            "temperature": 1e-6 < self.temperature < math.inf,
            "novelty_limit": 1e-6 < self.novelty_limit < math.inf,
            "design": (self.plan is None) != (self.backbone is None),
        }
        if faulty := [field for field in is_sound if not is_sound[field]]:
            raise ValueError(f"its {faulty[0]} cannot be right")

    @cached_property
    def plan(self) -> Plan | None:
        return Plan(self.design, self.frame) if self.design else None


def read_record(model: str | os.PathLike[str], build: Callable[[Record, Path], Model]) -> Model:
    """What `build` makes of a saved model's record and file of weights."""

    def built(content: Any, folder: Path) -> Model:
        record = msgspec.convert(_in_plain_types(content), Record)
        file = folder / record.weights
        try:
            if not is_whole(file):
                raise ValueError(f"{file.name} was changed or cut short")
            return build(record, file)
        except OSError as error:
            raise InputError(f"cannot read {file.name}: {error.strerror or error}") from error

    return read_manifest(model, {KIND: built})


def _in_plain_types(content: dict[str, Any]) -> dict[str, Any]:
    """Models hold what a program gave, such as `batch_norm=1`, None for an unused setting, or numbers as classes."""
    if isinstance(classes := content.get("classes"), list):
        content = content | {"classes": list(map(str, classes))}
    if isinstance(design := content.get("design"), dict):
        given = {name: value for name, value in design.items() if value or name == "layers"}
        content = content | {"design": given | {"batch_norm": bool(design.get("batch_norm"))}}
    return content


def weights_name(content: io.BufferedIOBase) -> str:
    return f"weights-{hashlib.file_digest(content, 'sha256').hexdigest()[:16]}.safetensors"


def is_whole(weights: Path) -> bool:
    """Whether a file still holds what it was named after."""
    with weights.open("rb") as content:
        return weights_name(content) == weights.name
