"""The decision tree and the Bayesian network, drawn as outlines: a line for each node, indented under its parent."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from bateia.core.words import counted, percent, rounded
from bateia.report import NEUTRAL, PALETTE, SEQUENTIAL, Chart

_LINE_HEIGHT = 28
_FEWEST_COLUMNS = 14


def tree_chart(nodes: pl.DataFrame) -> Chart:
    def said(node: dict[str, Any]) -> str:
        if "share" in node:
            return f"{node['prediction']} ({percent(node['share'])} of {node['rows']:,})"
        return f"{rounded(node['prediction'])} ({counted(node['rows'], 'row')})"

    rows = nodes.rows(named=True)
    places = {node["node"]: place for place, node in enumerate(rows)}
    marker: dict[str, Any] = {"size": 8 + 14 * (nodes["rows"] / nodes["rows"][0]).sqrt(), "opacity": 1}
    if "share" in nodes.columns:
        marker["color"] = [PALETTE[(rank - 1) % len(PALETTE)] for rank in nodes["prediction"].rank("dense")]
    else:
        marker |= {"color": nodes["prediction"], "colorscale": SEQUENTIAL, "line": {"color": PALETTE[0], "width": 1}}
    labels = [f"{node['condition']}{f' → {said(node)}' if node['leaf'] else ''}" for node in rows]
    note = f"The first levels of a tree fitted to {nodes['rows'][0]:,} rows. Dots show rows by size, answers by colour."
    parents = [places.get(node["parent"]) for node in rows]
    return _outline("Decision tree", note, parents, labels, [said(node) for node in rows], marker, arrows=False)


def network_chart(links: pl.DataFrame, target: str) -> Chart:
    children: dict[str | None, list[dict[str, Any]]] = {}
    for link in links.rows(named=True):
        children.setdefault(link["parent"], []).append(link)
    rows: list[dict[str, Any]] = []
    parents: list[int | None] = [None]

    def visit(name: str | None, place: int) -> None:
        for link in children.pop(name, []):
            rows.append(link)
            parents.append(place)
            visit(link["variable"], len(rows))

    visit(None, 0)
    most = max(link["class_information"] for link in rows) or 1
    marker = {
        "size": [18, *(6 + 14 * (link["class_information"] / most) ** 0.5 for link in rows)],
        "color": [PALETTE[1], *[PALETTE[0]] * len(rows)],
        "opacity": 1,
    }
    hovers = [
        f"{link['class_information']:.3f} bits on the class, {link['parent_information']:.3f} on its parent"
        for link in rows
    ]
    note = (
        f"Every variable depends on {target}, and on the one whose arrow reaches it. "
        f"A larger dot tells more about {target}."
    )
    labels = [f"{target} (a parent of all)", *(link["variable"] for link in rows)]
    return _outline("Bayesian network", note, parents, labels, ["the class", *hovers], marker, arrows=True)


def _outline(
    title: str,
    note: str,
    parents: Sequence[int | None],
    labels: Sequence[str],
    hovers: Sequence[str],
    marker: dict[str, Any],
    *,
    arrows: bool,
) -> Chart:
    """Each node follows its parent in the lists."""
    levels: list[int] = []
    xs: list[float | None] = []
    ys: list[float | None] = []
    for place, parent in enumerate(parents):
        levels.append(0 if parent is None else levels[parent] + 1)
        if parent is not None:
            xs += [levels[parent], levels[parent], levels[place], None]
            ys += [parent, place, place, None]
    heads = {"symbol": "arrow", "angle": 90, "standoff": 10, "size": [0, 0, 8 * arrows, 0] * (len(xs) // 4)}
    traces: list[dict[str, Any]] = [
        {
            "mode": "lines+markers",
            "x": xs,
            "y": ys,
            "line": {"color": NEUTRAL, "width": 1},
            "marker": heads | {"color": NEUTRAL, "opacity": 1, "line": {"width": 0}},
            "hoverinfo": "skip",
        },
        {
            "mode": "markers+text",
            "x": levels,
            "y": range(len(levels)),
            "text": [f" {label[:80]}" for label in labels],
            "textposition": "middle right",
            "cliponaxis": False,
            "marker": {"line": {"width": 0}} | marker,
            "hovertext": hovers,
            "hoverinfo": "text",
        },
    ]
    layout = {
        "showlegend": False,
        "xaxis": {"visible": False, "range": [-0.5, max(_FEWEST_COLUMNS, 1.4 * max(levels))]},
        "yaxis": {"visible": False, "range": [len(levels) - 0.4, -0.6]},
    }
    return Chart(title, note, traces, layout, height=50 + _LINE_HEIGHT * len(levels))
