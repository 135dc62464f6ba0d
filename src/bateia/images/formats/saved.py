"""A classifier as a folder: `model.json`, and one safetensors file that is named after its content.

New weights therefore never replace old ones, and the manifest, which is put in place after them, always names a
whole file of its own. A kill at any moment leaves either the old model or the new.
"""

import io
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.overrides import TorchFunctionMode

from bateia.files import locked, write_folder
from bateia.files.manifest import MANIFEST, manifest_bytes
from bateia.images import hardware
from bateia.images.backbones import rebuilt
from bateia.images.classifier import Classifier
from bateia.images.formats.checkpoints import remove_finished, tensor_bytes
from bateia.images.formats.record import KIND, Record, is_whole, read_record, weights_name
from bateia.images.layers import Stack
from bateia.images.network import Body, Head, Network, Normalisation
from bateia.images.novelty import Familiarity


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
    name = weights_name(io.BytesIO(weights))
    record = {
        "name": network.body.title,
        "classes": classifier.classes,
        "frame": asdict(classifier.frame),
        "normalisation": network.normalisation.kind,
        "temperature": classifier.temperature,
        "novelty_limit": familiarity.limit,
        "weights": name,
        **network.body.record(),
    }
    return {name: weights, MANIFEST: manifest_bytes(KIND, record)}


def save(classifier: Classifier, folder: str | os.PathLike[str]) -> None:
    """Write the model into a folder, from which `load` and `bateia images predict` read it."""
    write_folder(Path(folder), model_files(classifier))
    tidy(folder)


def tidy(folder: str | os.PathLike[str]) -> None:
    """Once a model is saved in `folder`, remove its checkpoints, and the weights of the models that it replaced."""
    with locked(Path(folder)):
        current = json.loads(Path(folder, MANIFEST).read_bytes()).get("weights")
        for file in Path(folder).glob("weights-*.safetensors"):
            if file.name != current and is_whole(file):
                file.unlink()
    remove_finished(Path(folder))


def load(model: "str | os.PathLike[str] | Classifier") -> Classifier:
    """Read a saved classifier. That runs none of its content as code, and needs no network."""
    return model if isinstance(model, Classifier) else read_record(model, _built)


def _built(record: Record, weights: Path) -> Classifier:
    try:
        # Copies, because a file that stays mapped cannot be replaced on Windows.
        return _classifier(record, {name: tensor.clone() for name, tensor in load_file(weights).items()})
    except (SafetensorError, RuntimeError) as error:
        raise ValueError("its weights do not fit its layers") from error


class _Undrawn(TorchFunctionMode):
    """Leaves first weights undrawn. On the meta device, drawing them makes newer PyTorch load SymPy."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "").endswith(("uniform_", "normal_")):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs or {})


def _classifier(record: Record, tensors: dict[str, Tensor]) -> Classifier:
    def part(name: str) -> dict[str, Tensor]:
        return {key.removeprefix(f"{name}."): value for key, value in tensors.items() if key.startswith(f"{name}.")}

    # On the meta device layers take no memory, and no time to initialise, until they are given their weights.
    body: Body
    if record.plan:
        with torch.device("meta"), _Undrawn():
            body = Stack(record.name, record.plan)
        body.load_state_dict(part("body"), assign=True)
    else:
        body = rebuilt(record.name, record.backbone or {}, tensors=part("body"))
        body.require_fit(record.frame)
    with torch.device("meta"), _Undrawn():
        head = Head(body.width, len(record.classes))
    head.load_state_dict(part("head"), assign=True)
    network = Network(Normalisation(record.normalisation, record.frame), body, head)
    network.normalisation.load_state_dict(part("normalisation"))
    network.to(hardware.device(), torch.float32, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    centre, examples = (part("familiarity")[name] for name in ("centre", "examples"))
    if centre.shape != (body.width,) or examples.shape[1:] != centre.shape or not len(examples):
        raise RuntimeError
    familiarity = Familiarity(centre.float(), examples, record.novelty_limit)
    trained_on = tensors["training.digests"].numpy()
    return Classifier(network, record.classes, record.frame, record.temperature, familiarity, trained_on)
