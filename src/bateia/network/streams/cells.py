"""Columns of text as places in a buffer of bytes, which kernels can read without making a string of each."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Ints
from bateia.core.kernel import kernel
from bateia.network.streams.machine import word_at

MIXER = np.uint64(0x9E3779B97F4A7C15)
_OTHER_MIXER = np.uint64(0xBF58476D1CE4E5B9)
HALF = np.uint64(32)
_BETWEEN = 0xFF  # No text in UTF-8 has this byte.


class Cells(NamedTuple):
    text: Ints
    """UTF-8, with eight bytes to spare after the last cell."""
    first: Ints
    length: Ints
    hashes: Ints
    checks: Ints
    """A second hash. Cells that are equal in both are taken as equal: by chance that errs once in 2**96."""

    @classmethod
    def at(cls, text: Ints, first: Ints, length: Ints) -> Self:
        hashes, checks = np.empty(len(first), np.uint64), np.empty(len(first), np.uint32)
        _hash(text, first, length, hashes, checks)
        return cls(text, first, length, hashes, checks)

    @classmethod
    def of(cls, strings: pl.Series) -> Self:
        """A null becomes an empty cell."""
        length = (strings.fill_null("") if strings.has_nulls() else strings).str.len_bytes().to_numpy().astype(np.int64)
        text = np.frombuffer(bytearray(strings.str.join("").item().encode() + bytes(8)), np.uint8)
        return cls.at(text, np.cumsum(length) - length, length)

    def where(self, rows: Bools | Ints) -> Self:
        return type(self)(self.text, *(column[rows] for column in self[1:]))

    def packed(self) -> Self:
        """The same cells in a buffer of their own."""
        return self.joined([self])

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> Self:
        length, hashes, checks = (np.concatenate([part[field] for part in parts]) for field in (2, 3, 4))
        text, position = np.empty(length.sum() + len(length) + 8, np.uint8), 0
        for part in parts:
            position = _join(part.text, part.first, part.length, text, position)
        return cls(text, np.cumsum(length + 1) - length - 1, length, hashes, checks)

    def strings(self) -> pl.Series:
        parts = self.packed().text[:-8].tobytes().decode(errors="surrogateescape").split(chr(0xDC00 + _BETWEEN))
        return pl.Series(parts[:-1], dtype=pl.String)


@kernel
def word_of(text: Ints, position: int, left: int) -> np.uint64:
    """Up to eight of the `left` bytes at a position, filled up with zeros."""
    return word_at(text, position) & (~np.uint64(0) >> np.uint64(8 * max(0, 8 - left)))  # type: ignore[no-any-return]


@kernel
def _hash(text: Ints, first: Ints, length: Ints, hashes: Ints, checks: Ints) -> None:
    """Every step can be undone, so cells of one length that differ in just one word never share a hash."""
    for row in range(len(first)):
        at, left = first[row], length[row]
        mixed = check = np.uint64(left) * MIXER
        while left > 0:
            word = word_of(text, at, left)
            mixed, check = (mixed ^ word) * MIXER, (check + word) * _OTHER_MIXER
            mixed, check = mixed ^ (mixed >> HALF), check ^ (check >> np.uint64(29))
            at, left = at + 8, left - 8
        hashes[row], checks[row] = mixed * MIXER, check * _OTHER_MIXER >> HALF


@kernel
def _join(text: Ints, first: Ints, length: Ints, joined: Ints, position: int) -> int:
    for row in range(len(first)):
        for offset in range(length[row]):
            joined[np.uint64(position + offset)] = text[np.uint64(first[row] + offset)]
        position += length[row] + 1
        joined[position - 1] = _BETWEEN
    return position
