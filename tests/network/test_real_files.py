"""Published files, against values on which outside implementations agree."""

import gzip
import json

import polars as pl
import pytest

from bateia import network


@pytest.mark.parametrize(
    ("name", "influence", "closeness", "betweenness", "top"),
    [
        ("hospital_lyon_contacts.dat.gz", 5165, 2308.475522, 5864, ("1115", 366.154477)),
        ("CollegeMsg.txt.gz", 1_792_345, 20_453.912627, 7_951_074, ("42", 122_672.975127)),
    ],
)
def test_reference_values(data, name, influence, closeness, betweenness, top):
    net = network.read(data / "networks" / name)
    table = network.centrality(net, "betweenness,influence,sources,closeness", scale=1)
    assert table["influence"].sum() == table["sources"].sum() == influence
    assert table["closeness"].sum() * (net.node_count - 1) == pytest.approx(closeness, abs=1e-6)
    assert table["betweenness"].sum() == pytest.approx(betweenness, abs=1e-5)
    assert table.row(0)[:2] == (top[0], pytest.approx(top[1], abs=1e-6))


def test_venice_with_travel_times(data):
    table = network.betweenness(network.read(data / "networks/4_02_venice.patg", duration=4))
    assert table["betweenness"].sum() == pytest.approx(73_438_867, abs=1e-4)
    assert table.row(0) == ("570", pytest.approx(365_918.420396, abs=1e-6))


def test_hypertext_intervals_in_both_directions(data):
    pairs = json.loads(gzip.decompress((data / "networks/ht2009_contact_intervals.json.gz").read_bytes()))
    rows = [(i, j, *span) for i, others in pairs.items() for j, spans in others.items() for span in spans]
    frame = pl.DataFrame(rows, schema=["source", "target", "start", "end"], orient="row")
    totals = [network.reach(network.read(frame, directed=way))["influence"].sum() for way in (False, True)]
    assert totals == [12_550, 5_456]


@pytest.mark.parametrize(
    ("name", "nodes", "events", "directed"),
    [
        ("hospital_lyon_contacts.dat.gz", 75, 32_424, False),
        ("primaryschool.csv.gz", 242, 125_773, False),
        ("CollegeMsg.txt.gz", 1899, 59_835, True),
        ("out.opsahl-ucsocial", 1899, 59_835, True),
        ("email-Eu-core-temporal.txt.gz", 986, 332_334, True),
        ("sx-mathoverflow.txt.gz", 24_818, 506_550, True),
        ("soc-sign-bitcoinotc.csv.gz", 5881, 35_592, True),
        ("4_02_venice.patg", 1874, 118_480, True),
    ],
)
def test_every_file_gives_a_report_without_options(bateia, data, tmp_path, name, nodes, events, directed):
    assert bateia("network", "report", data / "networks" / name, "--out", "out").status == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text("utf-8"))
    assert [summary[key] for key in ("nodes", "events", "directed", "kind")] == [nodes, events, directed, "contacts"]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert ("filtered to its core" in page) == (nodes > 250)
    assert ("Contacts between groups" in page) == (not directed)
    assert str(data) not in page


def test_a_shuffled_file_reads_the_same(data, save):
    path = data / "networks/hospital_lyon_contacts.dat.gz"
    lines = pl.Series(gzip.decompress(path.read_bytes()).decode().splitlines()).shuffle(seed=0)
    assert network.centrality(network.read(save("\n".join(lines)))).equals(network.centrality(network.read(path)))
