"""Polars and pandas frames as a source of rows."""

from typing import Any

import polars as pl

from bateia.files.layout import distinct_names
from bateia.files.table import Origin


def as_polars(frame: Any, origin: Origin) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not type(frame).__module__.startswith("pandas") and not hasattr(frame, "iloc"):
        raise TypeError(f"Expected a path or a Polars or pandas frame, not {type(frame).__name__}.")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    origin.has_header = list(frame.columns) != list(range(frame.shape[1]))
    names = distinct_names([str(name) if origin.has_header else "" for name in frame.columns])
    # Column by column, because Polars' own conversion needs pyarrow.
    return pl.DataFrame({name: _from_pandas(frame.iloc[:, position]) for position, name in enumerate(names)})


def _from_pandas(values: Any) -> pl.Series:
    if zone := getattr(values.dtype, "tz", None):
        utc = _from_pandas(values.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC")
    if str(values.dtype) == "category" and values.cat.categories.dtype.kind in "iu":
        return _from_pandas(values.astype("string")).cast(pl.Categorical)
    array = values.to_numpy()
    if array.dtype.kind in "mM" and array.dtype.name.endswith("[s]"):
        array = array.astype(array.dtype.name.replace("[s]", "[ms]"))
    if array.dtype.kind != "O" and not (values.dtype.kind in "iu" and values.hasnans):
        return pl.Series(array, nan_to_null=True)
    cells = values.to_numpy(dtype=object, na_value=None).tolist()
    series = pl.Series(cells, strict=False)
    return pl.Series([None if cell is None else str(cell) for cell in cells]) if series.dtype == pl.Object else series
