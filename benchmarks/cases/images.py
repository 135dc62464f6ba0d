"""Image classifiers. `train` stands beside Keras and fastai, and the rest beside the scripts of `images_peer`.

Keras and fastai need another build of PyTorch, so they may live in an environment of their own: BATEIA_PEER_PYTHON
names its interpreter. They take minutes, and run once. Their cases print both accuracies on standard error.
"""

import json
import os
import subprocess
import sys
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from bateia import images
from benchmarks.contest import Contest, Unavailable, command, data_file, python, scratch

PEER_SCRIPT = Path(__file__).parents[1] / "images_peer.py"
DINO = "facebook/dinov2-small"
VGG = "conv64 conv64 pool2 conv128 conv128 pool2 conv256 conv256 pool2 conv512 pool2 conv512 pool2 dense4096"
# The model and settings of Keras's "Simple MNIST convnet". Stopping on the test images favours it.
KERAS = """
import gzip, sys, numpy as np, keras
from keras import layers

def read(name, offset):
    return np.frombuffer(gzip.open(f"{sys.argv[1]}/{name}-ubyte.gz").read(), np.uint8, offset=offset)

x, x_test = (read(f"{side}-images-idx3", 16).reshape(-1, 28, 28, 1) / np.float32(255) for side in ("train", "t10k"))
y, y_test = (keras.utils.to_categorical(read(f"{side}-labels-idx1", 8)) for side in ("train", "t10k"))
keras.utils.set_random_seed(0)
stack = [keras.Input((28, 28, 1))]
for filters in (32, 64):
    stack += [layers.Conv2D(filters, 3, activation="relu"), layers.MaxPooling2D(2)]
model = keras.Sequential([*stack, layers.Flatten(), layers.Dropout(0.5), layers.Dense(10, activation="softmax")])
model.compile(loss="categorical_crossentropy", optimizer="adam", metrics=["accuracy"])
for epoch in range(1, 16):
    model.fit(x, y, batch_size=128, validation_split=0.1, verbose=0)
    accuracy = model.evaluate(x_test, y_test, batch_size=128, verbose=0)[1]
    print(f"Keras, epoch {epoch}: {accuracy:.2%}", file=sys.stderr)
    if round(accuracy, 4) >= 0.99:
        break
print(round(accuracy, 4))
"""

# The test images are scored once, at the end, so that no epoch pays for them.
FASTAI = """
import sys
from fastai.vision.all import *

set_seed(0)
loaders = ImageDataLoaders.from_folder(sys.argv[1], valid="test", item_tfms=Resize(224), num_workers=0)
learner = vision_learner(loaders, sys.argv[2])

class NoValidation(Callback):
    def before_validate(self):
        raise CancelValidException

with learner.no_bar(), learner.no_logging():
    learner.fine_tune(3, cbs=NoValidation())
    print(float(accuracy(*learner.get_preds())))
"""
# torchvision's weights, which are fastai's usual ones, from the model hub.
RESNET = "resnet18.tv_in1k"


def cases():
    for name, case in {
        "command train: MNIST to 99.0%": mnist,
        "command train: flowers": flowers,
        "command train, one core busy: MNIST": beside_a_busy_core,
        "read: 150 photographs": partial(read, photographs, 150, 140),
        "read: 10,000 digit files": partial(read, digit_files, 10_000, 28),
        "predict: 1,000 digits": partial(predict, 1000),
        "predict: 30,000 digits": partial(predict, 30_000),
        "command predict: 1 digit file": partial(predict_command, 1),
        "command predict: 10,000 digit files": partial(predict_command, 10_000),
        "embed, PCA: 1,000 digits": partial(embed, 1000, None),
        "embed, PCA and quantiser: 10,000 digits": partial(embed, 10_000, 4),
        "command embed, DINOv2: 20 photographs": embed_photographs,
        "command embed, PCA: 10,000 digit files": embed_command,
        "stress: 100 digits": partial(stress, "fast", 100, False),
        "stress, mlp: 10,000 digits": partial(stress, "mlp", 10_000, False),
        "command stress: 100 digit files": partial(stress, "fast", 100, True),
        "command stress, mlp: 3,000 digit files": partial(stress, "mlp", 3000, True),
        "describe: fast": partial(describe, "fast", "28x28x1", False),
        "describe: 108M parameters": partial(describe, VGG, "224x224x3", False),
        "command describe: fast": partial(describe, "fast", "28x28x1", True),
        "command describe: 108M parameters": lambda: Contest(
            partial(command, "images", "describe", VGG, "--input", "224x224x3")
        ),
        "load: fast": partial(load, "fast"),
        "load: 20M parameters": partial(load, "dense4096 dense4096"),
        "MEELoss: batch of 256": partial(loss, "MEELoss", 256),
        "MEELoss: batch of 4,096": partial(loss, "MEELoss", 4096),
        "CorrentropyLoss: batch of 256": partial(loss, "CorrentropyLoss", 256),
        "CorrentropyLoss: batch of 1M": partial(loss, "CorrentropyLoss", 1_000_000),
    }.items():
        yield f"images {name}", partial(with_the_extra, case)


def with_the_extra(case):
    if not images.is_installed():
        raise Unavailable("the extra `images` is not installed")
    return case()


def plain():
    from benchmarks import images_peer

    return images_peer


def digits(count):
    """The last of MNIST's images, none of which `trained` sees."""
    return images.read(data_file("images/mnist")).subset(np.arange(70_000 - count, 70_000))


def digit_files(count):
    from PIL import Image

    chosen, folder = digits(count), scratch() / "digits"
    for number, (label, pixels) in enumerate(zip(chosen.index["label"], chosen.source, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels[..., 0]).save(folder / label / f"{number}.png")
    return folder


def photographs(count):
    archive = zipfile.ZipFile(data_file("images/flowers.zip"))
    archive.extractall(scratch(), [name for name in archive.namelist() if name.endswith(".jpg")][:: 1500 // count])
    return scratch() / "flowers"


def trained(model="fast", count=2000):
    """A briefly trained classifier and the peer's copy of it, which are saved as `model` and `model.pt`."""
    import torch

    from bateia.images.notation import preset_of

    first = images.read(data_file("images/mnist")).subset(np.arange(count))
    classifier = images.train(first, model, epochs=1).classifier
    images.save(classifier, scratch() / "model")
    preset, network = preset_of(model), classifier.network
    design = {"layers": preset.layers, "shape": (28, 28, 1), "batch_norm": preset.batch_norm}
    parts = network.normalisation, network.body, network.head.linear
    weights = [tensor for part in parts for tensor in part.state_dict().values()]
    torch.save((design, weights), scratch() / "model.pt")
    return classifier, plain().load(scratch() / "model.pt")


def column(output, name):
    return pl.read_csv(output).select(name).to_numpy()


def lines(output):
    return np.loadtxt(output.decode().splitlines(), delimiter=",", ndmin=2)


def read(make, count, side):
    from bateia.images.frames import Frame

    folder, mode = make(count), "L" if side == 28 else "RGB"
    frame = Frame(side, side, len(mode), "crop")
    return Contest(
        lambda: images.read(folder).pixels(frame).values,
        lambda: plain().read(folder, side, mode)[0].numpy(),
        "Pillow in a DataLoader",
        np.array_equal,
    )


def predict(count):
    (classifier, network), data = trained(), digits(count)
    return Contest(
        lambda: images.predict(classifier, data).table["label"].cast(int).to_numpy(),
        lambda: plain().predict(network, data.source)[1].numpy(),
        "PyTorch",
        lambda mine, theirs: np.mean(mine == theirs) > 0.999,
    )


def predict_command(count):
    trained()
    folder = digit_files(count)
    return Contest(
        partial(command, "images", "predict", "model", folder),
        partial(python, PEER_SCRIPT, "predict", "model.pt", folder),
        "PyTorch script",
        lambda mine, theirs: np.mean(column(mine, "label") == lines(theirs)[:, 1:]) > 0.999,
    )


def same_columns(mine, theirs):
    return np.allclose(mine, theirs, atol=0.01 * np.abs(theirs).max())


def embed(count, parts):
    (classifier, network), data = trained(), digits(count)

    def agree(mine, theirs):
        if parts:
            return mine.pq_kept > theirs[1] - 0.005
        return same_columns(mine.table.select("^pc.*$").to_numpy()[:, :8], theirs[0][:, :8])

    return Contest(
        partial(images.embed, data, classifier, pca=32, pq=parts),
        partial(plain().embed, network, data.source, 32, parts),
        "PyTorch, scikit-learn",
        agree,
    )


def embed_command():
    trained()
    folder = digit_files(10_000)
    return Contest(
        partial(command, "images", "embed", folder, "--model", "model", "--pca", 32),
        partial(python, PEER_SCRIPT, "embed", "model.pt", folder),
        "PyTorch script",
        lambda mine, theirs: same_columns(column(mine, "^pc[1-8]$"), lines(theirs)[:, :8]),
    )


def embed_photographs():
    from bateia.images.backbones import downloaded

    folder = photographs(20)
    return Contest(
        partial(command, "images", "embed", folder),
        partial(python, PEER_SCRIPT, "backbone", downloaded(DINO), folder),
        "transformers script",
        lambda mine, theirs: same_columns(column(mine, r"^f\d+$"), lines(theirs)),
    )


def stress(model, count, as_command):
    def agree(mine, theirs):
        """Noise and PGD's start are drawn apart, so three standard errors are allowed."""
        return np.allclose(np.ravel(mine), np.ravel(theirs), rtol=0, atol=1.5 / count**0.5)

    classifier, network = trained(model)
    if as_command:
        folder = digit_files(count)
        return Contest(
            lambda: column(command("images", "stress", "model", folder, "--limit", count), "accuracy"),
            lambda: lines(python(PEER_SCRIPT, "stress", "model.pt", folder)),
            "PyTorch script",
            agree,
        )
    data = digits(count)
    return Contest(
        lambda: images.stress(classifier, data, limit=count).table["accuracy"].to_numpy(),
        partial(plain().stress, network, data.source, data.index["label"].cast(int).to_numpy().copy()),
        "PyTorch",
        agree,
    )


def describe(model, shape, as_command):
    from bateia.images.notation import preset_of

    layers, options = preset_of(model).layers, ("--input", shape, "--batch-norm")
    if as_command:
        return Contest(
            lambda: column(command("images", "describe", model, *options), "parameters").sum(),
            lambda: lines(python(PEER_SCRIPT, "describe", layers, shape))[:, 0].sum(),
            "PyTorch script",
            np.equal,
        )
    return Contest(
        lambda: images.describe(model, input=shape, batch_norm=True)["parameters"].sum(),
        lambda: sum(count for count, _ in plain().describe(layers, shape)),
        "PyTorch",
        np.equal,
    )


def load(model):
    import torch

    trained(model, 24)
    batch = torch.rand(4, 1, 28, 28)
    return Contest(
        partial(images.load, scratch() / "model"),
        partial(plain().load, scratch() / "model.pt"),
        "torch.load",
        lambda mine, theirs: torch.allclose(mine.network(batch), theirs(batch), rtol=1e-3, atol=1e-3),
    )


def loss(name, count):
    """The loss and its gradient."""
    import torch

    prediction, target = torch.randn(2, count, 1, generator=torch.Generator().manual_seed(0))
    prediction.requires_grad_()

    def run(function):
        value = function(prediction, target)
        return value, *torch.autograd.grad(value * count, prediction)

    return Contest(
        partial(run, getattr(images, name)(1.0)),
        partial(run, plain().LOSSES[name]),
        "PyTorch formula",
        lambda mine, theirs: all(map(partial(torch.allclose, atol=1e-4), mine, theirs)),
    )


def peer(module, script, *arguments):
    """A function that runs the script and returns the accuracy that it prints last."""
    program = os.environ.get("BATEIA_PEER_PYTHON", sys.executable)
    is_missing = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({module!r}))"
    if subprocess.run([program, "-c", is_missing]).returncode:
        raise Unavailable(f"{module} is not installed, here or in BATEIA_PEER_PYTHON")
    line = [program, "-c", script, *map(str, arguments)]

    def run():
        start = time.perf_counter()
        output = subprocess.check_output(line, cwd=scratch(), env=os.environ | {"KERAS_BACKEND": "jax"})
        print(f"{module}: {float(output.split()[-1]):.2%} after {time.perf_counter() - start:.0f} s", file=sys.stderr)
        return float(output.split()[-1])

    return run


def ours(data, *options):
    """A function that trains and returns the test accuracy."""

    def run():
        command("images", "train", data, "--out", "model", *options)
        summary = json.loads((scratch() / "model/summary.json").read_bytes())
        print(f"Bateia: {summary['test_accuracy']:.2%}, {summary['train_seconds']:.1f} s training", file=sys.stderr)
        return summary["test_accuracy"]

    return run


def mnist():
    folder = data_file("images/mnist")
    return Contest(ours(folder), peer("keras", KERAS, folder), "Keras convnet", lambda *both: min(both) >= 0.99)


def flowers():
    zipfile.ZipFile(data_file("images/flowers.zip")).extractall(scratch())

    def has_half_the_errors(mine, theirs):
        return 1 - mine <= (1 - theirs) / 2

    folder = scratch() / "flowers"
    return Contest(ours(folder), peer("fastai", FASTAI, folder, RESNET), "fastai ResNet-18", has_half_the_errors)


def beside_a_busy_core():
    train = ours(data_file("images/mnist"), "--epochs", "1")

    def disturbed():
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                return train()
            finally:
                busy.kill()

    return Contest(disturbed, train, "the same on idle cores", lambda one, other: one == other)
