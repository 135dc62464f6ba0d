"""The classifiers of `bateia.table` as match models, and the layout of the tables that go with results."""

import numpy as np
import polars as pl
import pytest

from bateia import sports, table

CHANCES = ["p_home", "p_draw", "p_away"]


@pytest.mark.parametrize("name", table.CLASSIFIERS)
def test_no_classifier_sees_its_own_day_or_a_later_one(results, name):
    day = results[130, "Date"]
    early = results.head(160)
    changed = early.with_columns(pl.col("FTHG", "HST") + 3 * (pl.col("Date") >= day))
    before, after = (sports.walk_forward(sports.read(r), name, day, day).select(CHANCES) for r in (early, changed))
    assert before.equals(after)
    assert before.sum_horizontal().to_numpy() == pytest.approx(1)
    assert before.to_numpy().min() > 0


def test_the_commands_take_a_classifier(bateia, results):
    results.write_csv("league.csv")
    assert bateia("sports", "evaluate", "league.csv", "--model", "logistic", "--out", "out").status == 0
    scores = dict(pl.read_csv("out/scores.csv").select("forecaster", "rps").rows())
    assert scores["closing odds"] < scores["logistic"] < scores["base rates"]
    match = results.select("HomeTeam", "AwayTeam").row(0)
    assert bateia("sports", "forecast", "league.csv", "--model", "svm", "--match", *match).table.height == 1
    assert "bayesian-network" in bateia("sports", "evaluate", "league.csv", "--model", "oracle").err


def test_the_seed_reaches_a_classifier(bateia, results):
    results.head(130).write_csv("league.csv")
    line = ["sports", "forecast", "league.csv", "--model", "tree", "--match", "Jade", "Opal", "--seed"]
    assert bateia(*line, 1).out == bateia(*line, 1).out != bateia(*line, 2).out


def test_the_order_of_two_players_does_not_matter(results):
    decided = results.filter(pl.col("FTHG") != pl.col("FTAG"))
    won = pl.col("FTHG") > pl.col("FTAG")
    sides = {"winner": won, "loser": ~won}
    tour = sports.read(
        decided.select("Date", **{k: pl.when(c).then("HomeTeam").otherwise("AwayTeam") for k, c in sides.items()})
    )
    one, other = (sports.forecast(tour, pair, model="logistic") for pair in (tour.teams[:2], tour.teams[1::-1]))
    assert one.select(CHANCES).to_numpy() == pytest.approx(other.select(CHANCES).to_numpy()[:, ::-1])
    assert one["p_draw"].item() == 0
    assert not np.isclose(one["p_home"].item(), 0.5)


def test_the_layout_of_the_results_reaches_fixtures_and_context(save, tmp_path):
    import xlsxwriter

    text = "date|home|away|home_score|away_score\n2024-01-01|Remo|Sport|1|0\n2024-01-08|Sport|Remo|1|1\n"
    matches = sports.read(save(text), separator="|", decimal="comma", sheet="Games")
    assert sports.features(matches, join=save("home|rain\nRemo|1,250\n", "rain.csv"))["rain"][0] == 1.25
    assert sports.features(matches, join=save("home,rain\nRemo,1.5\n", "own.csv"))["rain"][0] == 1.5
    with xlsxwriter.Workbook(tmp_path / "next.xlsx") as book:
        pl.DataFrame({"home": ["Remo"], "away": ["Sport"]}).write_excel(book, "Old")
        pl.DataFrame({"home": ["Sport"], "away": ["Remo"]}).write_excel(book, "Games")
    assert sports.forecast(matches, tmp_path / "next.xlsx", model="elo")["home"].to_list() == ["Sport"]
