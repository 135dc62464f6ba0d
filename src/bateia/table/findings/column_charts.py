"""The charts of a profile."""

from typing import Any

import numpy as np
import polars as pl

from bateia.report import PALETTE, Chart
from bateia.table.exploration.profiling import Profile

DIVERGING = ((0.0, PALETTE[1]), (0.5, "rgba(139,146,156,0.05)"), (1.0, PALETTE[0]))
_DRAWN_COLUMNS = 36
_ACROSS = 3
_PANEL_HEIGHT = 150


def distribution_chart(found: Profile) -> Chart:
    drawn = list(found.distributions.items())[:_DRAWN_COLUMNS]
    across = min(_ACROSS, len(drawn))
    down = -(-len(drawn) // across)
    traces, annotations = [], []
    layout: dict[str, Any] = {"showlegend": False, "bargap": 0.08, "margin": {"t": 24, "b": 4}}
    for index, (name, bars) in enumerate(drawn):
        suffix, (row, column) = str(index + 1) if index else "", divmod(index, across)
        is_text = bars["value"].dtype == pl.String
        places = list(range(bars.height)) if is_text else bars["value"]
        traces.append(
            {
                "type": "bar",
                "x": places,
                "y": bars["rows"],
                "xaxis": f"x{suffix}",
                "yaxis": f"y{suffix}",
                "marker": {"color": PALETTE[2 if is_text else 0]},
                "hovertemplate": ("%{hovertext}" if is_text else "%{x}") + ": %{y:,} rows<extra></extra>",
            }
            | ({"hovertext": bars["value"]} if is_text else {})
        )
        left, top = column / across, 1 - row / down
        ticks = {"tickvals": places, "ticktext": bars["value"].str.head(9)} if is_text else {"nticks": 5}
        plain = {"showgrid": False, "fixedrange": True, "automargin": False, "tickfont": {"size": 10}}
        layout[f"xaxis{suffix}"] = {"domain": [left, left + 0.9 / across], "anchor": f"y{suffix}", **plain, **ticks}
        layout[f"yaxis{suffix}"] = {"domain": [top - 0.56 / down, top], "visible": False, "fixedrange": True}
        where = {"x": left, "y": top, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
        annotations.append({"text": name[:32], "showarrow": False, "font": {"weight": 600}, **where})
    note = "Numbers without their outliers, and the commonest categories."
    if len(found.distributions) > len(drawn):
        note += f" Drawn are the first {len(drawn)} of {len(found.distributions):,} columns."
    return Chart("Distributions", note, traces, layout | {"annotations": annotations}, height=30 + _PANEL_HEIGHT * down)


def association_chart(found: Profile) -> Chart:
    pairs = found.associations
    by_strength = list(dict.fromkeys(name for pair in pairs["first", "second"].iter_rows() for name in pair))
    names = [name for name in found.columns["column"] if name in by_strength[:_DRAWN_COLUMNS]]
    strengths = np.full((len(names), len(names)), np.nan)
    for first, second, _, strength, _ in pairs.filter(
        pl.col("first").is_in(names), pl.col("second").is_in(names)
    ).rows():
        i, j = names.index(first), names.index(second)
        strengths[i, j] = strengths[j, i] = strength
    note = (
        "Spearman's correlation between numbers, from -1 to 1. With categories, the correlation ratio or "
        "Cramér's V, from 0 to 1."
    )
    if len(by_strength) > len(names):
        note += f" Drawn are the {len(names)} columns of the strongest pairs."
    return grid_chart("Associations", note, strengths, names, names, limit=1)


def grid_chart(title: str, note: str, cells: Any, across: list[str], down: list[str], *, limit: float) -> Chart:
    """Signed values as colours, from orange at `-limit` to blue at `limit`."""
    trace = {
        "type": "heatmap",
        "z": np.round(cells, 2),
        "text": [[f"{row}, {column}" for column in across] for row in down],
        "colorscale": DIVERGING,
        "zmin": -limit,
        "zmax": limit,
        "xgap": 1,
        "ygap": 1,
        "hoverongaps": False,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hovertemplate": "%{text}: %{z}<extra></extra>",
    } | ({"texttemplate": "%{z}"} if len(across) <= 12 else {})

    def axis(names: list[str]) -> dict[str, Any]:
        return {"tickvals": list(range(len(names))), "ticktext": [name[:24] for name in names], "showgrid": False}

    layout = {"xaxis": axis(across), "yaxis": axis(down) | {"autorange": "reversed"}}
    return Chart(title, note, [trace], layout, height=max(260, 110 + 20 * len(down)))
