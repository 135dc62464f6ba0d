"""From files, folders and archives to the streams in them. Nothing is unpacked to disk."""

import bz2
import gzip
import io
import re
import tarfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, cast

from bateia.core.errors import InputError
from bateia.files.opening import display_name, open_bytes, text_blocks

MOST_CHARACTERS = 1_000_000_000
MOST_LINES = 10_000_000

_TAR_BLOCK = 512
_OPENS_A_STREAM = re.compile(rb'[\s\xef\xbb\xbf\xfe\xff]*\{.*?"(op|mc)"\s*:', re.DOTALL)


class NotAStream(InputError):
    """A file of some other kind."""


class Source(NamedTuple):
    name: str
    stream: io.BufferedReader
    stray_allowed: bool
    """Whether it was only found in a folder or an archive, where other files may lie too."""

    def lines(self) -> Iterator[list[str]]:
        """The lines, in blocks. All are unpacked first, so that a file past the limits is refused before any work."""
        blocks: deque[str] = deque()
        characters = lines = 0
        with _reading(self.name):
            stream = _unpacked(self.stream)
            # Dropping zero bytes lets UTF-16 pass.
            if not _OPENS_A_STREAM.match(stream.peek(_TAR_BLOCK).replace(b"\0", b"")):
                raise NotAStream(
                    f"{self.name} is not a Betfair stream file, whose lines are JSON and start like "
                    '{"op":"mcm". It may be plain, gzip or bz2, alone or in a tar archive or a folder.'
                )
            for block in text_blocks(stream, self.name):
                blocks.append(block)
                characters, lines = characters + len(block), lines + block.count("\n")
                if characters > MOST_CHARACTERS or lines > MOST_LINES:
                    raise InputError(
                        f"{self.name} unpacks to over {MOST_CHARACTERS:,} characters or {MOST_LINES:,} lines, the "
                        "limits for one stream file. Split it by market: an archive may hold any number of files."
                    )
        while blocks:
            yield blocks.popleft().split("\n")[:-1]


def sources(path: str | Path) -> Iterator[Source]:
    """Each must be read before the next is asked for."""
    if str(path) != "-" and Path(path).is_dir():
        for inner in sorted(Path(path).rglob("*")):
            if inner.is_file():
                yield from _in_file(inner, stray_allowed=True)
    else:
        yield from _in_file(path, stray_allowed=False)


def _in_file(path: str | Path, *, stray_allowed: bool) -> Iterator[Source]:
    name = display_name(path)
    with open_bytes(path) as packed:
        stream = _unpacked(packed)
        if not _is_tar(stream):
            yield Source(name, stream, stray_allowed)
            return
        with _reading(name), tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if member.isfile():
                    content = cast(io.BufferedReader, archive.extractfile(member))
                    yield Source(f"{member.name} in {name}", content, stray_allowed=True)
            # The library takes a cut or damaged header for the end. A true end is two blocks of zeros.
            if archive.fileobj is None or archive.fileobj.read(_TAR_BLOCK) != bytes(_TAR_BLOCK):
                raise tarfile.ReadError("the archive has no end mark")


def _is_tar(stream: io.BufferedReader) -> bool:
    try:
        return stream.peek(_TAR_BLOCK)[257:262] == b"ustar"
    except (EOFError, OSError, zlib.error):
        return False  # Reading it will tell what is wrong.


def _unpacked(stream: io.BufferedReader) -> io.BufferedReader:
    start = stream.peek(3)
    if start.startswith(b"BZh"):
        return cast(io.BufferedReader, bz2.BZ2File(stream))
    return cast(io.BufferedReader, gzip.GzipFile(fileobj=stream)) if start.startswith(b"\x1f\x8b") else stream


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, zlib.error, tarfile.TarError) as error:
        raise InputError(f"{name} is damaged or incomplete: {error}. Download or copy it again.") from error
