"""Missing marks, damaged files, absurd options and limits."""

import json
import random
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from pytest import approx  # noqa: PT013

from bateia import InputError, sports
from bateia.sports.formats import reading
from bateia.sports.models import dixon_coles

JUNK = [
    "n/a", "#REF!", "-", "0", "-1", "1.5", "300", "99999", "1e308", "1e400", "1e-320", "nan", "inf", "２-１", "٣-١",
    "2-1", "2-1-3", "1/0", "0/0", "5/2", "+100", "1,5", "x", "TBD", "0000-01-01", "1000-01-01", "9000-12-31",
    "9999-12-31", "29/02/2023", "2023/24", "²", "^.*$", "Jade", "H", "", "\0", "9" * 400,
]  # fmt: skip


@pytest.mark.parametrize("mark", ["n/a", "#REF!", "#N/A", "-", "?"])
def test_a_missing_mark_is_no_team_season_league_venue_or_price(games, mark):
    matches = games(
        "2024-01-01,NA,B,1,0,2023.0,E0,1.0,5/2,1/3",
        f"2024-01-02,B,NA,1,0,{mark},{mark},{mark},{mark},1/3",
        f"2024-01-03,B,{mark},1,0,2023.0,E0,0.0,5/2,1/3",
        "2024-01-04,TBD,B,,,2023.0,E0,0.0,5/2,1/3",
        more=",season,league,neutral,x,y",
        odds="x,y",
        odds_format="fractional",
    )
    assert matches.frame.select("home", "season", "league", "neutral", "odds:Your odds:home").rows() == [
        ("NA", "2023", "E0", True, 3.5),
        ("B", "2023", "E0", False, None),
    ]
    assert matches.cleaning["missing"] == 2


@pytest.mark.parametrize(("column", "won"), [("result", "H"), ("winner", "A"), ("score", "2 - 1")])
def test_a_missing_mark_is_no_result(save, column, won):
    text = f"date,home,away,{column}\n2024-01-01,B,A,#DIV/0!\n2024-01-02,A,B,{won}\n2024-01-03,B,A,n/a\n"
    assert sports.read(save(text)).frame["status"].to_list() == ["void", "played", "fixture"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12 345", "—"], [12345, None]),
        (["$5.50", "?"], [5.5, None]),
        (["40%", "n/a"], [0.4, None]),
        (["4-4-2", "4.3.3"], ["4-4-2", "4.3.3"]),
        (["13.01.2024", "14.01.2024"], ["13.01.2024", "14.01.2024"]),
    ],
)
def test_context_is_numbers_wherever_it_reads_as_numbers(games, save, cells, values):
    joined = save(f"date,extra\n2024-01-01,{cells[0]}\n2024-01-02,{cells[1]}\n", "joined.csv")
    assert sports.features(games("2024-01-01,A,B,1,0", "2024-01-02,B,A,1,0"), join=joined)["extra"].to_list() == values


def test_joined_teams_are_told_apart_as_in_the_results(games, save):
    matches = games("2024-01-01,U1.10,U11.0,1,0", "2024-01-02,U11.0,U1.10,1,0")
    table = sports.features(matches, join=save("home,seats\nU1.10,5\nU11.0,7\n,1\n,2\n", "grounds.csv"))
    assert table["seats"].to_list() == [5, 7]


def test_thousands_in_long_odds():
    assert sports.to_decimal(["1,000/1", "+1,500", "+100,000", "-2 000", "2,5/1"]) == approx(
        [1001, 16, 1001, 1.05, 3.5]
    )
    for price in ("1_5", "5/", "1/2/3"):
        with pytest.raises(InputError, match="is not a price"):
            sports.to_decimal(price)


def test_a_season_is_not_chosen_by_its_first_letters(results):
    matches = sports.read(results.with_columns(season="Apertura " + (pl.int_range(pl.len()) // 240).cast(pl.String)))
    assert sports.season(matches, season="apertura 1").season == "Apertura 1"
    with pytest.raises(InputError, match="--season cannot be"):
        sports.season(matches, season="Apertura 7")


@pytest.mark.parametrize("seed", range(60))
def test_damaged_cells_give_a_report_or_a_message(results, league, seed):
    rng = random.Random(seed)
    frame = results.head(40).with_columns(season=2020, neutral=False, x=pl.lit("9/10"), y=pl.lit("evens"))
    if seed % 3 == 0:
        frame = frame.with_columns(score=pl.format("{}-{}", "FTHG", "FTAG")).drop("FTHG", "FTAG")
    frame = frame.cast(pl.String)
    for name in rng.sample(frame.columns, 2):
        row = rng.randrange(frame.height)
        cell, cut = frame[row, name], rng.randrange(4)
        frame[row, name] = rng.choice([rng.choice(JUNK), cell[:cut], cell[:cut] + rng.choice(JUNK) + cell[cut + 1 :]])
    with suppress(InputError):
        assert sports.forecast(league, frame.drop("Date"), model="elo", allow_new=True)["p_home"].is_finite().all()
    with suppress(InputError):
        assert sports.features(league, join=frame.select("Date", "HomeTeam", "HC")).height == len(league)
    with suppress(InputError):
        matches = sports.read(frame, odds="x,y", odds_format="fractional", skip_invalid=bool(seed % 2))
        found = (sports.findings.report if seed % 4 == 0 else sports.findings.evaluate)(matches)
        assert 0 <= json.loads(json.dumps(dict(found.figures), allow_nan=False))["rps"] <= 1


@pytest.mark.parametrize("junk", JUNK, ids=range(len(JUNK)))
def test_absurd_options_give_an_answer_or_a_message(league, junk):
    for notation in (None, "decimal", "fractional", "american"):
        with suppress(InputError):
            assert sports.findings.odds([junk, "101"], odds_format=notation).table["fair"].sum() == approx(1)
    for options in ({"at": junk}, {"season": junk}, {"top": int(junk) if junk.isascii() and junk.isdecimal() else 0}):
        with suppress(InputError):
            assert sports.season(league, simulations=2, **options).table["p_title"].sum() == approx(1)
    with suppress(InputError):
        assert 0 < sports.forecast(league, ("Jade", "Opal"), model=sports.DixonColes(half_life=junk))["p_home"][0] < 1


def test_too_many_rows_are_refused_unread(tmp_path):
    pl.select(date=pl.repeat(date(2024, 1, 1), reading.MOST_ROWS + 1)).write_parquet(tmp_path / "many.parquet")
    with pytest.raises(InputError, match="over 2,000,000 rows"):
        sports.read(tmp_path / "many.parquet")


def one_day_of(count):
    sides = {"home": [f"h{number}" for number in range(count)], "away": [f"a{number}" for number in range(count)]}
    odds = {"odds_home": 2.5, "odds_draw": 3.3, "odds_away": 2.9}
    return sports.read(pl.DataFrame(sides).with_columns(date=date(2024, 1, 1), hg=1, ag=1, **odds))


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        (lambda _: sports.walk_forward(one_day_of(301), "market"), "600 teams at most"),
        (lambda _: sports.luck(one_day_of(31)), "up to 60 teams"),
        (lambda _: sports.kelly(np.full(10**6, 2.0), np.full(10**6, 0.6)), "limited to 2,000"),
        (lambda league: sports.season(league, simulations=10**7 + 1), "from 1 to 10000000"),
        (lambda league: sports.luck(league, simulations=10**5 + 1), "from 100 to 100000"),
        (lambda league: sports.features(league, form=10**400), "--form cannot be"),
    ],
)
def test_limits(league, work, cause):
    with pytest.raises(InputError, match=cause):
        work(league)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("9999-12-31,A,B,1,0,1,1", "line 2.*outside the years"),
        ("2024-01-01,A,B,100001,0,1,1", "line 2.*from 0 to 100,000"),
        ("2024-01-01,A,B,1,0,1e300,1", "line 2.*beyond 100,000"),
        ("2024-01-01,A,B,301,0,1,1", "over 300 goals"),
    ],
)
def test_limits_of_values(games, line, cause):
    with pytest.raises(InputError, match=cause):
        sports.walk_forward(games(line, more=",home_xg,away_xg"), "dixon-coles")


def test_a_day_past_the_kelly_limit_costs_only_the_kelly_plans(games):
    lines = [f"2024-01-0{day},H{pair},A{pair},1,0,3,1.4" for day in (1, 2) for pair in range(2001)]
    matches = games(*lines, more=",odds_home,odds_away")
    report = sports.findings.report(matches, start="2024-01-02")
    assert report.tables["plans"].select("plan", "bets").rows() == [
        (plan, 2001) for plan in ("fixed", "all-in", "martingale", "fibonacci")
    ]
    assert "The Kelly plans are left out: one day has 2,001 bets, and their limit is 2,000." in report.assumptions
    with pytest.raises(InputError, match="limited to 2,000"):
        sports.backtest(matches, start="2024-01-02", plans="fixed,kelly")


def test_too_many_rated_teams_cost_a_report_only_the_season(league, monkeypatch):
    monkeypatch.setattr(dixon_coles, "_MOST_UNCERTAIN_TEAMS", 10)
    report = sports.findings.report(league, model="dixon-coles")
    assert "A season can be simulated among 10 rated teams at most." in report.assumptions
    assert ("places" in report.tables, "plans" in report.tables) == (False, True)


@pytest.mark.parametrize("model", ["market", "dixon-coles"])
def test_what_is_remembered_brings_nothing_stale_or_later(league, results, model):
    day, same = date(2024, 11, 1), {"model": model, "simulations": 200}
    sports.walk_forward(league, model)
    sports.season(league, **same)
    # From that day on, other scores and other odds.
    changed = pl.selectors.numeric()
    other = results.with_columns(pl.when(pl.col("Date") < day).then(changed).otherwise(changed.reverse()).name.keep())
    copy = replace(league, frame=sports.read(other).frame)
    ours, theirs = (sports.walk_forward(matches, model).select("date", "p_home") for matches in (league, copy))
    known = ours["date"] <= ours["date"].filter(ours["date"] >= day).min()
    assert ours.filter(known).equals(theirs.filter(known))
    assert not ours.equals(theirs)
    assert theirs.equals(sports.walk_forward(sports.read(other), model).select("date", "p_home"))
    assert sports.season(league, day, **same).table.equals(sports.season(copy, day, **same).table)
