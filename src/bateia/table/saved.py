"""What every fitted model offers, so that `predict` need not know which kind it has."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Floats
from bateia.files.manifest import MANIFEST
from bateia.table.formats.aggregation import Aggregation
from bateia.table.formats.encoding import Encoding

BOUNDED = ("prediction", "prediction_low", "prediction_high")
_LARGEST = 1e200
_CHUNK_CELLS = 1 << 21
_MOST_CHUNK_ROWS = 1 << 16


class Model(ABC):
    name: str
    target: str
    classes: Sequence[str]
    """Empty for numbers."""
    encoding: Encoding
    aggregation: Aggregation | None

    @abstractmethod
    def predict(self, table: files.Table, level: float) -> tuple[pl.DataFrame, list[str]]:
        """The columns to add to new rows, and sentences that count the rows with a missing or new cell."""

    @abstractmethod
    def contents(self) -> dict[str, bytes]:
        """The saved form, by file name."""

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the model's files into a folder, and return the path of `model.json`."""
        files.write_folder(Path(folder), self.contents())
        return Path(folder, MANIFEST)


def bounded(values: Floats) -> pl.DataFrame:
    """Rows of a prediction and its bounds, with null for what is too large to add up."""
    return pl.DataFrame(np.where(np.abs(values) <= _LARGEST, values, np.nan), BOUNDED, orient="row", nan_to_null=True)


def chunks_of(rows: int, features: int) -> list[slice]:
    """Runs of rows whose features take little memory."""
    step = min(_CHUNK_CELLS // (features + 1), _MOST_CHUNK_ROWS)
    return [slice(start, start + step) for start in range(0, rows, step)]
