"""No forecast sees its own day or a later one."""

import numpy as np
import polars as pl
import pytest

from bateia import sports

MODELS = ["market", "dixon-coles", "elo", "pi", "logistic", sports.DixonColes(refit=7)]
OUTCOME = ("result", "home_goals", "away_goals")


def tampered(results, seed):
    """The day of one match, and the file with that match's score, statistics and odds changed."""
    rng = np.random.default_rng(seed)
    row = int(rng.integers(results.height - 50)) if seed else 0
    changed = results.clone()
    for column in results.select(pl.selectors.numeric()):
        shift = int(rng.integers(3, 6)) if "H" in column.name else 1
        changed[row, column.name] = column[row] + shift
    return results[row, "Date"], sports.read(changed)


def assert_only_later_rows_move(before, after, day):
    before, after = (table.drop(OUTCOME, strict=False) for table in (before, after))
    assert before.filter(pl.col("date") <= day).equals(after.filter(pl.col("date") <= day))
    assert not before.filter(pl.col("date") > day).equals(after.filter(pl.col("date") > day))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_forecasts(results, league, model, seed):
    day, changed = tampered(results, seed)
    assert_only_later_rows_move(*(sports.walk_forward(m, model, "2000-01-01") for m in (league, changed)), day)


@pytest.mark.parametrize("seed", range(1, 5))
def test_features_counts_and_seasons(results, league, seed):
    day, changed = tampered(results, seed)
    assert_only_later_rows_move(sports.features(league), sports.features(changed), day)
    fixtures = league.frame.select("date", "home", "away")[16::5]
    assert_only_later_rows_move(sports.forecast(league, fixtures), sports.forecast(changed, fixtures), day)
    for model in ("market", "dixon-coles"):
        before, after = (sports.season(m, day, model=model, simulations=200).table for m in (league, changed))
        assert before.equals(after)


@pytest.mark.parametrize("seed", range(1, 5))
def test_stakes_do_not_see_results(results, league, seed):
    row = int(np.random.default_rng(seed).integers(400, 900))
    day = results[row, "Date"]
    swapped = pl.col("Date") == day
    changed = results.with_columns(
        FTHG=pl.when(swapped).then("FTAG").otherwise("FTHG"), FTAG=pl.when(swapped).then("FTHG").otherwise("FTAG")
    )
    before, after = (sports.backtest(m, edge=0).bets.drop("profit") for m in (league, sports.read(changed)))
    assert_only_later_rows_move(before, after, day)


@pytest.mark.parametrize("model", MODELS[:5])
def test_a_forecast_is_the_same_from_a_file_that_ends_the_day_before(results, league, model):
    day = results[700, "Date"]
    walked = sports.walk_forward(league, model).filter(date=day).drop(OUTCOME)
    ahead = sports.forecast(sports.read(results.filter(pl.col("Date") < day)), walked[:, :3], model=model)
    assert ahead.select(walked.columns[3:]).to_numpy() == pytest.approx(walked[:, 3:].to_numpy(), abs=1e-4)
