"""Images that are the same picture, though perhaps resized, saved again or brightened."""

import numpy as np
import torch
from torch.nn import functional

from bateia.images.dataset import Pixels
from bateia.images.hardware import map_batches
from bateia.images.storage import Array, allocate, batches

LEAST_CORRELATION = 0.997
_SIDE = 16
_WORDS = 4
_NEIGHBOURS = 6
_MOST_BITS_APART = 16


def identical_pairs(pixels: Pixels, rows: Array) -> Array:
    """Each image that repeats an earlier one exactly, paired with the first such."""
    _, first, kind = np.unique(pixels.digests[rows], return_index=True, return_inverse=True)
    pairs = np.column_stack([rows[first[kind]], rows])
    return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]])


def similar_pairs(pixels: Pixels, rows: Array) -> Array:
    """Pairs of rows whose 16×16 thumbnails correlate by `LEAST_CORRELATION` or more.

    The search takes time n log n: each thumbnail gets a code, the signs of 256 random projections, and only those that
    sort close together by some part of their code are compared.
    """
    length = _SIDE**2 * pixels.frame.channels
    directions = torch.randn(length, 64 * _WORDS, generator=torch.Generator().manual_seed(0))
    down, across = _averaging(pixels.frame.height), _averaging(pixels.frame.width)
    thumbnails, codes = allocate((len(rows), length), np.float32), np.zeros((len(rows), 8 * _WORDS), np.uint8)

    def summarise(places: Array) -> None:
        images = torch.from_numpy(pixels.values[rows[places]]).permute(0, 3, 1, 2).float()
        small = ((images @ across.T).transpose(2, 3) @ down.T).flatten(1)
        # A blank image is left near zero, and so is like no other.
        small = functional.normalize(small - small.mean(1, keepdim=True), eps=1.0)
        thumbnails[places] = small.numpy()
        codes[places] = np.packbits((small @ directions > 0).numpy(), axis=1)

    size = max(1, (1 << 20) // pixels.values[0].size)
    list(map_batches(summarise, np.arange(len(rows)), size, "Looking for duplicates"))
    alike = [
        pairs[np.einsum("ij,ij->i", thumbnails[pairs[:, 0]], thumbnails[pairs[:, 1]]) >= LEAST_CORRELATION]
        for pairs in batches(_candidates(codes), 8192)
    ]
    return np.asarray(rows[np.concatenate([np.empty((0, 2), int), *alike])])


def clusters(count: int, pairs: Array) -> Array:
    """For each of `count` rows, the lowest row that a chain of pairs joins it to."""
    lowest = np.arange(count)
    while (lowest[pairs[:, 0]] != lowest[pairs[:, 1]]).any():
        ends = lowest[pairs]
        np.minimum.at(lowest, ends.max(1), ends.min(1))
        while (lowest[lowest] != lowest).any():
            lowest = lowest[lowest]
    return lowest


def _averaging(side: int) -> torch.Tensor:
    """The matrix that averages a line of `side` pixels down to a thumbnail's."""
    return functional.adaptive_avg_pool1d(torch.eye(side), _SIDE).T


def _candidates(codes: Array) -> Array:
    count, words, found = len(codes), codes.view(np.uint64), []
    for key in codes.view(np.uint32).T:
        order = np.argsort(key, kind="stable")
        ordered = np.ascontiguousarray(words[order].T)
        for gap in range(1, _NEIGHBOURS + 1):
            apart = np.bitwise_count(ordered[:, gap:] ^ ordered[:, :-gap]).sum(0, dtype=np.uint16)
            near = np.flatnonzero(apart <= _MOST_BITS_APART)
            one, other = order[near], order[near + gap]
            found.append(np.minimum(one, other) * count + np.maximum(one, other))
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), count))
