"""The `efficiency` verb."""

import numpy as np
import polars as pl

from bateia.core.intervals import Estimate
from bateia.core.words import counted, listed, percent
from bateia.report import Findings, Listing, Section
from bateia.sports import anomalies, bookmakers
from bateia.sports.findings import charts
from bateia.sports.findings.wording import interval_figures, rounded_frame, with_interval
from bateia.sports.matches import Matches

_CURVES = 8


def efficiency(matches: Matches, *, book: str | None = None, threshold: float = 4) -> Findings:
    """Favourite-longshot bias, each bookmaker's calibration, and the matches whose odds moved unusually.

    `book` is that of `sports.longshot_bias`, and `threshold` that of `sports.unusual_moves`.
    """
    bands, gap = anomalies.longshot_bias(matches, book), anomalies.longshot_gap(matches, book)
    (books, curves), every_move = anomalies.calibrations(matches), anomalies.all_moves(matches)
    moves = anomalies.unusual_among(every_move, threshold)
    widest = books.sort("matches", descending=True, maintain_order=True)["book"].head(_CURVES)
    sections: list[Section] = [
        charts.yield_bars(
            "Favourites and longshots", "Backing every outcome, with 95% intervals.", bands["odds"], bands
        ),
        Listing(
            "Bookmakers",
            "A slope of 1 is calibrated. The gap is a source's RPS minus the most trusted odds', on its matches.",
            rounded_frame(books.drop("log_loss", "rps_gap_low", "rps_gap_high"), 4),
        ),
        charts.calibration_chart("Bookmakers' calibration", {name: curves.filter(book=name) for name in widest}, 1),
    ]
    if moves.height:
        note = "Line-ups, injuries, weather and errors in the file all move odds. These are anomalies, not accusations."
        sections.append(Listing("Unusual moves in the odds", note, rounded_frame(moves)))
    used = anomalies.prices_of(matches, book).described(np.flatnonzero(matches.played))
    return Findings(
        title=f"Market efficiency: {matches.name}",
        sentences=[_bias(gap), *_books(books), _moves(moves, every_move.height)],
        tables={"bookmakers": books, "longshot_bias": bands, "bookmaker_calibration": curves, "unusual_moves": moves},
        figures={**interval_figures("longshot_gap", gap), "unusual_moves": moves.height},
        sections=sections,
        assumptions=[
            f"The prices for favourites and longshots, by number of matches: {used}. See --book.",
            *matches.notes,
        ],
    )


def _bias(gap: Estimate) -> str:
    if gap.value is None:
        return "There are too few winning favourites and longshots to compare their yields."
    verdict = {
        -1: "longshots were overpriced, the usual favourite-longshot bias",
        0: "no bias can be told from chance",
        1: "favourites were overpriced, the reverse of the usual bias",
    }[gap.sign]
    return (
        f"The yield of longshots (odds from {anomalies.LONGSHOT_ODDS:g}) minus that of favourites (under "
        f"{anomalies.FAVOURITE_ODDS:g}) was {with_interval(gap)}: {verdict}."
    )


def _books(books: pl.DataFrame) -> list[str]:
    real = books.filter(~pl.col("book").str.contains(f"^({bookmakers.BEST_PRICE}|{bookmakers.EXCHANGE})")).sort(
        "overround"
    )
    margins = [f"{row['overround']:.1%} at {row['book']}" for row in real.iter_rows(named=True)]
    words = []
    if margins:
        span = margins[0] if real["overround"].round(3).n_unique() == 1 else f"from {margins[0]} to {margins[-1]}"
        words.append(f"The mean overround was {span}.")
    off = books.filter((pl.col("slope_low") > 1) | (pl.col("slope_high") < 1))["book"].to_list()
    if off:
        words.append(
            f"The calibration slope differs from 1 for {listed(off)}. By chance alone, one source in 20 would."
        )
    elif books["slope_low"].count():
        words.append("With the margin removed, no source's calibration slope can be told from 1.")
    return words


def _moves(moves: pl.DataFrame, compared: int) -> str:
    if not compared:
        return "Too few matches have both early and closing odds from one bookmaker to tell which moved unusually."
    if moves.is_empty():
        return f"The odds moved unusually in none of {compared:,} matches."
    top = moves.row(0, named=True)
    return (
        f"The odds moved unusually in {counted(moves.height, 'match', 'matches')} of {compared:,}, most in "
        f"{top['home']} v {top['away']} on {top['date']}, where the home side went from {percent(top['early_p_home'])} "
        f"to {percent(top['closing_p_home'])}. Team news is the usual cause: a move is no evidence of wrongdoing."
    )
