"""What sets each cluster apart, in figures and in words."""

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.words import listed, percent
from bateia.table.exploration.space import Space

# In standard deviations of the column.
_NOTABLE = 0.4
_NAMED_TRAITS = 3
_TYPICAL_ROWS = 3
_SCHEMA = {"cluster": pl.Int64, "column": pl.String} | dict.fromkeys(["mean", "overall", "difference"], pl.Float64)


def traits_of(space: Space, labels: Ints) -> pl.DataFrame:
    """Each cluster's mean in each column of numbers, from the cells that are not missing."""
    numbers = space.values.select(pl.col(pl.Float64))
    if not numbers.width:
        return pl.DataFrame(schema=_SCHEMA)
    key = "_" * (1 + max(map(len, numbers.columns)))
    means = numbers.group_by(pl.Series(key, labels)).mean().sort(key).drop(key).to_numpy()
    overall, spreads = numbers.mean().to_numpy(), numbers.std(ddof=0).to_numpy()
    columns = [
        np.repeat(np.arange(1, len(means) + 1), numbers.width),
        numbers.columns * len(means),
        means.ravel(),
        np.tile(overall[0], len(means)),
        ((means - overall) / np.where(spreads, spreads, np.inf)).ravel(),
    ]
    return pl.DataFrame(columns, schema=_SCHEMA, orient="col").fill_nan(None)


def describe(space: Space, labels: Ints, distances: Floats, traits: pl.DataFrame) -> pl.DataFrame:
    sizes = np.bincount(labels)
    categories = _common_categories([*space.values.select(pl.col(pl.String)), *space.context], labels)
    descriptions, typical = [], []
    for label in range(len(sizes)):
        own = traits.filter(pl.col("cluster") == label + 1)
        parts = [_extremes(own, "high", 1), _extremes(own, "low", -1)]
        parts = parts if any(parts) or own.is_empty() else ["near the average in every column"]
        descriptions.append("; ".join(filter(None, [*parts, *categories[label][:2]])) or "no value stands out")
        members = np.flatnonzero(labels == label)
        members = members[distances[members] <= np.sort(distances[members])[:_TYPICAL_ROWS][-1]]
        central = members[np.argsort(distances[members], kind="stable")[:_TYPICAL_ROWS]]
        typical.append(listed(space.names_of(central)))
    return pl.DataFrame(
        {
            "cluster": np.arange(1, len(sizes) + 1),
            "rows": sizes,
            "share": sizes / len(labels),
            "description": descriptions,
            "typical": typical,
        }
    )


def brief(number: float) -> str:
    """Three significant digits, which is all that a description needs."""
    return f"{number:,.0f}" if 100 <= abs(number) < 1e15 else f"{number or 0:.3g}"


def _extremes(traits: pl.DataFrame, word: str, sign: int) -> str:
    """'high PTS (21.3 against 8.42) and AST (5.1 against 2)'."""
    size = sign * pl.col("difference")
    notable = traits.filter(size >= _NOTABLE).sort(size, descending=True, maintain_order=True).head(_NAMED_TRAITS)
    named = [f"{name} ({brief(mean)} against {brief(overall)})" for _, name, mean, overall, _ in notable.iter_rows()]
    return f"{word} {listed(named)}" if named else ""


def _common_categories(columns: list[pl.Series], labels: Ints) -> list[list[str]]:
    """By cluster, the values that are far commoner there than overall, and beyond chance. The plainest come first."""
    sizes = np.bincount(labels)
    found: list[list[tuple[float, str]]] = [[] for _ in sizes]
    for column in columns:
        counts = pl.DataFrame({"label": labels, "value": column}).drop_nulls().group_by("label", "value").len()
        counts = counts.with_columns(overall=pl.col("len").sum().over("value") / len(labels))
        for label, value, count, overall in counts.iter_rows():
            share = count / sizes[label]
            chance = 3 * np.sqrt(overall * (1 - overall) * (1 / sizes[label] - 1 / len(labels)))
            if share >= 0.3 and share - overall >= max(0.15, chance):
                phrase = f"{column.name} is {value} in {percent(share)} (against {percent(overall)})"
                found[label].append((overall - share, phrase))
    return [[phrase for _, phrase in sorted(phrases)] for phrases in found]
