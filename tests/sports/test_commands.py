import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from bateia import InputError, sports
from bateia.demo import league as demo

FORECAST = ["date", "home", "away", "p_home", "p_draw", "p_away"]


@pytest.fixture
def file(results, tmp_path):
    results.write_csv(tmp_path / "league.csv")
    return "league.csv"


@pytest.mark.parametrize(
    ("line", "leading", "rows"),
    [
        (
            "forecast --match jade OPAL --handicap -0.75 --count corners=9.5,shots-on-target --half-life 26w",
            FORECAST,
            1,
        ),
        ("evaluate --start 01/08/2024 --model elo --compare", FORECAST, 160),
        ("backtest --plan fixed,kelly --plan all-in --book AvgC --edge 0.01", ["plan", "bets"], 3),
        ("season --at 2023-01-01 --deduct Jade=3 --tie-breaks wins,goals", ["place", "team"], 16),
        ("luck", ["league", "season"], 5),
        ("features --form 3 --context Div", ["date", "league"], 1120),
        ("efficiency --book average", ["book", "matches"], 2),
    ],
)
def test_verbs(bateia, file, tmp_path, line, leading, rows):
    verb, *options = line.split()
    table = bateia("sports", verb, file, *options, "--out", "found").table
    assert (table.columns[: len(leading)], table.height) == (leading, rows)
    assert (tmp_path / "found/report.html").stat().st_size > 1000


@pytest.mark.parametrize("verb", ["luck", "efficiency"])
def test_verbs_without_a_kernel_load_no_compiler(file, tmp_path, verb):
    line = [sys.executable, "-X", "importtime", "-m", "bateia", "sports", verb, file]
    imports = subprocess.run(line, capture_output=True, text=True, check=True, cwd=tmp_path).stderr
    assert " polars" in imports
    assert " numba" not in imports


def test_a_report_needs_no_option_and_forecasts_the_fixtures(bateia, file, save, tmp_path):
    save("Div,Date,HomeTeam,AwayTeam\nMineral League,04/01/2025,Jade,Opal\nE0,04/01/2025,Leeds,Hull\n", "next.csv")
    assert bateia("sports", "report", file, "next.csv").table.columns == ["measure", "value"]
    summary = json.loads((tmp_path / "league-report/summary.json").read_text())
    assert summary["closing_odds_rps"] < summary["base_rates_rps"]
    assert {"fixtures.csv", "season.csv", "plans.csv", "luck.csv", "cleaning.csv"} <= set(summary["tables"])
    for arguments in (["next.csv"], ["--fixtures", "next.csv"]):
        assert bateia("sports", "forecast", file, *arguments).table["home"].to_list() == ["Jade"]


def test_fixtures_keep_their_order(league):
    fixtures = pl.DataFrame({"home": ["Topaz", "Agate"], "away": ["Jade", "Opal"], "date": ["2025-02-01", None]})
    found = sports.findings.forecast(league, fixtures)
    assert found.table["home"].to_list() == ["Topaz", "Agate"]
    wins = found.tables["scores"].filter(pl.col("home_goals") > pl.col("away_goals"), home="Topaz")["probability"]
    assert wins.sum() == pytest.approx(found.table["p_home"][0], abs=1e-3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("forecast --match Jaed Opal", "Did you mean 'Jade'"),
        ("forecast --match Jade jade", "cannot play itself"),
        ("forecast", "--match HOME AWAY or --fixtures"),
        ("forecast --match Jade Opal --line 2.4", "quarters"),
        ("forecast --match Jade Opal --count fouls", "no columns home_fouls"),
        ("forecast --match Jade Opal --at 1999-01-01", "Nothing is known"),
        ("evaluate --start 2030-01-01", "results run from 2020-08-15"),
        ("evaluate --model poisson", "Choose from: market"),
        ("evaluate --model elo --shrinkage 1", "dixon-coles only"),
        ("backtest --book Pinacle", "It has Average closing and Average"),
        ("backtest --stake 5000", "--stake cannot be 5000"),
        ("backtest --kelly-fraction 2", "--kelly-fraction"),
        ("season --season 1999", "There are: 2020/21"),
        ("season --model elo", "forecasts no scores"),
        ("season --deduct Jade", "Everton=8"),
        ("season --simulations 1000000000", "--simulations"),
        ("luck --seed -1", "--seed"),
        ("features --context Weather", "no column 'Weather'"),
    ],
)
def test_bad_options_name_the_cause(bateia, file, line, cause):
    verb, *options = line.split()
    status, out, message = bateia("sports", verb, file, *options)
    assert (status, out) == (2, "")
    assert cause in message


@pytest.mark.parametrize("seed", range(40))
def test_small_ragged_files_give_a_report(results, seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame = results.head(int(rng.choice([1, 2, 3, 9, 40, 300])))
    frame = frame.select(name for position, name in enumerate(frame.columns) if position < 6 or rng.random() < 0.85)
    holes = rng.choice([0, 0.2, 0.9])
    is_kept = {
        name: pl.Series(rng.random(frame.height) >= holes).scatter(0, name[:2] == "FT") for name in frame.columns[4:]
    }
    frame = frame.with_columns(pl.when(kept).then(name).alias(name) for name, kept in is_kept.items())
    found = sports.findings.report(sports.read(frame))
    json.dumps(dict(found.figures), allow_nan=False)
    assert 0 <= found.figures["rps"] <= 1
    assert not any(word in sentence for sentence in found.sentences for word in ("nan%", " nan", "None"))


def test_what_is_no_league_has_no_season(save):
    matches = sports.read(save("date,winner,loser\n2024-01-01,A,B\n2024-01-02,B,C\n2024-01-03,A,C\n"))
    assert sports.findings.report(matches).tables["forecasts"]["p_draw"].max() == 0
    for verb in (sports.season, sports.luck):
        with pytest.raises(InputError, match="is not a league"):
            verb(matches)


def test_the_demo_finds_what_was_planted():
    found = demo.findings(0)
    assert found.figures["remaining"] == 80
    assert found.figures["unusual_moves"] >= 1
    assert found.figures["phi"] > 0.5
    assert "results.csv" in found.attachments
