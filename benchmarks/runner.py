"""Time each case beside its peer."""

import argparse
import contextlib
import fnmatch
import importlib
import multiprocessing
import pkgutil
import statistics
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import psutil

from benchmarks import cases
from benchmarks.contest import Unavailable

MOST_REPEATS = 15
SECONDS_EACH = 1


def cases_of(module):
    return dict(importlib.import_module(f"{cases.__name__}.{module}").cases())


def modules_by_case():
    return {name: module.name for module in pkgutil.iter_modules(cases.__path__) for name in cases_of(module.name)}


def first_run(work):
    """The answer, the seconds, and the most memory that this process and its children added, in MB."""
    process, finished = psutil.Process(), threading.Event()
    baseline = process.memory_info().rss
    readings = [baseline]

    def watch():
        while not finished.wait(0.005):
            with contextlib.suppress(psutil.Error):
                readings.append(sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    try:
        answer = work()
    finally:
        finished.set()
    return answer, time.perf_counter() - start, (max(*readings, process.memory_info().rss) - baseline) / 1e6


def median_seconds(work, first):
    """Timed runs follow the first, which warms caches. Past ten seconds that no longer matters."""
    times = []
    while first < 10 and len(times) < MOST_REPEATS and sum(times) < SECONDS_EACH * (1 if len(times) >= 3 else 2):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times or [first])


def measure(module, name, alone):
    """The cells of a case's row, and whether its answers agree."""
    try:
        contest = cases_of(module)[name]()
    except (Unavailable, ModuleNotFoundError) as reason:
        return ["", "", "", "", "", f"skipped: {reason}"], True
    alone = alone or contest.peer is None
    if not alone:
        # The peer goes first: TGLib, for one, can be twice as slow on a heap that others have used.
        theirs, first, _ = first_run(contest.peer)
        peer = median_seconds(contest.peer, first)
    answer, first, memory = first_run(contest.ours)
    ours = median_seconds(contest.ours, first)
    if alone:
        return [f"{ours:.3g} s", "", "", "", f"{memory:.0f} MB", ""], True
    agreed = contest.agree is None or bool(contest.agree(answer, theirs))
    verdict = "yardstick" if contest.agree is None else "agree" if agreed else "DIFFER"
    return [
        f"{ours:.3g} s",
        contest.peer_name,
        f"{peer:.3g} s",
        f"{peer / ours:.3g}×",
        f"{memory:.0f} MB",
        verdict,
    ], agreed


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="the start of a case's name, as in 'network *: star'")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    options = parser.parse_args(arguments)
    modules = modules_by_case()
    names = [name for name in modules if any(fnmatch.fnmatch(name, f"{start}*") for start in options.patterns)]
    if not names:
        return "No case matches. The cases are:\n" + "\n".join(modules)
    print("| Case | Bateia | Peer | Its time | Speed-up | Memory | Answers |\n|---|--:|---|--:|--:|--:|---|")
    all_agreed = True
    for name in names:
        # A process for each case, so that none inherits another's memory or threads.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            cells, agreed = process.submit(measure, modules[name], name, options.alone).result()
        print("|", " | ".join([name, *cells]), "|", flush=True)
        all_agreed &= agreed
    return 0 if all_agreed else "Some answers differ."
