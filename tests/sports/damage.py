"""Seeded damage to the files of the exchange and the pitch."""

import os
import re
import subprocess
import sys

import pytest

from bateia import InputError

ODD_VALUES = [
    *(b"0", b"-1", b"1", b"2", b"7", b"0.5", b"1e-320", b"1e9", b"1e308", b"-1e308", b"1e999", b"9" * 13, b"9" * 30),
    *(b"NaN", b"null", b"true", b'""', b'"x"', b"[]", b"{}", b"", "São".encode()),
]
_VALUE = re.compile(rb'"[^"\n]*"(?!\s*:)|-?[0-9][0-9.]*|\b[A-Za-z_]+\b(?!"|=)')
# Runs a verb on each file with 600 MB more than its libraries take.
_CAPPED = """
import re, resource, sys
import polars, numpy
from bateia.cli.main import run
polars.read_csv(b"a\\n1").lazy().group_by("a").len().collect()
taken = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (taken + (600 << 20),) * 2)
for name in sys.argv[2:]:
    assert run(["sports", sys.argv[1], name]) == 2
"""


def refusals(verb, names, folder):
    """What the command says of each file, under a cap on memory."""
    if sys.platform != "linux":
        pytest.skip("needs resource limits")
    line, threads = [sys.executable, "-c", _CAPPED, verb, *names], {"POLARS_MAX_THREADS": "2"}
    done = subprocess.run(line, cwd=folder, env=os.environ | threads, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [said for said in done.stderr.splitlines() if said.startswith("bateia:")]


def repeated(compress, filler, megabytes):
    """Compressed files may be joined, so one megabyte is enough to pack."""
    return compress(filler * (10**6 // len(filler))) * megabytes


def damaged_bytes(content, rng):
    at, other = sorted(rng.randrange(len(content)) for _ in range(2))
    return rng.choice(
        [
            content[:at],
            content[:at] + content[at + rng.randint(1, 9) :],
            content[:at] + rng.randbytes(1) + content[at + 1 :],
            content[:at] + content[other:] + content[at:other],
        ]
    )


def damaged_text(content, rng):
    """With a line moved, doubled or lost, bytes changed, or a value changed once or wherever it stands."""
    way = rng.random()
    if way < 0.1:
        return damaged_bytes(content, rng)
    if way < 0.2:
        lines = content.splitlines(keepends=True)
        line = lines.pop(rng.randrange(len(lines)))
        lines.insert(rng.randrange(len(lines) + 1), line * rng.randrange(3))
        return b"".join(lines)
    old, new = (_VALUE.search(content, rng.randrange(len(content))) or _VALUE.search(content) for _ in range(2))
    value = rng.choice(ODD_VALUES) if rng.random() < 0.7 else new[0]
    if way < 0.5:
        return _VALUE.sub(lambda found: value if found[0] == old[0] else found[0], content)
    return content[: old.start()] + value + content[old.end() :]


def is_accepted(analyse, seed):
    """Whether there are findings that can be written. Any failure but an InputError fails the test."""
    try:
        findings = analyse()
    except InputError:
        return False
    except Exception as error:
        pytest.fail(f"Seed {seed}: {error!r}")
    assert all(abs(value) < float("inf") for value in findings.figures.values() if isinstance(value, float)), seed
    return True
