import io
import os
from datetime import datetime
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from bateia import InputError, files

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "{=1}", "http://example.org"]


def visible(folder):
    return {
        path.name: path.read_bytes() for path in folder.iterdir() if path.name not in (".bateia.json", ".bateia.lock")
    }


def test_csv_defuses_formulas_and_nothing_else():
    frame = pl.DataFrame({"=name": [*FORMULAS[:4], "@ann", "+5511", "-3", "007"], "x": [-0.1 - 0.2] * 8})
    header, *rows = [line.split(",") for line in files.csv_bytes(frame).decode().splitlines()]
    assert header == ["'=name", "x"]
    assert [name for name, _ in rows] == ["'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "@ann", "+5511", "-3", "007"]
    assert float(rows[0][1]) == -0.1 - 0.2


def test_xlsx_keeps_text_as_text_and_loses_no_digit():
    when = pl.lit(datetime(2024, 1, 2)).dt.replace_time_zone("Asia/Tokyo")
    frame = pl.DataFrame({"=name": FORMULAS}).with_columns(long=2**60 + 1, x=0.5, when=when)
    sheet = openpyxl.load_workbook(io.BytesIO(files.table_bytes(frame, "xlsx"))).active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (text, "s", None) for text in ["=name", *FORMULAS]
    ]
    assert [cell.value for cell in sheet[2]][1:] == [str(2**60 + 1), 0.5, "2024-01-02 00:00:00+09:00"]


def test_own_files_are_replaced_and_others_kept(tmp_path):
    (tmp_path / "mine.txt").write_bytes(b"mine")
    files.write_folder(tmp_path, {"a": b"1", "b": b"1"})
    files.write_folder(tmp_path, {"a": b"2"})
    files.write_folder(tmp_path, {"b": b"3"})
    assert visible(tmp_path) == {"mine.txt": b"mine", "a": b"2", "b": b"3"}


@pytest.mark.parametrize(("name", "reason"), [("b", "changed after"), ("c", "not written by Bateia")])
def test_a_users_file_stops_the_whole_write(tmp_path, name, reason):
    files.write_folder(tmp_path, {"a": b"1", "b": b"1"})
    (tmp_path / name).write_bytes(b"mine")
    before = visible(tmp_path)
    with pytest.raises(InputError, match=reason):
        files.write_folder(tmp_path, dict.fromkeys("abc", b"2"))
    assert visible(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_files(tmp_path, monkeypatch):
    files.write_folder(tmp_path, {"a": b"1", "b": b"1"})
    outcomes = iter([None])

    def fsync(_):
        if next(outcomes, "full"):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="No space left"):
        files.write_folder(tmp_path, {"a": b"2", "b": b"2"})
    assert visible(tmp_path) == {"a": b"1", "b": b"1"}


def test_a_write_cut_short_can_be_run_again(tmp_path, monkeypatch):
    files.write_folder(tmp_path, {"a": b"1", "b": b"1"})
    replace = Path.replace

    def interrupted(path, target):
        if target.name == "b":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        with pytest.raises(KeyboardInterrupt):
            files.write_folder(tmp_path, {"a": b"2", "b": b"2"})
    assert visible(tmp_path) == {"a": b"1", "b": b"1"}
    files.write_folder(tmp_path, {"a": b"3", "b": b"3"})
    assert visible(tmp_path) == {"a": b"3", "b": b"3"}


def test_a_folder_of_format_1_is_recognised(tmp_path):
    digest = "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"
    (tmp_path / ".bateia.json").write_text(f'{{"format_version": 1, "sha256": {{"a": ["{digest}"]}}}}')
    (tmp_path / "a").write_bytes(b"1")
    files.write_folder(tmp_path, {"a": b"2"})
    assert visible(tmp_path) == {"a": b"2"}
