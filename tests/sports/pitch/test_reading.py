import json
from dataclasses import replace
from datetime import datetime

import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bateia import InputError, sports
from bateia.report import Chart
from bateia.report.page import figure_of
from bateia.sports import pitch

X, Y = pl.col("^(.*_)?x$"), pl.col("^(.*_)?y$")


def long_form(wide):
    names = [name.removesuffix("_x") for name in wide.columns if name.endswith("_x")]
    return pl.concat(
        wide.select(
            "period", "time", team=pl.lit(team), player=pl.lit(player or None, pl.String), x=f"{name}_x", y=f"{name}_y"
        )
        for name in names
        for team, _, player in [name.partition("_")]
    )


def assert_same_tracking(found, expected):
    assert_frame_equal(found.frames, expected.frames, abs_tol=1e-3)
    assert_frame_equal(pitch.running(found).players, pitch.running(expected).players, rel_tol=1e-3)
    assert_frame_equal(pitch.team_shape(found), pitch.team_shape(expected), abs_tol=1e-3)


TIME = pl.col("time")
MATCH_CLOCK = TIME + 2700 * (pl.col("period") - 1)
TENTHS = (MATCH_CLOCK * 10).round().cast(int)
FORMS = {
    "long": (long_form, {}),
    "reversed": (lambda wide: wide.reverse(), {}),
    "centimetres": (lambda wide: wide.with_columns(X * 100, Y * 100), {}),
    "corner": (lambda wide: wide.with_columns(X + 52.5, Y + 34), {}),
    "fractions": (lambda wide: wide.with_columns(X / 105 + 0.5, -Y / 68 + 0.5), {}),
    "other ends": (lambda wide: wide.with_columns(-X, -Y), {}),
    "match clock": (lambda wide: wide.with_columns(MATCH_CLOCK), {}),
    "minutes": (
        lambda wide: wide.with_columns(
            time=pl.format("{}:{}.{}", TENTHS // 600, (TENTHS // 10 % 60).cast(str).str.zfill(2), TENTHS % 10)
        ),
        {},
    ),
    "dates": (
        lambda wide: wide.with_columns(time=datetime(2024, 5, 4, 15) + pl.duration(milliseconds=TENTHS * 100)),
        {},
    ),
    "frames": (lambda wide: wide.with_columns(frame=TENTHS + 77).drop("time"), {"rate": 10}),
    "Portuguese": (
        lambda wide: long_form(wide).rename(
            {"time": "Tempo", "team": "Time", "player": "Jogador", "period": "Período"}
        ),
        {},
    ),
    "named": (lambda wide: long_form(wide).rename({"x": "along", "team": "who"}), {"x": "Along", "team": 3}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_tracking_reads_alike(tables, game, form):
    change, options = FORMS[form]
    assert_same_tracking(pitch.read(change(tables[0]), **options).tracking, game.tracking)


@pytest.mark.parametrize("leftward", [[], [("Opal", 1), ("Opal", 2)], [("Jade", 1), ("Opal", 2)], "all"])
def test_events_are_turned_to_attack_right_however_they_were_recorded(game, leftward):
    frame = game.events.frame.drop("possession")
    cells = frame.select("team", "period").rows()
    signs = pl.Series([-1 if leftward == "all" or cell in leftward else 1 for cell in cells])
    assert_frame_equal(pitch.read(frame.with_columns(X * signs, Y * signs)).events.frame, game.events.frame)
    assert game.events.frame.filter(type="shot")["x"].min() > 25


@pytest.mark.parametrize(
    ("units", "spot", "top_left_of_box"),
    [("statsbomb", "108,40", "102,18"), ("opta", "88.5,50", "83,78.9"), ("wyscout", "90,50", "84,19")],
)
def test_the_markings_of_a_grid_land_on_ours(happened, units, spot, top_left_of_box):
    events = happened(f"1,A,a,shot,,{spot}", f"9,A,a,shot,,{top_left_of_box}", units=units, size="100x64")
    assert events.frame.select("x", "y").to_numpy() == pytest.approx(np.array([[39, 0], [33.5, 20.16]]))


def test_the_first_team_is_the_same_in_events_and_tracking(tables):
    game = pitch.read(tables[0], tables[1].sort("team", descending=True))
    assert game.events.teams == game.tracking.teams == ("Jade", "Opal")


def test_one_match_is_chosen_among_several(tables, game):
    season = pl.concat([tables[1].with_columns(match_id=7), tables[1].head(9).with_columns(match_id=8)])
    assert_frame_equal(pitch.read(season, match="7").events.frame, game.events.frame)
    with pytest.raises(InputError, match=r"holds the matches '7', '8'\. Choose one with --match"):
        pitch.read(season)


@pytest.mark.parametrize("gap", ["NA", "n/a", "#N/A", "-"])
def test_marks_for_nothing_name_nobody(happened, gap):
    lines = "1,A,Nat,pass,{0},-9,2,#7", "3,A,#7,pass,out,1,2,{0}", "5,{0},{0},whistle,{0},,,{0}"
    marked, empty = (happened(*(line.format(each) for line in lines), more=",receiver") for each in (gap, ""))
    assert_frame_equal(marked.frame, empty.frame)
    assert marked.frame["player", "receiver"].rows() == [("Nat", "#7"), ("#7", None)]


def test_initials_are_names_and_a_number_is_one_player_however_it_is_written(happened):
    assert happened("1,A,NA,pass,,-9,2", "3,A,JB,pass,,1,2").frame["player"].to_list() == ["NA", "JB"]
    events = happened("1,A,7,pass,1.0,-9,2,10.0", "3,A,10,pass,0.0,1,2,", more=",receiver")
    assert events.frame["receiver", "result"].rows() == [("10", "complete"), (None, "incomplete")]


def test_tempo_beside_minutes_is_the_half(save):
    content = "Tempo;Minuto;Segundo;Time;Tipo;x;y\n1;3;5;A;passe;-9;2\n2;50;0;B;passe;1;2\n"
    assert pitch.read(save(content)).events.frame["period", "time", "team"].rows() == [(1, 185, "A"), (2, 300, "B")]


def test_flags_are_read_in_any_spelling_or_refused(happened, tracked):
    assert (
        happened("1,A,a,pass,,9,2,FALSO", "3,A,a,shot,,-9,2,VERDADEIRO", more=",own_goal").frame["type"][1]
        == "own_goal"
    )
    with pytest.raises(InputError, match="'maybe' is neither true nor false"):
        happened("1,A,a,shot,,-9,2,maybe", more=",own_goal")
    in_play = pl.Series(["1.0", "0.0", "sim", "Dead", "NA"])
    assert tracked(np.ones((5, 1, 2)), in_play=in_play).frames["in_play"].to_list() == [True, False, True, False, None]


def test_an_event_far_off_the_pitch_has_no_position(happened):
    events = happened(*["1,A,a,pass,,-9,2"] * 20, "9,A,a,shot,,-9999,-9999")
    assert events.frame["x"][-1] is None
    assert "Left out: 1 position over 10 m off the pitch." in events.notes


@pytest.mark.parametrize("unit", [60, 86400])
def test_times_in_minutes_or_days_are_refused(tables, unit):
    with pytest.raises(InputError, match="Times are in seconds"):
        pitch.read(tables[1].with_columns(TIME / unit))


EVENTS = "time,team,player,type,result,x,y\n"
LONG = "time,team,player,x,y\n"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (EVENTS + "1,A,a,pass,,3,2\n2,A,a,pass,,97,98\n", "", "leaves the units open. Give --units opta or wyscout"),
        (EVENTS + "1,A,a,pass,,110,70\n", "--units metres", "off the pitch for --units metres"),
        (EVENTS + "1,A,a,pass,,-9,2\n2,A,a,pass,,7,\n", "", "line 3, column 'y'"),
        (EVENTS + "1,A,a,pass,,-9,2\n2,A,a,pa", "", "line 3 is cut short"),
        (EVENTS + "1,A,a,pass,maybe,-9,2\n", "", "line 2, column 'result': 'maybe' is not a result"),
        (EVENTS + "soon,A,a,pass,,-9,2\n", "", "line 2, column 'time'"),
        (EVENTS + "1,A,a,pass,,-9,2\n2,B,a,pass,,1,2\n3,C,a,pass,,1,2\n", "", "its teams are 'A', 'B' and 'C'"),
        (EVENTS + "1,A,a,serve,,-9,2\n", "", "no pass, carry or shot. Its types include 'serve'"),
        (EVENTS + "1,A,a,pass,,-9,2\n", "--replay 3", "--replay needs tracking"),
        (EVENTS[:-1] + ",xg\n1,A,a,shot,,-9,2,35\n", "", "'35' is not a chance"),
        (LONG + "1,A,a,-9,2\n1,A,a,-9,3\n", "", "line 3, column 'time': '1' gives a position twice"),
        (LONG + "0,A,a,-9,2\n900000,A,a,-9,3\n", "", "Times are in seconds"),
        (LONG + "1,A,a,-9,2\n2,A,a,-9,3\n", "--replay 30", "the tracking covers 0:01 to 0:02"),
        (LONG + "1,A,a,-9,2\n", "--size 105", "--size cannot be '105'"),
        (LONG + "1,A,a,-9,2\n", "--provider acme", "--provider cannot be 'acme'"),
        ("frame,team,player,x,y\n1,A,a,-9,2\n", "", "--rate"),
        ("home,away,goals\nA,B,3\n", "", "table.csv is from an unknown provider"),
    ],
)
def test_bad_input_is_named(bateia, save, content, options, message):
    outcome = bateia("sports", "pitch", save(content), *options.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize("content", ['{"acme": {"frames": []}}', '[\n{"a": 1}]', "<Acme/>"])
def test_an_unknown_provider_is_named(bateia, save, content):
    assert "acme.dat is from an unknown provider" in bateia("sports", "pitch", save(content, "acme.dat")).err


def test_a_report_on_events_and_tracking(bateia, tables, tmp_path):
    for name, table in zip(("tracking.parquet", "events.parquet"), tables, strict=True):
        table.write_parquet(tmp_path / name)
    players = bateia(
        "sports", "pitch", "events.parquet", "tracking.parquet", "--replay", "46:30", "--out", "found"
    ).table
    assert players.height == 22
    assert players["passes"].sum() == tables[1].filter(type="pass").height
    assert players["distance_m"].min() > 50
    summary = json.loads((tmp_path / "found/summary.json").read_text())
    assert summary["first_goals"] == tables[1].filter(team="Jade", result="goal").height
    assert "From 46:30 to 48:29" in (tmp_path / "found/report.html").read_text()
    again = bateia("sports", "pitch", "found/events.csv").table
    assert_frame_equal(again, players.drop_nulls("passes").select(again.columns))


@pytest.mark.parametrize("content", [LONG + "1,A,a,-9,2\n", "time,team,type,x,y\n1,A,shot,-9,2\n"])
def test_the_least_that_a_table_can_hold(bateia, save, content):
    assert bateia("sports", "pitch", save(content), "--out", "found").status == 0


def test_charts_are_valid_plotly(game):
    for chart in sports.findings.pitch(game).sections:
        if isinstance(chart, Chart):
            assert go.Figure(figure_of(replace(chart, frames=chart.frames[:2]))).data


def test_a_placeholder_for_the_xg_of_a_pass_is_no_fault(save):
    text = "time,team,type,x,y,xg\n1,A,pass,-9,2,-1\n2,A,shot,40,2,0.3\n"
    assert pitch.read(save(text), units="metres").events.frame["xg"].to_list() == [None, 0.3]
