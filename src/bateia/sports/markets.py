"""The columns of a forecast: results, scores, totals, halves, handicaps and counts."""

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, require_choice
from bateia.sports.checks import within
from bateia.sports.matches import COUNTS, SIDES, Matches, earlier_totals
from bateia.sports.models.base import Chances
from bateia.sports.models.dixon_coles import DixonColes
from bateia.sports.scorelines import result_chances, score_markets

_USUAL_FIRST_HALF_SHARE = 0.44
_PRIOR_GOALS = 200
_PRIOR_MATCHES = 30


def result_columns(chances: Chances) -> dict[str, pl.Series]:
    return _series(dict(zip(("p_home", "p_draw", "p_away"), chances.results.T, strict=True)))


def score_columns(
    matches: Matches, rows: Ints, chances: Chances, line: float, handicap: float | None
) -> dict[str, pl.Series]:
    """Nothing, for a model that forecasts no scores."""
    _require_quarter(line, 0.25, "--line")
    _require_quarter(handicap or 0, -1000, "--handicap")
    rates, rho = chances.rates, chances.rho
    if rates is None or rho is None:
        return {}
    even = np.round(4 * (rates[:, 1] - rates[:, 0])) / 4 + 0.0
    handicaps = even if handicap is None else np.full(len(rows), float(handicap))
    home, away, p_score, p_over, p_both, p_cover = score_markets(rates, rho, float(line), handicaps).T
    first_half = rates * _first_half_share(matches)[rows, None]
    at_half_time = result_chances(first_half, np.zeros(len(rows)))
    columns = {
        "expected_home_goals": rates[:, 0],
        "expected_away_goals": rates[:, 1],
        f"p_over_{line:g}": p_over,
        "p_both_score": p_both,
        "likeliest_home_goals": home.astype(np.int64),
        "likeliest_away_goals": away.astype(np.int64),
        "p_likeliest_score": p_score,
        "handicap": handicaps,
        "p_home_covers": p_cover,
        "expected_first_half_goals": first_half.sum(axis=1),
        "expected_second_half_goals": (rates - first_half).sum(axis=1),
        **dict(zip(("p_half_time_home", "p_half_time_draw", "p_half_time_away"), at_half_time.T, strict=True)),
    }
    return _series(columns)


def count_columns(matches: Matches, rows: Ints, statistic: str, line: float | None) -> dict[str, pl.Series]:
    """Expected counts from attack and defence ratings, and a negative binomial for their total."""
    statistic = statistic.replace("-", "_")
    require_choice(statistic, COUNTS, "--count")
    if not matches.has(statistic):
        raise InputError(f"{matches.name} has no columns home_{statistic} and away_{statistic} for --count.")
    rates, _ = DixonColes().expected(matches, rows, statistic)
    total = rates.sum(axis=1)
    if line is not None and within(line, 0.5, 1000, "The line of --count") % 1 != 0.5:
        raise InputError(f"The line of --count cannot be {line}. Give one that ends in .5, such as corners=10.5.")
    lines = np.floor(total) + 0.5 if line is None else np.full(len(rows), float(line))
    spread = _variance_over_mean(matches, statistic)[rows]
    return _series(
        {f"expected_{side}_{statistic}": rates[:, column] for column, side in enumerate(SIDES)}
        | {
            f"{statistic}_line": lines,
            f"p_over_{statistic}": _over(lines, total, spread),
        }
    )


def _over(lines: Floats, means: Floats, spreads: Floats) -> Floats:
    """The negative binomial's chance of a count above each line. SciPy takes longer to load than all the rest."""
    size = means / (spreads - 1)
    log_chance, under = -size * np.log(spreads), np.zeros(len(lines))
    for count in range(int(lines.max(initial=0)) + 1):
        under += np.exp(log_chance) * (count < lines)
        log_chance += np.log((size + count) / (count + 1) * (1 - 1 / spreads))
    return np.maximum(1 - under, 0)


def _first_half_share(matches: Matches) -> Floats:
    goals = np.column_stack([matches.pair("half_time").sum(axis=1), matches.pair("goals").sum(axis=1)])
    goals[np.isnan(goals[:, 0]) | (goals[:, 0] > goals[:, 1])] = 0
    first, whole = earlier_totals(matches.schedule.days, goals).T
    return np.asarray((first + _PRIOR_GOALS * _USUAL_FIRST_HALF_SHARE) / (whole + _PRIOR_GOALS))


def _variance_over_mean(matches: Matches, statistic: str) -> Floats:
    """Of the totals of earlier matches, drawn towards the Poisson's 1 while they are few."""
    totals = matches.pair(statistic).sum(axis=1)
    count, first, second = earlier_totals(matches.schedule.days, np.column_stack([totals * 0 + 1, totals, totals**2])).T
    ratio = (second - first**2 / count.clip(1)) / first.clip(1)
    return np.asarray(np.maximum(1 + (ratio - 1) * count / (count + _PRIOR_MATCHES), 1 + 1e-6))


def _require_quarter(line: float, least: float, option: str) -> None:
    if within(line, least, 1000, option) * 4 % 1:
        raise InputError(f"{option} cannot be {line}. Lines come in quarters of a goal, such as 1.5 or 1.75.")


def _series(columns: dict[str, Floats] | dict[str, Ints]) -> dict[str, pl.Series]:
    return {name: pl.Series(name, values) for name, values in columns.items()}
