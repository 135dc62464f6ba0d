"""Temporal networks of awkward shapes, to which nothing was tuned. Each is a frame of `events` rows."""

import numpy as np
import polars as pl

FIRST = 1_709_251_200  # Friday, 1 March 2024, as a Unix time
MONTH = 30 * 86400


def star(events):
    """One hub writes to, or hears from, a leaf at a random time. There is a leaf for every two events."""
    rng = np.random.default_rng(0)
    leaf, outward = rng.integers(1, events // 2 + 1, events), rng.random(events) < 0.5
    return _frame(leaf * ~outward, leaf * outward, rng.integers(0, MONTH, events))


def chain(events):
    """Each node passes to the next, a minute after it was reached. The ids are in no order."""
    nodes = np.random.default_rng(0).permutation(events + 1)
    return _frame(nodes[:-1], nodes[1:], 60 * np.arange(events))


def instant(events):
    """Random pairs, five for each node, all at one time."""
    source, target = np.random.default_rng(0).integers(0, events // 5, (2, events))
    return _frame(source, target, np.zeros(events, np.int64))


def intervals(events):
    """Random pairs, 25 for each node, each open for up to a week of a month, to the second."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(0, events // 25, (2, events))
    frame = _frame(source, target, rng.integers(0, MONTH, events))
    return frame.with_columns(end=pl.col("time") + rng.integers(0, 7 * 86400, events))


SHAPES = {shape.__name__: shape for shape in (star, chain, instant, intervals)}


def shaped(name):
    """The frame for a name such as `star 50k` or `chain 1M`."""
    shape, size = name.split()
    return SHAPES[shape](int(size.replace("k", "000").replace("M", "000000")))


def _frame(source, target, seconds):
    return pl.DataFrame({"source": source, "target": target, "time": FIRST + seconds})
