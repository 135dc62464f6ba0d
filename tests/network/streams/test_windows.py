from collections import Counter
from datetime import datetime, timedelta

import networkx as nx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bateia import network
from bateia.core.errors import InputError
from bateia.network.streams import evolving, log, measuring, runs, tally, topics
from tests.network.streams.twin import bounds, counts, from_scratch, inside, random_log

SHAPES = [{}, {"width": 30}, {"width": 17}, {"width": 4}, {"landmark": True}]


@pytest.fixture
def cramped(monkeypatch):
    """Sizes at which a small log is spilled to disk, merged in pieces, and counted on several threads."""
    monkeypatch.setenv("BATEIA_THREADS", "3")
    monkeypatch.setattr(runs, "MEMORY_BYTES", 900)
    for module in (runs, log, evolving):
        monkeypatch.setattr(module, "MARK_ROWS", 2)
    monkeypatch.setattr(log, "PIECE_ROWS", 40)
    monkeypatch.setattr(tally, "_ROWS_AT_ONCE", 17)
    monkeypatch.setattr(tally, "_LINKS_AT_ONCE", 5)
    monkeypatch.setattr(tally, "_RESERVES", 2)
    monkeypatch.setattr(evolving, "_FEWEST_EVENTS_PER_LANE", 10)


@pytest.mark.parametrize("intervals", [False, True])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.usefixtures("cramped")
def test_each_window_equals_recomputing_it(shape, intervals):
    for seed in range(8):
        events, directed = random_log(seed, intervals=intervals), bool(seed % 2)
        parts = list((events.sort("time") if seed % 4 < 2 else events).iter_slices(70))
        table = network.windows(parts, 10, **shape, directed=directed, top=1 + seed)
        assert counts(table) == from_scratch(events, bounds(table), directed=directed, top=1 + seed)
        if shape.get("width", 10) >= 10:
            assert table["start"][0] <= events["time"].min()
            assert table["end"][-2] <= events[:, -1].max() < table["end"][-1]


@pytest.mark.parametrize("reserves", [1, 16])
def test_sliding_leaders_are_right_among_many_ties(monkeypatch, reserves):
    monkeypatch.setattr(tally, "_RESERVES", reserves)
    for seed in range(6):
        source, target, time = np.random.default_rng(seed).integers(0, [[1 + 9 * seed], [150], [120]], (3, 400))
        events = pl.DataFrame({"source": source.astype(str), "target": target.astype(str), "time": time})
        table = network.windows(events, 1, width=20)
        assert counts(table) == from_scratch(events, bounds(table))


def frames(times, every, **options):
    table = network.windows(pl.DataFrame({"source": "a", "target": "b", "time": times}), every, **options)
    return [(str(start), str(end), events) for start, end, events in table.select("start", "end", "events").rows()]


def test_dated_windows_begin_at_midnight_and_weeks_on_monday():
    times = [datetime(2024, 3, 6, 15), datetime(2024, 3, 8)]
    assert frames(times, "2d") == [
        ("2024-03-06 00:00:00", "2024-03-08 00:00:00", 1),
        ("2024-03-08 00:00:00", "2024-03-10 00:00:00", 1),
    ]
    assert frames(times, "1w") == [("2024-03-04 00:00:00", "2024-03-11 00:00:00", 2)]
    assert frames(times, "7h")[0] == ("2024-03-06 14:00:00", "2024-03-06 21:00:00", 1)
    assert frames([1709737200], "1d") == [("1709683200", "1709769600", 1)]
    assert frames([1709737200123], timedelta(days=1)) == [("1709683200000", "1709769600000", 1)]


def test_a_day_with_a_clock_change_ends_at_midnight():
    times = ["2024-03-30 23:30", "2024-03-31 00:00", "2024-03-31 23:59", "2024-04-01 00:00"]
    assert frames(times, "1d", timezone="Europe/Lisbon")[1:] == [
        ("2024-03-31 00:00:00+00:00", "2024-04-01 00:00:00+01:00", 2),
        ("2024-04-01 00:00:00+01:00", "2024-04-02 00:00:00+01:00", 1),
    ]
    assert len(frames(times[1:3], "1h", timezone="Europe/Lisbon")) == 23
    assert frames(times[:1], "1h", timezone="Asia/Kolkata")[0][0] == "2024-03-30 23:00:00+05:30"


def test_plain_numbers_are_taken_as_seconds_only_if_that_makes_several_windows():
    assert len(frames([0, 90_000], "1d")) == 2
    with pytest.raises(InputError, match="--time-unit"):
        frames([45361.25, 45370.5], "1d")


def test_start_and_end_fix_the_windows():
    assert frames([0, 5, 12, 30], 10, start=3, end=29) == [("3", "13", 2), ("13", "23", 0), ("23", "29", 0)]
    assert frames([1, 2], 0.75) == [("0.75", "1.5", 1), ("1.5", "2.25", 1)]


def test_later_parts_may_have_finer_times_or_stop_looking_like_unix_times():
    parts = [pl.DataFrame({"source": "a", "target": "b", "time": times}) for times in ([2, 3], ["0.25", "2.999"])]
    assert network.windows(parts, 1)["events"].to_list() == [1, 0, 2, 1]
    parts = [pl.DataFrame({"source": "a", "target": "b", "time": [time]}) for time in (10**12, 20240131, 5)]
    assert network.windows(parts, 10**12).select("start", "events").rows() == [(0, 2), (10**12, 1)]
    parts = [pl.DataFrame({"source": "a", "target": "b", "time": [time]}) for time in (1.2345678901234567e-9, 2500.5)]
    assert network.windows(parts, 1000)["events"].to_list() == [1, 0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": "1ms"}, "would make 100,000,000 windows or more"),
        ({"every": "1d", "width": "2d", "landmark": True}, "no --width"),
        ({"every": "1e30w"}, "reach too far"),
        ({"every": "1d", "measures": "closenes"}, "--measure cannot be"),
        ({"every": "1d", "watch": "ana"}, "Did you mean 'Ana'"),
        ({"every": "1d", "start": "2030-01-01"}, "no event between"),
        ({"every": "1d", "top": 0}, "--top"),
    ],
)
def test_refusals(options, message):
    events = pl.DataFrame({"source": "Ana", "target": "b", "time": [1_700_000_000, 1_700_100_000]})
    with pytest.raises(InputError, match=message):
        network.windows(events, **options)


@pytest.mark.parametrize("kind", ["contacts", "travel", "intervals"])
@pytest.mark.usefixtures("cramped")
def test_centralities_equal_those_of_the_window_read_alone(kind):
    events = random_log(3, intervals=kind != "contacts")
    events = events.rename({"end": "arrival"}) if kind == "travel" else events
    measures = ["closeness", "betweenness", "latency", "influence"]
    found = network.findings.windows(list(events.iter_slices(90)), 40, width=60, measures=measures, watch="7")
    net = network.read(events)
    scale = network.default_scale(net)
    assert found.figures["scale"] == scale
    for row in found.table.filter(pl.col("events") > 0).rows(named=True):
        alone = network.centrality(net.window(row["start"], row["end"]), measures, scale=scale)
        ours = found.tables["centrality"].filter(start=row["start"]).drop("start", "end")
        assert_frame_equal(ours, alone, check_row_order=False)
        assert row["closeness"] == pytest.approx(alone["closeness"].mean())
        assert row["top_closeness"].split(", ")[0] == alone["node"][0]
        assert row["influence_of_7"] == alone.filter(node="7")["influence"].first()


def test_static_measures_equal_networkx():
    events = random_log(5).filter(pl.col("source") != pl.col("target"))
    measures = "clustering,density,largest_component,static_closeness,static_betweenness,static_pagerank,core"
    found = network.findings.windows(events, 75, measures=measures)
    for row in found.table.filter(pl.col("events") > 0).rows(named=True):
        graph = nx.DiGraph(inside(events, row["start"], row["end"]).select("source", "target").rows())
        simple, nodes = nx.Graph(graph), found.tables["centrality"].filter(start=row["start"])
        assert row["clustering"] == pytest.approx(nx.average_clustering(simple))
        assert row["density"] == pytest.approx(nx.density(graph))
        assert row["largest_component"] == max(map(len, nx.connected_components(simple)))
        theirs = {
            "static_closeness": {n: c / (len(graph) - 1) for n, c in nx.harmonic_centrality(graph.reverse()).items()},
            "static_betweenness": nx.betweenness_centrality(graph, normalized=False),
            "static_pagerank": nx.pagerank(graph, tol=1e-12, max_iter=1000),
            "core": nx.core_number(simple),
        }
        for name, values in theirs.items():
            assert dict(nodes.select("node", name).rows()) == pytest.approx(values, rel=1e-5)


def test_modularity_of_two_triangles():
    events = pl.DataFrame({"source": list("abcxyz"), "target": list("bcayzx"), "time": 1})
    assert network.windows(events, 5, measures="modularity")["modularity"].to_list() == [0.5]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_leading_topics_equal_counting_them(shape):
    events = random_log(2, intervals=True, labels=True)
    table = network.windows(list(events.iter_slices(100)), 10, **shape, top=2)
    for (start, end), leading in zip(bounds(table), table["top_labels"].to_list(), strict=True):
        labels = Counter(inside(events, start, end)["label"].drop_nulls())
        assert leading == sorted(labels, key=lambda label: (-labels[label], label))[:2]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_leading_topics_are_right_among_many(monkeypatch, shape):
    monkeypatch.setattr(topics, "_RESERVES", 1)
    events = random_log(3).with_columns(label="target").sort("time")
    stream = network.Stream(5, **shape)
    for batch in events.iter_slices(90):
        stream.add(batch)
    stream.close()
    table = network.findings.windows(events, 5, **shape).tables["topics"]
    for (start, end), leading in zip(bounds(stream.windows()), stream.windows()["top_labels"].to_list(), strict=True):
        labels = Counter(inside(events, start, end)["label"])
        assert leading == sorted(labels, key=lambda label: (-labels[label], label))[:3]
        expected = [(label, labels[label] / labels.total()) for label in leading]
        assert table.filter(start=start, end=end).select("label", "share").rows() == expected


def test_too_many_windows_are_refused_before_the_rest_is_read():
    parts = [pl.DataFrame({"source": "a", "target": "b", "time": [0, 10**15]}), "no such file.csv"]
    with pytest.raises(InputError, match="the limit is 1,000,000"):
        network.windows(parts, 1)


def test_limits_of_measures(monkeypatch):
    events = random_log(1)
    monkeypatch.setattr(measuring, "_MOST_ROWS", 4)
    found = network.findings.windows(events, 1000, measures="degree", start=-100)
    assert found.tables["centrality"].height == 4
    monkeypatch.setattr(measuring, "MAX_EVENTS", 299)
    with pytest.raises(InputError, match="up to 299 events"):
        network.windows(events, 1000, measures="degree", start=-100)


def test_roles_and_favourites():
    rows = [("paper", "ana", "sport")] * 2 + [("paper", "bo", "art"), ("bo", "ana", "art"), ("paper", "cy", None)]
    events = pl.DataFrame(rows, ["source", "target", "topic"], orient="row").with_columns(time=1)
    assert network.findings.windows(events, 1).tables["users"].rows() == [
        ("paper", "producer", 4, 4, 0, "sport", 2 / 3),
        ("ana", "consumer", 3, 0, 3, "sport", 2 / 3),
        ("bo", "both", 2, 1, 1, "art", 1.0),
        ("cy", "consumer", 1, 0, 1, None, None),
    ]


def test_a_network_or_a_filter_of_its_nodes_gives_the_same_windows():
    events = random_log(1, intervals=True)
    assert_frame_equal(network.windows(network.read(events), 10), network.windows(events, 10))
    ids = pl.concat([events["source"], events["target"]]).unique()
    nodes = pl.DataFrame({"node": ids, "group": np.where(ids.str.starts_with("n"), "in", "out")})
    among = events.filter(pl.col("source").str.starts_with("n"), pl.col("target").str.starts_with("n"))
    assert_frame_equal(network.windows(events, 10, nodes=nodes, only="in"), network.windows(among, 10))


@pytest.mark.parametrize("name", ["CollegeMsg.txt.gz", "email-Eu-core-temporal.txt.gz", "sx-mathoverflow.txt.gz"])
def test_counts_equal_raphtory(data, name):
    raphtory = pytest.importorskip("raphtory")
    events = pl.read_csv(data / "networks" / name, has_header=False, separator=" ", new_columns=["u", "v", "t"])
    graph = raphtory.Graph()
    graph.load_edges(events, time="t", src="u", dst="v")
    table = network.windows(data / "networks" / name, "8w", width="10w")
    views = [graph.window(start, end) for start, end in bounds(table)]
    theirs = [(view.count_nodes(), view.count_edges(), view.count_temporal_edges()) for view in views]
    assert table.select("nodes", "edges", "events").rows() == theirs
