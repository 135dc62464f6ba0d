"""Each side's record before each match, as a table for modelling."""

from datetime import timedelta

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, quoted
from bateia.files import Source
from bateia.sports.checks import within
from bateia.sports.divisions import season_codes
from bateia.sports.formats.fixtures import read_context
from bateia.sports.matches import CONTEXT, SIDES, Matches
from bateia.sports.models.ratings import Elo, PiRatings

_RECENT_STATISTICS = ("goals", "xg", "shots", "shots_on_target", "corners")
_KEYS = ("date", "league", "season", "home", "away", "neutral")


def features(matches: Matches, *, form: int = 5, join: "Source | None" = None) -> pl.DataFrame:
    """A row per result and fixture, with what was known of each side on earlier days, and the `result` last.

    For each side: its matches, wins, draws, losses, goals and points in the season so far, in all and per game;
    its points, goals and statistics per game over its last `form` matches of any season; its days of rest; and
    its Elo and pi-ratings. What is not yet known is null. The score itself is left out, as it would give the
    result away.

    The `context` columns of `read` follow. So do those of the table `join`, matched on whichever of date, home
    and away it has: one row a day for the weather, say, or one a home side for its ground.
    """
    values = _season_records(matches) | recent_form(matches, form)[0] | side_ratings(matches)
    sides = [
        pl.Series(f"{side}_{name}", column.reshape(2, -1)[position], nan_to_null=True)
        for position, side in enumerate(SIDES)
        for name, column in values.items()
    ]
    table = matches.frame.select(_KEYS).with_columns(sides)
    context = matches.frame.select(pl.selectors.starts_with(CONTEXT).name.map(lambda name: name.removeprefix(CONTEXT)))
    if context.width:
        table = table.hstack(_new_columns(table, context, []))
    if join is not None:
        joined, keys = read_context(matches, join)
        if table.join(joined, on=keys, how="semi").is_empty():
            raise InputError(f"No row of the --join table has the {' and '.join(keys)} of a match in {matches.name}.")
        table = table.join(_new_columns(table, joined, keys), on=keys, how="left", maintain_order="left")
    return table.with_columns(matches.frame["result"]).filter(matches.frame["status"] != "void")


def side_ratings(matches: Matches) -> dict[str, Floats]:
    """Each rating for every home side, then for every away side."""
    systems = (Elo(), PiRatings()) if matches.has("goals") else (Elo(),)
    return {system.name: system.ratings(matches).T.ravel() for system in systems}


def latest_ratings(matches: Matches) -> pl.DataFrame:
    """`team, league, elo, last_played` after the last result, for the sides that played in the year before it."""
    seen = matches.last_seen("played").rename({"date": "last_played"})
    active = seen.filter(pl.col("last_played") > pl.col("last_played").max() - timedelta(365))
    tomorrow = pl.col("last_played").max() + timedelta(1)
    # Ratings are given before a match, so each side gets one more.
    extended, rows = matches.with_fixtures(
        active.select("league", date=tomorrow, home="team", away="team", neutral=True)
    )
    rated = active.select("team", "league", pl.Series("elo", Elo().ratings(extended)[rows, 0]), "last_played")
    return rated.sort("elo", "team", descending=[True, False])


def recent_form(matches: Matches, *spans: int) -> list[dict[str, Floats]]:
    """For each span, the means over that many last matches, of every home side and then every away side.

    Each ends with `rest_days`.
    """
    within(spans, 1, 10_000, "--form")
    career, days = _Past(matches, 0), np.tile(matches.schedule.days, 2).astype(np.float64)
    shown = {"form": _points(matches)}
    for statistic in filter(matches.has, _RECENT_STATISTICS):
        pair = matches.pair(statistic).T
        shown |= {f"recent_{statistic}_for": pair.ravel(), f"recent_{statistic}_against": pair[::-1].ravel()}
    rest = {"rest_days": days - career.mean(days, last=1)}
    return [{name: career.mean(values, last=span) for name, values in shown.items()} | rest for span in spans]


def _points(matches: Matches) -> Floats:
    prizes = np.array([1.0, 0, 0] if matches.two_way else [3.0, 1, 0])
    return np.append(prizes[matches.outcomes], prizes[::-1][matches.outcomes])


def _season_records(matches: Matches) -> dict[str, Floats | Ints]:
    season = _Past(matches, np.tile(season_codes(matches), 2))
    outcomes = np.append(matches.outcomes, 2 - matches.outcomes)
    games = season.end - season.first
    values: dict[str, Floats | Ints] = {"played": games}
    for name, outcome in (("wins", 0), ("draws", 1), ("losses", 2)):
        if name != "draws" or not matches.two_way:
            values[name] = season.total(outcomes == outcome).astype(np.int64)
    totals = {"points": _points(matches)}
    if matches.has("goals"):
        goals = matches.pair("goals").T
        totals |= {"goals_for": goals.ravel(), "goals_against": goals[::-1].ravel()}
        totals["goal_difference"] = totals["goals_for"] - totals["goals_against"]
    for name, each in totals.items():
        values[name] = season.total(np.nan_to_num(each)).astype(np.int64)
        values[f"{name}_per_game"] = season.mean(each)
    return values


class _Past:
    """For each side of each match, its played matches of the same period on earlier days: `order[first:end]`."""

    def __init__(self, matches: Matches, periods: Ints | int) -> None:
        days, home, away, _ = matches.schedule
        days = np.tile(days, 2)
        by_date = np.argsort(days, kind="stable")
        groups = np.append(home, away) * (np.max(periods) + 1) + periods
        # NumPy sorts narrow integers by radix.
        order = by_date[np.argsort(groups[by_date].astype(np.min_scalar_type(groups.max())), kind="stable")]
        played = np.tile(matches.played, 2)[order]
        before: Ints = np.cumsum(played) - played
        self.order = order[played]
        is_new_group = np.diff(groups[order], prepend=-1) != 0
        is_new_day = is_new_group | (np.diff(days[order], prepend=0) != 0)
        self.first, self.end = np.empty((2, len(order)), np.int64)
        self.first[order] = np.maximum.accumulate(before * is_new_group)
        self.end[order] = np.maximum.accumulate(before * is_new_day)

    def total(self, values: Floats | Ints, last: int | None = None) -> Floats:
        # Whole millionths add up exactly, so no sum feels the rounding of another team's, or of later matches.
        sums = np.zeros(len(self.order) + 1, np.int64)
        np.cumsum(np.rint(1e6 * values[self.order]).astype(np.int64), out=sums[1:])
        return np.asarray((sums[self.end] - sums[self._first(last)]) / 1e6)

    def mean(self, values: Floats, last: int | None = None) -> Floats:
        is_known = ~np.isnan(values)
        if is_known[self.order].all():
            counts: Floats | Ints = self.end - self._first(last)
        else:
            values, counts = np.where(is_known, values, 0), self.total(is_known, last)
        with np.errstate(invalid="ignore"):
            return self.total(values, last) / counts

    def _first(self, last: int | None) -> Ints:
        return self.first if last is None else np.maximum(self.first, self.end - last)


def _new_columns(table: pl.DataFrame, context: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    for name in context.columns:
        if name in (*table.columns, "result") and name not in keys:
            raise InputError(f"The context column {quoted(name)} has the name of a feature. Rename it in its file.")
    return context
