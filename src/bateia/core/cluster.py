"""Running chunks of work on a Dask cluster. Dask is imported only when one is asked for."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import cycle, islice
from typing import Any, TypeVar

from bateia.core import progress
from bateia.core.errors import InputError, quoted

Result = TypeVar("Result")

_CONNECT_SECONDS = 5
_WORKER_WAIT_SECONDS = 30
_KEPT_ARGUMENTS = 8
# A task costs the scheduler some milliseconds, so it takes several chunks.
_MOST_CHUNKS_PER_TASK = 16
_TASKS_PER_THREAD = 8


class Portable(partial[Result]):
    """Work that `map_chunks` may send to a cluster: a module's function, with its leading arguments.

    Each positional argument is sent once, however many chunks and measures use it. The function must return
    all that it finds, since it may run in another process.
    """


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Run the all-pairs measures and windows of the enclosed work on the Dask scheduler at `address`.

    The answers are the same as without it. With no address, the work stays on this machine.
    """
    if address is None:
        yield
        return
    with _without_log("distributed.client"), _connect(address) as client:
        cluster = Cluster(client, address)
        token = current.set(cluster)
        try:
            cluster.check_workers()
            yield
        finally:
            current.reset(token)


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address
        self._sent: dict[int, tuple[Any, Any]] = {}

    def check_workers(self) -> None:
        from importlib.metadata import version

        with self._while_connected():
            self._threads()
            versions = self.client.run(version, "bateia", on_error="return")
        own = version("bateia")
        for worker, found in versions.items():
            if found != own and not isinstance(found, OSError):  # A worker that has just died does no harm.
                has = f"Bateia {found}" if isinstance(found, str) else "no Bateia"
                raise InputError(f"--cluster: the worker at {worker} has {has}. Install Bateia {own} on every worker.")

    def map(self, work: Portable[Result], chunks: Sequence[Any]) -> Iterator[Result]:
        """The results in order. Dask gives the tasks of a worker that dies to another."""
        with self._while_connected():
            yield from self._results(work, chunks)

    @contextmanager
    def _while_connected(self) -> Iterator[None]:
        """A client that has lost its scheduler fails in many ways, according to what it was doing."""
        from distributed.comm import CommClosedError

        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise InputError(f"--cluster: the scheduler at {quoted(self.address)} went away.") from None

    def _results(self, work: Portable[Result], chunks: Sequence[Any]) -> Iterator[Result]:
        threads = self._threads()
        size = max(1, min(_MOST_CHUNKS_PER_TASK, len(chunks) // (_TASKS_PER_THREAD * len(threads))))
        shared = [self._send(argument) for argument in work.args]
        # Left to itself, the scheduler would keep all tasks on the one worker that holds the arguments.
        tasks = (
            self._submit(partial(_run, work.func, work.keywords, chunks[start : start + size]), shared, worker)
            for start, worker in zip(range(0, len(chunks), size), cycle(threads))
        )
        running = deque(islice(tasks, 3 * len(threads)))
        while running:
            results = self._result(running.popleft())
            running.extend(islice(tasks, 1))
            yield from results

    def _threads(self) -> list[str]:
        """The address of each worker, once for each of its threads."""
        try:
            self.client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"--cluster: the scheduler at {quoted(self.address)} has had no worker for {_WORKER_WAIT_SECONDS} "
                f"seconds. Start one with `dask worker {self.address}`."
            ) from None
        threads = [worker for worker, count in self.client.nthreads().items() for _ in range(count)]
        return threads or self._threads()

    def _send(self, argument: Any) -> Any:
        """As a task, not scattered: the scheduler then keeps it, and it outlives any worker."""
        entry = self._sent.pop(id(argument), None) or (argument, self._submit(partial(_same, argument), []))
        self._sent[id(argument)] = entry
        if len(self._sent) > _KEPT_ARGUMENTS:
            del self._sent[next(iter(self._sent))]
        return entry[1]

    def _submit(self, function: Callable[..., Any], shared: list[Any], worker: str | None = None) -> Any:
        """Data travels inside `function`, where Dask does not take its tuples and strings for tasks."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *shared, pure=False, workers=worker, allow_other_workers=bool(worker))

    def _result(self, task: Any) -> Any:
        from distributed import KilledWorker

        try:
            while True:
                try:
                    return task.result(timeout=_CONNECT_SECONDS)
                except TimeoutError:
                    self._threads()  # With every worker gone, the task would wait for ever.
        except KilledWorker:
            raise InputError("--cluster: several workers died on the same task. Give them more memory.") from None


current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def _without_log(name: str) -> Iterator[None]:
    """Dask logs a traceback for each failure, which is also raised and then told in a line."""
    logger = logging.getLogger(name)
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Dask. In Bateia's folder, run: pip install '.[cluster]'") from None
    progress.update(f"Connecting to {address}")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, AssertionError):
        raise InputError(
            f"--cluster: no Dask scheduler answers at {quoted(address)}. "
            "Give the address that `dask scheduler` prints, as in tcp://HOST:8786."
        ) from None


def _run(
    function: Callable[..., Result], keywords: dict[str, Any], chunks: Sequence[Any], *shared: Any
) -> list[Result]:
    return [function(*shared, chunk, **keywords) for chunk in chunks]


def _same(argument: Any) -> Any:
    return argument
