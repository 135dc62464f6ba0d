"""From a path, an address or standard input to bytes, and from bytes to text."""

import codecs
import gzip
import io
import math
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

from bateia.core.errors import InputError

BLOCK_BYTES = 8 << 20
MAX_LINE_CHARACTERS = 64 << 20
MAX_HELD_BYTES = 1 << 30
_OPEN_CELL = re.compile(r'(?<!\w)"(?:[^"]++|"")*+\Z')  # A quote after a letter or digit, as in 5", opens none.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def is_address(path: str | Path) -> bool:
    return str(path).lower().startswith(("http://", "https://"))


def display_name(path: str | Path) -> str:
    """An address loses its password and its query, which may hold a key: names end up in shared reports."""
    if is_address(path):
        return re.sub(r"(?s)[?#].*", "", re.sub(r"(?<=//)[^/]*@", "", str(path), count=1))
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def open_bytes(path: str | Path, *, rewinds: bool = False) -> Iterator[io.BufferedReader]:
    """Open a file, an http(s) address or standard input for `-`, undoing gzip. Failures become an InputError.

    With `rewinds`, even a pipe can seek back, since what it gave is kept in a temporary file.
    """
    try:
        with ExitStack() as stack:
            if is_address(path):
                from bateia.files.download import download

                file: object = io.BufferedReader(download(str(path), display_name(path)))
            else:
                file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
            stream = cast(io.BufferedReader, file)
            if rewinds and not stream.seekable():
                from tempfile import SpooledTemporaryFile

                copy = stack.enter_context(SpooledTemporaryFile(8 * BLOCK_BYTES))
                stream = io.BufferedReader(_Recorded(stream, copy), 1 << 16)
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = cast(io.BufferedReader, stack.enter_context(gzip.GzipFile(fileobj=stream)))
            yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{display_name(path)} is a damaged or incomplete gzip file: {error}.") from error
    except OSError as error:
        raise InputError(f"Cannot read {display_name(path)}: {error.strerror or error}.") from error


class _Recorded(io.RawIOBase):
    def __init__(self, pipe: io.BufferedReader, copy: Any) -> None:
        self._pipe, self._copy = pipe, copy

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._copy.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        return int(self._copy.readinto(buffer) or self._copy.write(buffer[: self._pipe.readinto(buffer)]))


def whole_content(stream: io.BufferedReader, name: str) -> bytes:
    """All the bytes, for a format that cannot be read from its start."""
    content = io.BytesIO()
    while content.write(stream.read(BLOCK_BYTES)):
        if content.tell() > MAX_HELD_BYTES:
            raise InputError(f"{name} is over {MAX_HELD_BYTES >> 20:,} MiB, the limit for a workbook or piped Parquet.")
    return content.getvalue()


def text_blocks(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """Yield the text in blocks of whole lines, each line ending in a line feed."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    rest = ""
    for piece in _decoded(stream, name):
        is_last = not stream.peek(1)
        text = rest + line_ends.decode(piece, final=is_last)
        if is_last and len(text) <= MAX_LINE_CHARACTERS:
            rest = text
            break
        cut = text.rfind("\n") + 1
        # An odd number of quotes may mean that the cut falls in a cell of several lines.
        is_odd = '"' in text and text.count('"', 0, cut) % 2
        if is_odd and len(text) < 4 * BLOCK_BYTES and _OPEN_CELL.search(text, 0, cut):
            cut = row_start(text, cut)
        rest = text[cut:]
        if len(rest) > MAX_LINE_CHARACTERS:
            raise InputError(f"{name} has a line of over {MAX_LINE_CHARACTERS:,} characters, the limit.")
        if cut:
            yield text[:cut]
    if rest:
        yield rest if rest.endswith("\n") else rest + "\n"


def row_start(text: str, cut: int) -> int:
    """The last start of a line with an even number of quotes before it, given a `cut` that has an odd number."""
    quotes = 0
    while quotes % 2 == 0:
        start = text.rfind("\n", 0, text.rfind('"', 0, cut)) + 1
        quotes, cut = quotes + text.count('"', start, cut), start
    return cut


def _decoded(stream: io.BufferedReader, name: str) -> Iterator[str]:
    decoder = None
    while piece := stream.read(BLOCK_BYTES):
        if decoder is None and piece.isascii() and b"\0" not in piece:
            yield piece.decode()  # ASCII leaves the encoding open for a later block to settle.
            continue
        try:
            if decoder is None:
                from charset_normalizer import from_bytes

                while piece[-1] >= 0x80 and len(piece) < 2 * BLOCK_BYTES and (more := stream.read(2)):
                    piece += more  # End on a whole character.
                # The library's own ranking sometimes puts cp1252 above valid UTF-8, which is never right.
                matches = from_bytes(piece, cp_isolation=_ENCODINGS, threshold=math.inf)
                if not matches:
                    raise UnicodeError
                decoder = codecs.getincrementaldecoder(min((m.encoding for m in matches), key=_ENCODINGS.index))()
            yield decoder.decode(piece, final=not stream.peek(1)).removeprefix("\ufeff")
        except UnicodeError:
            raise InputError(
                f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8, xlsx or Parquet."
            ) from None
