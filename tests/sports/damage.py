"""Seeded damage to the files of the exchange and the pitch."""

import re

import pytest

from bateia import InputError

ODD_VALUES = [
    *(b"0", b"-1", b"1", b"2", b"7", b"0.5", b"1e-320", b"1e9", b"1e308", b"-1e308", b"1e999", b"9" * 13, b"9" * 30),
    *(b"NaN", b"null", b"true", b'""', b'"x"', b"[]", b"{}", b"", "São".encode()),
]
_VALUE = re.compile(rb'"[^"\n]*"(?!\s*:)|-?[0-9][0-9.]*|\b[A-Za-z_]+\b(?!"|=)')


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
