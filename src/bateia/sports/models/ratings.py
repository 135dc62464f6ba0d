"""Elo and pi-ratings. Each gives a lead in rating, which an ordered logit turns into chances."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.core.kernel import kernel
from bateia.sports.checks import share, within
from bateia.sports.matches import Matches, Schedule, earlier_totals
from bateia.sports.models.base import Chances

_LOGITS_PER_POINT = math.log(10) / 400
_ELO_START = 1500.0
_LINK_MEMORY = 2000


@dataclass(frozen=True, kw_only=True)
class Elo:
    """Elo ratings, for any sport, with or without draws and scores. A day's matches all use that morning's.

    Parameters
    ----------
    k
        The points at stake in an ordinary match between established sides.
    home_advantage
        The points added to the home side when a result is compared with what was expected.
    provisional
        How many times `k` is added for a side's first match. The addition halves after ten.
    margin
        The power of the winning margin, over the mean margin so far, that scales the points. 0 ignores scores.
    """

    name: ClassVar[str] = "elo"

    k: float = 24
    home_advantage: float = 60
    provisional: float = 2
    margin: float = 0.8

    def __post_init__(self) -> None:
        within([self.k, self.provisional], 0, 1000, "k or provisional")
        within(self.home_advantage, -1000, 1000, "home_advantage")
        share(self.margin, "margin")

    def ratings(self, matches: Matches) -> Floats:
        """The home and the away side's rating before each match."""
        goals = matches.pair("goals")
        margins = np.abs(goals[:, 0] - goals[:, 1])
        wins = earlier_totals(matches.schedule.days, np.column_stack([margins, margins > 0]))
        stakes = (
            self.k * np.where(margins > 0, margins * (wins[:, 1] + 1) / (wins[:, 0] + margins + 1e-9), 1) ** self.margin
        )
        settings = float(self.home_advantage), float(self.provisional)
        return _elo(matches.schedule, matches.outcomes, stakes, len(matches.teams), *settings)

    def forecast(self, matches: Matches, rows: Ints) -> Chances:
        ratings = self.ratings(matches)
        return _linked(matches, rows, (ratings[:, 0] - ratings[:, 1]) * _LOGITS_PER_POINT)


@dataclass(frozen=True, kw_only=True)
class PiRatings:
    """A home and an away rating for each team, learnt from goal differences (Constantinou and Fenton, 2013).

    Parameters
    ----------
    rate
        How far a surprise moves the rating for the ground played on.
    carry
        The share of that move which the team's other rating makes too.
    """

    name: ClassVar[str] = "pi"

    rate: float = 0.05
    carry: float = 0.9

    def __post_init__(self) -> None:
        share([self.rate, self.carry], "rate or carry")

    def ratings(self, matches: Matches) -> Floats:
        """The goal difference that each side would expect against an average one, before each match."""
        if not matches.has("goals"):
            raise InputError(f"{matches.name} has no scores, which the model {self.name} needs. Use --model elo.")
        goals = matches.pair("goals")
        return _pi(matches.schedule, goals[:, 0] - goals[:, 1], len(matches.teams), float(self.rate), float(self.carry))

    def forecast(self, matches: Matches, rows: Ints) -> Chances:
        ratings = self.ratings(matches)
        return _linked(matches, rows, ratings[:, 0] - ratings[:, 1])


def _linked(matches: Matches, rows: Ints, leads: Floats) -> Chances:
    return Chances(_ordered_logit(matches.schedule, matches.outcomes, leads, matches.two_way)[rows])


@kernel
def _end_of_day(days: Ints, start: int) -> int:
    end = start
    while end < len(days) and days[end] == days[start]:
        end += 1
    return end


@kernel
def _elo(
    schedule: Schedule, outcomes: Ints, stakes: Floats, teams: int, advantage: float, provisional: float
) -> Floats:
    days, homes, aways, venues = schedule
    ratings, played, before = np.full(teams, _ELO_START), np.zeros(teams), np.empty((len(days), 2))
    start = 0
    while start < len(days):
        end = _end_of_day(days, start)
        for row in range(start, end):
            before[row, 0], before[row, 1] = ratings[homes[row]], ratings[aways[row]]
        for row in range(start, end):
            if outcomes[row] >= 0:
                lead = before[row, 0] - before[row, 1] + advantage * venues[row]
                change = stakes[row] * (1 - outcomes[row] / 2 - _logistic(lead * _LOGITS_PER_POINT))
                for team, sign in ((homes[row], 1), (aways[row], -1)):
                    ratings[team] += sign * change * (1 + provisional / (1 + played[team] / 10))
                    played[team] += 1
        start = end
    return before


@kernel
def _pi(schedule: Schedule, margins: Floats, teams: int, rate: float, carry: float) -> Floats:
    days, homes, aways, venues = schedule
    ratings, before = np.zeros((teams, 2)), np.empty((len(days), 2))
    start = 0
    while start < len(days):
        end = _end_of_day(days, start)
        for row in range(start, end):
            own = (1 + venues[row]) / 2  # At a neutral venue, both of a team's ratings count alike.
            for side, team in enumerate((homes[row], aways[row])):
                rating = own * ratings[team, side] + (1 - own) * ratings[team, 1 - side]
                before[row, side] = math.copysign(10 ** (abs(rating) / 3) - 1, rating)
        for row in range(start, end):
            error = margins[row] - before[row, 0] + before[row, 1]
            if not math.isnan(error):
                move, own = math.copysign(3 * rate * math.log10(1 + abs(error)), error), (1 + venues[row]) / 2
                for side, team in enumerate((homes[row], aways[row])):
                    ratings[team, side] += (1 - 2 * side) * move * (own + (1 - own) * carry)
                    ratings[team, 1 - side] += (1 - 2 * side) * move * (1 - own + own * carry)
        start = end
    return before


@kernel
def _ordered_logit(schedule: Schedule, outcomes: Ints, leads: Floats, two_way: bool) -> Floats:
    """Chances from `scale * lead + advantage` and a band of draws around zero, all three learnt from earlier days.

    Each takes one Newton step a day, on a curvature that forgets, so that it can follow a changing game.
    """
    days, _, _, venues = schedule
    chances, start = np.empty((len(days), 3)), 0
    scale, advantage, drawn, results = 1.0, 0.3, 1.0, 4.0
    scale_weight = advantage_weight = 20.0
    spread = 0.25
    while start < len(days):
        end = _end_of_day(days, start)
        # Half the width of the band that yields the draw rate so far, given the mean slope of the logistic.
        band = 0.0 if two_way else 2 * math.atanh(min(drawn / results / (4 * spread), 0.9))
        for row in range(start, end):
            lead = min(max(scale * leads[row] + advantage * venues[row], -12.0), 12.0)
            win, no_loss = _logistic(lead - band), _logistic(lead + band)
            chances[row, 0], chances[row, 1], chances[row, 2] = win, no_loss - win, 1 - no_loss
        scale_slope = advantage_slope = 0.0
        for row in range(start, end):
            if outcomes[row] >= 0:
                win, draw, loss = chances[row, 0], chances[row, 1], chances[row, 2]
                slope = 1 - win if outcomes[row] == 0 else loss - win if outcomes[row] == 1 else loss - 1
                curvature = win * (1 - win) ** 2 + draw * (loss - win) ** 2 + loss * (1 - loss) ** 2
                keep = 1 - 1 / _LINK_MEMORY
                scale_slope += slope * leads[row]
                advantage_slope += slope * venues[row]
                scale_weight = keep * scale_weight + curvature * leads[row] ** 2 + 20 / _LINK_MEMORY
                advantage_weight = keep * advantage_weight + curvature * venues[row] + 20 / _LINK_MEMORY
                drawn, results = keep * drawn + (outcomes[row] == 1) + 1e-6, keep * results + 1
                spread += ((win + draw / 2) * (loss + draw / 2) - spread) / results
        scale += scale_slope / scale_weight
        advantage += advantage_slope / advantage_weight
        start = end
    return chances


@kernel
def _logistic(value: float) -> float:
    return 1 / (1 + math.exp(-value))
