"""Contacts between groups of nodes."""

import numpy as np
import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.network.temporal import TemporalNetwork

UNGROUPED = "(none)"


def contact_matrix(net: TemporalNetwork, attribute: str | None = None) -> pl.DataFrame:
    """The events from each group to each, for every pair of groups that has any.

    The columns are `source_group, target_group, events` and `per_pair`, the events for each pair of nodes
    that could have had them. An undirected network lists both orders. Self-loops are left out.
    """
    groups = groups_of(net, attribute)
    source, target, *_ = net.events.where(net.events.source != net.events.target)
    one, other = pl.col("source_group"), pl.col("target_group")
    events = pl.DataFrame({"source_group": groups[source], "target_group": groups[target]})
    if not net.directed:
        mirrored = events.filter(one != other).select(source_group=other, target_group=one)
        events = pl.concat([events, mirrored])
    sizes = dict(groups.value_counts().iter_rows())
    senders, receivers = (side.replace_strict(sizes, return_dtype=pl.Float64) for side in (one, other))
    pairs = pl.when(one == other).then(senders * (senders - 1) / (1 if net.directed else 2))
    counted = events.group_by(one, other).agg(events=pl.len().cast(pl.Int64)).sort(one, other)
    return counted.with_columns(per_pair=pl.col("events") / pairs.otherwise(senders * receivers))


def groups_of(net: TemporalNetwork, attribute: str | None = None) -> pl.Series:
    """Each node's value of `attribute`, by default its group."""
    attribute = attribute or net.group
    if attribute not in net.nodes.columns:
        what = f"attribute {quoted(attribute)}" if attribute else "groups"
        raise InputError(f"The nodes of {net.name} have no {what}. Attributes come from --nodes.")
    return net.nodes[attribute].fill_null(UNGROUPED).alias("group")


def largest_groups(groups: pl.Series, count: int) -> list[str]:
    """The names of the `count` largest groups, in alphabetical order."""
    sizes = groups.value_counts().sort("count", "group", descending=[True, False])
    return sizes["group"].head(count).sort().to_list()


def share_within_by_chance(net: TemporalNetwork) -> float:
    """The share of pairs of nodes that lie within one group."""
    sizes = groups_of(net).unique_counts().to_numpy().astype(float)
    return float(np.sum(sizes * (sizes - 1)) / max(1, net.node_count * (net.node_count - 1)))
