"""Damaged input, input past the limits, kills, full disks and rival runs."""

import errno
import gzip
import io
import json
import math
import os
import random
import shutil
import struct
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bateia import InputError, images
from bateia.images import loop
from bateia.images.formats import checkpoints, trees
from bateia.images.formats.saved import model_files
from bateia.images.frames import Frame
from bateia.images.layers import Stack
from bateia.images.notation import Design, Plan
from bateia.images.optimisers import Optimiser
from tests.images.test_reading import GRADIENT, idx, png, tree
from tests.images.test_training import VERSION_1, Killed, kill_at

ROUNDS = int(os.environ.get("BATEIA_FUZZ_ROUNDS", 40))
ODD_VALUES = [None, True, 0, -1, 3, 0.5, 10**9, 10**30, 1e-320, math.nan, math.inf, "", "x", [], ["a", "a"], [0], {}]
NOISE = images.from_arrays(np.random.default_rng(0).integers(256, size=(40, 8, 8), dtype=np.uint8), [0, 1] * 20)
# Runs each command with 400 MB more than its libraries take.
CAPPED = """
import json, re, resource, sys
from bateia.cli.main import run
from bateia.images.findings import predict, train
from transformers import Dinov2Model
assert not run("images train small --model conv2 --epochs 1".split())
taken = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_AS, (taken + (400 << 20),) * 2)
for line in sys.argv[1:]:
    print("STATUS", run(["images", *line.split()]), file=sys.stderr)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs pipes and resource limits")


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 3])):
        at, other = (rng.randrange(len(content) or 1) for _ in range(2))
        word = rng.choice([b"\xff" * 4, bytes(4), b"\x7f\xff", rng.randbytes(1), content[other : other + 4]])
        end = rng.choice([len(content), at + 1, *[at + len(word)] * 8])
        content[at:end] = word if end == at + len(word) else b""
    return bytes(content)


def with_odd_field(record, rng):
    """A copy in which one value, at any depth, is missing or odd."""
    record = place = json.loads(json.dumps(record))
    while True:
        key = rng.choice(list(place) if isinstance(place, dict) else range(len(place)))
        if not (place[key] and isinstance(place[key], dict | list) and rng.random() < 0.9):
            break
        place = place[key]
    place[key] = rng.choice(ODD_VALUES)
    if rng.random() < 0.1:
        del place[key]
    return record


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, value in files.items():
            archive.writestr(name, value)
    return content.getvalue()


def edited(model, folder, change):
    manifest = shutil.copytree(model, folder, dirs_exist_ok=True) / "model.json"
    manifest.write_text(json.dumps(change(json.loads(manifest.read_text()))))
    return folder


def visible(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


@pytest.fixture(scope="module")
def on_backbone(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    images.save(images.train(NOISE, backbone(), size=16, epochs=1).classifier, folder)
    return folder


IDX = {"train-images-idx3-ubyte": idx(np.stack([GRADIENT] * 2)), "train-labels-idx1-ubyte": idx(np.uint8([0, 1]))}
SAMPLES = {
    "train-images-idx3-ubyte": idx(GRADIENT[None, :2, :2]),
    "train-images-idx3-ubyte.gz": gzip.compress(idx(GRADIENT[None]), mtime=0),
    "idx.zip": zipped(IDX),
    "classes.zip": zipped({"é/1.png": png(Image.new("L", (1, 1))), "b/2.png": png(Image.new("L", (1, 1)))}),
    "table.csv": b"path,label,split\na/1.png,x,train\na/2.png,y,test\n/\xc3\xa9.png,y,val\n",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_data_is_read_or_refused(save, tmp_path, name):
    tree(tmp_path, "a/1.png", "a/2.png")
    rng, refused = random.Random(0), 0
    for _ in range(ROUNDS):
        try:
            images.read(save(damaged(SAMPLES[name], rng), name)).pixels(Frame(4, 4, 1))
        except InputError:
            refused += 1
    assert 0 < refused < ROUNDS


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "gif", "tif", "webp", "ppm"])
def test_a_damaged_image_is_read_or_skipped(save, tmp_path, suffix):
    Image.fromarray(GRADIENT).save(tmp_path / f"a.{suffix}")
    rng, whole = random.Random(0), (tmp_path / f"a.{suffix}").read_bytes()
    for _ in range(ROUNDS // 5):
        save(damaged(whole, rng), f"b.{suffix}")
        with suppress(InputError):
            assert 0 not in images.read(tmp_path).pixels(Frame(4, 4, 3)).faults


def test_any_layout_of_folders_is_read_or_refused(save):
    rng, words = random.Random(0), ["train", "test", "val", "a", "b", "é", ".", ".x", "", " ", "1.png"]
    for _ in range(ROUNDS):
        names = {"/".join([*rng.choices(words, k=rng.randrange(4)), "1.png"]) for _ in range(rng.randrange(1, 5))}
        with suppress(InputError):
            found = images.read(
                save(zipped(dict.fromkeys(sorted(names), b"")), "a.zip"), group=rng.choice([None, "folder", "(x)?"])
            )
            assert all(label in path.split("/") for path, label in found.index["path", "label"].drop_nulls().rows())


@pytest.mark.filterwarnings("error")
def test_layers_are_refused_or_built_as_described():
    import torch

    rng, built = random.Random(0), 0
    words = ["conv3", "conv2k4s3", "prelu:conv2k1", "tanh:conv2:leaky", "pool2", "avgpool3s2", "prelu:dense4:linear"]
    for _ in range(3 * ROUNDS):
        layers = " ".join(rng.choices(words, k=rng.randrange(5)))
        at = rng.randrange(len(layers) + 1)
        layers = layers[:at] + rng.choice(["", "", "", "0", "7", "9" * 9, ":", ",", "k", "\0", "٣"]) + layers[at:]
        with suppress(InputError):
            plan = Plan(Design(layers, batch_norm=rng.random() < 0.5), Frame(13, 9, 3))
            stack = Stack("", plan).eval()
            outputs = stack.outputs(torch.zeros(1, 3, 13, 9))
            for row, block, (_, output) in zip(plan.layers(), stack.layers().values(), outputs, strict=True):
                assert row.shape == output.movedim(1, -1).shape[1:]
                assert row.parameters == sum(parameter.numel() for parameter in block.parameters())
            built += 1
    assert built > ROUNDS / 2


def test_a_description_may_be_longer_than_a_file_name():
    assert images.describe("conv8 " * 60).height == 62


@pytest.mark.parametrize("kind", ["layers", "backbone"])
def test_a_damaged_manifest_is_refused_or_gives_sound_answers(request, tmp_path, kind):
    rng, refused = random.Random(0), 0
    model = VERSION_1 if kind == "layers" else request.getfixturevalue("on_backbone")
    for _ in range(ROUNDS):
        edited(model, tmp_path, lambda record: with_odd_field(record, rng))
        with suppress(InputError):
            images.describe(tmp_path)
        try:
            answer = images.predict(tmp_path, NOISE.subset(np.arange(2)))
        except InputError:
            refused += 1
        else:
            assert answer.table["probability"].is_between(0.25, 1).all()
            assert answer.novelty.is_finite().all()
    assert 0 < refused < ROUNDS


def test_damaged_weights_and_checkpoints_are_never_used(tmp_path):
    rng = random.Random(0)
    images.save(images.train(NOISE, "softmax", epochs=1).classifier, tmp_path)
    images.train(NOISE, "softmax", epochs=1, checkpoints=tmp_path)
    weights, checkpoint = (next(tmp_path.glob(f"{place}*.safetensors")) for place in ("", ".checkpoints/"))
    uses = {weights: lambda: images.load(tmp_path), checkpoint: lambda: checkpoints.restore_checkpoint(checkpoint, {})}
    for file, use in uses.items():
        whole = file.read_bytes()
        for content in {damaged(whole, rng) for _ in range(ROUNDS)} - {whole}:
            file.write_bytes(content)
            with pytest.raises(InputError, match="damaged"):
                use()


@on_linux
def test_limits_refuse_before_the_memory_is_spent(save, tmp_path, on_backbone):
    def claim(name, *shape):
        (tmp_path / name).mkdir()
        save(bytes([0, 0, 8, 3]) + struct.pack(">3I", *shape), f"{name}/train-images-idx3-ubyte")

    def changed(part, **change):
        return lambda record: record | {part: record[part] | change}

    tree(tmp_path / "small", *(f"train/{kind}/{n}.png" for kind in "ab" for n in range(8)), "test/a/1.png")
    claim("many", 2**32 - 1, 1, 1)
    claim("large", 5000, 1024, 1024)
    claim("wide", 1, 60_000, 60_000)
    with (tree(tmp_path / "heavy", "a/1.png", "b/1.png") / "b/2.png").open("wb") as file:
        file.truncate(600 << 20)
    archive = bytearray(zipped({"a/1.png": png(), "b/1.png": png()}))
    struct.pack_into("<I", archive, archive.index(b"PK\1\2") + 24, 2**31)
    save(archive, "heavy.zip")
    save(zipped({"a/1.png": png()}, zipfile.ZIP_BZIP2), "bzip2.zip")
    save(b"P5 13000 13000 255 ", "bomb.pgm")
    edited(VERSION_1, tmp_path / "dense", changed("design", layers="dense450000"))
    edited(VERSION_1, tmp_path / "long", changed("design", layers="pool1 " * 10**6))
    edited(on_backbone, tmp_path / "broad", changed("backbone", hidden_size=16_000))
    edited(on_backbone, tmp_path / "deep", changed("backbone", num_hidden_layers=10**9))
    expected = {
        "train many": "over 10,000,000 images",
        "train large": "need 5.2 GB",
        "train wide": "sides run from 1 to 1024",
        "train heavy": "over 512 MB",
        "train heavy.zip": "over 512 MB",
        "train bzip2.zip": "another method than Deflate",
        "predict small-report bomb.pgm": "over 89,000,000 pixels",
        "train small --size 1025": "sides from 1 to 1024",
        "train small --model dense9999999": "limit of 200,000,000 parameters",
        "train small --model conv17 --size 1024": "16,777,216 values",
        "train small --model conv16,pool64 --size 1024": "does not fit in memory",
        "train small --size 65 --normalisation whiten": "at most 4,096 values",
        "describe softmax --input 1024x1024x3 --classes 100": "limit of 200,000,000 parameters",
        "describe softmax --classes 5001": "from 2 to 5,000",
        "predict dense small": "do not fit its layers",
        "predict long small": "over 1,000 layers",
        "predict broad small": "They call for",
        "predict deep small": "over 1,000 layers",
    }
    line, variables = [sys.executable, "-c", CAPPED, *expected], os.environ | {"BATEIA_THREADS": "1"}
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, env=variables)
    *answers, _ = done.stderr.split("STATUS 2")
    assert len(answers) == len(expected), done.stderr
    for answer, message in zip(answers, expected.values(), strict=True):
        assert message in answer


def test_the_limit_on_files_holds_for_every_form(save, tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "MOST_FILES", 2)
    names = ["1.png", "2.png", "3.png"]
    forms = tree(tmp_path / "data", *names), save(zipped(dict.fromkeys(names, b"")), "a.zip"), save("\n".join(names))
    for data in forms:
        with pytest.raises(InputError, match="over 2 images or files"):
            images.read(data)


@on_linux
def test_a_pipe_among_the_images_is_skipped(tmp_path):
    os.mkfifo(tree(tmp_path, "1.png") / "2.png")
    assert images.read(tmp_path).pixels(Frame(4, 4, 1)).skipped().rows() == [("2.png", "not an ordinary file")]


@pytest.mark.parametrize("move", [4, 5, 6])
def test_a_kill_while_a_checkpoint_is_written_loses_one_step_at_most(tmp_path, monkeypatch, move):
    whole = images.train(NOISE, "mlp", epochs=1)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    kill_at(monkeypatch, Path, "replace", move)
    with pytest.raises(Killed):
        images.train(NOISE, "mlp", epochs=1, checkpoints=tmp_path)
    steps = kill_at(monkeypatch, Optimiser, "step", None)
    resumed = images.train(NOISE, "mlp", epochs=1, checkpoints=tmp_path)
    assert len(steps) == (1 if move == 6 else 2)
    assert model_files(resumed.classifier) == model_files(whole.classifier)


def test_a_finished_run_leaves_the_checkpoint_of_an_interrupted_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    steps = kill_at(monkeypatch, Optimiser, "step", 3)
    with pytest.raises(Killed):
        images.train(NOISE, "mlp", epochs=1, checkpoints=tmp_path)
    images.save(images.train(NOISE, "softmax", epochs=1, checkpoints=tmp_path).classifier, tmp_path)
    steps.extend([1] * (100 - len(steps)))
    images.save(images.train(NOISE, "mlp", epochs=1, checkpoints=tmp_path).classifier, tmp_path)
    assert len(steps) == 100 + 1
    assert not (tmp_path / ".checkpoints").exists()


def test_a_run_that_finishes_does_not_stop_another_in_its_folder(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(images.train, NOISE, "mlp", epochs=8, checkpoints=tmp_path)
        while not running.done():
            images.save(trained.classifier, tmp_path)
    images.save(running.result().classifier, tmp_path)
    assert images.load(tmp_path).network.body.title == "mlp"
    assert len(list(tmp_path.rglob("*.safetensors"))) == 1


@pytest.mark.parametrize("write", [1, 5])
def test_a_disk_that_fills_under_training_leaves_the_earlier_model(bateia, shapes, monkeypatch, write):
    line = "images", "train", shapes / "test", "--epochs", 1, "--out", "out", "--model"
    assert bateia(*line, "softmax").status == 0
    before, writes = visible("out"), iter(range(1, 99))

    def fsync(file):
        if next(writes) == write:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    outcome = bateia(*line, "mlp")
    assert (outcome.status, visible("out")) == (2, before)
    assert "No space left" in outcome.err
    assert bateia(*line, "mlp").status == 0


def test_folders_that_cannot_be_written_are_named(on_backbone, save, monkeypatch):
    def download(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    classifier = images.load(on_backbone)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    with pytest.raises(InputError, match="HF_HOME"):
        images.describe("not/downloaded")
    monkeypatch.setattr("tempfile.tempdir", str(save("", "a file")))
    with pytest.raises(InputError, match="TMPDIR"):
        model_files(classifier)
