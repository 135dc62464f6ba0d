"""Each size limit refuses, and does so before the memory is spent where a small file can claim the size."""

import subprocess
import sys

import pytest

from bateia import InputError, network
from bateia.network import intervals
from bateia.network.formats import documents, edges
from tests.network.test_documents import gexf

CAPPED = """
import resource
from bateia.cli.main import main
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
main()
"""
SPELLS = "<spells>" + "".join(f'<spell timestamp="{time}"/>' for time in range(10_000)) + "</spells>"
CLAIMS = {
    "50,000,000 events": (
        gexf('<edge source="a" target="b"/>' * 6000, "".join(f'<node id="{n}">{SPELLS}</node>' for n in "ab")),
        ["reach"],
    ),
    "10,000,000 steps": ("source,target,start,end\na,b,0,1\nb,c,0,9000000000\n", ["reach", "--max-wait", "5"]),
    "50,000,000 nodes": (
        "source,target,time\n" + "".join(f"{node},{node + 1},{node}\n" for node in range(30_000)),
        ["paths", "--from", "0"],
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
@pytest.mark.parametrize("limit", CLAIMS)
def test_a_claimed_size_is_refused_under_a_memory_cap(limit, save, monkeypatch):
    for variable in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "BATEIA_THREADS"):  # Each thread reserves memory.
        monkeypatch.setenv(variable, "1")
    text, (verb, *options) = CLAIMS[limit]
    line = [sys.executable, "-c", CAPPED, "network", verb, save(text), *options]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, limit in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "source,target,time\n" + "a,b,1\n" * 3,
        '{"a": {"b": [[0, 1], [2, 3], [4, 5]]}}',
        gexf('<edge source="a" target="b"><spells>' + '<spell timestamp="1"/>' * 3 + "</spells></edge>"),
    ],
)
def test_too_many_events(text, save, monkeypatch):
    for module in (documents, edges):
        monkeypatch.setattr(module, "MAX_EVENTS", 2)
    with pytest.raises(InputError, match="limit"):
        network.read(save(text))


def test_too_many_routes_that_may_be_best(save, monkeypatch):
    monkeypatch.setattr(intervals, "MAX_LABELS", 3)
    net = network.read(save("source,target,start,end\n" + "".join(f"{n},{n + 1},{n},9999\n" for n in range(5))))
    with pytest.raises(InputError, match="raise --step"):
        network.paths(net, "0")
