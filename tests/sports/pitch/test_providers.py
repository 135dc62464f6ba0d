"""The providers' files, from the samples that kloppy ships with its tests, and the real files."""

import gzip
import importlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bateia import InputError
from bateia.sports import pitch
from bateia.sports.pitch.alignment import scores_of
from bateia.sports.pitch.formats import providers

kloppy = pytest.importorskip("kloppy")

SAMPLES = {
    "opta": "opta_f24.xml opta_f7.xml",
    "wyscout": "wyscout_events_v2.json",
    "impect": "impect_events.json impect_lineups.json",
    "datafactory": "datafactory_events.json",
    "metrica-events": "metrica_events.json epts_metrica_metadata.xml",
    "sportec-events": "sportec_events.xml sportec_meta.xml",
    "statsperform-events": "statsperform_event_ma3.xml statsperform_event_ma1.xml",
    "skillcorner": "skillcorner_v3_raw_data.jsonl skillcorner_meta_data.json",
    "tracab": "tracab_raw.dat tracab_meta.xml",
    "secondspectrum": "second_spectrum_fake_data_utf8sig.jsonl second_spectrum_fake_metadata.xml",
    "pff": "pff_3812.jsonl pff_metadata_3812.json pff_rosters_3812.json",
    "metrica-csv": "metrica_home.csv metrica_away.csv",
    "metrica-epts": "epts_metrica_tracking.txt epts_metrica_metadata.xml",
    "sportec-tracking": "sportec_positional.xml sportec_meta.xml",
    "statsperform-tracking": "statsperform_tracking_ma25.txt statsperform_tracking_ma1.json",
}


def sample(name):
    paths = [Path(kloppy.__file__).parent / "tests/files" / file for file in SAMPLES[name].split()]
    if not all(path.exists() for path in paths):
        pytest.skip("this kloppy ships no samples")
    return paths


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SAMPLES)
def test_files_are_recognised_and_placed_where_kloppy_places_them(name):
    paths, feed = sample(name), providers.FEEDS[name]
    game = pitch.read(*reversed(paths))
    module, function = feed.loader.split(".")
    inputs = {part.argument: path.read_bytes() for part, path in zip(feed.parts, paths, strict=True)}
    size = {"pitch_length": 105, "pitch_width": 68} if module == "statsperform" else {}
    dataset = getattr(importlib.import_module(f"kloppy.{module}"), function)(**inputs, **size)
    if game.events:
        theirs = [event.coordinates for event in dataset.find_all("pass") if event.period.id < 5]
        ours = game.events.frame.filter(type="pass").select("x", "y").drop_nulls().to_numpy()
    else:
        theirs = [data.coordinates for frame in dataset for data in frame.players_data.values()]
        ours = np.c_[game.tracking.positions[2:]]
    length, width = (game.events or game.tracking).pitch
    theirs = np.array([((p.x - 0.5) * length, (0.5 - p.y) * width) for p in theirs if p and p.x is not None])
    theirs = theirs[(np.abs(theirs) <= (length / 2 + 10, width / 2 + 10)).all(axis=1)]
    # The product is the same from either side of the pitch, but not in a mirror.
    assert np.sort(ours.prod(axis=1)) == pytest.approx(np.sort(theirs.prod(axis=1)), abs=0.01)
    if game.events and game.events.frame.height > 500:
        assert (pitch.shots(game.events)["x"] > 0).mean() > 0.95


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_that_is_cut_short_is_named(name, save):
    data, *companions = sample(name)
    lines = data.read_bytes().rstrip().splitlines(keepends=True)
    middle = max(range(len(lines) * 3 // 4, len(lines)), key=lambda number: len(lines[number].strip()))
    cut = save(b"".join(lines[:middle]) + lines[middle][: len(lines[middle]) * 3 // 4], data.name)
    with pytest.raises(InputError, match=rf"{data.name}.*line {middle + 1}\b"):
        pitch.read(cut, *companions)


@pytest.mark.parametrize(
    ("kept", "message"), [(0, "file of F7 match is missing.*opta_f7.xml"), (1, "file of F24 events is missing")]
)
def test_a_missing_companion_is_named(kept, message):
    with pytest.raises(InputError, match=message):
        pitch.read(sample("opta")[kept])


def test_without_the_extra_only_plain_tables_are_read(monkeypatch, tables):
    paths = sample("opta")
    monkeypatch.setitem(sys.modules, "kloppy", None)
    with pytest.raises(InputError, match=r"opta_f24.xml is Opta data, which needs the extra `pitch`"):
        pitch.read(*paths)
    assert pitch.read(*tables).events.teams == ("Jade", "Opal")


def test_kloppy_is_given_bytes_and_never_a_name(monkeypatch, tmp_path):
    from kloppy import wyscout

    given = {}
    monkeypatch.setattr(wyscout, "load", lambda **inputs: given.update(inputs) or 1 / 0)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Cannot read"):
        pitch.read("nowhere://events.json", provider="wyscout")
    assert not given
    shutil.copy(sample("wyscout")[0], "{odd}.json")
    with pytest.raises(InputError, match="cannot be read as Wyscout data"):
        pitch.read("{odd}.json")
    assert given["event_data"].getvalue() == Path("{odd}.json").read_bytes()


def test_tracab_as_json_reads_like_its_text():
    text = sample("tracab")
    found, expected = (pitch.read(*paths).tracking for paths in ([p.with_suffix(".json") for p in text], text))
    assert np.sort(found.positions.x[:22]) == pytest.approx(np.sort(expected.positions.x[:22]))


def test_a_goalkeeper_in_the_line_up_is_one_wherever_he_stands():
    assert pitch.read(*sample("pff")).tracking.players.filter("goalkeeper")["team"].n_unique() == 2


def test_a_kloppy_dataset_reads_like_its_files():
    from kloppy import tracab

    data, metadata = sample("tracab")
    ours = pitch.read(tracab.load(metadata.read_bytes(), data.read_bytes())).tracking
    assert ours.positions.y == pytest.approx(pitch.read(data, metadata).tracking.positions.y)


def test_barcelona_v_girona(data):
    folder = data / "sports/statsbomb"
    events = pitch.read(folder).events
    teams = pitch.team_statistics(events)
    assert teams.select("team", "shots", "goals").rows() == [("Barcelona", 20, 2), ("Girona", 7, 2)]
    raw = json.loads(gzip.decompress((folder / "15986_events.json.gz").read_bytes()))
    for row in teams.to_dicts():
        own = [event for event in raw if event["team"]["name"] == row["team"]]
        assert row["xg"] == pytest.approx(sum(event["shot"]["statsbomb_xg"] for event in own if "shot" in event))
        assert row["completed"] == sum("outcome" not in event["pass"] for event in own if "pass" in event)
    assert pitch.shots(events)["x"].min() > 20
    # Jordi Alba played on the left.
    assert events.frame.filter(pl.col("player").str.starts_with("Jordi Alba"))["y"].mean() > 15
    assert (pitch.next_action(events).scores["gain_low"] > 0).all()


def test_passes_in_the_tracab_sample(data):
    game = pitch.read(data / "sports/tracking/tracab_opta_sample")
    assert pitch.team_shape(game.tracking)["complete"].all()
    found = pitch.agreement(pitch.detect(game.tracking), game.events, game.tracking)
    held_out = found.pairs.filter(pl.coalesce("recorded_time", "detected_time") >= 180)
    assert found.by_player
    assert found.scores["f"][0] >= 0.8
    assert scores_of(held_out)["f"][0] >= 0.75


def test_datafactory_own_goals_count_for_the_other_team():
    (path,) = sample("datafactory")
    scores = json.loads(path.read_bytes())["scoreStatus"]
    teams = pitch.team_statistics(pitch.read(path).events)
    assert teams["goals"].to_list() == [scores["282"]["score"], scores["279"]["score"]] == [4, 2]


def test_wyscout_own_goals_count_for_the_other_team(save):
    match = json.loads(sample("wyscout")[0].read_bytes())
    for kind in (71, 72):  # A clearance and a touch.
        event = next(e for e in match["events"] if e["subEventName"] == kind and e["teamId"] == 1631)
        event["tags"] = [{"id": 102}, {"id": 1401}, {"id": 1802}]
    teams = pitch.team_statistics(pitch.read(save(json.dumps(match), "match.json")).events)
    assert teams.select("goals", "own_goals").rows() == [(5, 0), (2, 2)]
