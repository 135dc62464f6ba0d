"""Every table that a verb reads, saved as people save it, gives the clean file's answer.

Forms are combined to keep this quick. With BATEIA_EVERY_FORM set, each is tried alone.
"""

import gzip
import io
import os
import sys
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
import pytest

from bateia import files, images
from tests.verbs import LINES, needs_images

_TABLES = {verb: words for verb, words in LINES.items() if any(word.endswith(".csv") for word in words)}
_SIDE_TABLES = {
    "sports forecast, --fixtures": "sports forecast results.csv --fixtures fixtures.csv",
    "sports features, --join": "sports features results.csv --join weather.csv",
    "images predict, paths": "images predict images paths.csv",
    "images train, paths": "images train paths.csv --model softmax --epochs 1",
}
CASES = _TABLES | {name: line.split() for name, line in _SIDE_TABLES.items()}
# Friendships have days alone, which take no offset. Beside times that have one, their zone is asked for.
CASES["network adoption"] = [*LINES["network adoption"], "--timezone", "UTC"]
# The column that has a few empty cells, and the one that is made large enough to group.
_MAY_LACK = {"AvgH", "weight_kg", "blocks", "end_x", "end_y", "Jade_2_x", "Jade_2_y", "rain"}
_LARGE = {"distance_km", "games", "rain"}
_IN_PORTUGUESE = {"source": "Origem", "target": "Destino", "Date": "Data", "HomeTeam": "Mandante", "path": "Caminho"}
_IN_PORTUGUESE |= {"AwayTeam": "Visitante", "date": "Data", "home": "Mandante", "away": "Visitante", "label": "Rótulo"}


@dataclass
class Sheet:
    """A table on its way to a file."""

    frame: pl.DataFrame
    separator: str = ","
    line_end: str = "\n"
    encoding: str = "utf-8"
    decimal: str = "."
    grouping: str = ""
    missing: str = ""
    day: str = "%Y-%m-%d"
    zone: str = ""
    above: list = field(default_factory=list)
    has_totals: bool = False
    has_gaps: bool = False
    has_header: bool = True
    repeats_header: bool = False
    trailing: str = ""
    names: str = ""
    format: str = "text"
    is_packed: bool = False
    is_piped: bool = False

    def cell(self, value):
        if isinstance(value, float):
            text = f"{value:_}".replace(".", self.decimal)
            return text.replace("_", self.grouping)
        if hasattr(value, "strftime"):
            return value.strftime(self.day + (f" %H:%M:%S{self.zone}" if hasattr(value, "hour") else ""))
        return self.missing if value is None else str(value)

    def rows(self):
        rename = {"": str, "upper": str.upper, "portuguese": lambda name: _IN_PORTUGUESE.get(name, name)}[self.names]
        header = [rename(name) if name in _IN_PORTUGUESE else name for name in self.frame.columns]
        body = [list(map(self.cell, row)) for row in self.frame.iter_rows()]
        body[2:2] = [[], [""] * len(header)] * self.has_gaps + [header] * self.repeats_header
        sums = [self.cell(round(c.sum(), 6)) if c.dtype.is_numeric() else "" for c in self.frame[:, 1:]]
        return [
            *self.above,
            *[header] * self.has_header,
            *body,
            *[["Grand total", *sums], [], ["Source: our own"]] * self.has_totals,
        ]

    def content(self):
        if self.format in ("xlsx", "parquet"):
            return files.table_bytes(self.frame, self.format)
        if self.format == "json":
            return self.frame.write_ndjson().encode()
        if self.format == "html":
            return ("<table>" + "".join("<tr><td>" + "<td>".join(row) for row in self.rows()) + "</table>").encode()
        lines = ([f'"{cell}"' if self.separator in cell else cell for cell in row] for row in self.rows())
        text = "".join(self.separator.join(cells) + self.trailing + self.line_end for cells in lines)
        return text.encode(self.encoding)


FORMS = {
    "semicolons and decimal commas": {"separator": ";", "decimal": ","},
    "thousands with points": {"separator": ";", "decimal": ",", "grouping": "."},
    "thousands with commas": {"grouping": ","},
    "tabs": {"separator": "\t"},
    "spaces": {"separator": " ", "missing": "NA"},
    "title": {"above": [["Relatório de março"], []]},
    "comments": {"above": [["# saved by hand"], ["% twice"]]},
    "empty rows": {"has_gaps": True},
    "repeated header": {"repeats_header": True},
    "trailing separators": {"separator": ";", "trailing": ";;"},
    "cp1252": {"encoding": "cp1252", "above": [["Relatório de março"], []]},
    "utf-16": {"encoding": "utf-16"},
    "crlf": {"line_end": "\r\n"},
    "cr": {"line_end": "\r"},
    "dd/mm/yy": {"day": "%d/%m/%y"},
    "month names": {"day": "%b %d, %Y"},
    "time zones": {"zone": "+00:00"},
    "portuguese": {"names": "portuguese"},
    "upper case": {"names": "upper"},
    "totals": {"has_totals": True},
    "n/a": {"missing": "n/a"},
    "error cells": {"missing": "#DIV/0!"},
    "gzip": {"is_packed": True},
    "standard input": {"is_piped": True},
    **{format: {"format": format} for format in ("xlsx", "parquet", "json", "html")},
}
_COMBINED = [
    "thousands with points, cp1252, crlf, dd/mm/yy, portuguese, totals, error cells, trailing separators, empty rows",
    "thousands with commas, comments, utf-16, cr, month names, time zones, upper case, n/a, repeated header, gzip",
]
# Verbs that share a way of reading take turns at these.
_IN_TURN = ["xlsx", "parquet, standard input", "json", "spaces", "html", "tabs, standard input"]


@pytest.fixture(scope="module")
def frames(samples, tmp_path_factory):
    """The demo's tables, with empty cells and large numbers; and the side tables that it lacks."""
    found = {path.name: pl.read_csv(path, try_parse_dates=True) for path in samples.glob("*.csv")}
    found["results.csv"] = results = found["results.csv"].tail(600)
    sides = results.select(date="Date", home="HomeTeam", away="AwayTeam")
    found["fixtures.csv"] = sides.tail(20).with_columns(pl.col("date").dt.offset_by("1y"))
    found["weather.csv"] = sides.with_columns(rain=pl.row_index() % 17 / 8)
    found["tracking.csv"] = found["tracking.csv"].gather_every(8)
    found["listens.csv"] = found["listens.csv"].head(1500)
    if images.is_installed():  # Without the extra, the demo draws no shapes.
        folder = tmp_path_factory.mktemp("images")
        with zipfile.ZipFile(samples / "shapes.zip") as shapes:
            names = [name for name in shapes.namelist() if name.startswith("train")][::6]
            paths = [{"path": shapes.extract(name, folder), "label": Path(name).parent.name} for name in names]
        found["paths.csv"] = pl.DataFrame(paths)
    return {
        name: frame.with_columns(
            (pl.col(_LARGE & {*frame.columns}) * 1000 + 0.5).round(2),
        ).with_columns(pl.when(pl.row_index() % 50 != 7).then(pl.col(_MAY_LACK & {*frame.columns})))
        for name, frame in found.items()
    }


@pytest.fixture
def answer(bateia, frames, samples, monkeypatch):
    def answer(case, forms=(), extra_row=None, options=(), **settings):
        """What the verb prints when all its tables have these forms."""
        settings |= {key: value for form in forms for key, value in FORMS[form].items()}
        area, verb, *words = CASES[case]
        tables = [word for word in words if word in frames]
        for name in tables:
            sheet = Sheet(frames[name], **settings)
            content = sheet.content() + (extra_row(sheet.frame).encode() if extra_row else b"")
            Path(name).write_bytes(gzip.compress(content, 1) if sheet.is_packed else content)
        if sheet.is_piped:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
            words[words.index(name)] = "-"
        words = [samples / word if word not in tables and (samples / word).exists() else word for word in words]
        return bateia(area, verb, *words, *options)

    return answer


def printed(outcome):
    assert outcome.status == 0, outcome.err
    # A zone shows in the times that are printed, and a file's name in what is exported.
    return outcome.out.replace("+0000", "").replace("+00:00", "").replace("stdin", "meetings")


def unsure(frame):
    """A row that may be totals or data."""
    return ",".join(["Total", *(str(c.max()) if c.dtype.is_numeric() else "-" for c in frame[:, 1:])])


def cases():
    return [pytest.param(case, marks=[needs_images] * case.startswith("images")) for case in CASES]


@pytest.mark.parametrize("case", cases())
def test_each_form_gives_the_clean_answer(answer, case):
    clean = printed(answer(case))
    assert clean.count("\n") > 1
    turn = _IN_TURN[list(CASES).index(case) % len(_IN_TURN)]
    tried = FORMS if os.environ.get("BATEIA_EVERY_FORM") else [*_COMBINED, turn]
    outcomes = {forms: answer(case, forms.split(", ")) for forms in tried}
    faults = {forms: done.err[-300:] for forms, done in outcomes.items() if done.status or printed(done) != clean}
    assert not faults
    asked = answer(case, extra_row=unsure)
    assert "--totals drop" in asked.err or printed(asked) == clean
    assert printed(answer(case, extra_row=unsure, options=["--totals", "drop"])) == clean


@pytest.mark.parametrize("case", ["network reach", "network windows"])
def test_edges_need_no_header(answer, case):
    assert printed(answer(case, has_header=False)) == printed(answer(case))
