"""Would betting on a model's forecasts have made money?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError, require_choice, require_seed
from bateia.core.intervals import CONFIDENCE, Estimate, mean_interval
from bateia.core.lists import items_of
from bateia.sports import bookmakers, checks, staking
from bateia.sports.forecasting import scored_rows
from bateia.sports.growth import MOST_BETS, independent_shares
from bateia.sports.matches import RESULTS, Day, Matches
from bateia.sports.models.base import Model
from bateia.sports.models.choice import model_for
from bateia.sports.wagers import net_odds

EXCHANGE_COMMISSION = 0.05
FEWEST_DAYS_TO_JUDGE = 20

_REPLAYS_PER_CHUNK = 250
_REPLAY_CHUNKS = 8
_PLAN_COLUMNS = (
    "yield", "yield_low", "yield_high", "final_bankroll", "max_drawdown", "chance_of_ruin", "staked", "profit",
)  # fmt: skip


@dataclass(frozen=True)
class Backtest:
    """The outcome of `backtest`.

    Attributes
    ----------
    plans
        A row per staking plan. The yield is profit over stakes. Its interval and the chance of ruin come from
        replaying the plan on 2,000 histories of betting days, drawn with replacement.
    bets
        Each bet, with its profit on a stake of 1 and its stake under each plan.
    bankrolls
        Each plan's bankroll after each betting day.
    level_yield
        The mean profit on a stake of 1, which is the measure of an edge: no staking plan can make one.
    closing_line_value
        The mean of `odds × fair closing probability − 1`, over bets that were struck before the close.
    priced
        The matches on which a bet was possible.
    """

    model: str
    plans: pl.DataFrame
    bets: pl.DataFrame
    bankrolls: pl.DataFrame
    level_yield: Estimate
    closing_line_value: Estimate
    priced: int
    notes: Sequence[str]


def backtest(
    matches: Matches,
    model: str | Model | None = None,
    start: Day | None = None,
    end: Day | None = None,
    *,
    plans: str | Sequence[str] | None = None,
    book: str | None = None,
    edge: float = 0.05,
    max_odds: float | None = None,
    bankroll: float = 1000,
    stake: float | None = None,
    kelly_fraction: float = 0.25,
    commission: float | None = None,
    seed: int = 0,
) -> Backtest:
    """Walk forward, and back each match's best outcome where its expected value is at least `edge`.

    Parameters
    ----------
    plans
        Any of `fixed`, `all-in`, `martingale`, `fibonacci`, `kelly` and `fractional-kelly`. By default, all, but
        without the last two where a day has over 2,000 bets. Martingale and Fibonacci move by each day's net
        result, since a day's bets are placed together.
    book
        Whose prices to take. By default, match by match: the most trusted from before the close, else at it.
    stake
        The unit of the fixed, Martingale and Fibonacci plans. By default, a hundredth of the bankroll.
    commission
        The share of net winnings that is charged. By default, 5% on exchange prices and nothing on others.
    """
    wanted = list(dict.fromkeys(items_of(plans)))
    for plan in wanted:
        require_choice(plan, staking.PLANS, "--plan")
    checks.money(bankroll, "--bankroll", least=0.01)
    unit = float(checks.within(bankroll / 100 if stake is None else stake, 1e-4, bankroll, "--stake")) / bankroll
    checks.share(kelly_fraction, "--kelly-fraction")
    checks.within(edge, 0, 100, "--edge", ", such as 0.05 for 5%")
    require_seed(seed)
    bookmakers.require_odds(matches, "a backtest")
    rows, chosen = scored_rows(matches, start, end), model_for(matches, model, seed=seed)
    books = [bookmakers.source_named(matches, book)] if book else bookmakers.on_offer(matches)
    quotes = bookmakers.quotes(matches, books)
    priced = quotes.source[rows] >= 0
    if not priced.any():
        raise InputError(f"{matches.name} has no such odds in those dates. See --book, --start and --end.")
    chances = chosen.forecast(matches, rows).results[priced]
    bets = _value_bets(matches, rows[priced], chances, quotes, edge, max_odds, commission)
    days = bets["date"].to_physical().to_numpy()
    notes = _notes(quotes, rows, bets, commission)
    summary, stakes, bankrolls = _played_out(bets, wanted or _possible_plans(days, notes), unit, kelly_fraction, seed)
    early = bets["closing_line_value"].is_not_null().to_numpy()
    return Backtest(
        chosen.name,
        summary.with_columns(pl.col("staked", "profit", "final_bankroll") * bankroll),
        bets.hstack([column * bankroll for column in stakes]),
        bankrolls.with_columns(pl.exclude("date") * bankroll),
        _judged(bets["profit"].to_numpy(), days),
        _judged(bets["closing_line_value"].to_numpy()[early], days[early]),
        int(priced.sum()),
        notes,
    )


def _possible_plans(days: Ints, notes: list[str]) -> Sequence[str]:
    busiest = np.unique(days, return_counts=True)[1].max(initial=0)
    if busiest <= MOST_BETS:
        return staking.PLANS
    notes.append(f"The Kelly plans are left out: one day has {busiest:,} bets, and their limit is {MOST_BETS:,}.")
    return [plan for plan in staking.PLANS if "kelly" not in plan]


def _value_bets(
    matches: Matches,
    rows: Ints,
    chances: Floats,
    quotes: bookmakers.Quotes,
    edge: float,
    max_odds: float | None,
    commission: float | None,
) -> pl.DataFrame:
    source = quotes.source[rows]
    usual = np.array([EXCHANGE_COMMISSION * name.startswith(bookmakers.EXCHANGE) for name in quotes.names])[source]
    rates = usual if commission is None else np.full(len(rows), checks.commission_rate(commission))
    odds = bookmakers.three_way(quotes.odds[rows], np.nan)
    if quotes.odds.shape[1] == 2:
        chances = chances / (1 - chances[:, 1:2])
    net = net_odds(odds, rates[:, None])
    longest = np.inf if max_odds is None else checks.within(max_odds, 1, np.inf, "--max-odds")
    values = np.where(odds <= longest, chances * net - 1, -np.inf)
    struck = np.flatnonzero((values.max(axis=1) >= edge) & (values.max(axis=1) > 0))
    rows, picks = rows[struck], values.argmax(axis=1)[struck]
    closing = bookmakers.quotes(matches, bookmakers.sources(matches, closing=True)).fair(rows)[
        np.arange(len(rows)), picks
    ]
    at_close = np.array([name.endswith(bookmakers.CLOSING) for name in quotes.names])[source[struck]]
    columns = {
        "bet": pl.Series(RESULTS).gather(picks),
        "book": pl.Series(quotes.names).gather(source[struck]),
        "odds": odds[struck, picks],
        "net_odds": net[struck, picks],
        "probability": chances[struck, picks],
        "expected_value": values[struck, picks],
        "closing_line_value": np.where(at_close, np.nan, net[struck, picks] * closing - 1),
        "result": matches.frame["result"].gather(rows),
        "profit": net[struck, picks] * (matches.outcomes[rows] == picks) - 1,
    }
    return matches.frame.select("date", "home", "away")[rows].hstack(pl.DataFrame(columns, nan_to_null=True))


def _played_out(
    bets: pl.DataFrame, plans: Sequence[str], unit: float, fraction: float, seed: int
) -> tuple[pl.DataFrame, list[pl.Series], pl.DataFrame]:
    """The summary, the stakes and the bankrolls, all as shares of the first bankroll."""
    dates = bets["date"].unique(maintain_order=True)
    day, count = bets["date"].rle_id().to_numpy().astype(np.int64), len(dates)
    weights = {"all-in": 1 / np.bincount(day)[day]}
    if any("kelly" in plan for plan in plans):
        weights["kelly"] = independent_shares(bets["net_odds"].to_numpy(), bets["probability"].to_numpy(), day)
        weights["fractional-kelly"] = fraction * weights["kelly"]
    played, stakes, curves, outcomes = {}, [], {}, {}
    for name in plans:
        weight = weights.get(name, np.ones(len(day)))
        put, won = (np.bincount(day, each).astype(np.float64) for each in (weight, weight * bets["profit"].to_numpy()))
        played[name] = staking.plan_of(name, put, won, unit)
        curves[name], scales = np.empty((2, count))
        outcomes[name] = staking.play(played[name], np.arange(count), curves[name], scales)
        stakes.append(pl.Series(f"stake_{name.replace('-', '_')}", weight * scales[day]))
    judged = {name: plan for name, plan in played.items() if plan.staked.any() and count >= FEWEST_DAYS_TO_JUDGE}
    replays, rows = _replayed(judged, count, seed), []
    for (name, (final, staked, drawdown)), own in zip(outcomes.items(), stakes, strict=True):
        low, high, ruin = replays.get(name, (None, None, None))
        figures = ((final - 1) / staked if staked else None, low, high, final, drawdown, ruin, staked, final - 1)
        rows.append((name, int(np.count_nonzero(own)), *figures))
    schema = {"plan": pl.String, "bets": pl.Int64} | dict.fromkeys(_PLAN_COLUMNS, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row"), stakes, pl.DataFrame({"date": dates, **curves})


def _replayed(plans: Mapping[str, staking.Plan], days: int, seed: int) -> dict[str, tuple[float, float, float]]:
    """Each plan's interval of the yield, and its chance of ruin, over the same histories."""

    def chunk(number: int) -> list[Floats]:
        histories = np.random.default_rng([seed, number]).integers(days, size=(_REPLAYS_PER_CHUNK, days))
        return [staking.replay(plan, histories) for plan in plans.values()]

    found, chunks = {}, map_chunks(chunk, range(_REPLAY_CHUNKS if plans else 0), "Replaying the bets")
    for name, parts in zip(plans, zip(*chunks, strict=True), strict=True):
        final, staked, _ = np.concatenate(parts).T
        low, high = np.quantile((final - 1) / staked, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        found[name] = float(low), float(high), float((final < staking.RUIN).mean())
    return found


def _judged(values: Floats, days: Ints) -> Estimate:
    """A mean with its interval, which a few bets cannot give: three winners in a row have no spread at all."""
    estimate = mean_interval(values, days)
    return estimate if len(np.unique(days)) >= FEWEST_DAYS_TO_JUDGE else Estimate(estimate.value, None, None)


def _notes(quotes: bookmakers.Quotes, rows: Ints, bets: pl.DataFrame, commission: float | None) -> list[str]:
    notes = [f"The prices on offer, by number of matches: {quotes.described(rows)}."]
    if unpriced := int((quotes.source[rows] < 0).sum()):
        notes.append(f"Matches with no price, and so no bet: {unpriced:,}.")
    if at_close := int(bets["book"].str.ends_with(bookmakers.CLOSING).sum()):
        notes.append(
            f"{at_close:,} of the {bets.height:,} bets were struck at closing odds. Those are known only at the "
            "kick-off, and leave no closing-line value to measure."
        )
    if commission is None and bets["book"].str.starts_with(bookmakers.EXCHANGE).any():
        notes.append(f"Bets on the exchange paid {EXCHANGE_COMMISSION:.0%} of their winnings. See --commission.")
    if bets["book"].str.starts_with(bookmakers.BEST_PRICE).any():
        notes.append("The best price of all bookmakers flatters a bettor: it is often an error, or has a low limit.")
    return notes
