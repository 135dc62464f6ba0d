"""The charts that place rows: the map, the dendrogram and the choice of k."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.words import listed, percent
from bateia.report import NEUTRAL, PALETTE, Chart
from bateia.table.exploration.clustering import Clustering
from bateia.table.exploration.space import Map, Space, sampled

_DRAWN_ROWS = 4000
_DRAWN_LEAVES = 40


def colour_of(cluster: int) -> str:
    return PALETTE[(cluster - 1) % len(PALETTE)]


def map_chart(space: Space, flat: Map, groups: Mapping[str, tuple[Ints, str]], named: Mapping[int, str]) -> Chart:
    """`groups` gives each trace's positions and colour, and `named` the texts to write beside some positions."""
    traces, drawn = [], 0
    for name, (positions, colour) in groups.items():
        # A small group keeps enough of its rows to be seen.
        most = max(30, _DRAWN_ROWS * len(positions) // len(space.points))
        positions = positions[sampled(len(positions), most, 0)]
        drawn += len(positions)
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "x": flat.coordinates[positions, 0],
                "y": flat.coordinates[positions, 1],
                "text": space.names_of(positions),
                "marker": {
                    "color": colour,
                    "size": 8 if len(positions) <= 30 else 6 if len(space.points) < 1000 else 4,
                    "opacity": 0.35 if colour == NEUTRAL else 0.75,
                },
                "hovertemplate": "%{text}<extra>%{fullData.name}</extra>",
            }
        )
    annotations = [
        {"x": flat.coordinates[position, 0], "y": flat.coordinates[position, 1], "text": text, "ax": 0, "ay": -22}
        | {"arrowcolor": NEUTRAL, "arrowwidth": 1, "font": {"weight": 600}}
        for position, text in named.items()
    ]
    layout = {"annotations": annotations} | {
        axis: {"title": {"text": _axis_title(space, direction, share)}}
        for axis, direction, share in zip(("xaxis", "yaxis"), flat.directions, flat.shares, strict=True)
    }
    note = f"The first two principal components, which hold {percent(min(flat.shares.sum(), 1))} of the variance."
    if drawn < len(space.points):
        note += f" Drawn are {drawn:,} rows at random."
    return Chart("Map", note, traces, layout, height=520)


def dendrogram_chart(found: Clustering, merges: Floats) -> Chart:
    from scipy.cluster import hierarchy

    clusters, leaves = found.rows["cluster"].to_numpy()[found.merged], len(found.merged)
    # Each branch is known by its leaf that is most typical of its cluster.
    distances, example = found.rows["distance"].to_numpy()[found.merged], list(range(leaves))
    for left, right in merges[:, :2].astype(int):
        example.append(min(example[left], example[right], key=distances.__getitem__))

    def branch_colour(node: int) -> str:
        return NEUTRAL if node >= 2 * leaves - found.k else colour_of(clusters[example[node]])

    def leaf_name(node: int) -> str:
        name = found.space.name_of(int(found.merged[example[node]]))[:24]
        others = f" and {int(merges[node - leaves, 3]) - 1:,} more" if node >= leaves else ""
        return f"{name}{others} ({clusters[example[node]]})"

    tree = hierarchy.dendrogram(
        merges,
        p=max(_DRAWN_LEAVES, found.k),
        truncate_mode="lastp",
        no_plot=True,
        link_color_func=branch_colour,
        leaf_label_func=leaf_name,
    )
    lines: dict[Any, tuple[list[float | None], list[float | None]]] = {}
    for colour, heights, places in zip(tree["color_list"], tree["dcoord"], tree["icoord"], strict=True):
        for line, corners in zip(lines.setdefault(colour, ([], [])), (heights, places), strict=True):
            line.extend([*corners, None])
    traces = [
        {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": {"color": colour}, "hoverinfo": "skip"}
        for colour, (x, y) in lines.items()
    ]
    names = tree["ivl"]
    layout = {
        "showlegend": False,
        "xaxis": {"title": {"text": "distance at which branches merge"}, "rangemode": "tozero"},
        "yaxis": {
            "tickvals": np.arange(len(names)) * 10 + 5,
            "ticktext": names,
            "range": [10 * len(names), 0],
            "showgrid": False,
        },
    }
    note = "Like rows merge early, on the left. The cluster of each branch is in brackets."
    return Chart("Dendrogram", note, traces, layout, height=100 + 17 * len(names))


def trial_chart(found: Clustering) -> Chart:
    counts = found.trials["k"]
    trace = {
        "type": "bar",
        "x": counts,
        "y": found.trials["silhouette"],
        "marker": {"color": [PALETTE[0] if count == found.k else NEUTRAL for count in counts]},
        "hovertemplate": "%{x} clusters: %{y:.3f}<extra></extra>",
    }
    layout = {"xaxis": {"title": {"text": "clusters"}, "dtick": 1}, "yaxis": {"title": {"text": "silhouette"}}}
    note = "The silhouette nears 1 as rows lie far closer to their own cluster than to the next. --k overrules it."
    return Chart("Number of clusters", note, [trace], layout, height=280)


def _axis_title(space: Space, direction: Floats, share: float) -> str:
    weights = np.abs(direction)
    largest = [index for index in np.argsort(-weights, kind="stable")[:3] if weights[index] > weights.max() / 2]
    sides = {
        word: [space.features[i][:20] for i in largest if sign * direction[i] > 0]
        for word, sign in (("more", 1), ("less", -1))
    }
    words = ", ".join(f"{word} {listed(names)}" for word, names in sides.items() if names)
    return f"{words} ({percent(min(share, 1))})" if words else ""
