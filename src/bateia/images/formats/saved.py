"""A classifier as a folder: `model.json`, and one safetensors file that is named after its content.

New weights therefore never replace old ones, and the manifest, which is put in place after them, always names a
whole file of its own. A kill at any moment leaves either the old model or the new.
"""

import hashlib
import json
import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load as load_tensors
from torch import Tensor

from bateia.core.errors import InputError
from bateia.files import locked, write_folder
from bateia.files.manifest import MANIFEST, manifest_bytes, read_manifest
from bateia.images import hardware
from bateia.images.backbones import rebuilt
from bateia.images.classifier import Classifier
from bateia.images.formats.checkpoints import FOLDER, remove_checkpoints, tensor_bytes
from bateia.images.formats.decoding import Frame
from bateia.images.layers import Design, Stack
from bateia.images.network import Body, Head, Network, Normalisation
from bateia.images.novelty import Familiarity

_KIND = "image-classifier"
_WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")


def model_files(classifier: Classifier) -> dict[str, bytes]:
    """The files of the model, in the order in which they must be put in place."""
    network, familiarity = classifier.network, classifier.familiarity
    parts = {
        "normalisation": network.normalisation.state_dict(),
        "body": network.body.tensors(),
        "head": network.head.state_dict(),
        "familiarity": {"centre": familiarity.centre, "examples": familiarity.examples},
        "training": {"digests": torch.tensor(classifier.trained_on)},
    }
    weights = tensor_bytes({f"{part}.{name}": value for part in parts for name, value in parts[part].items()})
    record = {
        "name": network.body.title,
        "classes": classifier.classes,
        "frame": asdict(classifier.frame),
        "normalisation": network.normalisation.kind,
        "temperature": classifier.temperature,
        "novelty_limit": familiarity.limit,
        "weights": _weights_name(weights),
        **network.body.record(),
    }
    return {_weights_name(weights): weights, MANIFEST: manifest_bytes(_KIND, record)}


def save(classifier: Classifier, folder: str | os.PathLike[str]) -> None:
    """Write the model into a folder, from which `load` and `bateia images predict` read it."""
    write_folder(Path(folder), model_files(classifier))
    tidy(folder)


def tidy(folder: str | os.PathLike[str]) -> None:
    """Once a model is saved in `folder`, remove the checkpoints and the weights of the models that it replaced."""
    with locked(Path(folder)):
        current = json.loads(Path(folder, MANIFEST).read_bytes())["weights"]
        for file in Path(folder).glob("weights-*.safetensors"):
            if file.name != current and file.name == _weights_name(file.read_bytes()):
                file.unlink()
    remove_checkpoints(Path(folder, FOLDER))


def load(model: "str | os.PathLike[str] | Classifier") -> Classifier:
    """Read a saved classifier. That runs none of its content as code, and needs no network."""
    return model if isinstance(model, Classifier) else read_manifest(model, {_KIND: _built})


def _weights_name(content: bytes) -> str:
    return f"weights-{hashlib.sha256(content).hexdigest()[:16]}.safetensors"


def _built(record: Any, folder: Path) -> Classifier:
    if not _WEIGHTS.fullmatch(record["weights"]):
        raise ValueError("its weights must lie beside it")
    file = folder / record["weights"]
    try:
        content = file.read_bytes()
        if _weights_name(content) != file.name:
            raise ValueError(f"{file.name} was changed or cut short")
        with hardware.seeded(0):
            return _classifier(record, load_tensors(content))
    except OSError as error:
        raise InputError(f"cannot read {file.name}: {error.strerror}") from error
    except (SafetensorError, RuntimeError) as error:
        raise ValueError("its weights do not fit its layers") from error


def _classifier(record: Any, tensors: dict[str, Tensor]) -> Classifier:
    def part(name: str) -> dict[str, Tensor]:
        return {key.removeprefix(f"{name}."): value for key, value in tensors.items() if key.startswith(f"{name}.")}

    frame, classes = Frame(**record["frame"]), list(map(str, record["classes"]))
    body: Body
    if "backbone" in record:
        body = rebuilt(record["name"], record["backbone"], tensors=part("body"))
    else:
        body = Stack(record["name"], Design(**record["design"]), frame)
        body.load_state_dict(part("body"))
    network = Network(Normalisation(record["normalisation"], frame), body, Head(body.width, len(classes)))
    network.normalisation.load_state_dict(part("normalisation"))
    network.head.load_state_dict(part("head"))
    network.to(hardware.device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    familiarity = Familiarity(**part("familiarity"), limit=float(record["novelty_limit"]))
    trained_on = tensors["training.digests"].numpy()
    return Classifier(network, classes, frame, float(record["temperature"]), familiarity, trained_on)
