"""The charts of a comparison's scores."""

from typing import Any

import numpy as np
import polars as pl

from bateia.report import NEUTRAL, PALETTE, SEQUENTIAL, Chart
from bateia.table.comparison import Comparison
from bateia.table.findings.verdicts import TITLES
from bateia.table.learning.measures import RANKINGS, HeldOut

_DRAWN_ROWS = 2000
_DRAWN_COLUMNS = 20
_DRAWN_CURVES = 8
_MOST_LABELLED_CLASSES = 15
_DOTTED = {"color": NEUTRAL, "dash": "dot", "width": 1}


def leaderboard_chart(found: Comparison) -> Chart:
    measure, board = found.measure, found.leaderboard.with_row_index("place")
    is_whole, test = pl.col("folds") == board["folds"][0], found.test.row(0, named=True)
    common = {"type": "scatter", "mode": "markers", "hovertemplate": "%{x:.4~g}<extra>%{fullData.name}</extra>"}
    traces: list[dict[str, Any]] = [
        {
            "name": name,
            "x": rows[measure],
            "y": rows["place"],
            "error_x": {"array": 2 * rows[f"{measure}_se"], "width": 0, "thickness": 2},
            "marker": {"color": colour, "size": 9},
        }
        for name, rows, colour in (
            ("validation rows", board.filter(is_whole), PALETTE[0]),
            ("dropped early", board.filter(~is_whole), NEUTRAL),
        )
    ]
    marker = {"color": PALETTE[1], "size": 9, "symbol": "diamond"}
    traces.append({"name": "test rows", "x": [test["value"]], "y": [0.3], "marker": marker})
    layout = {"xaxis": {"title": {"text": TITLES[measure]}}, "yaxis": _rows_axis(board["model"])}
    note = f"{'Lower' if RANKINGS[measure] > 0 else 'Higher'} is better. Bars are two standard errors each way."
    return Chart("Leaderboard", note, [common | trace for trace in traces], layout, height=130 + 26 * board.height)


def importance_chart(found: Comparison) -> Chart:
    rows = found.importance.head(_DRAWN_COLUMNS)
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": rows["importance"],
        "y": range(rows.height),
        "error_x": {"array": 2 * rows["importance_se"], "width": 0, "thickness": 1, "color": NEUTRAL},
        "hovertemplate": "%{x:.3~g}<extra></extra>",
    }
    layout = {
        "xaxis": {"title": {"text": f"worsening of {TITLES[found.measure]}"}},
        "yaxis": _rows_axis(rows["column"]),
    }
    note = "What the winner loses on the test rows when one column is shuffled. Columns that say the same share it."
    return Chart("Importance", note, [trace], layout, height=120 + 22 * rows.height)


def confusion_chart(confusion: pl.DataFrame) -> Chart:
    classes = confusion["actual"].unique(maintain_order=True)
    counts = confusion["rows"].to_numpy().reshape(len(classes), -1)
    trace = {
        "type": "heatmap",
        "z": (counts / counts.sum(axis=1, keepdims=True).clip(1)).round(3),
        "text": counts,
        "texttemplate": "%{text}" if len(classes) <= _MOST_LABELLED_CLASSES else "",
        "zmin": 0,
        "zmax": 1,
        "colorscale": SEQUENTIAL,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hovertemplate": "%{text} rows, %{z:.0%} of the class<extra></extra>",
    }
    ticks = _rows_axis(classes) | {"showgrid": False}
    layout = {
        "xaxis": ticks | {"title": {"text": "predicted"}, "range": [-0.5, len(classes) - 0.5]},
        "yaxis": ticks | {"title": {"text": "actual"}},
    }
    note = "The test rows. The shade is the share of the actual class."
    return Chart("Confusion matrix", note, [trace], layout, height=min(200 + 24 * len(classes), 900))


def roc_chart(roc: pl.DataFrame, by_class: pl.DataFrame) -> Chart:
    drawn = by_class.tail(1) if by_class.height == 2 else by_class.sort("rows", descending=True, maintain_order=True)
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": f"{name[:24]} (AUC {area:.2f})",
            "x": roc.filter(pl.col("class") == name)["false_positive_rate"].round(4),
            "y": roc.filter(pl.col("class") == name)["true_positive_rate"].round(4),
            "hovertemplate": "finds %{y:.0%}, with %{x:.0%} of the rest<extra>%{fullData.name}</extra>",
        }
        for name, area in drawn.select("class", "auc").drop_nulls().head(_DRAWN_CURVES).iter_rows()
    ]
    layout = {
        "showlegend": True,
        "xaxis": {"title": {"text": "false positive rate"}, "range": [-0.01, 1]},
        "yaxis": {"title": {"text": "true positive rate"}, "range": [0, 1.02]},
        "shapes": [{"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": _DOTTED}],
    }
    return Chart("ROC curves", "A class against the rest. Chance is the dotted line.", traces, layout, height=420)


def prediction_chart(tested: HeldOut, target: str) -> Chart:
    rows = np.random.default_rng(0).permutation(len(tested.actual))[:_DRAWN_ROWS]
    predicted = tested.predicted[rows, 0]
    low, high = predicted.min(), predicted.max()
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": predicted,
        "y": tested.actual[rows],
        "marker": {"size": 8 if len(rows) < 300 else 4, "opacity": 0.65},
        "hovertemplate": "predicted %{x:.4~g}, actual %{y:.4~g}<extra></extra>",
    }
    layout = {
        "xaxis": {"title": {"text": f"predicted {target}"}},
        "yaxis": {"title": {"text": f"actual {target}"}},
        "shapes": [{"type": "line", "x0": low, "y0": low, "x1": high, "y1": high, "line": _DOTTED}],
    }
    note = f"{len(rows):,} of the test rows. On the dotted line, a prediction is exact."
    return Chart("Predicted against actual", note, [trace], layout, height=420)


def _rows_axis(names: pl.Series) -> dict[str, Any]:
    return {"tickvals": range(len(names)), "ticktext": names.str.slice(0, 32), "range": [len(names) - 0.5, -0.5]}
