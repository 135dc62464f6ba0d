"""The descent of rows through trees."""

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel


@kernel
def add_leaves(
    columns: Floats,
    roots: Ints,
    offsets: Ints,
    features: Ints,
    cuts: Floats,
    children: Ints,
    values: Floats,
    out: Floats,
    spare: Ints,
) -> None:
    """See `stages.Trees`. All rows go down one level at a time, without a branch that the processor could mispredict.

    Indexes are unsigned, which spares a test for negative ones.
    """
    waiting, nodes = spare[0], spare[1]
    for tree in range(len(roots)):
        for row in range(len(out)):
            waiting[row], nodes[row] = row, roots[tree]
        count = len(out) if children[roots[tree], 0] else 0
        while count:
            left = np.uint64(0)
            for place in range(count):
                row = waiting[place]
                node = nodes[row]
                nodes[row] = node = children[node, np.uint64(columns[features[node], row] > cuts[node])]
                waiting[left] = row
                left += np.uint64(children[node, 0] != 0)
            count = np.int64(left)  # type: ignore[assignment]
        for row in range(len(out)):
            for output in range(values.shape[1]):
                out[row, offsets[tree] + np.uint64(output)] += values[nodes[row], output]
