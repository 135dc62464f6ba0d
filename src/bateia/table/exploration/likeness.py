"""The rows most like a given one."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias, Unpack, get_args

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, quoted, require_choice, suggest
from bateia.core.words import counted, listed
from bateia.files import Source
from bateia.files.layout import distinct_names
from bateia.table.exploration.space import Space, SpaceOptions, read_space

Metric: TypeAlias = Literal["euclidean", "manhattan", "cosine"]

_BLOCK_CELLS = 1 << 17
_MOST_SUGGESTED = 20_000


@dataclass(frozen=True, repr=False)
class Likeness:
    """The result of `similar`.

    Attributes
    ----------
    neighbours
        The nearest first: `rank`, `row` from 1, `label` if there is one, `distance`, the feature that it `differs_in`
        most, and then the row's categories and the columns compared.
    target
        The given row in the same form, with rank 0.
    usual_distance
        The median distance from the given row to the others.
    positions
        Where the given row and then its neighbours stand in `space.points`.
    """

    neighbours: pl.DataFrame
    target: pl.DataFrame
    usual_distance: float
    metric: Metric
    positions: Ints
    space: Space

    @property
    def notes(self) -> list[str]:
        return self.space.notes

    def __repr__(self) -> str:
        return f"Rows like {self.space.name_of(int(self.positions[0]))}\n{self.neighbours}"


def similar(
    source: Source,
    to: str | int | None = None,
    *,
    row: int | None = None,
    top: int = 10,
    metric: Metric = "euclidean",
    **options: Unpack[SpaceOptions],
) -> Likeness:
    """Find the rows of a file or frame that are nearest to one. The search is exact, and linear in the rows.

    Parameters
    ----------
    to, row
        The row by its name, or by its number from 1. Case and accents are ignored, and whole words of the name are
        enough if they fit no other.
    top
        How many rows to give.
    metric
        The distance. `cosine` compares the shape of two rows' departures from the average, whatever their size.
    **options
        As in `cluster`.

    Examples
    --------
    >>> people = pl.DataFrame({"name": ["Ana", "Bo", "Céu"], "height": [1.6, 1.9, 1.65]})
    >>> similar(people, "ceu").neighbours["label"].to_list()
    ['Ana', 'Bo']
    """
    require_choice(metric, get_args(Metric), "--metric")
    if (to is None) == (row is None):
        raise InputError("Give either --to NAME or --row NUMBER.")
    if top < 1:
        raise InputError(f"--top cannot be {top}. Give a whole number from 1.")
    space = read_space(source, **options)
    target = _named(space, str(to)) if row is None else _numbered(space, row)
    distances = _distances(space, target, metric)
    others = np.delete(distances, target)
    count = min(top, len(others))
    near = np.flatnonzero(distances <= np.partition(others, count - 1)[count - 1])
    near = near[near != target]
    positions = np.append(target, near[np.argsort(distances[near], kind="stable")][:count])
    gaps = np.abs(space.points[positions] - space.points[target])
    columns = [
        pl.Series("rank", np.arange(len(positions))),
        *space.places[positions],
        pl.Series("distance", distances[positions]),
        pl.Series("differs_in", [space.features[g.argmax()] if g.any() else None for g in gaps], dtype=pl.String),
        *(column[positions] for column in [*space.context, *space.values]),
    ]
    frame = pl.DataFrame(dict(zip(distinct_names([column.name for column in columns]), columns, strict=True)))
    return Likeness(frame[1:], frame[:1], float(np.median(others)), metric, positions, space)


def _distances(space: Space, target: int, metric: Metric) -> Floats:
    points, point = space.points, space.points[target]
    if metric == "cosine":
        if not point.any():
            raise InputError(f"{quoted(space.name_of(target))} is zero in every feature, so it has no --metric cosine.")
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
        distances = np.clip(1 - points @ point / np.where(lengths, lengths * lengths[target], 1), 0, 2)
        distances[target] = 0
        return np.asarray(distances)
    step = _BLOCK_CELLS // len(point) + 1
    gaps = (points[start : start + step] - point for start in range(0, len(points), step))
    if metric == "manhattan":
        return np.concatenate([np.abs(block).sum(axis=1) for block in gaps])
    return np.concatenate([np.sqrt(np.einsum("ij,ij->i", block, block)) for block in gaps])


def _numbered(space: Space, row: int) -> int:
    if not 1 <= row <= space.rows_read:
        raise InputError(f"--row cannot be {row}. {space.name} has {counted(space.rows_read, 'row')}, numbered from 1.")
    if (position := space.places["row"].index_of(row)) is None:
        raise InputError(f"Row {row} of {space.name} is empty, or another row sums it up. See --all-rows.")
    return position


def _named(space: Space, name: str) -> int:
    if "label" not in space.places:
        if name.isdecimal():
            return _numbered(space, int(name))
        raise InputError(f"No column of {space.name} names its rows. Give one with --label, or a number with --row.")
    labels = space.places["label"]
    matches = _matches(labels, name)
    if len(matches) == 1:
        if (found := labels[matches[0]]) != name:
            space.notes.append(f"{quoted(name)} is taken to mean {quoted(found)}.")
        return int(matches[0])
    if matches.is_empty():
        known = labels.drop_nulls().head(_MOST_SUGGESTED)
        advice = suggest(name, known) or f" Its names, such as {quoted(known.first())}, can be chosen with --label."
        raise InputError(f"{space.name} has no row called {quoted(name)}.{advice}")
    some = listed([f"{quoted(label)} in row {row}" for row, label in space.places[matches[:6]].iter_rows()])
    raise InputError(
        f"{quoted(name)} fits {len(matches):,} rows of {space.name}, such as {some}. Give a fuller name, or --row."
    )


def _matches(labels: pl.Series, name: str) -> pl.Series:
    """The positions that fit by the strictest rule under which any does."""
    if len(exact := (labels == name).arg_true()):
        return exact
    plain, wanted = _plain(labels), _plain(pl.Series([name]))[0]
    # A file that was saved in a narrower encoding has ? for the letters that it lost.
    pattern = "".join(f"[{letter}?]" if letter.isalpha() else re.escape(letter) for letter in wanted[:200])
    pattern = pattern.replace("\\ ", " ")
    for fits in plain == wanted, plain.str.contains(f"^{pattern}$"), plain.str.contains(f"(^| ){pattern}( |$)"):
        if wanted and len(found := (fits & plain.str.contains("[^? ]")).arg_true()):
            return found
    return exact


def _plain(names: pl.Series) -> pl.Series:
    """In lower case, without accents and punctuation."""
    bare = names.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\p{M}.'’]", "")
    return bare.str.replace_all(r"[^\p{L}\p{N}?]+", " ").str.strip_chars()
