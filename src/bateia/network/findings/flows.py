"""The flow chart of communities: a block for each in each window, and bands for the nodes that pass between."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from bateia.network.dynamics.tracking import History
from bateia.network.findings.scales import axes
from bateia.report import PALETTE, Chart, translucent

_WINDOWS = 40
_PER_WINDOW = 15
_HALF_WIDTH = 0.1
_ALONG = np.linspace(0, 1, 9)
_EASED = _ALONG**2 * (3 - 2 * _ALONG)


def flow_chart(history: History) -> Chart:
    alive = history.events.filter(pl.col("size") > 0)
    with_any = alive["window"].unique().sort()
    windows = _busiest(history, with_any)
    shown = alive.filter(pl.col("window").is_in(windows))
    shown = shown.filter(pl.col("size").rank("ordinal", descending=True).over("window") <= _PER_WINDOW)
    gap = 0.03 * shown.group_by("window").agg(pl.sum("size"))["size"].to_numpy().max()
    outlines: dict[tuple[float, int], list[Any]] = defaultdict(list)
    labels: list[tuple[int, float, str, str]] = []
    tops: dict[int, float] = {}
    for column, window in enumerate(windows):
        blocks = {number: rest for _, number, *rest in shown.filter(window=window).iter_rows()}
        flows = [f[1:] for f in history.flows.filter(window=window).iter_rows() if f[1] in tops and f[2] in blocks]
        before, tops, top = tops, {}, 0.0
        for number in sorted(blocks, key=lambda number: _pull(number, flows, before)):
            size, event, _ = blocks[number]
            tops[number], top = top, top + size + gap
            edges = column + _HALF_WIDTH * np.array([-1, 1])
            outlines[1, number % len(PALETTE)].append(_band(edges, np.full(2, tops[number]), size))
            labels.append((column, tops[number] + size / 2, str(number), f"{size:,} nodes, {event}"))
        leaving, entering = dict(before), dict(tops)
        for old, new, count in sorted(flows, key=lambda flow: (before[flow[0]], tops[flow[1]])):
            along = column - 1 + _HALF_WIDTH + (1 - 2 * _HALF_WIDTH) * _ALONG
            upper = leaving[old] + (entering[new] - leaving[old]) * _EASED
            outlines[0.35, old % len(PALETTE)].append(_band(along, upper, count))
            leaving[old], entering[new] = leaving[old] + count, entering[new] + count
    traces: list[dict[str, Any]] = [
        {"type": "scatter", "mode": "none", "fill": "toself", "hoverinfo": "skip", "x": x, "y": y}
        | {"fillcolor": translucent(PALETTE[colour - 1], opacity)}
        for (opacity, colour), parts in sorted(outlines.items())
        for x, y in [np.hstack(parts).round(3)]
    ]
    x, y, numbers, details = zip(*labels, strict=True)
    captions = {"type": "scatter", "mode": "text", "x": x, "y": y, "text": numbers, "customdata": details}
    traces.append(
        captions | {"hovertemplate": "Community %{text}: %{customdata}<extra></extra>", "textfont": {"size": 10}}
    )
    layout = axes("start of the window", "", autorange="reversed", visible=False)
    layout["showlegend"] = False
    ticks = range(0, len(windows), -(-len(windows) // 10))
    starts = [str(history.windows["start"][windows[tick]]).removesuffix(" 00:00:00") for tick in ticks]
    layout["xaxis"] |= {"tickvals": ticks, "ticktext": starts, "showgrid": False}
    note = "A block is a community in a window, as tall as it is large. Bands are the nodes that pass on. Drag to zoom."
    if shown.height < alive.height:
        note += f" Drawn are the {_PER_WINDOW} largest at most, in {len(windows)} of {len(with_any):,} windows."
    return Chart("Flow", note, traces, layout, height=460)


def _busiest(history: History, windows: pl.Series) -> list[int]:
    """The run of windows that has the most nodes."""
    sums = np.convolve(history.windows["nodes"][windows], np.ones(min(_WINDOWS, len(windows))), "valid")
    return windows.slice(int(sums.argmax()), _WINDOWS).to_list()


def _pull(number: int, flows: list[tuple[int, int, int]], before: dict[int, float]) -> tuple[float, int]:
    """A block stands level with those that its nodes come from, and a new one below them."""
    sources = [(before[old], count) for old, new, count in flows if new == number]
    total = sum(count for _, count in sources)
    return sum(top * count for top, count in sources) / total if total else np.inf, number


def _band(along: Any, upper: Any, height: float) -> Any:
    """An outline, with a gap after it."""
    return np.array([np.r_[along, along[::-1], np.nan], np.r_[upper, upper[::-1] + height, np.nan]])
