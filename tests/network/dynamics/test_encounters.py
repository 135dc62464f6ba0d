from collections import defaultdict

import polars as pl
import pytest

from bateia import network
from bateia.core.errors import InputError
from bateia.network import dynamics
from bateia.network.arcs import arcs_of
from tests.network.naive import Case


def arcs(net):
    return set(zip(*arcs_of(net), strict=True))


def log(*rows):
    frame = pl.DataFrame([(u, v, t) for u, v, times in rows for t in times], ["from", "to", "time"], orient="row")
    return network.read(frame, time_unit="s")


def naive_encounters(rows, length, gap):
    by_pair = defaultdict(list)
    for source, target, time, extent in sorted(rows, key=lambda row: row[2]):
        own = by_pair[min(source, target), max(source, target)]
        if own and time - (own[-1][1] + length) <= gap:
            own[-1] = (own[-1][0], max(own[-1][1], time + extent), own[-1][2] + 1)
        else:
            own.append((time, time + extent, 1))
    found = [(u, v, a, b, b - a + length, n) for (u, v), own in by_pair.items() for a, b, n in own if u != v]
    return sorted(found, key=lambda row: (row[2], *row[:2]))


@pytest.mark.parametrize("kind", ["contacts", "travel", "intervals"])
def test_encounters_equal_the_definition(kind):
    for seed in range(40):
        case, gap, length = Case.random(seed, kind), seed % 3, 1 if kind == "contacts" else None
        found = network.encounters(case.network(), resolution=length, gap=gap)
        assert found.rows() == naive_encounters(case.rows, length or 0, gap)


@pytest.mark.parametrize(
    ("times", "spent"), [(["2024-01-01 10:00", "2024-01-01 15:00"], 3600), (["2024-01-01", "2024-01-08"], 86400)]
)
def test_rare_contacts_are_not_one_long_encounter(times, spent):
    net = network.read(pl.DataFrame({"from": "a", "to": "b", "time": times}))
    assert network.encounters(net)["time_spent"].to_list() == [spent, spent]


def test_time_spent_and_the_filters():
    net = log(("a", "b", [0, 20, 40, 100]), ("b", "a", [120]), ("b", "c", [200, 400, 600]), ("c", "d", [0]))
    assert dynamics.exposure(net)[:, :5].rows() == [
        ("a", "b", 100, 2, 60),
        ("b", "c", 60, 3, 20),
        ("c", "d", 20, 1, 20),
    ]
    assert dynamics.exposure(net, "node").rows()[:2] == [("b", 160, 5, 2), ("a", 100, 2, 1)]
    assert dynamics.exposure(net, min_exposure="1m")["target"].to_list() == ["b", "c"]
    assert dynamics.exposure(net, min_duration=21)["time_spent"].to_list() == [100]
    close = dynamics.exposed(net, "1m")
    assert (close.event_count, close.nodes["node"].to_list()) == (8, ["a", "b", "c"])
    with pytest.raises(InputError, match="that much exposure"):
        dynamics.exposed(net, "1h")


def test_a_stray_time_does_not_hide_the_sensors_rate():
    net = log(("a", "b", range(0, 2000, 20)), ("c", "d", range(7, 2007, 20)))
    assert network.encounters(net)["time_spent"].to_list() == [2000, 2000]


def test_a_resolution_may_be_finer_than_the_times():
    net = log(("a", "b", [0, 1]))
    assert network.encounters(net, resolution="0.5s")["time_spent"].to_list() == [0.5, 0.5]
    assert network.encounters(net, resolution="1.5s")["time_spent"].to_list() == [2.5]


def test_encounters_read_back_as_intervals_with_the_same_paths(data):
    net = network.read(data / "networks/hospital_lyon_contacts.dat.gz")
    found = network.encounters(net)
    assert (found.height, found["time_spent"].sum()) == (14_037, 20 * 32_424)
    assert arcs(network.read(found, directed=False)) == arcs(net)


def test_every_verb_takes_a_least_exposure(bateia, save):
    path = save("from,to,time\na,b,0\na,b,20\nb,c,40\n")
    assert bateia("network", "reach", path, "--min-exposure", 40).table["node"].to_list() == ["a", "b"]
    assert bateia("network", "windows", path, "--every", 100, "--min-exposure", 40).table["events"].to_list() == [2]
    assert bateia("network", "encounters", path, "--min-exposure", 60, "--resolution", 60).table.height == 2
