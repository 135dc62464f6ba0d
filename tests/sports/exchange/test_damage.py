"""Damaged and outsized files give a result or a message, soon and in little memory."""

import bz2
import gzip
import os
import random
import tarfile
from functools import partial

import pytest

from bateia import sports
from bateia.sports.exchange.formats import sources
from tests.sports.damage import damaged_bytes, damaged_text, is_accepted, refusals, repeated
from tests.sports.exchange.streams import change, closed, define, tar_of, text


def stream(back, lay):
    def offers(field, price):
        return {field: [[price, 40]] if field.startswith("at") else [[0, price, 40]]}

    def quote(runner, price, traded):
        both = offers(back, price) | offers(lay, round(price + 0.02, 2))
        return change(runner, **both, trd=[[price, traded]], ltp=price, tv=traded)

    runners = [{"status": "ACTIVE", "name": name, "adjustmentFactor": 30} for name in "ABC"]
    facts = {"numberOfWinners": 1, "betDelay": 0, "eventId": "7", "bettingType": "ODDS", "name": "Race"}
    return text(
        (0, define(runners=runners, **facts) | {"img": True}),
        *((480 + 3 * step, quote(1 + step % 3, 2.5, 10 * step + 10)) for step in range(15)),
        (560, define(runners=[*runners[:2], runners[2] | {"status": "REMOVED"}], **facts)),
        (600, define(runners=[each | {"bsp": 2.5, "hc": 0} for each in runners], inPlay=True, **facts)),
        (601, quote(1, 2.2, 900)),
        (700, closed(**facts)),
    ).encode()


STREAMS = [stream("atb", "atl"), stream("batb", "batl"), stream("bdatb", "bdatl"), stream("at_", "at__")]


def damaged_stream(rng):
    return damaged_text(rng.choice(STREAMS), rng)


def damaged_packing(rng):
    plain = STREAMS[0]
    archive = tar_of({"a" * 150: bz2.compress(plain), "notes": b"hello", "b": plain}).rstrip(b"\0") + bytes(1536)
    return damaged_bytes(rng.choice([gzip.compress(plain), bz2.compress(plain), archive, gzip.compress(archive)]), rng)


def header(kind, size):
    info = tarfile.TarInfo("a")
    info.type, info.size = kind, size
    return info.tobuf(tarfile.GNU_FORMAT)


def odd_headers(rng):
    """Their checksums are right, so that the sizes are believed."""
    records = [b"", b"11 size=-9\n", b"24 size=999999999999999\n", b"20 GNU.sparse.map=x\n", b"0 a=b\n", STREAMS[0]]
    sizes = [0, -512, 11, 20, 24, len(STREAMS[0]), 2**25, 2**70]
    parts = [
        header(bytes([rng.choice(b"0125LKSxgZ")]), rng.choice(sizes)) + rng.choice(records).ljust(512, b"\0")
        for _ in range(rng.randint(1, 2))
    ]
    return b"".join(parts) + tar_of({"b": STREAMS[0]})


@pytest.mark.parametrize("damaged", [damaged_stream, damaged_packing, odd_headers])
def test_damage_gives_a_result_or_a_message(save, damaged):
    def analyse(seed):
        path = save(damaged(random.Random(seed)), "1.1")
        return sports.findings.exchange(sports.exchange.read(path, skip_invalid=bool(seed % 2)))

    assert {is_accepted(partial(analyse, seed), seed) for seed in range(60)} == {True, False}


def test_limits_are_refused_in_little_memory(save, tmp_path):
    line = b'{"op":"mcm"}' + b" " * 987 + b"\n"
    save(repeated(bz2.compress, line, 900), "tiny.bz2")
    save(repeated(partial(gzip.compress, compresslevel=1), line, 1100), "long.gz")
    save(repeated(partial(gzip.compress, compresslevel=1), b'{"op":1}\n', 100), "lines.gz")
    os.truncate(save(line, "plain"), 2**31)
    save(gzip.compress(header(tarfile.GNUTYPE_LONGNAME, 2**31)) + repeated(gzip.compress, b"a", 2200), "name.tgz")
    save(header(tarfile.REGTYPE, 2**60) + bytes(2048), "claim.tar")
    save(text((0, define(runners=["ACTIVE"] * 5001))), "runners")
    expected = {
        "tiny.bz2": "over 1,000 times its size",
        "long.gz": "over 1,000,000,000 characters",
        "lines.gz": "10,000,000 lines",
        "plain": "over 1,000,000,000 characters",
        "name.tgz": "a header claims 2,147,483,648 bytes",
        "claim.tar": "claim.tar is damaged or incomplete",
        "runners": "length <= 5000",
    }
    for message, said in zip(expected.values(), refusals("exchange", expected, tmp_path), strict=True):
        assert message in said


def test_text_that_is_held_packed_reads_alike(save, monkeypatch):
    path = save(STREAMS[0].replace(b"Race", "Páreo".encode()))
    (expected,) = sports.exchange.read(path)
    monkeypatch.setattr(sources, "_HELD_PLAIN", 0)
    (found,) = sports.exchange.read(path)
    assert (found.name, found.changes) == ("Páreo", expected.changes)
