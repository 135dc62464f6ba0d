"""The `sample` verb."""

from typing import Any

import polars as pl

from bateia.core.words import counted, listed, percent
from bateia.network.findings.naming import titled
from bateia.network.streams.drawing import Sample, draw
from bateia.network.streams.feed import Inputs
from bateia.report import Findings, Listing


def sample(log: Inputs, size: int | None = None, **options: Any) -> Findings:
    """A sample of a log, and how it was drawn. The arguments are those of `network.sample`."""
    found = draw(log, size, **options)
    table, name = found.table, found.feed.name
    nodes = pl.concat([table["source"], table["target"]]).n_unique()
    sentences = []
    if found.filters:
        sentences.append(f"{found.passed:,} of the {counted(found.events, 'event')} are {listed(found.filters)}.")
    sentences += _heaviest(found) if found.method == "heavy" else [_drawn(found, nodes, options.get("half_life"))]
    notes = [] if found.feed.directed else ["To read the sample as undirected too, give --undirected."]
    return Findings(
        title=titled(name, "Sample"),
        sentences=sentences,
        tables={"sample": table},
        figures={
            "events": found.events,
            "passed": found.passed,
            "rows": table.height,
            "nodes": nodes,
            "method": found.method,
        },
        highlights={"Events read": f"{found.events:,}", "Rows kept": f"{table.height:,}", "Their nodes": f"{nodes:,}"},
        sections=[
            Listing("Heaviest pairs" if found.method == "heavy" else "Sample", "Click a heading to sort.", table)
        ],
        assumptions=[*found.notes, *notes],
    )


def _drawn(found: Sample, nodes: int, half_life: object) -> str:
    kept, among = found.table.height, counted(nodes, "node")
    if kept == found.passed:
        return f"The sample is all {counted(kept, 'event')}, among {among}."
    chance = f"An event's weight halves with each {half_life} of age" if half_life else "Each was equally likely"
    return (
        f"The sample is {kept:,} of {counted(found.passed, 'event')} ({percent(kept / found.passed)}), among {among}. "
        f"{chance}. Degrees and paths in a sample understate those of the log."
    )


def _heaviest(found: Sample) -> list[str]:
    table = found.table
    source, target, events, error = table.row(0)
    link = f"from {source} to {target}" if found.feed.directed else f"between {source} and {target}"
    count = f"{events:,} to {events + error:,} events" if error else counted(events, "event")
    share = percent(int(table["events"].sum()) / found.passed)
    if not found.floor:
        accuracy = "The counts are exact."
    else:
        accuracy = (
            "A pair has from `events` to `events` plus `error` events. "
            f"The list holds every pair with more than {table['events'][-1] + found.floor:,}."
        )
    pairs, total = counted(table.height, "pair"), counted(found.passed, "event")
    return [
        f"The heaviest pair is {link}, with {count}.",
        f"Of the {total}, at least {share} are among the {pairs} listed. {accuracy}",
    ]
