import gzip
import json
import os
import signal
import subprocess
import sys

import openpyxl
import polars as pl
import pytest

COMMAND = [sys.executable, "-m", "bateia"]
EDGES = "source,target,time\na,b,1\nb,c,3\nc,=1+1,4\na,c,9\n"


@pytest.fixture
def edges(save):
    return save(EDGES, "calls.csv")


def test_main_tables(bateia, edges):
    table = bateia("network", "centrality", edges, "--measure", "closeness,degree", "--scale", "2s").table
    assert table.row(0, named=True) == {"node": "a", "closeness": pytest.approx(0.8), "degree": 2}
    assert bateia("network", "reach", edges).table.row(0, named=True) == {"node": "a", "influence": 3, "sources": 0}
    assert bateia("network", "reach", edges, "--from", "b").table.rows() == [("c", 3), ("'=1+1", 4)]
    assert bateia("network", "reach", edges, "--to", "c", "--undirected").table["departure"].to_list() == [9, 4, 3]
    found = bateia("network", "paths", edges, "--from", "a", "--to", "c", "--kind", "foremost")
    assert found.out == "target,departure,arrival,duration,hops,path\nc,1,3,2,2,a → b → c\n"
    assert "b → c at 3" in found.err


def test_no_path_is_an_answer(bateia, edges):
    found = bateia("network", "paths", edges, "--from", "c", "--to", "a", "--out", "out")
    assert found.table.height == 0
    assert "No time-respecting path" in found.err


def test_only_report_writes_unasked_and_it_repeats(bateia, edges, tmp_path):
    bateia("network", "reach", edges)
    assert [path.name for path in tmp_path.iterdir()] == ["calls.csv"]
    pages = []
    for _ in range(2):
        assert bateia("network", "report", edges).table.columns == ["measure", "static", "temporal"]
        pages.append((tmp_path / "calls-report/report.html").read_bytes())
    assert pages[0] == pages[1]


def test_a_formula_stays_text_in_a_workbook(bateia, edges, tmp_path):
    bateia("network", "report", edges, "--out", "out", "--format", "xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out/nodes.xlsx").active["A"]
    assert ("=1+1", "s") in [(cell.value, cell.data_type) for cell in cells]


def test_the_input_is_never_overwritten(bateia, save):
    path = save(EDGES, "reach.csv")
    assert bateia("network", "reach", path, "--out", ".").status == 2
    assert path.read_text() == EDGES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["paths", "--from", "aa"], "node 'aa'. Did you mean 'a'?"),
        (["paths", "--from", "a", "--to", "zz"], "--to: no event"),
        (["paths"], "--from"),
        (["paths", "--from", "a", "--kind", "scenic"], "scenic"),
        (["reach", "--from", "a", "--to", "b"], "use paths"),
        (["centrality", "--measure", "fame"], "Choose from: closeness"),
        (["centrality", "--scale", "0"], "positive span"),
        (["centrality", "--measure", "pagerank", "--damping", "1"], "--damping"),
        (["centrality", "--measure", "katz", "--attenuation", "nan"], "--attenuation"),
        (["centrality", "--measure", "latency", "--at", "inf"], "--at"),
        (["report", "--out", "calls.csv"], "Cannot write"),
    ],
)
def test_bad_options_exit_2_with_one_line(bateia, edges, arguments, message):
    status, out, err = bateia("network", arguments[0], edges, *arguments[1:])
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_the_demo_can_be_repeated_from_its_own_files(bateia, tmp_path):
    assert bateia("demo").status == 0
    folder = tmp_path / "bateia-demo"
    again = bateia("network", "report", folder / "meetings.csv", "--nodes", folder / "people.csv", "--undirected")
    assert again.table.equals(pl.read_csv(folder / "network/summary.csv"))
    assert json.loads((folder / "summary.json").read_text("utf-8"))["seed"] == 0


def test_gzip_on_standard_input_in_an_ascii_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    text = gzip.compress("Zé Bia 100\n".encode("cp1252"))
    done = subprocess.run([*COMMAND, "network", "reach", "-"], input=text, capture_output=True, env=environment)
    assert done.stdout.decode() == "node,influence,sources\nZé,1,0\nBia,0,1\n"


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_slow_work_shows_progress_and_ctrl_c_ends_it_quietly():
    with subprocess.Popen(
        [*COMMAND, "network", "reach", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as waiting:
        assert b" s)" in waiting.stderr.readline()
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(20) == 130
        assert b"Traceback" not in waiting.stderr.read()


def test_help_loads_no_heavy_library():
    script = "import sys, bateia.cli.main as m; m.run(['network', 'report', '--help']); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.decode()
    assert "--time-end" in out
    assert not {"numpy", "polars", "plotly", "numba", "scipy"} & set(out.splitlines()[-1].split())
