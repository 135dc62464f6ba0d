import uuid
from datetime import UTC, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bateia import InputError, network
from tests.network.naive import by_node

T = 1_700_000_000


def route(net, source="a", target="c"):
    return network.paths(net, source, target).row(0)[1:4]


@pytest.mark.parametrize(
    ("text", "directed"),
    [
        (f"1 2 {T}\n2 3 {T + 60}\n", True),
        ("1 2 0\n2 3 60\n", True),
        ("# time in seconds\n1 2 0\n# 1 3 5\n2 3 60\n", True),
        (f"# SRC DST UNIXTS\n1 2 {T} 1\n2 3 {T + 60} 1\n", True),
        ("from,to,time,source\n1,2,0,web\n2,3,60,app\n", True),
        ("to_user,fromUser,time\n2,1,0\n3,2,60\n", True),
        ('from,to,time,cc\n1,2,0,"x; y"\n2,3,60,x;y\n', True),
        ("from,to,start_date,start_time\n1,2,2024-01-01,23:59:30\n2,3,2024-01-02,00:00:30\n", True),
        ("from,to,Date Sent,Time Sent,length\n1,2,20240101,10:00,0:05:00\n2,3,20240101,10:01,0:01:00\n", True),
        ("1 2 2024-01-01 12:59 PM\n2 3 2024-01-01 01:00 PM\n", True),
        ("1,2,1 de janeiro de 2024 10:00\n2,3,1 de janeiro de 2024 10:01\n", True),
        ("from,to,time\n1,2,10:00\n2,3,10:01\n", True),
        (f"1,2,-5,{T}\n2,3,9,{T + 60}\n", True),
        (f"% sym unweighted\n% 2 3 3\n1 2 1 {T}\n2 3 1 {T + 60}\n", False),
        ("% asym positive\n1 2 900 1\n2 3 5 61\n", True),
        (f"3\n1 2 {T} 480\n2 3 {T + 60} 5\n", True),
        ("140\t1\t2\tMED\tADM\n200\t2\t3\tADM\tMED\n", False),
        ("t,i,j\n140,1,2\n200,2,3\n", False),
        ("time,source,target\n140,1,2\n200,2,3\n", True),
        ("# my small network\n1 2 0\n2 3 60\n", True),
        ("# time to from\n0 2 1\n60 3 2\n", True),
        ("Destino;Origem;Data;Hora\n2;1;13/03/24;10:00\n3;2;13/03/24;10:01\n", True),
        ("1 2 2024-03-13 10:00:00\n2 3 2024-03-13 10:01:00\n", True),
        ("2024-03-13T10:00,1,2\n2024-03-13T10:01,2,3\n", True),
        ("who,whom,moment\n1,2,2024-03-13 10:00\n2,3,2024-03-13 10:01\n", True),
        ("source,target,time\n1,2,20240131235930\n2,3,20240201000030\n", True),
        ("source,target,time\n1,2,23:59:30\n2,3,24:00:30\n", True),
    ],
)
def test_layouts_need_no_options(save, text, directed):
    net = network.read(save(text))
    assert (net.kind, net.directed, route(net, 1, 3)[2]) == ("contacts", directed, 60)
    assert ("are directed" if directed else "are undirected") in str(net.notes)


@pytest.mark.parametrize("seed", range(40))
def test_a_headerless_file_is_read_right_or_asked_about(save, seed):
    rng = np.random.default_rng(seed)
    size, nodes, span = rng.choice([8, 60, 500]), rng.choice([5, 40, 900]), rng.choice([6, 50, 10**5])
    frame = pl.DataFrame({"u": rng.integers(nodes, size=size), "v": rng.integers(nodes, size=size)})
    frame = frame.with_columns(t=rng.integers(span, size=size)).sort(rng.choice(["u", "t"]))
    try:
        notes = network.read(save(frame.write_csv(include_header=False, separator=" "))).notes
    except InputError as error:
        notes = [str(error)]
    assert "source 1, target 2, time 3" in str(notes) or "Give --time" in str(notes)


def test_columns_by_position_and_bipartite_ids(save):
    net = network.read(save("1 2 1\n2 3 2\n3 4 3\n"), time=3)
    assert by_node(network.reach(net)) == {"1": 3, "2": 2, "3": 1, "4": 0}
    net = network.read(save("% bip unweighted\n1 2 1 5\n2 1 1 6\n"))
    assert by_node(network.reach(net)) == {"1": 1, "2": 1, "1'": 0, "2'": 0}


def test_ids_stay_text(save):
    net = network.read(save("source,target,time\n007,7,1\n7.0,NA,2\nZA,NA,3\n"))
    assert net.nodes["node"].to_list() == ["007", "7", "7.0", "NA", "ZA"]


@pytest.mark.parametrize(
    ("text", "options", "kind", "duration"),
    [
        ("from,to,time,duration\na,b,0,5\nb,c,5,2\n", {}, "travel", 7),
        ("from,to,time,duration\na,b,0,5\nb,c,5,2\n", {"duration": "none"}, "contacts", 5),
        ("from,to,departure,arrival\na,b,0,5\nb,c,5,7\n", {}, "travel", 7),
        ("from,to,start,end\na,b,0,5\nb,c,5,7\n", {}, "intervals", 1),
        ("from,to,start,end,duration\na,b,0,5,5\nb,c,5,7,2\n", {"time_end": "end"}, "intervals", 1),
        ("from,to,time,duration\na,b,2024-01-01 10:00,0:01:30\nb,c,2024-01-01 11:00,0:00:01\n", {}, "travel", 3601),
        ("from,to,time,duration\na,b,2024-01-01 10:00,60\nb,c,2024-01-01 11:00,2\n", {"time_unit": "m"}, "travel", 62),
        ("from,to,start,end\na,b,01/02/24,03/02/24\nb,c,05/02/24,13/02/24\n", {}, "intervals", 2 * 86400),
        (
            "u,v,date,departure,arrival\na,b,2024-01-01,10:00,11:00\nb,c,2024-01-02,9:00,10:00\n",
            {},
            "travel",
            86400,
        ),
        ("from,to,time,duration\na,b,20240131,1\nb,c,20240201,1\n", {"time_unit": "d"}, "travel", 2),
        ("from,to,time\na,b,20240131\nb,c,20240201\n", {}, "contacts", 86400),
    ],
)
def test_kinds_and_durations(save, text, options, kind, duration):
    net = network.read(save(text), **options)
    assert (net.kind, route(net)[2]) == (kind, duration)


def test_frames_of_both_libraries():
    times = [datetime(2024, 1, 1), datetime(2024, 1, 2)]
    columns = {"u": [1.0, 2.0], "v": [2, 3], "time": times, "duration": [timedelta(hours=1)] * 2}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        net = network.TemporalNetwork.from_frame(frame)
        assert route(net, 1, 3) == (times[0], datetime(2024, 1, 2, 1), 25 * 3600)


def test_numbers_stay_numbers_until_put_on_the_calendar(save):
    path = save(f"a b {T}\nb c {T + 60}\n")
    assert route(network.read(path)) == (T, T + 60, 60)
    assert route(network.read(path, timezone="Asia/Tokyo"))[0] == datetime.fromtimestamp(T, UTC)
    assert network.read(path, start="2023-11-14 22:14").event_count == 1
    in_days = network.read(save("a b 1\nb c 2.5\n"), origin="2024-02-28", time_unit="d")
    assert route(in_days) == (datetime(2024, 2, 29), datetime(2024, 3, 1, 12), 1.5)
    assert by_node(network.closeness(in_days, "36h"))["a"] == 0.75


def test_a_zone_makes_durations_right_across_a_clock_change(save):
    path = save("from,to,time\na,b,2024-03-31 00:30\nb,c,2024-03-31 02:30\n")
    assert route(network.read(path, timezone="Europe/Lisbon"))[2] == 3600
    with pytest.raises(InputError, match=r"line 3.*clock change"):
        network.read(path, timezone="Europe/Paris")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows of data"),
        ("source,target\na,b\n", {}, "needs a source, a target and a time"),
        ("source,target,weight\na,b,1\n", {}, "which column is the time.*--time"),
        ("source,time,weight\na,1,1\n", {}, "which column is the target.*--target"),
        ("1 2 1\n2 3 2\n3 4 3\n", {}, "which column is the time.*--time"),
        ("from,to,sender,recipient,time\na,b,c,d,1\n", {}, "which column is the source"),
        ("1,a,b,2024-01-01\n2,b,c,2024-01-02\n", {}, "which column is the source"),
        ("1 2 400 2001\n2 1 3 2019\n1 3 90 2003\n", {}, "which column is the time"),
        ("from,to,time\n1,2,100,5\n2,3,200,7\n", {}, "line 2: 4 cells"),
        (f"ann,bob,NA\nb,c,{T}\nc,d,{T}\n", {}, "line 1, column 3: 'NA'"),
        ("from,to,time\na,b,24-01-30\nb,c,24-02-01\n", {}, "--date-order ymd"),
        ("from,to,start,end\na,b,2024-01-01,9999-12-31\n", {}, "line 2.*still open"),
        ("% sym\n1 2 100\n2 3 900\n", {}, "which column is the time"),
        ("source,target,time\na,b,1\n", {"time": "tme"}, "no column 'tme' for --time.*Did you mean 'time'"),
        ("source,target,time\na,b,1\n", {"source": 1, "target": 1}, "different column"),
        ("source,target,time\na,b,1\nb,c,soon\n", {}, "line 3, column 'time': 'soon' is not a number"),
        ("1 2 100\n2 3 200\n3 1 oops\n", {}, "line 3, column 3: 'oops'"),
        ("1 2 oops\n2 3 200\n3 1 300\n", {}, "line 1, column 3: 'oops'"),
        ("source,target,time\na,b,1\nb,c,\n", {}, "line 3, column 'time': an empty cell"),
        ("source,target,time\na,b,1\nb,c,NaN\n", {}, "line 3, column 'time': 'NaN'"),
        ("source,target,time\na,b,1\nb,c,1e300\n", {}, "line 3.*too large"),
        ("source,target,time\na,,1\n", {}, "line 2, column 'target'"),
        ("source,target,time,duration\na,b,1,-2\n", {}, "line 2, column 'duration': '-2' is a negative duration"),
        ("source,target,start,end\na,b,5,4\n", {}, "line 2, column 'end': '4' ends before it starts"),
        ("source,target,start,end,duration\na,b,1,2,1\n", {}, "either --duration 'duration' or --time-end 'end'"),
        ("source,target,time,duration\na,b,45364.41667,2\n", {}, "spreadsheet dates.*--time-unit"),
        ("source,target,time\na,b,1\n", {"step": 1}, "--step is for intervals"),
        ("source,target,time\na,b,1\n", {"start": 2}, "no event between --start and --end"),
        ("source,target,time\na,b,1\n", {"start": 2, "end": 1}, "comes before"),
        ("source,target,time\na,b,1\n", {"start": "2024-01-01"}, "plain numbers"),
        ("source,target,time\na,b,2024-01-01\n", {"start": "2024"}, "give a date"),
        ("source,target,time\na,b,1\n", {"timezone": "Europe/Lisboa"}, "Did you mean 'Europe/Lisbon'"),
        ("source,target,time\na,b,1\n", {"timezone": "UTC"}, "--origin"),
        (f"source,target,time\na,b,{T}\n", {"origin": "1970-01-01", "time_unit": "d"}, "off the calendar"),
        ("source,target,time\na,b,1\n", {"only": "NUR"}, "--nodes"),
    ],
)
def test_bad_input_gets_a_clear_error(save, text, options, message):
    with pytest.raises(InputError, match=message):
        network.read(save(text), **options)


@pytest.fixture
def ward(save):
    edges = save("source,target,time\n1,2,1\n2,3,2\n3,4,3\n1,2,4\n4,4,5\n")
    nodes = save("id;Nome;role;floor\n1;Ana;NUR;1\n2;Bia;NUR;2\n3;Caio;MED;2\n9;Duda;ADM;1\n", "nodes.csv")
    return lambda **options: network.read(edges, nodes=nodes, **options)


def test_attributes_name_and_filter_nodes(ward):
    assert network.paths(ward(), "Ana", "Caio")["path"].item().to_list() == ["1", "2", "3"]
    assert ward(only="NUR").nodes["node"].to_list() == ["1", "2"]
    assert ward(only="floor=2").nodes["name"].to_list() == ["Bia", "Caio"]
    assert "no attributes for 1 node" in str(ward().notes)
    assert "1 node of nodes.csv without any event" in str(ward().notes)
    with pytest.raises(InputError, match=r"no node has the role 'nur'.*'NUR'"):
        ward(only="nur")
    with pytest.raises(InputError, match=r"node 'Anna'.*Did you mean 'Ana'"):
        network.paths(ward(), "Anna")


def test_contact_matrix(ward):
    assert network.contact_matrix(ward()).rows() == [
        ("MED", "(none)", 1, 1),
        ("NUR", "MED", 1, 0.5),
        ("NUR", "NUR", 2, 1),
    ]
    both_ways = network.contact_matrix(ward(directed=False)).filter(target_group="NUR")
    assert both_ways.rows() == [("MED", "NUR", 1, 0.5), ("NUR", "NUR", 2, 2)]
    assert network.contact_matrix(ward(group="floor"))["source_group"].to_list() == ["1", "2", "2"]


def test_attribute_files_without_a_header_or_with_a_conflict(save):
    edges = save("source,target,time\na,b,1\nb,c,2\n")
    net = network.read(edges, nodes=save("a,x\nb,x\nc,y\n", "nodes.csv"))
    assert net.nodes[net.group].to_list() == ["x", "x", "y"]
    with pytest.raises(InputError, match=r"line 3.*listed again"):
        network.read(edges, nodes=save("node,role\na,x\na,y\n", "nodes.csv"))


def test_untidy_frames():
    hours = {"date": pd.to_datetime(["2024-01-01", "2024-01-02"]), "time": [time(15), time(9)]}
    ids = [uuid.UUID(int=number) for number in range(3)]
    assert route(network.read(pd.DataFrame({"from": ids[:2], "to": ids[1:], **hours})), ids[0], ids[2])[2] == 18 * 3600
    assert route(network.read(pd.DataFrame([["a", " b", 10], ["b", "c ", 35]])))[2] == 25
    dates = pl.Series(["2024-01-01", "2024-01-02"], dtype=pl.Categorical)
    assert route(network.read(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "date": dates})))[2] == 86400


def test_compact_dates_as_options(save):
    assert network.read(save(f"a b {T}\nb c {T + 86400}\n"), start="20231115").event_count == 1
    assert route(network.read(save("a b 0\nb c 60\n"), origin="20240101"))[0] == datetime(2024, 1, 1)


def test_row_numbers_in_a_node_file_are_not_its_key(save):
    edges = save("source,target,time\n0,1,1\n1,2,2\n")
    nodes = save(",person,Role\n0,2,A\n1,1,A\n2,0,B\n3,,C\n4,,D\n", "nodes.csv")
    assert network.read(edges, nodes=nodes).nodes["Role"].to_list() == ["B", "A", "A"]
    assert network.read(edges, nodes=nodes, only="role=A").event_count == 1


def test_labels_stay_with_their_events(save):
    path = save("from,to,start,end,Topic,lang\nc,a,5,9,z,pt\na,b,0,8,y,en\nb,a,2,3,,pt\nb,c,1,7,x,en\n")
    assert network.read(path).labels.to_list() == ["y", "x", None, "z"]
    assert network.read(path, label="lang").labels.to_list() == ["en", "en", "pt", "pt"]
    assert network.read(path, label="none").labels is None
    assert network.read(path, start=6, directed=False).labels.to_list() == ["y", "z", "x"]


@pytest.mark.parametrize("odd", ["0", "07", "+7", "7.0", "-7", "18446744073709551616"])
def test_ids_that_are_all_numbers_keep_their_spelling(odd):
    net = network.read(pl.DataFrame({"source": ["7", "10"], "target": [odd, "9"], "time": [1, 2]}))
    assert net.nodes["node"].to_list() == sorted(["7", "10", "9", odd])
    assert net.nodes["node"][net.events.target].to_list() == [odd, "9"]


@pytest.mark.parametrize("rows", ["1,2,5\nNA,2,6", "1,2,5\n2,NaN,6", "a,b,5\n#N/A,b,6", "a,b,5\nb,n/a,6"])
def test_a_missing_value_is_no_node(save, rows):
    with pytest.raises(InputError, match=r"line 3.*marks a missing value"):
        network.read(save("source,target,time\n" + rows))


def test_namibia_is_a_node_and_a_missing_role_is_no_group(save):
    roles = save("id,role\nNA,#N/A\nZA,port\n", "roles.csv")
    net = network.read(save("source,target,time\nNA,ZA,1\n"), nodes=roles)
    assert net.nodes.rows() == [("NA", None), ("ZA", "port")]
    assert "not as a missing value: 'NA'" in str(net.notes)


@pytest.mark.parametrize(
    ("rows", "ids"), [("1.0,2,5\n2.0,3,6", "1 2 3"), ("1,2.0,5\n2,3.0,6", "1 2 3"), ("1.0,2.0,5\n2.0,2,6", "1.0 2 2.0")]
)
def test_one_column_of_ids_written_as_floats(save, rows, ids):
    assert network.read(save("source,target,time\n" + rows)).nodes["node"].to_list() == ids.split()


def test_only_may_be_repeated(bateia, save):
    line = ["network", "reach", save("source,target,time\na,b,1\nb,c,2\n")]
    line += ["--nodes", save("id,ward\na,1\nb,2\nc,3\n", "wards.csv"), "--group", "ward"]
    for only in (["1,2"], ["1", "--only", "2"], ["ward=1,2"], ["ward=1", "--only", "ward=2"]):
        assert bateia(*line, "--only", *only).table["node"].to_list() == ["a", "b"]


def test_spreadsheet_dates_take_an_origin_and_no_durations_in_seconds(save):
    path = save("from,to,date,duration\na,b,45322.53125,0.5\nb,c,45322.75,0.25\n")
    with pytest.raises(InputError, match="--time-unit d --origin 1899-12-30"):
        network.read(path)
    for options in ({"origin": "1899-12-30"}, {}):
        reached = network.influence_set(network.read(path, time_unit="d", **options), "a")
        assert [(node, str(arrival)) for node, arrival in reached.rows()] == [("b", "2024-02-01 00:45:00")]


@pytest.mark.parametrize(("verb", "option"), [("windows", "--every"), ("reach", "--max-wait"), ("motifs", "--within")])
def test_a_span_on_spreadsheet_dates_needs_its_unit(bateia, save, verb, option):
    rows = "from,to,date\na,b,{}\nb,c,{}\nc,a,{}\n"
    serial = save(rows.format(45322, 45324, 45330), "serial.csv")
    assert "Write 3d or 3s" in bateia("network", verb, serial, option, "3").err
    written = save(rows.format("2024-01-31", "2024-02-02", "2024-02-08"))
    assert bateia("network", verb, serial, option, "3d").table.equals(
        bateia("network", verb, written, option, "3d").table
    )


@pytest.mark.parametrize(("other", "meant"), [("EU", "NA"), ("europe", None)])
def test_na_is_a_code_among_codes(save, other, meant):
    edges = save(f"from,to,time,label\na,b,1,NA\nb,c,2,{other}\n")
    net = network.read(edges, nodes=save(f"node,region\na,NA\nb,{other}\nc,n/a\n", "nodes.csv"))
    assert net.nodes["region"].to_list() == [meant, other, None]
    assert net.labels.to_list() == [meant, other]
    assert network.windows(edges, 1)["top_labels"].list.first().to_list() == [meant, other]
