"""Tables that grow a market at a time."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

TIME = pl.Datetime("ms", "UTC")

_BATCH = 50_000


class Rows:
    """Rows are packed in batches: an archive's tuples, or a frame for each of its markets, would fill memory."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._schema = dict(schema)
        self._packed: list[pl.DataFrame] = []
        self._loose: list[tuple[Any, ...]] = []

    def extend(self, rows: Iterable[tuple[Any, ...]]) -> None:
        self._loose.extend(rows)
        if len(self._loose) >= _BATCH:
            self._pack()

    def frame(self) -> pl.DataFrame:
        """Times are given as milliseconds since 1970."""
        self._pack()
        return pl.concat(self._packed)

    def _pack(self) -> None:
        columns = zip(*self._loose, strict=True) if self._loose else [()] * len(self._schema)
        series = [
            pl.Series(name, values, pl.Int64).cast(kind) if kind is TIME else pl.Series(name, values, kind)
            for (name, kind), values in zip(self._schema.items(), columns, strict=True)
        ]
        self._packed.append(pl.DataFrame(series))
        self._loose = []
