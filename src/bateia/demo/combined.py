"""The demo's report."""

from bateia.core.errors import InputError
from bateia.demo import office
from bateia.report import Findings


def findings(seed: int = 0) -> Findings:
    """A report on sample data generated from `seed`. The sample files are among its attachments."""
    if seed < 0:
        raise InputError(f"--seed cannot be {seed}. Give a whole number from 0.")
    return office.findings(seed)
