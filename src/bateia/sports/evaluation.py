"""How good forecasts were, beside base rates and the bookmakers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.intervals import mean_interval
from bateia.sports import bookmakers
from bateia.sports.forecasting import scored_rows, with_results
from bateia.sports.matches import Day, Matches
from bateia.sports.models.base import Model, base_rates
from bateia.sports.models.choice import model_for, suitable_models
from bateia.sports.scoring import calibration, calibration_error, log_loss, rps

BASE_RATES = "base rates"
EARLY_ODDS = "early odds"
CLOSING_ODDS = "closing odds"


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
    chances = {chosen.name: forecasts.results, BASE_RATES: base_rates(matches)[rows]}
    odds_used = {}
    for name, closing in ((EARLY_ODDS, False), (CLOSING_ODDS, True)):
        quotes = bookmakers.quotes(matches, bookmakers.sources(matches, closing=closing))
        if (quotes.source[rows] >= 0).any():
            chances[name], odds_used[name] = quotes.fair(rows), quotes.described(rows)
    for rival in suitable_models(matches) if compare else []:
        if rival.name not in chances:
            chances[rival.name] = rival.forecast(matches, rows).results
    outcomes, days = matches.outcomes[rows], matches.schedule.days[rows]
    scores = [{"forecaster": n, **_paired_scores(c, forecasts.results, outcomes, days)} for n, c in chances.items()]
    scores[0] = {name: None if "gap" in name else value for name, value in scores[0].items()}
    return Evaluation(
        chosen.name,
        with_results(matches, rows, forecasts),
        pl.DataFrame(scores),
        calibration("forecaster", {name: (own, outcomes) for name, own in chances.items()}),
        _by_season(matches.frame["season"].gather(rows), chances, outcomes),
        odds_used,
    )


def _paired_scores(chances: Floats, model: Floats, outcomes: Ints, days: Ints) -> dict[str, float | None]:
    """The scores of `chances`, and the gaps from them to the model's, on the matches that they cover."""
    covered = ~np.isnan(chances[:, 0])
    chances, model, outcomes = chances[covered], model[covered], outcomes[covered]
    measures = {"rps": rps, "log_loss": log_loss, "accuracy": _hits}
    own = {name: measure(chances, outcomes) for name, measure in measures.items()}
    scores: dict[str, float | None] = {"matches": len(outcomes)}
    scores |= {name: float(values.mean()) for name, values in own.items()}
    scores["calibration_error"] = calibration_error(chances, outcomes)
    for name, measure in measures.items():
        gap = mean_interval(measure(model, outcomes) - own[name], days[covered])
        scores |= dict(zip((f"{name}_gap", f"{name}_gap_low", f"{name}_gap_high"), gap, strict=True))
    return scores


def _hits(chances: Floats, outcomes: Ints) -> Floats:
    """1 where the likeliest outcome happened. Outcomes that are equally likely share the credit."""
    likeliest = chances == np.maximum(np.maximum(chances[:, :1], chances[:, 1:2]), chances[:, 2:])
    return np.asarray(likeliest[np.arange(len(outcomes)), outcomes] / (likeliest @ np.ones(3)))


def _by_season(seasons: pl.Series, chances: Mapping[str, Floats], outcomes: Ints) -> pl.DataFrame:
    scores = pl.DataFrame({name: rps(c, outcomes) for name, c in chances.items()}).fill_nan(None)
    # A forecaster with no match in a season must not empty that season for the others.
    is_covered = pl.all_horizontal(pl.col(n).is_not_null() | (pl.col(n).count().over("season") == 0) for n in chances)
    common = scores.with_columns(seasons).filter(is_covered)
    return common.group_by("season", maintain_order=True).agg(pl.len().alias("matches"), pl.all().mean())
