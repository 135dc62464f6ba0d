"""Types of NBA player, their positions, and who gives most for their minutes or for any other cost.

    python examples/nba_players.py FILE [--cost COLUMN] [--out FOLDER]

FILE is a season's per-game table in Basketball-Reference's layout: a file, a saved page or an address. For value by
salary, add that column to it and give `--cost Salary`. docs/tables.md discusses the results.
"""

import argparse
import sys
from dataclasses import replace

import polars as pl

from bateia import InputError, files, table
from bateia.report import PALETTE, Chart, Findings, Listing, Part, print_findings

COUNTS = ["2PA", "3PA", "FTA", "ORB", "DRB", "AST", "STL", "BLK", "TOV", "PF"]
# Hollinger's Game Score, which sums a box score on the scale of points.
GAME_SCORE = {"PTS": 1, "FG": 0.4, "FGA": -0.7, "FT": 0.4, "FTA": -0.4, "ORB": 0.7, "DRB": 0.3}
GAME_SCORE |= {"STL": 1, "AST": 0.7, "BLK": 0.7, "PF": -0.4, "TOV": -1}
TYPES = 6


def regulars(file):
    """One row for each player with 10 minutes a game, in a quarter of the games. Fewer make rates mere noise."""
    players = table.exploration.one_row_each(file)
    if absent := [name for name in ["Player", "Pos", "G", "MP", *COUNTS, *GAME_SCORE] if name not in players]:
        raise InputError(f"{file} lacks the columns {', '.join(dict.fromkeys(absent))}.")
    first_position = pl.col("Pos").str.split("-").list.first()
    return players.filter(pl.col("MP") >= 10, pl.col("G") >= pl.col("G").max() / 4).with_columns(first_position)


def styles(players):
    """Rates per 36 minutes. Per game, the clusters would only tell starters from the bench."""
    return players.select("Player", "Pos", pl.col(COUNTS) * 36 / pl.col("MP"))


def value(players, cost):
    """Each player's Game Score against what that cost usually buys, by a fit that the stars do not tilt."""
    score = pl.sum_horizontal(weight * pl.col(name) for name, weight in GAME_SCORE.items())
    players = players.select("Player", "Pos", cost=cost, game_score=score).filter(pl.col("cost") > 0)
    fit = table.regress(players, "game_score", features="cost,cost^2", folds=0)
    ranked = players.with_columns(usual=fit.rows["prediction"], surplus=fit.rows["residual"])
    return ranked.with_columns(score_per_cost=pl.col("game_score") / pl.col("cost")).sort("surplus", descending=True)


def value_chart(ranked, cost):
    curve = ranked.sort("cost")
    traces = [
        {
            "mode": "markers",
            "name": "players",
            "x": ranked["cost"],
            "y": ranked["game_score"],
            "text": ranked["Player"],
        },
        {"mode": "lines", "name": "usual", "x": curve["cost"], "y": curve["usual"], "line": {"color": PALETTE[1]}},
    ]
    layout = {"xaxis": {"title": {"text": cost}}, "yaxis": {"title": {"text": "Game Score"}}}
    return Chart(f"Game Score against {cost}", "Above the curve, a player gives more than usual.", traces, layout)


def findings(file, cost="MP"):
    players = regulars(file)
    cost = files.read_table(players).column(cost, "--cost")
    if not players[cost].dtype.is_numeric():
        raise InputError(f"--cost needs a column of numbers, which {cost!r} is not.")
    ranked = value(players, cost)
    best = ranked["Player"][0]
    types = replace(table.findings.cluster(styles(players), k=TYPES), title="Types of player, per 36 minutes")
    positions = replace(table.findings.compare(styles(players), "Pos"), title="Telling a position from the box score")
    alike = replace(table.findings.similar(styles(players), best), title=f"Who plays like {best}")
    leaders = ", ".join(f"{name} ({surplus:+.1f})" for name, surplus in ranked["Player", "surplus"].head(5).rows())
    return Findings(
        title=f"NBA players: types, positions and value for {cost}",
        sentences=[
            f"Most for their {cost}, in Game Score above the usual: {leaders}.",
            types.sentences[0],
            *positions.sentences[:2],
            alike.sentences[0],
        ],
        tables={"value": ranked, "types": types.table, "positions": positions.table},
        figures={"players": players.height, "position_accuracy": positions.figures["accuracy"]},
        sections=[
            value_chart(ranked, cost),
            Listing("Value", "The surplus is the Game Score less the usual one.", ranked),
            *map(Part, (types, positions, alike)),
        ],
        assumptions=[f"{players.height} players have 10 minutes a game in a quarter of the games. Each counts once."],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--cost", default="MP", help="the column of what a player costs (default: minutes a game)")
    parser.add_argument("--out", default="nba-report", help="the folder for the report")
    given = parser.parse_args()
    try:
        found = findings(given.file, given.cost)
        page = found.save(given.out)
    except InputError as error:
        parser.error(str(error))
    print_findings(found)
    print(f"Report: {page}", file=sys.stderr)
