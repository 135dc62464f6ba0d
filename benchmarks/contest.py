"""What a benchmark case is made of."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


class Unavailable(Exception):
    """The case cannot run here, for the reason given."""


@dataclass(frozen=True)
class Contest:
    """Two ways to one answer. A case is a function that prepares its input and returns one of these."""

    ours: Callable[[], Any]
    peer: Callable[[], Any] | None = None
    peer_name: str = ""
    agree: Callable[[Any, Any], bool] | None = None
    """Takes both answers. None where the peer is only a yardstick, and computes something else."""


def data_file(name: str) -> Path:
    path = Path(os.environ.get("BATEIA_DATA", "")) / name
    if not path.exists():
        raise Unavailable(f"BATEIA_DATA has no {name}")
    return path.resolve()


@cache
def scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="bateia-bench-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def python(*arguments: object, **variables: str) -> bytes:
    """Run Python as a process of its own, in the scratch folder, and return its standard output."""
    line = [sys.executable, *map(str, arguments)]
    done = subprocess.run(line, cwd=scratch(), env=os.environ | variables, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return done.stdout


def command(*arguments: object, **variables: str) -> bytes:
    return python("-m", "bateia", *arguments, **variables)
