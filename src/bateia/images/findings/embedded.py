"""The findings of `embed`."""

import os
from typing import Any

import polars as pl

from bateia.core.words import counted, percent
from bateia.images import embedding
from bateia.images.classifier import Classifier
from bateia.images.findings.omissions import with_skipped
from bateia.images.formats.reading import Data
from bateia.report import Chart, Findings

_PLOTTED = 3000
_MOST_COLOURS = 11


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
