"""The same answers from a cluster of two processes on this machine."""

import os
import socket
import sys
import time

import numpy as np
import polars as pl
import pytest

from bateia import InputError
from bateia.core import cluster
from bateia.core.chunks import map_chunks
from bateia.core.cluster import Portable, on_cluster
from bateia.network import bridging
from bateia.network.schedule import Schedule

distributed = pytest.importorskip("distributed")


@pytest.fixture
def workers():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **settings) as local:
        yield local


def test_answers_are_the_same_though_a_worker_is_killed(workers, bateia, tmp_path, monkeypatch):
    def meet(folder, _):
        """Returns once two processes are in it."""
        (folder / str(os.getpid())).touch()
        for _ in range(6000):
            if len(list(folder.iterdir())) == 2:
                break
            time.sleep(0.02)
        return os.getpid()

    with on_cluster(workers.scheduler_address):
        processes = set(map_chunks(Portable(meet, tmp_path), range(2), "Testing"))
        assert len(processes - {os.getpid()}) == 2
        assert set(map_chunks(lambda _: os.getpid(), range(4), "Testing")) == {os.getpid()}
        with pytest.raises(InputError, match="--kind"):
            list(map_chunks(Portable(bridging._rule, None, pooled=False), ["scenic"], "Testing"))

    rng = np.random.default_rng(0)
    edges = pl.DataFrame(rng.integers(700, size=(4000, 3)), schema=["source", "target", "time"])
    edges.write_csv(tmp_path / "edges.csv")
    monkeypatch.setattr(bridging, "_OPERATIONS_PER_CHUNK", 40_000)
    line = ["network", "centrality", "edges.csv", "--measure", "closeness,latency,betweenness,pooled,influence"]
    alone = bateia(*line).out
    submit, sent, tasks = cluster.Cluster._submit, [], []

    def watched(self, function, shared, worker=None):
        (tasks if worker else sent).append(worker or function.args[0])
        if len(tasks) == 20 and worker:
            workers.workers[0].process.process._process.kill()
        return submit(self, function, shared, worker)

    monkeypatch.setattr(cluster.Cluster, "_submit", watched)
    assert bateia(*line, "--cluster", workers.scheduler_address).out == alone
    assert len(tasks) > 40
    assert sum(isinstance(argument, Schedule) for argument in sent) == 1

    edges.head(300).write_csv(tmp_path / "few.csv")
    for folder, where in [("here", []), ("there", ["--cluster", workers.scheduler_address])]:
        bateia("network", "report", "few.csv", "--out", folder, *where)
    assert (tmp_path / "here/report.html").read_bytes() == (tmp_path / "there/report.html").read_bytes()


def test_no_scheduler_no_worker_and_no_dask(bateia, save, monkeypatch):
    edges = save("source,target,time\na,b,1\n")
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    monkeypatch.setattr(cluster, "_WORKER_WAIT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        for given in (address, f"nonsense://{address}"):
            status, out, err = bateia("network", "reach", edges, "--cluster", given)
            assert (status, out, err.count("\n")) == (2, "", 1)
            assert "no Dask scheduler answers" in err
        with monkeypatch.context() as without:
            without.setitem(sys.modules, "distributed", None)
            assert ".[cluster]" in bateia("network", "reach", edges, "--cluster", address).err
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 20)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as empty:
        assert "no worker" in bateia("network", "reach", edges, "--cluster", empty.scheduler_address).err


def test_a_scheduler_lost_between_two_measures(monkeypatch):
    import dask

    settings = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **settings) as local,
        on_cluster(local.scheduler_address),
    ):
        with pytest.raises(FileNotFoundError):
            list(map_chunks(Portable(os.stat), [""], "Testing"))
        # Or the local cluster, as it closes, would call its scheduler for half a minute.
        monkeypatch.setitem(dask.config.get("distributed.comm.timeouts"), "connect", "0.2s")
        local.sync(local.scheduler.close)
        with pytest.raises(InputError, match="went away"):
            list(map_chunks(Portable(abs), [1], "Testing"))
