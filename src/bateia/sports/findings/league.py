"""The `season` verb."""

from typing import Any

import polars as pl

from bateia.core.words import counted, listed, percent
from bateia.report import Findings, Listing, Section
from bateia.sports import outlook
from bateia.sports.findings import charts
from bateia.sports.findings.wording import model_note, rounded_frame
from bateia.sports.matches import Day, Matches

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


def _chances(table: pl.DataFrame, column: str) -> str:
    leaders = table.sort(column, descending=True, maintain_order=True).head(_MOST_NAMED)
    named = leaders.filter(pl.col(column) >= pl.col(column).max().clip(upper_bound=_NAMED_CHANCE))
    # A simulation shows that something is very likely, never that it is certain.
    return listed(
        [f"{team} {percent(min(chance, 0.9999))}" for team, chance in named.select("team", column).iter_rows()]
    )
