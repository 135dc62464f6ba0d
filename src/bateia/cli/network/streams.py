"""The verbs on streams."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from bateia import network
from bateia.cli.common import FileLayout, InputFile, Output, deliver
from bateia.cli.network.options import ClusterAddress, Reading, WaitingRule, app, reading_options, waiting_of
from bateia.core.cluster import on_cluster
from bateia.core.errors import InputError

if TYPE_CHECKING:
    from bateia.report import Findings

NodeList = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group="Windows")
@dataclass(frozen=True, kw_only=True)
class Windowing:
    every: str | None = None
    """The time from one window to the next, such as 1h or 1d. On the calendar, windows count from midnight."""
    width: str | None = None
    """The length of sliding windows, such as 7d. By default each ends where the next begins."""
    landmark: bool = False
    """Let every window reach back to the start."""


@contextmanager
def without_networkit_extras() -> Iterator[None]:
    """NetworKit loads these if it can, for drawing and the like. That would take most of a command's time."""
    hidden = {"sklearn", "matplotlib", "plotly", "networkx", "ipycytoscape"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@app.command(sort_key=4)
def windows(
    *files: InputFile,
    windowing: Windowing | None = None,
    measure: list[str] | None = None,
    top: int = 3,
    watch: NodeList = None,
    kind: Literal["fastest", "shortest", "foremost"] = "fastest",
    scale: str | None = None,
    normalized: Annotated[bool, Parameter(alias="--normalised")] = False,
    damping: float = 0.85,
    attenuation: float | None = None,
    seed: int = 0,
    live: bool = False,
    lateness: str | None = None,
    rule: WaitingRule | None = None,
    cluster: ClusterAddress = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Follow a log of any length window by window, and find its rhythms and its unusual windows.

    Parameters
    ----------
    files
        Tables of edges in any order, or - for standard input.
    measure
        With commas between them, any of: clustering, modularity, density, largest_component; the measures of
        `centrality`; static_closeness, static_betweenness, static_pagerank, core.
    top
        How many leading nodes and labels to list for each window.
    watch
        Nodes that get columns of their own, with commas between them.
    kind
        The paths that betweenness counts.
    scale
        The delay that halves a node's worth in closeness. By default, the log's median fastest duration.
    normalized
        Divide betweenness by the number of pairs of other nodes.
    damping
        The chance that a PageRank walker goes on.
    attenuation
        The weight of each hop in Katz. By default it suits the log's density.
    seed
        The seed of the search for communities, for modularity.
    live
        Print each window of a pipe as soon as it closes, and count the events that come too late for theirs.
    lateness
        With --live, how long a window stays open past its end, such as 5m.
    """
    options: dict[str, Any] = asdict(windowing or Windowing()) | reading_options(reading, layout)
    options |= {"top": top, "watch": ",".join(watch or ())}
    if measure:
        options |= {"measures": ",".join(measure), "kind": kind, "scale": scale, "normalized": normalized}
        options |= {"damping": damping, "attenuation": attenuation, "seed": seed, "waiting": waiting_of(rule)}
    if live:
        if len(files) != 1 or output:
            raise InputError("--live reads one pipe, or - for standard input, and prints CSV. It writes no folder.")
        with on_cluster(cluster), without_networkit_extras():
            _print_live(files[0], options | {"lateness": lateness})
        return
    if lateness is not None:
        raise InputError("--lateness goes with --live. Without that, every event is counted in its own window.")

    @on_cluster(cluster)
    @without_networkit_extras()
    def analyse() -> "Findings":
        return network.findings.windows(list(files), **options)

    deliver(analyse, output)


@app.command(sort_key=5)
def sample(
    *files: InputFile,
    size: int | None = None,
    method: Literal["reservoir", "forgetting", "heavy"] | None = None,
    half_life: str | None = None,
    labels: list[str] | None = None,
    top_labels: int | None = None,
    min_degree: int | None = None,
    max_degree: int | None = None,
    ego: NodeList = None,
    radius: int = 1,
    seed: int = 0,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Draw a sample of a log in fixed memory, or filter it by time, label, degree or nearness to a node.

    Parameters
    ----------
    files
        Tables of edges in any order, or - for standard input.
    size
        How many events or pairs to keep. By default 10,000, or all that pass a filter.
    method
        Events that are all equally likely, recent ones rather than old, or the pairs with most events.
    half_life
        The age at which an event is half as likely to be drawn, such as 1d. It implies --method forgetting.
    labels
        Keep the events with these labels, with commas between them.
    top_labels
        Keep the events with so many of the commonest labels.
    min_degree
        Keep the events between nodes with at least so many neighbours.
    max_degree
        Keep the events between nodes with at most so many neighbours.
    ego
        Keep the events among these nodes and their neighbours.
    radius
        How many hops from --ego a neighbour may be.
    seed
        The seed of the draw.
    """
    options = reading_options(reading, layout) | {"method": method, "half_life": half_life, "seed": seed}
    options |= {"labels": ",".join(labels or ()), "top_labels": top_labels}
    options |= {"min_degree": min_degree, "max_degree": max_degree}
    options |= {"ego": ",".join(ego or ()), "radius": radius}
    deliver(lambda: network.findings.sample(list(files), size, **options), output)


def _print_live(file: str, options: dict[str, Any]) -> None:
    def write(rows: bytes) -> None:
        sys.stdout.buffer.write(rows)
        sys.stdout.flush()

    network.streams.live_windows(file, write=write, say=lambda note: print(f"- {note}", file=sys.stderr), **options)
