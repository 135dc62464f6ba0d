"""The summary of one column."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints

FENCE = 3
"""Tukey's outer fence, in interquartile ranges beyond a quartile."""
_BINS = 24
_SHOWN_CATEGORIES = 12
_DAY = 86_400_000


@dataclass(frozen=True)
class Summary:
    figures: dict[str, Any]
    """Cells of the column's row in the profile."""
    bars: pl.DataFrame
    """`value, rows`: the middle of each bin, or each of the commonest texts."""
    outlying: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    extremes: Floats = field(default_factory=lambda: np.empty(0))
    excess: Floats = field(default_factory=lambda: np.empty(0))
    """How many interquartile ranges each outlying value lies beyond its quartile."""


def of_numbers(column: pl.Series) -> Summary:
    values = column.to_numpy()
    ordered = np.sort(values)[: column.count()]
    places = np.array([0, 0.25, 0.5, 0.75, 1]) * (len(ordered) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    _, low, _, high, _ = marks = below + (above - below) * (places % 1)
    distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    # Where half of the values tie, the quartiles give no scale to be far out on.
    reach = FENCE * (high - low) or np.inf
    outlying = np.flatnonzero((values < low - reach) | (values > high + reach))
    figures = {
        "distinct": distinct,
        **_moments(ordered),
        **dict(zip(["min", "q1", "median", "q3", "max"], marks, strict=True)),
        "outliers": len(outlying),
    }
    inside = ordered[np.searchsorted(ordered, low - reach) : np.searchsorted(ordered, high + reach, "right")]
    excess = np.maximum(low - values[outlying], values[outlying] - high) / (high - low or 1)
    return Summary(figures, _histogram(inside, distinct), outlying, values[outlying], excess)


def of_dates(days: pl.Series) -> Summary:
    """From days since 1970."""
    summary = of_numbers(days)

    def moments(values: pl.Series) -> pl.Series:
        return (values * _DAY).round().cast(pl.Int64).cast(pl.Datetime("ms"))

    ends = moments(pl.Series([summary.figures["min"], summary.figures["max"]])).dt.to_string("%Y-%m-%d %H:%M:%S")
    first, last = ends.str.strip_suffix(" 00:00:00")
    figures = {"distinct": summary.figures["distinct"], "note": f"From {first} to {last}."}
    return Summary(figures, summary.bars.with_columns(moments(summary.bars["value"])))


def of_texts(column: pl.Series) -> Summary:
    counts = column.drop_nulls().alias("value").value_counts(name="rows")
    order = {"by": ["rows", "value"], "reverse": [False, True]}
    bars = counts.top_k(_SHOWN_CATEGORIES, **order).sort("rows", "value", descending=[True, False])  # type: ignore[arg-type]
    commonest = dict(zip(["commonest", "commonest_rows"], bars.row(0), strict=True)) if bars[0, "rows"] > 1 else {}
    return Summary({"distinct": counts.height, **commonest}, bars)


def _moments(ordered: Floats) -> dict[str, float | None]:
    mean, span = ordered.mean(), ordered[-1] - ordered[0]
    if not span:
        return {"mean": ordered[0], "sd": 0 if len(ordered) > 1 else None}
    deviations = (ordered - mean) / span  # So that no cube overflows.
    squares = deviations * deviations
    variance = squares.mean()
    skew = np.einsum("i,i", squares, deviations) / len(ordered) / variance**1.5
    return {"mean": mean, "sd": span * np.sqrt(variance * len(ordered) / (len(ordered) - 1)), "skew": skew}


def _histogram(ordered: Floats, distinct: int) -> pl.DataFrame:
    if distinct <= _BINS or ordered[0] == ordered[-1]:
        return pl.DataFrame(dict(zip(["value", "rows"], np.unique(ordered, return_counts=True), strict=True)))
    # Bins hold equally many of the values that the column can take, or rounded data would look like a comb.
    steps = np.diff(ordered[:: len(ordered) // 2000 + 1])
    grain = steps[steps > 0].min() if steps.any() else ordered[-1] - ordered[0]
    width = np.ceil((ordered[-1] - ordered[0] + grain) / _BINS / grain) * grain
    edges = ordered[0] - grain / 2 + width * np.arange(_BINS + 1)
    edges = edges[: np.searchsorted(edges, ordered[-1], "right") + 1]
    counts = np.diff([0, *np.searchsorted(ordered, edges[1:-1]), len(ordered)])
    return pl.DataFrame({"value": (edges[:-1] + edges[1:]) / 2, "rows": counts})
