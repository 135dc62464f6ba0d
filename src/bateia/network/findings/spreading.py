"""The `spread` verb."""

import math
from typing import Any

import numpy as np
import polars as pl

from bateia.core.words import counted, listed, percent, rounded
from bateia.network.dynamics import shuffling
from bateia.network.dynamics.contagion import recorded_step
from bateia.network.dynamics.epidemics import Outbreaks, Runs, outbreaks
from bateia.network.findings.naming import labels, ranking, title_of, with_attributes
from bateia.network.findings.scales import axes, span_unit
from bateia.network.temporal import Node, TemporalNetwork
from bateia.report import NEUTRAL, PALETTE, Chart, Findings, Listing, Section, translucent

_LOOKS = {
    "real": ("real contacts", PALETTE[0]),
    "shuffled": ("times shuffled", NEUTRAL),
    "removed": ("nodes removed", PALETTE[1]),
}
_LEVELS = {"low": 0.05, "median": 0.5, "high": 0.95}
_SIZE_BARS = 40
_NAMED = 8
# Sizes are skewed, so this is Student's 99.5% point for the fewest draws that a comparison needs.
_ERRORS, _FEWEST_DRAWS = 2.9, 20


def spread(net: TemporalNetwork, source: Node | None = None, **options: Any) -> Findings:
    """How far and how fast outbreaks go, and whom they reach. The arguments are those of `network.spread`."""
    found = outbreaks(net, source, **options)
    nodes, real = found.per_node(net), found.scenarios["real"]
    curves = pl.concat(_curve(net, found, name) for name in found.scenarios)
    runs = pl.concat(_runs(net, name, own) for name, own in found.scenarios.items())
    recovers = found.disease.recovery < math.inf
    sentences = [_size(net, real, source), *_compared(net, found)]
    others = nodes if source is None else nodes.filter(pl.col("node") != net.nodes["node"][net.index(source)])
    if clause := ranking(net, others.select("node", "chance"), "chance", percent):
        sentences.append(f"Most at risk: {clause}.")
    sections: list[Section] = [_curve_chart(net, curves, "infected", "Infected so far")]
    if recovers:
        sections.append(_curve_chart(net, curves, "infectious", "Infectious at each time"))
    note = "The share of outbreaks that reach each node, and the mean delay from their start. Click a heading to sort."
    sections += [_size_chart(found), Listing("Chance of infection", note, with_attributes(net, nodes))]
    means = {f"mean_infected_{name}".removesuffix("_real"): own.sizes.mean() for name, own in found.scenarios.items()}
    transmission = -math.expm1(-found.disease.hazard)
    return Findings(
        title=title_of(net, "Spreading"),
        sentences=sentences,
        tables={"spread": nodes, "curves": curves, "outbreaks": runs},
        figures={"nodes": net.node_count, "events": net.event_count, "runs": len(real.first), **means},
        highlights={
            "Model": "SIR" if recovers else "SI",
            f"Chance per {'step' if net.kind == 'intervals' else 'contact'}": f"{100 * transmission:.4g}%",
            "Outbreaks": f"{len(real.first):,}",
            "Mean size": f"{rounded(real.sizes.mean())} of {net.node_count:,}",
        },
        sections=sections,
        assumptions=[*net.notes, *_notes(net, found, transmission, source, options.get("at"))],
    )


def _size(net: TemporalNetwork, real: Runs, source: Node | None) -> str:
    origin = "a random node" if source is None else labels(net, net.nodes["node"].gather(net.index(source)))[0]
    sizes = real.sizes
    low, high = np.quantile(sizes, [_LEVELS["low"], _LEVELS["high"]], method="inverted_cdf")
    words = f"Size: an outbreak from {origin} infects {rounded(sizes.mean())} of the {net.node_count:,} nodes"
    if sizes.min() == sizes.max():
        return f"{words} in every run, the first case included."
    alone = f" In {percent((sizes == 1).mean())} it infects nobody else." if sizes.min() == 1 else ""
    return f"{words} on average, the first case included; nine in ten runs infect {low:,} to {high:,}.{alone}"


def _compared(net: TemporalNetwork, found: Outbreaks) -> list[str]:
    real, sentences = found.scenarios["real"], []

    def outcome(other: Runs, draws: Any) -> str:
        """Runs that share a shuffle make one draw. Each is set against the real run from the same first case."""
        changes, shared = other.sizes - real.sizes, np.bincount(draws)
        differences = np.bincount(draws, changes) / shared
        words, change = f"{rounded(other.sizes.mean())} on average", other.sizes.mean() / real.sizes.mean() - 1
        if len(differences) < _FEWEST_DRAWS:
            return words
        variance = differences.var(ddof=1) / len(differences)
        if other is not found.scenarios.get("removed"):
            # If timing did not matter, the real network would be one more shuffle, and vary as they do.
            within = np.square(changes - differences[draws]).sum() / max(1, len(draws) - len(shared))
            variance += max(0, differences.var(ddof=1) - within / shared.mean())
        if abs(differences.mean()) <= _ERRORS * math.sqrt(variance):
            return f"{words}, a difference that chance could explain"
        more = f"{change + 1:,.1f} times as many" if change >= 1 else f"{percent(abs(change))} more"
        return f"{words}, {more if change > 0 else percent(-change) + ' fewer'}"

    def delay(runs: Runs) -> str | None:
        onward = runs.totals[0].sum() - len(runs.first)
        return net.clock.describe_span(runs.totals[1].sum() / onward) if onward else None

    if null := found.scenarios.get("shuffled"):
        speeds = f" A case comes {delay(null)} after the start, against {delay(real)} in reality."
        speeds *= bool(delay(null) and delay(real))
        sentences.append(f"Timing: with the times shuffled it infects {outcome(null, found.shuffle)}.{speeds}")
    if without := found.scenarios.get("removed"):
        ids = net.nodes["node"].filter(found.removed)
        names = labels(net, ids.head(_NAMED)) + [f"{len(ids) - _NAMED:,} more"] * (len(ids) > _NAMED)
        sentences.append(f"Removal: without {listed(names)} it infects {outcome(without, np.arange(len(real.first)))}.")
    return sentences


def _notes(net: TemporalNetwork, found: Outbreaks, transmission: float, source: Node | None, at: Any) -> list[str]:
    step = f"step of an interval ({net.clock.describe_span(recorded_step(net))}, see --step)"
    contact = step if net.kind == "intervals" else "contact"
    recovery = "Nobody recovers (see --recovery)."
    if found.disease.recovery < math.inf:
        mean = net.clock.describe_span(found.disease.recovery)
        recovery = f"Cases recover for good after an exponential time, {mean} on average."
    start = {None: "its first contact", "random": "a random time"}.get(at, at)
    notes = [
        f"Each {contact} passes the infection on with a chance of {transmission:.6g} (--transmission). {recovery}",
        f"The first case is infectious from {start} (--at). Outbreaks stop when the data does.",
    ]
    if net.clock.has_unit:
        notes.append(f"Delays are in units of {net.clock.describe_span(net.clock.ticks_per_unit)}.")
    if "shuffled" in found.scenarios:
        notes.append(
            f"The shuffled runs share {counted(int(found.shuffle[-1]) + 1, 'shuffle')}. {shuffling.DESCRIPTION}"
        )
    if "removed" in found.scenarios and source is None:
        notes.append("An outbreak that would begin at a removed node begins at another.")
    return notes


def _runs(net: TemporalNetwork, name: str, runs: Runs) -> pl.DataFrame:
    columns = {
        "first_case": net.nodes["node"][runs.first],
        "start": net.clock.times(runs.start),
        "infected": runs.sizes,
    }
    return pl.DataFrame({"scenario": name, "run": np.arange(len(runs.first)) + 1, **columns})


def _curve(net: TemporalNetwork, found: Outbreaks, name: str) -> pl.DataFrame:
    infected, recovered = found.scenarios[name].curves.cumsum(axis=2, dtype=np.int32)
    states = {"infected": infected} | (
        {"infectious": infected - recovered} if found.disease.recovery < math.inf else {}
    )
    columns = {"scenario": name, "delay": net.clock.durations(found.grid)}
    for state, counts in states.items():
        levels = np.quantile(counts, list(_LEVELS.values()), axis=0, method="inverted_cdf")
        columns |= {state: counts.mean(axis=0), **{f"{state}_{k}": v for k, v in zip(_LEVELS, levels, strict=True)}}
    return pl.DataFrame(columns)


def _curve_chart(net: TemporalNetwork, curves: pl.DataFrame, state: str, title: str) -> Chart:
    curves = curves.with_columns(pl.col("delay").cast(pl.Float64))
    # The chart ends soon after the last scenario has settled.
    moving = ((pl.col(state) - pl.col(state).last()).abs() > 0.002 * pl.col(state).max()).over("scenario")
    last = curves.select(pl.col("delay").filter(moving).max()).item()
    shown = curves.filter(pl.col("delay").shift(fill_value=0).over("scenario") <= 1.2 * last) if last else curves
    size, unit = span_unit(net.clock, float(shown["delay"][-1]))
    bands, lines = [], []
    for (name,), own in shown.partition_by("scenario", as_dict=True).items():
        label, colour = _LOOKS[name]
        line = {"type": "scatter", "mode": "lines", "x": own["delay"] / size, "legendgroup": name, "name": label}
        band = line | {"line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
        bands += [
            band | {"y": own[f"{state}_low"]},
            band | {"y": own[f"{state}_high"], "fill": "tonexty", "fillcolor": translucent(colour, 0.12)},
        ]
        lines.append(line | {"y": own[state].round(2), "line": {"color": colour}})
    layout = axes(f"{unit} from the start", "nodes") | {"showlegend": True}
    return Chart(title, "The mean over outbreaks. Nine in ten of them lie within the band.", bands + lines, layout)


def _size_chart(found: Outbreaks) -> Chart:
    width = -(-max(int(own.sizes.max()) for own in found.scenarios.values()) // _SIZE_BARS)
    traces = []
    for name, own in found.scenarios.items():
        shares = np.bincount((own.sizes - 1) // width) / len(own.first)
        middles, (label, colour) = width * np.arange(len(shares)) + (width + 1) / 2, _LOOKS[name]
        traces.append({"type": "bar", "name": label, "x": middles, "y": shares.round(5), "marker": {"color": colour}})
    layout = axes("nodes infected in the end", "share of outbreaks", tickformat="~%") | {"showlegend": True}
    return Chart(
        "Outbreak sizes", "A mean can hide that outbreaks either die out or take off.", traces, layout, height=280
    )
