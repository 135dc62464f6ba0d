"""The `forecast` verb."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from bateia.core.words import counted, listed, percent
from bateia.files import Source
from bateia.report import NEUTRAL, PALETTE, Chart, Findings, Listing, Section
from bateia.sports.findings import charts
from bateia.sports.findings.wording import model_note, rounded_frame
from bateia.sports.forecasting import fixtures_of, forecast_fixtures
from bateia.sports.matches import Day, Matches, first_few
from bateia.sports.models.base import Model
from bateia.sports.models.choice import model_for
from bateia.sports.scorelines import grid_of

_TOLD, _DRAWN, _LISTED_GOALS = 5, 30, 10
_THIN_RECORD = 5
_STALE_DAYS = 200


def forecast(
    matches: Matches,
    fixtures: "Source | tuple[str, str] | None" = None,
    *,
    model: str | Model | None = None,
    at: Day | None = None,
    neutral: bool = False,
    allow_new: bool = False,
    line: float = 2.5,
    handicap: float | None = None,
    counts: Mapping[str, float | None] | None = None,
) -> Findings:
    """The chances of matches to come, and of each score. The options are those of `sports.forecast`."""
    chosen = model_for(matches, model)
    found = fixtures_of(matches, fixtures, at=at, neutral=neutral, allow_new=allow_new)
    table, chances = forecast_fixtures(found, chosen, line, handicap, counts)
    tables, notes = {"forecasts": table}, [model_note(chosen.name), *found.notes, *_doubts(matches, table)]
    sections: list[Section] = [_result_chart(table.head(_DRAWN)), Listing("Forecasts", "", rounded_frame(table))]
    if chances.rates is not None and chances.rho is not None:
        grids = np.zeros((table.height, _LISTED_GOALS + 1, _LISTED_GOALS + 1))
        for grid, (home, away), rho in zip(grids, chances.rates, chances.rho, strict=True):
            likely = grid_of(home, away, rho)[: len(grid), : len(grid)]
            grid[: likely.shape[0], : likely.shape[1]] = likely
        row, home, away = np.nonzero(grids)
        scores = {"home_goals": home, "away_goals": away, "probability": grids[row, home, away]}
        tables["scores"] = table.select("date", "home", "away")[row].hstack(pl.DataFrame(scores))
        sides = [(f"{table[side][0]}'s goals", range(7)) for side in ("away", "home")]
        sections.append(
            charts.chance_grid("Scores", "The chance of each score in the first match.", grids[0, :7, :7], *sides)
        )
        if not matches.has("half_time"):
            notes.append("The file has no half-time scores, so 44% of goals are taken to come in the first half.")
    words = [_told(row) for row in table.head(_TOLD).iter_rows(named=True)]
    if table.height > _TOLD:
        words.append(f"The table has {counted(table.height - _TOLD, 'more match', 'more matches')}.")
    figures: dict[str, Any] = {"model": chosen.name, "matches": table.height}
    return Findings(f"Forecasts: {matches.name}", words, tables, figures, {}, sections, [*notes, *matches.notes])


def _told(row: Mapping[str, Any]) -> str:
    draw = f"a draw {percent(row['p_draw'])}, " if row["p_draw"] else ""
    goals = ""
    if "expected_home_goals" in row:
        goals = f" Expected goals: {row['expected_home_goals']:.2f} to {row['expected_away_goals']:.2f}."
    return (
        f"{row['date']}: {row['home']} {percent(row['p_home'])}, {draw}{row['away']} {percent(row['p_away'])}.{goals}"
    )


def _doubts(matches: Matches, table: pl.DataFrame) -> list[str]:
    past = matches.frame.filter(pl.col("date").is_between(table["date"].dt.offset_by("-2y").min(), table["date"].max()))
    games = dict(pl.concat(past.filter(status="played")[side] for side in ("home", "away")).value_counts().iter_rows())
    thin = sorted(team for team in {*table["home"], *table["away"]} if games.get(team, 0) < _THIN_RECORD)
    doubts = []
    if thin:
        names = listed(first_few(thin, 10))
        doubts.append(f"Sides with under {_THIN_RECORD} results in the two years before have rough ratings: {names}.")
    last = matches.frame.filter(status="played")["date"][-1]
    if ((table["date"] - last).dt.total_days() > _STALE_DAYS).all():
        doubts.append(f"The last result is from {last}, long before these matches. Add newer results.")
    return doubts


def _result_chart(table: pl.DataFrame) -> Chart:
    labels = (table["home"] + " v " + table["away"]).to_list()
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "y": range(table.height),
            "x": table[f"p_{name}"],
            "marker": {"color": colour},
            "texttemplate": "%{x:.0%}",
            "hovertemplate": "%{x:.1%}<extra></extra>",
        }
        for name, colour in (("home", PALETTE[0]), ("draw", NEUTRAL), ("away", PALETTE[1]))
        if table[f"p_{name}"].sum()
    ]
    layout = {
        "barmode": "stack",
        "legend": {"traceorder": "normal"},
        "xaxis": {"range": [0, 1], **charts.PERCENT},
        "yaxis": {"autorange": "reversed", "tickvals": range(table.height), "ticktext": labels},
    }
    return Chart("Results", "The chance of each result.", traces, layout, height=110 + 28 * table.height)
