"""What the exchange report says."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from bateia.core.spans import describe_seconds
from bateia.core.words import counted, listed, percent
from bateia.sports.exchange.judging import FEWEST_EVENTS
from bateia.sports.exchange.replaying import Replay
from bateia.sports.exchange.timeline import Timeline


def pounds(amount: float) -> str:
    return f"{'−' if amount < 0 else ''}£{abs(amount):,.{0 if abs(amount) >= 100 else 2}f}"


def on_markets(markets: pl.DataFrame, runners: pl.DataFrame, charted: Sequence[Timeline]) -> list[str]:
    words = []
    if markets.height > len(charted):
        volume = f", and matched {pounds(float(markets['volume'].sum()))}" if markets["volume"].count() else ""
        words.append(f"The {markets.height:,} markets had {markets['updates'].sum():,} updates{volume}.")
        if markets["overround"].count():
            words[0] += f" Their median overround at the off was {markets['overround'].median():.1%}."  # type: ignore[str-bytes-safe]
    for timeline in charted:
        own = pl.col("market") == timeline.market.id
        words.append(_on_market(markets.filter(own).row(0, named=True), runners.filter(own), timeline))
    return words


def _on_market(market: Mapping[str, Any], runners: pl.DataFrame, timeline: Timeline) -> str:
    words = f"{market['name']} ({market['market']}) had {counted(market['runners'], 'runner')}"
    if market["volume"]:
        in_play = market["volume_in_play"] / market["volume"]
        words += f" and matched {pounds(market['volume'])}" + (f", {percent(in_play)} of it in play" if in_play else "")
    words += "."
    if removed := [
        label + (f" (reduction factor {runner.reduction_factor:g}%)" if runner.reduction_factor else "")
        for runner, label in zip(timeline.runners, timeline.labels, strict=True)
        if runner.status == "REMOVED"
    ]:
        words += f" Removed: {listed(removed) if len(removed) <= 4 else counted(len(removed), 'runner')}."
    final = timeline.market.final
    when = "At the last update" if final.status == "OPEN" and not final.in_play else "At the off"
    ran = runners.filter(pl.col("result").ne_missing("removed"), pl.col("at_off").is_not_null())
    for favourite in ran.sort("at_off").head(timeline.market.has_plain_odds).rows(named=True):
        spread = favourite["spread"]
        words += f" {when}, {favourite['runner']} was the favourite at {favourite['at_off']:g}"
        words += "" if spread is None else f", with a spread of {counted(int(spread), 'tick')}"
        words += "." if market["overround"] is None else f", and the overround was {market['overround']:.1%}."
    if final.status != "CLOSED":
        return f"{words} The file ends before the result."
    return words + (f" Won by {market['winner']}." if market["winner"] else "")


def on_moves(tables: Mapping[str, pl.DataFrame], windows: int) -> list[str]:
    moves = tables["moves"]
    if not windows:
        return ["Unusual moves: there were too few changes to tell what is usual."]
    if not moves.height:
        return [f"Unusual moves: none in {counted(windows, 'window')}."]
    top, in_play = moves.row(0, named=True), int(moves["in_play"].sum())
    words = f"Unusual moves: {moves.height - in_play:,} before the off and {in_play:,} in play, in {windows:,} windows."
    where = top["runner"] + (f" in {top['market']}" if tables["markets"].height > 1 else "")
    which = "The sharpest" if top["in_play"] else "The sharpest before the off"
    span = describe_seconds((top["end"] - top["start"]).total_seconds())
    what = (
        f"{where} went from {top['before']:g} to {top['after']:g}"
        if top["kind"] == "price"
        else f"{pounds(top['size'])} was matched on {where}"
    )
    return [
        f"{words} {which} ended on {top['end']:%Y-%m-%d at %H:%M:%S}, when "
        f"{what} within {span}, {top['times']:g} times the usual. News, a large bet or the play itself can cause "
        "such a move, and it proves no wrongdoing."
    ]


def on_strategies(replayed: Replay) -> list[str]:
    rows = replayed.summary.rows(named=True)
    words = [_on_strategy(row, replayed) for row in rows]
    if any(row["markets"] and row["mean_low"] is None for row in rows):
        words.append(
            f"Luck: a result from under {FEWEST_EVENTS} events cannot be told from luck, whatever its size. "
            "Replay hundreds of markets before believing in an edge."
        )
    return words


def _on_strategy(row: Mapping[str, Any], replayed: Replay) -> str:
    lead = f"{row['strategy'][:1].upper()}{row['strategy'][1:]}:"
    own = replayed.results.filter(pl.col("strategy") == row["strategy"])
    if not row["orders"]:
        return f"{lead} it placed no order."
    if not row["markets"]:
        outcome = "no market in which it had a bet was settled" if own["matched"].sum() else "nothing was matched"
        return f"{lead} it placed {counted(row['orders'], 'order')}, and {outcome}."
    words = (
        f"{lead} it would have {'lost' if row['profit'] < 0 else 'won'} {pounds(abs(row['profit']))} after commission, "
        f"on {pounds(row['matched'])} matched in {counted(row['markets'], 'market')}."
    )
    worst = float(own["worst_case"].to_numpy().min())
    if row["mean_low"] is None:
        at_stake = own.height == 1 and worst < own["gross"][0] - 0.01 * row["matched"]
        return words + (f" Another result would have given {pounds(worst)}." if at_stake else "")
    verdict = "That cannot be told from luck."
    if row["mean_high"] < 0:
        verdict = "That is a loss beyond bad luck."
    elif row["mean_low"] > 0:
        verdict = "That is more than luck would usually give, if this was the only strategy and setting tried."
    mean, low, high = (pounds(row[name]) for name in ("mean", "mean_low", "mean_high"))
    return f"{words} The mean is {mean} a market (95% interval {low} to {high}). {verdict}"


def assumed(markets: pl.DataFrame, charted: int) -> list[str]:
    notes = ["Times are UTC. Amounts are pounds, and matched volume counts both sides of a bet, as Betfair does."]
    notes.append("Some unusual moves are false alarms: generated races raise about one in 10,000 windows.")
    if bare := int((markets["ladders"] == "none").sum()):
        notes.append(
            f"With last traded prices only: {counted(bare, 'market')}. There, the overround is that of the last "
            "traded prices, which may be stale, and spreads are unknown."
        )
    if markets["ladders"].is_in(["full", "best"]).any():
        notes.append(
            "Ladders hold a runner's own offers, without those that Betfair derives from its rivals', so spreads and "
            "the overround can be wider than on its site."
        )
    if markets.height > charted:
        notes.append(f"Charts, prices and totals are those of the {charted} busiest markets. --market chooses others.")
    return notes


def assumed_in_replay(latency_ms: int, commission: float | None) -> list[str]:
    rate = "the market's base rate" if commission is None else f"{100 * commission:g}%"
    return [
        f"Orders take {latency_ms:,} ms to arrive, and wait out the market's delay in play. They join the back of the "
        f"queue, and move up only as money is matched. Commission is {rate} of net winnings. See --latency and "
        "--commission.",
        "Other traders do not react to replayed orders. Trying many settings and keeping the best one fakes an edge.",
    ]
