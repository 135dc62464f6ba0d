"""How efficient the betting market was: its bias, each bookmaker's calibration, and unusual moves."""

from itertools import pairwise

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.errors import InputError
from bateia.core.intervals import Estimate, mean_interval, ratio_interval
from bateia.sports import bookmakers
from bateia.sports.checks import within
from bateia.sports.matches import Matches
from bateia.sports.scoring import calibration, calibration_error, log_loss, rps

FAVOURITE_ODDS = 2.0
LONGSHOT_ODDS = 5.0

_BANDS = (1, 1.5, FAVOURITE_ODDS, 3, LONGSHOT_ODDS, 10, np.inf)
_BOOK_COLUMNS = (
    "overround", "rps", "log_loss", "calibration_error", "slope", "slope_low", "slope_high",
    "rps_gap", "rps_gap_low", "rps_gap_high",
)  # fmt: skip
_DEVIATIONS_PER_MAD = 1.4826
_FEWEST_MOVES = 30
_LEAST_USUAL_MOVE = 0.02


def longshot_bias(matches: Matches, book: str | None = None) -> pl.DataFrame:
    """What backing every outcome at a stake of 1 returned, by band of odds, with 95% intervals.

    The prices are those of `book` or, match by match, of the most trusted source that has them.
    """
    odds, won, match = _every_bet(matches, book)
    bands, rows = sum((odds >= edge).view(np.int8) for edge in _BANDS[1:-1]), []
    for band, (low, high) in enumerate(pairwise(_BANDS)):
        if len(bets := np.flatnonzero(bands == band)):
            label = f"{low:g} to {high:g}" if high < np.inf else f"{low:g} and over"
            prices, hits = odds[bets], won[bets]
            gain = mean_interval(prices * hits - 1, match[bets])
            # With no winner the spread is zero, which would pass for certainty.
            gain = gain if 0 < hits.sum() < len(bets) else Estimate(gain.value, None, None)
            rows.append((label, len(bets), float((1 / prices).mean()), float(hits.mean()), *gain))
    floats = dict.fromkeys(("implied", "observed", "yield", "yield_low", "yield_high"), pl.Float64)
    return pl.DataFrame(rows, {"odds": pl.String, "bets": pl.Int64} | floats, orient="row")


def longshot_gap(matches: Matches, book: str | None = None) -> Estimate:
    """The yield of longshots minus that of favourites."""
    odds, won, match = _every_bet(matches, book)
    gains, groups = odds * won - 1, (odds >= LONGSHOT_ODDS, odds < FAVOURITE_ODDS)
    if not all(won[group].sum() >= 5 for group in groups):
        return Estimate(None, None, None)
    means = [gains[group].mean() for group in groups]
    # Each bet's pull on the gap. A match's favourite and longshot cannot both win, so they stay in one cluster.
    long, short = ((gains - mean) * group / group.mean() for mean, group in zip(means, groups, strict=True))
    return mean_interval(long - short + means[0] - means[1], match)


def bookmaker_calibration(matches: Matches) -> pl.DataFrame:
    """A row per source of odds, with the margin removed by the power method.

    `slope` regresses what happened on the probability given: 1 is calibrated, and more means that favourites
    were underrated. `rps_gap` is the source's score minus that of the most trusted odds on the same matches.
    """
    return calibrations(matches)[0]


def calibrations(matches: Matches) -> tuple[pl.DataFrame, pl.DataFrame]:
    """That table, and each source's forecast and observed shares by tenth of probability."""
    trusted, rows, curves = prices_of(matches, None).fair(), [], {}
    for name in bookmakers.sources(matches):
        quotes = bookmakers.quotes(matches, [name])
        priced = np.flatnonzero(matches.played & (quotes.source >= 0))
        if not len(priced):
            continue
        fair, outcomes, days = quotes.fair(priced), matches.outcomes[priced], matches.schedule.days[priced]
        own, curves[name] = rps(fair, outcomes), (fair, outcomes)
        overround = (1 / quotes.odds[priced]).sum() / len(priced) - 1
        scores = (overround, own.mean(), log_loss(fair, outcomes).mean(), calibration_error(fair, outcomes))
        gap = mean_interval(own - rps(trusted[priced], outcomes), days)
        rows.append((name, len(priced), *scores, *_slope(fair, outcomes, days), *gap))
    if not rows:
        raise InputError(f"{matches.name} has odds only for matches without a result.")
    schema = {"book": pl.String, "matches": pl.Int64} | dict.fromkeys(_BOOK_COLUMNS, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row"), calibration("book", curves)


def unusual_moves(matches: Matches, threshold: float = 4) -> pl.DataFrame:
    """Matches whose odds moved far more than usual between the early and the closing price, the largest first.

    The move is the change in the log of the home side's chance over the away side's, within one bookmaker.
    `deviations` measures it in robust standard deviations of all moves. Team news moves odds, and so do errors
    in a file: an anomaly is a reason to look, not evidence of wrongdoing.
    """
    return unusual_among(all_moves(matches), threshold)


def unusual_among(moves: pl.DataFrame, threshold: float) -> pl.DataFrame:
    within(threshold, 0, 1000, "--threshold")
    return moves.filter(pl.col("deviations").abs() >= threshold).sort(pl.col("deviations").abs(), descending=True)


def all_moves(matches: Matches) -> pl.DataFrame:
    """Empty where too few matches have both prices to tell what is usual."""
    names = bookmakers.sources(matches)
    books = [name for name in names if name + bookmakers.CLOSING in names]
    early, closing = np.full((2, len(matches), 3), np.nan)
    book = np.full(len(matches), -1)
    for position, name in enumerate(books):
        before, after = (bookmakers.quotes(matches, [name + stage]) for stage in ("", bookmakers.CLOSING))
        taken = np.flatnonzero((book < 0) & (before.source >= 0) & (after.source >= 0))
        early[taken], closing[taken], book[taken] = before.fair(taken), after.fair(taken), position
    rows = np.flatnonzero((book >= 0) & ((book >= 0).sum() >= _FEWEST_MOVES))
    early, closing = early[rows], closing[rows]
    moves = np.log(closing[:, 0] / closing[:, 2] * early[:, 2] / early[:, 0])
    if len(rows):
        moves -= np.median(moves)
        moves /= max(_DEVIATIONS_PER_MAD * float(np.median(np.abs(moves))), _LEAST_USUAL_MOVE)
    columns = {
        "book": pl.Series(books, dtype=pl.String).gather(book[rows]),
        "early_p_home": early[:, 0],
        "closing_p_home": closing[:, 0],
        "early_p_away": early[:, 2],
        "closing_p_away": closing[:, 2],
        "deviations": moves,
        "result": matches.frame["result"].gather(rows),
    }
    return matches.frame.select("date", "home", "away")[rows].hstack(pl.DataFrame(columns))


def prices_of(matches: Matches, book: str | None) -> bookmakers.Quotes:
    bookmakers.require_odds(matches, "a study of the market")
    return bookmakers.quotes(matches, [bookmakers.source_named(matches, book)] if book else bookmakers.sources(matches))


def _every_bet(matches: Matches, book: str | None) -> tuple[Floats, Bools, Ints]:
    """The odds of each outcome of each match, whether it happened, and the match."""
    odds = bookmakers.three_way(prices_of(matches, book).odds, np.nan)
    bets = np.flatnonzero(~np.isnan(odds.ravel()) & matches.played.repeat(3))
    return odds.ravel()[bets], np.eye(3, dtype=bool).take(matches.outcomes, axis=0).ravel()[bets], bets // 3


def _slope(fair: Floats, outcomes: Ints, days: Ints) -> Estimate:
    possible = fair > 0
    centred = (fair - 1 / possible.sum(axis=1, keepdims=True)) * possible
    return ratio_interval(centred[np.arange(len(outcomes)), outcomes], (centred * fair).sum(axis=1), days)
