"""The findings of `describe`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bateia.images import description
from bateia.report import Findings, Listing

if TYPE_CHECKING:
    from bateia.images.classifier import Classifier


def describe(model: "str | os.PathLike[str] | Classifier", **settings: Any) -> Findings:
    """List layers as `bateia.images.describe` does, and report."""
    table = description.describe(model, **settings)
    total = int(table["parameters"].sum())
    name = Path(model).name if isinstance(model, str | os.PathLike) else model.network.body.title
    return Findings(
        title=f"Layers: {name}",
        sentences=[f"{total:,} parameters, for images of {table[0, 'shape']} and {table[-1, 'shape']} classes."],
        tables={"layers": table},
        figures={"parameters": total},
        sections=[Listing("Layers", "Shapes are height × width × channels.", table)],
    )
