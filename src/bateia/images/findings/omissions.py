"""What every verb says about the images that it left out."""

from dataclasses import replace

import polars as pl

from bateia.core.words import counted
from bateia.report import Findings, Listing

_NAMED = 3


def with_skipped(findings: Findings, skipped: pl.DataFrame) -> Findings:
    """The table `skipped` is written even when empty, so that an earlier run's list never stays behind."""
    findings = replace(
        findings,
        tables={**findings.tables, "skipped": skipped},
        figures={**findings.figures, "skipped_images": skipped.height},
    )
    if skipped.is_empty():
        return findings
    named = "; ".join(f"{path} ({reason})" for path, reason in skipped.head(_NAMED).iter_rows())
    rest = " With --out, the table `skipped` lists them all." if skipped.height > _NAMED else ""
    return replace(
        findings,
        sentences=[*findings.sentences, f"Skipped: {counted(skipped.height, 'image')}: {named}.{rest}"],
        sections=[*findings.sections, Listing("Skipped images", "These are in none of the figures above.", skipped)],
    )
