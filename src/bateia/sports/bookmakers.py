"""The prices in a set of matches, and which of them to use for each match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.memo import remembered
from bateia.core.words import listed
from bateia.sports.margins import fair_probabilities
from bateia.sports.matches import SIDES, Matches

ODDS = "odds:"
CLOSING = " closing"
EXCHANGE = "Betfair Exchange"
BEST_PRICE = "Maximum"
NAMED = "Your odds"
# By football-data.co.uk's column prefixes.
BOOKMAKERS = {
    "PS": "Pinnacle",
    "P": "Pinnacle",
    "Avg": "Average",
    "BbAv": "Average",
    "Max": BEST_PRICE,
    "BbMx": BEST_PRICE,
    "BFE": EXCHANGE,
    "B365": "Bet365",
    "1XB": "1xBet",
    "BF": "Betfair Sportsbook",
    "BFD": "Betfred",
    "BMGM": "BetMGM",
    "BS": "Blue Square",
    "BV": "BetVictor",
    "VC": "BetVictor",
    "BW": "Bwin",
    "CL": "Coral",
    "GB": "Gamebookers",
    "IW": "Interwetten",
    "LB": "Ladbrokes",
    "SB": "Sportingbet",
    "SJ": "Stan James",
    "SO": "Sporting Odds",
    "SY": "Stanleybet",
    "WH": "William Hill",
}

_PREFERRED = (NAMED, "Pinnacle", "Bet365", "Average")
# The maximum is nobody's whole book, and an exchange's prices are before commission.
_LAST_RESORTS = (EXCHANGE, BEST_PRICE)


class Quotes(NamedTuple):
    odds: Floats
    """A row per match, all NaN where no source prices every outcome."""
    source: Ints
    """Each match's position in `names`, or -1."""
    names: Sequence[str]

    def fair(self, rows: Ints | slice = slice(None)) -> Floats:
        """Chances of a home win, a draw and an away win, with the margin removed by the power method."""
        return three_way(fair_probabilities(self.odds[rows], "power"), 0.0)

    def described(self, rows: Ints) -> str:
        """Which sources priced these rows, and how many each."""
        counts = np.bincount(self.source[rows] + 1, minlength=len(self.names) + 1)[1:]
        return listed([f"{name} ({count:,})" for name, count in zip(self.names, counts, strict=True) if count])


def odds_column(source: str, outcome: str) -> str:
    return f"{ODDS}{source}:{outcome}"


def sources(matches: Matches, *, closing: bool | None = None, outcome: str = "home") -> list[str]:
    """The sources of prices, most trusted first: closing ones, then those from before the close."""
    names = _sources_by_outcome(matches).get(outcome, [])

    def order(name: str) -> tuple[bool, int, str]:
        book = name.removesuffix(CLOSING)
        ranks = (*_PREFERRED, None, *_LAST_RESORTS)
        return name == book, ranks.index(book if book in ranks else None), name

    return sorted((name for name in names if closing in (None, name.endswith(CLOSING))), key=order)


@remembered
def _sources_by_outcome(matches: Matches) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for column in matches.frame.columns:
        if column.startswith(ODDS):
            _, source, outcome = column.split(":")
            found.setdefault(outcome, []).append(source)
    return found


def on_offer(matches: Matches) -> list[str]:
    """The sources to bet with, early ones first. The best of all prices flatters, so it serves only when alone."""
    names = [*sources(matches, closing=False), *sources(matches, closing=True)]
    return [name for name in names if not name.startswith(BEST_PRICE)] or names


def quotes(matches: Matches, names: Sequence[str], outcomes: Sequence[str] | None = None) -> Quotes:
    """Each match's prices from the first of `names` that prices all its outcomes."""
    outcomes = outcomes or (("home", "draw", "away") if "draw" in _sources_by_outcome(matches) else SIDES)
    odds, source = np.full((len(matches), len(outcomes)), np.nan), np.full(len(matches), -1)
    for position, name in enumerate(names):
        offered = [matches.frame.get_column(odds_column(name, outcome), default=None) for outcome in outcomes]
        prices = [column.to_numpy() for column in offered if isinstance(column, pl.Series)]
        if len(prices) == len(outcomes):
            taken = (source < 0) & ~np.isnan(sum(prices))
            np.copyto(source, position, where=taken)
            for column, values in zip(odds.T, prices, strict=True):
                np.copyto(column, values, where=taken)
        if source.min(initial=0) >= 0:
            break
    if tuple(outcomes) == SIDES:  # Where no draw is offered, a draw returns the stakes.
        odds[matches.outcomes == 1], source[matches.outcomes == 1] = np.nan, -1
    return Quotes(odds, source, names)


def require_odds(matches: Matches, purpose: str) -> None:
    if not sources(matches):
        raise InputError(f"{matches.name} has no odds, which {purpose} needs. Name their columns with --odds H,D,A.")


def source_named(matches: Matches, wanted: str) -> str:
    """The source that a user means by a name such as `pinnacle closing`, or by a prefix such as `PSC`."""
    known = sources(matches)
    spellings = {files.folded(name.removesuffix(CLOSING)): name for name in known}
    for code, book in [*BOOKMAKERS.items(), *((name, name) for name in known)]:
        spellings |= {files.folded(c): n for c, n in ((code + "C", book + CLOSING), (code, book)) if n in known}
    if files.folded(wanted) not in spellings:
        raise InputError(
            f"{matches.name} has no odds from {quoted(wanted)} for --book. It has {listed(known)}."
            + suggest(wanted, known)
        )
    return spellings[files.folded(wanted)]


def three_way(values: Floats, draw: float) -> Floats:
    """Values for home, draw and away, with `draw` put in where the market has two outcomes."""
    return values if values.shape[1] == 3 else np.insert(values, 1, values[:, 0] * 0 + draw, axis=1)
