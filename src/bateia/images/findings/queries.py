"""The findings of `predict`, `embed` and `describe`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bateia.core.words import counted, listed, percent
from bateia.images import description, embedding, prediction
from bateia.images.classifier import Classifier
from bateia.images.findings.omissions import with_skipped
from bateia.images.findings.pictures import COLUMNS, sheet
from bateia.images.formats.reading import Data
from bateia.report import Chart, Findings, Listing, Picture, Section

_PLOTTED = 3000
_MOST_COLOURS = 11


def predict(model: str | os.PathLike[str] | Classifier, *data: Data) -> Findings:
    """Classify as `bateia.images.predict` does, and report."""
    result = prediction.predict(model, *data)
    table, pixels = result.table, result.pixels
    counts = table.group_by("label").len("images").sort("images", "label", descending=[True, False])
    commonest = [f"{count:,} as {label}" for label, count in counts.head(5).iter_rows()]
    flagged = int(table["unfamiliar"].sum())
    shown = table.with_columns(result.novelty, path=pixels.images.index["path"].gather(pixels.readable))
    sentences = [
        f"Classified {counted(table.height, 'image')}: {listed(commonest + ['others'] * (counts.height > 5))}."
    ]
    sections: list[Section] = [Listing("Predictions", "Novelty above 1 is unfamiliar.", shown)]
    if flagged:
        sentences.append(
            f"Unfamiliar: {counted(flagged, 'image')} unlike those of training, whose labels deserve no trust. "
            "About 1% of ordinary images are flagged too."
        )
        strangest = np.argsort(-result.novelty.to_numpy(), kind="stable")[: min(flagged, 2 * COLUMNS)]
        numbers = [str(number + 1) for number in range(len(strangest))]
        picture = sheet(list(pixels.values[pixels.readable[strangest]]), numbers)
        sections[:0] = [
            Picture("Most unfamiliar images", "As the model saw them.", picture),
            Listing("Their files", "In the order of the pictures.", shown[strangest].with_row_index("picture", 1)),
        ]
    findings = Findings(
        title=f"Predictions: {pixels.images.name}",
        sentences=sentences,
        tables={"predictions": table},
        figures={"images": table.height, "unfamiliar_images": flagged},
        highlights={"Images": f"{table.height:,}", "Unfamiliar": f"{flagged:,}"},
        sections=sections,
        assumptions=pixels.images.notes,
    )
    return with_skipped(findings, result.skipped)


def embed(data: Data, model: str | os.PathLike[str] | Classifier | None = None, **settings: Any) -> Findings:
    """Compute features as `bateia.images.embed` does, and report."""
    result = embedding.embed(data, model, **settings)
    table, images = result.table, result.pixels.images
    width = table.select(pl.selectors.numeric()).width
    unit = "code" if result.codebook is not None else "number"
    sentences = [f"Features: {counted(table.height, 'image')} as {counted(width, unit)} each, from {result.model}."]
    tables = {"features": table}
    if result.components is not None and result.pca_kept is not None:
        sentences.append(f"PCA keeps {percent(result.pca_kept)} of the variance.")
        tables["components"] = result.components
    if result.codebook is not None and result.pq_kept is not None:
        sentences.append(f"Product quantisation keeps {percent(result.pq_kept)} of the variance that it was given.")
        tables["codebook"] = result.codebook
    findings = Findings(
        title=f"Image features: {images.name}",
        sentences=sentences,
        tables=tables,
        figures={"images": table.height, "columns": width, "pca_kept": result.pca_kept, "pq_kept": result.pq_kept},
        sections=[_map(table)] if "pc2" in table.columns else [],
        assumptions=[*images.notes, f"Images were brought to {result.pixels.frame}."],
    )
    return with_skipped(findings, result.pixels.skipped())


def describe(model: str | os.PathLike[str] | Classifier, **settings: Any) -> Findings:
    """List layers as `bateia.images.describe` does, and report."""
    table = description.describe(model, **settings)
    total = int(table["parameters"].sum())
    name = model.network.body.title if isinstance(model, Classifier) else Path(model).name
    return Findings(
        title=f"Layers: {name}",
        sentences=[f"{total:,} parameters, for images of {table[0, 'shape']} and {table[-1, 'shape']} classes."],
        tables={"layers": table},
        figures={"parameters": total},
        sections=[Listing("Layers", "Shapes are height × width × channels.", table)],
    )


def _map(table: pl.DataFrame) -> Chart:
    points = table.gather_every(-(-table.height // _PLOTTED))
    is_coloured = "label" in table.columns and table["label"].n_unique() <= _MOST_COLOURS
    points = points.with_columns(label=pl.col("label").fill_null("no label") if is_coloured else pl.lit("images"))
    traces = [
        {"x": part["pc1"], "y": part["pc2"], "name": part[0, "label"], "mode": "markers", "marker": {"size": 5}}
        for part in points.sort("label").partition_by("label")
    ]
    layout = {"xaxis": {"title": {"text": "pc1"}}, "yaxis": {"title": {"text": "pc2"}}}
    return Chart("The first two components", f"{counted(points.height, 'image')}.", traces, layout, height=480)
