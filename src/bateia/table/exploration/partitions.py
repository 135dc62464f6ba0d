"""Ways to divide points into clusters, and the silhouette that judges them."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Literal, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import thread_count

Linkage: TypeAlias = Literal["ward", "average", "complete"]

# Fewer than this share of the rows are stray values, not a kind of row.
_SMALLEST_SHARE = 0.005
_BLOCK_ROWS = 256
_SHARED_CELLS = 1_000_000


def k_means(points: Floats, k: int, seed: int, starts: int | Floats) -> Ints:
    """The best of several starts by k-means++, or one run from the given centres."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    start = {"n_init": starts} if isinstance(starts, int) else {"init": starts, "n_init": 1}
    with (
        # On few points the threads only wait for each other, and on a busy machine for seconds.
        _thread_pools().limit(limits=thread_count() if points.size > _SHARED_CELLS else 1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),  # A sample of few distinct points.
    ):
        return np.asarray(KMeans(k, random_state=seed % 2**32, **start).fit(points).labels_)


@cache
def _thread_pools() -> ThreadpoolController:
    """Call it once scikit-learn is loaded, since it knows only the libraries that are."""
    return ThreadpoolController()


def merges_of(points: Floats, linkage: Linkage) -> Floats:
    """SciPy's linkage matrix."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    return np.asarray(hierarchy.linkage(pdist(points), linkage))


def cut(merges: Floats, k: int) -> Ints:
    """The clusters before the last k - 1 merges, even where their heights tie."""
    from scipy.cluster import hierarchy

    ordered = merges.copy()
    ordered[:, 2] = np.arange(1, len(merges) + 1)
    return hierarchy.fcluster(ordered, len(merges) + 1 - k, "distance") - 1


def centres_of(points: Floats, labels: Ints) -> Floats:
    """The mean of each cluster that has a point."""
    from scipy.sparse import csc_array

    counts = np.bincount(labels)
    members = csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), shape=(len(counts), len(labels)))
    return np.asarray(np.asarray(members @ points)[counts > 0] / counts[counts > 0, None])


def nearest(points: Floats, centres: Floats) -> Ints:
    from scipy.cluster.vq import vq

    return vq(points, centres, check_finite=False)[0]


def silhouettes(points: Floats, partitions: Sequence[Ints]) -> list[float]:
    """Rousseeuw's mean silhouette of each partition, from one pass over the distances.

    A cluster of one row, or of under 0.5% of the rows, scores 0 and is nobody's neighbour. Otherwise one stray
    value against all the rest would be the best partition of any table.

    >>> [round(s, 2) for s in silhouettes(np.array([[0.0], [1], [10], [11]]), [np.array([0, 0, 1, 1])])]
    [0.9]
    """
    members = [labels[:, None] == np.unique(labels) for labels in partitions]
    sums = _distance_sums(points, np.hstack(members).astype(float))
    scores = []
    for own, own_sums in zip(members, np.hsplit(sums, np.cumsum([m.shape[1] for m in members])[:-1]), strict=True):
        sizes = own.sum(axis=0)
        is_proper = sizes >= max(2, _SMALLEST_SHARE * len(points))
        within = (own_sums / np.maximum(sizes - 1, 1))[own]
        beside = np.where(own | ~is_proper, np.inf, own_sums / sizes).min(axis=1)
        counts = own[:, is_proper].any(axis=1) & np.isfinite(beside) & (beside + within > 0)
        scores.append(float(((beside - within)[counts] / np.maximum(beside, within)[counts]).sum() / len(points)))
    return scores


def _distance_sums(points: Floats, members: Floats) -> Floats:
    points = points - np.median(points, axis=0)
    squares = np.einsum("ij,ij->i", points, points)
    sums = np.empty_like(members)
    for start in range(0, len(points), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        distances = (-2 * points[rows]) @ points.T
        distances += squares
        distances += squares[rows, None]
        sums[rows] = np.sqrt(np.maximum(distances, 0, out=distances), out=distances) @ members
    return sums
