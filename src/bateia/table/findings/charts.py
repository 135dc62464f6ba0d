"""The charts of a regression. Blue is always the robust fit, and orange least squares."""

from typing import Any

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.words import percent, rounded
from bateia.entropy.measures import parzen_density
from bateia.entropy.passes import residuals_of
from bateia.entropy.samples import thinned
from bateia.report import NEUTRAL, PALETTE, Chart
from bateia.table.findings.sentences import term_sizes
from bateia.table.regression import Regression

_ROBUST, _SQUARES, _OUTLYING = PALETTE[0], PALETTE[1], PALETTE[3]
_DRAWN_TERMS = 30
_DRAWN_ROWS = 2000
_DRAWN_OUTLIERS = 300


def coefficient_chart(found: Regression) -> Chart:
    is_category = np.array([all(f.category is not None for f in term) for term in found.data.encoding.terms])
    units = np.where(is_category, 1, term_sizes(found))
    effects = found.fit.coefficients[:-1] * units
    drawn = np.argsort(-np.abs(effects), kind="stable")[:_DRAWN_TERMS]
    names = [found.data.encoding.names[index] for index in drawn]
    common = {"type": "scatter", "mode": "markers", "hovertemplate": "%{text}: %{x:.4~g}<extra></extra>", "text": names}
    margins = (found.fit.band.margins(found.level)[:-1] * units)[drawn]
    places = np.arange(len(drawn))
    traces: list[dict[str, Any]] = [
        {
            "name": found.method,
            "x": effects[drawn],
            "y": places - 0.1,
            "error_x": {"array": margins, "width": 0, "thickness": 2},
            "marker": {"color": _ROBUST, "size": 9},
        },
        {
            "name": "least squares",
            "x": (found.squares[:-1] * units)[drawn],
            "y": places + 0.15,
            "marker": {"color": _SQUARES, "size": 8, "symbol": "diamond"},
        },
    ]
    layout = {
        "xaxis": _axis(
            f"change in {found.data.response.name}", zeroline=True, zerolinecolor=NEUTRAL, rangemode="tozero"
        ),
        "yaxis": {"tickvals": places, "ticktext": [name[:32] for name in names], "range": [len(drawn) - 0.5, -0.5]},
    }
    note = f"The effect of one standard deviation, or of a category, with {percent(found.level)} intervals."
    if len(effects) > len(drawn):
        note += f" Drawn are the largest {len(drawn)} of {len(effects)}."
    return Chart("Effects", note, [common | trace for trace in traces], layout, height=140 + 24 * len(drawn))


def fit_chart(found: Regression) -> Chart:
    ordinary = found.rows.filter(~found.rows["outlier"])
    groups = [
        ("rows", ordinary.sample(min(ordinary.height, _DRAWN_ROWS), seed=0), _ROBUST),
        ("outliers", found.outliers.head(_DRAWN_OUTLIERS), _OUTLYING),
    ]
    ends = [ordinary["prediction"].min(), ordinary["prediction"].max()]
    line = {"color": NEUTRAL, "dash": "dot", "width": 1}
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": rows["prediction"],
            "y": rows["actual"],
            "text": [f"row {row['row']} {row.get('label') or ''}" for row in rows.iter_rows(named=True)],
            "marker": {"color": colour, "size": 8 if found.rows.height < 300 else 4, "opacity": 0.65},
            "hovertemplate": "%{text}<br>predicted %{x:.4~g}, actual %{y:.4~g}<extra></extra>",
        }
        for name, rows, colour in groups
    ]
    traces.append({"mode": "lines", "x": ends, "y": ends, "line": line, "showlegend": False, "hoverinfo": "skip"})
    scale, target = "log" if found.data.response.log else "linear", found.data.response.column
    layout = {"xaxis": _axis(f"predicted {target}", type=scale), "yaxis": _axis(f"actual {target}", type=scale)}
    note = "A perfect prediction would lie on the dotted line."
    if (drawn := [rows.height for _, rows, _ in groups]) != [ordinary.height, found.outliers.height]:
        note += f" Drawn are {drawn[0]:,} ordinary rows at random and the {drawn[1]:,} farthest outliers."
    return Chart("Predicted against actual", note, traces, layout, height=420)


def error_chart(found: Regression) -> Chart:
    errors = {
        found.method: found.rows["residual"].to_numpy(),
        "least squares": residuals_of(found.data.features, found.data.target, found.squares),
    }
    low, high = _shown_range(list(errors.values()))
    bins = int(np.clip(3.5 * found.rows.height ** (1 / 3), 12, 70))
    edges, grid = np.linspace(low, high, bins + 1), np.linspace(low, high, 300)
    step = edges[1] - edges[0]
    traces = []
    for (name, values), colour in zip(errors.items(), (_ROBUST, _SQUARES), strict=True):
        common = {"name": name, "legendgroup": name, "hovertemplate": "%{x:.4~g}: %{y:.4~g}<extra></extra>"}
        counts = np.histogram(values, edges)[0]
        curve = parzen_density(values, grid, step / 2) * len(values) * step
        traces += [
            {
                **common,
                "type": "bar",
                "x": edges[:-1] + step / 2,
                "y": counts,
                "marker": {"color": colour, "opacity": 0.3},
                "showlegend": False,
            },
            {**common, "type": "scatter", "mode": "lines", "x": grid, "y": curve, "line": {"color": colour}},
        ]
    layout = {
        "barmode": "overlay",
        "bargap": 0,
        "xaxis": _axis(f"actual less fitted {found.data.response.name}"),
        "yaxis": _axis("rows"),
    }
    note = f"Histograms of both fits' errors, with their Parzen densities at a width of {rounded(step / 2)}."
    beyond = [int(((values < low) | (values > high)).sum()) for values in errors.values()]
    if any(beyond):
        note += f" Beyond the axis lie {beyond[0]:,} of the {found.method} fit's and {beyond[1]:,} of least squares'."
    return Chart("Errors", note, traces, layout)


def bandwidth_chart(found: Regression) -> Chart:
    fit = found.fit
    trials = [trial for trial in fit.trials if trial.criterion.order == fit.trials[-1].criterion.order]
    widths = [trial.criterion.bandwidth for trial in trials]
    common = {"type": "scatter", "x": widths, "hovertemplate": "σ %{x:.3~g}: %{y:.3f}<extra></extra>"}
    tallest = min(max(trial.cautious_variance for trial in trials), 3) * 1.1
    traces: list[dict[str, Any]] = [
        {
            "name": "estimated",
            "mode": "lines+markers",
            "y": [trial.variance for trial in trials],
            "line": {"color": _ROBUST},
        },
        {
            "name": "allowing for chance",
            "mode": "lines",
            "y": [trial.cautious_variance for trial in trials],
            "line": {"color": _ROBUST, "dash": "dot", "width": 1},
        },
        {"name": "used", "mode": "lines", "x": [fit.bandwidth] * 2, "y": [0, tallest], "line": {"color": NEUTRAL}},
    ]
    layout = {
        "xaxis": _axis("bandwidth σ", type="log", dtick="D2", tickformat="~g"),
        "yaxis": _axis("variance of the slopes", range=[0, tallest]),
    }
    note = "The variance of the slopes at each kernel width, relative to that at the widest. Lower is more precise."
    if fit.is_dependent:
        note += " The curve assumes errors that do not depend on the features. These do, so it was not followed."
    return Chart("Bandwidth", note, [common | trace for trace in traces], layout, height=320)


def _shown_range(errors: list[Floats]) -> tuple[float, float]:
    """All of the errors, unless far ones would squeeze the rest into a few bars."""
    marks = np.array([np.quantile(values[thinned(len(values))], [0, 0.25, 0.75, 1]) for values in errors])
    reach = 3 * (marks[:, 2] - marks[:, 1]).max() or np.inf
    low, high = max(marks[:, 0].min(), marks[:, 1].min() - reach), min(marks[:, 3].max(), marks[:, 2].max() + reach)
    margin = (high - low) / 20 or 1
    return float(low - margin), float(high + margin)


def _axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **settings}
