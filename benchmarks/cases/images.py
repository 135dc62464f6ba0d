"""Image classifiers beside Keras and fastai, as whole processes.

The peers need another build of PyTorch, so they may live in an environment of their own: BATEIA_PEER_PYTHON names
its interpreter. They take minutes, and run once. Each case prints both accuracies on standard error.
"""

import json
import os
import subprocess
import sys
import time
import zipfile

from bateia import images
from benchmarks.contest import Contest, Unavailable, command, data_file, scratch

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
    yield "images command train MNIST to 99.0%", mnist
    yield "images command train flowers", flowers
    yield "images command train MNIST, one core busy", beside_a_busy_core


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
    if not images.is_installed():
        raise Unavailable("the extra `images` is not installed")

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
