import importlib.util
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

from bateia import images
from bateia.demo import shapes as demo
from bateia.report import Picture


def test_train_writes_a_model_and_a_report(bateia, shapes):
    table = bateia("images", "train", shapes, "--epochs", 12).table
    summary = json.loads(Path("shapes-report/summary.json").read_text())
    assert table["class"].to_list() == list(demo.SHAPES)
    assert summary["test_accuracy"] == pytest.approx((table["recall"] * table["test_images"]).sum() / 68)
    assert summary["test_accuracy"] > 0.85
    assert summary["train_seconds"] > 0
    assert not Path("shapes-report/.checkpoints").exists()
    for file in Path("shapes-report").iterdir():
        assert str(shapes.parent).encode() not in file.read_bytes()
    predicted = bateia("images", "predict", "shapes-report", shapes / "test").table
    assert predicted["label"].equals(pl.read_csv("shapes-report/test_predictions.csv")["predicted"])


def test_the_demo_report_finds_what_was_planted():
    report = demo.findings(0)
    assert report.tables["duplicates"]["test_path"].to_list() == [f"test/square/copy-{n}.png" for n in range(4)]
    titles = [section.title for section in report.sections]
    worst = report.sections[titles.index("Most confident mistakes") + 1].frame
    assert worst["path"].head(4).str.contains("mislabelled").all()
    assert {"Learning curves", "Confusion matrix", "Calibration", "First-layer filters", "Feature maps"} < set(titles)


def test_every_optimiser_learns_and_the_best_on_validation_is_saved(bateia, shapes):
    names = "sgd,momentum,adagrad,adadelta,rmsprop,adam"
    outcome = bateia("images", "train", shapes, "--model", "softmax,fast", "--optimizer", names, "--epochs", 4)
    assert "of 12 runs" in outcome.err
    runs = pl.read_csv("shapes-report/runs.csv")
    assert runs.filter(model="fast")["test_accuracy"].min() > 0.5
    assert runs.filter("saved")["validation_accuracy"].item() == runs["validation_accuracy"].max()


@pytest.mark.parametrize(
    "option",
    [
        "--size 12x16",
        "--activation tanh",
        "--batch-norm",
        "--init gaussian",
        "--normalisation whiten",
        "--lr 0.001",
        "--schedule exponential",
        "--batch-size 50",
        "--augment flip",
        "--l2 0.1",
        "--weight-decay 0",
        "--dropout 0.3",
        "--label-smoothing 0",
        "--class-weights cross=2",
        "--adversarial 0.1",
        "--seed 1",
    ],
)
def test_each_option_reaches_the_model(bateia, shapes, option):
    def weights(*options):
        assert bateia("images", "train", shapes, "--model", "dense8", "--epochs", 1, *options).status == 0
        return json.loads(Path("shapes-report/model.json").read_text())["weights"]

    assert weights(*option.split()) != weights()


@pytest.mark.parametrize(
    "option",
    ["--epochs 0", "--dropout 1", "--augment blur", "--optimiser lion", "--size 9999", "--tune all", "--l2 nan"],
)
def test_bad_options_are_named(bateia, shapes, option):
    outcome = bateia("images", "train", shapes, *option.split())
    assert outcome.status == 2
    assert option.split()[0] in outcome.err


def test_predict_flags_strange_images_and_counts_broken_ones(bateia, model, shapes, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(20, 20), dtype=np.uint8)).save("noise.png")
    Path("broken.png").write_text("no")
    outcome = bateia("images", "predict", model, shapes / "test/cross", "noise.png", "broken.png", "--out", "out")
    table = outcome.table
    assert table.columns == ["path", "label", "probability", "unfamiliar"]
    assert table[0, "path"] == str(shapes / "test/cross/000.png")
    assert table["label"].head(15).to_list() == ["cross"] * 15
    assert table["unfamiliar"].head(15).sum() <= 1
    assert table.row(-1)[::3] == ("noise.png", True)
    assert "Skipped: 1 image: broken.png" in outcome.err
    assert str(shapes.parent) not in Path("out/report.html").read_text()


def test_class_names_stay_text(shapes, tmp_path):
    folder = shutil.copytree(shapes / "train", tmp_path / "data")
    (folder / "circle").rename(folder / "<img src=x>猫")
    (folder / "cross").rename(folder / "007")
    report = images.findings.train(folder, "softmax", epochs=1)
    assert report.table["class"].to_list()[:2] == ["007", "<img src=x>猫"]
    assert "<img src=x>" not in report.html()


def test_embed_gives_the_chosen_layer(bateia, model, shapes):
    folder = shapes / "test/cross"
    table = bateia("images", "embed", folder, "--model", model, "--layer", "conv1").table
    assert table.columns == ["path", *(f"f{n}" for n in range(1, 17))]
    features = images.embed(folder, model).table.drop("path").to_numpy()
    weights = images.load(model).network.head.linear.state_dict()
    assert ((features @ weights["weight"].numpy().T + weights["bias"].numpy()).argmax(1) == 1).all()
    assert "conv1, conv2" in bateia("images", "embed", folder, "--model", model, "--layer", "fc").err


def test_pca_and_quantisation_can_be_undone_from_their_tables(model, shapes):
    whole = images.embed(shapes, model).table.select("^f\\d+$").to_numpy()
    reduced = images.embed(shapes, model, pca=6)
    axes, scores = reduced.components.drop("component").to_numpy(), reduced.table.select("^pc\\d+$").to_numpy()
    spectrum = np.linalg.svd(whole - whole.mean(0), compute_uv=False) ** 2
    assert reduced.pca_kept == pytest.approx(spectrum[:6].sum() / spectrum.sum(), abs=1e-3)
    assert ((axes[0] + scores @ axes[1:] - whole) ** 2).sum() == pytest.approx(spectrum[6:].sum(), rel=0.01)
    coded = images.embed(shapes, model, pca=6, pq=2)
    books = [coded.codebook.filter(part=part).drop("part", "code").to_numpy() for part in (1, 2)]
    rebuilt = np.hstack([books[0][coded.table["code1"]], books[1][coded.table["code2"]]])
    assert 1 - ((rebuilt - scores) ** 2).sum() / (scores**2).sum() == pytest.approx(coded.pq_kept, abs=1e-4)
    assert coded.pq_kept > 0.98


def test_pca_of_wide_features_is_close_to_exact(model, shapes, monkeypatch):
    exact = images.embed(shapes, model, pca=3).table.select("^pc.$").to_numpy()
    monkeypatch.setattr("bateia.images.embedding._MOST_EXACT_WIDTH", 0)
    np.testing.assert_allclose(images.embed(shapes, model, pca=3).table.select("^pc.$").to_numpy(), exact, atol=1e-2)


def test_embed_and_stress_with_a_backbone(bateia, backbone, shapes):
    folder = backbone()
    table = bateia("images", "embed", shapes / "test", "--model", folder, "--size", 16, "--layer", "block2").table
    assert table.shape == (68, 2 + 32)
    assert bateia("images", "train", shapes, "--model", folder, "--size", 16, "--out", "tuned").status == 0
    accuracy = bateia("images", "stress", "tuned", shapes, "--strength", 0.2, "--limit", 16).table["accuracy"]
    assert accuracy[-1] < accuracy[0]


def test_stress(model, trained, shapes):
    report = images.findings.stress(model, shapes, strengths=[0, 0.3])
    accuracy = {
        (test, strength): value for test, strength, value in report.table["test", "strength", "accuracy"].rows()
    }
    assert accuracy["clean", None] == accuracy["pgd", 0] == trained.test_accuracy
    assert accuracy["pgd", 0.3] <= accuracy["fgsm", 0.3] < accuracy["noise", 0.2]
    assert max(accuracy["negative", None], accuracy["pgd", 0.3]) < 0.5
    fooling = report.tables["fooling"]
    assert fooling["label"].equals(fooling["made_for"])
    assert fooling["probability"].min() > 0.9
    assert sum(isinstance(section, Picture) for section in report.sections) == 2


def test_stress_leaves_out_training_images(model, trained, shapes):
    result = images.stress(model, shapes / "train", strengths=[0.1], steps=1)
    assert len(result.truth) == len(trained.split.validation)


def test_stress_decodes_only_the_images_that_it_needs(model, shapes):
    listed, read = images.read(shapes / "train"), []
    known = images.load(model).trained_on
    readers = [lambda reader=reader: read.append(1) or reader() for reader in listed.source]
    result = images.stress(model, replace(listed, source=readers), strengths=["0.1,0.2"], steps=1, limit=4)
    assert 4 < len(read) < len(listed) / 2
    assert result.table["strength"].tail(2).to_list() == [0.1, 0.2]
    clean = result.trials[0]
    assert not np.isin(images.from_arrays(clean.examples).pixels(result.classifier.frame).digests, known).any()
    assert clean.verdicts.labels.tolist() == result.truth.tolist()


def test_adversarial_training_helps(shapes, trained):
    hardened = images.train(shapes, epochs=12, adversarial=0.1)
    plain, robust = (
        images.stress(r.classifier, shapes, strengths=[0.1]).table[-1, "accuracy"] for r in (trained, hardened)
    )
    assert robust > plain + 0.15


def test_without_the_extra_the_verbs_say_what_to_install(bateia, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    for name in images.__all__:
        monkeypatch.delitem(vars(images), name, raising=False)
    for verb in ("train x", "predict x y", "embed x", "stress x y", "describe cnn"):
        outcome = bateia("images", *verb.split())
        assert outcome.status == 2
        assert "pip install '.[images]'" in outcome.err


def test_small_models_import_nothing_slow(model, shapes, tmp_path):
    code = """
import sys
from bateia.cli.main import run
def check(unused, *line):
    assert run(["images", *line]) == 0
    assert not (loaded := unused & sys.modules.keys()), (line, loaded)
slow, model, data = {"torch._dynamo", "sympy", "transformers", "sklearn", "scipy", "numba"}, *sys.argv[1:]
check(slow | {"torch", "PIL"}, "describe", "cnn")
check(slow | {"torch", "PIL"}, "describe", model)
check(slow, "predict", model, data)
check(slow, "embed", data, "--model", model, "--pca", "2")
check(slow, "stress", model, data, "--limit", "4", "--steps", "1")
check(slow, "train", data, "--epochs", "1")
"""
    line = [sys.executable, "-c", code, model, shapes / "test"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
