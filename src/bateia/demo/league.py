"""Five seasons of an invented league, with structure planted for the sports report to find.

Sixteen teams differ in strength, and drift. The last season stops ten rounds from its end. Closing odds are
close to the truth, early odds are rougher, and both hold a margin. In one match, late news moves the odds.
"""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from bateia import files, sports
from bateia.core.arrays import Floats, Ints
from bateia.report import Findings
from bateia.sports.scorelines import result_chances

_TEAMS = (
    "Agate", "Amber", "Basalt", "Beryl", "Cobalt", "Flint", "Garnet", "Granite",
    "Jade", "Jasper", "Mica", "Onyx", "Opal", "Quartz", "Slate", "Topaz",
)  # fmt: skip
_SEASONS = 5
_ROUNDS_LEFT = 10
_FIRST_SATURDAY = date(2020, 8, 15)


def sample(seed: int) -> pl.DataFrame:
    """Results and odds, in football-data's layout."""
    rng = np.random.default_rng(seed)
    rounds = _rounds(len(_TEAMS))
    weeks = (52 * np.arange(_SEASONS)[:, None] + np.arange(len(rounds))).ravel()[:-_ROUNDS_LEFT]
    step = np.repeat(np.arange(len(weeks)), len(_TEAMS) // 2)
    home, away = np.tile(rounds, (_SEASONS, 1, 1))[: len(weeks)].reshape(-1, 2).T
    strength = rng.normal(0, 0.25, len(_TEAMS)) + rng.normal(0, 0.012, (len(weeks), len(_TEAMS))).cumsum(axis=0)
    before_news = 0.12 + strength[step, home] - strength[step, away]
    lead = before_news + rng.normal(0, 0.05, len(step))
    lead[len(lead) // 2] -= 0.6
    goals = rng.poisson(_rates(lead))
    columns = {
        "Div": "Mineral League",
        "Date": [_FIRST_SATURDAY + timedelta(weeks=int(week)) for week in weeks[step]],
        "HomeTeam": pl.Series(_TEAMS).gather(home),
        "AwayTeam": pl.Series(_TEAMS).gather(away),
        "FTHG": goals[:, 0],
        "FTAG": goals[:, 1],
    }
    prices = {
        code + outcome: column
        for code, seen in (("Avg", before_news), ("AvgC", lead + rng.normal(0, 0.01, len(step))))
        for outcome, column in zip("HDA", _odds(seen).T, strict=True)
    }
    return pl.DataFrame(columns | prices)


def findings(seed: int) -> Findings:
    results = sample(seed)
    report = sports.findings.report(sports.read(results), seed=seed)
    return replace(
        report,
        title="Sports: five seasons of an invented league",
        assumptions=[
            "The data is generated. Planted in it: unequal teams, a home advantage, a season with ten rounds to "
            "go, odds with a margin of about 8%, and one match whose odds moved on late news.",
            "To make this report from the sample file: bateia sports report results.csv",
            *report.assumptions,
        ],
        attachments={"results.csv": files.csv_bytes(results)},
    )


def _rounds(teams: int) -> Ints:
    """Everyone meets everyone at home and away, by the circle method: round, match, then home and away side."""
    circles = np.array([[0, *np.roll(np.arange(1, teams), turn)] for turn in range(teams - 1)])
    pairs = np.stack([circles[:, : teams // 2], circles[:, : teams // 2 - 1 : -1]], axis=2)
    pairs[::2] = pairs[::2, :, ::-1].copy()
    return np.concatenate([pairs, pairs[:, :, ::-1]])


def _rates(lead: Floats) -> Floats:
    return np.asarray(1.3 * np.exp(np.column_stack([lead, -lead])))


def _odds(lead: Floats) -> Floats:
    # An exponent under 1 adds a margin that falls mostly on longshots.
    return np.maximum(result_chances(_rates(lead), np.zeros(len(lead))) ** -0.92, 1.01).round(2)
