"""The `encounters` verb."""

from typing import Any, Literal

import numpy as np
import polars as pl

from bateia.core.errors import require_choice
from bateia.core.words import counted, listed, percent
from bateia.network.dynamics.exposures import Merged, merge, tabulate
from bateia.network.findings.naming import labels, ranking, title_of, with_attributes
from bateia.network.findings.scales import axes, span_unit
from bateia.network.temporal import TemporalNetwork
from bateia.report import Chart, Findings, Listing

_LISTED = 500
_DRAWN_POINTS = 300


def encounters(
    net: TemporalNetwork, per: Literal["encounter", "pair", "node"] = "encounter", **options: Any
) -> Findings:
    """Who spends time with whom. `per` picks the main table; the options are those of `network.encounters`."""
    kinds = ("encounter", "pair", "node")
    require_choice(per, kinds, "--per")
    merged = merge(net, **options)
    tables = {f"{kind}s": tabulate(net, merged, kind) for kind in dict.fromkeys((per, *kinds))}
    count, pairs = merged.frame.height, tables["pairs"]
    note = f"The top {_LISTED} at most. Time is in units of {net.clock.describe_span(net.clock.ticks_per_unit)}."
    listings = [
        Listing("Time spent by each pair", note, pairs.head(_LISTED)),
        Listing("Time spent by each node", note, with_attributes(net, tables["nodes"].head(_LISTED))),
    ]
    return Findings(
        title=title_of(net, "Encounters"),
        sentences=_sentences(net, merged, tables) if count else ["No encounter between two nodes is long enough."],
        tables=tables,
        figures={"nodes": net.node_count, "events": net.event_count, "encounters": count, "pairs": pairs.height}
        | {"resolution": merged.resolution / merged.clock.ticks_per_unit},
        highlights={"Events": f"{net.event_count:,}", "Encounters": f"{count:,}", "Pairs": f"{pairs.height:,}"},
        sections=[_chart(net, tables), *listings] if count else [],
        assumptions=[*net.notes, *_notes(net, merged, options)],
    )


def _sentences(net: TemporalNetwork, merged: Merged, tables: dict[str, pl.DataFrame]) -> list[str]:
    def span(units: Any) -> str:
        return net.clock.describe_span(float(units) * net.clock.ticks_per_unit)

    pairs, lengths = tables["pairs"], tables["encounters"]["time_spent"].cast(pl.Float64)
    spent, contacts = pairs["time_spent"].cast(pl.Float64).to_numpy(), int(merged.frame["contacts"].sum())
    leaders = [
        f"{' with '.join(labels(net, pl.Series(row[:2])))} for {span(row[2])}" for row in pairs.head(3).iter_rows()
    ]
    sentences = [
        f"Encounters: {len(lengths):,} from {counted(contacts, 'event')}, between {counted(pairs.height, 'pair')}. "
        f"The median lasts {span(lengths.median())}, and the longest {span(lengths.max())}.",
        f"Longest together: {listed(leaders)}.",
    ]
    if contacts == len(lengths) and net.kind == "contacts":
        sentences.insert(1, "No two contacts merged. If pauses should not end an encounter, give --gap.")
    if pairs.height >= 20 and spent.sum():
        sentences.append(
            f"A tenth of the pairs have {percent(spent[: len(spent) // 10].sum() / spent.sum())} of the time."
        )
    if clause := ranking(net, tables["nodes"].cast({"time_spent": pl.Float64}), "time_spent", span):
        sentences.append(f"Most exposed: {clause}.")
    return sentences


def _notes(net: TemporalNetwork, merged: Merged, options: dict[str, Any]) -> list[str]:
    length = f"A contact stands for {merged.clock.describe_span(merged.resolution)} (--resolution)."
    pause = f"a pause of over {options['gap']}" if options.get("gap") else "any pause"
    notes = [
        f"{length if merged.resolution else 'An edge lasts from its start to its end.'} An encounter ends at {pause} "
        "(--gap). Direction and self-loops are ignored."
    ]
    if net.clock.has_unit:
        notes.append(f"Time spent is in units of {net.clock.describe_span(net.clock.ticks_per_unit)}.")
    if left_out := merged.found - merged.frame.height:
        notes.append(f"Left out: {counted(left_out, 'encounter')} under --min-duration or --min-exposure.")
    return notes


def _chart(net: TemporalNetwork, tables: dict[str, pl.DataFrame]) -> Chart:
    size, unit = span_unit(net.clock, float(tables["pairs"]["time_spent"].cast(pl.Float64).to_numpy().mean()))
    traces = []
    for name, label in (("encounters", "one encounter"), ("pairs", "all those of a pair")):
        spent = np.sort(tables[name]["time_spent"].cast(pl.Float64).to_numpy())[::-1]
        lengths = np.unique(spent[np.geomspace(1, len(spent), _DRAWN_POINTS).round().astype(int) - 1])
        shares = np.searchsorted(-spent, -lengths, "right") / len(spent)
        traces.append({"type": "scatter", "mode": "lines+markers", "name": label, "x": lengths / size, "y": shares})
        traces[-1] |= {"marker": {"size": 4}}
    layout = axes(unit, "share that last as long or longer", type="log", dtick=1, tickformat="~%")
    layout["xaxis"] |= {"type": "log", "dtick": 1}
    return Chart("Time spent", "Read off how many a least duration or exposure would keep.", traces, layout)
