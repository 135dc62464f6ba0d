"""The `export` verb."""

import polars as pl

from bateia.core.words import counted
from bateia.network.findings.naming import title_of
from bateia.network.formats.gexf_writing import to_gexf
from bateia.network.temporal import TemporalNetwork
from bateia.report import Findings


def export(net: TemporalNetwork, name: str = "network.gexf") -> Findings:
    """The network as dynamic GEXF, in the attachment `name`."""
    gexf = to_gexf(net)
    sizes = {"nodes": net.node_count, "edges": gexf.count(b"<edge "), "spells": gexf.count(b"<spell ")}
    sentences = [
        f"{name} holds {counted(net.node_count, 'node')} and {counted(net.event_count, 'event')}, as "
        f"{counted(sizes['spells'], 'spell')} on {counted(sizes['edges'], 'edge')}.",
        "Open it in Gephi and enable the timeline. An edge's weight is its number of events.",
    ]
    return Findings(
        title=title_of(net, "Dynamic GEXF"),
        sentences=sentences,
        tables={"export": pl.DataFrame([{"file": name, **sizes, "events": net.event_count}])},
        figures={**sizes, "events": net.event_count, "directed": net.directed},
        assumptions=net.notes,
        attachments={name: gexf},
    )
