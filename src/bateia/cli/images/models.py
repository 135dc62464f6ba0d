"""The verbs that train an image classifier, or use one."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bateia import images
from bateia.cli.common import FileLayout, InputFile, Output, deliver, report_folder, say_where_the_model_is
from bateia.cli.images.options import Activation, BatchNorm, Columns, Optimisation, Regularisation, Shape, app


def _read(data: str, columns: Columns | None, layout: FileLayout | None, group: str | None = None) -> "images.ImageSet":
    return images.read(data, group=group, **asdict(columns or Columns()), **asdict(layout or FileLayout()))


@app.command(sort_key=0)
def train(
    data: InputFile,
    /,
    *,
    model: list[str] | None = None,
    epochs: int | None = None,
    group: str | None = None,
    test_share: float = 0.2,
    seed: int = 0,
    columns: Columns | None = None,
    shape: Shape | None = None,
    optimisation: Optimisation | None = None,
    regularisation: Regularisation | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Train a classifier, test it, and write it with its report. If it is interrupted, the same command resumes.

    Parameters
    ----------
    data
        A folder per class, a zip of that, a folder of IDX files, or a table of paths and labels. The model goes to
        NAME-report unless --out is given.
    model
        softmax, mlp, cnn, fast, layers such as 'conv16k5s2 pool2 dense64', a hub name or a folder. By default, fast
        for small images and facebook/dinov2-small for photos. Repeat it to compare several.
    epochs
        Passes over the training images. More take longer, and are usually more accurate.
    group
        What must stay on one side of the split, such as a specimen: a table's column, `folder` for the folders
        within each class, or a pattern in the file name.
    test_share
        The share held out for the test, where the data names no test images.
    seed
        The seed of the split, the first weights and the batches.
    """
    folder = (output and output.out) or report_folder(data if data == "-" else os.path.realpath(data))
    settings: dict[str, Any] = {"epochs": epochs, "test_share": test_share, "seed": seed, "checkpoints": folder}
    for options in (shape, optimisation, regularisation):
        settings |= {name: value for name, value in asdict(options).items() if value is not None} if options else {}
    settings |= {name: ",".join(value) for name, value in settings.items() if isinstance(value, list)}
    if not images.is_first_process():
        images.train(_read(data, columns, layout, group), model, **settings)
        return
    deliver(lambda: images.findings.train(_read(data, columns, layout, group), model, **settings), output, folder)
    images.tidy(folder)
    say_where_the_model_is("images", output, folder)


@app.command(sort_key=1)
def predict(
    model: Path,
    /,
    *paths: InputFile,
    columns: Columns | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Classify images, and flag those unlike anything that the model was trained on.

    Parameters
    ----------
    model
        The folder that `train` wrote.
    paths
        Image files, folders, zips or tables of paths.
    """
    deliver(lambda: images.findings.predict(model, *(_read(path, columns, layout) for path in paths)), output)


@app.command(sort_key=2)
def embed(
    data: InputFile,
    /,
    *,
    model: str | None = None,
    layer: str = "features",
    size: str | None = None,
    pca: int | None = None,
    pq: int | None = None,
    seed: int = 0,
    columns: Columns | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Turn each image into a row of numbers, for search, clustering or another model.

    Parameters
    ----------
    data
        Images in any form that `train` takes. They need no labels.
    model
        The folder that `train` wrote, a hub name or a backbone's folder. By default, facebook/dinov2-small.
    layer
        A layer that `describe` lists. By default, the input of the last.
    size
        The side to which images are brought for a backbone.
    pca
        Keep this many principal components.
    pq
        Compress each row to this many bytes by product quantisation.
    seed
        The seed of PCA and of the quantiser.
    """
    settings = {"layer": layer, "size": size, "pca": pca, "pq": pq, "seed": seed}
    deliver(lambda: images.findings.embed(_read(data, columns, layout), model, **settings), output)


@app.command(sort_key=3)
def stress(
    model: Path,
    data: InputFile,
    /,
    *,
    strength: list[str] | None = None,
    limit: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    columns: Columns | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Measure accuracy under noise, negatives and attacks, and make images that fool the model.

    Parameters
    ----------
    model
        The folder that `train` wrote.
    data
        Labelled images. Those that the model was trained on are left out.
    strength
        How far FGSM and PGD may move a pixel, from 0 to 1, with commas between several.
    limit
        The most images to use. By default 1,000, or 40 with a pretrained backbone.
    steps
        The steps of PGD. By default 10, or 5 with a pretrained backbone.
    seed
        The seed of the sample and of the noise.
    """
    settings = {"strengths": strength, "limit": limit, "steps": steps, "seed": seed}
    deliver(lambda: images.findings.stress(model, _read(data, columns, layout), **settings), output)


@app.command(sort_key=4)
def describe(
    model: str,
    /,
    *,
    input: str | None = None,
    classes: int = 10,
    activation: Activation = "relu",
    batch_norm: BatchNorm = None,
    output: Output | None = None,
) -> None:
    """List each layer of a model with its shape and its parameters.

    Parameters
    ----------
    model
        The folder that `train` wrote, or anything that its --model takes.
    input
        Height, width and channels for an untrained model, such as 64x64x3. By default, 28x28x1.
    classes
        The number of classes for an untrained model.
    activation
        The activation of layers that name none.
    batch_norm
        Batch normalisation before each activation.
    """
    settings = {"input": input, "classes": classes, "activation": activation, "batch_norm": batch_norm}
    deliver(lambda: images.findings.describe(model, **settings), output)
