"""The `backtest` verb."""

from typing import Any

import polars as pl

from bateia.core.words import counted, listed, percent
from bateia.report import Chart, Findings, Listing, Section
from bateia.sports import betting
from bateia.sports.findings import charts
from bateia.sports.findings.wording import interval_figures, model_note, rounded_frame, with_interval
from bateia.sports.matches import Day, Matches
from bateia.sports.models.base import Model
from bateia.sports.staking import RUIN


def backtest(
    matches: Matches, model: str | Model | None = None, start: Day | None = None, end: Day | None = None, **options: Any
) -> Findings:
    """Whether a model's value bets would have made money, under each staking plan. See `sports.backtest`."""
    found = betting.backtest(matches, model, start, end, **options)
    highlights = {"Value bets": f"{found.bets.height:,}"}
    sections: list[Section] = []
    if found.bets.height:
        words = [_verdict(found), *_closing_line(found), *_plans(found.plans)]
        highlights["Yield"] = f"{found.level_yield.value:+.1%}"
        note = f"Ruin is a fall under {RUIN:.0%} of the first bankroll. Its chance and the intervals come from replays."
        sections = [_bankroll_chart(found), Listing("Staking plans", note, rounded_frame(found.plans))]
    else:
        words = [f"None of {counted(found.priced, 'priced match', 'priced matches')} offered enough value. See --edge."]
    figures = interval_figures("yield", found.level_yield) | interval_figures(
        "closing_line_value", found.closing_line_value
    )
    caution = "Every stake is taken to be accepted. Trying many settings and keeping the best one fakes an edge."
    return Findings(
        title=f"Backtest: {matches.name}",
        sentences=words,
        tables={"plans": found.plans, "bets": found.bets, "bankrolls": found.bankrolls},
        figures={"model": found.model, "bets": found.bets.height, **figures},
        highlights=highlights,
        sections=sections,
        assumptions=[model_note(found.model), *found.notes, caution, *matches.notes],
    )


def _verdict(found: betting.Backtest) -> str:
    verdict = {
        -1: "That is a loss beyond bad luck.",
        0: "That cannot be told from luck.",
        1: "That is more than luck would usually give, if these were the only settings tried.",
    }[found.level_yield.sign]
    return (
        f"Backing {counted(found.bets.height, 'value bet')} among {found.priced:,} matches at level stakes would have "
        f"yielded {with_interval(found.level_yield)}, where the model expected "
        f"{found.bets['expected_value'].to_numpy().mean():+.1%}. "
        + ("The bets are too few to judge." if found.level_yield.low is None else verdict)
    )


def _closing_line(found: betting.Backtest) -> list[str]:
    value = found.closing_line_value
    if value.value is None:
        return []
    meaning = {
        -1: "the market's last word was against them, so expect them to lose in the long run",
        0: "that shows no edge",
        1: "they beat the market's last word, which is the best early sign of an edge",
    }[value.sign]
    if value.low is None:
        meaning = "they are too few to judge"
    return [f"At the fair closing odds, the bets were worth {with_interval(value)}: {meaning}."]


def _plans(plans: pl.DataFrame) -> list[str]:
    first = pl.col("final_bankroll") - pl.col("profit")
    ruined = plans.filter(pl.col("final_bankroll") < RUIN * first)["plan"].to_list()
    words = [f"Plans that lost the bankroll: {listed(ruined)}."] if ruined else []
    for row in plans.filter(~pl.col("plan").is_in(ruined)).head(3).iter_rows(named=True):
        risk = (
            "" if row["chance_of_ruin"] is None else f" It was ruined in {percent(row['chance_of_ruin'])} of replays."
        )
        words.append(
            f"The {row['plan']} plan turned {row['final_bankroll'] - row['profit']:,.0f} into "
            f"{row['final_bankroll']:,.0f}, and at worst stood {percent(row['max_drawdown'])} below its peak.{risk}"
        )
    return words


def _bankroll_chart(found: betting.Backtest) -> Chart:
    first = found.plans["final_bankroll"][0] - found.plans["profit"][0]
    # A ruined plan's line ends at the floor of the chart.
    alive = pl.all().shift(1, fill_value=first) >= RUIN * first
    curves = found.bankrolls.drop("date").select(pl.when(alive).then(pl.all().clip(RUIN * first)))
    layout = {"yaxis": charts.axis("bankroll", type="log", dtick=1), "shapes": [charts.level_line(first)]}
    note = "After each betting day, on a logarithmic scale. A line that ends early was ruined."
    return Chart(
        "Bankrolls",
        note,
        charts.lines(found.bankrolls["date"], curves, ",.0f", line={"width": 1.5}),
        layout,
        height=380,
    )
