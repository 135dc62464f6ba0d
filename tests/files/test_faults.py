"""Kills, full disks, rival runs, damaged input and input past the limits."""

import gzip
import io
import os
import random
import subprocess
import sys
import threading
from contextlib import suppress

import openpyxl
import polars as pl
import pytest

from bateia import InputError, files
from bateia.files import delimited, folder, layout, limits, opening

NAMES = ["a.csv", "model.json", "summary.json", "report.html"]
# Forks a writer for each step, and kills it just before that step's move.
KILLED_WRITERS = """
import os, signal, sys
from pathlib import Path
from bateia.files import write_folder
root, names, replace = Path(sys.argv[1]), sys.argv[2:], Path.replace
for step in range(7):
    write_folder(root / str(step), dict.fromkeys(names, b"old"))
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        continue
    moves = iter(range(99))
    Path.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL) if next(moves) == step else replace(*paths)
    write_folder(root / str(step), dict.fromkeys(names, b"new"))
    os._exit(0)
"""
FULL_DISK = """
import resource, sys
from bateia.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
main()
"""
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


def contents(place):
    return {path.name: path.read_bytes() for path in place.iterdir() if path.name != ".bateia.lock"}


@on_posix
def test_after_a_kill_files_are_whole_and_a_summary_vouches_for_them(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITERS, tmp_path, *NAMES], check=True)
    vouched = set()
    for place in tmp_path.iterdir():
        left = {name: content for name, content in contents(place).items() if not name.startswith(".")}
        assert set(left.values()) <= {b"old", b"new"}
        assert left.keys() | {"summary.json"} == set(NAMES)
        if "summary.json" in left:
            vouched.add(left["summary.json"])
            assert len(set(left.values())) == 1
        files.write_folder(place, dict.fromkeys(NAMES, b"next"))
        assert contents(place).keys() == {*NAMES, ".bateia.json"}
    assert vouched == {b"old", b"new"}


@on_posix
def test_a_disk_that_fills_leaves_the_earlier_report(bateia, save, tmp_path):
    assert bateia("table", "profile", save("a,b\n1,2\n3,5\n"), "--out", "out").status == 0
    before = contents(tmp_path / "out")
    line = [sys.executable, "-Bc", FULL_DISK, "table", "profile", save("c,d\n1,2\n4,5\n"), "--out", "out"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, contents(tmp_path / "out")) == (2, before)
    assert "Cannot write to out: File too large" in done.stderr


def test_a_file_that_cannot_be_replaced_undoes_the_others(tmp_path, monkeypatch):
    files.write_folder(tmp_path, dict.fromkeys(NAMES, b"old"))
    replace = os.replace

    def held_open(source, target):
        if str(target).endswith("report.html"):
            raise PermissionError(13, "Permission denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", held_open)
    with pytest.raises(InputError, match="Permission denied"):
        files.write_folder(tmp_path, dict.fromkeys(["extra.csv", *NAMES], b"new"))
    assert {name: c for name, c in contents(tmp_path).items() if name != ".bateia.json"} == dict.fromkeys(NAMES, b"old")


def test_rival_runs_leave_one_whole_result_and_forget_no_file(tmp_path):
    def write(run):
        for _ in range(3):
            files.write_folder(tmp_path, dict.fromkeys([*NAMES, f"only-{run}"], str(run).encode()))

    threads = [threading.Thread(target=write, args=[run]) for run in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len({contents(tmp_path)[name] for name in NAMES}) == 1
    files.write_folder(tmp_path, {f"only-{run}": b"still ours" for run in range(4)})


def test_waiting_for_a_rival_has_an_end(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_WAITED_SECONDS", 0)
    outcome = []

    def write():
        with pytest.raises(InputError, match="Another run") as raised:
            files.write_folder(tmp_path, {"a": b"1"})
        outcome.append(raised)

    with files.locked(tmp_path):
        rival = threading.Thread(target=write)
        rival.start()
        rival.join()
    assert outcome
    assert not contents(tmp_path)


def seeds():
    text = (
        'Title\nname,when,x\n"A, b",31/01/2024 10:00 BRT,"1,234.5"\nÉ,2024-02-01T11:00Z,5\nc,1 Feb 24,n/a\nTotals,,9\n'
    )
    frame = pl.read_csv(text.encode(), skip_rows=1)
    page = "<table><thead><tr><th colspan=2>a<th>x</thead><tr><td rowspan=2>1<td>2<td>3%<tr><td>4<td>5%</table>"
    texts = [text, text.replace(",", ";"), '"x" "y"\n"a" 1 2\n"b" 3 4\n', "x\n1,5\n\n2\n", page, frame.write_ndjson()]
    packed = [gzip.compress(text.encode(), mtime=0), text.encode("utf-16")]
    return [*map(str.encode, texts), *packed, files.table_bytes(frame, "xlsx"), files.table_bytes(frame, "parquet")]


def mutated(content, rng):
    pieces = [
        b'"',
        b",",
        b";",
        b"\t",
        b"\n",
        b"\r",
        b"\0",
        b"#",
        b" ",
        b"<",
        b"</",
        b"9" * 30,
        b"\xff",
        b"Total",
        b"^$",
    ]
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        other = rng.randrange(len(content) + 1)
        new = rng.choice([rng.choice(pieces), b"", rng.randbytes(1), content[other : other + 12]])
        content[start : start + rng.choice([0, 1, 1, len(new), 8, 10**6])] = new
    return bytes(content)


@pytest.mark.parametrize("kind", range(10))
def test_damaged_input_is_read_or_refused(save, kind):
    """BATEIA_FUZZ sets how many damaged copies of each format are tried."""
    original, rng = seeds()[kind], random.Random(kind)
    assert files.read_table(save(original)).frame.height
    for _ in range(int(os.environ.get("BATEIA_FUZZ", "30"))):
        with suppress(InputError):
            table = files.read_table(save(mutated(original, rng)))
            assert 0 < table.frame.height == len(table.lines)
            for column in table.frame.columns[-2:]:
                for cast in (files.numbers, files.dates):
                    with suppress(InputError):
                        assert len(cast(table, column)) == table.frame.height


def test_a_panic_in_polars_is_reported_as_damage(save, monkeypatch):
    def panic(*_, **__):
        raise pl.exceptions.PanicException("Thrift out of range")

    monkeypatch.setattr(pl, "scan_parquet", panic)
    with pytest.raises(InputError, match="damaged Parquet"):
        files.read_table(save(seeds()[-1]))


def test_a_stray_cell_far_from_the_table_is_refused_but_a_coloured_one_is_not(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2]):
        book.active.append(row)
    book.active["XFD900000"].fill = openpyxl.styles.PatternFill("solid", fgColor="FF0000")
    book.save(tmp_path / "book.xlsx")
    assert files.read_table(tmp_path / "book.xlsx").frame.rows() == [("1", "2")]
    book.active["XFD900000"] = "oops"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="reaches XFD900000"):
        files.read_table(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("module", "limit", "form", "message"),
    [
        (limits, "MOST_BYTES", "csv", "over 50 bytes"),
        (limits, "MOST_CELLS", "csv", "over 50 cells"),
        (limits, "MOST_CELLS", "parquet", "over 50 cells"),
        (layout, "MOST_COLUMNS", "csv", "over 50 columns"),
        (opening, "MAX_HELD_BYTES", "xlsx", "limit for a workbook"),
    ],
)
def test_limits(save, monkeypatch, module, limit, form, message):
    path = save(files.table_bytes(pl.DataFrame({f"c{i}": [1, 2] for i in range(60)}), form))
    monkeypatch.setattr(module, limit, 50)
    with pytest.raises(InputError, match=message):
        files.read_table(path)


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from bateia import InputError, files
for path in sys.argv[1:]:
    try:
        files.read_table(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory that is enforced")
def test_too_many_cells_are_refused_under_a_memory_cap(save):
    """Held as a table, each would take 5 GB on reaching the limit."""
    rows = gzip.compress(b"1,2,3,4,5,6,7,8\n" * 2**19) * 80
    wide = gzip.compress(b"a," * 999 + b"a\n" + b"1," * 999 + b"1\n" + b"\n" * 400_000)
    line = [sys.executable, "-c", CAPPED, "-", save(wide)]
    done = subprocess.run(line, input=rows, capture_output=True, env=os.environ | {"POLARS_MAX_THREADS": "2"})
    assert done.stdout.count(b"has over 300,000,000 cells") == 2, done.stderr


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize(("row", "encoding"), [("x,1\n", "utf-8"), ("上,1\r\n\r\n", "utf-16"), ('"x\ry",1\r', "utf-8")])
def test_lines_are_counted_ahead_without_loss_or_false_alarm(save, monkeypatch, row, encoding, is_piped, packed):
    content, parsed, parse = packed(("a,b\n" + row * 1000).encode(encoding)), [], delimited._parse
    monkeypatch.setattr(opening, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(limits, "_UNMEASURED_BYTES", 0)
    monkeypatch.setattr(delimited, "_parse", lambda *block: parsed.append(block) or parse(*block))

    def read(max_rows):
        pipe = io.BufferedReader(type("Pipe", (io.BytesIO,), {"seekable": lambda _: False})(content))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
        return files.read_table("-" if is_piped else save(content), max_rows=max_rows)

    with pytest.raises(InputError, match="over 900 rows"):
        read(900)
    assert len(parsed) == 1
    assert read(1000).frame.height == 1000


def test_records_with_keys_of_their_own_are_refused(save):
    with pytest.raises(InputError, match="differ too much in their keys"):
        files.read_table(save("".join(f'{{"by": {{"k{key}": 1}}}}\n' for key in range(70_000))))
