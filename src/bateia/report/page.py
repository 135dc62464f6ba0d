"""Findings as one offline HTML page."""

import base64
import html
import math
import re
from collections.abc import Mapping
from datetime import date, datetime
from importlib import resources
from typing import Any

import jinja2
import numpy as np
import polars as pl

from bateia.report.cells import shown_column
from bateia.report.findings import Chart, Findings, Listing, Part, Section
from bateia.report.theme import PALETTE

_LISTED_ROWS = 2000


def render_page(findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bateia.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    # Only Plotly's script is needed; its Python objects would add half a second to every report.
    script = resources.files("plotly") / "package_data/plotly.min.js"
    plotly = script.read_text("utf-8") if _has_charts(findings) else ""
    return environment.get_template("page.html").render(page=_body(findings), plotly=plotly)


def figure_of(chart: Chart) -> dict[str, Any]:
    """The chart as Plotly's JSON."""
    layout = {"colorway": PALETTE, **chart.layout}
    return dict(_plain({"data": chart.traces, "layout": layout, "frames": chart.frames}))


def _has_charts(findings: Findings) -> bool:
    return any(isinstance(s, Chart) or (isinstance(s, Part) and _has_charts(s.findings)) for s in findings.sections)


def _body(findings: Findings) -> dict[str, Any]:
    return {
        "title": findings.title,
        "highlights": findings.highlights,
        "sentences": list(map(_with_lead, findings.sentences)),
        "sections": list(map(_prepared, findings.sections)),
        "assumptions": findings.assumptions,
    }


def _with_lead(sentence: str) -> tuple[str, str]:
    """A sentence's topic, such as 'Bridges:', if it opens with one, and the rest."""
    lead = re.match(r"[^\d.:(]{1,40}:(?= )", sentence)
    return (lead[0], sentence[lead.end() :]) if lead else ("", sentence)


def _prepared(section: Section) -> dict[str, Any]:
    if isinstance(section, Part):
        return _body(section.findings) | {"kind": "part"}
    common = {"title": section.title, "note": section.note}
    if isinstance(section, Chart):
        return common | {"kind": "chart", "figure": figure_of(section), "height": section.height}
    if isinstance(section, Listing):
        head = section.frame.head(_LISTED_ROWS)
        # A cell sorts by its rank in the column, so the page need not parse what it shows.
        columns = [list(zip(shown_column(c), c.rank("dense").fill_null(0), strict=True)) for c in head]
        return common | {
            "kind": "listing",
            "headers": [(column.name.replace("_", " "), column.dtype.is_numeric()) for column in head],
            "rows": list(zip(*columns, strict=True)),
            "total": section.frame.height,
        }
    return common | {"kind": "picture", "png": base64.b64encode(section.png).decode()}


def _plain(value: Any) -> Any:
    """JSON's own types, with text escaped: Plotly reads tags such as <a> in any label."""
    if isinstance(value, str):
        return html.escape(value, quote=False)
    if isinstance(value, Mapping):
        return {key: item if key == "hovertemplate" else _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return np.ma.masked_invalid(value).tolist()
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple | range | pl.Series):
        return [_plain(item) for item in value]
    if isinstance(value, date):
        # Plotly has no time zones, so it is given the time on the wall.
        return (value.replace(tzinfo=None) if isinstance(value, datetime) else value).isoformat()
    return None if isinstance(value, float) and not math.isfinite(value) else value
