"""A layer's features for each image, whole or compressed."""

import os
import warnings
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch

from bateia.core import progress
from bateia.core.errors import InputError, quoted, require_choice
from bateia.images import hardware
from bateia.images.assembly import assemble
from bateia.images.backbones import DEFAULT_BACKBONE
from bateia.images.classifier import Classifier
from bateia.images.dataset import ImageSet, Pixels
from bateia.images.formats.reading import Data, read
from bateia.images.formats.saved import load
from bateia.images.frames import Frame
from bateia.images.network import Network
from bateia.images.notation import is_pretrained, is_saved_model
from bateia.images.recipe import Recipe, require_range
from bateia.images.storage import Array, allocate, batches, spread

_FITTED_ROWS = 20_000
_MOST_EXACT_WIDTH = 2048
_CODES = 256


@dataclass(frozen=True)
class Embedding:
    """`table` has a row per readable image: `path`, any `label` and `split`, then `f1`…, `pc1`… or `code1`….

    `components` holds PCA's mean and axes, and `codebook` the centroid of each code of each part. Each `…_kept` is
    the share of the variance that survived that step.
    """

    table: pl.DataFrame
    model: str
    pixels: Pixels
    components: pl.DataFrame | None = None
    codebook: pl.DataFrame | None = None
    pca_kept: float | None = None
    pq_kept: float | None = None


def embed(
    data: Data,
    model: str | os.PathLike[str] | Classifier | None = None,
    *,
    layer: str = "features",
    size: int | str | None = None,
    pca: int | None = None,
    pq: int | None = None,
    seed: int = 0,
) -> Embedding:
    """The features that a trained classifier or a pretrained backbone finds in images, labelled or not.

    Parameters
    ----------
    layer
        A layer that `describe` lists, or `features` for the input of the last. Maps are averaged over their area.
    pca
        Keep this many principal components.
    pq
        Product quantisation (Jégou, Douze and Schmid, 2011): cut each vector into this many parts, of a byte each.
    """
    require_range(seed, 0, 2**32 - 1, "--seed")
    images = read(data)
    network, frame = _extractor(model or DEFAULT_BACKBONE, images, size)
    require_choice(layer, [*network.body.layers(), "features"], "--layer")

    def of_pixels(values: Array) -> Array:
        inputs = network.normalisation(hardware.as_input(values, network.device))
        chosen = (output for name, output in network.body.outputs(inputs) if name == layer)
        vectors = network.body(inputs) if layer == "features" else next(chosen)
        return np.asarray(network.body.pooled(vectors).detach().cpu())

    width = of_pixels(np.zeros((1, *frame.shape), np.uint8)).shape[1]
    pixels = images.pixels(frame)
    rows, batch_size = pixels.readable, network.body.batch_size
    require_range(pca, 1, min(width, len(rows) - 1, _FITTED_ROWS), "--pca")
    require_range(pq, 1, pca or width, "--pq")
    vectors = allocate((len(rows), width), np.float32)
    computed = hardware.map_batches(lambda batch: of_pixels(pixels.values[batch]), rows, batch_size, "Embedding")
    for part, places in zip(computed, batches(np.arange(len(rows)), batch_size), strict=True):
        vectors[places] = part

    components = codebook = pca_kept = pq_kept = None
    if pca:
        vectors, components, pca_kept = _principal_components(vectors, pca, seed)
    if pq:
        vectors, codebook, pq_kept = _quantised(vectors, pq, seed)
    index = images.index[rows]
    known = index.select(pl.col("given").alias("path"), *(name for name in ("label", "split") if index[name].count()))
    table = known.hstack(_numbered(vectors, "code" if pq else "pc" if pca else "f"))
    return Embedding(table, network.body.title, pixels, components, codebook, pca_kept, pq_kept)


def _extractor(
    model: str | os.PathLike[str] | Classifier, images: ImageSet, size: int | str | None
) -> tuple[Network, Frame]:
    if isinstance(model, Classifier) or is_saved_model(os.fspath(model)):
        if size is not None:
            raise InputError("A trained classifier keeps the size at which it was trained. Leave --size out.")
        classifier = load(model)
        return classifier.network.streamlined(), classifier.frame
    if not is_pretrained(os.fspath(model)):
        raise InputError(
            f"{quoted(model)} has learned nothing yet. Give --model the folder of a trained classifier, or a hub name."
        )
    network, frame = assemble(Recipe(model=os.fspath(model), size=size), images.usual_form(), 2)
    return network.to(hardware.device()), frame


def _numbered(values: Array, prefix: str) -> pl.DataFrame:
    return pl.DataFrame(values, schema=[f"{prefix}{n}" for n in range(1, values.shape[1] + 1)], orient="row")


def _principal_components(vectors: Array, count: int, seed: int) -> tuple[Array, pl.DataFrame, float]:
    """By PyTorch, which is loaded already: scikit-learn takes longer to import than this does to run."""
    progress.update("Finding principal components")
    sample = torch.from_numpy(spread(vectors, _FITTED_ROWS))
    mean = sample.mean(0)
    centred = sample - mean
    if centred.shape[1] <= _MOST_EXACT_WIDTH:
        axes = torch.linalg.eigh((centred.T @ centred).double())[1].flip(1)[:, :count].float()
    else:
        with hardware.seeded(seed):
            axes = torch.svd_lowrank(centred, min(2 * count + 10, *centred.shape), niter=6)[2][:, :count]
    axes = axes * axes.gather(0, axes.abs().argmax(0, keepdim=True)).sign()  # The largest loading is positive.
    names = pl.DataFrame({"component": ["mean", *(f"pc{n}" for n in range(1, count + 1))]})
    components = names.hstack(_numbered(torch.vstack([mean, axes.T]).numpy(), "f"))
    scores = torch.cat([(torch.from_numpy(part) - mean) @ axes for part in batches(vectors, _FITTED_ROWS)]).numpy()
    total = float(centred.square().sum())
    return scores, components, min(1, float((centred @ axes).square().sum()) / total) if total else 1.0


def _quantised(vectors: Array, parts: int, seed: int) -> tuple[Array, pl.DataFrame, float]:
    from sklearn.cluster import KMeans, kmeans_plusplus
    from sklearn.exceptions import ConvergenceWarning

    codes, books, lost = np.zeros((len(vectors), parts), np.uint8), [], 0.0
    sample = spread(vectors, _FITTED_ROWS)
    for part, columns in enumerate(np.array_split(np.arange(vectors.shape[1]), parts)):
        progress.update("Quantising", part, parts)
        # Seeding from all the rows would take three times as long as the fitting, for a thousandth of the variance.
        seeding = spread(sample, 10 * _CODES)[:, columns].astype(float)
        first = kmeans_plusplus(seeding, min(_CODES, len(sample)), random_state=seed)[0]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Fewer distinct rows than codes.
            fitted = KMeans(len(first), init=first, max_iter=25).fit(sample[:, columns])
        codes[:, part] = fitted.predict(vectors[:, columns])
        lost += fitted.inertia_
        names = pl.DataFrame({"part": part + 1, "code": range(fitted.n_clusters)})
        books.append(names.hstack(_numbered(fitted.cluster_centers_, "value")))
    total = float(sample.var(0).sum()) * len(sample)
    return codes, pl.concat(books, how="diagonal"), 1 - lost / total if total else 1.0
