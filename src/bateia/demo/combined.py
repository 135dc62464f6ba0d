"""The demo's report: one part for each area that is installed."""

import polars as pl

from bateia import images
from bateia.core.errors import require_seed
from bateia.demo import friendly, league, music, office, players, race, regression
from bateia.report import Findings, Part

_SAMPLE_SUFFIXES = (".csv", ".zip")


def findings(seed: int = 0) -> Findings:
    """A report on sample data generated from `seed`.

    The sample files stand at the top of its folder, and each area's tables and model in a folder below.
    """
    require_seed(seed)
    parts = {"network": office.findings(seed), "sports": league.findings(seed), "table": regression.findings(seed)}
    if images.is_installed():
        from bateia.demo import shapes

        parts["images"] = shapes.findings(seed)
    tables = {"demo": pl.DataFrame({"area": list(parts), "report": [part.title for part in parts.values()]})}
    attachments: dict[str, bytes] = {}
    for sample in (friendly, music, players, race):
        attachments |= sample.sample_files(seed)
    for area, part in parts.items():
        tables |= {f"{area}/{name}": frame for name, frame in part.tables.items()}
        for name, content in part.attachments.items():
            attachments[name if name.endswith(_SAMPLE_SUFFIXES) else f"{area}/{name}"] = content
    return Findings(
        title="A tour on generated data",
        sentences=[f"{part.title}. {part.sentences[0]}" for part in parts.values()],
        tables=tables,
        figures={"seed": seed},
        sections=[Part(part) for part in parts.values()],
        attachments=attachments,
    )
