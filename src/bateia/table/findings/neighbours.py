"""The `similar` verb."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from bateia.core import progress
from bateia.core.words import counted, listed
from bateia.files import Source
from bateia.report import NEUTRAL, PALETTE, Chart, Findings, Listing
from bateia.table.exploration import likeness
from bateia.table.exploration.descriptions import brief
from bateia.table.exploration.likeness import Likeness
from bateia.table.exploration.space import map_of, sampled
from bateia.table.findings import row_charts

_NAMED_ROWS = 3
_DRAWN_FEATURES = 30
_SCALING_ROWS = 20_000


def similar(source: Source, to: str | int | None = None, **options: Any) -> Findings:
    """The rows most like one, and where they differ. The options are those of `table.similar`."""
    found = likeness.similar(source, to, **options)
    progress.update("Drawing")
    space, positions = found.space, found.positions
    name, nearest = (space.name_of(int(position)) for position in positions[:2])
    groups = {
        "others": (np.delete(np.arange(len(space.points)), positions), NEUTRAL),
        "most alike": (positions[1:], PALETTE[0]),
        name: (positions[:1], PALETTE[3]),
    }
    return Findings(
        title=f"Rows like {name}: {space.name}",
        sentences=list(_sentences(found)),
        tables={"similar": found.neighbours},
        figures={
            "to": name,
            "row": found.target["row"].item(),
            "rows": len(space.points),
            "metric": found.metric,
            "nearest": nearest,
            "nearest_distance": found.neighbours["distance"][0],
            "usual_distance": found.usual_distance,
        },
        highlights={"Most alike": nearest, "Rows": f"{len(space.points):,}", "Columns": f"{space.values.width:,}"},
        sections=[
            Listing("Most alike", f"By {found.metric} distance.", pl.concat([found.target, found.neighbours])),
            _side_by_side(found),
            row_charts.map_chart(space, map_of(space.points, 0), groups, {int(positions[0]): name}),
        ],
        assumptions=found.notes,
    )


def _sentences(found: Likeness) -> Iterator[str]:
    space, (target, *others) = found.space, found.positions.tolist()
    name, distances = space.name_of(target), found.neighbours["distance"]
    nearest = [f"{space.name_of(p)} ({brief(d)})" for p, d in zip(others[:_NAMED_ROWS], distances, strict=False)]
    yield f"Nearest to {name}: {listed(nearest)}. The median distance to a row is {brief(found.usual_distance)}."
    gaps = np.abs(space.points[others[0]] - space.points[target])
    widest = [space.features[index] for index in np.argsort(-gaps, kind="stable")[:3] if gaps[index]]
    differences = [
        f"{feature} ({_cell(space.values[others[0], feature])} against {_cell(space.values[target, feature])})"
        if feature in space.values
        else f"whether {feature}"
        for feature in widest
    ]
    how = f"differs most in {listed(differences)}" if differences else "is the same in every column compared"
    yield f"{space.name_of(others[0])} {how}."
    if unknown := [column for column, cell in space.values.row(target, named=True).items() if cell is None]:
        yield f"{name} lacks {counted(len(unknown), 'value')} ({listed(unknown[:6])}), so the likeness is less sure."


def _cell(value: float | None) -> str:
    return "missing" if value is None else brief(value)


def _side_by_side(found: Likeness) -> Chart:
    space, positions = found.space, found.positions[: _NAMED_ROWS + 1]
    sample = space.points[sampled(len(space.points), _SCALING_ROWS, 0)]
    spreads = sample.std(axis=0)
    scores = (space.points[positions] - sample.mean(axis=0)) / np.where(spreads, spreads, 1)
    drawn = np.sort(np.argsort(-np.abs(scores[0]), kind="stable")[:_DRAWN_FEATURES])
    names = [space.features[index] for index in drawn]
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": space.name_of(int(position)),
            "x": own[drawn],
            "y": np.arange(len(drawn)),
            "text": [f"{n} {_cell(space.values[int(position), n])}" if n in space.values else n for n in names],
            "marker": {"color": colour, "size": 8 if rank else 11, "symbol": "circle" if rank else "diamond"},
            "hovertemplate": "%{text}<extra>%{fullData.name}</extra>",
        }
        for rank, (position, own, colour) in enumerate(zip(positions, scores, (PALETTE[3], *PALETTE[:3]), strict=False))
    ]
    layout = {
        "xaxis": {"title": {"text": "standard deviations from the mean"}, "zeroline": True, "zerolinecolor": NEUTRAL},
        "yaxis": {"tickvals": np.arange(len(drawn)), "ticktext": [n[:32] for n in names], "range": [len(drawn), -1]},
    }
    note = "The given row and the three nearest."
    if len(drawn) < len(space.features):
        note += f" Drawn are the {len(drawn)} features in which it is least ordinary."
    return Chart("Side by side", note, traces, layout, height=150 + 20 * len(drawn))
