"""Numbers for names, in the order in which they are first met."""

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.kernel import kernel
from bateia.network.prefetching import prefetch
from bateia.network.streams.cells import Cells, word_of

# The ordinal is the number plus one, so that an empty slot has none.
_SLOT = np.dtype([("hash", "u8"), ("check", "u4"), ("ordinal", "u4")], align=True)
# Lookups wait on memory, so each is announced this many rows before it is made.
AHEAD = 32
_MOST_SUGGESTED = 50_000


class Names:
    """Names are text, so `007` is not `7`. A short one takes about 70 bytes.

    Each has a slot in a hash table, and a record at its place: a word with its length, then its bytes.
    """

    def __init__(self) -> None:
        self.count = 0
        self.records = np.zeros(64, np.uint64)
        self.places = np.zeros(64, np.uint32)
        self._slots = np.zeros(64, _SLOT)
        self._words = 1

    def number(self, cells: Cells) -> Ints:
        rows = len(cells.first)
        self.records = with_room(self.records, self._words + 2 * rows + int(cells.length.sum()) // 8 + 1)
        self.places = with_room(self.places, self.count + rows)
        if 3 * (self.count + rows) > 2 * len(self._slots):
            slots = np.zeros(1 << (2 * (self.count + rows)).bit_length(), _SLOT)
            _rehash(self._slots, slots, shift_for(slots))
            self._slots = slots
        numbers = np.empty(rows, np.uint32)
        table = self._slots, shift_for(self._slots), self.records, self.places
        self.count, self._words = _number(cells, *table, self.count, self._words, numbers)
        return numbers

    def known(self, names: list[str], option: str) -> Ints:
        """The numbers of names that a user gave."""
        count = self.count
        numbers = self.number(Cells.of(pl.Series(names, dtype=pl.String)))
        for name, number in zip(names, numbers, strict=True):
            if number >= count:
                near = suggest(name, self.strings(np.arange(min(count, _MOST_SUGGESTED))))
                raise InputError(f"{option}: no event that was read has {quoted(name)}.{near}")
        return numbers

    def finish(self) -> None:
        """Free the hash table. Names can still be read, but no longer numbered."""
        del self._slots

    def cells(self, numbers: Ints) -> Cells:
        places = self.places[numbers].astype(np.int64)
        return Cells.at(self.records.view(np.uint8), 8 * (places + 1), self.records[places].astype(np.int64))

    def strings(self, numbers: Ints | None = None) -> pl.Series:
        return self.cells(np.arange(self.count) if numbers is None else numbers).strings()


def with_room(array: Ints, size: int) -> Ints:
    """The array, or a copy of it that is filled up with zeros to at least `size` rows."""
    if size <= len(array):
        return array
    grown = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def shift_for(table: Ints) -> np.uint64:
    """What leaves of a hash the upper bits that choose among the rows of a table, which are a power of two."""
    return np.uint64(65 - len(table).bit_length())


@kernel
def precedes(records: Ints, one: int, other: int) -> bool:
    """Whether the name at one place comes before that at another, as text."""
    for word in range(1, 1 + (int(min(records[one], records[other])) + 7) // 8):
        own, rival = records[one + word], records[other + word]
        while own != rival:
            if np.uint8(own) != np.uint8(rival):
                return bool(np.uint8(own) < np.uint8(rival))
            own, rival = own >> np.uint64(8), rival >> np.uint64(8)
    return bool(records[one] < records[other])


@kernel
def _number(
    cells: Cells, slots: Ints, shift: np.uint64, records: Ints, places: Ints, count: int, words: int, numbers: Ints
) -> tuple[int, int]:
    text, first, length, hashes, checks = cells
    for row in range(len(first)):
        coming = hashes[np.uint64(min(row + AHEAD, len(first) - 1))] >> shift
        prefetch(slots, coming)
        prefetch(slots, coming + np.uint64(1))
        at = hashes[row] >> shift
        while slots[at]["ordinal"] and ((slots[at]["hash"] != hashes[row]) | (slots[at]["check"] != checks[row])):
            at = (at + np.uint64(1)) & np.uint64(len(slots) - 1)
        slot = slots[at]
        if not slot["ordinal"]:
            slot["hash"], slot["check"], slot["ordinal"] = hashes[row], checks[row], count + 1
            records[words], places[count] = length[row], words
            count, words = count + 1, words + 1
            for done in range(0, length[row], 8):
                records[words] = word_of(text, first[row] + done, length[row] - done)
                words += 1
        numbers[row] = slot["ordinal"] - 1
    return count, words


@kernel
def _rehash(old: Ints, slots: Ints, shift: np.uint64) -> None:
    for slot in old:
        if slot["ordinal"]:
            at = slot["hash"] >> shift
            while slots[at]["ordinal"]:
                at = (at + np.uint64(1)) & np.uint64(len(slots) - 1)
            slots[at] = slot
