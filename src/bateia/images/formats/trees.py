"""The files of a folder or of a zip. Nothing is extracted."""

import os
import re
import stat
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NoReturn, TypeAlias

from bateia.core.errors import InputError, quoted

Tree: TypeAlias = dict[str, Callable[[], IO[bytes]]]
"""A function that opens each file, by its relative path."""

MOST_FILE_BYTES = 512 << 20


def folder_tree(folder: Path) -> Tree:
    return {printable(path.relative_to(folder).as_posix()): partial(open_file, path) for path in _walk(folder)}


def zip_tree(path: Path) -> Tree:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{path} is a damaged or incomplete zip file: {error}.") from error
    tree: Tree = {}
    for entry in archive.infolist():
        name = _entry_name(entry).replace("\\", "/")
        if ".." in name.split("/") or re.match("/|[A-Za-z]:/", name) or stat.S_ISLNK(entry.external_attr >> 16):
            raise InputError(
                f"{path} has an entry that is a link or points outside its folder: {quoted(name)}. Make the zip again."
            )
        if entry.flag_bits & 1:
            raise InputError(f"{path} needs a password. Unpack it, and give the folder.")
        name = name.removeprefix("./")
        if name in tree:
            raise InputError(f"{path} has two entries named {quoted(name)}. Make the zip again.")
        if name and not name.endswith("/"):
            tree[name] = partial(archive.open, entry)
    return tree


def open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def content(name: str, opener: Callable[[], IO[bytes]]) -> bytes:
    pieces = []
    with opener() as file:
        while piece := file.read(1 << 20):
            pieces.append(piece)
            if len(pieces) > MOST_FILE_BYTES >> 20:
                raise InputError(f"{name} is over {MOST_FILE_BYTES >> 20} MB, the limit for an image. Remove it.")
    return b"".join(pieces)


def is_hidden(path: str) -> bool:
    """Such as the `._` twins that macOS adds and the copies in `.ipynb_checkpoints`."""
    return any(part.startswith(".") or part in ("__MACOSX", "@eaDir") for part in path.split("/"))


def printable(path: str) -> str:
    """A name whose bytes are not UTF-8, with those bytes spelled out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Linux write names in UTF-8 without setting the flag that says so."""
    try:
        return entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def _walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> NoReturn:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error

    for name, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(name)
        above = {path.resolve() for path in (here, *here.parents)}
        folders[:] = [inner for inner in folders if (here / inner).resolve() not in above]
        yield from (here / file for file in files)
