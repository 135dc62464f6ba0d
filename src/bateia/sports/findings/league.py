"""The `season` and `luck` verbs."""

from typing import Any

import polars as pl

from bateia.core.words import counted, listed, percent
from bateia.report import NEUTRAL, Chart, Findings, Listing, Section
from bateia.sports import outlook, skill
from bateia.sports.divisions import all_seasons, league_named
from bateia.sports.findings import charts
from bateia.sports.findings.wording import model_note, rounded_frame
from bateia.sports.matches import Day, Matches, first_few

_NAMED_CHANCE = 0.05
_MOST_NAMED = 6
_FORESEEN = ("expected_points", "points_low", "points_high")


def season(matches: Matches, at: Day | None = None, **options: Any) -> Findings:
    """The table, and the chances of the title, the top places and relegation. See `sports.season`."""
    found = outlook.season(matches, at, **options)
    table, rules = found.table, found.rules
    title = f"{found.league} {found.season}"
    notes = [
        f"The rules of {rules.name.title()} were used: {rules.win_points} points for a win; "
        f"ties broken by {listed(rules.tie_breaks)}; {rules.top} top places and {rules.relegated} relegated. "
        "See --rules, --tie-breaks, --top and --relegated.",
        "Points were deducted as given." if options.get("deductions") else "No points were deducted. See --deduct.",
        *found.notes,
    ]
    if found.remaining:
        words = [
            f"The title of {title}, with {counted(found.remaining, 'match', 'matches')} to play from {found.at}: "
            f"{_chances(table, 'p_title')}.",
            f"Top places: {_chances(table, 'p_top')}.",
        ]
        if rules.relegated:
            words.append(f"Relegation: {_chances(table, 'p_relegated')}.")
        percents = (pl.col("^p_.*$") * 100).name.map(lambda name: name.removeprefix("p_") + " %")
        shown = rounded_frame(table.select("place", "team", "played", "points", percents, *_FORESEEN), 1)
        teams = ("", table["team"])
        grid = found.places["probability"].to_numpy().reshape(table.height, -1)
        sections: list[Section] = [
            Listing(f"The outlook for {title}", "Points low and high bound 90% of simulated seasons.", shown),
            charts.chance_grid(
                "Final places", "Each team's chance of each place.", grid, ("place", table["place"]), teams
            ),
        ]
        notes.insert(0, model_note(found.model))
    else:
        words = [
            f"{title} is over: {table['team'][0]} finished first with {table['points'][0]} points. "
            "For the chances on an earlier day, give --at."
        ]
        if rules.relegated:
            words.append(f"In the relegation places: {listed(table['team'].tail(rules.relegated).to_list())}.")
        sections = [Listing(f"The final table of {title}", "", table.select(pl.exclude("^p_.*$", *_FORESEEN)))]
    figures: dict[str, Any] = {
        "league": found.league,
        "season": found.season,
        "remaining": found.remaining,
        "over": not found.remaining,
    }
    tables = {"season": table, "places": found.places}
    return Findings(f"Season: {title}", words, tables, figures, {}, sections, [*notes, *matches.notes])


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


def _chances(table: pl.DataFrame, column: str) -> str:
    leaders = table.sort(column, descending=True, maintain_order=True).head(_MOST_NAMED)
    named = leaders.filter(pl.col(column) >= pl.col(column).max().clip(upper_bound=_NAMED_CHANCE))
    # A simulation shows that something is very likely, never that it is certain.
    return listed(
        [f"{team} {percent(min(chance, 0.9999))}" for team, chance in named.select("team", column).iter_rows()]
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
