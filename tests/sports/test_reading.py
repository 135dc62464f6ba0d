from datetime import date, timedelta

import polars as pl
import pytest

from bateia import InputError, sports


def columns(matches, *names):
    return matches.frame.select(names).rows()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,FTR\nE0,02/03/24,Remo,Sport,2,1,H\n", {}),
        ("Country,League,Season,Date,Time,Home,Away,HG,AG\nBrazil,A,2024,02/03/2024,22:30,Remo,Sport,2,1\n", {}),
        ("data,mandante,visitante,vencedor,mandante_Placar,visitante_Placar\n02/03/2024,Remo,Sport,Remo,2,1\n", {}),
        ("CAMP;NROD;TIMC;TIMV;GOLC;GOLV;DATA\n2024;1;Remo;Sport;2;1;02/03/2024\n", {}),
        ("Date,Home,Score,Away\n2024-03-02T23:30:00-03:00,Remo,2–1,Sport\n", {}),
        (
            "when,a,b,x,y\n20240302,Remo,Sport,2,1\n",
            {"date": "when", "home": 2, "away": 3, "home_score": "x", "away_score": 5},
        ),
    ],
)
def test_layouts(save, text, options):
    matches = sports.read(save(text), **options)
    assert columns(matches, "date", "home", "away", "home_goals", "away_goals", "result") == [
        (date(2024, 3, 2), "Remo", "Sport", 2, 1, "H")
    ]


def test_cleaning_counts_every_row(games):
    matches = games(
        "2024-01-01,A,B,1,0",
        "2024-01-01,A,B,1,0",
        "2024-01-01,A,B,,",
        "2024-01-02,C,D,postponed,postponed",
        "2024-01-03,C,C,1,1",
        ",A,D,3,0",
        "2024-01-04,A,C,1,",
        "2024-01-05,B,D,0,0",
        "2024-01-05,B,D,2,0",
        "2024-01-09,B,A,,",
    )
    counts = {"played": 3, "fixtures": 1, "void": 2, "missing": 1, "impossible": 1, "duplicate": 2}
    assert counts.items() <= matches.cleaning.items()
    assert matches.cleaning["rows read"] == sum(counts.values())
    assert set(matches.frame.filter(pl.col("status") != "played")["home_goals"]) == {None}


@pytest.mark.parametrize(
    ("row", "place"),
    [
        ("-1,0,2,3,4", "line 3, column 'home_score'"),
        ("1,0.5,2,3,4", "line 3, column 'away_score'"),
        ("1,0,2,1,4", "line 3, column 'B365D'"),
        ("1,0,0.5,3,4", "line 3, column 'B365H'"),
    ],
)
def test_impossible_values_are_errors_unless_skipped(games, row, place):
    lines = ("2024-01-01,A,B,1,0,2,3,4", f"2024-01-02,B,A,{row}")
    with pytest.raises(InputError, match=f"{place}.*--skip-invalid"):
        games(*lines, more=",B365H,B365D,B365A")
    cleaning = games(*lines, more=",B365H,B365D,B365A", skip_invalid=True).cleaning
    assert cleaning["impossible"] + cleaning.get("invalid values, read as missing", 0) == 1


def test_columns_of_odds(games):
    matches = games(
        "2024-01-01,A,B,1,0,2,3,4,5,6,7,0,3,4,.5,.3,.2",
        more=",VCH,VCD,VCA,VCCH,VCCD,VCCA,PSH,PSD,PSA,ProbH,ProbD,ProbA",
    )
    prices = matches.frame.select(pl.selectors.ends_with(":home")).row(0, named=True)
    assert prices == {"odds:BetVictor:home": 2, "odds:BetVictor closing:home": 5, "odds:Pinnacle:home": None}
    american = games("2024-01-01,A,B,1,0,-200,150", more=",x,y", odds="x,y", odds_format="american")
    assert columns(american, "odds:Your odds:home", "odds:Your odds:away") == [(1.5, 2.5)]


def test_a_winners_column_gives_nothing_away(save):
    text = (
        "Date,Winner,Loser,WRank,LRank,B365W,B365L,Comment\n"
        "2024-01-01,Zed,Abe,1,50,1.2,5,Completed\n2024-01-02,Abe,Zed,49,2,4,1.3,Retired\n"
        "2024-01-03,Zed,Abe,2,48,1.1,7,Walkover\n"
    )
    matches = sports.read(save(text), context="WRank")
    assert columns(matches, "home", "result", "status", "odds:Bet365:home", "context:home_Rank", "neutral") == [
        ("Abe", "A", "played", 5, 50, True),
        ("Abe", "H", "played", 4, 49, True),
        ("Abe", None, "void", 7, 48, True),
    ]


def test_tennis_sets_are_not_goals(save):
    matches = sports.read(
        save(
            "Date,Player_1,Player_2,Winner,Score\n2024-01-01,A,B,B,6-4 3-6 2-6\n2024-01-02,A,B,A,6-4 RET\n"
            "2024-01-03,A,B,A,6-1 6-1\n"
        )
    )
    assert columns(matches, "result", "home_goals") == [("A", None), ("H", None), ("H", None)]


def test_spellings(games):
    matches = games("2024-01-01,São Paulo,007,1,0", "2024-01-02,SAO-PAULO,7,1,0", "2024-01-03,U1.10,U11.0,1,0")
    assert len(matches.teams) == 5
    assert games("2024-01-01,Man Utd,B,1,0", "2024-01-02,United,B,1,0", rename={"Man Utd": "United"}).teams == [
        "B",
        "United",
    ]
    with pytest.raises(InputError, match="Did you mean 'SAO-PAULO'"):
        matches.team("Sao Paolo", "--match")


def test_overlapping_files_with_other_names_and_dates(results):
    first = results[:700, :6]
    second = results[400:].with_columns(
        pl.col("Date") + timedelta(1), pl.col("HomeTeam", "AwayTeam").str.reverse() + " FC"
    )
    matches = sports.read([first, second])
    assert len(matches) == results.height
    assert len(matches.teams) == 16
    assert matches.frame["odds:Average:home"].count() == second.height
    assert matches.cleaning["duplicate"] == 300


def test_files_that_share_one_round_and_a_nickname(results):
    later = results[400:].with_columns(pl.col("HomeTeam", "AwayTeam").replace("Jade", "The Greens"))
    matches = sports.read([results[:408], later])
    assert (len(matches), matches.spellings) == (results.height, {"The Greens": "Jade"})


def test_a_file_given_twice_or_with_its_fixtures(results):
    assert sports.read([results, results]).frame.equals(sports.read(results).frame)
    fixtures = results.tail(8).select(pl.col("Date") - timedelta(1), "HomeTeam", "AwayTeam")
    assert sports.read([fixtures, results]).frame.equals(sports.read(results).frame)


def test_other_leagues_and_a_series_stay_apart(results):
    other = results.with_columns(
        pl.col("HomeTeam", "AwayTeam") + " B", pl.col("FTHG", "FTAG").shuffle(0), Div=pl.lit("Other")
    )
    both = sports.read([results, other])
    assert (len(both), len(both.teams), len(both.pools)) == (2 * results.height, 32, 2)
    series = pl.DataFrame(
        {"date": [date(2024, 4, 30), date(2024, 5, 1)], "home": "A", "away": "B", "hg": [3, 4], "ag": [1, 2]}
    )
    assert len(sports.read([series[0], series[1]])) == 2


def test_a_long_pause_within_a_season_does_not_end_it(results):
    paused = pl.col("Date").is_between(date(2022, 1, 1), date(2022, 6, 1))
    matches = sports.read(results.with_columns(pl.col("Date") + pl.duration(days=110 * paused)))
    sizes = matches.frame.group_by("season", maintain_order=True).len().rows()
    assert sizes == [("2020/21", 240), ("2021/22", 240), ("2022/23", 240), ("2023/24", 240), ("2024/25", 160)]


def test_a_league_that_changes_its_name(results):
    renamed = results.with_columns(
        Div=pl.when(pl.col("Date") > date(2024, 12, 4)).then(pl.lit("Sponsor")).otherwise("Div")
    )
    assert sports.read(renamed).frame.equals(sports.read(results).frame)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,c\n1,2,3\n", "--date"),
        ("date,home,x\n2024-01-01,A,B\n", "--away"),
        ("date,home,away,x,y\n2024-01-01,A,B,1,0\n", "no match with a result.*--home-score"),
        ("date,home,away,hg,ag\n2024-01-01,A,B,one,0\n", "line 2, column 'hg'"),
        ("date,home,away,hg,ag,neutral\n2024-01-01,A,B,1,0,maybe\n", "neither true nor false"),
    ],
)
def test_unreadable_files_name_the_cause(save, text, cause):
    with pytest.raises(InputError, match=cause):
        sports.read(save(text))


def test_month_first_results_settle_the_order_of_other_files(save):
    past = save("date,home,away,home_score,away_score\n03/30/2024,A,B,1,0\n03/31/2024,B,A,1,1\n", "past.csv")
    ahead = save("date,home,away\n04/02/2024,A,B\n", "ahead.csv")
    both, matches = sports.read([ahead, past]), sports.read(past)
    assert columns(both, "date", "status")[-1] == (date(2024, 4, 2), "fixture")
    assert "The dates of ahead.csv are read month first." in both.notes
    assert sports.forecast(matches, ahead)["date"].to_list() == [date(2024, 4, 2)]
    assert sports.features(both, join=save("date,rain\n04/02/2024,3\n"))["rain"].to_list() == [None, None, 3]
    assert sports.forecast(matches, save("date,home,away\n13/04/2024,A,B\n"))["date"][0] == date(2024, 4, 13)


@pytest.mark.parametrize("marks", ["HDA", "1X2", "CEV", "VED"])
def test_letters_for_results(save, marks):
    rows = [f"2024-01-0{day},A,B,{mark}" for day, mark in enumerate(marks, 1)]
    assert sports.read(save("\n".join(["data,casa,fora,resultado", *rows]))).frame["result"].to_list() == list("HDA")


@pytest.mark.parametrize("names", ["WinnerRank,LoserRank", "Rank winner,Rank loser", "RankW,RankL", "w_Rank,l_Rank"])
def test_context_follows_its_player_however_it_is_named(save, names):
    path = save(f"Date,Winner,Loser,{names},Snow,neutral\n2024-01-01,Zed,Abe,1,50,7,no\n")
    matches = sports.read(path, context=[names.split(",")[0], "Snow"])
    assert columns(matches, "context:home_Rank", "context:away_Rank", "context:Snow", "neutral") == [(50, 1, 7, True)]
    with pytest.raises(InputError, match="gives the result away"):
        sports.read(path, context="Winner")
    with pytest.raises(InputError, match="no column 'lRank'"):
        sports.read(save("Date,Winner,Loser,WRank\n2024-01-01,Zed,Abe,1\n"), context="WRank")


def test_a_fixture_without_a_league_stays_and_no_folder_is_named(games, save):
    matches = games("2024-01-01,A,B,1,0,E0", more=",Div")
    found = sports.findings.forecast(matches, save("Div,home,away\nE0,A,B\n,B,A\nE1,C,D\n", "next.csv"))
    assert found.table["home"].to_list() == ["A", "B"]
    assert "Left out of next.csv, as they are of other leagues: 1 fixture." in found.assumptions


def test_odds_that_leave_out_the_draw_are_refused(results):
    frame = results[:, :6].with_columns(odds_home=2.5, odds_x=3.3, odds_away=2.9)
    with pytest.raises(InputError, match=r"'odds_home' and 'odds_away' .* sum to 74%"):
        sports.read(frame)
    assert "odds:Your odds:draw" in sports.read(frame, odds="odds_home,odds_x,odds_away").frame.columns
