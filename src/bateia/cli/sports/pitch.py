"""The verb on events and tracking data."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from bateia import sports
from bateia.cli.common import FileLayout, Output, deliver
from bateia.cli.sports.options import app

if TYPE_CHECKING:
    from bateia.report import Findings


@Parameter(name="*", group="Pitch data")
@dataclass(frozen=True, kw_only=True)
class PitchData:
    provider: str | None = None
    """For files that are not recognised, such as statsbomb or tracab. Give the data first, then its companions."""
    size: str | None = None
    """The pitch in metres where the files do not give it. By default, 105x68."""
    direction: Literal["infer", "right"] = "infer"
    """Whether to work out which way the teams attack, or to take it that they attack to the right."""


@Parameter(name="*", group="Plain tables")
@dataclass(frozen=True, kw_only=True)
class PlainTables:
    units: str | None = None
    """One of metres and centimetres (from the centre), metres-from-corner, fraction, statsbomb, opta and wyscout."""
    rate: float | None = None
    """The frames in a second, to take the time from a column of frames."""
    match: str | None = None
    """The match, where a table holds several."""
    time: str | None = None
    """The column of times, by name or position from 1."""
    period: str | None = None
    """The column of periods."""
    team: str | None = None
    """The column of teams."""
    player: str | None = None
    """The column of players."""
    type: str | None = None
    """The column of types of event, such as pass and shot."""
    result: str | None = None
    """The column of results, such as complete and goal."""
    x: str | None = None
    """The column of positions along the pitch."""
    y: str | None = None
    """The column of positions across it."""


@app.command(sort_key=21)
def pitch(
    files: Annotated[list[str], Parameter(name="FILES")],
    /,
    *,
    replay: str | None = None,
    sprint_speed: float = 25.2,
    min_in_view: int | None = None,
    seed: int = 0,
    data: PitchData | None = None,
    tables: PlainTables | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Analyse a football match's events, tracking or both. With `--out`, write its maps, networks and replay.

    Parameters
    ----------
    files
        The files of one match in any order, or their folder: a provider's, or plain tables of coordinates.
    replay
        The match clock at which the replay starts, as in 63:10. By default, where the most is in view.
    sprint_speed
        The km/h that a sprint holds for a second.
    min_in_view
        Also measure a team's shape where only this many of its outfield players are in view.
    seed
        The seed that deals possessions into held-out folds.
    """

    def analyse() -> "Findings":
        options = asdict(data or PitchData()) | asdict(tables or PlainTables()) | asdict(layout or FileLayout())
        game = sports.pitch.read(*files, **options)
        return sports.findings.pitch(game, replay=replay, sprint_speed=sprint_speed, min_in_view=min_in_view, seed=seed)

    deliver(analyse, output)
