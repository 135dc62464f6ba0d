"""Sums of Gaussian kernels in linear time and memory: a fast Gauss transform on a sparse line of boxes.

Each occupied box keeps the first moments of its points, and receives one polynomial from its neighbours.
Boxes are found by hashing, so empty space costs nothing however far an outlier lies.
The kernel here is exp(-d²/2), with distances and derivatives in units of the width.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.core.kernel import kernel

# With boxes of at most 0.71 widths, eight terms err by under 1e-6 of the kernel's peak.
_TERMS = 8
_REACH_IN_WIDTHS = 6.5
_FIRST_CAPACITY = 2048
_FACTORIALS = np.array([math.factorial(term) for term in range(_TERMS)], dtype=float)
_NODE_POWERS = np.vander(np.cos(np.pi * (np.arange(_TERMS) + 0.5) / _TERMS), increasing=True)
_NODE_INVERSE = np.linalg.inv(_NODE_POWERS)
_DERIVATIVE = np.diag(np.arange(1.0, _TERMS), -1)


@dataclass(frozen=True)
class Boxes:
    """Points sorted into the boxes of one kernel width."""

    points: Floats
    width: float
    step: float
    box_of_point: Ints
    keys: Floats
    """Each box's centre, in steps."""
    slots: Ints
    """The hash table from key to box."""

    @classmethod
    def of(cls, points: Floats, width: float) -> "Boxes":
        # A power of two makes every centre, and every offset from one, exact at any distance from zero.
        step = 2.0 ** math.floor(math.log2(width / math.sqrt(2)))
        box_of_point = np.empty(len(points), np.uint32)
        capacity = min(len(points), _FIRST_CAPACITY)
        while True:
            keys, slots = np.empty(capacity), np.zeros(4 << capacity.bit_length(), np.int32)
            count = _assign(points, 1 / step, box_of_point, keys, slots)
            if count >= 0:
                break
            capacity = min(len(points), 16 * capacity)
        if not np.isfinite(keys[:count]).all():
            raise InputError(f"A kernel width of {width:g} is too small for values this large.")
        return cls(points, width, step, box_of_point, keys[:count], slots)

    def moments(self, weights: Floats) -> Floats:
        moments = np.zeros((len(self.keys), _TERMS))
        _add_moments(self.points, weights, self.box_of_point, self.keys, self.step, 1 / self.width, moments)
        return moments

    def polynomials(self, moments: Floats, sources: "Boxes | None" = None, derivative: int = 0) -> Floats:
        """For each box, the Taylor series of the sum of kernels (or their derivatives) over the sources."""
        sources = sources or self
        series = np.zeros((len(self.keys), _TERMS))
        translations = _translations(self.step / self.width, derivative)
        _gather(self.keys, sources.keys, sources.slots, moments, translations, series)
        return series

    def values(self, series: Floats) -> Floats:
        """The series at each point."""
        values = np.empty(len(self.points))
        _evaluate(self.points, self.box_of_point, self.keys, self.step, 1 / self.width, series, values)
        return values

    def pair_sum(self, weights: Floats, derivative: int = 0) -> float:
        """The weighted sum of the kernel, or of its derivative, over all ordered pairs of points."""
        moments = self.moments(weights)
        return float(np.vdot(moments, self.polynomials(moments, derivative=derivative)))


class Nodes:
    """Chebyshev's nodes in each box, which can stand in for its points. Arrays have a row for each box."""

    def __init__(self, boxes: Boxes) -> None:
        sizes = (boxes.step / boxes.width / 2) ** np.arange(_TERMS)
        self._powers: Floats = _NODE_POWERS * sizes
        self._inverse: Floats = _NODE_INVERSE / sizes[:, None]

    def values(self, series: Floats) -> Floats:
        return series @ self._powers.T

    def series(self, values: Floats) -> Floats:
        return values @ self._inverse.T

    def weights(self, moments: Floats) -> Floats:
        """The weights that give the nodes the moments of the points."""
        return moments @ self._inverse

    def moments(self, weights: Floats) -> Floats:
        return weights @ self._powers


def differentiated(series: Floats) -> Floats:
    return series @ _DERIVATIVE


@lru_cache(maxsize=32)
def _translations(spacing: float, derivative: int) -> Floats:
    """For each distance between two boxes, what each moment of one adds to each term of the other's series."""
    table = np.empty((2 * math.ceil(_REACH_IN_WIDTHS / spacing) + 1, _TERMS, _TERMS))
    _fill_translations(spacing, derivative, np.empty(derivative + 2 * _TERMS), _FACTORIALS, table)
    return table


@kernel
def _slot_of(key: float, keys: Floats, slots: Ints) -> int:
    """Where `key` stands in the table, or would. A slot holds its box's number plus one."""
    mask = np.uint64(len(slots) - 1)
    bits = np.float64(key).view(np.uint64)
    slot = ((bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(34)) & mask
    while slots[slot] and keys[slots[slot] - 1] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot  # type: ignore[return-value]


@kernel
def _assign(points: Floats, per_step: float, box_of_point: Ints, keys: Floats, slots: Ints) -> int:
    """Give each point its box. Returns the number of boxes, or -1 if `keys` has no room for them."""
    count = 0
    for i in range(len(points)):
        key = np.rint(points[i] * per_step) + 0.0  # Minus zero has other bits than zero.
        slot = _slot_of(key, keys, slots)
        if not slots[slot]:
            if count == len(keys):
                return -1
            keys[count] = key
            count += 1
            slots[slot] = count
        box_of_point[i] = slots[slot] - 1
    return count


@kernel
def _add_moments(
    points: Floats, weights: Floats, box_of_point: Ints, keys: Floats, step: float, per_width: float, moments: Floats
) -> None:
    for i in range(len(points)):
        box = box_of_point[i]
        offset = (points[i] - keys[box] * step) * per_width
        power = weights[i]
        for term in range(_TERMS):
            moments[box, term] += power
            power *= offset


@kernel
def _fill_translations(spacing: float, derivative: int, hermite: Floats, factorials: Floats, table: Floats) -> None:
    for row in range(len(table)):
        distance = (row - len(table) // 2) * spacing
        hermite[0] = math.exp(-0.5 * distance * distance)
        hermite[1] = -distance * hermite[0]
        for order in range(2, len(hermite)):
            hermite[order] = -distance * hermite[order - 1] - (order - 1) * hermite[order - 2]
        for moment in range(_TERMS):
            factor = (1 - 2 * (moment % 2)) / factorials[moment]
            for term in range(_TERMS):
                table[row, moment, term] = hermite[derivative + moment + term] * factor / factorials[term]


@kernel
def _gather(keys: Floats, source_keys: Floats, slots: Ints, moments: Floats, table: Floats, series: Floats) -> None:
    for box in range(len(keys)):
        for row in range(len(table)):
            apart = row - len(table) // 2
            key = keys[box] - apart
            source = slots[_slot_of(key, source_keys, slots)] - 1
            # Past 2**53 steps from zero, some neighbours' keys do not exist and round to others.
            if source < 0 or keys[box] - key != apart:
                continue
            for moment in range(_TERMS):
                size = moments[source, moment]
                for term in range(_TERMS):
                    series[box, term] += size * table[row, moment, term]


@kernel
def _evaluate(
    points: Floats, box_of_point: Ints, keys: Floats, step: float, per_width: float, series: Floats, values: Floats
) -> None:
    for i in range(len(points)):
        box = box_of_point[i]
        offset = (points[i] - keys[box] * step) * per_width
        square = offset * offset
        even, odd = 0.0, 0.0
        for term in range(_TERMS - 2, -1, -2):
            even = even * square + series[box, term]
            odd = odd * square + series[box, term + 1]
        values[i] = even + odd * offset
