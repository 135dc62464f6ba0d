"""Tables as analysts' tools save them."""

import gzip
import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bateia import InputError
from bateia.sports import pitch


def goals(events):
    return pitch.team_statistics(events)["goals"].to_list()


@pytest.mark.parametrize(
    ("lines", "more"),
    [
        (["9,A,a,shot,OWN_GOAL,-40,0"], ""),
        (["9,A,a,bad_touch,owngoal,-20,0"], ""),
        (["9,A,a,Goal,Successful,-30,0,True"], ",is_own_goal"),
        (["9,A,a,Goal,Successful,-30,0,[{'type': {'displayName': 'OwnGoal'}}]"], ",qualifiers"),
        (["9,A,a,Goal,Successful,-48,0"], ""),
        (["9,B,b,shot_penalty,success,41,0"], ""),
        (["9,B,b,Penalty,Goal,41,0", "20,A,a,Free kick,complete,0,0"], ""),
        (["10,B,b,goal,,52,0", "9,B,b,shot,,41,0"], ""),
        (["90,B,b,shot,,41,0", "9,B,b,goal,,41,0"], ""),
    ],
)
def test_every_way_of_writing_a_goal_counts_once_for_the_right_team(happened, lines, more):
    misses = [f"1,{team},c,shot,saved,40,0" + "," * bool(more) for team in "AB"]
    events = happened(*misses, *lines, more=more)
    assert goals(events) == [0, 1]
    assert events.frame.filter((pl.col("type") == "own_goal") | (pl.col("result") == "goal"))["time"].to_list() == [9]


@pytest.mark.parametrize(
    "names",
    [
        "-1 1H 2H E1 E2 P",
        "0 1.0 2.0 ET1 ET2 5",
        "16 1 2 3 4 5 14",
        "PreMatch FirstHalf SecondHalf FirstPeriodOfExtraTime SecondPeriodOfExtraTime PenaltyShootout",
        "-999 1º_tempo 2º_tempo 1ª_prorrogação 2ª_prorrogação Pênaltis",
    ],
)
def test_periods_are_read_by_their_names(happened, names):
    events = happened(*(f"1,A,a,shot,goal,40,0,{name}" for name in names.split()), more=",period")
    assert events.frame["period"].to_list() == [1, 2, 3, 4]


def test_a_goal_to_the_left_is_no_own_goal_without_other_shots_to_the_right(happened):
    lines = [f"{time},A,a,shot,saved,40,0" for time in (1, 2, 3)]
    assert goals(happened(*lines, "9,B,b,shot,goal,-40,0", direction="right")) == [0, 1]
    assert goals(happened(*lines, "9,B,b,shot,goal,-40,0")) == [0, 1]


def test_a_flag_for_goals_works_beside_the_results(happened):
    lines = "1,A,a,shot,saved,40,0,False,x", "9,A,a,shot,Successful,40,0,False,y", "20,A,a,shot,,40,0,True,z"
    assert happened(*lines, more=",is_goal,index").frame["result"].to_list() == ["saved", "no_goal", "goal"]


def test_halves_counted_from_zero_are_refused(happened):
    with pytest.raises(InputError, match="'0' is not the number of a period"):
        happened("1,A,a,shot,goal,40,0,0", "1,A,a,shot,goal,40,0,1", more=",period")


def test_a_timedelta_as_pandas_writes_it(happened):
    assert happened("0 days 00:01:02.500000,A,a,shot,goal,40,0").frame["time"].item() == 62.5


def test_a_dribble_in_spadl_is_a_carry(save):
    path = save("time_seconds,team_id,type_name,start_x,start_y,bodypart_name\n1,7,dribble,9,9,foot\n")
    assert pitch.read(path, units="metres-from-corner").events.frame["type"].item() == "carry"


def test_a_list_of_shots_is_not_taken_for_tracking(save):
    with pytest.raises(InputError, match="no column for type"):
        pitch.read(save("minute,player,result,X,Y,xG\n3,a,Goal,0.9,0.5,0.3\n7,a,SavedShot,0.8,0.4,0.1\n"))


def test_a_change_of_ends_needs_periods(tables, game):
    def on_one_clock(table):
        return table.with_columns(pl.col("time") + 4000 * (pl.col("period") - 1)).drop("period")

    events = game.events.frame.drop("possession")
    assert goals(pitch.read(on_one_clock(events)).events) == goals(game.events)
    sign = pl.when((pl.col("team") == "Jade") == (pl.col("period") == 1)).then(1).otherwise(-1)
    for table in (tables[0], events.with_columns(pl.col("^(end_)?[xy]$") * sign)):
        with pytest.raises(InputError, match="change ends, but it has no column of periods"):
            pitch.read(on_one_clock(table))


def test_players_at_zero_are_out_of_view(tables, game):
    benched = tables[0].with_columns(Jade_sub_x=0.0, Jade_sub_y=0.0)
    assert_frame_equal(pitch.team_shape(pitch.read(benched).tracking), pitch.team_shape(game.tracking))


def test_the_way_between_glimpses_is_not_run(tracked):
    places = np.full((600, 2, 2), np.nan)
    places[:, 0], places[::200, 1] = (-40, 5), [(1, 1), (30, 1), (1, 20)]
    assert pitch.running(tracked(places)).players["distance_m"].to_list() == [0, 0]


def test_statsbomb_flattened_as_by_statsbombpy(data, save):
    def flat(event):
        row = {key: event.get(key) for key in ("index", "period", "timestamp", "minute", "second", "location")}
        row |= {key: event.get(key, {}).get("name") for key in ("type", "team", "player")}
        for kind in ("pass", "shot"):
            facts = event.get(kind, {})
            row |= {f"{kind}_{key}": facts.get(key, {}).get("name") for key in ("outcome", "recipient")}
            row |= {f"{kind}_{key}": facts.get(key) for key in ("end_location", "statsbomb_xg")}
        return {key: str(value) if isinstance(value, list) else value for key, value in row.items()}

    raw = json.loads(gzip.decompress((data / "sports/statsbomb/15986_events.json.gz").read_bytes()))
    table = pl.DataFrame(map(flat, raw), infer_schema_length=None)
    events = pitch.read(save(table.sort("type").write_csv())).events
    teams = pitch.team_statistics(events).sort("team")
    passes = table.filter(type="Pass")
    completed = passes.group_by("team").agg(pl.col("pass_outcome").null_count()).sort("team")["pass_outcome"]
    assert teams.select("goals", "shots").rows() == [(2, 20), (2, 7)]
    assert teams["completed"].to_list() == completed.to_list()
    assert_frame_equal(events.frame, pitch.read(table).events.frame)
