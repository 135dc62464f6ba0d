"""What plain tables of events and of tracking share: the roles of columns, times, teams and positions."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from bateia import files
from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.files import Table
from bateia.sports.pitch.ground import KICK_OFFS, MOST_HOURS, Pitch, usual_pitch

Column = str | int

YES = "true t 1 yes y verdadeiro sim"
NO = "false f 0 no n falso nao"

_NOT_MISSING = "^(#[0-9]+|Na[nt]?|ND)$"  # Shirt numbers, and names.
_ALIASES = {
    "match": "match_id game_id match game partida jogo",
    "period": "period period_id half match_period período etapa",
    "time": "time time_s time_seconds timestamp event_sec t elapsed tempo datetime",
    "minute": "minute minutes min minuto",
    "second": "second seconds sec segundo segundos",
    "frame": "frame frame_id frame_number quadro",
    "team": "team team_name team_id side club equipe equipa clube",
    "player": "player player_name player_id name jersey jersey_number number track_id jogador atleta",
    "type": "type type_name event_type event event_name action databallpy_event tipo evento ação",
    "result": "result result_name outcome outcome_name outcome_type is_successful success resultado",
    "pass_result": "pass_outcome pass_outcome_name",
    "shot_result": "shot_outcome shot_outcome_name is_goal",
    "own_goal": "own_goal is_own_goal goal_own",
    "qualifiers": "qualifiers",
    "order": "index",
    "x": "x start_x x_start location_x pos_x coordinates_x x_m x1",
    "y": "y start_y y_start location_y pos_y coordinates_y y_m y1",
    "z": "z",
    "end_x": "end_x x_end to_x end_coordinates_x pass_end_x pass_end_location_x x_final x2",
    "end_y": "end_y y_end to_y end_coordinates_y pass_end_y pass_end_location_y y_final y2",
    "receiver": "receiver recipient receiver_name receiver_player_id pass_recipient pass_recipient_name "
    "receptor recebedor",
    "xg": "xg expected_goals shot_statsbomb_xg",
    "in_play": "in_play ball_status ball_state",
}
_CLOCK = r"^(?:0 days )?(?:([0-9]+):)?([0-9]+):([0-9]{2}(?:[.,][0-9]+)?)$"
# Columns whose cells are whole positions, as in "[61.0, 40.1]", and the roles that they fill.
_POINTS = {"location": "", "pass_end_location": "end_"}
_POINT = r"^[\[(] *([^ ,]+)[ ,]+([^ ,\])]+)[^\])]*[\])]$"
_ORDINALS = {"first": "1", "second": "2", "primeir": "1", "segund": "2"}
_NO_PLAY = 0
# Opta numbers the time after a match 14, and that before it 16.
_BREAK = r"(?i)(-[0-9]+|0|14|16)([.,]0+)?|(pre|post).?(match|game)|half.?time"
_INTERVAL_SECONDS = 20 * 60  # Added time, and a break that the clock may have run through.
_HOME = ("home", "hometeam", "h", "casa", "mandante")
_OPTIONS = ("time", "period", "team", "player", "type", "result", "x", "y")


@dataclass(frozen=True)
class Settings:
    """What a user has said about plain tables."""

    columns: Mapping[str, Column] = field(default_factory=dict)
    match: str | None = None
    units: str | None = None
    pitch: Pitch | None = None
    rate: float | None = None
    turn: bool = True


class Names(NamedTuple):
    """A column as its distinct values, and the place among them of each row's."""

    distinct: pl.Series
    rows: pl.Series

    def mapped(self, meaning: Callable[[str], object], dtype: type[pl.DataType]) -> pl.Series:
        return pl.Series([None if name is None else meaning(name) for name in self.distinct], dtype=dtype).gather(
            self.rows
        )


class Sheet:
    """One match's rows of a table, with the columns found for each role."""

    def __init__(self, table: Table, settings: Settings) -> None:
        self.settings, self.notes, self.name = settings, table.origin.notes, table.origin.name
        table = _with_points_split(table)
        given = {role: table.column(column, f"--{role}") for role, column in settings.columns.items()}
        found = {role: table.find(aliases.split()) for role, aliases in _ALIASES.items()}
        self.roles = {role: name for role, name in found.items() if name and name not in given.values()} | given
        self._mind_portuguese(table, given)
        self.table = self._of_one_match(table)
        self.pitch = settings.pitch or usual_pitch(self.notes)

    def _mind_portuguese(self, table: Table, given: Mapping[str, str]) -> None:
        """There, "time" is the team, and "tempo" is the time or else the half."""
        roles, (time, tempo, minute) = self.roles, (table.find([name]) for name in ("time", "tempo", "minuto"))
        if "team" not in roles and time and time not in given.values() and (tempo or minute):
            roles["team"] = time
        if "time" not in given and time in (None, roles.get("team")) and roles.get("time") in (time, tempo):
            roles.pop("time", None)
            if tempo and tempo not in given.values():
                is_half = "minute" in roles and all(map(_period_of, table.text(tempo).drop_nulls().unique()))
                roles.setdefault("period" if is_half else "time", tempo)

    def _of_one_match(self, table: Table) -> Table:
        wanted = self.settings.match
        if "match" not in self.roles:
            if wanted is not None:
                raise InputError(f"{self.name} has no column of matches for --match. {table.describe_columns()}")
            return table
        ids = table.text(self.roles["match"])
        known = ids.drop_nulls().unique(maintain_order=True).to_list()
        if wanted is None and len(known) < 2:
            return table
        if wanted not in known:
            some = ", ".join(map(quoted, known[:5])) + (" and more" if len(known) > 5 else "")
            raise InputError(f"{self.name} holds the matches {some}. Choose one with --match.")
        return table.filter(ids == wanted)

    def keep(self, rows: pl.Series, others: str) -> None:
        """Leave out the other rows, and count them."""
        if not rows.all():
            self.notes.append(f"Left out: {counted(int((~rows).sum()), 'row')} {others}.")
            self.table = self.table.filter(rows)

    def need(self, role: str) -> str:
        if role not in self.roles:
            mend = f" Name it with --{role}." if role in _OPTIONS else ""
            raise InputError(f"{self.name} has no column for {role}. {self.table.describe_columns()}{mend}")
        return self.roles[role]

    def names(self, role: str) -> Names:
        """A column of names, all empty if the table lacks it. Marks such as n/a are empty too."""
        text = self.table.text(self.roles[role]) if role in self.roles else self._blank(pl.String)
        distinct = text.drop_nulls().unique(maintain_order=True)
        rows = text.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32).fill_null(len(distinct))
        missing = distinct.str.contains(files.MISSING) & ~distinct.str.contains(_NOT_MISSING)
        if distinct.filter(~missing).str.contains("^[A-Z]{2,3}$").all() and not missing.all():
            missing &= distinct != "NA"  # Among initials.
        distinct = distinct.str.replace(r"^([0-9]+)[.,]0+$", "$1")  # As pandas writes numbers in a column with gaps.
        return Names(distinct.set(missing, None).extend_constant(None, 1), rows)

    def text(self, role: str) -> pl.Series:
        distinct, rows = self.names(role)
        return distinct.gather(rows)

    def words(self, role: str) -> pl.Series:
        """A column of keywords, without their case, accents and punctuation."""
        return self.names(role).mapped(files.folded, pl.String)

    def flags(self, role: str, true: str = "", false: str = "") -> pl.Series:
        """A column of yes and no, which may also be spelled as `true` and `false` list."""
        meanings = dict.fromkeys(f"{YES} {true}".split(), True) | dict.fromkeys(f"{NO} {false}".split(), False)
        names = self.names(role)
        flags = names.mapped(lambda name: meanings.get(files.folded(name)), pl.Boolean)
        if role in self.roles:
            unknown = flags.is_null() & names.distinct.is_not_null().gather(names.rows)
            self.table.reject(unknown, self.roles[role], "is neither true nor false.")
        return flags

    def numbers(self, role: str) -> pl.Series:
        return files.numbers(self.table, self.roles[role]) if role in self.roles else self._blank(pl.Float64)

    def pair(self, x_column: str, y_column: str) -> tuple[pl.Series, pl.Series]:
        x, y = (files.numbers(self.table, column) for column in (x_column, y_column))
        for lacking, other, column in ((y, x, y_column), (x, y, x_column)):
            bad = lacking.is_null() & other.is_not_null()
            self.table.reject(bad, column, "leaves a position with one coordinate. The row may be cut short.")
        return x, y

    def moments(self) -> pl.DataFrame:
        """The `period`, and the `time` in seconds into it. Rows outside the periods are left out of the table."""
        period = self._blank(pl.Int64).fill_null(1)
        if "period" in self.roles:
            period = self.names("period").mapped(_period_of, pl.Int64)
            # A table that counts its halves from 0 has no second period.
            bad = period.is_null() if 2 in period else period.is_null() | (self.text("period") == "0")
            bad |= (period == _NO_PLAY).all()
            self.table.reject(bad, self.roles["period"], "is not the number of a period, such as 1.")
            self.keep(period != _NO_PLAY, "outside the periods of play")
            period = period.filter(period != _NO_PLAY)
        else:
            self.notes.append("There is no column of periods, so the teams never change ends. See --period.")
        seconds, column, counts_from_kick_off = self._seconds()
        self.table.reject(seconds.is_null(), column, "is not a time.")
        first = pl.col("time").min().over("period")
        kick_off = pl.col("period").replace_strict(KICK_OFFS, default=0)
        # A match clock runs on from one period to the next.
        zero = pl.when(first >= kick_off).then(kick_off).otherwise(0) if counts_from_kick_off else first
        moments = pl.DataFrame({"period": period, "time": seconds}).with_columns((pl.col("time") - zero).round(4))
        problem = "is hours into its period. Times are in seconds; for a column of frames, give --rate."
        self.table.reject(moments["time"].abs() > MOST_HOURS * 3600, column, problem)
        return moments

    def _seconds(self) -> tuple[pl.Series, str, bool]:
        roles, rate = self.roles, self.settings.rate
        if rate and "frame" in roles:
            return self.numbers("frame") / rate, roles["frame"], False
        is_dated = "time" in roles and files.looks_like_dates(self.table.frame[roles["time"]])
        if "time" not in roles and "minute" in roles:
            return self.numbers("minute") * 60 + self.numbers("second").fill_null(0), roles["minute"], True
        if "time" not in roles and "second" not in roles and "frame" in roles:
            raise InputError(f"{self.name} has frames but no times. Give the frames in a second with --rate.")
        column = roles["second"] if "time" not in roles and "second" in roles else self.need("time")
        if is_dated:
            return files.dates(self.table, column, usual_order="dmy").dt.epoch("us") / 1e6, column, False
        values = self.table.frame[column]
        if values.dtype.is_numeric() or not self.table.text(column).str.contains(":", literal=True).any():
            if values.dtype == pl.Duration:
                return self.table.text(column).cast(pl.Float64), column, True
            seconds = files.numbers(self.table, column)
            return seconds, column, not (seconds > 1e9).all()
        parts = self.table.text(column).str.extract_groups(_CLOCK).struct.unnest()
        hours, minutes, seconds = (part.str.replace(",", ".").cast(pl.Float64) for part in parts)
        # With hours from 3 on, it is the time of day.
        return 3600 * hours.fill_null(0) + 60 * minutes + seconds, column, not (hours.fill_null(0) >= 3).all()

    def reject_change_of_ends(self, time: pl.Series, attacks_left: Callable[[pl.Series], object]) -> None:
        """Without periods, the halves of a whole match would be laid over each other.

        `attacks_left` tells who does so in the rows that it is given.
        """
        early, late = time < KICK_OFFS[2], time > KICK_OFFS[2] + _INTERVAL_SECONDS
        if "period" not in self.roles and early.any() and late.any() and attacks_left(early) != attacks_left(late):
            raise InputError(
                f"The teams in {self.name} change ends, but it has no column of periods. "
                "Add one, or name it with --period. If they do not, give --direction right."
            )

    def teams(self, names: pl.Series) -> list[str]:
        """The home team first, or else the first to appear."""
        teams = names.drop_nulls().unique(maintain_order=True).to_list()
        if not 0 < len(teams) <= 2:
            some = listed(list(map(quoted, teams[:5]))) or "none"
            raise InputError(f"{self.name} must hold one match, but its teams are {some}. See --team and --match.")
        return sorted(teams, key=lambda team: files.folded(team) not in _HOME)

    def _blank(self, dtype: type[pl.DataType]) -> pl.Series:
        return pl.repeat(None, self.table.frame.height, dtype=dtype, eager=True)


def _period_of(name: str) -> int | None:
    """From names such as 2, 2H, SecondHalf, E1 and 1º tempo."""
    if re.fullmatch(_BREAK, name):
        return _NO_PLAY
    word = files.folded(re.sub(r"[.,]0+$", "", name))
    if re.search("shootout|penalt|^p(so)?$", word):
        return max(KICK_OFFS) + 1
    digits = re.findall("[0-9]+", word) or [digit for ordinal, digit in _ORDINALS.items() if ordinal in word]
    if len(digits) != 1 or len(digits[0]) != 1:
        return None
    is_extra = digits[0] in "12" and re.search("extra|overtime|prorrog|prolong|^(et?|ot)[12]|^[12](et?|ot)$", word)
    return int(digits[0]) + (2 if is_extra else 0)


def _with_points_split(table: Table) -> Table:
    frame = table.frame
    for alias, role in _POINTS.items():
        if (column := table.find([alias])) and not table.find(_ALIASES[f"{role}x"].split()):
            cells = frame[column]
            if cells.dtype == pl.List:
                cells = "[" + cells.cast(pl.List(pl.String)).list.join(", ") + "]"
            if cells.dtype != pl.String or not cells.str.contains(_POINT).any():
                continue
            table.reject(~cells.str.contains(_POINT), column, "is not a position such as [61.0, 40.1].")
            x, y = cells.str.extract_groups(_POINT).struct.unnest()
            frame = frame.with_columns(x.alias(f"{alias}_x"), y.alias(f"{alias}_y"))
    return Table(frame, table.lines, table.origin)
