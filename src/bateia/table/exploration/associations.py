"""How strongly each pair of columns goes together, on one scale whatever their kinds."""

from itertools import combinations

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints

_FEWEST_ROWS = 5
_SCHEMA = {"first": pl.String, "second": pl.String, "measure": pl.String, "strength": pl.Float64, "rows": pl.Int64}


def associations(values: pl.DataFrame) -> pl.DataFrame:
    """`first, second, measure, strength, rows`, strongest first, from the rows that have both cells.

    Numbers are ranked, so outliers and curvature do not matter. Two give Spearman's correlation, from -1 to 1; with
    categories they give the correlation ratio, and two columns of categories Cramér's V, from 0 to 1. The last two
    are corrected for the number of categories (Kelley 1935, Bergsma 2013), so unrelated columns score near 0.

    >>> associations(pl.DataFrame({"x": [1.0, 2, 3, 4, 5], "y": [99.0, 9, 3, 2, 1]})).row(0)
    ('x', 'y', 'Spearman', -1.0, 5)
    """
    numbers, texts = values.select(pl.col(pl.Float64)), values.select(pl.col(pl.String))
    ranks = numbers.select(pl.all().rank()).to_numpy().reshape(values.height, -1) if numbers.width else None
    codes = {c.name: c.rank("dense").fill_null(0).to_numpy().astype(np.int64) for c in texts}
    pairs: list[tuple[str, str, str, float, int]] = []
    with np.errstate(all="ignore"):
        if ranks is not None:
            is_known = ~np.isnan(ranks)
            known, ranks = is_known.astype(float), np.where(is_known, ranks - (is_known.sum(axis=0) + 1) / 2, 0)
            names = numbers.columns
            strengths, rows = _correlations(ranks, known)
            pairs += [
                (names[i], names[j], "Spearman", strengths[i, j], rows[i, j])
                for i, j in combinations(range(len(names)), 2)
            ]
            for name, own in codes.items():
                ratios = zip(names, *_correlation_ratios(own, ranks, known), strict=True)
                pairs += [(name, other, "correlation ratio", strength, count) for other, strength, count in ratios]
        pairs += [(a, b, "Cramér's V", *_cramers_v(codes[a], codes[b])) for a, b in combinations(codes, 2)]
    frame = pl.DataFrame(pairs, schema=_SCHEMA, orient="row")
    frame = frame.filter(pl.col("strength").is_finite(), pl.col("rows") >= _FEWEST_ROWS)
    frame = frame.with_columns(pl.col("strength").clip(-1, 1).round(12))
    return frame.sort(pl.col("strength").abs(), descending=True, maintain_order=True)


def _correlations(ranks: Floats, known: Floats) -> tuple[Floats, Ints]:
    rows, sums = known.T @ known, ranks.T @ known
    spreads = (ranks**2).T @ known - sums**2 / rows
    return (ranks.T @ ranks - sums * sums.T / rows) / np.sqrt(spreads * spreads.T), rows.astype(np.int64)


def _correlation_ratios(codes: Ints, ranks: Floats, known: Floats) -> tuple[Floats, Ints]:
    members = (np.arange(1, codes.max() + 1)[:, None] == codes).astype(float)
    counts, sums = members @ known, members @ ranks
    rows, squares = counts.sum(axis=0), (codes > 0) @ ranks**2
    within = squares - (sums**2 / np.maximum(counts, 1)).sum(axis=0)
    total = squares - sums.sum(axis=0) ** 2 / rows
    explained = 1 - within / (rows - (counts > 0).sum(axis=0)) / (total / (rows - 1))
    return np.sqrt(np.maximum(explained, 0)), rows.astype(np.int64)


def _cramers_v(first: Ints, second: Ints) -> tuple[float, int]:
    shape = first.max() + 1, second.max() + 1
    counts = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)[1:, 1:]
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    rows, freedoms = counts.sum(), np.array(counts.shape) - 1
    phi = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1 - freedoms.prod() / (rows - 1)
    return float(np.sqrt(max(phi, 0) / (freedoms - freedoms**2 / (rows - 1)).min())), int(rows)
