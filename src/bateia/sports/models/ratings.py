"""Elo and pi-ratings. Each gives a lead in rating, which an ordered logit turns into chances."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.core.kernel import kernel
from bateia.sports.checks import share, within
from bateia.sports.matches import Matches, Schedule, day_bounds, earlier_totals
from bateia.sports.models.base import Chances

_LOGITS_PER_POINT = math.log(10) / 400
_ELO_START = 1500.0
_LINK_MEMORY = 2000
_LINK_PRIOR = 20.0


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
        usual = (wins[:, 0] + margins) / (wins[:, 1] + 1)
        stakes = self.k * np.divide(margins, usual, out=np.ones(len(usual)), where=margins > 0) ** self.margin
        settings = len(matches.teams), float(self.home_advantage), float(self.provisional)
        bounds = day_bounds(matches.schedule.days)
        return _ELO_START + _elo(matches.schedule, bounds, matches.outcomes, stakes, *settings)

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
        (home, away), bounds = matches.pair("goals").T, day_bounds(matches.schedule.days)
        start = np.zeros((len(matches.teams), 2))
        return _pi(matches.schedule, bounds, home - away, start, float(self.rate), float(self.carry))

    def forecast(self, matches: Matches, rows: Ints) -> Chances:
        ratings = self.ratings(matches)
        return _linked(matches, rows, ratings[:, 0] - ratings[:, 1])


def _linked(matches: Matches, rows: Ints, leads: Floats) -> Chances:
    days, _, _, venues = matches.schedule
    return Chances(_ordered_logit(venues, day_bounds(days), matches.outcomes, leads, matches.two_way)[rows])


@kernel
def _elo(
    schedule: Schedule, bounds: Ints, outcomes: Ints, stakes: Floats, teams: int, advantage: float, provisional: float
) -> Floats:
    """Ratings as points above the start."""
    _, homes, aways, venues = schedule
    ratings, played, before = np.zeros(teams), np.zeros(teams), np.empty((len(homes), 2))
    for turn in range(len(bounds) - 1):
        for row in range(bounds[turn], bounds[turn + 1]):
            before[row, 0], before[row, 1] = ratings[homes[row]], ratings[aways[row]]
        for row in range(bounds[turn], bounds[turn + 1]):
            if outcomes[row] >= 0:
                lead = before[row, 0] - before[row, 1] + advantage * venues[row]
                change = stakes[row] * (1 - outcomes[row] / 2 - _logistic(lead * _LOGITS_PER_POINT))
                for team in (homes[row], aways[row]):
                    ratings[team] += change * (1 + provisional / (1 + played[team] / 10))
                    played[team] += 1
                    change = -change
    return before


@kernel
def _pi(schedule: Schedule, bounds: Ints, margins: Floats, ratings: Floats, rate: float, carry: float) -> Floats:
    _, homes, aways, venues = schedule
    before = np.empty((len(homes), 2))
    for turn in range(len(bounds) - 1):
        for row in range(bounds[turn], bounds[turn + 1]):
            own = (1 + venues[row]) / 2  # At a neutral venue, both of a team's ratings count alike.
            for side in range(2):
                team = aways[row] if side else homes[row]
                rating = own * ratings[team, side] + (1 - own) * ratings[team, 1 - side]
                before[row, side] = math.copysign(10 ** (abs(rating) / 3) - 1, rating)
        for row in range(bounds[turn], bounds[turn + 1]):
            error = margins[row] - before[row, 0] + before[row, 1]
            if not math.isnan(error):
                move, own = math.copysign(3 * rate * math.log10(1 + abs(error)), error), (1 + venues[row]) / 2
                for side in range(2):
                    team = aways[row] if side else homes[row]
                    ratings[team, side] += move * (own + (1 - own) * carry)
                    ratings[team, 1 - side] += move * (1 - own + own * carry)
                    move = -move
    return before


@kernel
def _ordered_logit(venues: Floats, bounds: Ints, outcomes: Ints, leads: Floats, two_way: bool) -> Floats:
    """Chances from `scale * lead + advantage` and a band of draws around zero, all three learnt from earlier days.

    Scale and advantage take one Newton step a day, on a curvature that forgets, so as to follow a changing game.
    """
    chances, keep = np.empty((len(venues), 3)), 1 - 1 / _LINK_MEMORY
    scale, advantage, scale_weight, advantage_weight = 1.0, 0.3, _LINK_PRIOR, _LINK_PRIOR
    drawn, results, steepness = 1.0, 4.0, 0.25
    for turn in range(len(bounds) - 1):
        # Half the width of the band that yields the draw rate so far, given the mean slope of the logistic.
        band = 0.0 if two_way else 2 * math.atanh(min(drawn / results / (4 * steepness), 0.9))
        scale_slope = advantage_slope = 0.0
        for row in range(bounds[turn], bounds[turn + 1]):
            lead = min(max(scale * leads[row] + advantage * venues[row], -12.0), 12.0)
            win, no_loss = _logistic(lead - band), _logistic(lead + band)
            draw, loss = no_loss - win, 1 - no_loss
            chances[row, 0], chances[row, 1], chances[row, 2] = win, draw, loss
            if outcomes[row] >= 0:
                slope = 1 - win if outcomes[row] == 0 else loss - win if outcomes[row] == 1 else loss - 1
                curvature = (1 - win) * (1 - draw) * (1 - loss)
                scale_slope += slope * leads[row]
                advantage_slope += slope * venues[row]
                scale_weight = keep * scale_weight + curvature * leads[row] * leads[row] + (1 - keep) * _LINK_PRIOR
                advantage_weight = keep * advantage_weight + curvature * venues[row] + (1 - keep) * _LINK_PRIOR
                drawn, results = keep * drawn + (outcomes[row] == 1) + 1e-6, keep * results + 1
                steepness += ((win + draw / 2) * (loss + draw / 2) - steepness) / results
        scale += scale_slope / scale_weight
        advantage += advantage_slope / advantage_weight
    return chances


@kernel
def _logistic(value: float) -> float:
    return 1 / (1 + math.exp(-value))
