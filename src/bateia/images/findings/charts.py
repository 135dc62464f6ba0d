"""The charts of the reports."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from bateia.images.storage import Array
from bateia.report import NEUTRAL, PALETTE, SEQUENTIAL, Chart

_MOST_CLASSES = 40


def learning_curves(curves: Mapping[str, pl.DataFrame]) -> Chart:
    traces = []
    for number, (name, curve) in enumerate(curves.items()):
        for shade, side in enumerate(("validation", "train")):
            colour = PALETTE[(number if len(curves) > 1 else shade) % len(PALETTE)]
            for axis, measure in (("", "loss"), ("2", "accuracy")):
                trace = {"x": curve["epoch"], "y": curve[f"{side}_{measure}"], "xaxis": f"x{axis}", "yaxis": f"y{axis}"}
                traces.append(
                    trace
                    | {
                        "mode": "lines",
                        "name": name if len(curves) > 1 else side,
                        "legendgroup": name if len(curves) > 1 else side,
                        "showlegend": not axis and (len(curves) == 1 or side == "validation"),
                        "line": {"color": colour, "dash": "dot" if side == "train" else "solid"},
                    }
                )
    layout = {
        "grid": {"rows": 1, "columns": 2, "pattern": "independent"},
        "xaxis": _axis("epoch"),
        "xaxis2": _axis("epoch"),
        "yaxis": _axis("cross-entropy"),
        "yaxis2": _axis("accuracy", tickformat=".1%"),
    }
    note = "Solid lines are validation images. Dotted lines are the training batches since the point before."
    return Chart("Learning curves", note, traces, layout)


def confusion_chart(classes: list[str], matrix: Array) -> Chart:
    mistakes = matrix - np.diag(matrix.diagonal())
    shown = np.sort(np.argsort(-(mistakes.sum(0) + mistakes.sum(1)), kind="stable")[:_MOST_CLASSES])
    names, counts = [classes[number] for number in shown], matrix[np.ix_(shown, shown)]
    # On a plain scale the diagonal would leave every mistake the same pale colour.
    shades = np.sqrt(counts / np.maximum(matrix.sum(1)[shown, None], 1))
    trace = {
        "type": "heatmap",
        "x": names,
        "y": names,
        "z": np.where(counts > 0, shades.round(3), np.nan),
        "text": np.where(counts > 0, counts.astype(str), ""),
        "texttemplate": "%{text}",
        "colorscale": SEQUENTIAL,
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
        "hovertemplate": "%{y} taken for %{x}: %{text}<extra></extra>",
    }
    layout = {
        "xaxis": _axis("predicted", type="category", showgrid=False),
        "yaxis": _axis("true", type="category", showgrid=False, autorange="reversed"),
    }
    note = "Test images by true and predicted class."
    if len(shown) < len(classes):
        note += f" These are the {len(shown)} classes with the most mistakes."
    return Chart("Confusion matrix", note, [trace], layout, height=max(300, 120 + 24 * len(shown)))


def class_chart(scores: pl.DataFrame) -> Chart:
    shown = scores.drop_nulls("recall").sort("recall", maintain_order=True).head(_MOST_CLASSES)
    traces = [
        {"x": shown["class"], "mode": "markers", "name": measure, "offsetgroup": measure, **_with_bars(shown, measure)}
        for measure in ("recall", "precision")
    ]
    layout = {"scattermode": "group", "scattergap": 0.7, "xaxis": {"type": "category"}, "yaxis": {"tickformat": ".0%"}}
    note = (
        "Recall is the share of a class that was found, and precision the share of its predictions that were right. "
        "The weakest classes come first, and bars are 95% intervals."
    )
    return Chart("Scores by class", note, traces, layout)


def calibration_chart(bins: pl.DataFrame) -> Chart:
    ideal = {"x": [0, 1], "y": [0, 1], "mode": "lines", "line": {"color": NEUTRAL, "dash": "dot"}, "hoverinfo": "skip"}
    observed = {
        "x": bins["confidence"],
        "mode": "markers",
        "marker": {"color": PALETTE[0], "size": 8},
        "customdata": bins["images"],
        "hovertemplate": "%{customdata:,} images: %{x:.1%} sure, %{y:.1%} right<extra></extra>",
        **_with_bars(bins, "accuracy"),
    }
    layout = {
        "showlegend": False,
        "xaxis": _axis("probability given", tickformat=".0%"),
        "yaxis": _axis("share right", tickformat=".0%"),
    }
    note = "Test images by the probability of their prediction. Below the line, the model is too sure."
    return Chart("Calibration", note, [ideal, observed], layout)


def stress_chart(table: pl.DataFrame) -> Chart:
    traces = []
    for test, name, axis in (("noise", "Gaussian noise", ""), ("fgsm", "FGSM", "2"), ("pgd", "PGD", "2")):
        rows = table.filter(pl.col("test").is_in(["clean", test]))
        line = {"x": rows["strength"].fill_null(0), "name": name, "xaxis": f"x{axis}", "yaxis": f"y{axis}"}
        traces.append(line | _with_bars(rows, "accuracy"))
    share = _axis("accuracy", tickformat=".0%", range=[-0.03, 1.03])
    layout = {
        "grid": {"rows": 1, "columns": 2, "pattern": "independent"},
        "xaxis": _axis("deviation of the noise"),
        "xaxis2": _axis("most change to a pixel"),
        "yaxis": share,
        "yaxis2": share,
    }
    return Chart("Accuracy under stress", "Pixels run from 0 to 1. Bars are 95% intervals.", traces, layout)


def _with_bars(table: pl.DataFrame, column: str) -> dict[str, Any]:
    above, below = table[f"{column}_high"] - table[column], table[column] - table[f"{column}_low"]
    return {"y": table[column], "error_y": {"array": above, "arrayminus": below, "thickness": 1, "width": 3}}


def _axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **settings}
