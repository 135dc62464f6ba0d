"""`bateia sports`, and the options that its verbs share."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from bateia import sports
from bateia.cli.common import FileLayout
from bateia.core.errors import InputError, quoted
from bateia.core.lists import items_of

if TYPE_CHECKING:
    from bateia.sports import Matches, Model

app = App(name="sports")

OddsFormat = Literal["decimal", "fractional", "american"]


@Parameter(name="*", group="Results file")
@dataclass(frozen=True, kw_only=True)
class Reading:
    date: str | None = None
    """The column of dates, by name or position from 1."""
    home: str | None = None
    """The column of home sides."""
    away: str | None = None
    """The column of away sides."""
    home_score: str | None = None
    """The column of home scores."""
    away_score: str | None = None
    """The column of away scores."""
    score: str | None = None
    """One column of scores such as 2-1."""
    winner: str | None = None
    """The column of winners, in a file without home and away sides."""
    loser: str | None = None
    """The column of losers."""
    neutral_column: str | None = None
    """The column that is true at a neutral venue."""
    season_column: str | None = None
    """The column of seasons. Without one, they are worked out."""
    league_column: str | None = None
    """The column of leagues."""
    home_xg: str | None = None
    """The column of the home side's expected goals."""
    away_xg: str | None = None
    """The column of the away side's expected goals."""
    odds: str | None = None
    """The columns of home, draw and away odds from before the close, with commas between them."""
    closing_odds: str | None = None
    """The columns of closing odds."""
    odds_format: OddsFormat | None = None
    """The notation of those columns."""
    rename: list[str] | None = None
    """Read one spelling of a team as another: 'Man Utd=Man United'. May be repeated."""
    skip_invalid: bool = False
    """Count and leave out negative scores and odds of 1 or less, instead of stopping."""


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class Modelling:
    model: str | None = None
    """One of market, dixon-coles, elo and pi, or a classifier: logistic, tree, forest, adaboost, boosting, svm, mlp or
    bayesian-network. By default, the best that the file's columns allow."""
    half_life: str | None = None
    """For dixon-coles: the days, or a span such as 26w, in which a match loses half its weight."""
    shrinkage: float | None = None
    """For dixon-coles: how strongly ratings are drawn to the mean. 0 is the plain fit."""
    xg_weight: float | None = None
    """For dixon-coles: the weight of expected goals against goals, from 0 to 1."""


@Parameter(name="*", group="Betting")
@dataclass(frozen=True, kw_only=True)
class Betting:
    plans: Annotated[list[str] | None, Parameter(name="--plan")] = None
    """With commas between them, any of: fixed, all-in, martingale, fibonacci, kelly, fractional-kelly."""
    book: str | None = None
    """Whose prices to take, such as Bet365 or 'Pinnacle closing'. By default, the most trusted early ones."""
    edge: float = 0.05
    """The least expected value of a bet, as a share of its stake."""
    max_odds: float | None = None
    """The longest odds to take."""
    bankroll: float = 1000
    """The money at the start."""
    stake: float | None = None
    """The unit of the fixed, Martingale and Fibonacci plans. By default, a hundredth of the bankroll."""
    kelly_fraction: float = 0.25
    """The share of the Kelly stake that fractional-kelly bets."""
    commission: float | None = None
    """The share of net winnings that is charged. By default, 0.05 on an exchange and 0 elsewhere."""


@Parameter(name="*", group="League rules")
@dataclass(frozen=True, kw_only=True)
class LeagueRules:
    league: str | None = None
    """The league, where the files hold several."""
    rules: Literal["england", "brazil", "spain"] | None = None
    """Whose tie-breaks and places apply. By default, what the league or its clubs suggest."""
    tie_breaks: list[str] | None = None
    """In order, with commas between them, any of: wins, goal-difference, goals, away-goals, head-to-head."""
    top: int | None = None
    """How many places count as the top."""
    relegated: int | None = None
    """How many teams go down."""
    deduct: list[str] | None = None
    """Points taken from a team: Everton=8. May be repeated."""
    win_points: int = 3
    """The points for a win."""
    meetings: int | None = None
    """How often each pair of teams meets in a season. By default, twice or as the file shows."""


def read(
    files: Sequence[str], reading: Reading | None, layout: FileLayout | None, context: list[str] | None = None
) -> "Matches":
    options = asdict(reading or Reading())
    options["rename"] = dict(_split(pair, "--rename", "'Man Utd=Man United'") for pair in options["rename"] or [])
    return sports.read(files, context=context, **options, **asdict(layout or FileLayout()))


def model_of(matches: "Matches", modelling: Modelling | None, seed: int) -> "Model":
    return sports.model_for(matches, seed=seed, **asdict(modelling or Modelling()))


def rules_of(rules: LeagueRules | None) -> dict[str, Any]:
    options = asdict(rules or LeagueRules())
    deductions: dict[str, int] = {}
    for team, points in (_split(pair, "--deduct", "Everton=8") for pair in options.pop("deduct") or []):
        if not points.isdecimal() or len(points) > 4:
            raise InputError(f"--deduct cannot take {quoted(points)} points. Give a whole number, as in Everton=8.")
        deductions[team] = deductions.get(team, 0) + int(points)
    return options | {"deductions": deductions}


def counts_of(counts: list[str] | None) -> dict[str, float | None] | None:
    if counts is None:
        return None
    try:
        return {
            name: float(line) if line else None
            for name, _, line in (count.partition("=") for count in items_of(counts))
        }
    except ValueError:
        raise InputError("--count takes a statistic and perhaps its line, as in corners=10.5.") from None


def _split(pair: str, option: str, example: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in pair.rpartition("="))
    if not name or not value:
        raise InputError(f"{option} cannot be {quoted(pair)}. Write it as in {example}.")
    return name, value
