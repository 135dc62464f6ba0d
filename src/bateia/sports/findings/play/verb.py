"""Everything that a match's files allow, as one result."""

import polars as pl

from bateia.core.errors import InputError, require_seed
from bateia.report import Findings, Listing
from bateia.sports.findings.wording import rounded_frame
from bateia.sports.pitch import Game
from bateia.sports.pitch.movement import SPRINT_KMH


def pitch(
    game: Game,
    *,
    replay: str | None = None,
    sprint_speed: float = SPRINT_KMH,
    min_in_view: int | None = None,
    seed: int = 0,
) -> Findings:
    """A report on a match's events, its tracking, or both. The main table has a row for each player.

    `replay` is the time on the match clock, such as `"63:10"`, at which the replay starts.
    """
    require_seed(seed)
    parts = []
    if game.events:
        from bateia.sports.findings.play import on_ball

        parts += on_ball.parts(game.events, seed)
    if game.tracking:
        from bateia.sports.findings.play import off_ball

        parts += off_ball.parts(game.tracking, game.events, replay, sprint_speed, min_in_view)
    elif replay is not None:
        raise InputError("--replay needs tracking data, and the files hold only events.")
    players = _joined([part.tables["players"] for part in parts if "players" in part.tables])
    teams = next(data.teams for data in (game.events, game.tracking) if data)
    tables = {name: table for part in parts for name, table in part.tables.items() if name != "players"}
    figures = {name: value for part in parts for name, value in part.figures.items()}
    sections = [section for part in parts for section in part.sections]
    return Findings(
        title=f"On the pitch: {' v '.join(teams)}",
        sentences=[sentence for part in parts for sentence in part.sentences],
        tables={"players": players, **tables},
        figures={**dict(zip(("first_team", "second_team"), teams, strict=False)), **figures},
        highlights={label: value for part in parts for label, value in part.highlights.items()},
        sections=[*sections, Listing("Players", "", rounded_frame(players, 2))],
        assumptions=[*(note for part in parts for note in part.assumptions), *game.notes],
    )


def _joined(tables: list[pl.DataFrame]) -> pl.DataFrame:
    if len(tables) == 1:
        return tables[0]
    return tables[0].join(tables[1], on=["team", "player"], how="full", coalesce=True, maintain_order="left_right")
