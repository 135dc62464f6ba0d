"""What changes over the windows of a log: its periods, and its unusual windows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Floats
from bateia.network.streams.evolving import Evolution
from bateia.network.streams.periods import Period, periods
from bateia.network.streams.unusual import departures

_COUNTS = {"events", "nodes", "edges", "components", "max_degree", "largest_component"}
_COUNTS_OF_NODES = {"degree", "in_degree", "out_degree", "activity", "influence", "sources", "core"}
_EXAMINED_NODES = 20
# Among fewer, a share or a mean swings by chance.
_FEWEST_NODES = 10
_LEAST_COVERED = 0.9
_SCHEMA = {"first": pl.Int64, "last": pl.Int64, "measure": pl.String, "node": pl.String} | dict.fromkeys(
    ("value", "expected", "score"), pl.Float64
)


class Changes(NamedTuple):
    periods: list[Period]
    unusual: pl.DataFrame
    """`first` and `last` window, `measure, node, value, expected, score`, the most unusual on top."""
    is_partial: Bools


def changes(found: Evolution) -> Changes:
    """Landmark windows only grow, so there it is the growth of each count that is examined."""
    log, frames, landmark = found.request.log, found.frames, found.request.framing.landmark
    starts = np.r_[frames.starts[0], frames.ends[:-1]] if landmark else frames.starts
    covered = np.minimum(frames.ends, log.last + 1) - np.maximum(starts, log.first)
    is_partial = covered < _LEAST_COVERED * (frames.ends - starts).max()

    def as_examined(values: Floats) -> Floats:
        return np.diff(values, prepend=0).clip(0) if landmark else values

    events = as_examined(found.tables.windows["events"].to_numpy().astype(float))
    seconds = log.clock.wall_seconds(starts) if log.clock.has_unit else None
    cycles = periods(np.where(is_partial, np.nan, events), seconds, float(found.grid.every * log.clock.unit))
    # A median by place in the period needs three of each to pass over one that is unusual.
    phases = next((cycle.phases for cycle in reversed(cycles) if len(events) >= 3 * cycle.windows - 2), None)
    if phases is None and cycles:
        phases = cycles[-1].phases
    series = [each for each in _series(found) if each.is_count or not landmark]
    rows, is_tiny = [], found.tables.windows["nodes"].to_numpy() < _FEWEST_NODES
    for measure, node, values, is_count, least in series:
        values = as_examined(values) if is_count else np.where(is_tiny, np.nan, values)
        if landmark and measure != "events":
            values[:3] = np.nan  # At first everything is new.
        for run in departures(values, phases, is_partial, is_count=is_count, series=len(series), least=least):
            leader = found.tables.windows["top_nodes"][run.peak].first() if measure == "max_degree" else None
            who = node or (leader if run.score > 0 else None)
            rows.append((run.first, run.last, measure, who, values[run.peak], run.expected, run.score))
    unusual = pl.DataFrame(rows, _SCHEMA, orient="row")
    return Changes(cycles, unusual.sort(pl.col("score").abs(), descending=True, maintain_order=True), is_partial)


class _Series(NamedTuple):
    measure: str
    node: str | None
    values: Floats
    is_count: bool
    least: float = 0


def _series(found: Evolution) -> Iterator[_Series]:
    request, (table, centrality, _) = found.request, found.tables
    measures, is_empty = request.measures.names if request.measures else [], table["events"].to_numpy() == 0
    for name in ("events", "nodes", "edges", "components", "max_degree", *measures):
        values = table[name].to_numpy().astype(float)
        yield _Series(name, None, values, name in _COUNTS)
    for node in request.watched:
        yield _Series("degree", node, table[f"degree_of_{node}"].to_numpy().astype(float), True)
    if centrality is None:
        return
    numbered = table.select("end").with_row_index("window").unique("end", keep="first")
    centrality = centrality.join(numbered, on="end")
    for name in [name for name in measures if name in centrality.columns]:
        peaks = centrality.group_by("node").agg(pl.col(name).max()).drop_nulls()
        leaders = peaks.sort(name, "node", descending=[True, False])["node"].head(_EXAMINED_NODES).to_list()
        # Most nodes are absent from most windows, and merely turning up is no event.
        leading = centrality.group_by("window").agg(pl.col(name).max())[name].drop_nulls().to_numpy()
        least = float(np.median(leading)) / 2 if len(leading) else 0
        nodes = [*dict.fromkeys([*request.watched, *leaders])]
        rows = centrality.filter(pl.col("node").is_in(nodes)).partition_by("node", as_dict=True)
        for node in nodes:
            if (own := rows.get((node,))) is not None and not (name == "degree" and node in request.watched):
                values = np.where(is_empty, np.nan, 0.0)
                values[own["window"].to_numpy()] = own[name].to_numpy()
                yield _Series(name, node, values, name in _COUNTS_OF_NODES, least * (node not in request.watched))
