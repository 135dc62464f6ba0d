import numpy as np
import polars as pl
import pytest
from scipy.signal import lombscargle
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import pdist

from bateia import InputError
from bateia.demo import friendly
from bateia.sports import pitch
from bateia.sports.pitch.shape import MEASURES
from bateia.sports.pitch.spectra import periodogram


def naive_shape(points):
    try:
        area = ConvexHull(points).volume
    except QhullError:
        area = 0
    centre = points.mean(axis=0)
    stretch = np.linalg.norm(points - centre, axis=1).mean()
    return [*centre, *np.ptp(points, axis=0), stretch, np.linalg.norm(pdist(points)), area]


@pytest.mark.parametrize("players", [1, 2, 3, 7, 10])
@pytest.mark.parametrize("on_a_lattice", [False, True])
def test_shape_equals_scipy(tracked, players, on_a_lattice):
    rng = np.random.default_rng(players)
    # On a lattice, players share places and stand in lines.
    places = rng.integers(1, 4, (200, players, 2)) * 3.3 if on_a_lattice else rng.uniform(-20, 30, (200, players, 2))
    found = pitch.team_shape(tracked(places)).select(MEASURES).to_numpy()
    assert found == pytest.approx(np.array(list(map(naive_shape, places))), abs=1e-9)


def test_players_out_of_view_are_marked_and_give_no_shape(tracked):
    places = np.random.default_rng(0).uniform(-20, 20, (2000, 10, 2))
    places[100:900, 4:] = places[1200:, :4] = np.nan
    shape = pitch.team_shape(tracked(places))
    assert shape["in_view"].to_list() == [10] * 100 + [4] * 800 + [10] * 300 + [6] * 800
    assert (shape["complete"] == (shape["in_view"] == 10)).all()
    assert (shape["area"].is_not_null() == shape["complete"]).all()


def test_frames_with_enough_in_view_are_measured_on_request(tracked):
    places = np.random.default_rng(0).uniform(-20, 20, (3, 10, 2))
    places[1, 8:] = places[2, 7:] = np.nan
    shape = pitch.team_shape(tracked(places), min_in_view=8)
    assert shape["complete"].to_list() == [True, False, False]
    assert shape["spread"][1] == pytest.approx(np.sqrt(45 * (pdist(places[1, :8]) ** 2).mean()))
    assert shape["area"].to_list()[1:] == [pytest.approx(ConvexHull(places[1, :8]).volume), None]


def test_a_team_plays_on_after_a_sending_off(tracked):
    places = np.random.default_rng(0).uniform(-20, 20, (2000, 10, 2))
    places[1000:, 3] = places[1500:1510, 4] = np.nan
    shape = pitch.team_shape(tracked(places))
    assert shape["expected"].to_list() == [10] * 1000 + [9] * 1000
    assert (~shape["complete"]).arg_true().to_list() == list(range(1500, 1510))


def test_goalkeepers_are_found_and_both_teams_attack_to_the_right(game):
    assert game.tracking.players.filter("goalkeeper").rows() == [("Jade", "1", True), ("Opal", "1", True)]
    means = pitch.team_shape(game.tracking).group_by("team", "period").agg(pl.col("centroid_x").mean())
    assert means["centroid_x"].to_list() == pytest.approx([-6] * 4, abs=1.5)


def test_the_periodogram_equals_scipy_across_gaps():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(1, 500)).cumsum(axis=1)
    series[:, rng.random(500) < 0.4] = series[:, 100:220] = np.nan
    seconds = np.flatnonzero(np.isfinite(series[0]))
    values = series[0, seconds] - series[0, seconds].mean()
    expected = lombscargle(seconds, values, 2 * np.pi * np.arange(10, 1200) / 4800)
    assert periodogram(series)[0, 10:1200] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("hidden", [0, 0.5])
def test_the_planted_rhythm_is_found(game, hidden):
    shape = pitch.team_shape(game.tracking)
    in_view = np.random.default_rng(1).random(40) >= hidden
    shape = shape.filter(in_view[(shape["time"] // 7).cast(int)])
    found = pitch.frequencies(shape).filter(measure="spread")
    assert found["cycle_seconds"].to_list() == pytest.approx([friendly.CYCLE_SECONDS] * 2, rel=0.03)


def straight_run(speeds, rate):
    """One player who holds each speed for a second."""
    x = np.r_[0, np.cumsum(np.repeat(speeds, rate)) / rate] - 45
    return np.stack([x * 0.8, x * 0.6], axis=1)[:, None]


@pytest.mark.parametrize("rate", [1, 5, 10, 25, 30])
def test_distance_speed_and_sprints_at_any_rate(tracked, rate):
    speeds = [2, 2, 4, 6, 8, 8, 8, 6, 4, 2, 4, 6, 6, 4, 2]
    players, sprints = pitch.running(tracked(straight_run(speeds, rate), rate))
    row = players.row(0, named=True)
    assert (row["distance_m"], row["minutes"], row["top_speed_kmh"]) == pytest.approx((72, 0.25, 28.8), rel=0.005)
    assert row["fast_m"] == pytest.approx(48, rel=0.11)
    assert sprints.select("time", "seconds", "distance_m").rows() == [pytest.approx((4, 3, 24), rel=0.07)]
    assert pitch.running(tracked(straight_run(speeds, rate), rate), sprint_speed=20).players["sprints"].item() == 2


def test_gaps_and_jumps_add_no_distance(tracked):
    places = straight_run([2] * 30, 10)
    places[100:150] = np.nan
    places[200:, 0, 1] += 15
    row = pitch.running(tracked(places)).players.row(0, named=True)
    assert (row["distance_m"], row["top_speed_kmh"], row["sprints"]) == pytest.approx((2 * 24.8, 7.2, 0))


@pytest.mark.parametrize("function", [lambda tracking: pitch.running(tracking).players, pitch.heat_maps])
def test_the_size_of_a_block_changes_nothing(game, monkeypatch, function):
    expected = function(game.tracking)
    monkeypatch.setattr("bateia.sports.pitch.tracking._BLOCK_ROWS", 997)
    assert function(game.tracking).equals(expected)


def test_noise_adds_little_distance(tracked):
    places = straight_run([2] * 40, 25)
    noisy = places + np.random.default_rng(0).normal(0, 0.15, places.shape)
    assert pitch.running(tracked(noisy, 25)).players["distance_m"].item() == pytest.approx(80, rel=0.02)


def test_times_in_the_wrong_unit_are_refused(tracked):
    with pytest.raises(InputError, match="faster than anyone can run"):
        pitch.running(tracked(straight_run([3] * 20, 10), rate=600))


def test_heat_maps_equal_a_histogram(game):
    tracking = game.tracking
    own = tracking.positions.take(tracking.positions.player == 15)
    expected = np.histogram2d(-own.y + 1e-9, -own.x + 1e-9, (14, 21), [(-34, 34), (-52.5, 52.5)])[0].ravel()
    maps = pitch.heat_maps(tracking)
    assert np.abs(maps.filter(team="Opal", player="5")["count"].to_numpy() - expected).sum() <= 10
    assert maps.filter(pl.col("player").is_null())["count"].sum() == len(tracking.positions.x)


def test_planted_events_are_found_and_the_clocks_aligned(game):
    found = pitch.agreement(pitch.detect(game.tracking), game.events, game.tracking)
    assert list(found.offsets.values()) == pytest.approx([-friendly.CLOCK_AHEAD] * 2, abs=0.15)
    assert found.by_player
    assert (found.scores["f"] > 0.8).all()
    assert found.scores["chance_f"][0] < 0.3


def test_teams_with_other_names_are_paired_by_their_passes(tables, game):
    renamed = tables[1].with_columns(pl.col("team").replace({"Jade": "Z", "Opal": "A"}), pl.col("player") + 50)
    first_of_opal = renamed["team"].index_of("A")
    found = pitch.agreement(pitch.detect(game.tracking), pitch.read(renamed[first_of_opal:]).events, game.tracking)
    assert not found.by_player
    assert found.scores["recall"][0] > 0.9


def test_a_ball_that_rolls_past_a_player_is_not_his(tracked):
    places = np.tile([[0.0, 1], [10, 1.5], [20, 1]], (60, 1, 1))
    ball = np.clip(np.arange(60.0) - 20, 0, 20)
    passes = pitch.detect(tracked(places, ball_x=ball, ball_y=1.0)).frame
    assert passes.select("type", "player", "receiver", "result").rows() == [("pass", "0", "2", "complete")]
    assert passes["time"].item() == pytest.approx(2, abs=0.15)
