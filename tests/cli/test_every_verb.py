"""What holds for all verbs alike: they load only what they use, and no fault spoils an earlier result."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bateia import files
from bateia.cli.main import app
from tests.verbs import LINES, VERBS, command_line

# One process runs the verb twice, since starting is most of what a verb costs here.
TWO_RUNS = """
import json, os, resource, signal, sys
from pathlib import Path
from bateia.cli.main import run

line, seen = sys.argv[1:], {}
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
seen["full"] = run([*line, "--out", "full"])
resource.setrlimit(resource.RLIMIT_FSIZE, limits)

seen["modules"] = list(sys.modules)
values = [v for name, module in list(sys.modules.items()) if name.startswith("bateia") for v in vars(module).values()]
seen["ran_a_kernel"] = any(value.signatures for value in values if type(value).__name__ == "CPUDispatcher")
Path("seen.json").write_text(json.dumps(seen))

replace = Path.replace
Path.replace = lambda old, new: os.kill(os.getpid(), signal.SIGKILL) if new.name == "report.html" else replace(old, new)
run([*line, "--out", "killed"])
"""
# Who may load each library that takes a tenth of a second or more, and each area.
USERS = {
    "bateia.images": ["images"],
    "bateia.network": ["network", "sports pitch"],
    "bateia.sports": ["sports"],
    "bateia.table": ["table"],
    "distributed": [],
    "fastexcel": [],
    "kloppy": [],
    "lxml": [],
    "networkit": ["network communities"],
    "scipy.stats": ["table compare"],
    "sklearn": ["table compare"],
    "torch": ["images"],
    "transformers": [],
    "xlsxwriter": [],
}


def visible(folder):
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    contents = {path.as_posix(): (folder / path).read_bytes() for path in paths if not str(path).startswith(".")}
    if "runs.csv" in contents:  # A training tells its seconds, which differ from run to run.
        return {name: re.sub(rb"[0-9.]+", b"0", content) for name, content in contents.items()}
    return contents


def test_no_verb_is_left_out():
    areas = [name for name in app if not name.startswith("-") and name != "demo"]
    assert set(LINES) == {f"{area} {verb}" for area in areas for verb in app[area] if not verb.startswith("-")}


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
@pytest.mark.parametrize("verb", VERBS)
def test_imports_a_full_disk_and_a_kill(bateia, samples, verb):
    line = command_line(verb, samples)
    assert bateia(*line, "--out", "whole").table.height
    whole = visible("whole")
    earlier = dict.fromkeys(whole, b"earlier")
    for folder in ("full", "killed"):
        files.write_folder(Path(folder), earlier)

    done = subprocess.run([sys.executable, "-Bc", TWO_RUNS, *line], capture_output=True, text=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    seen = json.loads(Path("seen.json").read_text())

    assert [name for name, users in USERS.items() if name in seen["modules"] and not verb.startswith((*users,))] == []
    assert ("numba" in seen["modules"]) == seen["ran_a_kernel"]

    assert (seen["full"], visible("full")) == (2, earlier)
    assert "File too large" in done.stderr

    left = visible("killed")
    assert left.keys() == whole.keys() - {"summary.json"}
    assert [name for name, content in left.items() if content not in (b"earlier", whole[name])] == []
    files.write_folder(Path("killed"), earlier)
    assert visible("killed") == earlier


@pytest.mark.parametrize("line", [["--help"], ["network", "report", "--help"], ["images", "train", "--help"]])
def test_help_loads_no_library_of_numbers(line):
    code = "import sys; from bateia.cli.main import run; run(sys.argv[1:]); sys.exit('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, *line], capture_output=True, text=True)
    assert (done.returncode, "Usage" in done.stdout) == (0, True)
