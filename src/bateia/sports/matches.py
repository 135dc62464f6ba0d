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
# Far enough inside Python's calendar for any sum of days.
FIRST_DAY, LAST_DAY = ((day - _EPOCH).days for day in (date(1000, 1, 1), date(9000, 12, 31)))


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
        The `separator`, `sheet`, `decimal` and `totals` that the user gave, which hold for such a file too.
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
        _, home, away, _ = self.schedule
        leagues = codes(self.frame["league"])
        # Each team links its leagues to one of them. A pool takes the least number that its links lead to.
        anchors = np.zeros(len(self.teams), np.int64)
        anchors[home], anchors[away] = leagues, leagues
        ones, others = np.tile(leagues, 2), anchors[np.append(home, away)]
        labels = np.arange(leagues.max() + 1)
        while (is_apart := ones != others).any():
            ones, others = ones[is_apart], others[is_apart]
            np.minimum.at(labels, np.maximum(ones, others), np.minimum(ones, others))
            while (labels[labels] != labels).any():
                labels = labels[labels]
            ones, others = labels[ones], labels[others]
        return rows_by_code(labels[leagues])

    def has(self, statistic: str) -> bool:
        column = self.frame.get_column(f"home_{statistic}", default=None)
        return column is not None and column.count() > 0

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

    def last_seen(self, status: str | None = None) -> pl.DataFrame:
        """`team, league, date` of each side's last match, or its last of that status."""
        frame = self.frame[["date", "league", "status", *SIDES]]
        frame = frame.filter(status=status) if status else frame
        seen = pl.concat(frame.select(pl.col(side).alias("team"), "league", "date") for side in SIDES)
        return seen.sort("date", maintain_order=True).unique("team", keep="last", maintain_order=True)

    def with_fixtures(self, fixtures: pl.DataFrame) -> tuple["Matches", Ints]:
        """These matches with more that have no result, and the rows at which the new ones stand."""
        added = fixtures.with_columns(status=pl.lit("fixture")).with_row_index("added")
        frame = pl.concat([self.frame, added], how="diagonal_relaxed").sort(ORDER, maintain_order=True)
        rows = frame["added"].arg_sort(nulls_last=True).head(fixtures.height).to_numpy().astype(np.int64)
        return replace(self, frame=frame.drop("added")), rows


def codes(names: pl.Series) -> Ints:
    """Each name's position among the distinct ones, in order of name."""
    return names.cast(pl.Enum(names.unique().sort())).to_physical().to_numpy().astype(np.int64)


def rows_by_code(numbers: Ints) -> list[Ints]:
    """The rising rows of each number that occurs, from the least number."""
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)


def day_number(day: Day, option: str) -> int:
    """A date that a user gave, as days since 1970. With slashes it is day first, as in match files."""
    number = files.parse_moment(day, option, "dmy").dt.date().to_physical().item()
    if number is None or not FIRST_DAY <= number <= LAST_DAY:
        raise InputError(
            f"{option} cannot be {quoted(day)}. Give a date such as 2024-01-31, from the year 1000 to 9000."
        )
    return int(number)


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
