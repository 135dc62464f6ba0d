"""The verbs on match results and odds."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from bateia import sports
from bateia.cli.common import FileLayout, Output, deliver, report_folder
from bateia.cli.sports.options import (
    Betting,
    LeagueRules,
    Modelling,
    OddsFormat,
    Reading,
    app,
    counts_of,
    model_of,
    read,
    rules_of,
)
from bateia.core.errors import InputError

if TYPE_CHECKING:
    from bateia.report import Findings
    from bateia.sports import Matches, Model

Files = Annotated[list[str], Parameter(name="FILES", help="One or more files of results, or - for standard input.")]
Several = Parameter(consume_multiple=True)
Start = Annotated[str | None, Parameter(help="The first day to forecast. By default, about a season into the file.")]
End = Annotated[str | None, Parameter(help="The last day to forecast.")]
Seed = Annotated[int, Parameter(help="The seed of any simulations, and of a classifier.")]


def _modelled(
    verb: Callable[["Matches", "Model"], "Findings"],
    files: list[str],
    modelling: Modelling | None,
    reading: Reading | None,
    layout: FileLayout | None,
    seed: int,
) -> Callable[[], "Findings"]:
    def analyse() -> "Findings":
        matches = read(files, reading, layout)
        return verb(matches, model_of(matches, modelling, seed))

    return analyse


@app.command(sort_key=10)
def report(
    files: Files,
    /,
    *,
    start: Start = None,
    seed: Seed = 0,
    modelling: Modelling | None = None,
    rules: LeagueRules | None = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Write a report: the season's outlook, forecast accuracy, a backtest, the market, and skill against luck."""

    def verb(matches: "Matches", model: "Model") -> "Findings":
        return sports.findings.report(matches, model=model, start=start, seed=seed, **rules_of(rules))

    deliver(_modelled(verb, files, modelling, reading, layout, seed), output, default_folder=report_folder(files[0]))


@app.command(sort_key=11)
def odds(
    prices: list[str],
    /,
    *,
    method: Literal["proportional", "power", "shin", "odds-ratio"] = "proportional",
    odds_format: OddsFormat | None = None,
    stake: float = 100,
    commission: float = 0,
    probability: Annotated[list[float] | None, Several] = None,
    exchange: Annotated[list[str] | None, Several] = None,
    hedge: Annotated[list[str] | None, Several] = None,
    lay: bool = False,
    output: Output | None = None,
) -> None:
    """Turn one market's odds into probabilities, returns and stakes.

    Parameters
    ----------
    prices
        The odds of each outcome: decimal (2.5), fractional (3/2) or American (+150, -200).
    method
        How the margin is removed.
    odds_format
        The notation, for American odds without a sign or fractions without a slash.
    stake
        The amount bet on one outcome, or split over all of them.
    commission
        The share of net winnings that an exchange takes, such as 0.05.
    probability
        Your own chance of each outcome, for expected values and Kelly stakes.
    exchange
        An exchange's odds on each outcome, to compare after commission and to look for an arbitrage.
    hedge
        The odds on each outcome now, at which to close a bet with the opposite one.
    lay
        The bets are lays, not backs.
    """
    deliver(
        lambda: sports.findings.odds(
            prices,
            method=method,
            odds_format=odds_format,
            stake=stake,
            commission=commission,
            probability=probability,
            exchange=exchange,
            hedge=hedge,
            lay=lay,
        ),
        output,
    )


@app.command(sort_key=12)
def forecast(
    files: Files,
    /,
    *,
    fixtures: str | None = None,
    match: tuple[str, str] | None = None,
    at: str | None = None,
    neutral: bool = False,
    allow_new: bool = False,
    line: float = 2.5,
    handicap: float | None = None,
    count: list[str] | None = None,
    seed: Seed = 0,
    modelling: Modelling | None = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Forecast matches to come: by default, the rows that have no score yet.

    Parameters
    ----------
    fixtures
        A table with the columns home and away, and perhaps date and neutral.
    match
        One match: the home side, then the away side.
    at
        The day of matches that have none. By default, the day after the last result.
    neutral
        The matches are at a neutral venue.
    allow_new
        Take an unknown name for a newcomer, such as a promoted team.
    line
        The line of total goals.
    handicap
        The home side's Asian handicap. By default, each match's most even line.
    count
        A statistic to forecast, perhaps with its line: corners=10.5, shots, shots_on_target, fouls, yellow_cards
        or red_cards. For several, repeat it or use commas.
    """
    if fixtures and match:
        raise InputError("Give --fixtures or --match, not both.")

    def verb(matches: "Matches", model: "Model") -> "Findings":
        return sports.findings.forecast(
            matches,
            match or fixtures,
            model=model,
            at=at,
            neutral=neutral,
            allow_new=allow_new,
            line=line,
            handicap=handicap,
            counts=counts_of(count),
        )

    deliver(_modelled(verb, files, modelling, reading, layout, seed), output)


@app.command(sort_key=13)
def evaluate(
    files: Files,
    /,
    *,
    start: Start = None,
    end: End = None,
    compare: Annotated[bool, Parameter(help="Score the other models too.")] = False,
    seed: Seed = 0,
    modelling: Modelling | None = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Forecast past matches, walking forward, and score them beside base rates and the bookmakers."""

    def verb(matches: "Matches", model: "Model") -> "Findings":
        return sports.findings.evaluate(matches, model, start, end, compare=compare)

    deliver(_modelled(verb, files, modelling, reading, layout, seed), output)


@app.command(sort_key=14)
def backtest(
    files: Files,
    /,
    *,
    start: Start = None,
    end: End = None,
    seed: Seed = 0,
    betting: Betting | None = None,
    modelling: Modelling | None = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Find whether the model's value bets would have made money, under each staking plan."""

    def verb(matches: "Matches", model: "Model") -> "Findings":
        return sports.findings.backtest(matches, model, start, end, seed=seed, **asdict(betting or Betting()))

    deliver(_modelled(verb, files, modelling, reading, layout, seed), output)


@app.command(sort_key=15)
def season(
    files: Files,
    /,
    *,
    at: str | None = None,
    season: str | None = None,
    simulations: int = 10_000,
    seed: Seed = 0,
    rules: LeagueRules | None = None,
    modelling: Modelling | None = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Give each team's chances of the title, the top places and relegation.

    Parameters
    ----------
    at
        Use only the results before this day.
    season
        The season, such as 2024 or 2024/25. By default, the one under way.
    simulations
        How many times the rest of the season is played.
    """

    def verb(matches: "Matches", model: "Model") -> "Findings":
        options = {"season": season, "simulations": simulations, "seed": seed, **rules_of(rules)}
        return sports.findings.season(matches, at, model=model, **options)

    deliver(_modelled(verb, files, modelling, reading, layout, seed), output)


@app.command(sort_key=16)
def luck(
    files: Files,
    /,
    *,
    league: Annotated[str | None, Parameter(help="One league, where the files hold several.")] = None,
    win_points: Annotated[int, Parameter(help="The points for a win.")] = 3,
    simulations: Annotated[int, Parameter(help="How many seasons of equal teams are played.")] = 5000,
    seed: Seed = 0,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Measure how much of each season's table is skill, and how much is luck."""
    options = {"league": league, "win_points": win_points, "simulations": simulations, "seed": seed}
    deliver(lambda: sports.findings.luck(read(files, reading, layout), **options), output)


@app.command(sort_key=17)
def features(
    files: Files,
    /,
    *,
    form: Annotated[int, Parameter(help="How many of a side's last matches make its form.")] = 5,
    context: Annotated[list[str] | None, Parameter(help="Columns of the results to keep, with commas.")] = None,
    join: Annotated[str | None, Parameter(help="A table of context, keyed by any of date, home and away.")] = None,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Give each side's record before each match, as a table for modelling."""
    deliver(lambda: sports.findings.features(read(files, reading, layout, context), form=form, join=join), output)


@app.command(sort_key=18)
def efficiency(
    files: Files,
    /,
    *,
    book: Annotated[str | None, Parameter(help="Whose prices show the bias, such as Bet365 or PSC.")] = None,
    threshold: Annotated[float, Parameter(help="The standard deviations from which a move is unusual.")] = 4,
    reading: Reading | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Study the market: favourite-longshot bias, each bookmaker's calibration, and unusual moves."""
    deliver(lambda: sports.findings.efficiency(read(files, reading, layout), book=book, threshold=threshold), output)
