"""The one kind of result that is shown to people."""

import html
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import polars as pl

from bateia import files

_SUMMARY_VERSION = 1


@dataclass(frozen=True)
class Chart:
    """A Plotly figure as plain data. Every string in it is shown as text, except a `hovertemplate`."""

    title: str
    note: str
    traces: Sequence[Mapping[str, Any]]
    layout: Mapping[str, Any] = field(default_factory=dict)
    frames: Sequence[Mapping[str, Any]] = ()
    height: int = 340


@dataclass(frozen=True)
class Listing:
    """A sortable table on the page."""

    title: str
    note: str
    frame: pl.DataFrame


@dataclass(frozen=True)
class Picture:
    title: str
    note: str
    png: bytes


@dataclass(frozen=True)
class Part:
    """A whole analysis within a longer page."""

    findings: "Findings"


Section = Chart | Listing | Picture | Part


@dataclass(frozen=True, repr=False)
class Findings:
    """What an analysis found. In a notebook it shows as its report; `print` gives the terminal form.

    Attributes
    ----------
    title
        What was analysed.
    sentences
        The findings in plain words, most important first.
    tables
        Complete results by file name. The first is the main table.
    figures
        Named numbers, which stand at the top level of `summary.json`.
    highlights
        A few labelled values, already worded, for the top of the page.
    sections
        The charts, listings and pictures of the page, in order.
    assumptions
        What was assumed about the input, and what was left out of it.
    attachments
        Further files of the folder by name, such as those of a fitted model.
    """

    title: str
    sentences: Sequence[str]
    tables: Mapping[str, pl.DataFrame]
    figures: Mapping[str, float | int | str | bool | None] = field(default_factory=dict)
    highlights: Mapping[str, str] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    assumptions: Sequence[str] = ()
    attachments: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def table(self) -> pl.DataFrame:
        """The main table."""
        return next(iter(self.tables.values()))

    def html(self) -> str:
        """The report as one page that needs no network."""
        from bateia.report.page import render_page

        return render_page(self)

    def save(self, folder: str | os.PathLike[str], format: Literal["csv", "parquet", "xlsx"] = "csv") -> Path:
        """Write `report.html`, `summary.json`, every table and the attachments. Returns the report's path."""
        tables = {f"{name}.{format}": files.table_bytes(frame, format) for name, frame in self.tables.items()}
        summary = {
            "format_version": _SUMMARY_VERSION,
            "title": self.title,
            **self.figures,
            "findings": list(self.sentences),
            "assumptions": list(self.assumptions),
            "tables": list(tables),
        }
        summary_text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
        pages = {
            "summary.json": summary_text.encode(errors="replace"),
            "report.html": self.html().encode(errors="replace"),
        }
        files.write_folder(Path(folder), {**tables, **self.attachments, **pages})
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        from bateia.report.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts allow-downloads" title="{html.escape(self.title)}" '
            f'style="width:100%;height:760px;border:0" srcdoc="{html.escape(self.html())}"></iframe>'
        )
