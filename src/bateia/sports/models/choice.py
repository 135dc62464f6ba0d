"""Models by name, and the best one that a file's columns allow."""

import numpy as np

from bateia.core.errors import InputError, require_choice, require_seed
from bateia.core.spans import Span
from bateia.sports import bookmakers
from bateia.sports.matches import Matches
from bateia.sports.models import market
from bateia.sports.models.base import Model
from bateia.sports.models.dixon_coles import DixonColes
from bateia.sports.models.ratings import Elo, PiRatings

MODELS: dict[str, Model] = {model.name: model for model in (market.Market(), DixonColes(), Elo(), PiRatings())}

_MOST_GOALS = 12
_RESULTS_THAT_SHOW_NO_DRAWS = 60
_RECENT_MATCHES = 200


def model_for(matches: Matches, model: str | Model | None = None, *, seed: int = 0, **settings: Span | None) -> Model:
    """The model that was asked for, or else the default.

    `seed` is a classifier's. `settings` are those of Dixon-Coles, and imply it.
    """
    require_seed(seed)
    if given := {name: value for name, value in settings.items() if value is not None}:
        if model not in (None, DixonColes.name):
            raise InputError(f"--{next(iter(given)).replace('_', '-')} is a setting of --model dixon-coles only.")
        return DixonColes(**given)  # type: ignore[arg-type]
    if model is None:
        return suitable_models(matches)[0]
    if isinstance(model, str):
        return MODELS.get(model) or _classifier(model, seed)
    return model


def _classifier(name: str, seed: int) -> Model:
    from bateia import table
    from bateia.sports.models.learned import Classifier

    require_choice(name, [*MODELS, *table.CLASSIFIERS], "--model")
    return Classifier(name, seed=seed)


def suitable_models(matches: Matches) -> list[Model]:
    """The models that suit the sport and the columns, best first."""
    if not is_like_football(matches):
        return [MODELS["elo"]]
    names = ["dixon-coles", "pi", "elo"]
    return [MODELS[name] for name in (["market", *names] if _is_priced(matches) else names)]


def is_like_football(matches: Matches) -> bool:
    """Low scores, and draws: what Poisson goals describe."""
    if not matches.has("goals") or np.nanmean(matches.pair("goals")) > _MOST_GOALS / 2:
        return False
    return bool(matches.played.sum() < _RESULTS_THAT_SHOW_NO_DRAWS or (matches.outcomes == 1).any())


def _is_priced(matches: Matches) -> bool:
    """Whether most of the latest results have odds. Old prices say little about today's teams."""
    if not market.has_evidence(matches):
        return False
    home = matches.schedule.home
    if any(len(np.union1d(home[pool], matches.schedule.away[pool])) > market.MOST_TEAMS for pool in matches.pools):
        return False
    priced = bookmakers.quotes(matches, bookmakers.sources(matches)).source[matches.played] >= 0
    return bool(priced[-_RECENT_MATCHES:].mean() >= 0.5 or priced.mean() >= 0.5)
