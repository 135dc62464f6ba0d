"""Clusters of rows, by k-means or by merging."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, Unpack, get_args

import numpy as np
import polars as pl

from bateia.core import progress
from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, require_choice, require_seed
from bateia.core.words import counted
from bateia.files import Source
from bateia.table.exploration import partitions
from bateia.table.exploration.descriptions import describe, traits_of
from bateia.table.exploration.partitions import Linkage
from bateia.table.exploration.space import Map, Space, SpaceOptions, map_of, read_space, sampled

Method: TypeAlias = Literal["k-means", "hierarchical"]

MOST_CLUSTERS = 100
MERGED_ROWS = 5000
SEARCHED_ROWS = 5000
SCORED_ROWS = 2000
_TRIAL_STARTS, _STARTS = 2, 10


@dataclass(frozen=True, repr=False)
class Clustering:
    """The result of `cluster`. Clusters are numbered from 1, largest first.

    Attributes
    ----------
    rows
        `row` from 1, `label` if there is one, `cluster`, `distance` from its centre, and `map_x, map_y`.
    clusters
        `cluster, rows, share, description, typical`.
    traits
        `cluster, column, mean, overall, difference`, the last in standard deviations of the column.
    trials
        `k, silhouette` for each number of clusters that was tried.
    silhouette, even_silhouette
        From -1 to 1: that of these clusters, and that of as many in evenly spread rows of the same variances.
    touching
        The clusters that no valley of fewer rows parts from the nearest other.
    merges, merged
        For the hierarchical method: SciPy's linkage matrix, and the positions in `rows` of its leaves.
    """

    rows: pl.DataFrame
    clusters: pl.DataFrame
    traits: pl.DataFrame
    trials: pl.DataFrame
    silhouette: float
    even_silhouette: float
    touching: list[int]
    method: Method
    merges: Floats | None
    merged: Ints
    map: Map
    space: Space

    @property
    def k(self) -> int:
        return self.clusters.height

    @property
    def beats_even(self) -> bool:
        """Whether the silhouette is clearly higher than that of slices of an even cloud."""
        return bool(self.silhouette > self.even_silhouette + 0.03 + 0.5 * min(self.rows.height, SCORED_ROWS) ** -0.5)

    @property
    def is_distinct(self) -> bool:
        """Whether the clusters stand apart: they score well, and none touches another."""
        return self.beats_even and not self.touching

    @property
    def notes(self) -> list[str]:
        return self.space.notes

    def __repr__(self) -> str:
        return f"{counted(self.k, 'cluster')} of {self.rows.height:,} rows\n{self.clusters}"


def cluster(
    source: Source,
    *,
    k: int | None = None,
    max_k: int = 10,
    method: Method = "k-means",
    linkage: Linkage = "ward",
    seed: int = 0,
    **options: Unpack[SpaceOptions],
) -> Clustering:
    """Divide the rows of a file or frame into clusters of like rows, and describe each.

    Parameters
    ----------
    k, max_k
        The number of clusters. By default, that from 2 to `max_k` with the highest silhouette.
    method, linkage
        k-means, or hierarchical merging by Ward's, average or complete linkage. Merging is quadratic, so above
        5,000 rows it takes a sample, and the other rows join the nearest centre.
    **options
        `features` (by default every usable column of numbers), `exclude`, `categories` and `label` choose columns.
        `impute` and `scale` prepare them. `all_rows` keeps rows that another sums up, such as a traded player's
        teams. The rest are those of `files.read_table`.

    Examples
    --------
    >>> cluster(pl.DataFrame({"size": [1.0, 1.1, 1.2, 9.0, 9.1]})).rows["cluster"].to_list()
    [1, 1, 1, 2, 2]
    """
    _check(k, max_k, method, linkage, seed)
    space = read_space(source, **options)
    points = space.points
    sample = sampled(len(points), SEARCHED_ROWS if method == "k-means" else MERGED_ROWS, seed)
    searched, scored = points[sample], sampled(len(sample), SCORED_ROWS, seed)
    counts = _counts_to_try(space, searched, k, max_k)
    merges = partitions.merges_of(searched, linkage) if method == "hierarchical" else None
    judged = searched[scored]

    def trial(count: int) -> Ints:
        progress.update("Choosing the number of clusters", counts.index(count), len(counts))
        if merges is not None:
            return partitions.cut(merges, count)[scored]
        return partitions.k_means(judged, count, seed, _TRIAL_STARTS)

    scores = partitions.silhouettes(judged, list(map(trial, counts))) if k is None else [0.0]
    best = counts[int(np.argmax(scores))]
    progress.update("Clustering")
    labels = partitions.k_means(searched, best, seed, _STARTS) if merges is None else partitions.cut(merges, best)
    if len(sample) < len(points):
        labels = _extended(points, sample, labels, method)
    labels = _largest_first(labels)
    scores[counts.index(best)] = silhouette = partitions.silhouettes(judged, [labels[sample][scored]])[0]

    progress.update("Describing the clusters")
    flat = map_of(points, seed)
    even = np.random.default_rng(seed).uniform(size=(min(len(scored), 1000), len(flat.spreads))) * flat.spreads
    if merges is None:
        slices = partitions.k_means(even, best, seed, 1)
    else:
        slices = partitions.cut(partitions.merges_of(even, linkage), best)
    offsets = partitions.centres_of(points, labels).take(labels, axis=0)
    offsets -= points
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    traits = traits_of(space, labels)
    space.notes.extend(_sample_notes(len(points), method))
    return Clustering(
        rows=space.places.with_columns(
            cluster=labels + 1, distance=distances, map_x=flat.coordinates[:, 0], map_y=flat.coordinates[:, 1]
        ),
        clusters=describe(space, labels, distances, traits),
        traits=traits,
        trials=pl.DataFrame({"k": counts, "silhouette": scores}),
        silhouette=silhouette,
        even_silhouette=partitions.silhouettes(even, [slices])[0],
        touching=[label + 1 for label in partitions.touching(searched, labels[sample])],
        method=method,
        merges=merges,
        merged=sample,
        map=flat,
        space=space,
    )


def _check(k: int | None, max_k: int, method: str, linkage: str, seed: int) -> None:
    require_choice(method, get_args(Method), "--method")
    require_choice(linkage, get_args(Linkage), "--linkage")
    require_seed(seed)
    if linkage != "ward" and method != "hierarchical":
        raise InputError("--linkage is for --method hierarchical.")
    for count, option in (k, "--k"), (max_k, "--max-k"):
        if count is not None and not 2 <= count <= MOST_CLUSTERS:
            raise InputError(f"{option} cannot be {count}. Give a number of clusters from 2 to {MOST_CLUSTERS}.")


def _counts_to_try(space: Space, searched: Floats, k: int | None, max_k: int) -> list[int]:
    distinct = pl.DataFrame(searched, orient="row").n_unique()
    if distinct < (k or 2):
        among = f" among {len(searched):,} taken at random" if len(searched) < len(space.points) else ""
        raise InputError(f"{space.name} has {counted(distinct, 'different row')}{among}, too few for --k {k or 2}.")
    return [k] if k else list(range(2, max(2, min(max_k, distinct, len(searched) // 2)) + 1))


def _extended(points: Floats, sample: Ints, labels: Ints, method: Method) -> Ints:
    """From the clusters of a sample to those of every row."""
    centres = partitions.centres_of(points[sample], labels)
    if method == "k-means":
        return partitions.refined(points, centres)
    everyone = partitions.nearest(points, centres)
    everyone[sample] = labels
    return everyone


def _largest_first(labels: Ints) -> Ints:
    """Clusters of one size go by their first rows."""
    sizes = np.bincount(labels)
    firsts = [np.argmax(labels == label) for label in range(len(sizes))]
    return np.asarray(np.argsort(np.lexsort((firsts, -sizes)))[labels])


def _sample_notes(rows: int, method: Method) -> list[str]:
    notes = [f"Silhouettes and the map's axes come from {SCORED_ROWS:,} rows at random."] * (rows > SCORED_ROWS)
    if method == "hierarchical" and rows > MERGED_ROWS:
        notes.append(f"The tree is built on {MERGED_ROWS:,} rows at random. The others join the nearest centre.")
    elif method == "k-means" and rows > SEARCHED_ROWS:
        notes.append(f"The best of {_STARTS} starts on {SEARCHED_ROWS:,} rows at random is refined on every row.")
    return notes
