"""`bateia network`, and the options that its verbs share."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from bateia import network
from bateia.cli.common import FileLayout

if TYPE_CHECKING:
    from bateia.network import TemporalNetwork, Waiting

app = App(name="network")

From = Parameter(name="--from", allow_leading_hyphen=True)
To = Parameter(name="--to", allow_leading_hyphen=True)
ClusterAddress = Annotated[
    str | None, Parameter(help="Run on the Dask scheduler at this address, as in tcp://HOST:8786.", group="Cluster")
]


@Parameter(name="*", group="Network")
@dataclass(frozen=True, kw_only=True)
class Reading:
    source: str | None = None
    """The column of senders, by name or position from 1."""
    target: str | None = None
    """The column of receivers."""
    time: str | None = None
    """The column of times: numbers or dates."""
    duration: str | None = None
    """The column of travel times, or `none` to ignore one."""
    arrival: str | None = None
    """The column of arrival times, instead of travel times."""
    time_end: str | None = None
    """The column of the ends of intervals."""
    label: str | None = None
    """The column that gives each edge a topic, or `none` to ignore one."""
    directed: Annotated[bool | None, Parameter(negative="--undirected")] = None
    """Whether edges go one way. By default they do, except in SocioPatterns and `% sym` files."""
    step: str | None = None
    """The grid on which intervals are crossed, such as 20s."""
    origin: str | None = None
    """The date of time zero, for times that are numbers."""
    time_unit: str | None = None
    """The length of one unit of time, such as ms, s, d or 20s."""
    timezone: str | None = None
    """The zone in which times are read and shown, such as Europe/Lisbon."""
    start: str | None = None
    """The first moment observed."""
    end: str | None = None
    """The first moment no longer observed."""
    nodes: str | None = None
    """A table of node attributes."""
    group: str | None = None
    """The attribute that colours nodes."""
    only: list[str] | None = None
    """Keep only nodes of these groups (NUR,MED) or with these values (ward=3,4)."""
    min_exposure: str | None = None
    """Keep only the pairs that spend this long together in all, such as 15m."""


@Parameter(name="*", group="Waiting rule")
@dataclass(frozen=True, kw_only=True)
class WaitingRule:
    max_wait: str | None = None
    """The longest that a path may wait at a node, such as 2h."""
    same_instant: bool = False
    """Let contacts at one instant chain, for times as coarse as days."""


def waiting_of(rule: WaitingRule | None) -> "Waiting | None":
    return None if rule is None else network.Waiting(limit=rule.max_wait, same_instant=rule.same_instant)


def reading_options(reading: Reading | None, layout: FileLayout | None) -> dict[str, Any]:
    return asdict(reading or Reading()) | asdict(layout or FileLayout())


def read(file: str, reading: Reading | None, layout: FileLayout | None) -> "TemporalNetwork":
    return network.read(file, **reading_options(reading, layout))
