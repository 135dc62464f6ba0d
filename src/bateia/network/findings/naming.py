"""Nodes and rankings in words."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from bateia.core.words import listed, rounded
from bateia.network.temporal import TemporalNetwork

_NAMED = 3


def title_of(net: TemporalNetwork, subject: str) -> str:
    return titled(net.name, subject)


def titled(name: str, subject: str) -> str:
    return subject if name == "The frame" else f"{subject}: {Path(name).name}"


def labels(net: TemporalNetwork, ids: pl.Series, *, in_sentence: bool = True) -> list[str]:
    """How nodes are called in sentences and charts: by name if they have one, with their group."""
    rows = ids.to_frame("node").join(net.nodes, on="node", how="left", maintain_order="left")
    label = pl.coalesce(pl.col("^name$"), "node")
    if in_sentence:  # A bare number would read as a quantity.
        label = pl.when(label.str.contains(r"^\d")).then("node " + label).otherwise(label)
    if net.group and net.group != "name":
        label = pl.concat_str(label, " (" + pl.col(net.group) + ")", ignore_nulls=True)
    return [text if len(text) <= 60 else text[:59] + "…" for text in rows.select(label).to_series()]


def with_attributes(net: TemporalNetwork, frame: pl.DataFrame) -> pl.DataFrame:
    """A per-node result with each node's name and group beside its id."""
    shown = [name for name in dict.fromkeys(("node", "name", net.group)) if name in net.nodes.columns]
    attributes = net.nodes.select(shown).rename({name: f"{name}_attribute" for name in shown[1:] if name in frame})
    return attributes.join(frame, on="node", how="right", maintain_order="right").select("node", pl.exclude("node"))


def ranking(
    net: TemporalNetwork, nodes: pl.DataFrame, measure: str, worded: Callable[[float], str] = rounded
) -> str | None:
    """Who leads a measure, as a clause. A tie is said to be one. None if nobody scores."""
    nodes = nodes.drop_nulls(measure).sort(measure, descending=True, maintain_order=True)
    values = nodes[measure].to_numpy()
    if not values.any():
        return None

    def level_with(position: int) -> int:
        """Sums of floats differ in their last digits even where they are equal."""
        return int((abs(values - values[position]) <= 1e-9 * abs(values[position])).sum())

    names = labels(net, nodes["node"].head(_NAMED))
    error = nodes.get_column(f"{measure}_error", default=pl.Series([0]))[0]
    top = worded(values[0]) + (f" ± {rounded(error)}" if error else "")
    if error and (near := int((values >= values[0] - error).sum())) > 1:
        return f"{near:,} nodes are too close to rank, at about {top}; the estimate puts {listed(names[:near])} first"
    tied = level_with(0)
    if tied == net.node_count > 2:
        return f"all {tied:,} nodes tie at {worded(values[0])}, so it ranks nobody"
    if tied > _NAMED:
        return f"{tied:,} nodes tie for first place at {worded(values[0])}, among them {listed(names)}"
    if tied > 1:
        return f"{listed(names[:tied])} tie for first place at {worded(values[0])}"
    clause = f"{names[0]} leads with {top}"
    if len(values) > 1 and values[1] and level_with(1) >= _NAMED:
        return f"{clause}, and {level_with(1):,} nodes tie behind at {worded(values[1])}"
    behind = [f"{name} with {worded(value)}" for name, value in zip(names[1:], values[1:], strict=False) if value]
    return f"{clause}, ahead of {listed(behind)}" if behind else clause
