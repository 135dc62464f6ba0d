"""Damaged and outsized files give a result or a message, soon and in little memory."""

import gzip
import json
import random
import re
from functools import partial

import polars as pl
import pytest

from bateia import InputError, sports
from bateia.demo import friendly
from tests.sports.damage import damaged_text, is_accepted, refusals, repeated
from tests.sports.pitch.test_providers import SAMPLES, sample
from tests.sports.pitch.test_reading import long_form


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(each) for key, each in value.items()}
    return value[:40] if isinstance(value, list) else value


def files_of(name):
    if name in SAMPLES:
        return {
            path.name: json.dumps(shortened(json.loads(content))).encode()
            if len(content := path.read_bytes()) > 100_000 and path.suffix == ".json" and "impect" not in name
            else content
            for path in sample(name)
        }
    tracking, events = friendly.sample(0, minutes=0.5, rate=2)
    wide = tracking.select(pl.nth(range(10)), "^(Opal_[12]|ball)_.$")
    if name == "saved game":
        return saved_game(wide, events)
    tables = {"events": events, "wide": wide, "long": long_form(wide.head(9))}
    return {f"{name}.csv": tables[name].write_csv().encode()}


def saved_game(wide, events):
    facts = {"tracking_data_provider": "tracab", "pitch_dimensions": [105, 68], "home_team_id": 1, "away_team_id": 2}
    squad = pl.DataFrame({"shirt_num": [1, 2], "full_name": ["Keeper", "Back"]})
    tables = {
        "tracking_data": wide.rename(lambda name: name.replace("Jade", "home").replace("Opal", "away")),
        "event_data": events.head(3).with_columns(pl.col("team").replace({"Jade": "1", "Opal": "2"})),
        **dict.fromkeys(("home_players", "away_players"), squad),
    }
    # Only the metadata is parsed here. The reader of tables takes these by their content.
    files = {f"{name}.parquet": table.write_csv().encode() for name, table in tables.items()}
    return files | {"metadata.json": json.dumps(facts | {"home_team_name": "Jade", "away_team_name": "Opal"}).encode()}


def analysed(files, seed, folder):
    rng = random.Random(seed)
    chosen = "metadata.json" if "metadata.json" in files else rng.choice(list(files))
    for name, content in files.items():
        (folder / name).write_bytes(damaged_text(content, rng) if name == chosen else content)
    return sports.findings.pitch(sports.pitch.read(*(folder / name for name in files)))


@pytest.mark.parametrize(
    "name", ["events", "wide", "long", "saved game", "opta", "skillcorner", "tracab", "metrica-csv"]
)
def test_damage_gives_a_result_or_a_message(tmp_path, name):
    files = files_of(name)
    accepted = {is_accepted(partial(analysed, files, seed, tmp_path), seed) for seed in range(10)}
    assert accepted == {True, False}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("skillcorner", rb'"pitch_length": *\d+', b'"pitch_length": 1e300', "give the pitch as 1e.300x68"),
        ("skillcorner", rb'"pitch_length": *\d+', b'"pitch_length": 0', "do not give the size"),
        ("saved game", rb"105, 68", b"0, 68", "gives the pitch as 0x68"),
        ("saved game", rb"\[105", b"[" * 9000, "metadata.json is cut short or damaged"),
        ("wyscout", rb"\}\Z", b', "x":' + b"[" * 9000, "is damaged"),
        ("metrica-csv", rb"\n[12],", b"\n" + b"9" * 30 + b",", "places no player"),
        ("secondspectrum", rb'"gameClock": *16\.0', b'"gameClock": 1e9', "over 4 hours into a period"),
    ],
    ids=range(7),
)
def test_absurd_values_are_named(save, name, old, new, message):
    paths = [save(re.sub(old, new, content), file) for file, content in files_of(name).items()]
    with pytest.raises(InputError, match=message):
        sports.pitch.read(*paths)


def test_limits_are_refused_in_little_memory(save, tmp_path):
    save(gzip.compress(b'{"matchPeriod":') + repeated(gzip.compress, b" ", 1100), "huge.json.gz")
    pl.select(x=pl.repeat(1, 10_000_001)).write_parquet(tmp_path / "rows.parquet")
    many = pl.select(time=pl.int_range(20_001), team=pl.lit("A"), x=-9, y=2)
    many.with_columns(type=pl.lit("pass")).write_csv(tmp_path / "events.csv")
    many.with_columns(time=1, player="time").write_csv(tmp_path / "players.csv")
    expected = {
        "huge.json.gz": "over 1,000,000,000 bytes",
        "rows.parquet": "over 10,000,000 rows",
        "events.csv": "over 20,000 events",
        "players.csv": "over 20,000 players",
    }
    for message, said in zip(expected.values(), refusals("pitch", expected, tmp_path), strict=True):
        assert message in said
