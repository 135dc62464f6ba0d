"""The `report` verb: every analysis that a file of results allows."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bateia.core.words import counted, listed, percent
from bateia.report import NEUTRAL, PALETTE, Chart, Findings, Listing, Section
from bateia.sports import bookmakers, outlook
from bateia.sports.divisions import is_league, league_named
from bateia.sports.findings import accuracy, balance, charts, prices, returns, upcoming
from bateia.sports.findings import league as league_findings
from bateia.sports.forecasting import rows_to_play, scored_rows
from bateia.sports.matches import Day, Matches
from bateia.sports.models.base import GoalModel, Model, TooManyTeams
from bateia.sports.models.choice import is_like_football, model_for
from bateia.sports.records import latest_ratings

_RACE_STEPS = 12
_RACE_SIMULATIONS = 2000
_CONTENDERS = 5
_LISTED_SIDES = 100


def report(
    matches: Matches,
    *,
    model: str | Model | None = None,
    start: Day | None = None,
    league: str | None = None,
    seed: int = 0,
    **rules: Any,
) -> Findings:
    """The season's outlook, forecast accuracy, a backtest, the market's efficiency, and skill against luck.

    Each part appears where the file has what it needs. `league` chooses whose season is shown, by default the
    one with most matches. `rules` are the options of `sports.season` for tie-breaks, places and deductions.
    """
    chosen, notes = model_for(matches, model, seed=seed), []
    if league is None and matches.frame["league"].n_unique() > 1:
        league = str(matches.frame.filter(status="played")["league"].mode().min())
        notes.append(f"The season shown is that of {league}, and the rest covers every league. See --league.")
    league = league_named(matches, league)
    parts = []
    has_scores = not matches.frame.filter(status="played")["home_goals"].has_nulls()
    if has_scores and is_like_football(matches) and is_league(matches, league):
        scorer = chosen if isinstance(chosen, GoalModel) else model_for(matches, "dixon-coles")
        options = {"league": league, "model": scorer, "seed": seed, **rules}
        try:
            parts.append(_with_title_race(matches, league_findings.season(matches, **options), options))
        except (outlook.UnknownTeams, TooManyTeams) as reason:
            notes.append(str(reason))
    else:
        notes.append("The file is not a league with scores and draws, so there is no table to simulate.")
    if len(rows_to_play(matches)):
        fixtures = upcoming.forecast(matches, model=chosen, allow_new=True)
        parts.append(replace(fixtures, tables={"fixtures": fixtures.table}, figures={}, sections=fixtures.sections[:1]))
    parts.append(accuracy.evaluate(matches, chosen, start, compare=True))
    is_priced = bookmakers.quotes(matches, bookmakers.sources(matches)).source >= 0
    if (bookmakers.quotes(matches, bookmakers.on_offer(matches)).source[scored_rows(matches, start, None)] >= 0).any():
        parts.append(returns.backtest(matches, chosen, start, seed=seed))
    else:
        notes.append("The forecast matches have no odds, so there is no backtest.")
    if (is_priced & matches.played).any():
        parts.append(prices.efficiency(matches))
    if is_league(matches):
        parts.append(balance.luck(matches, seed=seed, win_points=rules.get("win_points", 3)))
    parts.append(_game(matches))
    figures = {name: value for part in parts for name, value in part.figures.items()}
    numbers = [(name, float(value)) for name, value in figures.items() if isinstance(value, int | float)]
    summary = pl.DataFrame(numbers, {"measure": pl.String, "value": pl.Float64}, orient="row")
    assumed = [note for part in parts for note in part.assumptions if note not in matches.notes]
    shown = {name: value for part in [parts[-1], *parts] for name, value in part.highlights.items()}
    return Findings(
        title=f"Sports report: {matches.name}",
        sentences=[sentence for part in parts for sentence in part.sentences],
        tables={"summary": summary} | {name: table for part in parts for name, table in part.tables.items()},
        figures=figures,
        highlights=shown,
        sections=[section for part in parts for section in part.sections],
        assumptions=list(dict.fromkeys([*assumed, *notes, *matches.notes])),
    )


def _with_title_race(matches: Matches, season: Findings, options: dict[str, Any]) -> Findings:
    played = matches.frame.filter(league=season.figures["league"], season=season.figures["season"], status="played")
    if played.is_empty():
        return season
    dates = played["date"].gather(np.linspace(0, played.height - 1, _RACE_STEPS).astype(np.int64)).unique().sort()
    options = options | {"season": season.figures["season"], "simulations": _RACE_SIMULATIONS}
    tables = [*(outlook.season(matches, day, **options).table for day in dates), season.table]
    race = pl.concat(table.select("team", "p_title") for table in tables).group_by("team", maintain_order=True).all()
    contenders = race.sort(pl.col("p_title").list.max(), descending=True, maintain_order=True).head(_CONTENDERS)
    days = dates.extend(dates.tail(1).dt.offset_by("1d"))
    traces = charts.lines(days, pl.DataFrame(dict(contenders.iter_rows())), ".0%")
    layout = {"yaxis": charts.axis("chance of the title", range=[0, 1.02], **charts.PERCENT)}
    chart = Chart("The title race", "As the model saw it on each day, knowing nothing later.", traces, layout)
    return replace(season, sections=[*season.sections, chart])


def _game(matches: Matches) -> Findings:
    """What the file holds: home advantage, the strongest sides, and what was cleaned."""
    played, ratings = matches.frame.filter(status="played"), latest_ratings(matches)
    words = [
        f"The highest Elo ratings now: {listed([f'{t} ({elo:,.0f})' for t, _, elo, _ in ratings.head(3).iter_rows()])}."
    ]
    sections: list[Section] = []
    at_home = played.filter(~pl.col("neutral"))
    if at_home.height:
        shares = [(pl.col("result") == r).mean().alias(n) for r, n in (("H", "home"), ("D", "draw"), ("A", "away"))]
        home, draw, away = map(percent, at_home.select(shares).row(0))
        words.append(
            f"Home sides won {home} of {counted(at_home.height, 'match', 'matches')}, drew {draw} and lost {away}."
        )
        by_season = at_home.group_by("season", maintain_order=True).agg(shares)
        if by_season.height > 1:
            traces = charts.lines(by_season["season"], by_season.drop("season"), ".0%")
            layout = {
                "colorway": [PALETTE[0], NEUTRAL, PALETTE[1]],
                "xaxis": {"type": "category", "nticks": 25},
                "yaxis": {"rangemode": "tozero", **charts.PERCENT},
            }
            sections.append(Chart("Home advantage", "The share of each result, by season.", traces, layout, height=280))
    cleaning = pl.DataFrame({"cause": list(matches.cleaning), "count": list(matches.cleaning.values())})
    strongest = ratings.head(_LISTED_SIDES).with_columns(pl.col("elo").round().cast(pl.Int64))
    strongest = strongest.drop("league") if ratings["league"].n_unique() == 1 else strongest
    sections += [
        Listing("Ratings", "Sides that played in the last year. A side starts at 1,500.", strongest),
        Listing("Cleaning", "What became of the rows that were read.", cleaning),
    ]
    sizes = {"results": played.height, "sides": len(matches.teams), "seasons": played["season"].n_unique()}
    highlights = {"Results": f"{played.height:,}", "Seasons": f"{sizes['seasons']:,}"}
    return Findings("", words, {"ratings": ratings, "cleaning": cleaning}, sizes, highlights, sections)
