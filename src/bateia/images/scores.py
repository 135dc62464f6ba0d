"""How good predictions are, and how honest their probabilities."""

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torch.nn import functional

from bateia.core.intervals import share_interval
from bateia.images.storage import Array

_BINS = 10


def with_interval(name: str, hits: Array, counts: Array) -> dict[str, pl.Series]:
    """Shares with their 95% Wilson intervals, null where nothing was counted."""
    with np.errstate(invalid="ignore", divide="ignore"):
        columns = (hits / counts, *share_interval(hits.astype(float), counts.astype(float)))
    return {
        name + suffix: pl.Series(np.where(counts > 0, column.clip(0, 1), np.nan), nan_to_null=True)
        for suffix, column in zip(("", "_low", "_high"), columns, strict=True)
    }


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """Counts with true classes in rows and predicted ones in columns."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_scores(classes: list[str], training_counts: Array, matrix: Array) -> pl.DataFrame:
    hits, tested, predicted = matrix.diagonal(), matrix.sum(1), matrix.sum(0)
    f1 = np.where(tested > 0, 2 * hits / np.maximum(tested + predicted, 1), np.nan)
    return pl.DataFrame(
        {
            "class": classes,
            "train_images": training_counts,
            "test_images": tested,
            **with_interval("recall", hits, tested),
            **with_interval("precision", hits, predicted),
            "f1": pl.Series(f1, nan_to_null=True),
        }
    )


def calibration(confidence: Array, is_right: Array) -> pl.DataFrame:
    """Mean confidence and accuracy in each tenth of the range of confidence that holds any image."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    return pl.DataFrame(
        {
            "confidence": np.bincount(bins, confidence)[used] / counts[used],
            "images": counts[used],
            **with_interval("accuracy", np.bincount(bins, is_right)[used], counts[used]),
        }
    )


def calibration_error(bins: pl.DataFrame) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy."""
    return float(np.average((bins["confidence"] - bins["accuracy"]).abs(), weights=bins["images"]))


def best_temperature(scores: Tensor, labels: Tensor) -> float:
    """The divisor of scores under which held-out labels are likeliest (Guo et al., 2017).

    As in Platt's scaling, labels are softened by one imagined mistake. Otherwise a small set without mistakes would
    send every probability to 1.
    """
    if not len(labels):
        return 1.0
    doubt = 1 / (len(labels) + 2)
    low, high = -3.0, 3.0

    def loss(log_temperature: float) -> float:
        return float(functional.cross_entropy(scores.double() / np.exp(log_temperature), labels, label_smoothing=doubt))

    while high - low > 1e-3:
        third = (high - low) / 3
        low, high = (low, high - third) if loss(low + third) < loss(high - third) else (low + third, high)
    return float(torch.tensor(low).exp())
