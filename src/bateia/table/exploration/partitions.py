"""Ways to divide points into clusters, and the measures that judge them."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from bateia.core.arrays import Floats, Ints

Linkage: TypeAlias = Literal["ward", "average", "complete"]

# Fewer than this share of the rows are stray values, not a kind of row.
_SMALLEST_SHARE = 0.005
_BLOCK_ROWS = 256
_ASSIGNED_ROWS = 8192
_MOST_STEPS = 300
# Centres have settled when they move by this share of a feature's variance.
_SETTLED = 1e-4
# With fewer rows, loading Numba costs more than it saves. With more features, the matrix of distances is faster.
_KERNEL_ROWS, _KERNEL_FEATURES = 3000, 64


def k_means(points: Floats, k: int, seed: int, starts: int) -> Ints:
    """The tightest of several starts. Loading scikit-learn's would take longer than clustering most tables."""
    rng, points = np.random.default_rng(seed), points - points.mean(axis=0)

    def tightness(labels: Ints) -> float:
        """The sum of squares between the clusters, which rises as that within them falls."""
        return float((_sums(points, labels, k) ** 2).sum(axis=1) @ (1 / np.bincount(labels, minlength=k).clip(1)))

    return max((refined(points, _spread_centres(points, k, rng)) for _ in range(starts)), key=tightness)


def _spread_centres(points: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): the best of a few rows drawn by their squared distance."""
    squares, gaps = np.einsum("ij,ij->i", points, points), np.full(len(points), np.inf)
    chosen, drawn = [], rng.integers(len(points), size=1)
    for _ in range(k):
        tried = np.clip(squares[drawn, None] - 2 * points[drawn] @ points.T + squares, 0, gaps)
        best = tried.sum(axis=1).argmin()
        chosen.append(drawn[best])
        totals = np.cumsum(gaps := tried[best])
        drawn = np.searchsorted(totals, rng.random(2 + int(np.log(k))) * totals[-1])
    return points[chosen]


def refined(points: Floats, centres: Floats) -> Ints:
    """Lloyd's steps from these centres. Only the rows that change cluster are summed again."""
    k, labels = len(centres), nearest(points, centres)
    sums, settled = _sums(points, labels, k), _SETTLED * points[:: len(points) // 200 + 1].var(axis=0).mean()
    for _ in range(_MOST_STEPS):
        sizes, previous, before = np.bincount(labels, minlength=k)[:, None], centres, labels
        centres = np.where(sizes, sums / np.maximum(sizes, 1), centres)
        labels = nearest(points, centres)
        moved = np.flatnonzero(labels != before)
        if not len(moved) or ((centres - previous) ** 2).sum() <= settled:
            break
        sums += _sums(rows := points[moved], labels[moved], k) - _sums(rows, before[moved], k)
    return labels


def merges_of(points: Floats, linkage: Linkage) -> Floats:
    """SciPy's linkage matrix."""
    if linkage == "ward" and len(points) >= _KERNEL_ROWS and points.shape[1] <= _KERNEL_FEATURES:
        from bateia.table.exploration.ward import ward_merges

        return ward_merges(points)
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
    counts = np.bincount(labels)
    return np.asarray(_sums(points, labels, len(counts))[counts > 0] / counts[counts > 0, None])


def nearest(points: Floats, centres: Floats) -> Ints:
    # Measured from the centre that is nearest to zero, so that values far from zero keep their digits.
    origin = centres[np.abs(centres).sum(axis=1).argmin()]
    axes = np.ascontiguousarray(2 * (centres - origin).T)
    offsets, labels = np.einsum("ij,ji->i", centres + origin, axes) / 2, np.empty(len(points), np.intp)
    for start in range(0, len(points), _ASSIGNED_ROWS):
        scores = points[start : start + _ASSIGNED_ROWS] @ axes
        scores -= offsets
        scores.argmax(axis=1, out=labels[start : start + _ASSIGNED_ROWS])
    return labels


def _sums(points: Floats, labels: Ints, k: int) -> Floats:
    sums = np.zeros((k, points.shape[1]))
    for start in range(0, len(points), _ASSIGNED_ROWS):
        rows = slice(start, start + _ASSIGNED_ROWS)
        sums += (np.arange(k)[:, None] == labels[rows]).astype(float) @ points[rows]
    return sums


def touching(points: Floats, labels: Ints) -> list[int]:
    """The clusters that no valley parts from their nearest. Strays, as in `silhouettes`, are not judged.

    Two clusters' rows are counted in five steps along the line between their centres. In a valley, some step holds
    under half as many as either centre does. Slices of one skewed cloud have none, however high their silhouette.

    >>> touching(np.array([[0.0], [1], [10], [11]]), np.array([0, 0, 1, 1]))
    []
    >>> touching(np.arange(20.0)[:, None], np.arange(20) // 10)
    [0, 1]
    """
    proper = np.flatnonzero(np.bincount(labels) >= max(2, _SMALLEST_SHARE * len(points))).tolist()
    members = [points[labels == label] for label in proper]
    centres, found = np.array([rows.mean(axis=0) for rows in members]), []
    for own, label in enumerate(proper if len(proper) > 1 else []):
        squares = ((centres - centres[own]) ** 2).sum(axis=1)
        squares[own] = np.inf
        other = squares.argmin()
        places = (np.vstack([members[own], members[other]]) - centres[own]) @ (centres[other] - centres[own])
        first, *between, last = np.histogram(4 * places / (squares[other] or 1), 5, (-0.5, 4.5))[0]
        if 2 * min(between) >= min(first, last):
            found.append(label)
    return found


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
