"""A fitted linear model, and its saved form."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Floats
from bateia.entropy.intervals import ErrorBand, Spread
from bateia.entropy.linear import predict
from bateia.files.manifest import MANIFEST, manifest_bytes
from bateia.table.formats.encoding import Encoding, factor_from_json
from bateia.table.formats.terms import Factor


@dataclass(frozen=True, repr=False)
class LinearModel:
    """What `predict` needs of a regression. It holds no row of the data."""

    encoding: Encoding
    response: Factor
    coefficients: Floats
    """One for each term, then the intercept."""
    band: ErrorBand
    smearing: float
    """For a logged target, the factor that makes exp(fit) a mean."""

    kind = "linear"

    @property
    def target(self) -> str:
        return self.response.column

    def predict(self, table: files.Table, level: float) -> tuple[pl.DataFrame, list[str]]:
        """The columns to add to new rows, and sentences that count the rows without a prediction."""
        features, gaps = self.encoding.apply(table)
        return self.predictions(features, level), gaps

    def predictions(self, features: Floats, level: float) -> pl.DataFrame:
        """Each row's prediction and prediction interval in the target's units. Null where a feature is NaN."""
        with np.errstate(over="ignore", invalid="ignore"):
            fitted = predict(features, self.coefficients)
            values = np.column_stack([fitted, self.band.around(features, fitted, level)])
            if self.response.log:
                values = np.exp(values) * [self.smearing, 1, 1]
        values[~np.isfinite(values)] = np.nan
        return pl.DataFrame(values, ["prediction", "prediction_low", "prediction_high"], orient="row").fill_nan(None)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write `model.json` into a folder, and return its path."""
        files.write_folder(Path(folder), self.contents())
        return Path(folder, MANIFEST)

    def contents(self) -> dict[str, bytes]:
        """The saved form, by file name."""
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
        }
        return {MANIFEST: manifest_bytes(self.kind, record)}

    @classmethod
    def from_json(cls, record: Any, folder: Path) -> "LinearModel":
        encoding = Encoding.from_json(record)
        count, marks = len(encoding.terms) + 1, len(record["errors"]["chances"])
        spread = record["spread"]
        knots = len(spread["fitted"]) if spread else 0
        smearing, freedom = _array([record["smearing"], record["degrees_of_freedom"]], 2).tolist()
        band = ErrorBand(
            root=_array(record["covariance_root"], count, len(record["covariance_root"][0])),
            freedom=freedom,
            chances=_array(record["errors"]["chances"], marks or 1),
            errors=_array(record["errors"]["quantiles"], marks),
            spread=Spread(_array(spread["fitted"], knots or 1), _array(spread["sizes"], knots)) if spread else None,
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
