"""The descent of rows through trees."""

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel


@kernel
def add_leaves(
    rows: Floats, roots: Ints, offsets: Ints, features: Ints, cuts: Floats, children: Ints, values: Floats, out: Floats
) -> None:
    """See `stages.Trees`. One tree takes every row before the next, so that it stays in the cache."""
    for tree in range(len(roots)):
        for row in range(len(rows)):
            node = roots[tree]
            while children[node, 0]:
                node = children[node, 1 if rows[row, features[node]] > cuts[node] else 0]
            for output in range(values.shape[1]):
                out[row, offsets[tree] + output] += values[node, output]
