import os
import threading

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bateia import network
from bateia.core.errors import InputError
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
