"""Making one row of all that share a key."""

from collections.abc import Collection
from typing import Literal, NamedTuple, TypeAlias

import polars as pl

Summary: TypeAlias = Literal["mean", "sum", "median", "min", "max"]


class Aggregation(NamedTuple):
    key: str
    summary: Summary

    def apply(self, rows: pl.DataFrame, keys: pl.Series, identifiers: Collection[str] = ()) -> pl.DataFrame:
        """A row for each key, in order of first appearance: the summary of numbers, and the commonest category.

        `identifiers` keep their value where the rows agree on it.
        """
        parts: list[pl.Expr] = []
        for name, dtype in rows.schema.items():
            column = pl.nth(rows.get_column_index(name))
            if name in identifiers:
                parts.append(pl.when(column.n_unique() == 1).then(column.first()))
            elif dtype == pl.String:
                parts.append(column.drop_nulls().mode().min())
            else:
                parts.append(pl.when(column.count() > 0).then(getattr(column, self.summary)()))
        key = "_" * (max(map(len, rows.columns)) + 1)
        return rows.with_columns(keys.alias(key)).group_by(key, maintain_order=True).agg(parts).drop(key)
