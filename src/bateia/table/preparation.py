"""Imputation, discretisation and scaling: fitted to some rows, and then applied to any."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.words import rounded
from bateia.table.formats.encoding import Encoding

Imputation: TypeAlias = Literal["median", "mean", "mode"]
Scaling: TypeAlias = Literal["z-score", "min-max", "decimal", "none"]
Binning: TypeAlias = Literal["quantile", "uniform"]

NUMBER, RANGE, GAP = range(3)
_BLOCK_CELLS = 1 << 15
_FEWEST_BLOCK_ROWS = 60


@dataclass(frozen=True)
class Preparation:
    """How each feature is made from a column of `Encoding.cells`. Every array has an entry per feature.

    A NUMBER is the cell, or its fill, less its centre and over its scale. A RANGE is 1 where `low < cell <= high`,
    which is how both a category and a bin are told. A GAP is 1 where the cell is missing.
    """

    sources: Ints
    roles: Ints
    lows: Floats
    highs: Floats
    fills: Floats
    centres: Floats
    scales: Floats

    def apply(self, cells: Floats) -> Floats:
        features = np.empty((len(cells), len(self.sources)))
        is_number, is_range, is_gap = (self.roles == role for role in (NUMBER, RANGE, GAP))
        numbers, ranges = self.keeping(is_number), self.keeping(is_range)
        step = max(_BLOCK_CELLS // (len(self.sources) + 1), _FEWEST_BLOCK_ROWS)
        for start in range(0, len(cells), step):
            # With a row for each feature, since NumPy is slow along a short axis.
            columns = np.ascontiguousarray(cells[start : start + step].T)
            block, values, ranged = (
                np.empty((len(self.sources), columns.shape[1])),
                columns[numbers.sources],
                columns[ranges.sources],
            )
            np.copyto(values, numbers.fills[:, None], where=np.isnan(values))
            values -= numbers.centres[:, None]
            values /= numbers.scales[:, None]
            block[is_number] = values
            block[is_range] = (ranged > ranges.lows[:, None]) & (ranged <= ranges.highs[:, None])
            block[is_gap] = np.isnan(columns[self.sources[is_gap]])
            features[start : start + step] = block.T
        return features

    def fits(self, columns: int) -> bool:
        """Whether arrays that were read from a file can be applied to that many columns."""
        is_even = {getattr(self, field.name).shape for field in fields(self)} == {(len(self.sources),)}
        is_known = np.isin(self.roles, (NUMBER, RANGE, GAP)).all()
        return is_even and bool(is_known and 0 <= self.sources.min() <= self.sources.max() < columns)

    def keeping(self, features: Ints | Bools) -> "Preparation":
        return Preparation(*(getattr(self, field.name)[features] for field in fields(self)))

    def names(self, encoding: Encoding) -> list[str]:
        """`age`, `age is missing`, `city is Lyon` or `age is over 30`."""
        columns, names = list(encoding.kinds), []
        for source, role, low, high in zip(self.sources, self.roles, self.lows, self.highs, strict=True):
            column = columns[source]
            if role != RANGE:
                names.append(column if role == NUMBER else f"{column} is missing")
            elif column in encoding.categories:
                names.append(f"{column} is {encoding.categories[column][int(high)]}")
            else:
                ends = [f"over {rounded(low)}"] * bool(low > -np.inf) + [f"up to {rounded(high)}"] * bool(high < np.inf)
                names.append(f"{column} is {', '.join(ends)}")
        return names


def fit_preparation(
    cells: Floats,
    is_category: Sequence[bool],
    *,
    impute: Imputation = "median",
    scale: Scaling = "z-score",
    bins: int | None = None,
    binning: Binning = "quantile",
    mark_gaps: bool = True,
) -> Preparation:
    """Learn fills, bins and scales from `cells`. A column that does not vary in them gives no feature.

    Categories and bins become a 0/1 feature each, or one in all if there are two. A category that these rows lack
    sets none. With `mark_gaps`, a column with missing cells gets one more feature, which says where.

    >>> cells = np.array([[1, 0], [np.nan, 1], [5, 0]])
    >>> fit_preparation(cells, [False, True], scale="min-max").apply(cells).tolist()
    [[0.0, 0.0, 0.0], [0.5, 1.0, 1.0], [1.0, 0.0, 0.0]]
    """
    features: list[tuple[float, ...]] = []
    for source, holds_codes in enumerate(is_category):
        column = np.ascontiguousarray(cells[:, source])
        is_missing = np.isnan(column)
        known = column[~is_missing] if is_missing.any() else column
        if not len(known):
            continue
        has_gaps = len(known) < len(column)
        if holds_codes or bins:
            ranges = _categories(known) if holds_codes else _bins(known, bins or 0, binning)
            is_first_implied = len(ranges) <= 2 and not has_gaps
            features += [(source, RANGE, low, high, 0, 0, 1) for low, high in ranges[is_first_implied:]]
        elif known.min() < known.max():
            fill = _fill(known, impute)
            filled = np.where(is_missing, fill, column) if has_gaps else column
            features.append((source, NUMBER, 0, 0, fill, *_centre_and_scale(filled, scale)))
        if has_gaps and mark_gaps:
            features.append((source, GAP, 0, 0, 0, 0, 1))
    sources, roles, *rest = np.array(features, dtype=float).reshape(-1, 7).T.copy()
    return Preparation(sources.astype(np.int64), roles.astype(np.int64), *rest)


def _categories(codes: Floats) -> list[tuple[float, float]]:
    """The commonest first."""
    counts = np.bincount(codes.astype(np.int64))
    return [(code - 1.0, float(code)) for code in np.argsort(-counts, kind="stable") if counts[code]]


def _bins(values: Floats, count: int, binning: Binning) -> list[tuple[float, float]]:
    edges = [-np.inf, *cut_points(values, count, binning).tolist(), np.inf]
    return list(pairwise(edges))


def cut_points(values: Floats, bins: int, binning: Binning = "quantile") -> Floats:
    """The upper ends of all bins but the last. Ties can make the bins fewer, but not one unless all values tie."""
    shares, least, most = np.arange(1, bins) / bins, values.min(), values.max()
    if least == most:
        return np.empty(0)
    cuts = np.quantile(values, shares, method="lower") if binning == "quantile" else least + shares * (most - least)
    return np.unique(np.where(cuts < most, cuts, values[values < most].max()))


def _fill(known: Floats, impute: Imputation) -> float:
    if impute == "mode":
        values, counts = np.unique(known, return_counts=True)
        return float(values[counts.argmax()])
    if impute == "mean":
        return float(known.mean())
    # Three times faster than np.median, which partitions at several places.
    parted = np.partition(known, middle := len(known) // 2)
    return float(parted[middle] if len(known) % 2 else (parted[:middle].max() + parted[middle]) / 2)


def _centre_and_scale(values: Floats, scale: Scaling) -> tuple[float, float]:
    if scale == "z-score":
        return float(values.mean()), float(values.std()) or 1.0
    if scale == "min-max":
        return float(values.min()), float(np.ptp(values))
    # Decimal scaling moves the point until every value is under 1 in size.
    return 0.0, 10.0 ** (np.floor(np.log10(np.abs(values).max())) + 1) if scale == "decimal" else 1.0
