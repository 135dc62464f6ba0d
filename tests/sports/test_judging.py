"""Scores, intervals, backtests and the market's efficiency."""

import numpy as np
import polars as pl
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from bateia import InputError, sports
from bateia.core.intervals import mean_interval, share_interval


def test_rps_gives_constantinou_and_fentons_examples():
    chances = [[1, 0, 0], [0.9, 0.1, 0], [0.8, 0.1, 0.1], [0.35, 0.3, 0.35], [0.6, 0.3, 0.1]]
    assert sports.rps(chances, ["H", "H", "H", "D", "D"]) == approx([0, 0.005, 0.025, 0.1225, 0.185])
    assert sports.log_loss([[0.5, 0.3, 0.2]], [2]) == approx([-np.log(0.2)])
    with pytest.raises(InputError, match="cannot be X"):
        sports.rps([[0.5, 0.3, 0.2]], ["X"])


def test_intervals_match_scipys():
    values = np.random.default_rng(0).normal(size=30)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values, np.arange(30))[1:] == approx(expected)
    assert mean_interval(values.repeat(5), np.arange(30).repeat(5))[1:] == approx(expected)
    wilson = stats.binomtest(3, 20).proportion_ci(method="wilson")
    assert np.ravel(share_interval(np.array([3]), np.array([20]))) == approx(wilson)


def test_rivals_are_scored_on_the_same_matches_and_odds_fall_back(results):
    row = pl.int_range(pl.len())
    patchy = results.with_columns(
        *(pl.when(row % 2 == 0).then(f"AvgC{o}").alias(f"PSC{o}") for o in "HDA"),
        AvgCH=pl.when(row % 4 == 1).then("AvgCH"),
    )
    found = sports.evaluate(sports.read(patchy), start="2021-08-01")
    priced = patchy.filter(pl.coalesce("PSCH", "AvgCH").is_not_null()).rename({"Date": "date", "HomeTeam": "home"})
    both = found.forecasts.join(priced, on=["date", "home"])
    odds = both.select(pl.coalesce("PSCH", "AvgCH"), "AvgCD", "AvgCA").to_numpy()
    theirs = sports.rps(sports.fair_probabilities(odds, "power"), both["result"])
    ours = sports.rps(both.select("p_home", "p_draw", "p_away"), both["result"])
    closing = found.scores.filter(forecaster="closing odds")
    assert closing.select("matches", "rps", "rps_gap").row(0) == approx((660, theirs.mean(), (ours - theirs).mean()))
    assert found.odds_used["closing odds"] == "Pinnacle closing (440) and Average closing (220)"


def naive_bankrolls(bets, plan, unit):
    bankroll, losses, curve = 1000, 0, []
    fibonacci = [1, 1]
    while len(fibonacci) < 300:
        fibonacci.append(sum(fibonacci[-2:]))
    for day in bets.partition_by("date", maintain_order=True):
        if "kelly" in plan:
            fraction = 1 if plan == "kelly" else 0.25
            stakes = bankroll * sports.kelly(day["odds"], day["probability"], fraction=fraction, commission=0.02)
        else:
            each = {"fixed": unit, "all-in": bankroll, "martingale": unit * 2.0**losses}.get(plan)
            stakes = np.full(day.height, min(each or unit * fibonacci[losses], bankroll / day.height))
        gains = np.where(day["bet"] == day["result"], (day["odds"].to_numpy() - 1) * 0.98, -1)
        if bankroll >= 10:
            bankroll += stakes @ gains
            losses = losses + 1 if stakes @ gains < 0 else max(losses - 2, 0) * (plan == "fibonacci")
        curve.append(bankroll)
    return np.array(curve)


@pytest.mark.parametrize("plan", ["fixed", "all-in", "martingale", "fibonacci", "kelly", "fractional-kelly"])
def test_staking_plans_match_a_plain_loop(league, plan):
    found = sports.backtest(league, "dixon-coles", plans=plan, stake=2, commission=0.02)
    curve = naive_bankrolls(found.bets, plan, 2)
    assert found.bankrolls[plan].to_numpy() == approx(curve, abs=1e-6)
    summary, stakes = found.plans.row(0, named=True), found.bets[:, -1]
    assert summary["max_drawdown"] == approx((1 - curve / np.maximum.accumulate(curve.clip(1000))).max())
    assert summary["yield"] == approx((stakes * found.bets["profit"]).sum() / stakes.sum())
    assert summary["yield_low"] < summary["yield_high"]
    by_day = found.bets.group_by("date", maintain_order=True).agg(pl.col(stakes.name).sum())[stakes.name].to_numpy()
    assert (by_day <= np.append(1000, curve[:-1]) + 1e-9).all()


def test_a_real_edge_is_found_and_reckless_staking_is_ruined(results):
    generous = sports.read(results.with_columns(pl.col("AvgH", "AvgD", "AvgA") * 1.5))
    found = sports.backtest(generous)
    assert found.level_yield.low > 0
    assert found.closing_line_value.value == approx(0.42, abs=0.1)
    ruin = dict(found.plans.select("plan", "chance_of_ruin").iter_rows())
    assert ruin["fixed"] == 0
    assert ruin["all-in"] > 0.95
    assert "more than luck" in sports.findings.backtest(generous).sentences[0]


def test_closing_odds_alone_are_declared_and_an_exchange_charges(results):
    exchange = sports.read(results.select(*results.columns[:6], *(pl.col(f"AvgC{o}").alias(f"BFEC{o}") for o in "HDA")))
    found = sports.backtest(exchange, "elo")
    assert found.closing_line_value.value is None
    assert any("struck at closing odds" in note for note in found.notes)
    assert found.bets["net_odds"].to_numpy() - 1 == approx(0.95 * (found.bets["odds"].to_numpy() - 1))


def test_no_bets_and_few_bets_claim_nothing(league):
    assert sports.findings.backtest(league, edge=50).figures["yield"] is None
    few = sports.findings.backtest(league, "elo", start="2024-12-01")
    assert "too few to judge" in few.sentences[0]


def test_a_draw_returns_the_stake_where_none_was_offered(results):
    found = sports.backtest(sports.read(results[:, :6].with_columns(odds_home=1.9, odds_away=1.9)))
    assert set(found.bets["result"]) == {"H", "A"}
    assert found.bets["probability"].min() > 0.5


def test_a_planted_move_and_planted_biases_are_found(results, league):
    moves = sports.unusual_moves(league)
    assert moves.select("date", "home").rows() == [results.select("Date", "HomeTeam").row(results.height // 2)]
    bands = sports.longshot_bias(league)
    assert bands["bets"].sum() == 3 * len(league)
    home_only = results.filter(pl.col("AvgCH") < 1.5).select((pl.col("FTHG") > pl.col("FTAG")) * pl.col("AvgCH") - 1)
    away_only = results.filter(pl.col("AvgCA") < 1.5).select((pl.col("FTHG") < pl.col("FTAG")) * pl.col("AvgCA") - 1)
    assert bands["yield"][0] == approx(np.vstack([home_only, away_only]).mean())
    timid = sports.read(results.with_columns((pl.col("AvgCH", "AvgCD", "AvgCA") * 2.8).sqrt()))
    slopes = {
        row["book"]: (row["slope_low"], row["slope_high"]) for row in sports.bookmaker_calibration(timid).to_dicts()
    }
    assert slopes["Average"][0] < 1 < slopes["Average"][1]
    assert slopes["Average closing"][0] > 1.5
    stingy = sports.read(results.with_columns(pl.col("AvgCH", "AvgCD", "AvgCA").clip(upper_bound=5)))
    assert "longshots were overpriced" in sports.findings.efficiency(stingy).sentences[0]


def test_a_few_days_or_none_earn_no_verdict(league):
    start = league.frame.filter(status="played")["date"].unique().sort()[-4]
    assert all(
        "too few days to judge" in words for words in sports.findings.evaluate(league, start=start).sentences[1:]
    )
    assert sports.findings.backtest(league, start=start, edge=0).sentences[1].endswith("too few to judge.")
    assert "all teams are rated alike" in sports.season(league, "2000-01-01", simulations=10).notes[0]
