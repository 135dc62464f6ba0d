"""The `profile` verb."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from bateia.core import progress
from bateia.core.errors import quoted
from bateia.core.words import counted, listed, percent, rounded
from bateia.files import Source
from bateia.report import Findings, Listing, Section
from bateia.table.exploration import profiling
from bateia.table.exploration.distributions import FENCE
from bateia.table.exploration.profiling import Profile
from bateia.table.findings import column_charts

_NAMED = 4
_LISTED_ROWS = 200
_KIND_WORDS = {"category": "categories", "empty": "empty", "unreadable": "unreadable", "text": "of free text"}


def profile(source: Source, **options: Any) -> Findings:
    """What a table holds, and what to mend before trusting it. The options are those of `table.profile`."""
    found = profiling.profile(source, **options)
    progress.update("Drawing")
    missing, width = int(found.columns["missing"].sum()), found.columns.height
    return Findings(
        title=f"Profile: {found.name}",
        sentences=[*_shape(found), *_gaps(found), *_repeats(found), *_extremes(found), *_pairs(found)],
        tables={name: getattr(found, name) for name in ("columns", "associations", "outliers", "duplicates")},
        figures={
            "rows": found.rows,
            "columns": width,
            "complete_rows": found.complete_rows,
            "missing_cells": missing,
            "outliers": found.outliers.height,
            "duplicates": found.duplicates.height,
        },
        highlights={
            "Rows": f"{found.rows:,}",
            "Columns": f"{width:,}",
            "Missing cells": percent(missing / found.rows / width),
            "Outlying values": f"{found.outliers.height:,}",
            "Duplicate rows": f"{found.duplicates.height:,}",
        },
        sections=list(_sections(found)),
        assumptions=found.notes,
    )


def _sections(found: Profile) -> Iterator[Section]:
    shown = found.columns.select(column.name for column in found.columns if column.count())
    yield Listing("Columns", "q1 and q3 are the quartiles.", shown)
    if found.distributions:
        yield column_charts.distribution_chart(found)
    if found.associations.height:
        yield column_charts.association_chart(found)
        yield Listing("Strongest pairs", "From the rows that have both cells.", found.associations.head(_LISTED_ROWS))
    if found.outliers.height:
        note = f"Values over {FENCE} interquartile ranges beyond a quartile, by that excess."
        yield Listing("Outliers", note, found.outliers.head(_LISTED_ROWS))
    if found.duplicates.height:
        yield Listing("Duplicates", "Rows that repeat an earlier one.", found.duplicates.head(_LISTED_ROWS))


def _shape(found: Profile) -> Iterator[str]:
    columns = found.columns
    kinds = columns["kind"].value_counts().sort("count", "kind", descending=[True, False])
    words = [
        counted(count, _KIND_WORDS[kind] if kind in ("empty", "unreadable", "text") else kind, _KIND_WORDS.get(kind))
        for kind, count in kinds.iter_rows()
    ]
    yield f"{counted(found.rows, 'row')} and {counted(columns.height, 'column')}: {listed(words)}."
    for note in columns.filter(kind="unreadable")["note"].head(_NAMED):
        yield f"Unreadable: {note}"
    if found.rows > 1 and (constant := list(map(quoted, columns.filter(distinct=1)["column"]))):
        yield f"Constant: {_some(constant)}."


def _gaps(found: Profile) -> Iterator[str]:
    gaps = found.columns.filter(pl.col("missing") > 0).sort("missing", descending=True, maintain_order=True)
    where = [
        f"{count:,} in {quoted(name)} ({percent(count / found.rows)})"
        for name, count in gaps["column", "missing"].rows()
    ]
    complete = f"{percent(found.complete_rows / found.rows)} of the rows are complete"
    yield f"Missing: {_some(where)}. {complete}." if where else "Missing: no cell."


def _repeats(found: Profile) -> Iterator[str]:
    if found.duplicates.height:
        row, earlier = found.duplicates.row(0)
        count = counted(found.duplicates.height, "row repeats", "rows repeat")
        yield f"Duplicates: {count} an earlier one, as row {row:,} does row {earlier:,}."
    else:
        yield "Duplicates: no row repeats another."
    if found.parts:
        yield f"Counted twice: {found.parts.sentence} This profile has them all; cluster and similar take the sums."
    elif found.label and (named := found.columns.filter(column=found.label).row(0, named=True))["commonest"]:
        yield (
            f"Repeated names: {quoted(found.label)} has {named['distinct']:,} for {found.rows - named['missing']:,} "
            f"rows, and {quoted(named['commonest'])} stands in {named['commonest_rows']:,}."
        )


def _extremes(found: Profile) -> Iterator[str]:
    if found.outliers.height:
        farthest = found.outliers.row(0, named=True)
        columns = found.columns.filter(pl.col("outliers") > 0).sort("outliers", descending=True, maintain_order=True)
        where = [f"{count:,} in {quoted(name)}" for name, count in columns["column", "outliers"].rows()]
        median = found.columns.filter(column=farthest["column"])["median"].item()
        label = f" ({farthest['label']})" if farthest.get("label") else ""
        yield (
            f"Outliers: {_some(where)}. The farthest is {rounded(farthest['value'])} in {quoted(farthest['column'])}, "
            f"row {farthest['row']:,}{label}, where the median is {rounded(median)}."
        )
    skewed = found.columns.filter(pl.col("skew").abs() > 2, pl.col("distinct") > 2)["column"]
    if len(skewed):
        yield f"Skewed: {_some(list(map(quoted, skewed)))}. There the median says more than the mean."


def _pairs(found: Profile) -> Iterator[str]:
    strength = pl.col("strength").abs()
    # The more pairs, the stronger the best that chance alone gives.
    chance = (2 * pl.len().log()).sqrt() + 2
    clear = found.associations.filter(
        strength >= 0.3, strength.clip(0, 0.9999).arctanh() * (pl.col("rows") - 3).sqrt() > chance
    )
    pairs = [f"{quoted(a)} with {quoted(b)} ({value:.2f})" for a, b, _, value, _ in clear.head(_NAMED).iter_rows()]
    if pairs:
        twins = clear.filter(strength >= 0.95).height
        alike = f" {counted(twins, 'pair says', 'pairs say')} nearly the same thing, at 0.95 or more." if twins else ""
        yield f"Associations: the strongest are {listed(pairs)}.{alike}"
    elif found.associations.height:
        yield "Associations: no pair of columns is clearly stronger than 0.3."


def _some(items: list[str]) -> str:
    return (
        listed(items)
        if len(items) <= _NAMED + 1
        else listed([*items[:_NAMED], f"{len(items) - _NAMED:,} more columns"])
    )
