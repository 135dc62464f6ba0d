"""The settings of one training run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bateia.core.errors import InputError, quoted, require_choice
from bateia.core.lists import items_of

MOST_CLASSES = 5000
LEARNING_RATES = {"sgd": 0.1, "momentum": 0.03, "adagrad": 0.03, "adadelta": 1.0, "rmsprop": 2e-3, "adam": 6e-3}
AUGMENTATIONS = ("crop", "flip", "noise", "colour")
# With PyTorch's name for each.
ACTIVATIONS = {
    "relu": "ReLU",
    "leaky": "LeakyReLU",
    "prelu": "PReLU",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "linear": "Identity",
}
NORMALISATIONS = ("none", "mean", "zscore", "whiten")
_CHOICES = {
    "optimiser": tuple(LEARNING_RATES),
    "schedule": ("one-cycle", "exponential", "constant"),
    "initialisation": ("he", "gaussian"),
    "normalisation": NORMALISATIONS,
    "activation": tuple(ACTIVATIONS),
    "tune": ("head", "last", "all"),
    "fit": ("stretch", "crop"),
}
_RANGES = {
    "epochs": (1, 100_000),
    "batch_size": (2, 1 << 20),
    "blocks": (1, 1000),
    "seed": (0, 2**32 - 1),
    "learning_rate": (1e-12, 1000),
    "l2": (0, 1000),
    "weight_decay": (0, 10),
    "dropout": (0, 0.99),
    "label_smoothing": (0, 0.99),
    "adversarial": (0, 1),
    "test_share": (0, 0.9),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The keywords of `train`, each named as its option. What is None is chosen to suit the model and the data."""

    model: str | None = None
    size: int | str | None = None
    fit: str | None = None
    activation: str = "relu"
    batch_norm: bool | None = None
    initialisation: str = "he"
    normalisation: str | None = None
    tune: str = "head"
    blocks: int = 2
    epochs: int | None = None
    batch_size: int | None = None
    optimiser: str = "adam"
    learning_rate: float | None = None
    schedule: str = "one-cycle"
    l2: float = 0.0
    weight_decay: float | None = None
    dropout: float = 0.0
    label_smoothing: float | None = None
    augment: str | Sequence[str] | None = None
    class_weights: str | Mapping[str, float] | None = None
    adversarial: float = 0.0
    test_share: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                require_choice(getattr(self, name), choices, f"--{name}")
        for name, (least, most) in _RANGES.items():
            require_range(getattr(self, name), least, most, f"--{name.replace('_', '-')}")
        for name in self.augmentations:
            require_choice(name, (*AUGMENTATIONS, "none"), "--augment")

    @property
    def augmentations(self) -> list[str]:
        return [name.replace("color", "colour") for name in items_of(self.augment) if name != "none"]

    @property
    def smoothing(self) -> float:
        """A single layer underfits already, and smoothed labels cost it accuracy."""
        usual = 0.0 if self.model == "softmax" else 0.1
        return usual if self.label_smoothing is None else self.label_smoothing

    def weights_of(self, classes: Sequence[str], counts: Sequence[int]) -> list[float]:
        """Each class's weight in the loss, scaled so that the mean over the training images is 1."""
        if self.class_weights == "balanced":
            weights = [1 / count for count in counts]
        else:
            given = _weights(self.class_weights or {})
            for name in given:
                require_choice(name, classes, "A class in --class-weights")
            weights = [given.get(name, 1.0) for name in classes]
        mean = sum(weight * count for weight, count in zip(weights, counts, strict=True)) / sum(counts)
        return [weight / mean for weight in weights]


def require_range(value: float | None, least: float, most: float, option: str) -> None:
    if value is not None and not least <= value <= most:
        raise InputError(f"{option} cannot be {value}. Give a number from {least:,} to {most:,}.")


def _weights(given: str | Mapping[str, float]) -> dict[str, float]:
    try:
        pairs = [part.rsplit("=", 1) for part in items_of(given)] if isinstance(given, str) else given.items()
        weights = {str(name).strip(): float(weight) for name, weight in pairs}
        if not all(0 < weight < math.inf for weight in weights.values()):
            raise ValueError
    except ValueError:
        raise InputError(
            f"--class-weights cannot be {quoted(given)}. Give `balanced`, or positive weights such as cat=2,dog=1."
        ) from None
    return weights
