"""One pass over the markets, and the findings from it."""

import heapq
from collections.abc import Iterable
from typing import Any

import polars as pl

from bateia.core.errors import InputError
from bateia.core.words import counted
from bateia.report import Findings, Listing, Section
from bateia.sports.exchange import moves, survey
from bateia.sports.exchange.choice import Choice, choices_in
from bateia.sports.exchange.formats.reading import Markets, Paths, as_markets
from bateia.sports.exchange.market import Market
from bateia.sports.exchange.replaying import Replayer
from bateia.sports.exchange.rows import Rows
from bateia.sports.exchange.strategies import BUILT_IN
from bateia.sports.exchange.timeline import Timeline
from bateia.sports.findings.trading import panels, sentences
from bateia.sports.findings.wording import rounded_frame

MOST_CHARTED = 3


def exchange(
    markets: Paths | Market | Iterable[Market], strategy: Choice | Iterable[Choice] | None = None, **options: Any
) -> Findings:
    """Prices, volume and unusual moves in exchange markets, and what strategies would have made of them.

    By default, each built-in strategy is replayed where the files allow it; `none` replays nothing. Where
    strategies are chosen, their summary is the main table. See `sports.exchange.replay` for the options.
    """
    choices = choices_in(BUILT_IN if strategy is None else strategy)
    replayer = Replayer([] if choices == ["none"] else choices, **options)
    source = as_markets(markets)
    market_rows, runner_rows, move_rows = Rows(survey.MARKETS), Rows(survey.RUNNERS), Rows(moves.SCHEMA)
    busiest: list[tuple[float, int, int, Timeline]] = []
    windows = 0
    for number, market in enumerate(source):
        timeline = Timeline(market)
        market_rows.extend([survey.market_row(timeline)])
        runner_rows.extend(survey.runner_rows(timeline))
        scan = moves.scan(timeline)
        move_rows.extend(scan.moves)
        windows += scan.windows
        replayer.add(market)
        rank = (sum(timeline.volumes.values()), len(timeline.time), -number, timeline)
        busiest = heapq.nlargest(MOST_CHARTED, [*busiest, rank])
    if not busiest:
        raise InputError("Give at least one stream file or market.")
    charted = [rank[-1] for rank in busiest]
    replayed = replayer.finish(insist=strategy is not None)
    tables = {"runners": runner_rows.frame(), "markets": market_rows.frame(), "moves": moves.ranked(move_rows)}
    tables["prices"] = pl.concat(timeline.prices() for timeline in charted)
    tables["totals"] = pl.concat(timeline.totals() for timeline in charted)
    words = [*sentences.on_markets(tables["markets"], tables["runners"], charted), *sentences.on_moves(tables, windows)]
    notes = sentences.assumed(tables["markets"], len(charted))
    sections: list[Section] = [chart for each in charted for chart in panels.market_charts(each, tables["moves"])]
    sections += _listings(tables)
    figures = _figures(tables, windows)
    if replayed.results.height:
        replay_tables = {"strategies": replayed.summary, "results": replayed.results}
        replay_tables |= {"orders": replayed.orders, "fills": replayed.fills}
        verdicts, shown = sentences.on_strategies(replayed), panels.replay_sections(replayed)
        if strategy is None:
            tables, words, sections = tables | replay_tables, words + verdicts, sections + shown
        else:
            tables, words, sections = replay_tables | tables, verdicts + words, shown + sections
        notes += sentences.assumed_in_replay(replayer.latency_ms, options.get("commission"))
        figures |= {f"profit_{name}": profit for name, profit in replayed.summary["strategy", "profit"].rows()}
    count, busiest_market = tables["markets"].height, charted[0].market
    subject = f"{busiest_market.name} ({busiest_market.id})" if count == 1 else counted(count, "market")
    return Findings(
        title=f"Exchange: {subject}",
        sentences=words,
        tables=tables,
        figures=figures,
        highlights=_highlights(figures),
        sections=sections,
        assumptions=[*(source.notes if isinstance(source, Markets) else []), *replayed.notes, *notes],
    )


def _figures(tables: dict[str, pl.DataFrame], windows: int) -> dict[str, Any]:
    markets = tables["markets"]
    return {
        "markets": markets.height,
        "updates": markets["updates"].sum(),
        "volume": round(markets["volume"].sum(), 2) if markets["volume"].count() else None,
        "overround": markets["overround"].median(),
        "unusual_moves": tables["moves"].height,
        "windows": windows,
    }


def _highlights(figures: dict[str, Any]) -> dict[str, str]:
    forms = {
        "markets": ("Markets", "{:,}"),
        "updates": ("Updates", "{:,}"),
        "volume": ("Matched", "£{:,.0f}"),
        "overround": ("Overround at the off", "{:.1%}"),
        "unusual_moves": ("Unusual moves", "{:,}"),
    }
    return {label: form.format(figures[name]) for name, (label, form) in forms.items() if figures[name] is not None}


def _listings(tables: dict[str, pl.DataFrame]) -> list[Listing]:
    notes = {
        "moves": (
            "Unusual moves",
            "Size is in ticks for a price and in pounds for volume. Usual is the 90th percentile of nearby windows.",
        ),
        "markets": ("Markets", "The overround is that at the off."),
        "runners": ("Runners", "First and at off are traded prices. The spread is that at the off, in ticks."),
    }
    single = tables["markets"].height == 1
    return [
        Listing(*words, panels.for_reading(rounded_frame(tables[name]).drop("id", *["market"] * single, strict=False)))
        for name, words in notes.items()
        if tables[name].height and not (single and name == "markets")
    ]
