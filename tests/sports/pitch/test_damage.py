"""Damaged and outsized files give a result or a message, soon and in little memory."""

import json
import random

import polars as pl
import pytest

from bateia import sports
from bateia.demo import friendly
from tests.sports.damage import damaged_text, is_accepted
from tests.sports.pitch.test_providers import SAMPLES, sample
from tests.sports.pitch.test_reading import long_form

INPUTS = ["events", "wide", "long", "both", "saved game", *SAMPLES]


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(each) for key, each in value.items()}
    return value[:40] if isinstance(value, list) else value


def files_of(name):
    if name in SAMPLES:
        return {
            path.name: json.dumps(shortened(json.loads(content))).encode()
            if len(content := path.read_bytes()) > 100_000 and path.suffix == ".json"
            else content
            for path in sample(name)
        }
    tracking, events = friendly.sample(0, minutes=0.5, rate=2)
    wide = tracking.select(pl.nth(range(10)), "^(Opal_[12]|ball)_.$")
    if name == "saved game":
        return saved_game(wide, events)
    tables = {"events": events, "wide": wide, "long": long_form(wide.head(9))}
    chosen = ("events", "wide") if name == "both" else (name,)
    return {f"{each}.csv": tables[each].write_csv().encode() for each in chosen}


def saved_game(wide, events):
    facts = {"tracking_data_provider": "tracab", "pitch_dimensions": [105, 68], "home_team_id": 1, "away_team_id": 2}
    squad = pl.DataFrame({"shirt_num": [1, 2], "full_name": ["Keeper", "Back"]})
    tables = {
        "tracking_data": wide.rename(lambda name: name.replace("Jade", "home").replace("Opal", "away")),
        "event_data": events.with_columns(pl.col("team").replace({"Jade": "1", "Opal": "2"})),
        **dict.fromkeys(("home_players", "away_players"), squad),
    }
    # Only the metadata is parsed here. The reader of tables takes these by their content.
    files = {f"{name}.parquet": table.write_csv().encode() for name, table in tables.items()}
    return files | {"metadata.json": json.dumps(facts | {"home_team_name": "Jade", "away_team_name": "Opal"}).encode()}


def analysed(files, seed, folder):
    rng = random.Random(seed)
    chosen = rng.choice(list(files))
    for name, content in files.items():
        (folder / name).write_bytes(damaged_text(content, rng) if name == chosen else content)
    return sports.findings.pitch(sports.pitch.read(*(folder / name for name in files)))


@pytest.mark.parametrize("name", INPUTS)
def test_damage_gives_a_result_or_a_message(tmp_path, name):
    files, seeds = files_of(name), range(1 if name in SAMPLES else 12)
    accepted = [is_accepted(lambda seed=seed: analysed(files, seed, tmp_path), seed) for seed in seeds]
    assert name in SAMPLES or any(accepted)
