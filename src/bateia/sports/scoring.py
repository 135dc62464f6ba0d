"""How good forecasts were, beside base rates and the bookmakers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.core.intervals import mean_interval, share_interval
from bateia.sports import bookmakers
from bateia.sports.checks import share
from bateia.sports.forecasting import scored_rows, with_results
from bateia.sports.matches import RESULTS, Day, Matches, earlier_totals
from bateia.sports.models.base import Model
from bateia.sports.models.choice import model_for, suitable_models

BASE_RATES = "base rates"
EARLY_ODDS = "early odds"
CLOSING_ODDS = "closing odds"

_BINS = 10
_LEAST_CHANCE = 1e-15


@dataclass(frozen=True)
class Evaluation:
    """The outcome of `evaluate`.

    Attributes
    ----------
    forecasts
        The table of `walk_forward`.
    scores
        A row for the model, then one for each rival on the matches that both forecast. `rps_gap` is the model's
        score minus the rival's, so below zero favours the model; `_low` and `_high` bound it at 95%.
    calibration
        How often outcomes came true, by forecaster and tenth of probability.
    by_season
        Each forecaster's RPS in each season, on the matches that all of them forecast.
    odds_used
        Which sources made up the early and the closing odds.
    """

    model: str
    forecasts: pl.DataFrame
    scores: pl.DataFrame
    calibration: pl.DataFrame
    by_season: pl.DataFrame
    odds_used: Mapping[str, str]


def rps(probabilities: ArrayLike, results: ArrayLike) -> Floats:
    """The ranked probability score of each row of home, draw and away chances: 0 is perfect, 1 is the worst.

    It is half the sum of the two squared differences of cumulative probabilities. `results` are H, D and A, or
    0, 1 and 2. Without draws it equals the Brier score.

    >>> rps([[0.5, 0.3, 0.2]], ["H"]).round(3).tolist()
    [0.145]
    """
    chances, outcomes = _checked(probabilities, results)
    home = chances[:, 0] - (outcomes == 0)
    not_away = chances[:, 0] + chances[:, 1] - (outcomes < 2)
    return np.asarray((home * home + not_away * not_away) / 2)


def log_loss(probabilities: ArrayLike, results: ArrayLike) -> Floats:
    """Minus the natural logarithm of the chance that each row gave to what happened."""
    chances, outcomes = _checked(probabilities, results)
    return np.asarray(-np.log(np.maximum(chances[np.arange(len(outcomes)), outcomes], _LEAST_CHANCE)))


def evaluate(
    matches: Matches,
    model: str | Model | None = None,
    start: Day | None = None,
    end: Day | None = None,
    *,
    compare: bool = False,
) -> Evaluation:
    """Walk forward, and score the model beside base rates and the bookmakers, with paired intervals.

    `compare` adds the other models that suit the file as rivals. Intervals allow a day's matches to be related.
    """
    rows, chosen = scored_rows(matches, start, end), model_for(matches, model)
    forecasts = chosen.forecast(matches, rows)
    chances = {chosen.name: forecasts.results, BASE_RATES: _base_rates(matches)[rows]}
    odds_used = {}
    for name, closing in ((EARLY_ODDS, False), (CLOSING_ODDS, True)):
        quotes = bookmakers.quotes(matches, bookmakers.sources(matches, closing=closing))
        if (quotes.source[rows] >= 0).any():
            chances[name], odds_used[name] = quotes.fair()[rows], quotes.described(rows)
    for rival in suitable_models(matches) if compare else []:
        if rival.name not in chances:
            chances[rival.name] = rival.forecast(matches, rows).results
    outcomes, days = matches.outcomes[rows], matches.schedule.days[rows]
    scores = [{"forecaster": n, **paired_scores(c, forecasts.results, outcomes, days)} for n, c in chances.items()]
    scores[0] = {name: None if "gap" in name else value for name, value in scores[0].items()}
    return Evaluation(
        chosen.name,
        with_results(matches, rows, forecasts),
        pl.DataFrame(scores),
        pl.concat(calibration(c, outcomes).select(pl.lit(n).alias("forecaster"), pl.all()) for n, c in chances.items()),
        _by_season(matches.frame["season"].gather(rows), chances, outcomes),
        odds_used,
    )


def paired_scores(chances: Floats, model: Floats, outcomes: Ints, days: Ints) -> dict[str, float | str | None]:
    """The scores of `chances`, and the gaps from them to the model's, on the matches that they cover."""
    covered = ~np.isnan(chances[:, 0])
    chances, model, outcomes = chances[covered], model[covered], outcomes[covered]
    scores: dict[str, float | str | None] = {
        "matches": len(outcomes),
        "rps": float(rps(chances, outcomes).mean()),
        "log_loss": float(log_loss(chances, outcomes).mean()),
        "accuracy": float(_hits(chances, outcomes).mean()),
        "calibration_error": calibration_error(chances, outcomes),
    }
    for name, score in (("rps", rps), ("log_loss", log_loss), ("accuracy", _hits)):
        gap = mean_interval(score(model, outcomes) - score(chances, outcomes), days[covered])
        scores |= dict(zip((f"{name}_gap", f"{name}_gap_low", f"{name}_gap_high"), gap, strict=True))
    return scores


def calibration(chances: Floats, outcomes: Ints) -> pl.DataFrame:
    """The mean forecast and the share that came true, with its interval, in each tenth of probability."""
    counts, forecast, hits = _binned(chances, outcomes)
    low, high = share_interval(hits, counts)
    columns = {"outcomes": counts.astype(np.int64), "forecast": forecast / counts, "observed": hits / counts}
    return pl.DataFrame({**columns, "observed_low": low, "observed_high": high})


def calibration_error(chances: Floats, outcomes: Ints) -> float:
    """The mean distance between forecast and observed shares, over the tenths of probability."""
    counts, forecast, hits = _binned(chances, outcomes)
    return float(np.abs(forecast - hits).sum() / counts.sum())


def _binned(chances: Floats, outcomes: Ints) -> tuple[Floats, Ints, Ints]:
    possible = chances > 0
    stated, happened = chances[possible], (outcomes[:, None] == np.arange(3))[possible]
    bins = np.minimum(stated * _BINS, _BINS - 1).astype(np.int64)
    counts = np.bincount(bins).astype(np.float64)
    return counts[counts > 0], np.bincount(bins, stated)[counts > 0], np.bincount(bins, happened)[counts > 0]


def _hits(chances: Floats, outcomes: Ints) -> Floats:
    """1 where the likeliest outcome happened. Outcomes that are equally likely share the credit."""
    likeliest = chances == np.maximum(np.maximum(chances[:, :1], chances[:, 1:2]), chances[:, 2:])
    return np.asarray(likeliest[np.arange(len(outcomes)), outcomes] / (likeliest @ np.ones(3)))


def _base_rates(matches: Matches) -> Floats:
    """The shares of each result on earlier days. At a neutral venue, either side wins as often."""
    at_home = matches.schedule.venue[:, None]
    seen = (matches.outcomes[:, None] == np.arange(3)).astype(np.float64)
    home, neutral = (earlier_totals(matches.schedule.days, seen * ground) for ground in (at_home, 1 - at_home))
    counts = np.where(at_home, home, (neutral + neutral[:, ::-1]) / 2) + np.array([1, not matches.two_way, 1])
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _by_season(seasons: pl.Series, chances: Mapping[str, Floats], outcomes: Ints) -> pl.DataFrame:
    scores = pl.DataFrame({name: rps(c, outcomes) for name, c in chances.items()}).fill_nan(None)
    # A forecaster with no match in a season must not empty that season for the others.
    is_covered = pl.all_horizontal(pl.col(n).is_not_null() | (pl.col(n).count().over("season") == 0) for n in chances)
    common = scores.with_columns(seasons).filter(is_covered)
    return common.group_by("season", maintain_order=True).agg(pl.len().alias("matches"), pl.all().mean())


def _checked(probabilities: ArrayLike, results: ArrayLike) -> tuple[Floats, Ints]:
    chances, given = np.atleast_2d(np.asarray(probabilities, dtype=np.float64)), np.atleast_1d(np.asarray(results))
    if given.ndim != 1 or chances.shape != (len(given), 3):
        raise InputError("Give a row of home, draw and away probabilities for each result.")
    if np.fmin.reduce(chances, axis=None, initial=0) < 0 or np.fmax.reduce(chances, axis=None, initial=0) > 1:
        share(chances[~np.isnan(chances)], "A probability")
    if given.dtype.kind in "iu" and given.min(initial=0) >= 0 and given.max(initial=0) <= 2:
        return chances, given
    outcomes = np.select(
        [given == result for result in (range(3) if given.dtype.kind in "iuf" else RESULTS)], range(3), -1
    )
    if (outcomes < 0).any():
        raise InputError(f"A result cannot be {given[outcomes < 0][0]}. Give H, D or A, or 0, 1 or 2.")
    return chances, outcomes
