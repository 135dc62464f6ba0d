"""The options that verbs share, and the delivery of their findings."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from bateia import files, report
from bateia.core import progress

if TYPE_CHECKING:
    from bateia.report import Findings

InputFile = Annotated[str, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    out: Path | None = None
    """A folder for report.html, summary.json and every table."""
    format: Literal["csv", "parquet", "xlsx"] = "csv"
    """The format of the tables in that folder."""


@Parameter(name="*", group="File layout")
@dataclass(frozen=True, kw_only=True)
class FileLayout:
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether the first row names the columns."""
    separator: str | None = None
    """The character between cells, or tab or space."""
    sheet: str | None = None
    """The sheet of a workbook, or the table of a web page, by name or position."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where values such as 1,234 leave it open."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year, where values such as 01/02/24 leave it open."""
    totals: Literal["keep", "drop"] | None = None
    """Whether rows such as Total and Average are data, where their numbers leave it open."""


def deliver(analyse: Callable[[], "Findings"], output: Output | None, default_folder: Path | None = None) -> None:
    """Run an analysis with progress showing, then write its folder and print it."""
    output = output or Output()
    folder = output.out or default_folder
    with progress.shown():
        findings = analyse()
        progress.update("Writing the report")
        page = findings.save(folder, output.format) if folder else None
    report.print_findings(findings)
    if page:
        print(f"\nReport: {page}", file=sys.stderr)


def say_where_the_model_is(area: str, output: Output | None, default_folder: Path | None = None) -> None:
    if folder := (output and output.out) or default_folder:
        print(f"Model, for `bateia {area} predict`: {folder}", file=sys.stderr)
    else:
        print("\nAdd --out FOLDER to save the report and the model.", file=sys.stderr)


def report_folder(file: str) -> Path:
    """Where a `report` verb writes when no folder is given."""
    return Path(f"{stem_of(file)}-report")


def stem_of(file: str) -> str:
    """What results are named after: `calls` for `data/calls.csv.gz`."""
    return "stdin" if file == "-" else Path(Path(files.display_name(file)).name.removesuffix(".gz")).stem
