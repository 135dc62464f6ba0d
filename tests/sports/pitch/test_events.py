import numpy as np
import polars as pl
import pytest

from bateia import InputError, network
from bateia.sports import pitch

MOVE = (
    "1,A,ann,pass,,0,0",
    "3,A,bea,Pass,,20,10",
    "5,A,cat,shot,Saved,40.5,5",
    "9,B,dan,pass,,-45,0",
    "12,A,ann,cross,,30,30",
    "14,A,cat,goal,,47,0",
    "60,A,bea,own goal,,-48,0",
    "70,B,dan,Tackle,won,0,0",
)


def test_passes_are_completed_from_the_next_action(happened):
    passes = happened(*MOVE).frame.filter(type="pass")
    assert passes.select("result", "receiver", "end_x", "possession").rows() == [
        ("complete", "bea", pytest.approx(20), 1),
        ("complete", "cat", pytest.approx(40.5), 1),
        ("incomplete", None, None, 2),
        ("complete", "cat", pytest.approx(47), 3),
    ]


def test_an_own_goal_counts_for_the_other_team_and_is_no_shot(happened):
    events = happened(*MOVE)
    teams = pitch.team_statistics(events).select("team", "goals", "shots", "on_target", "completed", "duels")
    assert teams.rows() == [("A", 1, 2, 2, 3, 0), ("B", 1, 0, 0, 0, 1)]
    assert pitch.player_statistics(events).filter(player="bea")["goals"].item() == 0
    assert pitch.shots(events)["distance"].to_list() == pytest.approx([13, 5.5])


def test_a_goal_on_its_own_row_is_not_a_second_shot(happened):
    events = happened("5,A,cat,shot,,40,5", "6,A,cat,goal,,52,0", "90,A,cat,goal,,44,0")
    assert pitch.shots(events).select("time", "result").rows() == [(5, "goal"), (90, "goal")]


def test_where_only_failures_are_named_the_rest_are_complete(happened):
    events = happened("1,A,ann,pass,,0,0", "2,B,dan,pass,Incomplete,0,0", "3,B,eve,pass,Out,0,0")
    assert events.frame["result"].to_list() == ["complete", "incomplete", "out"]


def test_a_shoot_out_is_not_part_of_the_score(happened):
    events = happened("1,A,ann,shot,goal,40,0,1", "1,B,dan,shot,goal,41,0,5", more=",period")
    assert pitch.team_statistics(events)["goals"].to_list() == [1, 0]


def test_the_passing_network_is_a_temporal_network(happened):
    events = happened(*MOVE)
    net = pitch.passing_network(events, "A")
    assert dict(network.reach(net).select("node", "influence").rows()) == {"ann": 2, "bea": 1, "cat": 0}
    row = pitch.passing(events).filter(player="cat").select("made", "received", "in_degree", "x").row(0)
    assert row == (0, 2, 2, pytest.approx(43.75))
    with pytest.raises(InputError, match="completed no pass"):
        pitch.passing_network(events, "B")


def wandering(rng, count, memory):
    """Passes whose places follow on from one another, or are drawn afresh."""
    x, y = rng.uniform(-52, 52, count), rng.uniform(-34, 34, count)
    changes = rng.random(count) < 0.2
    for row in np.flatnonzero(~changes)[1:] if memory else []:
        x[row], y[row] = np.clip(rng.normal([x[row - 1] + 8, y[row - 1]], 7), [-52, -34], [52, 34])
    rows = {"time": np.arange(count), "team": changes.cumsum() % 2, "type": "pass", "x": x, "y": y}
    return pitch.read(pl.DataFrame(rows), units="metres", direction="right").events


def test_the_chain_beats_base_rates_only_where_there_is_something_to_learn():
    rng = np.random.default_rng(0)
    assert pitch.next_action(wandering(rng, 1500, memory=True)).scores["gain_low"][1] > 1
    noise = pitch.next_action(wandering(rng, 1500, memory=False)).scores
    assert (noise["gain"] < 0.005).all()
    assert noise["base_log_loss"][1] == pytest.approx(np.log(24), abs=0.03)


def test_the_chance_of_a_shot_equals_that_of_following_the_chain(game):
    model = pitch.next_action(game.events)
    sums = model.transitions.group_by("type", "zone").agg(pl.col("probability").sum())
    assert sums["probability"].to_list() == pytest.approx([1] * 24)
    steps = model.transitions.filter(next_type="pass")["probability"].to_numpy().reshape(24, 24)
    at_once = model.transitions.filter(next_type="shot")["probability"].to_numpy().reshape(24, 24).sum(axis=1)
    followed = sum(np.linalg.matrix_power(steps, count) @ at_once for count in range(200))
    assert model.zones["shot"].to_numpy() == pytest.approx(followed)


def test_too_few_possessions_give_no_model(happened):
    with pytest.raises(InputError, match="needs 20 possessions"):
        pitch.next_action(happened(*MOVE))
