"""Labels for new images."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bateia.core.errors import InputError
from bateia.images.classifier import Classifier
from bateia.images.dataset import ImageSet, Pixels
from bateia.images.formats.reading import Data, read
from bateia.images.formats.saved import load


@dataclass(frozen=True)
class Prediction:
    """`table` has `path`, `label`, `probability` and `unfamiliar` for each readable row of `pixels`."""

    table: pl.DataFrame
    novelty: pl.Series
    pixels: Pixels

    @property
    def skipped(self) -> pl.DataFrame:
        """The files that could not be read, each with its reason."""
        return self.pixels.skipped()


def predict(model: str | os.PathLike[str] | Classifier, *data: Data) -> Prediction:
    """Classify image files, folders, zips or tables of paths, and flag images unlike those of training."""
    if not data:
        raise InputError("There is nothing to classify. Give image files or folders.")
    classifier = load(model)
    pixels = _together([read(one) for one in data]).pixels(classifier.frame)
    verdicts = replace(classifier, network=classifier.network.streamlined()).verdicts(pixels.values, pixels.readable)
    columns = {
        "path": pixels.images.index["given"].gather(pixels.readable),
        "label": pl.Series(classifier.classes).gather(verdicts.labels),
        "probability": verdicts.probabilities,
        "unfamiliar": verdicts.unfamiliar,
    }
    return Prediction(pl.DataFrame(columns), pl.Series("novelty", verdicts.novelty), pixels)


def _together(sets: list[ImageSet]) -> ImageSet:
    if len(sets) == 1:
        return sets[0]
    readers: list[Callable[[], bytes]] = []
    for images in sets:
        if isinstance(images.source, np.ndarray):
            raise InputError(f"{images.name} holds arrays, not image files. Classify it on its own.")
        readers.extend(images.source)
    index, notes = pl.concat(images.index for images in sets), [note for images in sets for note in images.notes]
    return ImageSet(f"{sets[0].name} and {len(sets) - 1:,} more", index, readers, notes)
