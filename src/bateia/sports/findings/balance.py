"""The `luck` verb."""

from typing import Any

import polars as pl

from bateia.core.words import counted, listed
from bateia.report import NEUTRAL, Chart, Findings
from bateia.sports import skill
from bateia.sports.divisions import all_seasons, league_named
from bateia.sports.findings import charts
from bateia.sports.matches import Matches, first_few


def luck(matches: Matches, **options: Any) -> Findings:
    """How much of each season's table is skill, and how much is luck. See `sports.luck`."""
    table = skill.luck(matches, **options)
    words, sections = [], []
    for (league,), seasons in table.drop_nulls("phi").group_by("league", maintain_order=True):
        typical, clear = (
            seasons.select(pl.col("phi").median()).item(),
            seasons.filter(pl.col("phi") > pl.col("null_high")).height,
        )
        name = f"In {league}, the" if table["league"].n_unique() > 1 else "The"
        words.append(
            f"{name} skill coefficient φ, the share of the variance in points that luck does not explain, was "
            f"{typical:.2f} in the median season. The table was more spread out than luck would leave "
            f"equal teams in {clear} of {counted(seasons.height, 'season')}."
        )
        sections.append(_luck_chart(str(league), seasons))
    notes = ["φ is measured on the matches played so far, without point deductions. A part of a season gives less."]
    chosen = options.get("league") and league_named(matches, options["league"])
    if uneven := [f"{each.league} {each.season}" for each in all_seasons(matches, chosen) if not each.is_regular]:
        notes.append(
            "Left out of φ, as their teams do not play as many matches each, at home and away: "
            f"{listed(first_few(uneven, 10))}."
        )
    figures = {"phi": table.select(pl.col("phi").median()).item()}
    words = words or ["All teams have the same points, so the skill coefficient is undefined."]
    return Findings(
        f"Skill and luck: {matches.name}", words, {"luck": table}, figures, {}, sections, [*notes, *matches.notes]
    )


def _luck_chart(league: str, seasons: pl.DataFrame) -> Chart:
    band = {
        "type": "bar",
        "name": "equal teams, 95% of seasons",
        "x": seasons["season"],
        "base": seasons["null_low"],
        "y": seasons["null_high"] - seasons["null_low"],
        "marker": {"color": NEUTRAL, "opacity": 0.3},
        "hoverinfo": "skip",
    }
    points = charts.lines(seasons["season"], seasons.select(φ="phi"), ".2f", mode="markers", marker={"size": 9})
    layout = {"xaxis": {"type": "category"}, "yaxis": charts.axis("φ"), "shapes": [charts.level_line(0)]}
    note = "1 is pure skill and 0 pure luck. A season within its grey bar could have come from equal teams."
    return Chart(f"Skill and luck in {league}", note, [*points, band], layout)
