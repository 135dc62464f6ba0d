import base64
import html
import json
import sys

import polars as pl
import pytest

from bateia.report import Findings, Listing, Part, Picture, print_findings

TABLE = pl.DataFrame({"name": ["[bold]a\x1b[31m", *(f"n{i}" for i in range(99))], "value": [1 / 3] * 100})
FINDINGS = Findings(
    title="A <title>",
    sentences=["Topic: it was <b>found</b>."],
    tables={"main": TABLE, "other": TABLE.head(1)},
    figures={"score": 0.5},
    sections=[Listing("Values", "", TABLE), Picture("A picture", "", b"\x89PNG")],
    assumptions=["Much was assumed."],
    attachments={"model/weights.json": b"[]"},
)


def test_piped_output_is_complete_csv(capsys):
    print_findings(FINDINGS)
    out, err = capsys.readouterr()
    assert pl.read_csv(out.encode()).equals(TABLE)
    assert "it was <b>found</b>" in err
    assert "Much was assumed" in err


def test_a_terminal_gets_a_short_table_without_control_codes(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_findings(FINDINGS)
    out = capsys.readouterr().out
    assert r"[bold]a\x1b[31m" in out
    assert "0.3333\n" in out
    assert "25 of 100 rows" in out


@pytest.mark.parametrize("file_format", ["csv", "parquet", "xlsx"])
def test_folder(tmp_path, file_format):
    page = FINDINGS.save(tmp_path / "new", file_format).read_text("utf-8")
    summary = json.loads((tmp_path / "new/summary.json").read_text("utf-8"))
    assert (summary["format_version"], summary["score"]) == (1, 0.5)
    assert summary["tables"] == [f"main.{file_format}", f"other.{file_format}"]
    read = {"csv": pl.read_csv, "parquet": pl.read_parquet, "xlsx": pl.read_excel}[file_format]
    assert read(tmp_path / "new" / summary["tables"][0])[1:].equals(TABLE[1:])
    assert (tmp_path / "new/model/weights.json").read_bytes() == b"[]"
    assert "<strong>Topic:</strong> it was &lt;b&gt;found" in page
    assert base64.b64encode(b"\x89PNG").decode() in page


def test_a_wide_table_shows_the_columns_that_fit(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    wide = pl.DataFrame({f"column_{n}": [n] for n in range(9)})
    *_, header, _, _, footer = repr(Findings("", [], {"main": wide})).splitlines()
    assert header.split() == [f"column_{n}" for n in range(4)]
    assert footer.startswith("4 of 9 columns")


def test_parts_keep_their_own_words_and_are_linked():
    page = Findings("Whole", [], {"main": TABLE}, sections=[Part(FINDINGS)]).html()
    assert '<a href="#part-1">A &lt;title&gt;</a>' in page
    assert page.index('id="part-1"') < page.index("Much was assumed")


def test_notebook_forms():
    assert html.unescape(FINDINGS._repr_html_().split('srcdoc="')[1].split('"')[0]) == FINDINGS.html()
    assert "it was <b>found</b>" in repr(FINDINGS)
