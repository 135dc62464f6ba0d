"""Counting triples of events that fall within a span of time.

Every motif is two events x and y on known links, and a third on a known timeline Z: the same link, the link
that closes a triangle, or all the events of the node at a star's centre. The number of thirds before, between
or after x and y is a difference of two ranks in Z, one that depends on x alone and one on y alone. So each
event adds its ranks once, times its number of partners, and no pair is ever listed. Ranks also leave out ties.
"""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.kernel import kernel
from bateia.network.dynamics.searching import first_from

# Counts are kept by kind, by the place of the third event, and by the directions of x, y and the third.
# The kinds are a pair, a star around the link's low end and its high end, and six orders of a triangle's sides.
SHAPE = (9, 3, 2, 2, 2)
PAIR, STAR, TRIANGLE = 0, 1, 3
BEFORE, BETWEEN, AFTER = 0, 1, 2


class Links(NamedTuple):
    """Linked pairs, by `low` and then `high`. Nodes are numbered by rising degree, so none has many links up."""

    low: Ints
    high: Ints
    first: Ints
    """Node u's links up are `first[u]` to `first[u + 1]`."""
    offsets: Ints
    """Where the timeline of each link begins, and after them that of each node."""


class Timelines(NamedTuple):
    time: Ints
    ups: Ints
    """How many entries before this one have direction 1: from low to high on a link, outward at a node."""
    marks: Ints
    """For each link, bits that stand for periods. Links that have events within one span share a bit."""


@kernel
def fill(lines: Timelines, links: Links, times: Ints, codes: Ints, span: int) -> None:
    """Enter events, each coded as twice its link plus its direction."""
    free, count = links.offsets.copy(), len(links.low)
    for event in range(len(times)):
        link, up, period = codes[event] >> 1, codes[event] & 1, times[event] // (span + 1)
        lines.marks[link] |= (1 << (period & 63)) | (1 << ((period + 1) & 63))
        for line, direction in ((link, up), (count + links.low[link], up), (count + links.high[link], 1 - up)):
            lines.time[free[line]], lines.ups[free[line] + 1] = times[event], direction
            free[line] += 1
    for entry in range(len(lines.time)):
        lines.ups[entry + 1] += lines.ups[entry]


@kernel
def count_from(lines: Timelines, links: Links, span: int, first: int, end: int, counts: Ints) -> None:
    """Add the triples of the links, and of the triangles, whose lowest node is from `first` to `end`.

    A star's third event may still lie on the link itself. A triangle's sides 0, 1 and 2 join its nodes
    (0, 1), (0, 2) and (1, 2); its kind is TRIANGLE + 2 * the third's side, plus 1 if x's side is above y's.
    """
    time, ups, marks = lines
    offsets, high, count = links.offsets, links.high, len(links.low)
    link_to = np.zeros(len(links.first), np.int64)
    for node in range(first, end):
        start, stop = links.first[node], links.first[node + 1]
        for link in range(start, stop):
            link_to[high[link]] = link + 1
        for link in range(start, stop):
            middle, size = high[link], offsets[link + 1] - offsets[link]
            for kind in range(TRIANGLE if size > 1 else 0):
                third = (link, count + node, count + middle)[kind]
                _add(time, ups, offsets, span, link, link, third, kind, kind, counts)
            for top in range(links.first[middle], links.first[middle + 1]):
                side = link_to[high[top]] - 1
                if side < start or not marks[link] & marks[top] & marks[side]:
                    continue
                # The busiest side is only searched, never walked.
                sizes = size, offsets[side + 1] - offsets[side], offsets[top + 1] - offsets[top]
                busiest = 0 if size == max(sizes) else 1 if sizes[1] > sizes[2] else 2
                x, y, z = ((side, top, link), (link, top, side), (link, side, top))[busiest]
                kind = TRIANGLE + 2 * busiest
                _add(time, ups, offsets, span, x, y, z, kind, kind + 1, counts)
                _add(time, ups, offsets, span, y, x, z, kind + 1, kind, counts)


@kernel
def _add(
    time: Ints,
    ups: Ints,
    offsets: Ints,
    span: int,
    own: int,
    other: int,
    third: int,
    as_x: int,
    as_y: int,
    counts: Ints,
) -> None:
    """The terms of the events of line `own`, whose partners lie on line `other`."""
    y0 = y1 = y2 = y3 = offsets[other]
    z0 = z1 = z2 = z3 = z_first = offsets[third]
    y_end, z_end = offsets[other + 1], offsets[third + 1]
    for event in range(offsets[own], offsets[own + 1]):
        now, up = time[event], ups[event + 1] - ups[event]
        y0 = _seek(time, y0, y_end, now - span)
        if y0 == y_end:
            break
        if time[y0] > now + span:
            continue
        y1 = _seek(time, max(y0, y1), y_end, now)
        y2 = _seek(time, max(y1, y2), y_end, now + 1)
        y3 = _seek(time, max(y2, y3), y_end, now + span + 1)
        if y0 == y1 and y2 == y3:
            continue
        z0 = _seek(time, z0, z_end, now - span)
        z1 = _seek(time, max(z0, z1), z_end, now)
        z2 = _seek(time, max(z1, z2), z_end, now + 1)
        z3 = _seek(time, max(z2, z3), z_end, now + span + 1)
        for partner in range(2):
            earlier, later = _among(ups, y0, y1, partner), _among(ups, y2, y3, partner)
            for way in range(2 if earlier or later else 0):
                r0, r1 = _among(ups, z_first, z0, way), _among(ups, z_first, z1, way)
                r2, r3 = _among(ups, z_first, z2, way), _among(ups, z_first, z3, way)
                counts[as_x, BEFORE, up, partner, way] += later * r1
                counts[as_y, BEFORE, partner, up, way] -= earlier * r0
                counts[as_y, BETWEEN, partner, up, way] += earlier * r1
                counts[as_x, BETWEEN, up, partner, way] -= later * r2
                counts[as_x, AFTER, up, partner, way] += later * r3
                counts[as_y, AFTER, partner, up, way] -= earlier * r2


@kernel
def _among(ups: Ints, low: int, high: int, direction: int) -> int:
    count: int = ups[high] - ups[low]
    return count if direction else high - low - count


@kernel
def _seek(time: Ints, low: int, end: int, least: int) -> int:
    """The first entry from `low` whose time is `least` or more. The nearer it is, the quicker."""
    high, leap = low, 1
    while high < end and time[high] < least:
        low, high, leap = high + 1, high + leap, 2 * leap
    return first_from(time, low, min(high, end), least)
