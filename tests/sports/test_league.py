"""Seasons, luck and features."""

import itertools
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx  # noqa: PT013

from bateia import InputError, sports
from bateia.sports import simulation, skill
from bateia.sports.models.base import Strengths
from bateia.sports.rules import TIE_BREAKS


class Known:
    """A model whose ratings are given, with any uncertainty."""

    name = "known"

    def __init__(self, mean, variance=0.0, rho=0.0):
        self.state = Strengths(np.array(mean), variance * np.eye(len(mean)), rho)

    def forecast(self, matches, rows):
        raise NotImplementedError

    def strengths(self, matches, day, teams):
        return self.state


@pytest.mark.parametrize(("home", "away", "rho"), [(1.4, 0.9, -0.25), (1.4, 0.9, 0.2), (8, 6.5, 0), (30, 28, 0)])
def test_simulated_scores_follow_the_grid(home, away, rho):
    rng, factors = np.random.default_rng(0), np.tile([1.0, home, away, 1, 1], (200_000, 1))
    none, one_match = np.zeros(0, int), simulation.Remaining(np.array([0]), np.array([1]), rho, np.array([1]), 3)
    places, points = simulation.play_seasons(
        simulation.table_of(2, none, none, np.zeros((0, 2)), 3), one_match, factors, rng
    )
    grid = sports.score_grid(home, away, rho)
    win, draw = np.tril(grid, -1).sum(), np.trace(grid)
    assert [(points[:, 0] == 3).mean(), (points[:, 0] == 1).mean()] == approx([win, draw], abs=0.004)
    assert (places[:, 0] == 0).mean() == approx(win + draw / 2, abs=0.004)


@pytest.mark.parametrize("seed", range(40))
def test_tie_breaks_match_a_plain_sort(seed):
    rng = np.random.default_rng(seed)
    home, away = np.array(list(itertools.permutations(range(6), 2))).T.copy()
    goals, order = rng.integers(2, size=(30, 2)), rng.permutation(5)[:3]
    sides = [*zip(home, away, *goals.T, [0] * 30, strict=True), *zip(away, home, *goals.T[::-1], [1] * 30, strict=True)]

    def measure(name, team, level):
        own = [(f, a, is_away) for one, other, f, a, is_away in sides if one == team and other in level]
        points, difference = sum(3 * (f > a) + (f == a) for f, a, _ in own), sum(f - a for f, a, _ in own)
        return {
            "points": points,
            "wins": sum(f > a for f, a, _ in own),
            "goal-difference": difference,
            "goals": sum(f for f, _, _ in own),
            "away-goals": sum(f * is_away for f, _, is_away in own),
            "head-to-head": (points, difference),
        }[name]

    keys = [()] * 6
    for name in ["points", *(TIE_BREAKS[code] for code in order)]:
        levels = [[t for t in range(6) if keys[t] == key or name != "head-to-head"] for key in keys]
        keys = [(*keys[team], measure(name, team, levels[team])) for team in range(6)]
    table = simulation.table_of(6, home, away, goals, 3)
    expected = sorted(range(6), key=lambda team: (keys[team], team), reverse=True)
    assert np.argsort(simulation.places(table, order, np.arange(6))).tolist() == expected


def test_the_unplayed_pairings_are_worked_out(league):
    outlook = sports.season(league, deductions={"jade": 100}, top=2, relegated=1)
    table = outlook.table
    assert (outlook.season, outlook.remaining) == ("2024/25", 80)
    assert table.select("p_title", "p_top", "p_relegated").sum().row(0) == approx((1, 2, 1))
    assert table.row(-1, named=True).items() >= {"team": "Jade", "p_relegated": 1}.items()
    assert (table["points_high"] <= table["points"] + 30).all()
    assert 2 * 80 < table["expected_points"].sum() - table["points"].sum() < 3 * 80
    assert sports.season(league, meetings=4).remaining == 80 + 240
    assert table.equals(sports.season(league, deductions={"jade": 100}, top=2, relegated=1).table)


def test_uncertain_ratings_widen_the_outlook(league):
    mean = [0.2, 0.6, *[0.1] * 15, *[0] * 16]
    sure, unsure = (
        sports.season(league, "2024-08-01", model=Known(mean, v)).table.row(0, named=True) for v in (0, 0.1)
    )
    assert sure["p_title"] > unsure["p_title"] + 0.2
    assert sure["points_high"] - sure["points_low"] < unsure["points_high"] - unsure["points_low"] - 10


def test_a_season_waits_until_all_its_teams_are_known(results):
    opening_day = sports.read(results.head(243))
    with pytest.raises(InputError, match="Only 6 teams of 2021/22"):
        sports.season(opening_day)
    assert "season" not in sports.findings.report(opening_day).tables
    assert sports.season(sports.read([results.head(243), results[243:248, :4]])).remaining == 237


def test_a_misspelt_team_does_not_join_the_league(results):
    misspelt = results.with_columns(results["HomeTeam"].scatter(results.height - 20, "Garnett"))
    with pytest.raises(InputError, match=r"'Garnett' has 1 of the matches.*Did you mean 'Garnet'"):
        sports.season(sports.read(misspelt))
    ahead = sports.read([results, pl.DataFrame({"date": ["2025-01-04"], "home": ["Garnett"], "away": ["Jade"]})])
    with pytest.raises(InputError, match="Did you mean 'Garnet'"):
        sports.forecast(ahead)
    assert sports.forecast(ahead, allow_new=True).height == 1


def test_a_finished_season_says_so(league):
    found = sports.findings.season(league, season="2022-23")
    assert "2022/23 is over" in found.sentences[0]
    assert found.table["p_title"].to_list() == [1] + [0] * 15


def test_brazil_ranks_by_wins_first(games):
    lines = [
        "Flamengo,Vasco,0,9",
        "Flamengo,Remo,1,0",
        "Sport,Remo,0,0",
        "Sport,Vasco,0,0",
        "Remo,Sport,0,0",
        "Vasco,Flamengo,1,0",
    ]
    matches = games(*(f"2024-05-0{day},{line}" for day, line in enumerate(lines, 1)))
    assert sports.season(matches).table["team"][1] == "Flamengo"
    assert sports.season(matches, rules="england").table["team"][1] == "Sport"


def round_robins(seasons, teams, chances, seed):
    pairs = list(itertools.permutations("ABCDEFGHIJKL"[:teams], 2))
    rows = [
        (date(1900 + s, 5, 1) + timedelta(i), str(s), *pair) for s in range(seasons) for i, pair in enumerate(pairs)
    ]
    results = np.random.default_rng(seed).choice(["H", "D", "A"], len(rows), p=chances)
    return sports.read(
        pl.DataFrame(rows, ["date", "season", "home", "away"], orient="row").with_columns(result=results)
    )


def test_equal_teams_fall_in_the_null_interval():
    table = sports.luck(round_robins(400, 10, [0.46, 0.26, 0.28], 0), simulations=1000)
    assert table["variance"].mean() == approx(table["null_variance"].mean(), rel=0.05)
    assert table["phi"].is_between(table["null_low"], table["null_high"]).mean() == approx(0.95, abs=0.03)


def test_simulated_equal_teams_play_every_match_of_a_schedule_with_repeats():
    home, away = np.array(list(itertools.permutations(range(4), 2)))[np.random.default_rng(0).integers(12, size=50)].T
    for rates, at_home, on_the_road in (([1, 0, 0], 3, 0), ([0, 1, 0], 1, 1), ([0, 0, 1], 0, 3)):
        points = skill._equal_teams(home, away, np.zeros((4, 5), np.int16), rates, 3, 0)
        assert (at_home * np.bincount(home) + on_the_road * np.bincount(away) == points.T).all()


def test_the_null_variance_is_exact(games):
    lines = ["A,B,1,0", "B,C,0,0", "C,A,0,1", "A,C,2,0"]
    pairs, rates = [(0, 1), (1, 2), (2, 0), (0, 2)], [0.5, 0.25, 0.25]
    expected = 0
    for results in itertools.product(range(3), repeat=4):
        points = np.zeros(3)
        for pair, result in zip(pairs, results, strict=True):
            points[list(pair)] += [(3, 0), (1, 1), (0, 3)][result]
        expected += points.var() * np.prod([rates[result] for result in results])
    row = sports.luck(games(*(f"2024-05-0{day},{line}" for day, line in enumerate(lines, 1)))).row(0, named=True)
    assert row["phi"] == approx(1 - expected / np.var([9, 1, 1]))


def test_features_match_a_plain_count(league):
    rows = league.frame.to_dicts()
    for row, found in list(zip(rows, sports.features(league, form=3).to_dicts(), strict=True))[::37]:
        for side in ("home", "away"):
            past = [
                (old, old[f"{own}_goals"], old[f"{other}_goals"], old[f"{other}_corners"])
                for old in rows
                for own, other in (("home", "away"), ("away", "home"))
                if old[own] == row[side] and old["date"] < row["date"]
            ]
            season = [(f, a) for old, f, a, _ in past if old["season"] == row["season"]]
            expected = {
                "played": len(season),
                "wins": sum(f > a for f, a in season),
                "draws": sum(f == a for f, a in season),
                "losses": sum(f < a for f, a in season),
                "goals_against": sum(a for _, a in season),
                "goals_for_per_game": np.mean([f for f, _ in season]) if season else None,
                "form": np.mean([3 * (f > a) + (f == a) for _, f, a, _ in past[-3:]]) if past else None,
                "recent_corners_against": np.mean([corners for *_, corners in past[-3:]]) if past else None,
                "rest_days": (row["date"] - past[-1][0]["date"]).days if past else None,
            }
            assert {name: found[f"{side}_{name}"] for name in expected} == approx(expected)


def test_features_with_context(games, save):
    matches = games(
        "2024-05-01,A,B,1,0,007", "2024-05-01,A,C,1,0,8", "2024-05-02,B,A,,,9", more=",ground", context="ground"
    )
    weather = save("Data;Mandante;chuva\n01/05/2024;a;1,5\n09/05/2024;B;0\n", "weather.csv")
    table = sports.features(matches, join=weather)
    assert table.select("ground", "chuva", "home_played", "away_played", "result").rows() == [
        ("007", 1.5, 0, 0, "H"),
        ("8", 1.5, 0, 0, "H"),
        ("9", None, 1, 2, None),
    ]
    assert "home_goals" not in table.columns
    with pytest.raises(InputError, match=r"line 3.*repeats"):
        sports.features(matches, join=save("date,rain\n2024-05-01,1\n2024-05-01,2\n", "twice.csv"))


@pytest.mark.parametrize("clubs", [1, 4])
def test_a_club_renamed_in_mid_season_is_not_two(results, clubs):
    is_late = pl.int_range(pl.len()) >= pl.len() - 80
    renamed = {name: f"{name} FC" for name in results.tail(80)["HomeTeam"].unique().sort().head(clubs)}
    sides = (pl.when(is_late).then(pl.col(side).replace(renamed)).otherwise(side) for side in ("HomeTeam", "AwayTeam"))
    matches = sports.read(results.with_columns(sides))
    with pytest.raises(InputError, match=r"2024/25 do not play as many matches each.*--rename"):
        sports.season(matches)
    assert any("Left out of φ" in note for note in sports.findings.luck(matches).assumptions) == (clubs == 4)


def test_a_partial_first_round_is_not_a_league(results):
    with pytest.raises(InputError, match="too few to show which teams"):
        sports.season(sports.read(results.head(3)))
