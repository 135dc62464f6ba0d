"""Whether a strategy's profit can be told from luck."""

import numpy as np
import polars as pl

from bateia.core.intervals import mean_interval

FEWEST_EVENTS = 20

_SUMMARY = {"strategy": pl.String, "markets": pl.Int64, "events": pl.Int64, "orders": pl.Int64}
_SUMMARY |= dict.fromkeys(("matched", "commission", "profit", "mean", "mean_low", "mean_high"), pl.Float64)


def judged(results: pl.DataFrame) -> pl.DataFrame:
    """Each strategy's totals, and its mean profit in a market with a 95% interval, from `Replay.results`.

    The markets of one event count as one observation, and under 20 events give no interval.
    """
    rows = []
    for (name,), own in results.group_by("strategy", maintain_order=True):
        bet = own.filter(pl.col("matched") > 0, pl.col("profit").is_not_null())
        totals = [round(float(bet[column].sum()), 2) for column in ("matched", "commission", "profit")]
        events = bet["event"].n_unique()
        interval = _interval(bet) if events >= FEWEST_EVENTS else (None, None)
        rows.append((name, bet.height, events, own["orders"].sum(), *totals, bet["profit"].mean(), *interval))
    return pl.DataFrame(rows, _SUMMARY, orient="row")


def _interval(bet: pl.DataFrame) -> tuple[float | None, float | None]:
    """Widened to hold after one more market at the worst that was risked, or at the best that was possible.

    Laying longshots gives a run of small wins with no spread at all, which would otherwise pass for an edge.
    """
    profits, events = bet["profit"].to_numpy(), bet["event"].rank("dense").to_numpy()
    extremes = bet["worst_case"].to_numpy().min(), bet["best_case"].to_numpy().max()
    estimates = [mean_interval(np.append(profits, extreme), np.append(events, 0)) for extreme in extremes]
    ends = [end for _, *both in (mean_interval(profits, events), *estimates) for end in both if end is not None]
    return min(ends), max(ends)
