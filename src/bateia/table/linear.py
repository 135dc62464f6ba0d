"""A fitted linear model, and its saved form."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Bools, Floats
from bateia.core.chunks import map_chunks
from bateia.core.words import counted, listed
from bateia.entropy.intervals import ErrorBand, Spread
from bateia.entropy.linear import predict
from bateia.files.manifest import MANIFEST, manifest_bytes
from bateia.table.formats.categories import MOST_TERMS
from bateia.table.formats.encoding import Encoding, factor_from_json
from bateia.table.formats.terms import Factor, matrix_of
from bateia.table.saved import Model, bounded, chunks_of


@dataclass(frozen=True, repr=False)
class LinearModel(Model):
    """What `predict` needs of a regression. It holds no row of the data."""

    encoding: Encoding
    response: Factor
    coefficients: Floats
    """One for each term, then the intercept."""
    band: ErrorBand
    smearing: float
    """For a logged target, the factor that makes exp(fit) a mean."""

    kind = name = "linear"
    classes = ()
    aggregation = None

    @property
    def target(self) -> str:  # type: ignore[override]
        return self.response.column

    def predict(self, table: files.Table, level: float) -> tuple[pl.DataFrame, list[str]]:
        columns, gaps = self.encoding.read(table)
        terms = self.encoding.terms

        def work(rows: slice) -> tuple[pl.DataFrame, Bools, int]:
            features = matrix_of(terms, part := columns[rows])
            is_complete = part.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
            undefined = np.isnan(features) & is_complete[:, None]
            return self.predictions(features, level), undefined.any(axis=0), int(undefined.any(axis=1).sum())

        parts, flags, counts = zip(*map_chunks(work, chunks_of(columns.height, len(terms)), "Predicting"), strict=True)
        if names := [self.encoding.names[term] for term in np.flatnonzero(np.any(flags, axis=0))[:3]]:
            gaps.append(f"{counted(sum(counts), 'row')} where {listed(names)} does not exist")
        return pl.concat(parts), [f"No prediction for {gap}." for gap in gaps]

    def predictions(self, features: Floats, level: float) -> pl.DataFrame:
        """Each row's prediction and prediction interval in the target's units. Null where a feature is NaN."""
        with np.errstate(all="ignore"):
            fitted = predict(features, self.coefficients)
            values = np.column_stack([fitted, self.band.around(features, fitted, level)])
            return bounded(np.exp(values) * [self.smearing, 1, 1] if self.response.log else values)

    def contents(self) -> dict[str, bytes]:
        band = self.band
        record = {
            "target": asdict(self.response),
            **self.encoding.to_json(),
            "slopes": self.coefficients[:-1].tolist(),
            "intercept": float(self.coefficients[-1]),
            "smearing": self.smearing,
            "covariance_root": band.root.tolist(),
            "degrees_of_freedom": band.freedom,
            "errors": {"chances": band.chances.tolist(), "quantiles": band.errors.tolist()},
            "spread": band.spread and {"fitted": band.spread.fitted.tolist(), "sizes": band.spread.sizes.tolist()},
            "scatters": list(band.scatters) or [0.0] * len(self.encoding.terms),
        }
        return {MANIFEST: manifest_bytes(self.kind, record)}

    @classmethod
    def from_json(cls, record: Any, folder: Path) -> "LinearModel":
        encoding = Encoding.from_json(record)
        count, marks = len(encoding.terms) + 1, len(record["errors"]["chances"])
        if not 1 < count <= MOST_TERMS + 1:
            raise ValueError("it has no terms, or too many")
        spread = record["spread"]
        knots = len(spread["fitted"]) if spread else 0
        smearing, freedom = _array([record["smearing"], record["degrees_of_freedom"]], 2).tolist()
        band = ErrorBand(
            root=_array(record["covariance_root"], count, min(len(record["covariance_root"][0]), 2 * MOST_TERMS + 1)),
            freedom=freedom,
            chances=_array(record["errors"]["chances"], marks or 1),
            errors=_array(record["errors"]["quantiles"], marks),
            spread=Spread(_array(spread["fitted"], knots or 1), _array(spread["sizes"], knots)) if spread else None,
            scatters=_array(record.get("scatters", [0] * (count - 1)), count - 1).tolist(),
        )
        coefficients = _array([*record["slopes"], record["intercept"]], count)
        return cls(encoding, factor_from_json(record["target"]), coefficients, band, smearing)

    def __repr__(self) -> str:
        return f"LinearModel({self.response.name} ~ {' + '.join(self.encoding.names)})"


def _array(values: Any, *shape: int) -> Floats:
    array = np.array(values, dtype=float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"expected {' by '.join(map(str, shape))} finite numbers")
    return array
