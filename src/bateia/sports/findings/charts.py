"""The kinds of chart that the sports reports use."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from bateia.report import NEUTRAL, PALETTE, SEQUENTIAL, Chart

_FEWEST_OUTCOMES = 10
PERCENT = {"tickformat": ".0%"}
DOTTED = {"color": NEUTRAL, "dash": "dot", "width": 1}


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **settings}


def level_line(value: float) -> dict[str, Any]:
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": value, "y1": value, "line": DOTTED}


def error_bars(frame: pl.DataFrame, column: str) -> dict[str, Any]:
    """From the columns that end in `_low` and `_high`."""
    above, below = frame[f"{column}_high"] - frame[column], frame[column] - frame[f"{column}_low"]
    return {"type": "data", "array": above, "arrayminus": below, "thickness": 1, "width": 3}


def lines(x: pl.Series, columns: pl.DataFrame, form: str, **style: Any) -> list[dict[str, Any]]:
    hover = f"%{{x}}: %{{y:{form}}}<extra>%{{fullData.name}}</extra>"
    return [
        {"type": "scatter", "mode": "lines", "name": y.name, "x": x, "y": y.round(4), "hovertemplate": hover, **style}
        for y in columns
    ]


def calibration_chart(title: str, curves: Mapping[str, pl.DataFrame], shown: int) -> Chart:
    """The first `shown` curves are drawn, and the rest wait in the legend."""
    solid = {name: curve.filter(pl.col("outcomes") >= _FEWEST_OUTCOMES) for name, curve in curves.items()}
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": name,
            "x": curve["forecast"].round(4),
            "y": curve["observed"].round(4),
            "error_y": error_bars(curve, "observed"),
            "customdata": curve["outcomes"],
            "visible": position < shown or "legendonly",
            "hovertemplate": "forecast %{x:.1%}, happened %{y:.1%} of %{customdata:,} times<extra></extra>",
        }
        for position, (name, curve) in enumerate(solid.items())
    ]
    layout = {
        "xaxis": axis("chance given", range=[0, 1], **PERCENT),
        "yaxis": axis("share that happened", range=[0, 1], **PERCENT),
        "shapes": [{"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": DOTTED}],
    }
    note = "On the dotted line, things happen as often as forecast. Bars are 95% intervals."
    return Chart(title, note, traces, layout, height=420)


def chance_grid(title: str, note: str, chances: Any, x: tuple[str, Any], y: tuple[str, Any]) -> Chart:
    """A heat map whose axes are each a title and its labels."""
    trace = {
        "type": "heatmap",
        "x": x[1],
        "y": y[1],
        "z": chances.round(4),
        "zmin": 0,
        "colorscale": SEQUENTIAL,
        "colorbar": {"thickness": 10, "outlinewidth": 0, **PERCENT},
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "%{y}, %{x}: %{z:.1%}<extra></extra>",
    }
    plain = {"type": "category", "showgrid": False, "dtick": 1}
    layout = {"xaxis": axis(x[0], **plain), "yaxis": axis(y[0], autorange="reversed", **plain)}
    return Chart(title, note, [trace], layout, height=max(320, 100 + 20 * len(chances)))


def yield_bars(title: str, note: str, labels: pl.Series, frame: pl.DataFrame) -> Chart:
    trace = {
        "type": "bar",
        "x": labels,
        "y": frame["yield"],
        "error_y": error_bars(frame, "yield") | {"color": NEUTRAL},
        "marker": {"color": [PALETTE[2] if value > 0 else PALETTE[1] for value in frame["yield"].fill_null(0)]},
        "hovertemplate": "%{x}: %{y:.1%}<extra></extra>",
    }
    layout = {"xaxis": axis(labels.name, type="category"), "yaxis": axis("yield", **PERCENT), "shapes": [level_line(0)]}
    return Chart(title, note, [trace], layout, height=300)
