"""The verbs on dynamics."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from bateia import network
from bateia.cli.common import FileLayout, InputFile, Output, deliver
from bateia.cli.network.options import From, Reading, app, read
from bateia.cli.network.streams import Windowing, without_networkit_extras

if TYPE_CHECKING:
    from bateia.report import Findings


@app.command(sort_key=20)
def communities(
    file: InputFile,
    /,
    *,
    method: Literal["leiden", "louvain"] = "leiden",
    resolution: float = 1.0,
    min_size: int = 3,
    overlap: float = 0.5,
    per: Literal["node", "community"] = "node",
    seed: int = 0,
    windowing: Windowing | None = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Find communities in each window, and follow them as they are born, grow, split, merge and go.

    Parameters
    ----------
    file
        A table of edges, or - for standard input.
    method
        How each window is divided.
    resolution
        Above 1 for smaller communities, below it for larger ones.
    min_size
        The fewest nodes that make a community.
    overlap
        Communities of successive windows are related if they share more than this much of the smaller one.
    per
        Print each node's community, or what happens to each community.
    seed
        The seed of the search.
    """
    reading = reading or Reading()
    options: dict[str, Any] = asdict(windowing or Windowing()) | {"start": reading.start, "end": reading.end}
    options |= {"method": method, "resolution": resolution, "min_size": min_size, "overlap": overlap, "seed": seed}

    @without_networkit_extras()
    def analyse() -> "Findings":
        return network.findings.communities(read(file, reading, layout), per=per, **options)

    deliver(analyse, output)


@app.command(sort_key=21)
def spread(
    file: InputFile,
    /,
    *,
    from_node: Annotated[str | None, From] = None,
    transmission: float = 0.1,
    recovery: str | None = None,
    at: str | None = None,
    remove: list[str] | None = None,
    remove_top: int = 0,
    by: str = "degree",
    runs: int = 1000,
    shuffles: int = 20,
    seed: int = 0,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Simulate outbreaks (SI or SIR) along the contacts, and give each node's chance of infection.

    Parameters
    ----------
    file
        A table of edges, or - for standard input.
    from_node
        The first case. By default, a random node in each run.
    transmission
        The chance that one contact, or one step of an interval, passes the infection on.
    recovery
        The mean time for which a case is infectious, such as 3d. By default nobody recovers.
    at
        When the first case becomes infectious: a time, or `random`. By default, at its first contact.
    remove
        Compare with outbreaks in which these nodes are absent, with commas between them.
    remove_top
        Remove this many nodes from the top of the ranking --by.
    by
        Any measure of `centrality`.
    runs
        The number of outbreaks.
    shuffles
        The number of time-shuffled networks to compare with, or 0 for none.
    seed
        The seed of the outbreaks and the shuffles.
    """
    deliver(
        lambda: network.findings.spread(
            read(file, reading, layout),
            from_node,
            transmission=transmission,
            recovery=recovery,
            at=at,
            remove=remove or (),
            remove_top=remove_top,
            by=by,
            runs=runs,
            shuffles=shuffles,
            seed=seed,
        ),
        output,
    )


@app.command(sort_key=22)
def motifs(
    file: InputFile,
    /,
    *,
    within: str | None = None,
    shuffles: int = 20,
    seed: int = 0,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Count the sequences of three edges, such as replies and relays, and compare them with chance.

    Parameters
    ----------
    file
        A table of edges, or - for standard input.
    within
        The most time from the first edge to the third. By default, ten times a node's median gap between events.
    shuffles
        The number of time-shuffled networks to compare with, or 0 for none.
    seed
        The seed of the shuffles.
    """
    deliver(lambda: network.findings.motifs(read(file, reading, layout), within, shuffles=shuffles, seed=seed), output)


@app.command(sort_key=23)
def encounters(
    file: InputFile,
    /,
    *,
    resolution: str | None = None,
    gap: str | None = None,
    min_duration: str | None = None,
    per: Literal["encounter", "pair", "node"] = "encounter",
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Merge consecutive contacts into encounters, and add up the time that pairs spend together.

    Parameters
    ----------
    file
        A table of edges, or - for standard input.
    resolution
        The time that one contact stands for, such as 20s. By default, the rate at which they were recorded.
    gap
        The longest pause that does not end an encounter.
    min_duration
        Keep only the encounters that last this long.
    per
        What a row of the printed table is.
    """
    # The exposure is counted here, under this verb's own options, and not while reading.
    least, reading = reading and reading.min_exposure, reading and replace(reading, min_exposure=None)
    options = {"resolution": resolution, "gap": gap, "min_duration": min_duration, "min_exposure": least}
    deliver(lambda: network.findings.encounters(read(file, reading, layout), per, **options), output)


@app.command(sort_key=24)
def adoption(
    friendships: InputFile,
    adoptions: InputFile,
    /,
    *,
    delays: list[str] | None = None,
    user: str | None = None,
    item: str | None = None,
    when: str | None = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Measure how much likelier an adoption is soon after a friend's than by chance.

    Parameters
    ----------
    friendships
        A table of edges, dated by their start. They are mutual; with --directed, each source follows its target.
    adoptions
        A table of user, item and time, such as who listened to what. --start and --end apply to this one.
    delays
        The delays to look at, such as 1h,1d,1w.
    user
        The column of users in the adoptions, by name or position from 1.
    item
        The column of items.
    when
        The column of times.
    """
    given = reading or Reading()
    follows = bool(given.directed)

    def analyse() -> "Findings":
        net = read(friendships, replace(given, directed=follows, start=None, end=None), layout)
        options = {"user": user, "item": item, "when": when, "start": given.start, "end": given.end}
        return network.findings.adoption(
            net, adoptions, delays=delays, follows=follows, **options, **asdict(layout or FileLayout())
        )

    deliver(analyse, output)
