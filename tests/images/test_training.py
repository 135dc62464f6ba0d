import json
import math
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from torch.nn.utils import prune

from bateia import InputError, images
from bateia.images import fitting, loop
from bateia.images.formats.saved import model_files
from bateia.images.optimisers import Optimiser

VERSION_1 = Path(__file__).parent / "model-v1"


class Killed(BaseException):
    pass


def kill_at(monkeypatch, owner, name, call):
    """Let a method work until its `call`-th call."""
    method, calls = getattr(owner, name), []

    def dying(*arguments):
        calls.append(1)
        if len(calls) == call:
            raise Killed
        return method(*arguments)

    monkeypatch.setattr(owner, name, dying)
    return calls


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.parametrize("optimiser", ["adam", "momentum", "adadelta"])
def test_interrupted_training_resumes_to_the_same_model(shapes, tmp_path, monkeypatch, optimiser):
    settings = {"epochs": 2, "dropout": 0.2, "augment": "crop,flip,noise,colour", "optimiser": optimiser}
    whole = images.train(shapes, "conv4s2 dense8", batch_norm=True, **settings)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    steps = kill_at(monkeypatch, Optimiser, "step", 17)
    with pytest.raises(Killed):
        images.train(shapes, "conv4s2 dense8", batch_norm=True, checkpoints=tmp_path, **settings)
    resumed = images.train(shapes, "conv4s2 dense8", batch_norm=True, checkpoints=tmp_path, **settings)
    assert len(steps) == 24 + 1
    assert model_files(resumed.classifier) == model_files(whole.classifier)
    assert resumed.best.curve.equals(whole.best.curve)


def test_an_interrupted_run_keeps_the_features_that_it_had(backbone, shapes, tmp_path, monkeypatch):
    folder = backbone()
    monkeypatch.setattr(fitting, "FEATURES_A_CHECKPOINT", 64)
    whole = images.train(shapes, folder, size=32, epochs=2)
    parts = math.ceil((len(whole.split.training) + len(whole.split.validation)) / 64)
    calls = kill_at(monkeypatch, fitting, "features_of", 3)
    with pytest.raises(Killed):
        images.train(shapes, folder, size=32, epochs=2, checkpoints=tmp_path)
    resumed = images.train(shapes, folder, size=32, epochs=2, checkpoints=tmp_path)
    assert len(calls) == parts + 1
    assert model_files(resumed.classifier) == model_files(whole.classifier)


def test_saving_leaves_the_checkpoints_of_other_programs(shapes, tmp_path):
    theirs = tmp_path / ".checkpoints/epoch-3.safetensors"
    theirs.parent.mkdir()
    theirs.write_bytes(b"a week of training")
    images.save(images.train(shapes, "mlp", epochs=1, checkpoints=tmp_path).classifier, tmp_path)
    assert list(theirs.parent.glob("[!.]*")) == [theirs]


def test_another_run_does_not_resume_from_a_checkpoint(shapes, tmp_path):
    images.train(shapes, "mlp", epochs=1, checkpoints=tmp_path)
    other = images.train(shapes, "mlp", epochs=1, l2=0.1, checkpoints=tmp_path)
    assert model_files(other.classifier) == model_files(images.train(shapes, "mlp", epochs=1, l2=0.1).classifier)


@pytest.mark.parametrize("move", [1, 2, 3, 4])
def test_a_kill_while_saving_leaves_a_whole_model(trained, shapes, tmp_path, monkeypatch, move):
    images.save(trained.classifier, tmp_path)
    newer = images.train(shapes, "softmax", epochs=1).classifier
    kill_at(monkeypatch, Path, "replace", move)
    with pytest.raises(Killed):
        images.save(newer, tmp_path)
    assert model_files(images.load(tmp_path)) == model_files(newer if move == 4 else trained.classifier)
    images.save(newer, tmp_path)
    assert len(list(tmp_path.glob("*.safetensors"))) == 1


def test_a_model_of_format_1_still_gives_its_answers():
    pixels = (np.arange(3 * 20 * 20).reshape(3, 20, 20) ** 2 % 251).astype(np.uint8)
    table = images.predict(VERSION_1, images.from_arrays(pixels)).table
    assert table["label"].to_list() == ["cross", "cross", "circle"]
    assert table["probability"].to_list() == pytest.approx([0.63005, 0.4256, 0.54252], abs=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"weights": "../other.safetensors"}, "must lie beside it"),
        ({"weights": f"weights-{'0' * 16}.safetensors"}, "cannot read"),
        ({"classes": ["a", "b"]}, "do not fit"),
        ({"classes": "abcd"}, "classes"),
        ({"temperature": -1}, "temperature"),
        ({"normalisation": "z"}, "normalisation"),
    ],
)
def test_damaged_models(tmp_path, change, message):
    manifest = shutil.copytree(VERSION_1, tmp_path / "model") / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(InputError, match=message):
        images.load(manifest.parent)


@pytest.mark.parametrize("settings", [{"batch_norm": 1}, {"batch_norm": 0, "dropout": False}, {"activation": None}])
def test_a_model_opens_whatever_types_its_program_gave(shapes, tmp_path, settings):
    classifier = images.train(shapes, "dense4:tanh", epochs=1, **settings).classifier
    images.save(replace(classifier, classes=[7, 8, 9, 9]), tmp_path)
    opened = images.load(tmp_path)
    assert opened.classes == ["7", "8", "9", "9"]
    torch.testing.assert_close(opened.network.state_dict(), classifier.network.state_dict())
    with pytest.raises(InputError, match="same name"):
        images.stress(opened, shapes)


def test_biases_and_batch_norm_do_not_count_towards_the_limit():
    layers = images.describe("dense20000", input="100x100", batch_norm=True)
    assert layers[1, "parameters"] == 200_000_000 + 3 * 20_000
    with pytest.raises(InputError, match="limit"):
        images.describe("dense20001", input="100x100")


def test_a_convnext_with_wide_patches_opens(backbone, shapes, tmp_path):
    folder = backbone("convnext", patch_size=16)
    images.save(images.train(shapes, folder, size=64, epochs=1).classifier, tmp_path)
    assert images.load(tmp_path).frame.height == 64
    with pytest.raises(InputError, match="at least 64"):
        images.train(shapes, folder, size=32)


def test_using_a_model_leaves_it_as_it_was(model, shapes):
    classifier = images.load(model)
    before, layers = model_files(classifier), repr(classifier.network)
    images.predict(classifier, shapes / "test")
    images.embed(shapes / "test", classifier, layer="conv2")
    images.stress(classifier, shapes, limit=8, steps=1)
    assert (model_files(classifier), repr(classifier.network)) == (before, layers)
    assert all(weights.requires_grad and weights.grad is None for weights in classifier.network.parameters())


def test_a_pruned_network_predicts_as_it_computes(model, shapes):
    classifier = images.load(model)
    prune.ln_structured(classifier.network.body.blocks["conv2"][0], "weight", 0.5, n=1, dim=0)
    found = images.predict(classifier, shapes / "test")
    unfolded = classifier.verdicts(found.pixels.values, found.pixels.readable)
    np.testing.assert_allclose(found.table["probability"], unfolded.probabilities, atol=1e-4)


def test_test_images_choose_nothing(shapes, tmp_path):
    folder = shutil.copytree(shapes, tmp_path / "data")
    shutil.rmtree(folder / "test/cross")
    (folder / "test/circle").rename(folder / "test/cross")
    one, other = (images.train(data, ["softmax", "mlp"], epochs=2) for data in (shapes, folder))
    assert one.test_accuracy != other.test_accuracy
    assert model_files(one.classifier) == model_files(other.classifier)


def test_training_leaves_the_callers_random_numbers_alone(shapes):
    before = torch.get_rng_state()
    images.train(shapes, "mlp", epochs=1)
    assert torch.equal(torch.get_rng_state(), before)


def test_balanced_weights_find_more_of_a_rare_class():
    rng = np.random.default_rng(0)
    labels = (np.arange(3000) % 15 == 0).astype(int)
    data = images.from_arrays((rng.normal(120, 30, (3000, 4, 4)) + 12 * labels[:, None, None]).astype(np.uint8), labels)
    plain, weighted = (images.train(data, "softmax", epochs=5, class_weights=w).scores for w in (None, "balanced"))
    assert weighted[1, "recall"] > plain[1, "recall"] + 0.3


def test_divergence_is_an_error(shapes):
    with pytest.raises(InputError, match="diverged"):
        images.train(shapes, "mlp", epochs=2, optimiser="momentum", learning_rate=1000, l2=1000)


def test_two_processes_under_torchrun_learn_what_one_does(shapes, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = ["-m", "bateia", "images", "train", shapes, "--model", "mlp", "--epochs", "2", "--out", tmp_path]
    options = ["--optimiser", "momentum", "--batch-size", "17", "--class-weights", "cross=3"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "BATEIA_DEVICE": "cpu"}
    line = [*launcher, f"--master-port={free_port()}", *command, *options]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | loopback, timeout=140)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("class,") == 1
    assert json.loads((tmp_path / "summary.json").read_text())["processes"] == 2
    alone = images.train(shapes, "mlp", epochs=2, optimiser="momentum", batch_size=17, class_weights="cross=3")
    together = images.load(tmp_path).network.state_dict()
    torch.testing.assert_close(together, alone.classifier.network.state_dict(), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("family", ["dinov2", "dinov2_with_registers", "vit", "resnet", "convnext", "convnextv2"])
def test_a_saved_model_carries_its_backbone(backbone, shapes, tmp_path, family):
    folder = backbone(family)
    result = images.train(shapes, folder, size=32, epochs=2)
    images.save(result.classifier, tmp_path)
    shutil.rmtree(folder)
    assert str(folder.parent) not in (tmp_path / "model.json").read_text()
    table = images.predict(tmp_path, shapes / "test").table
    np.testing.assert_allclose(table["probability"], result.best.verdicts.probabilities, atol=1e-4)
    layers = images.describe(tmp_path)
    assert layers["layer"].to_list()[1:5] == ["stem", "block1", "block2", "block3"]
    assert layers["parameters"].sum() == sum(p.numel() for p in result.classifier.network.parameters())
    body, batch = result.classifier.network.body, torch.rand(2, 3, 32, 32)
    theirs = body.model(batch, output_hidden_states=True).hidden_states
    torch.testing.assert_close([output for _, output in body.outputs(batch)], list(theirs))


@pytest.mark.parametrize(
    ("tune", "expected"),
    [("head", []), ("last", ["block2", "block3"]), ("all", ["stem", "block1", "block2", "block3"])],
)
def test_fine_tuning_changes_only_what_it_should(backbone, shapes, tune, expected):
    folder = backbone()
    before = images.train(shapes, folder, size=16, epochs=1).classifier.network.body.layers()
    after = images.train(shapes, folder, size=16, epochs=1, tune=tune, augment="flip").classifier.network.body.layers()
    same = {name: all(map(torch.equal, before[name].parameters(), after[name].parameters())) for name in before}
    assert [name for name in same if not same[name]] == expected


def test_a_backbone_brings_no_code(backbone, shapes):
    folder = backbone()
    config = json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text("raise SystemExit")
    (folder / "config.json").write_text(json.dumps(config | {"auto_map": {"AutoModel": "own.Model"}}))
    assert images.describe(folder, input="16x16x3")[-1, "parameters"] == 33 * 10
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"needs config\.json"):
        images.describe(folder)


def test_an_unreachable_hub(shapes, tmp_path):
    closed = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path), "NO_PROXY": "127.0.0.1"}
    line = [sys.executable, "-m", "bateia", "images", "train", shapes, "--model", "facebook/dinov2-small"]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | closed
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, env=variables, timeout=140)
    assert done.returncode == 2
    assert "hub is unreachable" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(("name", "epochs", "least"), [("softmax", 2, 0.915), ("fast", 1, 0.985)])
def test_mnist(data, name, epochs, least):
    assert images.train(data / "images/mnist", name, epochs=epochs).test_accuracy > least


def test_photographs_get_a_pretrained_backbone(data):
    flowers = images.read(data / "images/flowers.zip")
    few = flowers.subset(np.flatnonzero(flowers.index.select(pl.int_range(pl.len()) % 16 == 0).to_series()))
    result = images.train(few)
    assert result.best.name == "facebook/dinov2-small by adam"
    assert result.test_accuracy > 0.8
