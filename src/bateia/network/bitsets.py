"""The kernels of reach: one pass carries 512 bits along every path."""

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.kernel import kernel
from bateia.network.circuit import Circuit
from bateia.network.prefetching import AHEAD, CACHED_NODES, prefetch
from bateia.network.schedule import Schedule

_WORDS = 8
LANES = 64 * _WORDS


def spread_bits(course: Schedule | Circuit, sources: Ints, lanes: Ints) -> tuple[Ints, Ints]:
    """For each node, the `lanes` of the `sources` that reach it or are it: as a row of bits, and their number."""
    bits = _blank_rows(course.rows if isinstance(course, Schedule) else course.nodes)
    lane_of = np.zeros(course.nodes + 1, np.uint16)  # From 1; 0 is no source.
    lane_of[sources] = lanes + 1
    bits[sources, lanes >> 6] = np.uint64(1) << (lanes & 63).astype(np.uint64)
    start, stop = int(course.first_use[sources].min()), int(course.stop[sources].max())
    if isinstance(course, Schedule):
        _sweep(course, start, stop, lane_of, bits)
    else:
        _sweep_circuit(course, start, stop, lane_of, bits, _blank_rows(course.rows))
    return bits[: course.nodes], _count_rows(bits[: course.nodes])


@kernel
def count_lanes(bits: Ints) -> Ints:
    """How many rows have each bit set. Eight counters of a byte each are raised by one addition."""
    counts = np.zeros(LANES, np.int64)
    for first in range(0, len(bits), 255):
        partial = np.zeros((8, _WORDS), np.uint64)
        for row in range(first, min(first + 255, len(bits))):
            for shift in range(8):
                for word in range(_WORDS):
                    partial[shift, word] += (bits[row, word] >> np.uint64(shift)) & np.uint64(0x0101010101010101)
        for lane in range(LANES):
            counts[lane] += np.int64(partial[lane & 7, lane >> 6] >> np.uint64(lane & 56)) & 255
    return counts


def _count_rows(bits: Ints) -> Ints:
    """A row's eight counts are read as one number, and added up in pairs and then by one multiplication."""
    counts, mask = np.bitwise_count(bits).view(np.uint64)[:, 0], 0x00FF00FF00FF00FF
    return np.asarray(((counts & mask) + (counts >> 8 & mask)) * 0x0001000100010001 >> 48, np.int16)


def _blank_rows(count: int) -> Ints:
    """Each row on a cache line of its own, which halves the misses on a large network."""
    words = np.zeros((count + 1) * _WORDS, np.uint64)
    first = -words.ctypes.data % 64 // 8
    return words[first : first + count * _WORDS].reshape(count, _WORDS)


@kernel
def _sweep(schedule: Schedule, start: int, stop: int, lane_of: Ints, bits: Ints) -> None:
    for op in range(np.uint64(start), np.uint64(stop)):
        soon = np.int64(op) + AHEAD
        if schedule.nodes > CACHED_NODES and soon < stop:
            prefetch(bits, schedule.read[soon] * _WORDS)
            prefetch(bits, schedule.head[soon] * _WORDS)
        read, head, save = schedule.read[op], schedule.head[op], schedule.save[op]
        if save:
            for word in range(_WORDS):
                bits[save, word] = bits[head, word]
        for word in range(_WORDS):
            bits[head, word] |= bits[read, word]
        if read >= schedule.nodes:  # If it was saved before `start`, it lacks a source's own bit.
            _set_lane(bits, head, lane_of[schedule.tail[op]])


@kernel
def _set_lane(bits: Ints, row: int, lane_from_1: int) -> None:
    lane = np.int64(lane_from_1) - 1
    if lane >= 0:
        bits[row, lane >> 6] |= np.uint64(1) << np.uint64(lane & 63)


@kernel
def _sweep_circuit(circuit: Circuit, start: int, stop: int, lane_of: Ints, bits: Ints, carried: Ints) -> None:
    for op in range(np.uint64(start), np.uint64(stop)):
        one, other, write, head = circuit.one[op], circuit.other[op], circuit.write[op], circuit.head[op]
        for word in range(_WORDS):
            carried[write, word] = carried[one, word] | carried[other, word]
        _set_lane(carried, write, lane_of[circuit.tail[op]])
        if head < circuit.nodes:
            for word in range(_WORDS):
                bits[head, word] |= carried[write, word]
