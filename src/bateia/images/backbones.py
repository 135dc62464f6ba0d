"""Pretrained bodies, from the Hugging Face hub or a folder. Only safetensors are read, and no model's own code."""

import errno
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from logging import ERROR
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load
from torch import Tensor, nn

from bateia.core import progress
from bateia.core.errors import InputError, quoted, require_choice
from bateia.images.frames import MOST_SIDE, Frame
from bateia.images.network import Body, Normalisation
from bateia.images.notation import MOST_LAYERS, Layer

DEFAULT_BACKBONE = "facebook/dinov2-small"
_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
_TRANSFORMERS = ("dinov2", "dinov2_with_registers", "vit")
_FAMILIES = (*_TRANSFORMERS, "resnet", "convnext", "convnextv2")
# DINOv2 learned from crops of 98 pixels too, and at 140 it costs a third of what it does at 224.
_DINO_SIDE = 140
_USUAL_SIDE = 224
_DEPTHS = ("num_hidden_layers", "num_stages")
_CANNOT_WRITE = (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.EDQUOT, errno.ENOTDIR)


class Backbone(Body):
    """A vision transformer, whose features are its class token and its mean patch, or a convolutional network."""

    batch_size, attack_size = 8, 4

    def __init__(self, title: str, model: Any) -> None:
        super().__init__()
        self.title, self.model = title, model
        self.is_transformer = model.config.model_type in _TRANSFORMERS
        self.width = 2 * model.config.hidden_size if self.is_transformer else model.config.hidden_sizes[-1]
        self._options = {"interpolate_pos_encoding": True} if model.config.model_type == "vit" else {}
        self.eval().requires_grad_(False)

    @property
    def side(self) -> int:
        return _DINO_SIDE if self.model.config.model_type.startswith("dinov2") else _USUAL_SIDE

    @property
    def least_side(self) -> int:
        config = self.model.config
        if config.model_type.startswith("convnext"):  # It pads nothing, and each later stage halves the map.
            return max(32, min(int(config.patch_size) << (int(config.num_stages) - 1), MOST_SIDE))
        return int(config.patch_size) if self.is_transformer else 32

    def require_fit(self, frame: Frame) -> None:
        if min(frame.height, frame.width) < self.least_side or frame.channels != 3:
            raise InputError(f"{self.title} needs colour images, and a --size of at least {self.least_side}.")

    def train(self, mode: bool = True) -> "Backbone":
        """Batch norm keeps its pretrained statistics, which the small batches of fine-tuning would spoil."""
        return super().train(False)

    def unfreeze(self, blocks: int | None) -> None:
        """Let the last `blocks` learn, or everything."""
        for module in [self.model] if blocks is None else list(self.layers().values())[-blocks:]:
            module.requires_grad_(True)
        for name, parameter in self.model.named_parameters():
            if name.endswith("mask_token"):  # Only pretraining uses it, so it would never get a gradient.
                parameter.requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(images, **self._options)
        return self.pooled(output.last_hidden_state) if self.is_transformer else output.pooler_output.flatten(1)

    def pooled(self, output: Tensor) -> Tensor:
        if output.ndim != 3:
            return super().pooled(output)
        first_patch = 1 + getattr(self.model.config, "num_register_tokens", 0)
        return torch.cat([output[:, 0], output[:, first_patch:].mean(1)], dim=1)

    def layers(self) -> dict[str, nn.Module]:
        blocks = next(module for module in self.model.modules() if isinstance(module, nn.ModuleList))
        stem = next(self.model.children())
        return {"stem": stem} | {f"block{number}": block for number, block in enumerate(blocks, 1)}

    def outputs(self, images: Tensor) -> Iterator[tuple[str, Tensor]]:
        for name, layer in self.layers().items():
            images = layer(images, **self._options if name == "stem" else {})
            yield name, images

    @torch.no_grad()
    def described(self, frame: Frame) -> list[Layer]:
        blank = torch.zeros(1, frame.channels, frame.height, frame.width, device=self.model.device)
        rows = []
        for layer, (name, output) in zip(self.layers().values(), self.outputs(blank), strict=True):
            shape = (output.movedim(1, -1) if output.ndim == 4 else output).shape[1:]
            rows.append(Layer(name, type(layer).__name__, tuple(shape), _count(layer)))
        rest = _count(self) - sum(row.parameters for row in rows)
        return [*rows, Layer("features", "LayerNorm", (self.width,), rest)] if rest else rows

    def record(self) -> dict[str, Any]:
        return {"backbone": _plain_settings(self.model.config.to_dict())}

    def tensors(self) -> dict[str, Tensor]:
        """Under the names of published checkpoints, which stay the same when transformers renames its modules."""
        try:
            with tempfile.TemporaryDirectory() as folder, _quiet():
                self.model.save_pretrained(folder)
                return load((Path(folder) / "model.safetensors").read_bytes())
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"Cannot write the weights to a temporary file: {error}. Set TMPDIR to a disk with room."
            ) from error


def pretrained(name: str) -> tuple[Backbone, Normalisation]:
    """The body, and the normalisation with which it was trained."""
    progress.update(f"Loading {name}")
    is_folder = os.path.isdir(name)  # noqa: PTH112  # pathlib raises on a name that is too long.
    try:
        folder = Path(name if is_folder else downloaded(name))
        settings = json.loads((folder / "config.json").read_bytes())
        body = rebuilt(folder.resolve().name if is_folder else name, settings, folder=folder)
        return body, _normalisation(folder)
    except InputError:
        raise
    except Exception as error:  # The hub's client and transformers raise types of their own, and nearly any other.
        if is_folder:
            cause = "It needs config.json, preprocessor_config.json and model.safetensors, all of them whole"
        elif isinstance(error, OSError) and error.errno in _CANNOT_WRITE:
            cause = "The hub's cache cannot be written, and HF_HOME can name another folder for it"
        else:
            cause = "It is no folder, and the model hub is unreachable or has no such model in safetensors"
        raise InputError(
            f"Cannot load the model {name}. {cause}. Give --model a folder that holds a downloaded "
            f"model, or train without one by --model fast. ({_first_line(error)})"
        ) from error


def _normalisation(folder: Path) -> Normalisation:
    from transformers import ImageProcessingMixin

    processor, _ = ImageProcessingMixin.get_image_processor_dict(folder)
    normalisation = Normalisation("zscore", Frame(1, 1, 3))
    if processor.get("do_normalize", True):
        normalisation.mean[:, 0, 0] = torch.tensor(processor.get("image_mean", 0.5))
        normalisation.scale[:, 0, 0] = 1 / torch.tensor(processor.get("image_std", 0.5))
    return normalisation


def downloaded(name: str) -> str:
    """The model's folder in the hub's cache. Once it is whole there, the network is left alone."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(name, file) for file in _FILES]
    if all(isinstance(file, str) for file in cached):
        return str(Path(str(cached[0])).parent)
    # The settings come first, so that a model of another kind is refused before its weights are fetched.
    settings = Path(snapshot_download(name, allow_patterns=["config.json"]), "config.json")
    _require_family(name, json.loads(settings.read_bytes()))
    return snapshot_download(name, allow_patterns=[*_FILES, "model-*.safetensors", "model.safetensors.index.json"])


def rebuilt(
    title: str, settings: Mapping[str, Any], *, folder: Path | None = None, tensors: dict[str, Tensor] | None = None
) -> Backbone:
    """The body that `settings` describe, with the weights found in `folder` or given as `tensors`."""
    _require_family(title, settings)
    if sum(map(abs, [*settings.get("depths", ()), *(settings.get(name, 0) for name in _DEPTHS)])) > MOST_LAYERS:
        raise InputError(f"The model {quoted(title)} has over {MOST_LAYERS:,} layers, the limit.")
    files = sum(file.stat().st_size for file in folder.glob("*.safetensors")) if folder else 0
    if folder and not files:
        raise FileNotFoundError("It has no safetensors file.")
    from transformers import MODEL_MAPPING, AutoConfig

    try:
        with _quiet():
            config = AutoConfig.for_model(**_plain_settings(settings))
            options = {"add_pooling_layer": False} if config.model_type == "vit" else {}
            family: Any = MODEL_MAPPING[type(config)]
            # transformers would allocate whatever the settings claim and the weights lack.
            with torch.device("meta"):
                claimed = _count(family(config, **options))
            if claimed > files + 2 * sum(tensor.numel() for tensor in (tensors or {}).values()):
                raise ValueError(f"They call for {claimed:,} parameters.")
            model, loading = family.from_pretrained(
                folder,
                config=config,
                state_dict=tensors,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                **options,
            )
        if loading["missing_keys"]:
            raise ValueError(f"It lacks some, such as {min(loading['missing_keys'])}.")
        body = Backbone(title, model)
        if not body(torch.zeros(1, 3, body.least_side, body.least_side)).isfinite().all():
            raise ValueError("Its features are not numbers.")
    except Exception as error:  # Settings that are out of range raise nearly any type.
        raise InputError(
            f"The settings of the model {quoted(title)} do not fit its weights. ({_first_line(error)})"
        ) from error
    return body


def _count(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]


def _require_family(title: str, settings: Mapping[str, Any]) -> None:
    require_choice(str(settings.get("model_type")), _FAMILIES, f"The model type of {quoted(title)}")


def _plain_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Only the architecture. Other settings can name code to fetch, or the folder that the model came from."""
    from transformers import CONFIG_MAPPING, PreTrainedConfig

    own = CONFIG_MAPPING[settings["model_type"]]().to_dict().keys() - PreTrainedConfig().to_dict().keys()
    return {name: value for name, value in settings.items() if name in own or name == "model_type"}


@contextmanager
def _quiet() -> Iterator[None]:
    """Leave out transformers' progress bars, and its list of the old head's weights that go unused."""
    from transformers.utils import logging

    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(ERROR)
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]
