"""Windows and samples of telephone calls, beside DuckDB, plain Polars and Raphtory.

Commands are timed from a CSV file to the result, as whole processes on both sides. Bateia's windows also give
new and lost nodes, degrees, components and leaders, which the peers are not asked for.
"""

import io
import subprocess
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from bateia import network
from benchmarks import calls
from benchmarks.contest import Contest, command, data_file, python, scratch
from benchmarks.shapes import shaped

DAY = 86400
SIZES = {"100k": (100_000, 20_000), "1M": (1_000_000, 200_000), "10M": (10_000_000, 1_000_000)}
TELEPHONE_COMPANY = (386_492_749, 11_916_442)

DUCKDB = """
import sys, duckdb
duckdb.sql("set enable_progress_bar = false")
day = "time // 86400" if sys.argv[2] == "unix" else "time::date"
print(duckdb.sql(f'''
    with calls as materialized (select caller, callee, {day} as day from read_csv('{sys.argv[1]}')),
    pairs as (select day, count(*) edges, sum(n) events
              from (select *, count(*) n from calls group by all) group by day),
    nodes as (select day, count(*) nodes
              from (select day, caller from calls union select day, callee from calls) group by day)
    select nodes, edges, events from nodes join pairs using (day) order by day''').fetchall())
"""
POLARS = """
import sys, polars as pl
day = pl.col("time") // 86400 if sys.argv[2] == "unix" else pl.col("time").dt.date()
calls = pl.scan_csv(sys.argv[1], try_parse_dates=sys.argv[2] != "unix").group_by(day).agg(
    nodes=pl.col("caller").append(pl.col("callee")).n_unique(),
    edges=pl.struct("caller", "callee").n_unique(),
    events=pl.len(),
)
print(calls.sort("time").drop("time").collect().rows())
"""
RAPHTORY = """
import sys, polars as pl, raphtory
graph = raphtory.Graph()
graph.load_edges(pl.read_csv(sys.argv[1]), time="time", src="caller", dst="callee")
days = range(graph.earliest_time.t // 86400 * 86400, graph.latest_time.t + 1, 86400)
views = (graph.window(day, day + 86400) for day in days)
print([(view.count_nodes(), view.count_edges(), view.count_temporal_edges()) for view in views])
"""
DUCKDB_SAMPLE = """
import sys, duckdb
duckdb.sql("set enable_progress_bar = false")
duckdb.sql(f"copy (from read_csv('{sys.argv[1]}') using sample reservoir(10000 rows) order by time) to '/dev/stdout'")
"""
PEERS = {"DuckDB": DUCKDB, "Polars": POLARS, "Raphtory": RAPHTORY}


def cases():
    yield "network command windows: calls 100k", partial(daily_command, "100k", "unix", "Polars")
    for peer in PEERS:
        yield f"network command windows: calls 10M, beside {peer}", partial(daily_command, "10M", "unix", peer)
    yield "network command windows: calls 10M dated", partial(daily_command, "10M", "dated", "Polars")
    yield "network command windows: calls 10M piped", partial(piped, *SIZES["10M"])
    yield "network command windows: calls 386M piped", partial(piped, *TELEPHONE_COMPANY)
    for size in ("100k", "10M"):
        yield f"network windows: calls {size}", partial(daily, size)
        yield f"network command sample: calls {size}", partial(sample_command, size)
        yield f"network sample: calls {size}", partial(reservoir, size)
    for case in (forgetting, heavy, ego):
        yield f"network sample, {case.__name__}: calls 10M", partial(case, "10M")
    yield "network sample, ego: chain 1M", partial(on_shape, network.sample, "chain 1M", ego="1", radius=100_000)
    yield "network windows, sliding: calls 100k", partial(overlapping, "100k", width=7 * DAY)
    for name in ("star 1M", "intervals 1M"):
        yield f"network windows, sliding: {name}", partial(on_shape, network.windows, name, "1m", width="7d")
    yield "network windows, landmark: calls 100k", partial(overlapping, "100k", landmark=True)
    yield "network windows, labels: star 1M", labelled_star
    for name, file, days in (("CollegeMsg", "CollegeMsg", 7), ("MathOverflow", "sx-mathoverflow", 28)):
        yield f"network windows, closeness: {name}", partial(closeness, file, days * DAY)
    for size in ("100k", "1M"):
        yield f"network Stream: calls {size}", partial(stream, size)


def on_shape(function, name, *arguments, **options):
    return Contest(partial(function, shaped(name), *arguments, **options))


def labelled_star():
    """Each leaf has a label of its own."""
    log = shaped("star 1M").with_columns(label=pl.format("#{}", pl.max_horizontal("source", "target")))
    return Contest(partial(network.windows, log, "10m", width="7d"))


def calls_file(size, times="unix"):
    path = scratch() / "calls.csv"
    with path.open("wb") as file:
        calls.write(file, *SIZES[size], dated=times == "dated")
    return path


def counts(table):
    return table.select("nodes", "edges", "events").rows()


def daily_command(size, times, peer):
    path = calls_file(size, times)
    return Contest(
        partial(command, "network", "windows", path, "--every", "1d"),
        partial(python, "-c", PEERS[peer], path, times),
        f"{peer} script",
        lambda ours, theirs: str(counts(pl.read_csv(io.BytesIO(ours)))) == theirs.decode().splitlines()[-1],
    )


def daily(size):
    """The same, in a process that has its libraries loaded."""
    path = calls_file(size)

    def theirs():
        sys.argv[1:] = str(path), "unix"
        with redirect_stdout(io.StringIO()) as printed:
            exec(POLARS, {})
        return printed.getvalue().splitlines()[-1]

    return Contest(partial(network.windows, path, "1d"), theirs, "Polars", lambda a, b: str(counts(a)) == b)


def piped(count, numbers):
    """The time and the memory include the generator's, which shares the cores."""

    def run():
        writing = [sys.executable, "-m", "benchmarks.calls", str(count), str(numbers)]
        reading = [sys.executable, "-m", "bateia", "network", "windows", "-", "--every", "1d"]
        with subprocess.Popen(writing, stdout=subprocess.PIPE, cwd=Path(calls.__file__).parents[1]) as writer:
            done = subprocess.run(reading, stdin=writer.stdout, capture_output=True, check=True)
        table = pl.read_csv(io.BytesIO(done.stdout))
        assert (table.height, table["events"].sum()) == (calls.DAYS, count)

    return Contest(run)


def overlapping(size, **shape):
    """Six-hourly windows beside a Polars query for each, which is quicker here than its own sliding groups."""
    path = calls_file(size)
    bounds = network.windows(path, "6h", **shape).select("start", "end").rows()

    def theirs():
        log = pl.read_csv(path)
        nodes = pl.col("caller").append(pl.col("callee")).n_unique()
        found = {"nodes": nodes, "edges": pl.struct("caller", "callee").n_unique(), "events": pl.len()}
        windows = (log[slice(*log["time"].search_sorted(pl.Series(window)))] for window in bounds)
        return [window.select(**found).row(0) for window in windows]

    return Contest(partial(network.windows, path, "6h", **shape), theirs, "Polars", lambda a, b: counts(a) == b)


def stream(size):
    """The open day's counts after each of 100 batches."""
    import raphtory

    log = pl.read_csv(calls_file(size))
    batches = list(log.iter_slices(log.height // 100))

    def ours():
        live, answers = network.Stream("1d"), []
        for batch in batches:
            live.add(batch)
            answers.append(counts(live.windows())[-1])
        return answers

    def theirs():
        graph, answers = raphtory.Graph(), []
        for batch in batches:
            graph.load_edges(batch, time="time", src="caller", dst="callee")
            day = graph.window(start := batch["time"][-1] // DAY * DAY, start + DAY)
            answers.append((day.count_nodes(), day.count_edges(), day.count_temporal_edges()))
        return answers

    return Contest(ours, theirs, "Raphtory", lambda a, b: a == b)


def beside_duckdb(size, query, agree, /, **options):
    import duckdb

    duckdb.sql("set enable_progress_bar = false")
    path = calls_file(size)
    theirs = partial(duckdb.sql, query.format(calls=f"read_csv('{path}')"))
    return Contest(partial(network.sample, path, **options), lambda: theirs().pl(), "DuckDB", agree)


def same_spread_in_time(ours, theirs):
    return ours.height == theirs.height and abs(ours["time"].median() - theirs["time"].median()) < DAY


def reservoir(size):
    return beside_duckdb(size, "from {calls} using sample reservoir(10000 rows)", same_spread_in_time, size=10_000)


def sample_command(size):
    path = calls_file(size)
    return Contest(
        partial(command, "network", "sample", path),
        partial(python, "-c", DUCKDB_SAMPLE, path),
        "DuckDB script",
        lambda *answers: same_spread_in_time(*map(pl.read_csv, answers)),
    )


def forgetting(size):
    query = "from {calls} order by log2(-ln(random())) - time / 86400 limit 10000"
    return beside_duckdb(size, query, same_spread_in_time, size=10_000, half_life="1d")


def heavy(size):
    def agree(ours, theirs):
        return ((ours["events"] <= theirs["n"]) & (theirs["n"] <= ours["events"] + ours["error"].max())).all()

    query = "select caller, callee, count(*) n from {calls} group by all order by n desc limit 100"
    return beside_duckdb(size, query, agree, size=100, method="heavy")


def ego(size):
    query = f"""
        with calls as materialized (from {{calls}}), near as (
            select unnest([caller, callee]) node from calls where {calls.BUSIEST} in (caller, callee))
        from calls where caller in (from near) and callee in (from near)"""
    return beside_duckdb(size, query, lambda ours, theirs: ours.height == theirs.height, ego=calls.BUSIEST)


def closeness(name, every):
    """Both sides start from the file. TGLib takes each window from a file of its own."""
    import pytglib

    path = data_file(f"networks/{name}.txt.gz")

    def theirs():
        log = pl.read_csv(path, has_header=False, separator=" ", new_columns=["u", "v", "t"]).sort("t")
        first, means = log["t"][0] // DAY * DAY, []
        for _, window in log.with_columns(travel=1).group_by((pl.col("t") - first) // every, maintain_order=True):
            window.write_csv(scratch() / "window.tg", separator=" ", include_header=False)
            graph = pytglib.load_ordered_edge_list(str(scratch() / "window.tg"))
            nodes = graph.getNumberOfNodes()
            means.append(sum(pytglib.temporal_closeness(graph, pytglib.Distance_Type.Fastest)) / nodes / (nodes - 1))
        return means

    ours = partial(network.windows, path, every, measures="closeness", scale=1)
    return Contest(ours, theirs, "TGLib", lambda a, b: np.allclose(a["closeness"].drop_nulls(), b))
