"""Damaged terms and models give a result or an InputError, and nothing else. BATEIA_FUZZ multiplies the tries."""

import hashlib
import io
import json
import os
import random
import shutil
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bateia import InputError, files, table
from bateia.table.formats import arrays as saved_arrays
from bateia.table.formats.dataset import read_dataset
from tests.files.test_faults import mutated

TRIES = 3 * int(os.environ.get("BATEIA_FUZZ", "30"))
FIXTURES = Path(__file__).parent / "fixtures"
NEW = pl.DataFrame({"size": [1.0, 7, None, -1e300], "shop": ["007", "010", "new", "007"]})
ODD = [None, True, -1, 0, 0.5, 1e308, -1e308, 10**400, np.nan, "", "size", "007", "\ud800", "dense", [], [[]], [1], {}]
ROWS = pl.DataFrame(
    {"a": [1.0, 2, 3, 1e90] * 3, "b, c": range(12), "g": list("xyz") * 4, "2^a": range(12), "y": np.sin(range(12))}
)


def test_damaged_terms_are_read_or_refused():
    pieces = ["a", "a", "b, c", "g", "2^a", "y", "1", *":::***^^,,,().- ", "**", "log(", "sqrt(", "2", "0", "9" * 99]
    rng, source, read = random.Random(0), files.read_table(ROWS), 0
    for _ in range(TRIES):
        text = ["log(", "a", ")", "^", "2", ",", "a", "*", "g", ",", "b, c", ":", "2^a"]
        for place in rng.sample(range(len(text)), rng.randint(1, 2)):
            text[place] = rng.choice(["", text[place]]) + rng.choice(pieces) * rng.choice([0, 1, 1, 2, 30])
        with suppress(InputError):
            assert np.isfinite(read_dataset(source, target="y", features="".join(text)).features).all()
            read += 1
    assert 0 < read < TRIES


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("a" + "^1" * 5000, "no column"),
        ("a^" + "9" * 400, "power is too large"),
        ("a^(2", "no column"),
        ("a:a", "row 4, column 'a'.*puts a:a beyond 1e100"),
        (":".join("a" * 21), "over 20 columns"),
        ("*".join("a" * 7), "limit is 6"),
        (":".join("g" * 9), "over 500 terms"),
    ],
    ids=lambda text: text[:12],
)
def test_terms_past_a_limit_are_refused(features, message):
    with pytest.raises(InputError, match=message):
        table.regress(ROWS, "y", features=features)


def copied(name, folder):
    """A model's manifest and arrays. A linear model has none."""
    if name == "linear":
        return json.loads((FIXTURES / "linear-model-1.json").read_text()), None
    shutil.copytree(FIXTURES / "pipeline-1" / name, folder, dirs_exist_ok=True)
    return json.loads((folder / "model.json").read_text()), dict(np.load(folder / "model.npz"))


def packed(arrays):
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def write(folder, record, content):
    """With the digest that a forger would give."""
    if content is not None:
        (folder / "model.npz").write_bytes(content)
        record = record | {"arrays_sha256": hashlib.sha256(content).hexdigest()}
    (folder / "model.json").write_text(json.dumps(record))
    return folder


def with_odd_field(value, rng):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice([*ODD, value * 2 if isinstance(value, list) else value])
    value, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_odd_field(value[key], rng)
    if rng.random() < 0.05:
        del value[key]
    return value


def odd_array(array, rng):
    changed = array.copy()
    numbers = [-1, 0, 1, 3, 2**62, -(2**63)] + [np.nan, np.inf, 1e308] * (array.dtype.kind == "f")
    if array.size:
        changed.flat[rng.randrange(array.size)] = rng.choice(numbers)
    others = [
        array[:0],
        array[1:],
        array.T,
        array[None],
        array[..., None],
        array.ravel(),
        np.tile(array, 2),
        array.sum(),
    ]
    return rng.choice([changed] * 8 + others + [array.astype(str), array * 1j, np.empty((10**12, 0))])


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize("name", ["linear", "numbers", "classes"])
def test_damaged_models_predict_or_are_refused(tmp_path, name):
    (whole, arrays), rng, used = copied(name, tmp_path), random.Random(name), 0
    rows = NEW.with_columns(pl.lit(1.0).alias(table.load_model(write(tmp_path, whole, None)).target))
    for attempt in range(TRIES):
        record, content = whole, arrays and packed(arrays)
        if not arrays or attempt % 3 == 0:
            record = dict(whole, **{key: with_odd_field(whole[key], rng) for key in rng.sample(list(whole)[3:], 1)})
        elif attempt % 3 == 1:
            content = packed(arrays | {key: odd_array(arrays[key], rng) for key in rng.sample(list(arrays), 1)})
        elif attempt % 2:
            content = mutated(content, rng)
        else:
            with zipfile.ZipFile(stream := io.BytesIO(content), "a") as archive:
                archive.writestr("more.npy", mutated(archive.read(rng.choice(archive.namelist())), rng))
            content = stream.getvalue()
        with suppress(InputError):
            found = table.findings.predict(write(tmp_path, record, content), rows)
            assert found.table.height == rows.height
            json.dumps(found.figures, allow_nan=False)
            used += 1
    assert 0 < used < TRIES


def claiming(shape):
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("0.values.npy", header.getvalue())
    return stream.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        {"0.children": np.array([[1, 99], [0, 0], [0, 0], [4, 5], [0, 0], [0, 0]])},
        {"0.children": np.array([[1, 2], [0, 0], [0, 0], [3, 3], [0, 0], [0, 0]])},
        {"0.features": np.full(6, 2)},
        {"0.roots": np.array([0, -1])},
        # Trees that share nodes could take a time that grows with the square of the file.
        {"0.roots": np.array([0, 0])},
        {"0.children": np.array([[1, 3], [0, 0], [0, 0], [4, 5], [0, 0], [0, 0]])},
        {"0.offsets": np.array([0, 10**12])},
        {"0.thresholds": np.zeros(2)},
        {"0.thresholds": np.full(6, np.nan)},
        {"0.values": np.zeros(6)},
        {"0.values": np.zeros((6, 20_000)), "1.weights": np.zeros((20_000, 1))},
        {"1.weights": np.zeros((2, 1))},
        {"1.bias": np.array([print], dtype=object)},
        {"steps.sources": np.array([0, 2])},
        {"bands.cuts": np.zeros(5)},
        (10**9,),
        (10**9, 0),
    ],
    ids=lambda change: str(next(iter(change))),
)
def test_forged_arrays_are_refused_without_spending_memory(tmp_path, change):
    record, arrays = copied("numbers", tmp_path)
    table.load_model(tmp_path)
    content = packed(arrays | change) if isinstance(change, dict) else claiming(change)
    (tmp_path / "model.npz").write_bytes(content)
    with pytest.raises(InputError, match=r"model\.npz was not saved with it"):
        table.load_model(tmp_path)
    write(tmp_path, record, content)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="is damaged"):
            table.load_model(tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 1e9
    finally:
        tracemalloc.stop()


def test_arrays_past_the_limit_are_not_read(monkeypatch):
    monkeypatch.setattr(saved_arrays, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="over 1 GiB"):
        table.load_model(FIXTURES / "pipeline-1/numbers")
