"""Each side's record before each match, as a table for modelling."""

from datetime import timedelta

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, quoted
from bateia.files import Source
from bateia.sports.checks import within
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
    values = side_features(matches, form)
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


def side_features(matches: Matches, form: int) -> dict[str, Floats | Ints]:
    """Each feature for every home side, then for every away side."""
    within(form, 1, 10_000, "--form")
    values = _records(matches, form)
    values["elo"] = Elo().ratings(matches).T.ravel()
    if matches.has("goals"):
        values["pi"] = PiRatings().ratings(matches).T.ravel()
    return values


def latest_ratings(matches: Matches) -> pl.DataFrame:
    """`team, league, elo, last_played` after the last result, for the sides that played in the year before it."""
    played = matches.frame.filter(status="played")
    seen = pl.concat(played.select(team=side, league="league", last_played="date") for side in SIDES).sort(
        "last_played"
    )
    active = seen.unique("team", keep="last").filter(
        pl.col("last_played") > pl.col("last_played").max() - timedelta(365)
    )
    tomorrow = pl.col("last_played").max() + timedelta(1)
    # Ratings are given before a match, so each side gets one more.
    extended, rows = matches.with_fixtures(
        active.select("league", date=tomorrow, home="team", away="team", neutral=True)
    )
    rated = active.select("team", "league", pl.Series("elo", Elo().ratings(extended)[rows, 0]), "last_played")
    return rated.sort("elo", "team", descending=[True, False])


def _records(matches: Matches, form: int) -> dict[str, Floats | Ints]:
    days, teams = np.tile(matches.schedule.days, 2), np.append(matches.schedule.home, matches.schedule.away)
    seasons = np.tile(matches.frame.select(pl.struct("league", "season").rank("dense")).to_series().to_numpy(), 2)
    played = np.tile(matches.played, 2)
    outcomes = np.append(matches.outcomes, 2 - matches.outcomes)
    points = np.choose(outcomes.clip(0, 2), [1, 0, 0] if matches.two_way else [3, 1, 0]).astype(np.float64)
    season = _Past(teams * (int(seasons.max()) + 1) + seasons, days, played)
    career = _Past(teams, days, played)
    games = season.end - season.first
    values: dict[str, Floats | Ints] = {"played": games}
    for name, outcome in (("wins", 0), ("draws", 1), ("losses", 2)):
        if name != "draws" or not matches.two_way:
            values[name] = season.total(outcomes == outcome).astype(np.int64)
    totals = {"points": points}
    if matches.has("goals"):
        goals = matches.pair("goals").T
        totals |= {"goals_for": goals.ravel(), "goals_against": goals[::-1].ravel()}
        totals["goal_difference"] = totals["goals_for"] - totals["goals_against"]
    for name, each in totals.items():
        values[name] = season.total(each).astype(np.int64)
        values[f"{name}_per_game"] = season.mean(each)
    values["form"] = career.mean(points, last=form)
    for statistic in filter(matches.has, _RECENT_STATISTICS):
        pair = matches.pair(statistic).T
        values[f"recent_{statistic}_for"] = career.mean(pair.ravel(), last=form)
        values[f"recent_{statistic}_against"] = career.mean(pair[::-1].ravel(), last=form)
    values["rest_days"] = days - career.mean(days.astype(np.float64), last=1)
    return values


class _Past:
    """For each appearance, the played appearances of its group on earlier days: `order[first:end]`."""

    def __init__(self, groups: Ints, days: Ints, played: Ints) -> None:
        span = int(days.max() - days.min()) + 1
        keys = groups.astype(np.int64) * span + (days - days.min())
        order = np.argsort(keys, kind="stable")
        self.order = order[played[order]]
        self.first, self.end = np.empty((2, len(keys)), np.int64)
        self.first[order] = np.searchsorted(keys[self.order], keys[order] // span * span)
        self.end[order] = np.searchsorted(keys[self.order], keys[order])

    def total(self, values: Floats | Ints, last: int | None = None) -> Floats:
        # Whole millionths add up exactly, so no sum feels the rounding of another team's, or of later matches.
        sums = np.append(0, np.cumsum(np.rint(1e6 * np.nan_to_num(values[self.order])).astype(np.int64)))
        first = self.first if last is None else np.maximum(self.first, self.end - last)
        return np.asarray((sums[self.end] - sums[first]) / 1e6)

    def mean(self, values: Floats, last: int | None = None) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.total(values, last) / self.total(~np.isnan(values), last)


def _new_columns(table: pl.DataFrame, context: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    for name in context.columns:
        if name in (*table.columns, "result") and name not in keys:
            raise InputError(f"The context column {quoted(name)} has the name of a feature. Rename it in its file.")
    return context
