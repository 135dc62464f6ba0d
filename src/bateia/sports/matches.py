"""The checked set of matches that every analysis takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.words import counted, listed

Day: TypeAlias = str | date

RESULTS = ("H", "D", "A")
SIDES = ("home", "away")
COUNTS = ("corners", "shots", "shots_on_target", "fouls", "yellow_cards", "red_cards")
CONTEXT = "context:"
ORDER = ("date", "league", "home", "away")

_EPOCH = date(1970, 1, 1)


class Schedule(NamedTuple):
    """Who met whom and when, by rising day, as kernels take it."""

    days: Ints
    home: Ints
    away: Ints
    venue: Floats
    """1 where the home side is at home, 0 at a neutral venue."""

    def take(self, rows: Ints | Bools) -> "Schedule":
        return Schedule(self.days[rows], self.home[rows], self.away[rows], self.venue[rows])


@dataclass(frozen=True, repr=False, eq=False)
class Matches:
    """Results and fixtures in order of date, as `sports.read` returns them.

    Attributes
    ----------
    frame
        `date, league, season, home, away, neutral, home_goals, away_goals, result, status`, then statistics
        such as `home_corners`, prices such as `odds:Pinnacle closing:home`, and `context:` columns. `result` is
        H, D or A, and `status` is `played`, `fixture` or `void`.
    two_way
        Whether the file names winners and losers, so that there are no draws.
    cleaning
        How many rows were read, kept and left out, by cause.
    spellings
        The name under which each other spelling of a team is held.
    named_columns
        The columns that the user named, by role. A file of fixtures may use the same names.
    date_order
        How to read the dates of such a file where they leave the order of day and month open.
    layout
        The `separator`, `sheet` and `decimal` that the user gave, which hold for such a file too.
    """

    frame: pl.DataFrame
    name: str = "matches"
    two_way: bool = False
    cleaning: Mapping[str, int] = field(default_factory=dict)
    spellings: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    named_columns: Mapping[str, str] = field(default_factory=dict)
    date_order: Literal["dmy", "mdy"] = "dmy"
    layout: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.frame.height

    def __repr__(self) -> str:
        sizes = f"{counted(len(self), 'match', 'matches')} of {counted(len(self.teams), 'side')}"
        return f"<Matches: {sizes}, {self.frame['date'][0]} to {self.frame['date'][-1]}>"

    @cached_property
    def teams(self) -> list[str]:
        return pl.concat([self.frame["home"], self.frame["away"]]).unique().sort().to_list()

    @cached_property
    def schedule(self) -> Schedule:
        home, away = (self.frame[side].cast(pl.Enum(self.teams)).to_physical() for side in SIDES)
        days, home_ids, away_ids = (c.to_numpy().astype(np.int64) for c in (self.frame["date"], home, away))
        return Schedule(days, home_ids, away_ids, (~self.frame["neutral"]).to_numpy().astype(np.float64))

    @cached_property
    def outcomes(self) -> Ints:
        """0, 1 or 2 for a home win, a draw or an away win; -1 without a result."""
        return self.frame["result"].cast(pl.Enum(RESULTS)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy().copy()

    @cached_property
    def played(self) -> Bools:
        return np.asarray(self.outcomes >= 0)

    @cached_property
    def pools(self) -> list[Ints]:
        """The rows of each set of leagues that share teams. Ratings can be compared only within a pool."""
        if self.frame["league"].n_unique() == 1:
            return [np.arange(len(self))]
        leagues = self.frame["league"].rank("dense").to_numpy()
        labels = np.arange(len(self.teams))
        for league in np.unique(leagues):
            rows = leagues == league
            joined = np.unique(labels[np.append(self.schedule.home[rows], self.schedule.away[rows])])
            labels[np.isin(labels, joined)] = joined[0]
        of_row = labels[self.schedule.home]
        return [np.flatnonzero(of_row == label) for label in np.unique(of_row)]

    def has(self, statistic: str) -> bool:
        return f"home_{statistic}" in self.frame.columns and self.frame[f"home_{statistic}"].count() > 0

    def pair(self, statistic: str) -> Floats:
        """A statistic such as `goals`, in a home and an away column. Both are NaN where either is unknown."""
        if not self.has(statistic):
            return np.full((len(self), 2), np.nan)
        values = np.column_stack([self.frame[f"{side}_{statistic}"].cast(pl.Float64).to_numpy() for side in SIDES])
        values[np.isnan(values[:, 0] + values[:, 1]) | ~self.played] = np.nan
        return values

    def team(self, name: str, where: str, *, allow_new: bool | None = None) -> str:
        """The team that a user means by `name`, whatever its case, accents and punctuation.

        `allow_new` is None where a team without a record would make no sense.
        """
        found = self._by_spelling.get(name) or self._by_spelling.get(files.folded(name) or name)
        if found is None and not allow_new:
            alike = [team for team in self.teams if _share_a_word(name, team)]
            hint = f" Names like it: {listed(alike[:5])}." if alike else ""
            new = "" if allow_new is None else " For a team with no record yet, give --allow-new."
            raise InputError(f"{where}: no team is called {quoted(name)}.{suggest(name, self.teams) or hint}{new}")
        return found or name

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        exact = dict(self.spellings) | {team: team for team in self.teams}
        return {files.folded(name): team for name, team in exact.items()} | exact

    def with_fixtures(self, fixtures: pl.DataFrame) -> tuple["Matches", Ints]:
        """These matches with more that have no result, and the rows at which the new ones stand."""
        added = fixtures.with_columns(status=pl.lit("fixture")).with_row_index("added")
        frame = pl.concat([self.frame, added], how="diagonal_relaxed").sort(ORDER, maintain_order=True)
        rows = frame["added"].arg_sort(nulls_last=True).head(fixtures.height).to_numpy().astype(np.int64)
        return replace(self, frame=frame.drop("added")), rows


def day_number(day: Day, option: str) -> int:
    """A date that a user gave, as days since 1970. With slashes it is day first, as in match files."""
    return int(files.parse_moment(day, option, "dmy").dt.date().to_physical().item())


def as_date(day: int) -> date:
    return _EPOCH + timedelta(days=int(day))


def day_bounds(days: Ints) -> Ints:
    """The first row of each day, then the number of rows."""
    return np.flatnonzero(np.diff(days, prepend=-np.inf, append=np.inf))


def earlier_totals(days: Ints, values: Floats) -> Floats:
    """For each row, the sum of `values` over the rows of earlier days. NaN counts as nothing."""
    totals = np.cumsum(np.nan_to_num(values), axis=0)
    return np.asarray(np.concatenate([np.zeros_like(totals[:1]), totals])[np.searchsorted(days, days)])


def first_few(names: Sequence[str], most: int) -> list[str]:
    """Names for a sentence, with a count in place of those past `most`."""
    return [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)


def _share_a_word(name: str, team: str) -> bool:
    return any(len(word) > 3 and word in files.folded(team) for word in map(files.folded, name.split()))
