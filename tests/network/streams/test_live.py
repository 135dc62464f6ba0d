import os
import threading

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bateia import network
from bateia.core.errors import InputError
from bateia.files import opening
from bateia.network.streams import live
from tests.network.streams.twin import bounds, counts, from_scratch, random_log

SHAPES = [{}, {"width": 25}, {"width": 4}, {"landmark": True}]


def calls(*times):
    return pl.DataFrame({"source": "a", "target": [f"n{time}" for time in times], "time": times})


@pytest.mark.parametrize("intervals", [False, True])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_stream_is_right_between_batches_and_at_the_end(shape, intervals):
    events = random_log(4, intervals=intervals, labels=True).sort("time")
    stream, closed = network.Stream(10, **shape, watch="7"), []
    for taken in range(0, events.height, 37):
        closed.append(stream.add(events.slice(taken, 37).reverse()))
        table = stream.windows()
        assert counts(table) == from_scratch(events.head(taken + 37), bounds(table))
    table = pl.concat([part for part in [*closed, stream.close()] if part.width])
    whole = network.windows(events, 10, **shape, watch="7")
    assert_frame_equal(table.drop("late").head(whole.height), whole)
    assert_frame_equal(table, stream.windows())
    assert (stream.late, stream.events) == (0, events.height)


def test_enough_lateness_makes_disorder_harmless():
    events = random_log(6).with_row_index().sort(pl.col("time") + pl.col("index") % 25).drop("index")
    stream = network.Stream(10, lateness=25, measures="closeness", scale=5)
    for batch in events.iter_slices(20):
        stream.add(batch)
    stream.close()
    assert stream.late == 0
    assert_frame_equal(stream.windows().drop("late"), network.windows(events, 10, measures="closeness", scale=5))


def test_a_late_event_is_counted_and_joins_the_windows_still_open():
    stream = network.Stream(10, width=20)
    stream.add(calls(1, 25))
    stream.add(calls(2, 15, -40))
    assert stream.windows().select("start", "events", "late").rows() == [(0, 1, 0), (10, 2, 3)]
    assert stream.network().nodes["node"].to_list() == ["a", "n15", "n25"]
    assert (stream.late, stream.events) == (3, 5)


def test_a_bad_or_empty_batch_changes_nothing():
    stream = network.Stream(1)
    assert stream.windows().is_empty()
    stream.add(calls(1, 2))
    before = stream.windows()
    assert stream.add(calls(3).clear()).is_empty()
    for batch, message in ((calls(3, 10**8), "windows or more"), (calls("3", "soon"), "'soon' is not a number")):
        with pytest.raises(InputError, match=message):
            stream.add(batch)
    assert_frame_equal(stream.windows(), before)
    assert stream.add(calls(3))["events"].to_list() == [1]


def test_order_does_not_matter_within_a_file_of_many_blocks(save, monkeypatch):
    monkeypatch.setattr(opening, "BLOCK_BYTES", 1000)
    events, stream = random_log(6, labels=True), network.Stream(10)
    stream.add(save(events.write_csv()))
    stream.close()
    assert stream.late == 0
    assert_frame_equal(stream.windows().drop("late"), network.windows(events, 10))


def test_a_live_log_may_repeat_its_header_and_takes_no_filter_of_nodes(save, bateia):
    command = "network", "windows", save("from,to,time\na,b,1\nfrom,to,time\nb,c,12\n"), "--every", "10", "--live"
    result = bateia(*command)
    assert result.table["events"].to_list() == [1, 1]
    assert "1 repeated header" in result.err
    assert "--only needs the whole network" in bateia(*command, "--only", "NUR").err


def follow(monkeypatch, texts, **options):
    monkeypatch.setattr(live, "text_blocks", lambda *_: iter(texts))
    stream = network.Stream(10, **options)
    return stream, stream.follow(__file__)


@pytest.mark.parametrize("footer", ["Total,9,28\n", "Total,,\n", "Grand total,9,28\nSource: the exchange\n"])
@pytest.mark.parametrize("by_line", [False, True])
def test_a_live_log_may_end_in_a_total(monkeypatch, footer, by_line):
    text = "from,to,time\n1,2,1\n2,3,12\n3,4,15\n" + footer
    stream, windows = follow(monkeypatch, text.splitlines(keepends=True) if by_line else [text])
    assert pl.concat(windows)["events"].to_list() == [1, 2]
    assert any("the totals in line 5" in note for note in stream.notes)


def test_a_live_total_may_come_first_or_be_kept(monkeypatch):
    top, rows, total = "from,to,time\n", "1,2,1\n2,3,12\n3,4,15\n", "Total,9,28\n"
    assert pl.concat(follow(monkeypatch, [top + total + rows])[1])["events"].to_list() == [1, 2]
    assert pl.concat(follow(monkeypatch, [top + rows, total], totals="keep")[1])["events"].to_list() == [1, 2, 1]


def test_a_node_called_all_waits_only_while_it_could_be_a_total(monkeypatch):
    texts = iter(["from,to,time\na,b,1\nb,c,2\n", "c,all,3\n", "a,c,4\n", "b,all,12\n", "a,b,13\n"])
    _, windows = follow(monkeypatch, texts)
    assert next(windows)["events"].to_list() == [4]
    assert list(texts) == ["a,b,13\n"]


def test_numbers_called_date_stay_numbers_in_later_batches():
    stream = network.Stream(10_000)
    for time in (5, 20_005):
        stream.add(pl.DataFrame({"from": ["a"], "to": ["b"], "date": [time + 0.5]}))
    assert stream.windows()["events"].to_list() == [1, 0, 1]


def test_assumptions_and_late_events_are_told_before_a_live_log_ends(monkeypatch):
    said = []

    def arriving(*_):
        yield from ("from,to,time\na,b,1\nb,c,25\n", "c,d,2\n", "c,d,3\n")
        assert "Edges are directed; --undirected changes that." in said
        assert said[-2].startswith("Times are taken as seconds")
        assert said[-1].startswith("Late so far: 1 event.")

    monkeypatch.setattr(live, "text_blocks", arriving)
    live.live_windows(__file__, "10s", len, said.append)
    assert said[-1].startswith("2 of the 4 events came late")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_gives_each_window_before_it_ends(tmp_path):
    pipe, seen = tmp_path / "pipe", threading.Event()
    os.mkfifo(pipe)

    def write():
        with pipe.open("w", encoding="utf-8") as file:
            print("from,to,time\nJoão,b,1\nb,c,12", file=file, flush=True)
            if seen.wait(120):
                print("c,d,3\n\nc,e,13", file=file)

    writer = threading.Thread(target=write)
    writer.start()
    windows = network.Stream(10).follow(str(pipe))
    assert next(windows).select("events", "top_nodes").rows() == [(1, ["João", "b"])]
    seen.set()
    assert pl.concat(windows).select("events", "late").rows() == [(2, 1)]
    writer.join()
