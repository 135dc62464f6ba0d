"""`bateia images`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

import bateia
from bateia.cli.common import InputFile, Output, deliver, report_folder

if TYPE_CHECKING:
    from bateia.images import ImageSet

app = App(name="images")

Activation = Literal["relu", "leaky", "prelu", "sigmoid", "tanh", "linear"]
BatchNorm = Annotated[bool | None, Parameter(negative="--no-batch-norm")]


@Parameter(name="*", group="Data")
@dataclass(frozen=True, kw_only=True)
class Reading:
    path: str | None = None
    """A table's column of image files, by name or position from 1."""
    label: str | None = None
    """A table's column of classes."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether a table's first row names its columns."""
    sheet: str | None = None
    """The sheet of a workbook, by name or position."""
    separator: str | None = None
    """The character between the cells of a table, or tab or space."""


@Parameter(name="*", group="Network")
@dataclass(frozen=True, kw_only=True)
class Shape:
    size: str | None = None
    """The side to which images are brought, or height and width as 48x64."""
    fit: Literal["stretch", "crop"] | None = None
    """How images of another shape are fitted. Pretrained models crop the centre, and others stretch."""
    activation: Activation = "relu"
    """The activation of layers that name none."""
    batch_norm: BatchNorm = None
    """Batch normalisation before each activation. It is on for cnn and fast."""
    initialisation: Annotated[Literal["he", "gaussian"], Parameter(alias="--init")] = "he"
    """The first weights."""
    normalisation: Annotated[Literal["none", "mean", "zscore", "whiten"] | None, Parameter(alias="--normalize")] = None
    """What is done to pixels first. By default, zscore."""
    tune: Literal["head", "last", "all"] = "head"
    """What learns in a pretrained model: a linear head, also the last blocks, or everything."""
    blocks: int = 2
    """How many blocks learn under --tune last."""


@Parameter(name="*", group="Optimisation")
@dataclass(frozen=True, kw_only=True)
class Optimisation:
    optimiser: Annotated[list[str] | None, Parameter(alias="--optimizer")] = None
    """adam (the default), sgd, momentum, adagrad, adadelta or rmsprop. Several, as sgd,adam, are compared."""
    learning_rate: Annotated[float | None, Parameter(alias="--lr")] = None
    """The highest rate. Each optimiser has its own default."""
    schedule: Literal["one-cycle", "exponential", "constant"] = "one-cycle"
    """How the rate changes. Exponential decay ends at a hundredth."""
    batch_size: int | None = None
    """Images in a step."""


@Parameter(name="*", group="Regularisation")
@dataclass(frozen=True, kw_only=True)
class Regularisation:
    augment: str | None = None
    """Any of crop, flip, noise and colour, as crop,flip; or none. By default, crop in longer runs."""
    l2: Annotated[float, Parameter(name="--l2")] = 0.0
    """The weight of the L2 penalty."""
    weight_decay: float | None = None
    """Decay apart from the gradient, as in AdamW. By default 0.05 with adam, else 0."""
    dropout: float = 0.0
    """The share of a dense layer's inputs that is dropped."""
    label_smoothing: float | None = None
    """The share of each label that is spread over all classes. By default 0.1, or 0 for softmax."""
    class_weights: str | None = None
    """`balanced`, or weights such as cat=2,dog=1."""
    adversarial: float = 0.0
    """Train on images attacked by PGD at this strength, such as 0.1, where pixels run from 0 to 1."""


def _read(data: str, reading: Reading | None, group: str | None = None) -> "ImageSet":
    return bateia.images.read(data, group=group, **asdict(reading or Reading()))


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
    reading: Reading | None = None,
    shape: Shape | None = None,
    optimisation: Optimisation | None = None,
    regularisation: Regularisation | None = None,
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
    folder = (output and output.out) or report_folder(data if data == "-" else str(Path(data).resolve()))
    settings: dict[str, Any] = {"epochs": epochs, "test_share": test_share, "seed": seed, "checkpoints": folder}
    for options in (shape, optimisation, regularisation):
        settings |= {name: value for name, value in asdict(options).items() if value is not None} if options else {}
    if not bateia.images.is_first_process():
        bateia.images.train(_read(data, reading, group), model, **settings)
        return
    deliver(lambda: bateia.images.findings.train(_read(data, reading, group), model, **settings), output, folder)
    bateia.images.tidy(folder)


@app.command(sort_key=1)
def predict(model: Path, /, *paths: InputFile, reading: Reading | None = None, output: Output | None = None) -> None:
    """Classify images, and flag those unlike anything that the model was trained on.

    Parameters
    ----------
    model
        The folder that `train` wrote.
    paths
        Image files, folders, zips or tables of paths.
    """
    deliver(lambda: bateia.images.findings.predict(model, *(_read(path, reading) for path in paths)), output)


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
    reading: Reading | None = None,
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
    deliver(lambda: bateia.images.findings.embed(_read(data, reading), model, **settings), output)


@app.command(sort_key=3)
def stress(
    model: Path,
    data: InputFile,
    /,
    *,
    strength: list[float] | None = None,
    limit: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    reading: Reading | None = None,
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
        How far FGSM and PGD may move a pixel, from 0 to 1. Repeat it for several.
    limit
        The most images to use. By default 1,000, or 40 with a pretrained backbone.
    steps
        The steps of PGD. By default 10, or 5 with a pretrained backbone.
    seed
        The seed of the sample and of the noise.
    """
    settings = {"strengths": strength, "limit": limit, "steps": steps, "seed": seed}
    deliver(lambda: bateia.images.findings.stress(model, _read(data, reading), **settings), output)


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
    deliver(lambda: bateia.images.findings.describe(model, **settings), output)
