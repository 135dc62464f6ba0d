"""The winner of a comparison with its steps, and its saved form: JSON and plain arrays."""

import hashlib
import io
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

from bateia.core.arrays import Floats
from bateia.core.chunks import map_chunks
from bateia.core.errors import quoted, require_choice
from bateia.core.words import counted
from bateia.files import Table
from bateia.files.manifest import MANIFEST, manifest_bytes
from bateia.table.formats.aggregation import Aggregation, Summary
from bateia.table.formats.arrays import read_arrays
from bateia.table.formats.categories import one_spelling
from bateia.table.formats.encoding import Encoding, distinct_texts, saved_text
from bateia.table.formats.target import MOST_CLASSES
from bateia.table.learning import stages
from bateia.table.preparation import Preparation
from bateia.table.saved import Model, bounded, chunks_of

ARRAYS = "model.npz"
_CHANCES = np.linspace(0, 1, 201)
_ROWS_PER_BAND, _MOST_BANDS = 400, 10


class Bands(NamedTuple):
    """Quantiles of the errors on held-out rows, for each range of the prediction."""

    cuts: Floats
    errors: Floats

    @classmethod
    def of(cls, predicted: Floats, errors: Floats) -> "Bands":
        count = int(np.clip(len(errors) // _ROWS_PER_BAND, 1, _MOST_BANDS))
        cuts = np.unique(np.quantile(predicted, np.arange(1, count) / count, method="lower"))
        cuts = cuts[cuts < predicted.max()]
        bands = np.searchsorted(cuts, predicted)
        marks = [np.quantile(errors[bands == band], _CHANCES, method="weibull") for band in range(len(cuts) + 1)]
        return cls(cuts, np.array(marks))

    def around(self, predicted: Floats, level: float) -> Floats:
        ends = np.array([np.interp([(1 - level) / 2, (1 + level) / 2], _CHANCES, row) for row in self.errors])
        return np.asarray(predicted[:, None] + ends[np.searchsorted(self.cuts, predicted)])


@dataclass(frozen=True, repr=False)
class PipelineModel(Model):
    """What `predict` needs of a comparison's winner."""

    name: str
    target: str
    classes: list[str]
    encoding: Encoding
    aggregation: Aggregation | None
    preparation: Preparation
    chain: stages.Chain
    bands: Bands | None

    kind = "pipeline"

    def predict(self, table: Table, level: float) -> tuple[pl.DataFrame, list[str]]:
        columns, gaps = self.encoding.read(table)
        places = None
        if self.aggregation:
            keys = one_spelling(table.text(self.encoding.found(table, self.aggregation.key)), [])
            table.reject(keys.is_null(), keys.name, "cannot say which rows the model is to join.")
            columns = self.aggregation.apply(columns, keys)
            places = keys.cast(pl.Enum(keys.unique(maintain_order=True))).to_physical().to_numpy()
        cells = self.encoding.cells(columns)

        def work(rows: slice) -> Floats:
            with np.errstate(all="ignore"):
                return stages.run(self.chain, self.preparation.apply(cells[rows]))

        chunks = chunks_of(len(cells), len(self.preparation.sources))
        values = np.concatenate(list(map_chunks(work, chunks, "Predicting")))
        added = self._columns(values if places is None else values[places], level)
        sentences = [f"Predicted from the other columns: {gap}." for gap in gaps]
        if places is not None and self.aggregation:
            merged = f"{counted(len(cells), 'prediction')}, one for each {quoted(self.aggregation.key)}"
            sentences.append(f"Rows are joined as in the fit, so there are {merged}.")
        if lost := added["prediction"].null_count():
            sentences.append(f"No prediction for {counted(lost, 'row')} with values too large for the model.")
        return added, sentences

    def _columns(self, values: Floats, level: float) -> pl.DataFrame:
        if self.bands:
            with np.errstate(all="ignore"):
                return bounded(np.column_stack([values, self.bands.around(values[:, 0], level)]))
        names = pl.Series("prediction", self.classes)
        whole = names.cast(pl.Int64, strict=False)
        picks = (whole if whole.cast(pl.String).equals(names) else names).gather(values.argmax(axis=1))
        is_lost = ~np.isfinite(values).all(axis=1)
        values[is_lost] = np.nan
        chances = pl.DataFrame(values, [f"p_{name}" for name in self.classes], orient="row", nan_to_null=True)
        return chances.insert_column(0, picks.scatter(np.flatnonzero(is_lost), None))

    def contents(self) -> dict[str, bytes]:
        arrays: dict[str, Any] = {f"steps.{f.name}": getattr(self.preparation, f.name) for f in fields(Preparation)}
        arrays |= {f"bands.{name}": part for name, part in self.bands._asdict().items()} if self.bands else {}
        chain, packed = stages.to_json(self.chain, arrays), io.BytesIO()
        np.savez(packed, **arrays)
        record = {
            "model": self.name,
            "target": self.target,
            "classes": self.classes,
            **self.encoding.to_json(),
            "aggregation": self.aggregation and self.aggregation._asdict(),
            "stages": chain,
            "arrays_sha256": hashlib.sha256(packed.getbuffer()).hexdigest(),
        }
        return {ARRAYS: packed.getvalue(), MANIFEST: manifest_bytes(self.kind, record)}

    @classmethod
    def from_json(cls, record: Any, folder: Path) -> "PipelineModel":
        encoding, classes = Encoding.from_json(record), distinct_texts(record["classes"])
        arrays = read_arrays(folder / ARRAYS, record["arrays_sha256"])
        preparation = Preparation(*(stages.typed(arrays[f"steps.{f.name}"], f.type) for f in fields(Preparation)))
        if not preparation.fits(len(encoding.kinds)) or len(classes) > MOST_CLASSES:
            raise ValueError("the steps do not fit the columns, or the classes are too many")
        chain = stages.from_json(record["stages"], arrays, len(preparation.sources), len(classes) or 1)
        bands = None if classes else Bands(arrays["bands.cuts"].astype(float), arrays["bands.errors"].astype(float))
        if bands and (bands.cuts.ndim != 1 or bands.errors.shape != (len(bands.cuts) + 1, len(_CHANCES))):
            raise ValueError("the bands do not fit their cuts")
        aggregation = None
        if merging := record["aggregation"]:
            require_choice(merging["summary"], get_args(Summary), "The summary")
            aggregation = Aggregation(saved_text(merging["key"]), merging["summary"])
        name, target = saved_text(record["model"]), saved_text(record["target"])
        return cls(name, target, classes, encoding, aggregation, preparation, chain, bands)

    def __repr__(self) -> str:
        return f"PipelineModel({self.name}: {self.target} from {counted(len(self.encoding.kinds), 'column')})"
