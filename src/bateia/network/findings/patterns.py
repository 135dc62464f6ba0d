"""The `motifs` verb."""

import math

import polars as pl

from bateia.core.spans import Span
from bateia.core.words import counted, listed, percent, rounded
from bateia.network.dynamics import shuffling
from bateia.network.dynamics.triples import census
from bateia.network.findings.naming import title_of
from bateia.network.findings.scales import axes
from bateia.network.temporal import TemporalNetwork
from bateia.report import NEUTRAL, PALETTE, Chart, Findings, Listing

_SHAPES = {"pair": "on one pair", "star": "around one node", "triangle": "in a triangle"}
# Many motifs are looked at, and their spread comes from a few shuffles.
_NOTABLE_Z, _FEWEST_SHUFFLES = 5, 10


def motifs(net: TemporalNetwork, within: Span | None = None, *, shuffles: int = 20, seed: int = 0) -> Findings:
    """Which sequences of three edges are common, and which more than by chance. See `network.motifs`."""
    table, ticks = census(net, within, shuffles, seed)
    span, total = net.clock.describe_span(ticks), sum(table["count"])
    shapes = {shape: sum(table.filter(shape=shape)["count"]) for shape in _SHAPES}
    sentences = [f"No three edges on two or three nodes follow one another within {span}. Try a longer --within."]
    if total:
        parts = listed([f"{percent(shapes[shape] / total)} {words}" for shape, words in _SHAPES.items()])
        motif, _, count, *_ = table.row(0)
        sentences = [
            f"Counts: {counted(total, 'sequence')} of three edges within {span}: {parts}.",
            f"Commonest: {motif}, with {count:,}.",
            *(_against_chance(table, shuffles) if shuffles else []),
        ]
    usual = ", ten times the median gap between a node's events" if within is None else ""
    notes = [
        f"A motif's three edges have three different times, at most {span} apart{usual} (--within).",
        "Motifs ignore self-loops and use a repeated row once."
        + ("" if net.kind == "contacts" else " An edge counts at its start."),
    ]
    if shuffles:
        notes.append(f"Chance is the mean of {counted(shuffles, 'shuffle')}. {shuffling.DESCRIPTION}")
    note = "Edges stand in order of time, and nodes are lettered as they appear. Click a heading to sort."
    return Findings(
        title=title_of(net, "Temporal motifs"),
        sentences=sentences,
        tables={"motifs": table},
        figures={"nodes": net.node_count, "events": net.event_count, "within": ticks / net.clock.ticks_per_unit}
        | {f"{shape}s": count for shape, count in shapes.items()},
        highlights={"Within": span} | {f"{shape.capitalize()}s": f"{count:,}" for shape, count in shapes.items()},
        sections=[*([_chart(table)] if total else []), Listing("Motifs", note, table)],
        assumptions=[*net.notes, *notes],
    )


def _against_chance(table: pl.DataFrame, shuffles: int) -> list[str]:
    total, expected = sum(table["count"]), float(table["shuffled_mean"].sum())
    times = f", so there are {rounded(total / expected)} times as many in reality" if expected else ""
    sentences = [f"Timing: with the times shuffled there are {rounded(expected)} on average{times}."]
    if shuffles < _FEWEST_SHUFFLES:
        return sentences
    # A motif that no shuffle has is given one occurrence in all of them, and the spread of a rare count.
    mean = pl.col("shuffled_mean").clip(1 / shuffles)
    z = (pl.col("count") - mean) / pl.max_horizontal("shuffled_sd", mean.sqrt(), 1)
    notable = table.filter(z.abs() > _NOTABLE_Z).sort(pl.col("count") / mean, maintain_order=True)
    above, below = notable.filter(pl.col("count") > mean).reverse(), notable.filter(pl.col("count") < mean)
    for side, rows in (("Above", above), ("Below", below)):
        if rows.height:
            top = rows.row(0, named=True)
            sentences.append(
                f"{side} chance: {rows.height} of the {table.height} motifs, most of all {top['motif']}, with "
                f"{top['count']:,} against {rounded(top['shuffled_mean'])}."
            )
    return sentences if notable.height else [*sentences, "No motif differs clearly from chance."]


def _chart(table: pl.DataFrame) -> Chart:
    dots = {"type": "scatter", "mode": "markers", "orientation": "h", "hovertemplate": "%{y}: %{x:,}<extra></extra>"}
    traces = [
        dots | {"name": shape, "x": own["count"], "y": own["motif"], "marker": {"color": colour, "size": 9}}
        for shape, colour in zip(_SHAPES, PALETTE, strict=False)
        for own in [table.filter(shape=shape)]
    ]
    note = "The scale is logarithmic, so a count of zero has no dot."
    if "shuffled_mean" in table:
        marker = {"color": NEUTRAL, "size": 9, "symbol": "circle-open"}
        traces.append(
            dots | {"name": "times shuffled", "x": table["shuffled_mean"], "y": table["motif"], "marker": marker}
        )
        note = f"The further a dot lies right of its ring, the more timing adds to that motif. {note}"
    order = table.sort("shape", maintain_order=True)["motif"].reverse()
    layout = axes("occurrences", "", type="category", categoryarray=order, dtick=1)
    layout["xaxis"] |= {"type": "log", "dtick": 1 if math.log10(table["count"][0]) > 1 else "D1"}
    return Chart("Counts", note, traces, layout, height=130 + 17 * max(8, table.height))
