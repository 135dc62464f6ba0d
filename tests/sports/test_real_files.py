import numpy as np
import polars as pl
import pytest
from pytest import approx  # noqa: PT013

from bateia import sports

BRAZIL = ["football-data/BRA.csv", "brasileirao/campeonato-brasileiro-full.csv"]
ENGLAND = [f"football-data/E0_{y % 100:02}{(y + 1) % 100:02}.csv" for y in (1993, 2003, 2004, *range(2012, 2026))]
TENNIS = [f"tennis/atp_matches_{year}.csv.gz" for year in (2022, 2023, 2024)]


def read(data, *names):
    return sports.read([data / "sports" / name for name in names])


@pytest.mark.parametrize("name", [*ENGLAND, *BRAZIL, *TENNIS, "international/results.csv.gz"])
def test_every_file_gives_a_report(data, name):
    found = sports.findings.report(read(data, name), start="2025-01-01" if "international" in name else None)
    chances = found.tables["forecasts"].select("p_home", "p_draw", "p_away").to_numpy()
    assert chances.min() >= 0
    assert chances.sum(axis=1) == approx(1)
    assert found.figures["rps"] < found.figures["base_rates_rps"]
    assert ("season" in found.tables) == (name in (*ENGLAND, *BRAZIL))
    assert "<html" in found.html()


def test_accuracy_in_seasons_that_nothing_was_tuned_on(england):
    scores = sports.evaluate(england, start="2020-08-01", compare=True).scores
    rps = dict(scores.select("forecaster", "rps").iter_rows())
    assert set(scores["matches"]) == {1900}
    assert (rps["base rates"], rps["closing odds"]) == approx((0.2356, 0.1948), abs=5e-5)
    assert rps["closing odds"] < rps["market"] <= 0.1975
    assert rps["dixon-coles"] <= 0.2025


def test_the_plain_fit_reaches_penaltyblogs_likelihood(data):
    fit = sports.DixonColes(half_life=np.inf, shrinkage=0).fit(read(data, "football-data/E0_2324.csv"))
    assert 0 <= fit.log_likelihood - -1135.25188 < 0.01  # Where its version 1.13.1 stops.


def test_promoted_teams_get_ordinary_chances(england):
    for model in ("market", "dixon-coles"):
        first = sports.walk_forward(england, model, "2023-08-01", "2023-10-01").filter(home="Luton")
        assert first["p_home"].is_between(0.12, 0.45).all()


@pytest.mark.parametrize("names", [BRAZIL, BRAZIL[::-1]])
def test_the_two_brazilian_files_count_each_match_once(data, names):
    matches = read(data, *names)
    sizes = dict(matches.frame["season"].value_counts().iter_rows())
    assert {sizes[str(year)] for year in range(2006, 2026)} == {380}
    assert (len(matches.spellings), matches.cleaning["duplicate"], matches.cleaning["void"]) == (6, 4939, 1)
    assert matches.frame["league"].n_unique() == 1
    assert matches.team("Flamengo", "") == matches.team("Flamengo RJ", "")


def test_seasons_of_the_pandemic(data, england):
    brazil = read(data, BRAZIL[1])
    season = brazil.frame.filter(season="2020")
    assert (season.height, season["date"].max().year) == (380, 2021)
    assert set(england.frame["season"].value_counts()["count"]) == {380}
    assert sports.season(brazil, season="2016").remaining == 0


def test_final_tables(data, england):
    table = sports.season(england, season="2023", deductions={"Everton": 8, "Nott'm Forest": 4}).table
    assert table.select("team", "points")[[0, 14, 16, 17]].rows() == [
        ("Man City", 91),
        ("Everton", 40),
        ("Nott'm Forest", 32),
        ("Luton", 26),
    ]
    # Both had 41 points in 2020. Fortaleza stayed up on goal difference, level with Vasco on wins.
    assert sports.season(read(data, BRAZIL[1]), season="2020").table["team"][15:17].to_list() == ["Fortaleza", "Vasco"]


def test_skill_in_the_premier_league(england):
    assert sports.luck(england).filter(pl.col("season") < "2017")["phi"].mean() == approx(0.78, abs=0.01)


def test_a_tennis_files_order_gives_nothing_away(data):
    forecasts = sports.walk_forward(read(data, *TENNIS), start="2024-01-01")
    assert (forecasts["result"] == "H").mean() == approx(0.5, abs=0.05)
    assert 0.6 < ((forecasts["p_home"] > 0.5) == (forecasts["result"] == "H")).mean() < 0.7
