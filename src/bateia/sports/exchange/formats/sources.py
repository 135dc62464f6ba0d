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
from bateia.files.opening import BLOCK_BYTES, display_name, open_bytes, text_blocks

MOST_CHARACTERS = 1_000_000_000
MOST_LINES = 10_000_000
MOST_GROWTH = 1000  # Real streams unpack to about 10 times their size.
ALWAYS_UNPACKED = 20_000_000

_HELD_PLAIN = 50_000_000
_TAR_BLOCK = 512
_LONGEST_TAR_HEADER = 1 << 20
_OPENS_A_STREAM = re.compile(rb'[\s\xef\xbb\xbf\xfe\xff]*\{.*?"(op|mc)"\s*:', re.DOTALL)
_DAMAGE = EOFError, OSError, zlib.error, tarfile.TarError


class NotAStream(InputError):
    """A file of some other kind."""


class _Allowance:
    """What one file may unpack to, with all that it holds. A pipe has no size to go by."""

    def __init__(self, path: Path) -> None:
        self._name, self.spent = display_name(path), 0
        self.size = path.stat().st_size if str(path) != "-" and path.is_file() else 0

    def check(self, unpacked: int) -> None:
        if self.size and unpacked > max(ALWAYS_UNPACKED, MOST_GROWTH * self.size):
            raise InputError(
                f"{self._name} unpacks to over {MOST_GROWTH:,} times its size, the limit. If it is sound, unpack it."
            )


class Source(NamedTuple):
    name: str
    stream: io.BufferedReader
    size: int
    allowance: _Allowance
    stray_allowed: bool
    """Whether it was only found in a folder or an archive, where other files may lie too."""
    damage: Exception | None = None
    """What went wrong at the first look. A decompressor does not fail in the same way twice."""

    def lines(self) -> Iterator[list[str]]:
        """The lines, in blocks. All are unpacked first, so that a file past the limits is refused before any work."""
        blocks: deque[str | bytes] = deque()
        characters = lines = 0
        with _reading(self.name):
            if self.damage:
                raise self.damage
            stream = _unpacked(self.stream)
            # Dropping zero bytes lets UTF-16 pass.
            if not _OPENS_A_STREAM.match(stream.peek(_TAR_BLOCK).replace(b"\0", b"")):
                raise NotAStream(
                    f"{self.name} is not a Betfair stream file, whose lines are JSON and start like "
                    '{"op":"mcm". It may be plain, gzip or bz2, alone or in a tar archive or a folder.'
                )
            self._check(self.size, 0)
            for block in text_blocks(stream, self.name):
                characters, lines = characters + len(block), lines + block.count("\n")
                self.allowance.spent += len(block)
                self._check(characters, lines)
                # Most of a large file waits compressed, so that it is refused in little memory.
                blocks.append(block if characters < _HELD_PLAIN else zlib.compress(block.encode(), 1))
        while blocks:
            held = blocks.popleft()
            yield (held if isinstance(held, str) else zlib.decompress(held).decode()).split("\n")[:-1]

    def _check(self, characters: int, lines: int) -> None:
        self.allowance.check(self.allowance.spent)
        if characters > MOST_CHARACTERS or lines > MOST_LINES:
            raise InputError(
                f"{self.name} unpacks to over {MOST_CHARACTERS:,} characters or {MOST_LINES:,} lines, the "
                "limits for one stream file. Split it by market: an archive may hold any number of files."
            )


def sources(path: Path) -> Iterator[Source]:
    """Each must be read before the next is asked for."""
    if str(path) != "-" and path.is_dir():
        for inner in sorted(path.rglob("*")):
            if inner.is_file():
                yield from _in_file(inner, stray_allowed=True)
    else:
        yield from _in_file(path, stray_allowed=False)


def _in_file(path: Path, *, stray_allowed: bool) -> Iterator[Source]:
    name = display_name(path)
    with open_bytes(path) as packed:
        stream, allowance = _unpacked(packed), _Allowance(path)
        try:
            is_tar, damage = stream.peek(_TAR_BLOCK)[257:262] == b"ustar", None
        except _DAMAGE as error:
            is_tar, damage = False, error
        if not is_tar:
            yield Source(name, stream, allowance.size, allowance, stray_allowed, damage)
            return
        with _reading(name), tarfile.open(fileobj=stream, mode="r|", tarinfo=_Header) as archive:
            for member in archive:
                allowance.check(max(allowance.spent, member.offset_data))
                if member.isfile():
                    content = cast(io.BufferedReader, archive.extractfile(member))
                    yield Source(f"{member.name} in {name}", content, member.size, allowance, stray_allowed=True)
                    # The library would skip all that a header claims, far past the end of a cut archive.
                    while content.read1(BLOCK_BYTES):
                        allowance.check(member.offset_data + content.tell())
            # The library takes a cut or damaged header for the end. A true end is two blocks of zeros.
            if archive.fileobj is None or archive.fileobj.read(_TAR_BLOCK) != bytes(_TAR_BLOCK):
                raise tarfile.ReadError("the archive has no end mark")


class _Header(tarfile.TarInfo):
    """The library believes the sizes in a header, and reads a long name or a map of holes whole."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        try:
            self._check()
            member: _Header = super()._proc_member(archive)  # type: ignore[misc]
            member._check()
        except (ValueError, IndexError, RecursionError) as error:
            raise tarfile.ReadError("a header cannot be read") from error
        return member

    def _check(self) -> None:
        if self.size < 0 or (self.size > _LONGEST_TAR_HEADER and not self.isfile()):
            raise tarfile.ReadError(f"a header claims {self.size:,} bytes")
        if self.issparse() or self.type == tarfile.GNUTYPE_SPARSE:
            raise tarfile.ReadError("it holds a sparse file")


def _unpacked(stream: io.BufferedReader) -> io.BufferedReader:
    start = stream.peek(3)
    if start.startswith(b"BZh"):
        return cast(io.BufferedReader, bz2.BZ2File(stream))
    return cast(io.BufferedReader, gzip.GzipFile(fileobj=stream)) if start.startswith(b"\x1f\x8b") else stream


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged or incomplete: {error}. Download or copy it again.") from error
