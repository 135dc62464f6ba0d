"""GEXF, the interval JSON and NetworkX."""

import gzip
import io
import json
import re
import sys
from datetime import datetime
from itertools import pairwise

import networkx as nx
import polars as pl
import pytest

from bateia import InputError, network
from tests.network.naive import Case, by_node, contacts

# As version 1 of the export wrote it.
EXPORTED = """<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">
<graph mode="dynamic" defaultedgetype="directed" timeformat="integer">
<attributes class="edge" mode="static">
<attribute id="events" title="bateia events 1 travel" type="string"/></attributes>
<nodes><node id="a" label="a" start="1" end="5"></node><node id="b" label="Bia" start="1" end="5"></node></nodes>
<edges><edge id="0" source="a" target="b" weight="2"><attvalues><attvalue for="events"
value="[[&quot;1&quot;,&quot;4&quot;,&quot;x&quot;],[&quot;2&quot;,&quot;5&quot;,null]]"/></attvalues>
<spells><spell start="1" end="5"/></spells></edge></edges></graph></gexf>"""


def events(net):
    ids, (source, target, start, end) = net.nodes["node"], net.events
    labels = [None] * net.event_count if net.labels is None else net.labels
    return list(zip(ids[source], ids[target], net.clock.times(start), net.clock.times(end), labels, strict=True))


def gexf(edges, nodes="", graph='defaultedgetype="directed"', attributes=""):
    body = f"{attributes}<nodes>{nodes}</nodes><edges>{edges}</edges>"
    return f'<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph mode="dynamic" {graph}>{body}</graph></gexf>'


@pytest.mark.parametrize("kind", ["contacts", "travel", "intervals"])
def test_a_round_trip_keeps_every_event(kind, save):
    for seed in range(15):
        net = Case.random(seed, kind).network()
        back = network.read(save(network.to_gexf(net), "net.gexf"))
        assert (events(back), back.directed, back.step) == (events(net), net.directed, net.step)
        assert back.kind == net.kind or (net.events.start == net.events.end).all()
        graph = nx.read_gexf(io.BytesIO(network.to_gexf(net)))
        assert graph.size("weight") == net.event_count
        for *ends, spells in graph.edges(data="spells"):
            assert all(one[1] < other[0] for one, other in pairwise(spells))
            assert all(graph.nodes[n]["start"] <= spells[0][0] <= spells[-1][1] <= graph.nodes[n]["end"] for n in ends)


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (["2024-03-30 10:00:00.25", "2024-03-31 12:00:00"], {}),
        (["2024-03-30 10:00", "2024-03-31 12:00"], {"timezone": "Europe/Lisbon"}),
        (["2024-03-30", "2024-03-31"], {}),
        (["1900-01-01", "1950-01-01"], {"timezone": "America/Sao_Paulo"}),
        (["1.234", "1700000000.123456789"], {}),
        (["0.00001", "-2.5"], {}),
    ],
)
def test_a_round_trip_keeps_times_text_and_attributes(times, options, save):
    odd = ['<a> & "b"', "São\tPaulo\n]]>"]
    edges = pl.DataFrame({"source": odd, "target": ["007", odd[0]], "time": times, "topic": ['x"<\\', None]})
    nodes = pl.DataFrame({"id": odd, "name": ["Ana &amp;", None], 'ro"le': [None, "<b>"]})
    net = network.read(edges, nodes=nodes, **options)
    back = network.read(save(network.to_gexf(net), "net.gexf"))
    assert events(back) == events(net)
    assert back.nodes.equals(net.nodes)


def test_an_export_of_version_1_opens_and_a_later_one_is_refused(save):
    net = network.read(save(EXPORTED))
    assert (net.kind, events(net)) == ("travel", [("a", "b", 1, 4, "x"), ("a", "b", 2, 5, None)])
    assert net.nodes["name"].to_list() == [None, "Bia"]
    with pytest.raises(InputError, match="later Bateia"):
        network.read(save(EXPORTED.replace("events 1", "events 2")))


@pytest.mark.parametrize(
    ("times", "kind", "expected"),
    [
        ('start="1" end="3">', "intervals", [(1, 3)]),
        ('timestamp="2">', "contacts", [(2, 2)]),
        ('timestamps="&lt;[2.0, 4.0]&gt;">', "contacts", [(2, 2), (4, 4)]),
        ('intervals="&lt;[1.0, 2.0]; [4.0, Infinity]&gt;">', "intervals", [(1, 2), (4, 8)]),
        ('><spells><spell timestamp="3"/><spell timestamp="5"/></spells>', "contacts", [(3, 3), (5, 5)]),
        ('><slices><slice start="3" end="5"/></slices>', "intervals", [(3, 5)]),
        ('end="4">', "intervals", [(0, 4)]),
        (">", "intervals", [(0, 8)]),
    ],
)
def test_every_spelling_of_time(times, kind, expected, save):
    nodes = '<node id="a" start="0" end="10"/><node id="b" end="8"/>'
    net = network.read(save(gexf(f'<edge source="a" target="b" {times}</edge>', nodes)))
    assert (net.kind, [event[2:4] for event in events(net)]) == (kind, expected)


def test_an_edge_without_times_lasts_while_both_nodes_do(save):
    spells = {"a": [(10, 30), (0, 4), (50, 60)], "b": [(4.0, 12), (20, 55)]}
    nodes = "".join(f'<node id="{n}" intervals="{[list(spell) for spell in own]}"/>' for n, own in spells.items())
    net = network.read(save(gexf('<edge source="a" target="b"/>', nodes.replace("[[", "[").replace("]]", "]"))))
    assert [event[2:4] for event in events(net)] == [(4, 4), (10, 12), (20, 30), (50, 55)]


def valued(key, *values):
    return "<attvalues>" + "".join(f'<attvalue for="{key}" {value}/>' for value in values) + "</attvalues></edge>"


def test_times_in_dynamic_attributes(save):
    weights = ['value="2" start="1" end="3"', 'value="0.0" start="4" end="5"', 'value="1" timestamp="7"']
    edges = '<edge source="a" target="b">' + valued("weight", *weights)
    edges += '<edge source="b" target="c">' + valued("mood", 'value="x" start="8" end="9"')
    edges += '<edge source="c" target="d" start="2" end="6">' + valued("weight", *weights)
    found = [event[:4] for event in events(network.read(save(gexf(edges))))]
    assert found == [("a", "b", 1, 3), ("b", "c", 1, 9), ("c", "d", 2, 6), ("a", "b", 7, 7)]


def test_an_edge_whose_nodes_never_meet_is_counted(save):
    nodes = '<node id="a" end="2024-01-01 10:00"/><node id="b" start="2024-01-01 11:00"/>'
    edges = '<edge source="a" target="b"/><edge source="b" target="c" timestamp="2024-01-01 12:00"/>'
    net = network.read(save(gexf(edges, nodes)))
    assert [event[:3] for event in events(net)] == [("b", "c", datetime(2024, 1, 1, 12))]
    assert "Left out: 1 spell during which the two nodes never both exist." in net.notes


@pytest.mark.parametrize("version", ["1.2draft", "1.3"])
def test_what_networkx_writes(version, tmp_path):
    def written(*attributes, **options):
        graph = nx.MultiDiGraph([("a", "b", data) for data in attributes])
        graph.nodes["a"]["name"] = "Ana"
        nx.write_gexf(graph, tmp_path / "nx.gexf", version=version)
        net = network.read(tmp_path / "nx.gexf", **options)
        assert net.nodes.to_dict(as_series=False) == {"node": ["a", "b"], "name": ["Ana", None]}
        return net.kind, [event[2:] for event in events(net)]

    assert written({"spells": [(0, 2), (5, 6)]}) == ("intervals", [(0, 2, None), (5, 6, None)])
    assert written({"time": 1, "topic": "x"}, {"time": 4}) == ("contacts", [(1, 1, "x"), (4, 4, None)])
    assert written({"time": 1, "duration": 2}) == ("travel", [(1, 3, None)])
    assert written({"year": 1999}, time="year") == ("contacts", [(1999, 1999, None)])
    assert written({"start": 0, "end": 9, "paid": 4}, time="paid") == ("contacts", [(4, 4, None)])
    with pytest.raises(InputError, match="name it with --time"):
        written({"cost": 1_700_000_000})


def test_networkx_reads_an_export_of_days():
    net = network.read(pl.DataFrame({"source": ["a"], "target": ["b"], "start": ["2024-01-30"], "end": ["2024-02-02"]}))
    graph = nx.read_gexf(io.BytesIO(network.to_gexf(net)))
    assert graph.edges["a", "b"]["spells"] == [("2024-01-30", "2024-02-02")]
    assert events(network.from_networkx(graph, label="none")) == events(net)


@pytest.mark.parametrize("labels", [pl.Series([b"\xff"]), pl.Series([object()], dtype=pl.Object), pl.Series([[1]])])
def test_a_label_column_that_is_no_text_is_not_taken(labels):
    assert network.read(pl.DataFrame({"source": ["a"], "target": ["b"], "time": [1], "label": labels})).labels is None


def test_directions_attributes_and_encodings(save):
    edges = '<edge source="a" target="é" timestamp="1" {}/><edge source="é" target="c" timestamp="2" {}/>'
    assert not network.read(save(gexf(edges.format("", ""), graph=""))).directed
    mixed = save(gexf(edges.format('type="mutual"', "")).encode("utf-16"))
    assert by_node(network.reach(network.read(mixed))) == {"a": 2, "é": 2, "c": 0}
    assert network.read(mixed, directed=False).event_count == 2
    declared = (
        '<attributes class="node"><attribute id="0" title="role"><default>guest</default></attribute></attributes>'
    )
    nodes = '<node id="a"><attvalues><attvalue for="0" value="host"/></attvalues></node><node id="é"/><node id="x"/>'
    net = network.read(save(gexf(edges.format('label="hi"', ""), nodes, attributes=declared)), label="edge_label")
    assert (net.nodes.rows(), net.group) == ([("a", "host"), ("c", None), ("é", "guest")], "role")
    assert net.labels.to_list() == ["hi", None]
    assert "Left out: 1 node without any event." in net.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE gexf [<!ENTITY a "b">]>' + gexf('<edge source="&a;" target="c" start="1"/>'), "entities"),
        (gexf('<edge source="&a;" target="c" start="1"/>'), "undefined entity"),
        (gexf('<edge source="a" target="c" start="1"/>')[:-9], "damaged XML"),
        (gexf('<edge source="a" target="c"/>'), "static graph"),
        (gexf(""), "no edges"),
        (gexf('\n<edge target="c" timestamp="1"/>'), "line 2, column 'source'"),
        (gexf('<edge source="a" target="c" start="3" end="1"/>'), "ends before it starts"),
        ('{"a": {"b": [[1, 2], [3]]}}', "does not have the form"),
        ('{"a": {"b": [[1, 2]]}, "c": 3}', "node 'c'"),
        ('{"a": {"b": [[1, 2]]', "damaged JSON"),
        ('{"a": {"b": [[1, 2], [NaN, 3]]}}', "interval 2"),
    ],
)
def test_bad_documents(text, message, save):
    with pytest.raises(InputError, match=message):
        network.read(save(text))


def test_text_that_xml_cannot_hold_is_refused():
    with pytest.raises(InputError, match="control character"):
        network.to_gexf(contacts("a\x01b>c@1"))


def test_interval_json_from_a_gzip_pipe(monkeypatch):
    text = b'{"z": {}, "a": {"b": [[0, 20], [60, 80]]}, "a": {"c": [[40, 40]]}}'
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(gzip.compress(text)))))
    net = network.read("-")
    assert [event[:4] for event in events(net)] == [("a", "b", 0, 20), ("a", "c", 40, 40), ("a", "b", 60, 80)]
    assert (net.directed, net.step, net.clock.has_unit) == (False, 20, True)


def test_the_hypertext_files(data):
    path = data / "networks/ht2009_contact_intervals.json.gz"
    net = network.read(path)
    pairs = json.loads(gzip.decompress(path.read_bytes()))
    rows = [(*sorted((i, j)), *spell, None) for i in pairs for j in pairs[i] for spell in pairs[i][j]]
    assert sorted(events(net)) == sorted(rows)
    assert net.clock.describe_span(120) == "2 minutes"
    assert network.reach(net)["influence"].sum() == 12_550
    assert network.reach(network.read(path, directed=True))["influence"].sum() == 5_456
    path = data / "networks/ht2009_20sec.gexf.gz"
    net, graph = network.read(path), nx.read_gexf(path)
    rows = [(*sorted(ends), *spell, None) for *ends, spells in graph.edges(data="spells") for spell in spells]
    assert sorted(events(net)) == sorted(rows)
    assert (net.node_count, len(net.links[0]), net.directed, net.group) == (113, 2163, False, None)


def test_the_export_verb_overwrites_only_its_own(bateia, save, tmp_path):
    edges = save("source,target,time\na,b,1\nb,c,3\na,b,4\n", "calls.csv")
    for _ in range(2):
        assert bateia("network", "export", edges).table.row(0) == ("calls.gexf", 3, 2, 3, 3)
    assert bateia("network", "reach", "calls.gexf").out == bateia("network", "reach", edges).out
    bateia("network", "export", edges, "--out", "folder")
    assert (tmp_path / "folder/calls.gexf").read_bytes() == (tmp_path / "calls.gexf").read_bytes()
    theirs = save(EXPORTED, "theirs.gexf")
    assert re.search("not written by Bateia", bateia("network", "export", theirs).err)
    assert theirs.read_text() == EXPORTED


def test_snapshots_to_networkx_and_back():
    days = [datetime(2024, 1, day, hour) for day, hour in [(1, 9), (1, 10), (1, 23), (3, 0)]]
    edges = pl.DataFrame({"source": list("aabc"), "target": list("bbca"), "time": days})
    net = network.read(edges, nodes=pl.DataFrame({"id": ["a", "b"], "role": ["x", "y"]}))
    graphs = dict(network.snapshots(net, "1d"))
    assert [list(graph.edges(data="weight")) for graph in graphs.values()] == [
        [("a", "b", 2), ("b", "c", 1)],
        [],
        [("c", "a", 1)],
    ]
    back = network.from_networkx(graphs)
    assert [(*event[:2], event[2].day) for event in events(back)] == [("a", "b", 1), ("b", "c", 1), ("c", "a", 3)]
    assert back.directed
    assert back.nodes.equals(net.nodes)
    growing = dict(network.snapshots(net, "1d", landmark=True))
    assert [(end.day, graph.size()) for end, graph in growing.items()] == [(2, 2), (3, 2), (4, 3)]


def test_other_forms_of_networkx():
    net = network.from_networkx([nx.path_graph(2), nx.Graph([(1, 2, {"duration": 9})])])
    assert (net.directed, events(net)) == (False, [("0", "1", 0, 0, None), ("1", "2", 1, 1, None)])
    assert nx.utils.graphs_equal(network.to_networkx(net), nx.Graph([(*"01", {"weight": 1}), (*"12", {"weight": 1})]))
    net = network.from_networkx(nx.MultiDiGraph([("a", "b", {"start": t, "end": t + 2}) for t in (1, 5)]))
    assert (net.kind, events(net)) == ("intervals", [("a", "b", 1, 3, None), ("a", "b", 5, 7, None)])
    with pytest.raises(InputError, match="directed"):
        network.from_networkx([nx.Graph(), nx.DiGraph()])
    odd = nx.Graph([(1, 2, {"time": 1, 3: 4, "path": [1, "a"]}), (2, 3, {"time": 2.5, "path": object()})])
    assert [event[2] for event in events(network.from_networkx(odd))] == [1, 2.5]
    for graphs, message in [([nx.Graph([(1, "1")])], "differ only in type"), ([1], "takes a"), (3, "takes a")]:
        with pytest.raises(InputError, match=message):
            network.from_networkx(graphs)
