"""Numbers for names, in the order in which they are first met."""

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.kernel import kernel
from bateia.network.streams.cells import HALF, Cells, word_of
from bateia.network.streams.machine import prefetch

LOW = np.uint64(0xFFFFFFFF)
# Lookups wait on memory, so each is announced this many rows before it is made.
AHEAD = 16
_MOST_SUGGESTED = 50_000


class Names:
    """A hash table that compares every byte, so `007` is not `7`. A short name takes about 50 bytes.

    A name's record is a word with its number and length, then its bytes. A slot holds the upper half of a name's
    hash, and the place of its record.
    """

    def __init__(self) -> None:
        self.count = 0
        self.records = np.zeros(64, np.uint64)
        self.places = np.zeros(64, np.uint32)
        self._slots = np.zeros(64, np.uint64)
        self._words = 1

    def number(self, cells: Cells) -> Ints:
        rows = len(cells.first)
        self.records = with_room(self.records, self._words + 2 * rows + int(cells.length.sum()) // 8 + 1)
        self.places = with_room(self.places, self.count + rows)
        if 3 * (self.count + rows) > 2 * len(self._slots):
            slots = np.zeros(1 << (2 * (self.count + rows)).bit_length(), np.uint64)
            _rehash(self._slots, slots, shift_for(slots))
            self._slots = slots
        numbers = np.empty(rows, np.uint32)
        table = self._slots, shift_for(self._slots), self.records, self.places
        self.count, self._words = _number(*cells, *table, self.count, self._words, numbers)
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

    def cells(self, numbers: Ints) -> Cells:
        places = self.places[numbers].astype(np.int64)
        return Cells.at(self.records.view(np.uint8), 8 * (places + 1), (self.records[places] & LOW).astype(np.int64))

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
    for word in range(1, 1 + (int(min(records[one] & LOW, records[other] & LOW)) + 7) // 8):
        own, rival = records[one + word], records[other + word]
        while own != rival:
            if np.uint8(own) != np.uint8(rival):
                return bool(np.uint8(own) < np.uint8(rival))
            own, rival = own >> np.uint64(8), rival >> np.uint64(8)
    return bool(records[one] & LOW < records[other] & LOW)


@kernel
def _number(
    text: Ints,
    first: Ints,
    length: Ints,
    hashes: Ints,
    slots: Ints,
    shift: np.uint64,
    records: Ints,
    places: Ints,
    count: int,
    words: int,
    numbers: Ints,
) -> tuple[int, int]:
    one, last_slot, last_row = np.uint64(1), np.uint64(len(slots) - 1), len(first) - 1
    for row in range(len(first)):
        prefetch(slots, hashes[np.uint64(min(row + 2 * AHEAD, last_row))] >> shift)
        coming = hashes[np.uint64(min(row + AHEAD, last_row))]
        near, beside = slots[coming >> shift], slots[((coming >> shift) + one) & last_slot]
        likely = (near if (near ^ coming) <= LOW else beside) & LOW
        prefetch(records, likely)
        prefetch(records, likely + np.uint64(2))
        at, size, slot = first[row], length[row], hashes[row] >> shift
        while slots[slot]:
            place = slots[slot] & LOW
            if (slots[slot] ^ hashes[row]) <= LOW and np.int64(records[place] & LOW) == size:
                done = 0
                while done < size and records[place + np.uint64(1 + (done >> 3))] == word_of(
                    text, at + done, size - done
                ):
                    done += 8
                if done >= size:
                    break
            slot = (slot + one) & last_slot
        if not slots[slot]:
            slots[slot] = (hashes[row] & ~LOW) | np.uint64(words)
            records[words] = np.uint64(count << 32 | size)
            places[count] = words
            count, words = count + 1, words + 1
            for done in range(0, size, 8):
                records[words] = word_of(text, at + done, size - done)
                words += 1
        numbers[row] = records[slots[slot] & LOW] >> HALF
    return count, words


@kernel
def _rehash(old: Ints, slots: Ints, shift: np.uint64) -> None:
    for entry in old:
        if entry:
            slot = entry >> shift
            while slots[slot]:
                slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
            slots[slot] = entry
