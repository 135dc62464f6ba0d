"""The verbs that measure a whole network."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from bateia import files, network
from bateia.cli.common import FileLayout, InputFile, Output, deliver, report_folder, stem_of
from bateia.cli.network.options import ClusterAddress, From, Reading, To, WaitingRule, app, read, waiting_of
from bateia.core.cluster import on_cluster

if TYPE_CHECKING:
    from bateia.report import Findings


@app.command(sort_key=0)
def report(
    file: InputFile,
    /,
    *,
    scale: str | None = None,
    exact: bool = False,
    seed: int = 0,
    cluster: ClusterAddress = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Write a report: who spreads information, who bridges, and what a static view gets wrong.

    Parameters
    ----------
    file
        A table of edges, or - for standard input. The report goes to NAME-report unless --out is given.
    scale
        The delay that halves a node's worth in closeness. By default, the median fastest duration.
    exact
        Never sample, however long it takes.
    seed
        The seed of the samples taken from a large network.
    """

    @on_cluster(cluster)
    def analyse() -> "Findings":
        return network.findings.report(read(file, reading, layout), scale=scale, exact=exact, seed=seed)

    deliver(analyse, output, default_folder=report_folder(file))


@app.command(sort_key=1)
def centrality(
    file: InputFile,
    /,
    *,
    measure: list[str] | None = None,
    kind: Literal["fastest", "shortest", "foremost"] = "fastest",
    scale: str | None = None,
    at: str | None = None,
    normalized: Annotated[bool, Parameter(alias="--normalised")] = False,
    damping: float = 0.85,
    attenuation: float | None = None,
    rule: WaitingRule | None = None,
    cluster: ClusterAddress = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Rank the nodes by exact temporal measures.

    Parameters
    ----------
    file
        A table of edges, or - for standard input.
    measure
        With commas between them, any of: closeness, latency, betweenness, pooled, pagerank, katz, influence,
        sources, degree, in_degree, out_degree, activity, burstiness. By default closeness and betweenness.
    kind
        The paths that betweenness counts.
    scale
        The delay that halves a node's worth in closeness. By default, the median fastest duration.
    at
        The moment of latency closeness. By default, the end of the observation.
    normalized
        Divide betweenness by the number of pairs of other nodes.
    damping
        The chance that a PageRank walker goes on.
    attenuation
        The weight of each hop in Katz. By default it suits the network's density.
    """

    @on_cluster(cluster)
    def analyse() -> "Findings":
        return network.findings.centrality(
            read(file, reading, layout),
            measure,
            waiting=waiting_of(rule),
            kind=kind,
            scale=scale,
            at=at,
            normalized=normalized,
            damping=damping,
            attenuation=attenuation,
        )

    deliver(analyse, output)


@app.command(sort_key=2)
def reach(
    file: InputFile,
    /,
    *,
    from_node: Annotated[str | None, From] = None,
    to_node: Annotated[str | None, To] = None,
    estimate: bool = False,
    seed: int = 0,
    rule: WaitingRule | None = None,
    cluster: ClusterAddress = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Count how many nodes each one reaches and is reached by, or list them for one node.

    Parameters
    ----------
    file
        A table of edges, or - for standard input.
    from_node
        List the nodes that this one reaches, with the earliest arrival at each.
    to_node
        List the nodes that reach this one, with the latest departure from each.
    estimate
        Estimate the counts, with their standard errors. On a large network it is many times quicker.
    seed
        The seed of the estimate.
    """

    @on_cluster(cluster)
    def analyse() -> "Findings":
        net = read(file, reading, layout)
        return network.findings.reach(net, from_node, to_node, waiting=waiting_of(rule), estimate=estimate, seed=seed)

    deliver(analyse, output)


@app.command(sort_key=3)
def paths(
    file: InputFile,
    /,
    *,
    from_node: Annotated[str, From],
    to_node: Annotated[str | None, To] = None,
    kind: Literal["fastest", "foremost", "latest", "shortest"] = "fastest",
    rule: WaitingRule | None = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Find the best time-respecting paths from a node, with their routes.

    Parameters
    ----------
    file
        A table of edges, or - for standard input.
    from_node
        Where the paths start.
    to_node
        Give only the path to this node, with the time of each hop.
    kind
        Least duration, earliest arrival, latest departure or fewest hops.
    """
    deliver(
        lambda: network.findings.paths(read(file, reading, layout), from_node, to_node, kind, waiting=waiting_of(rule)),
        output,
    )


@app.command(sort_key=99)
def export(
    file: InputFile,
    /,
    *,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Write the network as dynamic GEXF, for Gephi's timeline.

    Parameters
    ----------
    file
        A table of edges, or - for standard input. It becomes NAME.gexf, unless --out gives another .gexf file or
        a folder.
    """
    name = f"{stem_of(file)}.gexf"
    path = (output and output.out) or Path(name)
    is_file = path.suffix.lower() == ".gexf"

    def analyse() -> "Findings":
        findings = network.findings.export(read(file, reading, layout), path.name if is_file else name)
        if is_file:
            files.write_folder(path.parent, findings.attachments)
        return findings

    deliver(analyse, None if is_file else output)
