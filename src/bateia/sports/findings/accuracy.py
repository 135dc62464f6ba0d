"""The `evaluate` verb."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from bateia.core.intervals import Estimate
from bateia.core.words import counted, percent
from bateia.report import Chart, Findings, Listing, Section
from bateia.sports import evaluation
from bateia.sports.betting import FEWEST_DAYS_TO_JUDGE
from bateia.sports.findings import charts
from bateia.sports.findings.wording import model_note, rounded_frame, with_interval
from bateia.sports.matches import Day, Matches
from bateia.sports.models.base import Model

_YARDSTICKS = (evaluation.BASE_RATES, evaluation.EARLY_ODDS, evaluation.CLOSING_ODDS)


def evaluate(
    matches: Matches,
    model: str | Model | None = None,
    start: Day | None = None,
    end: Day | None = None,
    *,
    compare: bool = False,
) -> Findings:
    """How well a model would have forecast, beside base rates and the bookmakers. See `sports.evaluate`."""
    found = evaluation.evaluate(matches, model, start, end, compare=compare)
    own, *rivals = found.scores.iter_rows(named=True)
    first, last = found.forecasts["date"][0], found.forecasts["date"][-1]
    is_enough = found.forecasts["date"].n_unique() >= FEWEST_DAYS_TO_JUDGE
    words = [
        f"Over {counted(own['matches'], 'match', 'matches')} from {first} to {last}, the {found.model} model scored "
        f"an RPS of {own['rps']:.4f} and a log loss of {own['log_loss']:.4f} (lower is better), and its pick was "
        f"right {percent(own['accuracy'])} of the time.",
        *(_compared(rival, own["matches"], is_enough) for rival in rivals if rival["forecaster"] in _YARDSTICKS),
    ]
    if others := [f"{row['forecaster']} {row['rps']:.4f}" for row in rivals if row["forecaster"] not in _YARDSTICKS]:
        words.append(f"The other models' RPS: {', '.join(others)}.")
    figures = {"model": found.model, "start": str(first), "end": str(last)}
    for row in (own, *rivals):
        prefix = "" if row is own else row["forecaster"].replace(" ", "_").replace("-", "_") + "_"
        figures |= {prefix + key: value for key, value in row.items() if key != "forecaster" and value is not None}
    curves = found.calibration.filter(pl.col("forecaster") != evaluation.BASE_RATES).partition_by(
        "forecaster", as_dict=True
    )
    note = "Each rival is scored on the matches that it covers. A gap is the model's RPS minus the rival's on those."
    sections: list[Section] = [
        Listing(
            "Forecast scores", note, rounded_frame(found.scores.select(pl.exclude("^(log_loss|accuracy)_gap.*$")), 4)
        ),
        charts.calibration_chart("Calibration", {str(name): curve for (name,), curve in curves.items()}, shown=2),
    ]
    if found.by_season.height > 1:
        sections.insert(1, _season_chart(found.by_season))
    best = [row for row in rivals if row["forecaster"] in _YARDSTICKS][-1]
    notes = [model_note(found.model)]
    notes += [
        f"The {name}, with the margin removed by the power method: {used}." for name, used in found.odds_used.items()
    ]
    tables = {"forecasts": found.forecasts, "scores": found.scores, "scores_by_season": found.by_season}
    return Findings(
        title=f"Forecast accuracy: {matches.name}",
        sentences=words,
        tables=tables | {"calibration": found.calibration},
        figures=figures,
        highlights={"Model's RPS": f"{own['rps']:.4f}", f"RPS, {best['forecaster']}": f"{best['rps']:.4f}"},
        sections=sections,
        assumptions=[*notes, *matches.notes],
    )


def _compared(rival: Mapping[str, Any], total: int, is_enough: bool) -> str:
    gap = Estimate(rival["rps_gap"], rival["rps_gap_low"], rival["rps_gap_high"])
    verdict = {-1: "It beat", 0: "It cannot be told apart from", 1: "It was worse than"}[gap.sign]
    scope = f" on the {rival['matches']:,} matches that have them" if rival["matches"] < total else ""
    if not is_enough or gap.low is None:
        return f"The {rival['forecaster']} scored {rival['rps']:.4f}{scope}, over too few days to judge the gap."
    words = f"{verdict} the {rival['forecaster']}, which scored {rival['rps']:.4f}{scope}. "
    words += f"The gap is {with_interval(gap, '+.4f')}."
    if gap.sign < 0 and rival["forecaster"] == evaluation.CLOSING_ODDS:
        words += " That is rare: check that the odds are right, and that no column holds later knowledge."
    return words


def _season_chart(by_season: pl.DataFrame) -> Chart:
    traces = charts.lines(by_season["season"], by_season.drop("season", "matches"), ".4f", mode="lines+markers")
    layout = {"xaxis": {"type": "category"}, "yaxis": charts.axis("RPS")}
    return Chart(
        "Accuracy by season", "Lower is better. In each season, all are scored on the same matches.", traces, layout
    )
