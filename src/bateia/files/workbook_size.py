"""Refusing a workbook that would not fit in memory."""

import io
import re
import zipfile
import zlib
from contextlib import suppress

from bateia.core.errors import InputError
from bateia.files.table import Origin

MOST_CELLS = 30_000_000
MOST_UNPACKED_BYTES = 2 << 30
_CORNER = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)><[^/]')


def check_size(content: bytes, origin: Origin) -> None:
    """The library holds every cell up to the farthest, and ends the process if they do not fit in memory."""
    # Damage is left for the library to name.
    with (
        suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError, OSError),
        zipfile.ZipFile(io.BytesIO(content)) as parts,
    ):
        if sum(part.file_size for part in parts.infolist()) > MOST_UNPACKED_BYTES:
            raise InputError(
                f"{origin.name} unpacks to over {MOST_UNPACKED_BYTES >> 30} GiB, the limit. Save it as CSV."
            )
        for name in (name for name in parts.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
            with parts.open(name) as sheet:
                piece = sheet.read(1 << 16)
                stated = _CORNER.search(piece)
                if stated and _area(*stated.groups()) <= MOST_CELLS:
                    continue
                # The stated corner also counts cells that are only coloured, and some writers state none.
                letters, last = b"A", b"0"
                while piece:
                    if filled := _FILLED_CELL.findall(piece):
                        letters = max({letters, *(column for column, _ in filled)}, key=lambda own: (len(own), own))
                        last = filled[-1][1]
                    if _area(letters, last) > MOST_CELLS:
                        raise InputError(
                            f"{origin.name} has a sheet that reaches {(letters + last).decode()}, which is over "
                            f"{MOST_CELLS:,} cells, the limit. Delete any stray cell far from the table."
                        )
                    piece = piece[-200:] + more if (more := sheet.read(1 << 20)) else b""


def _area(letters: bytes, row: bytes) -> int:
    return int(row) * sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
