"""Drawings of four shapes, with faults planted for the image report to find.

A few test images are labelled wrongly, and a few others are brightened copies of training images.
"""

import io
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from bateia import images
from bateia.report import Findings

SHAPES = ("circle", "cross", "square", "triangle")
_SIDE = 20
_DRAWN_SIDE = 80
_PLANTED = 4


def drawing(shape: str, rng: np.random.Generator) -> Image.Image:
    image = Image.new("L", (_DRAWN_SIDE, _DRAWN_SIDE))
    pen, ink = ImageDraw.Draw(image), int(rng.integers(110, 200))
    x, y, radius = *(_DRAWN_SIDE / 2 + rng.uniform(-7, 7, 2)), rng.uniform(20, 31)
    if shape == "circle":
        pen.circle((x, y), 0.85 * radius, ink)
    elif shape == "cross":
        pen.line([x - radius, y, x + radius, y], ink, 12)
        pen.line([x, y - radius, x, y + radius], ink, 12)
    else:
        pen.regular_polygon((x, y, radius), 4 if shape == "square" else 3, fill=ink)
    small = np.asarray(image.rotate(rng.uniform(-20, 20)).reduce(_DRAWN_SIDE // _SIDE))
    return Image.fromarray((small + rng.normal(20, 10, small.shape)).clip(0, 235).astype(np.uint8))


def sample(seed: int, per_class: int = 200) -> bytes:
    """A zip with `train` and `test` folders, the latter a quarter of the size."""
    rng = np.random.default_rng(seed)
    files = {
        f"{side}/{shape}/{number:03}.png": drawing(shape, rng)
        for side, count in (("train", per_class), ("test", per_class // 4))
        for shape in SHAPES
        for number in range(count)
    }
    for number in range(_PLANTED):
        files[f"test/circle/mislabelled-{number}.png"] = drawing("triangle", rng)
        files[f"test/square/copy-{number}.png"] = files[f"train/square/{number:03}.png"].point(lambda grey: grey + 15)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, image in files.items():
            with archive.open(zipfile.ZipInfo(name), "w") as file:
                image.save(file, "PNG")
    return content.getvalue()


def findings(seed: int) -> Findings:
    archive = sample(seed)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "shapes.zip").write_bytes(archive)
        report = images.findings.train(Path(folder, "shapes.zip"), epochs=6, seed=seed)
    return replace(
        report,
        title="Image classifier: four drawn shapes",
        assumptions=[
            f"The images are generated. Planted among the test images: {_PLANTED} triangles labelled as circles, and "
            f"{_PLANTED} brightened copies of training images.",
            f"To make this report from the sample file: bateia images train shapes.zip --epochs 6 --seed {seed}",
            *report.assumptions,
        ],
        attachments={**report.attachments, "shapes.zip": archive},
    )
