"""The exchange report's charts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from bateia.core.arrays import Floats, Ints
from bateia.core.spans import describe_seconds
from bateia.report import NEUTRAL, PALETTE, Chart, Listing, Section
from bateia.sports.exchange.replaying import Replay
from bateia.sports.exchange.timeline import Timeline
from bateia.sports.findings import charts
from bateia.sports.findings.wording import rounded_frame

_POINTS = 400
_POINTS_PER_BAR = 4
_MOST_RUNNERS = 8
_FEWEST_CHANGES = 3
# Markets open days early and sit idle, so the chart starts when this share of the trading before the off is done.
_IDLE_SHARE = 0.1
_PRICE_MARKS = (1.01, 1.5, 2, 3, 5, 10, 20, 50, 100, 300, 1000)


def for_reading(frame: pl.DataFrame) -> pl.DataFrame:
    """Without empty columns, and with times to the second."""
    filled = frame.select(column.name for column in frame if column.count())
    return filled.with_columns(cs.datetime().dt.to_string("%Y-%m-%d %H:%M:%S"))


def market_charts(timeline: Timeline, moves: pl.DataFrame) -> Iterator[Chart]:
    for in_play, phase in ((False, "before the off"), (True, "in play")):
        rows = np.flatnonzero(timeline.in_play == in_play)
        if np.count_nonzero(np.diff(timeline.time[rows])) >= _FEWEST_CHANGES:
            own = moves.filter(pl.col("market") == timeline.market.id, pl.col("in_play") == in_play)
            yield _phase_chart(timeline, rows, own, f"{timeline.market.name}: {phase}")


def _phase_chart(timeline: Timeline, rows: Ints, moves: pl.DataFrame, title: str) -> Chart:
    volume, opened, end = timeline.total(timeline.volume), timeline.time[rows[0]], timeline.time[rows[-1]]
    start = opened
    if not timeline.in_play[rows[0]] and end - opened > 3_600_000:
        done = volume[rows] if timeline.volumes else np.arange(len(rows))
        start = min(timeline.time[rows[np.argmax(done >= _IDLE_SHARE * done[-1])]], end - 600_000)
    grid = np.linspace(start, end, _POINTS + 1).astype(np.int64)
    x = grid.astype("datetime64[ms]")

    def sampled(values: Floats, among: Ints) -> Floats:
        latest = np.searchsorted(timeline.time[among], grid, side="right")
        return np.append(np.nan, values[among])[latest].round(4)

    def line(name: str, y: Floats, colour: str, form: str, **more: Any) -> dict[str, Any]:
        style = {"color": colour, "width": 1.5, "shape": "hv"}
        hover = f"%{{x}}: %{{y:{form}}}<extra>%{{fullData.name}}</extra>"
        return {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": x,
            "y": y,
            "line": style,
            "hovertemplate": hover,
            **more,
        }

    own = {place: rows[timeline.runner[rows] == place] for place in _leading(timeline)}
    prices = [
        line(timeline.labels[place], sampled(timeline.last, among), colour, "g")
        for (place, among), colour in zip(own.items(), PALETTE, strict=False)
        if timeline.active[among].any()
    ]
    panels: list[tuple[dict[str, Any], list[dict[str, Any]]]] = [
        (charts.axis("last traded", type="log", **_price_marks(prices)), [*prices, *_marks(moves, start)])
    ]
    note = "Prices are on a logarithmic scale."
    if timeline.market.depth != "none" and own:
        place, among = next(iter(own.items()))
        spread = line(timeline.labels[place], sampled(timeline.spread, among), PALETTE[0], "g", showlegend=False)
        panels.append((charts.axis("spread", rangemode="tozero"), [spread]))
        note += f" The spread is that of {timeline.labels[place]}, in ticks."
    if timeline.volumes:
        bars: dict[str, Any] = {
            "type": "bar",
            "x": x[_POINTS_PER_BAR // 2 :: _POINTS_PER_BAR],
            "marker": {"color": NEUTRAL},
        }
        bars |= {"y": np.diff(sampled(volume, rows)[::_POINTS_PER_BAR]).clip(0).round(), "showlegend": False}
        panels.append((charts.axis("matched"), [bars | {"hovertemplate": "%{x}: £%{y:,}<extra></extra>"}]))
        note += f" Each bar is {describe_seconds((end - start) / 1000 * _POINTS_PER_BAR / _POINTS)}."
    sides = {"last": NEUTRAL} if timeline.market.depth == "none" else {"back": PALETTE[0], "lay": PALETTE[3]}
    books = [
        line(side, sampled(timeline.overround(getattr(timeline, side)), rows), colour, ".1%", showlegend=False)
        for side, colour in sides.items()
    ]
    if len(known := np.concatenate([book["y"][np.isfinite(book["y"])] for book in books])):
        # A moment with one side nearly empty would flatten the rest.
        low, high = np.sort(known)[[len(known) // 50, -1 - len(known) // 50]]
        panels.append(
            (charts.axis("overround", range=[min(low, 0) - 0.01, max(high, 0) + 0.01], tickformat=".1~%"), books)
        )
        note += " The overround is blue at the back prices and pink at the lay prices." * (len(books) > 1)
    if start > opened:
        note += f" The quiet first {describe_seconds((start - opened) / 1000)} are not drawn."
    return _stacked(title, note, panels)


def _leading(timeline: Timeline) -> list[int]:
    """The runners that were shortest in the betting when last seen before the off."""
    seen = np.flatnonzero(np.isfinite(timeline.last))
    seen = np.concatenate([seen[timeline.in_play[seen]][::-1], seen[~timeline.in_play[seen]]])
    prices = dict(zip(timeline.runner[seen].tolist(), timeline.last[seen].tolist(), strict=True))
    ranked = sorted(prices, key=lambda place: (timeline.runners[place].status == "REMOVED", prices[place]))
    return ranked[:_MOST_RUNNERS]


def _price_marks(lines: list[dict[str, Any]]) -> dict[str, Any]:
    """Plotly's own marks would label 20 as 2. Over a narrow range they are whole, and better."""
    known = np.concatenate([[], *(line["y"][np.isfinite(line["y"])] for line in lines)])
    if not len(known) or known.max() < 3 * known.min():
        return {}
    return {"tickvals": _PRICE_MARKS}


def _marks(moves: pl.DataFrame, start: int) -> Iterator[dict[str, Any]]:
    for kind, symbol in (("price", "circle-open"), ("volume", "diamond-open")):
        shown = moves.filter(pl.col("kind") == kind, pl.col("end").dt.epoch("ms") >= start)
        if shown.height:
            yield {
                "type": "scatter",
                "mode": "markers",
                "name": f"unusual {kind}",
                "x": shown["end"],
                "y": shown["after"],
                "customdata": shown["times"],
                "marker": {"symbol": symbol, "size": 12, "color": NEUTRAL, "line": {"width": 2}},
                "hovertemplate": "%{x}: %{customdata} times the usual<extra></extra>",
            }


def _stacked(title: str, note: str, panels: list[tuple[dict[str, Any], list[dict[str, Any]]]]) -> Chart:
    """Panels on one axis of time. The first is three times as tall as the others."""
    edges = 1 - np.cumsum([0, 3, *[1] * (len(panels) - 1)]) / (len(panels) + 2)
    layout: dict[str, Any] = {}
    traces = []
    for place, (axis, own) in enumerate(panels):
        number = str(place + 1) if place else ""
        layout[f"yaxis{number}"] = axis | {"domain": [max(edges[place + 1], 0), edges[place] - 0.035 * bool(place)]}
        layout["xaxis"] = {"type": "date", "anchor": f"y{number}"}
        traces += [trace | {"yaxis": f"y{number}"} for trace in own]
    return Chart(title, note, traces, layout, height=260 + 95 * len(panels))


def replay_sections(replayed: Replay) -> list[Section]:
    note = "Over the settled markets in which each had a bet. The mean is the profit in a market, after commission."
    sections: list[Section] = [Listing("Strategies", note, for_reading(rounded_frame(replayed.summary, 2)))]
    settled = replayed.results.drop_nulls("profit").sort("start", "market")
    if settled["market"].n_unique() > 3:
        traces = []
        for (name,), own in settled.group_by("strategy", maintain_order=True):
            curve = own.select(pl.int_range(1, pl.len() + 1).alias("markets"), pl.col("profit").cum_sum().alias("y"))
            curve = curve.reverse().gather_every(1 + curve.height // 2000).reverse()
            traces += charts.lines(curve["markets"], curve["y"].alias(name).to_frame(), ",.2f")
        layout = {"xaxis": charts.axis("markets"), "yaxis": charts.axis("profit"), "shapes": [charts.level_line(0)]}
        sections.append(Chart("Profit so far", "In pounds after commission, by scheduled start.", traces, layout))
    return sections
