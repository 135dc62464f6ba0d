"""The `adoption` verb."""

from typing import Any

import polars as pl

from bateia.core.words import counted, percent
from bateia.files import Source
from bateia.network.dynamics.imitation import Delay, Study, study
from bateia.network.findings.naming import title_of
from bateia.network.findings.scales import axes
from bateia.network.temporal import TemporalNetwork
from bateia.report import NEUTRAL, PALETTE, Chart, Findings, Listing

# The strongest verdict at any delay is the study's.
_HEADLINES = {"influence": "found", "shared timing": "not shown", "excess": "possible", "chance": "not found"}
_NOTABLE_ACTIVITY = 1.1


def adoption(net: TemporalNetwork, adoptions: Source, **options: Any) -> Findings:
    """Whether adoptions follow friends' adoptions. The arguments are those of `network.adoption`."""
    found = study(net, adoptions, **options)
    table, later = found.table(), [delay for delay in found.delays if delay.high]
    verdict = next(word for word in _HEADLINES if word in map(found.verdict, filter(None, [found.pooled, *later])))
    count, items = len(found.adoptions.user), len(found.adoptions.offsets) - 1
    sentences = _sentences(found, verdict, _lead(found, verdict, later))
    if not (first := found.delays[0]).high and found.verdict(first) != "chance":
        sentences.append(
            f"Together: friends adopt at the same recorded time {_times(first)}. The times cannot say who led."
        )
    note = "Pairs of friends who adopted one item so far apart, against chance and against friends yet to be."
    return Findings(
        title=title_of(net, "Adoption among friends"),
        sentences=sentences,
        tables={"adoption": table},
        figures={"nodes": net.node_count, "adoptions": count, "items": items, "pairs": found.pairs}
        | {"control_pairs": found.control_pairs, "verdict": verdict},
        highlights={
            "Influence": _HEADLINES[verdict],
            "First adoptions": f"{count:,}",
            "Items": f"{items:,}",
            "Shared by friends": f"{found.pairs:,}",
        },
        sections=[
            _chart(found),
            Listing("By delay", note, table[:, 2:].insert_column(0, pl.Series("delay", _labels(found)))),
        ],
        assumptions=[*dict.fromkeys([*net.notes, *found.adoptions.notes]), *_notes(net, found, options.get("follows"))],
    )


def _times(delay: Delay) -> str:
    ratio, low, high = (value or 0 for value in (delay.friends.ratio, *delay.friends.limits()))
    return f"{ratio:,.2f} times as often as by chance (95% interval {low:,.2f} to {high:,.2f})"


def _lead(found: Study, verdict: str, delays: list[Delay]) -> Delay:
    """The delays to quote: those of the excess or, where there is none, the shortest that say anything."""
    if verdict == "chance":
        return next((delay for delay in delays if delay.friends.expected >= 20), delays[-1])
    if found.pooled and found.verdict(found.pooled) == verdict:
        return found.pooled
    return next(delay for delay in delays if found.verdict(delay) == verdict)


def _sentences(found: Study, verdict: str, lead: Delay) -> list[str]:
    span = found.adoptions.clock.describe_span
    if not lead.friends.expected:
        return ["No two adoptions that friends could share fall within these delays. Give longer --delays."]
    when = f"{span(lead.low)} to {span(lead.high)} after" if lead.low else f"within {span(lead.high)} of"
    rate = f"Adoptions come {when} a friend's {_times(lead)}."
    control = f"Pairs who became friends only later show {lead.controls.ratio or 0:,.2f} times"
    if verdict == "chance":
        return ["No influence found: at no delay do friends follow each other clearly more than by chance.", rate]
    net, low, high = lead.net()
    if verdict == "shared timing" and max(lead.activity, lead.net_activity) > _NOTABLE_ACTIVITY:
        return [
            "No influence shown: friends adopt close together in time, but they do so with different items too.",
            f"{rate} {control}. Being active in the same periods, as after joining, would alone give friends "
            f"{lead.activity:,.2f} times.",
        ]
    if verdict == "shared timing":
        return [
            "No influence shown: friends do adopt close together in time, but they did so before they were friends.",
            f"{rate} {control}, which points to fashions or habits that they share.",
        ]
    extra = lead.friends.observed - lead.friends.expected
    if verdict == "influence" and net:  # Less what the control shows too.
        extra = min(extra, lead.friends.observed * (1 - max(1, lead.net_activity) / net))
    extra = round(extra)
    share = percent(extra / found.pairs)
    reach = f"The excess is {counted(extra, 'pair')} of adoptions, {share} of those that friends share."
    if verdict == "influence":
        size = f"{net:,.2f} (95% interval {low:,.2f} to {high:,.2f})" if net else f"at least {low:,.2f}"
        return [f"Influence: a{rate[1:]}", f"{control}. Net of the fashions they share, the ratio is {size}.", reach]
    return [
        f"Possible influence: a{rate[1:]}",
        "General fashion does not explain that, but circles with a timing of their own could. To tell, "
        f"more pairs must have shared an item before they became friends; there are {found.control_pairs:,}.",
        reach,
    ]


def _notes(net: TemporalNetwork, found: Study, follows: bool | None) -> list[str]:
    clock = found.adoptions.clock
    ties = "Each source follows its target" if follows else "Each edge is a mutual friendship"
    lasts = "while its interval lasts" if net.kind == "intervals" else "from its first time on"
    notes = [
        f"{ties}, {lasts}. A pair counts if both adoptions fall in that time.",
        "Chance deals each item's times out to its own adopters at random, so it keeps tastes and fashions. "
        f"The control is {counted(found.control_pairs, 'pair')} of adoptions from before the two were friends.",
        "A cause that reaches both friends only once they are friends, such as a shared feed, counts as influence. "
        "So does a circle's own timing, if those who met later belong to one circle less often than older friends do.",
    ]
    return notes + [f"Delays are in units of {clock.describe_span(clock.ticks_per_unit)}."] * clock.has_unit


def _labels(found: Study) -> list[str]:
    span = found.adoptions.clock.describe_span
    return [f"up to {span(delay.high)}" if delay.high else "same time" for delay in found.delays]


def _chart(found: Study) -> Chart:
    traces = []
    sides = zip(*((delay.friends, delay.controls) for delay in found.delays), strict=True)
    for name, tallies, colour in zip(("friends", "friends only later"), sides, (PALETTE[0], NEUTRAL), strict=True):
        rows = [(tally.ratio, *tally.limits()) for tally in tallies]
        ratio, low, high = pl.DataFrame(rows, dict.fromkeys("abc", pl.Float64), orient="row")
        if ratio.count():
            bars = {"array": high - ratio, "arrayminus": ratio - low, "width": 0}
            dots = {"type": "scatter", "mode": "markers", "name": name, "x": _labels(found), "y": ratio.round(3)}
            traces.append(dots | {"error_y": bars, "marker": {"color": colour, "size": 9}, "offsetgroup": name})
    top = max(1.5, *(1.5 * (delay.friends.ratio or 0) for delay in found.delays))
    chance = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1}
    layout = axes("delay after the other's adoption", "times as often as by chance", range=[0, top]) | {
        "scattermode": "group",
        "scattergap": 0.75,
        "showlegend": True,
        "shapes": [chance | {"line": {"color": NEUTRAL, "dash": "dot", "width": 1}}],
    }
    note = "Each delay begins where the last ends. Bars are 95% intervals. Influence lifts the friends alone."
    return Chart("Adoption after a friend's", note, traces, layout)
