"""Words and figures that several verbs share."""

from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from bateia.core.intervals import Estimate

_MODELS = {
    "market": "ratings from the odds of earlier matches",
    "dixon-coles": "attack and defence ratings from scores",
    "elo": "ratings from results",
    "pi": "home and away ratings from goal differences",
}


def model_note(name: str) -> str:
    gloss = f" ({_MODELS[name]})" if name in _MODELS else _classifier_gloss(name)
    return f"The model is {name}{gloss}. Each forecast uses the matches of earlier days only. See --model."


def _classifier_gloss(name: str) -> str:
    from bateia.table import CLASSIFIERS

    if name not in CLASSIFIERS:
        return ""
    return f" ({CLASSIFIERS[name].title}, on the pre-match features, fitted anew as results accrue)"


def with_interval(estimate: "Estimate", form: str = "+.1%") -> str:
    """'+2.0% (95% interval -1.0% to +5.0%)'."""
    value, low, high = estimate
    return f"{value:{form}}" + ("" if low is None else f" (95% interval {low:{form}} to {high:{form}})")


def interval_figures(name: str, estimate: "Estimate") -> dict[str, float | None]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))


def rounded_frame(frame: pl.DataFrame, decimals: int = 3) -> pl.DataFrame:
    """For the page, where small chances would otherwise show as powers of ten."""
    return frame.with_columns(pl.selectors.float().round(decimals).replace(0.0, 0.0))
