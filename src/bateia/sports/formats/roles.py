"""Which column of a results file holds what."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from bateia import files
from bateia.core.errors import InputError
from bateia.core.lists import items_of
from bateia.files import Table
from bateia.sports.bookmakers import BOOKMAKERS, CLOSING, NAMED, odds_column


class Columns(TypedDict, total=False):
    """Columns by name or by position from 1. Each is found by its usual names when it is absent or None."""

    date: str | int | None
    home: str | int | None
    away: str | int | None
    home_score: str | int | None
    away_score: str | int | None
    score: str | int | None
    winner: str | int | None
    loser: str | int | None
    neutral_column: str | int | None
    season_column: str | int | None
    league_column: str | int | None
    home_xg: str | int | None
    away_xg: str | int | None
    odds: str | Sequence[str | int] | None
    closing_odds: str | Sequence[str | int] | None


_SINGLE = {
    "date": "date data matchdate gamedate tourneydate datetime kickoff datajogo datadojogo dia",
    "home": "hometeam home mandante timc timemandante timecasa timedacasa casa teamhome team1 player1",
    "away": "awayteam away visitante timv timevisitante timefora fora teamaway visitor team2 player2",
    "home_score": "fthg hg homescore homegoals homegoal homepoints homepts mandanteplacar golc golsmandante "
    "placarmandante golscasa goalshome scorehome score1",
    "away_score": "ftag ag awayscore awaygoals awaygoal awaypoints awaypts visitanteplacar golv golsvisitante "
    "placarvisitante golsfora goalsaway scoreaway score2",
    "score": "score ft placar fulltime",
    "result": "ftr res result resultado",
    "winner": "winnername winner vencedor",
    "loser": "losername loser perdedor",
    "neutral_column": "neutral neutralvenue neutro camponeutro",
    "season_column": "season temporada camp",
    "league_column": "div league division liga",
    "round": "round",
    "comment": "comment",
}
# A statistic's names, where {side} is home or away, {s} is h or a, and {lado} and {n} likewise.
_STATISTICS = {
    "xg": "{side}xg xg{side} {s}xg xg{s} xg{n} {side}expectedgoals xg{lado} {lado}xg",
    "half_time": "ht{s}g {side}halftime",
    "shots": "{s}s {side}shots chutes{lado}",
    "shots_on_target": "{s}st {side}shotsontarget",
    "corners": "{s}c {side}corners escanteios{lado} {lado}escanteios",
    "fouls": "{s}f {side}fouls faltas{lado}",
    "yellow_cards": "{s}y {side}yellowcards",
    "red_cards": "{s}r {side}redcards",
}
_WORDS = (
    {"side": "home", "s": "h", "lado": "mandante", "n": "1"},
    {"side": "away", "s": "a", "lado": "visitante", "n": "2"},
)
_ALIASES = {role: names.split() for role, names in _SINGLE.items()} | {
    f"{words['side']}_{statistic}": names.format(**words).split()
    for statistic, names in _STATISTICS.items()
    for words in _WORDS
}
_PLAIN_ODDS = (
    ("oddshome", "oddsdraw", "oddsaway"),
    ("homeodds", "drawodds", "awayodds"),
    ("oddhome", "odddraw", "oddaway"),
    ("oddsh", "oddsd", "oddsa"),
    ("odds1", "oddsx", "odds2"),
    ("oddmandante", "oddempate", "oddvisitante"),
)
_OUTCOMES = {2: ("home", "away"), 3: ("home", "draw", "away")}
_CODES = {code.casefold(): book for code, book in BOOKMAKERS.items()}
STATISTICS = tuple(_STATISTICS)


def find_roles(table: Table, given: Mapping[str, Any]) -> dict[str, str]:
    """The column of each role that the file fills. It has `winner` and `loser`, or `home` and `away`."""
    named = {role: table.column(given[role], _option(role)) for role in _ALIASES if given.get(role) is not None}
    free = {files.folded(name): name for name in reversed(table.frame.columns) if name not in named.values()}
    found = {role: next((free[name] for name in names if name in free), None) for role, names in _ALIASES.items()}
    roles = {role: column for role, column in found.items() if column} | named
    by_winner = "loser" in named or ("home" not in roles and ("winner" in named or "loser" in roles))
    sides, others = (("winner", "loser"), ("home", "away")) if by_winner else (("home", "away"), ("loser",))
    if missing := [role for role in ("date", *sides) if role not in roles]:
        raise InputError(
            f"{table.origin.name} has no column with a usual name for {_option(missing[0])}. "
            f"{table.describe_columns()} Give {_option(missing[0])} its name or position."
        )
    if roles[sides[0]] == roles[sides[1]]:
        raise InputError(f"--{sides[0]} and --{sides[1]} name the same column of {table.origin.name}.")
    for one, other in (("home_score", "away_score"), ("home_xg", "away_xg")):
        if (one in roles) != (other in roles):
            lacking = other if one in roles else one
            raise InputError(f"{table.origin.name} lacks a column for {_option(lacking)}. {table.describe_columns()}")
    overruled = ("home_score", "away_score") if "score" in named and "home_score" not in named else ()
    return {role: column for role, column in roles.items() if role not in (*others, *overruled)}


def usual_column(table: Table, role: str) -> str | None:
    return table.find(_ALIASES[role])


def find_odds(table: Table, given: Mapping[str, Any], *, by_winner: bool) -> dict[str, str]:
    """The file's column for each column of prices. In a winner/loser file, `home` stands for the winner."""
    columns = {name.casefold(): name for name in reversed(table.frame.columns)}
    found: dict[str, str] = {}

    def add(source: str, outcomes: Sequence[str], names: Sequence[str | None]) -> None:
        if all(names):
            found.update({odds_column(source, o): str(name) for o, name in zip(outcomes, names, strict=True)})

    endings = ("w", "l") if by_winner else ("h", "d", "a")
    for outcomes, suffixes in ((_OUTCOMES[len(endings)], endings), (("over", "under"), (">2.5", "<2.5"))):
        for code in [name.removesuffix(suffixes[0]) for name in columns if name.endswith(suffixes[0])]:
            if source := _source(code, columns[code + suffixes[0]][: len(code)], known_only=by_winner):
                add(source, outcomes, [columns.get(code + suffix) for suffix in suffixes])
    plain = {files.folded(name): name for name in columns.values() if "odd" in name.casefold()}
    for home, draw, away in _PLAIN_ODDS:
        names = [home, draw, away] if draw in plain else [home, away]
        add(NAMED, _OUTCOMES[len(names)], [plain.get(name) for name in names])
    for role, source in (("odds", NAMED), ("closing_odds", NAMED + CLOSING)):
        if wanted := given.get(role):
            parts = items_of(wanted, whole=table.frame.columns)
            if len(parts) not in _OUTCOMES:
                raise InputError(f"{_option(role)} takes the columns for home, draw and away, or for two sides.")
            add(source, _OUTCOMES[len(parts)], [table.column(part, _option(role)) for part in parts])
    return found


def _source(code: str, spelt: str, *, known_only: bool) -> str | None:
    if code in _CODES:
        return _CODES[code]
    if code.endswith("c") and code[:-1] in _CODES:
        return _CODES[code[:-1]] + CLOSING
    # A bookmaker that football-data adds later. Its prefixes are capitals, unlike `ProbH` or `form_h`.
    if known_only or not re.fullmatch(r"[A-Z0-9]{2,5}", spelt):
        return None
    return spelt[:-1] + CLOSING if len(spelt) > 2 and spelt.endswith("C") else spelt


def _option(role: str) -> str:
    return "--" + role.replace("_", "-")
