"""The `windows` verb: how a network changes from one window to the next."""

from typing import Any

import numpy as np
import polars as pl

from bateia.core import progress
from bateia.core.arrays import Bools
from bateia.core.spans import Span
from bateia.core.words import counted
from bateia.network.findings import window_charts, window_sentences
from bateia.network.findings.naming import titled
from bateia.network.streams.changes import changes
from bateia.network.streams.evolving import Evolution, evolution
from bateia.network.streams.feed import Inputs
from bateia.network.streams.request import Request, flattened
from bateia.network.streams.topics import ONE_SIDED, users
from bateia.report import Findings, Listing, Section


def windows(log: Inputs, every: Span | None, **options: Any) -> Findings:
    """The windows of a log, its periods and its unusual windows. The arguments are those of `network.windows`.

    Further tables are `unusual`; `centrality`, of each node in each window, with such a measure; and with labels,
    the leading `topics` of each window and the role and favourite of all `users`.
    """
    found = evolution(log, Request(every, **options))
    request, (table, centrality, topics) = found.request, found.tables
    progress.update("Looking for changes")
    changed, bounds = changes(found), found.frames.table
    first, last = changed.unusual["first"], changed.unusual["last"]
    starts = bounds["start"] if not request.framing.landmark else bounds["end"].shift(fill_value=bounds["start"][0])
    unusual = pl.DataFrame({"start": starts[first], "end": bounds["end"][last]}).hstack(
        changed.unusual.drop("first", "last")
    )
    tables = {"windows": flattened(table), "unusual": unusual}
    sentences = [
        *window_sentences.sizes(found),
        *window_sentences.rhythms(found, changed),
        *window_sentences.unusual(found, changed),
        *window_sentences.leaders(found),
    ]
    sections: list[Section] = [*window_charts.over_time(found, changed), *window_charts.rhythms(found, changed)]
    if unusual.height:
        note = "The value is that of the most unusual window of a run. The score is in robust standard deviations."
        sections.append(Listing("Unusual windows", note, _dated(found, unusual)))
    if centrality is not None:
        tables["centrality"] = centrality
    if topics is not None:
        tables |= {"topics": topics, "users": users(request.log, directed=request.feed.directed)}
        sentences += window_sentences.topics(topics, tables["users"])
        sections += [*window_charts.topics(found), Listing("Users", "The most active.", tables["users"])]
    events, nodes, name = request.log.count, request.log.nodes.count, request.feed.name
    return Findings(
        title=titled(name, "Windows"),
        sentences=sentences,
        tables=tables,
        figures={"nodes": nodes, "events": events, "windows": table.height, "directed": request.feed.directed}
        | {"unusual": unusual.height, "period": changed.periods[-1].windows if changed.periods else None}
        | (request.measures.figures if request.measures else {}),
        highlights={"Events": f"{events:,}", "Nodes": f"{nodes:,}", "Windows": f"{table.height:,}"},
        sections=[*sections, Listing("Windows", "Click a heading to sort.", _dated(found, tables["windows"]))],
        assumptions=[*request.feed.notes(request.log), *_notes(found, changed.is_partial)],
    )


def _dated(found: Evolution, table: pl.DataFrame) -> pl.DataFrame:
    """Tables give Unix times as the file does, and the page gives them as dates."""
    clock = found.request.log.clock
    if clock.epoch is None or clock.shown_as == "date":
        return table
    microseconds = pl.col("start", "end").cast(pl.Float64) * float(clock.unit * 10**6)
    return table.with_columns(microseconds.round().cast(pl.Int64).cast(pl.Datetime("us")))


def _notes(found: Evolution, is_partial: Bools) -> list[str]:
    request, log, table = found.request, found.request.log, found.tables.windows
    first, last = map(log.clock.describe_moment, (log.first, log.last))
    notes = [f"The events run from {first} to {last}."]
    if partial := int(np.count_nonzero(is_partial)):
        notes.append(f"They span only part of {counted(partial, 'window')}, where a low count is not taken as unusual.")
    if log.kind == "intervals":
        notes.append("An interval counts in every window that it touches.")
    elif found.grid.width < found.grid.every:
        notes.append(f"Left out: {counted(log.count - int(table['events'].sum()), 'event')} between windows.")
    if log.loops:
        notes.append(f"{counted(log.loops, 'self-loop')}: counted as events and edges, but not in degrees.")
    if log.has_labels and request.feed.directed:
        notes.append(
            "For roles, the source of an edge produced what its target passed on; if the file has it the other way "
            f"round, swap --source and --target. A role needs {ONE_SIDED:.0%} of a user's events on one side."
        )
    return [*notes, *(request.measures.notes if request.measures else [])]
