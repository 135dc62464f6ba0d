"""Skill or luck: how much more a league's table is spread out than equal teams would leave it."""

from functools import partial

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import require_seed
from bateia.core.intervals import CONFIDENCE
from bateia.sports import checks
from bateia.sports.divisions import Division, divisions, league_named, require_league
from bateia.sports.matches import Matches, rows_by_code

_SCHEMA = {"league": pl.String, "season": pl.String, "teams": pl.Int64, "matches": pl.Int64} | dict.fromkeys(
    ("variance", "null_variance", "phi", "null_low", "null_high", "p_value"), pl.Float64
)


def luck(
    matches: Matches, *, league: str | None = None, win_points: int = 3, simulations: int = 5000, seed: int = 0
) -> pl.DataFrame:
    """The skill coefficient `phi = (S² − σ²) / S²` of each season (Aoki, Assunção and Vaz de Melo, 2017).

    `S²` is the variance of the teams' points. `σ²` is its exact expectation for equal teams, on the same
    schedule, at the season's pooled home, draw and away rates. Such teams give a `phi` from `null_low` to
    `null_high` in 95% of simulated seasons; `p_value` is the share of those that are at least as spread out.
    `phi` is null where all teams have the same points.
    """
    checks.within(simulations, 100, 100_000, "--simulations")
    checks.within(win_points, 2, 10, "--win-points")
    require_seed(seed)
    league = league and league_named(matches, league)
    require_league(matches, league, "the skill coefficient")
    seasons = [division for division in divisions(matches, league) if matches.played[division.rows].any()]
    rows = list(map_chunks(partial(_row, matches, win_points, simulations, seed), seasons, "Simulating equal teams"))
    return pl.DataFrame(rows, _SCHEMA, orient="row").with_columns(
        pl.selectors.float().replace(-np.inf, None).fill_nan(None)
    )


def _row(matches: Matches, win_points: int, simulations: int, seed: int, division: Division) -> tuple[object, ...]:
    played, teams = matches.played[division.rows], len(division.teams)
    outcomes, home, away = matches.outcomes[division.rows][played], division.home[played], division.away[played]
    prizes, rates = np.array([win_points, 1.0, 0.0]), np.bincount(outcomes, minlength=3) / len(outcomes)
    observed = (np.bincount(home, prizes[outcomes], teams) + np.bincount(away, prizes[2 - outcomes], teams)).var()
    expected = _null_variance(np.bincount(home, minlength=teams), np.bincount(away, minlength=teams), prizes, rates)
    points = np.zeros((teams, simulations), np.promote_types(np.int16, np.min_scalar_type(-win_points * len(home) - 1)))
    null = _equal_teams(home, away, points, rates, win_points, seed).var(axis=0)
    with np.errstate(all="ignore"):
        phis = 1 - expected / np.array([observed, *np.quantile(null, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])])
    p_value = (1 + (null >= observed - 1e-9).sum()) / (1 + simulations)
    return division.league, division.season, teams, len(home), float(observed), expected, *phis.tolist(), float(p_value)


def _null_variance(at_home: Ints, away: Ints, prizes: Floats, rates: Floats) -> float:
    """The spread of the teams' means, plus their mean variance, less the variance of the league's mean."""

    def variance(values: Floats) -> float:
        return float(rates @ values**2 - (rates @ values) ** 2)

    means = at_home * (rates @ prizes) + away * (rates @ prizes[::-1])
    variances = at_home * variance(prizes) + away * variance(prizes[::-1])
    return float(means.var() + variances.mean() - at_home.sum() * variance(prizes + prizes[::-1]) / len(means) ** 2)


def _equal_teams(homes: Ints, aways: Ints, points: Ints, rates: Floats, win_points: int, seed: int) -> Ints:
    """Add a season's points to each column of `points`, with the same home and draw rates in every match."""
    bits, seasons = np.random.default_rng(seed).bit_generator, points.shape[1]
    # Sixteen bits decide a match, which is far finer than the rates are known.
    home_win, no_away_win = (round(rate * 2**16) for rate in (rates[0], rates[0] + rates[1]))
    for rows in _rounds(homes, aways, len(points)):
        draws = bits.random_raw((len(rows), seasons // 4 + 1)).view(np.uint16)[:, :seasons]
        won, lost = (draws < home_win).view(np.int8), (draws >= no_away_win).view(np.int8)
        points[homes[rows]] += (win_points - 1) * won - lost + 1
        points[aways[rows]] += (win_points - 1) * lost - won + 1
    return points


def _rounds(homes: Ints, aways: Ints, teams: int) -> list[Ints]:
    """The matches in groups in which no team is twice at home or twice away, so that each is added in one step."""
    offsets, meetings = (aways - homes) % teams, np.empty(len(homes), np.int64)
    order = np.argsort(pairs := homes * teams + aways, kind="stable")
    meetings[order] = np.arange(len(order)) - np.searchsorted(pairs[order], pairs[order])
    return rows_by_code(meetings * teams + offsets)
