"""A league's rules: points, tie-breaks and places."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from bateia import files
from bateia.core.errors import require_choice
from bateia.core.lists import items_of
from bateia.sports.checks import within

TIE_BREAKS = ("wins", "goal-difference", "goals", "away-goals", "head-to-head")


class Rules(NamedTuple):
    name: str
    tie_breaks: Sequence[str]
    top: int
    relegated: int
    win_points: int = 3


PRESETS = {
    rules.name: rules
    for rules in (
        Rules("england", ("goal-difference", "goals", "head-to-head"), 4, 3),
        Rules("brazil", ("wins", "goal-difference", "goals", "head-to-head"), 4, 4),
        Rules("spain", ("head-to-head", "goal-difference", "goals"), 4, 3),
    )
}

# football-data's codes of leagues that rank by the matches between the tied teams first.
_HEAD_TO_HEAD_FIRST = ("SP1", "SP2", "I1", "I2", "P1", "T1", "G1")
_BRAZILIAN_CLUBS = ("corinthians", "cruzeiro", "flamengo", "fluminense", "gremio", "palmeiras", "saopaulo", "vasco")


def rules_for(
    league: str,
    teams: Collection[str],
    preset: str | None,
    tie_breaks: str | Sequence[str] | None,
    top: int | None,
    relegated: int | None,
    win_points: int,
) -> Rules:
    """A preset, by default the one that the league's name or clubs suggest, with the user's changes."""
    preset = preset or _usual_preset(league, teams)
    require_choice(preset, PRESETS, "--rules")
    usual = PRESETS[preset]
    chosen = items_of(tie_breaks)
    for name in chosen:
        require_choice(name, TIE_BREAKS, "--tie-breaks")
    # In a small league, the usual places would take in everyone.
    most = max(1, len(teams) // 4)
    top = min(usual.top, most) if top is None else top
    relegated = min(usual.relegated, most) if relegated is None else relegated
    within(top, 1, len(teams), "--top")
    within(relegated, 0, len(teams), "--relegated")
    within(win_points, 2, 10, "--win-points")
    return Rules(preset, tuple(chosen or usual.tie_breaks), top, relegated, win_points)


def _usual_preset(league: str, teams: Collection[str]) -> str:
    clubs = sum(files.folded(team).startswith(_BRAZILIAN_CLUBS) for team in teams)
    if clubs >= 2 or any(word in files.folded(league) for word in ("brazil", "brasil")):
        return "brazil"
    return "spain" if league in _HEAD_TO_HEAD_FIRST else "england"
