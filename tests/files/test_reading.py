import gzip
import io
import os
import random
import sys
from datetime import datetime, time

import openpyxl
import pandas as pd
import polars as pl
import pytest

from bateia import InputError, files
from bateia.files import delimited, opening

CLEAN = "city,code,size\nSão Paulo,007,12\nPorto,7,3\nÉvora,x1,40\n"
ROWS = [("São Paulo", "007", "12"), ("Porto", "7", "3"), ("Évora", "x1", "40")]
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace("São Paulo", '"São Paulo"').replace(",", "   "),
    "space after separator": CLEAN.replace("São Paulo,007", 'São Paulo,"007"').replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separators": CLEAN.replace("\n", ",,,\n"),
    "title": "Cities of 2024\n\n" + CLEAN,
    "padded title": "Cities,,\nExported,2024-01-31,\n,,\n" + CLEAN,
    "comments": "# made by hand, twice, in haste\n% 3 rows\n" + CLEAN.replace("Porto", "# north\nPorto"),
    "many comments": "# remark\n" * 500 + CLEAN,
    "commented header": "# " + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("Porto", "\n,,\n  \nPorto") + "\n\n",
    "totals": CLEAN + "Total,,55\n",
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "json lines": pl.read_csv(CLEAN.encode()).write_ndjson(),
}


@pytest.mark.parametrize("form", SAVED)
def test_ordinary_forms_read_alike(save, form):
    frame = files.read_table(save(SAVED[form])).frame
    assert (frame.columns, frame.rows()) == (["city", "code", "size"], ROWS)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("size", [400, 402, 1000])
def test_blocks_join_to_the_whole_wherever_they_are_cut(save, monkeypatch, encoding, size):
    # The accents begin after the first block, and some cells hold line ends.
    rows = [(f"n{i}" if i < 150 else f"ção\n{i}" if i % 7 else "é€é", str(i)) for i in range(400)]
    text = pl.DataFrame(rows, schema=["name", "number"], orient="row").write_csv(line_terminator="\r\n")
    monkeypatch.setattr(opening, "BLOCK_BYTES", size)
    blocks = list(files.read_blocks(save(text.encode(encoding))))
    assert len(blocks) >= 3
    assert pl.concat(block.frame for block in blocks).rows() == rows
    assert blocks[-1].lines[-1] == text.count("\n")


def test_a_stream_is_read_only_as_far_as_it_is_asked(monkeypatch):
    source = io.BytesIO(b"1 2 3\n" * 100_000)
    monkeypatch.setattr(opening, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(source, 8192)))
    assert next(files.read_blocks("-")).frame.row(0) == ("1", "2", "3")
    assert source.tell() < 20_000


@pytest.mark.parametrize(
    ("text", "columns", "first"),
    [
        ("1 2 10\n2 3 11\n", ["1", "2", "3"], ("1", "2", "10")),
        ("4\n1 2 10\n2 3 11\n", ["1", "2", "3"], ("1", "2", "10")),
        ("% asym positive\n% 2 3 3\n1 2 1 10\n2 3 1 11\n", ["1", "2", "3", "4"], ("1", "2", "1", "10")),
        ("ann,2,10\n2,3,11\n3,4,12\n", ["1", "2", "3"], ("ann", "2", "10")),
        ("ann,bob,soon\nbob,cy,11\n", ["ann", "bob", "soon"], ("bob", "cy", "11")),
        ("#py,#go,10\n#go,#c,11\n", ["1", "2", "3"], ("#py", "#go", "10")),
        ("#,name,pts\n1,ann,10\n", ["#", "name", "pts"], ("1", "ann", "10")),
        (",x,x\n0,1,2\n", ["1", "x", "x_3"], ("0", "1", "2")),
        ("land,2019,2020,2021\nPeru,1,2,3\n", ["land", "2019", "2020", "2021"], ("Peru", "1", "2", "3")),
        ("a;b\n1,5;2,5\n3,5;4\n", ["a", "b"], ("1,5", "2,5")),
        ("full name\nAnn Lee\nBo\nCy\nDee\n", ["full name"], ("Ann Lee",)),
        ('a,b\n5" nail,1\n6" nail,2\n', ["a", "b"], ('5" nail', "1")),
        ('"long\nname",b\n1,2\n', ["long name", "b"], ("1", "2")),
        (",name\n0,ann\n1,bob\n", ["1", "name"], ("0", "ann")),
        ("team,Goals per 90\nA,1\n", ["team", "Goals per 90"], ("A", "1")),
        ("a,b,tags\n1,2,x|y\n3,4,x|z\n", ["a", "b", "tags"], ("1", "2", "x|y")),
        ("Group,Group,Size\ncity,code,size\nx,1,2\n", ["city", "code", "size"], ("x", "1", "2")),
        ("ann,,x\nname,role,ward\nbob,y,z\n", ["ann", "2", "x"], ("name", "role", "ward")),
        ("a,b\n1\u00a0234,−２\n", ["a", "b"], ("1\u00a0234", "−２")),
        ("a,b,c\n1,2\n3,4,5\n", ["a", "b", "c"], ("1", "2", None)),
    ],
)
def test_layout(save, text, columns, first):
    frame = files.read_table(save(text)).frame
    assert (frame.columns, frame.row(0)) == (columns, first)


def test_header_option_overrides_the_probe(save):
    assert files.read_table(save("a,b\nc,d\n"), header=False).frame.height == 2
    assert files.read_table(save("1,2\n3,4\n"), header=True).frame.rows() == [("3", "4")]


def test_what_is_left_out_is_counted(save):
    table = files.read_table(save("Title\na,b\n1,2\n\n# remark\n3,4\n\nTotal,6\n"))
    notes = " ".join(table.origin.notes)
    assert table.lines.to_list() == [3, 6]
    assert all(part in notes for part in ("1 line above", "1 comment line", "2 empty rows", "totals in line 8"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows of data"),
        ("a,b\n", "has no rows of data"),
        ("% only a remark\n", "has no rows of data"),
        ("a,b\n" + "1,2\n" * 300 + "1,2,3\n", "line 302: 3 cells where the table has 2"),
        ("a,b\n1,2\n3,4\n5,6\n7,8,9\n", "line 5: 3 cells where the table has 2"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3: a quoted cell is not closed"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or incomplete gzip"),
        (bytes(range(256)) * 3 + b"\x81", "is not text"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"PAR1 and no more", "damaged Parquet"),
        ('{"a": 1}\n{"a": \n', "not JSON Lines"),
        ("<?xml version='1.0'?><a/>", "is XML, not a table"),
    ],
)
def test_bad_files_are_named_with_the_cause(save, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        files.read_table(save(content))


def test_missing_file_and_limits(save, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        files.read_table(tmp_path / "absent")
    with pytest.raises(InputError, match="over 2 rows"):
        files.read_table(save(CLEAN), max_rows=2)
    monkeypatch.setattr(opening, "MAX_LINE_CHARACTERS", 50)
    with pytest.raises(InputError, match="line of over 50"):
        files.read_table(save("x" * 100))


def test_workbook_keeps_every_digit(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")
    for row in (["A title"], [], ["id", "x", "when", "hour"]):
        sheet.append(row)
    sheet.append(["007", 1289241911.72836, datetime(2024, 1, 2, 3, 4), time(3, 4)])
    sheet.append([8, 1e-12, datetime(2024, 1, 3), time(5, 6)])
    book.save(tmp_path / "book.xlsx")
    table = files.read_table(tmp_path / "book.xlsx")
    assert table.frame.row(0) == ("007", "1289241911.72836", "2024-01-02 03:04:00", "03:04:00")
    assert (table.text("id")[1], files.numbers(table, "x")[1], table.lines.to_list()) == ("8", 1e-12, [4, 5])
    with pytest.raises(InputError, match="no sheet 'Other'"):
        files.read_table(tmp_path / "book.xlsx", sheet="Other")


def test_parquet_and_frames_keep_their_types(tmp_path):
    frame = pl.DataFrame({"id": ["a", None], "n": [2**60 + 1, None], "t": [datetime(2024, 1, 2)] * 2})
    frame = frame.with_columns(pl.col("t").dt.replace_time_zone("Europe/Lisbon"))
    frame.write_parquet(tmp_path / "t[1].parquet")
    times = pd.to_datetime(["2024-01-02"] * 2).as_unit("us").tz_localize("Europe/Lisbon")
    in_pandas = pd.DataFrame({"id": ["a", None], "n": pd.array([2**60 + 1, None]), "t": times})
    for source in (tmp_path / "t[1].parquet", frame.lazy(), in_pandas):
        assert files.read_table(source).frame.equals(frame)


def test_columns_by_name_or_position(save):
    table = files.read_table(save("Início,2b,Nome \n1,2,3\n"))
    assert [table.column(wanted, "--x") for wanted in ("inicio", 2, "3", "NOME")] == ["Início", "2b", "Nome", "Nome"]
    with pytest.raises(InputError, match=r"no column 'Nomes' for --x.*Did you mean 'Nome'"):
        table.column("Nomes", "--x")


def test_pandas_codes_stay_categories_and_durations_are_seconds():
    table = files.read_table(pd.DataFrame({"code": pd.Categorical([3, 1]), "t": pd.to_timedelta([1, 2], unit="h")}))
    assert (table.frame["code"].dtype, table.text("code").to_list()) == (pl.Categorical, ["3", "1"])
    assert files.numbers(table, "t").to_list() == [3600, 7200]


def test_polars_and_the_csv_module_read_alike(save, monkeypatch):
    """With cells of several lines, blanks and stray quotes; and however a block is halved."""
    rng = random.Random(0)
    pool = ["a", "", " b ", '""', '" c"', '"d,e"', '"f\ng"', '"\n\n"', '"h""i"', '5"', "\u00a0j", "k\t", "l m"]

    def outcome(path):
        try:
            table = files.read_table(path, separator=",", header=True)
        except InputError as error:
            return str(error)
        return table.frame.rows(), table.lines.to_list(), table.origin.notes

    for _ in range(int(os.environ.get("BATEIA_FUZZ", "100"))):
        cells = rng.sample(pool, 4)
        text = "x,y\n" + "".join(",".join(rng.choices(cells, k=rng.choice([0, 1, 2, 2]))) + "\n" for _ in range(5))
        found = outcome(save(text))
        with monkeypatch.context() as patched:
            patched.setattr(delimited, "_parse_regular", lambda *_: None)
            if '5"' not in text and '"\n\n"' not in text:
                patched.setattr(delimited, "BLOCK_CELLS", 12)
            assert found == outcome(save(text)), text


def test_many_keys_keep_their_order(save):
    frame = pl.DataFrame({f"c{column}": ["x"] for column in range(100)})
    assert files.read_table(save(frame.write_ndjson())).frame.columns == frame.columns
