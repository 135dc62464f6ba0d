"""The one loop that spreads work over threads or a cluster, and reports its progress."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import TypeVar

from bateia.core import cluster, progress
from bateia.core.errors import InputError

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_WORKER = "bateia-chunks"


def map_chunks(work: Callable[[Chunk], Result], chunks: Sequence[Chunk], label: str) -> Iterator[Result]:
    """Yield `work(chunk)` for each chunk, in order, so that sums do not depend on the number of threads.

    Keep a chunk well under a second: Ctrl-C is felt between chunks. Within `cluster.on_cluster`, work that is
    `cluster.Portable` runs there.
    """
    if threading.current_thread().name.startswith(_WORKER):
        yield from map(work, chunks)  # Waiting for the pool from within it would deadlock.
        return
    progress.update(label)
    threads = thread_count()
    results: Iterator[Result]
    if (remote := cluster.current.get()) and isinstance(work, cluster.Portable):
        results = remote.map(work, chunks)
    elif threads == 1 or len(chunks) == 1:
        results = map(work, chunks)
    else:
        results = _on_threads(work, iter(chunks), threads)
    for done, result in enumerate(results, 1):
        progress.update(label, done, len(chunks))
        yield result


def thread_count() -> int:
    """BATEIA_THREADS if it is set, else the cores that this process may use."""
    if setting := os.environ.get("BATEIA_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"BATEIA_THREADS is {setting!r}; it must be a whole number from 1.")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _on_threads(work: Callable[[Chunk], Result], chunks: Iterator[Chunk], threads: int) -> Iterator[Result]:
    pool = _pool(threads, os.getpid())
    # Only a few chunks run ahead, which bounds the memory that waiting results hold.
    running: deque[Future[Result]] = deque(pool.submit(work, chunk) for chunk in islice(chunks, 3 * threads))
    try:
        while running:
            result = running.popleft().result()
            running.extend(pool.submit(work, chunk) for chunk in islice(chunks, 1))
            yield result
    finally:
        for future in running:
            future.cancel()


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool per process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)
