"""The findings of `predict`."""

import os

import numpy as np

from bateia.core.words import counted, listed
from bateia.images import prediction
from bateia.images.classifier import Classifier
from bateia.images.findings.omissions import with_skipped
from bateia.images.findings.pictures import COLUMNS, sheet
from bateia.images.formats.reading import Data
from bateia.report import Findings, Listing, Picture, Section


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
