"""The `features` verb."""

from bateia.core.words import counted
from bateia.files import Source
from bateia.report import Findings, Listing
from bateia.sports import records
from bateia.sports.findings.wording import rounded_frame
from bateia.sports.matches import Matches

_LISTED_ROWS = 100


def features(matches: Matches, *, form: int = 5, join: "Source | None" = None) -> Findings:
    """Each side's record before each match. See `sports.features`."""
    table = records.features(matches, form=form, join=join)
    words = [
        f"{counted(table.height, 'match', 'matches')}, each with {table.width - 1} columns that were known on the "
        "day before it, and its result last.",
        "To test a model on them, train on earlier dates and test on later ones.",
    ]
    context = table.columns[table.columns.index("away_pi" if matches.has("goals") else "away_elo") + 1 : -1]
    notes = [
        f"Totals start again each season. Form and the recent means span the last {counted(form, 'match', 'matches')}."
    ]
    if context:
        filled = ", ".join(f"{name} ({table[name].count():,})" for name in context)
        notes.append(f"Context is taken to be known before the match. Its columns, with the rows filled: {filled}.")
    listing = Listing("The latest rows", "The folder has them all.", rounded_frame(table.tail(_LISTED_ROWS)))
    figures = {"matches": table.height, "columns": table.width}
    return Findings(
        f"Features: {matches.name}", words, {"features": table}, figures, {}, [listing], [*notes, *matches.notes]
    )
