"""The files of a folder or of a zip. Nothing is extracted."""

import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

from bateia.core.errors import InputError, quoted

Opener: TypeAlias = Callable[[], tuple[IO[bytes], int]]
"""Opens a file, and gives its size too."""
Tree: TypeAlias = dict[str, Opener]
"""Each file by its relative path."""

MOST_FILES = 10_000_000
MOST_FILE_BYTES = 512 << 20
# What reading a damaged zip or gzip file may raise.
DAMAGE = (EOFError, OSError, NotImplementedError, OverflowError, UnicodeError, zipfile.BadZipFile, zlib.error)
# Python unpacks bzip2 and LZMA without a bound, whatever size an entry declares.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_HIDDEN = re.compile(r"/(\.|(__MACOSX|@eaDir)(/|$))")


def folder_tree(folder: Path) -> Tree:
    """Links are followed, except to a folder that holds them."""
    tree: Tree = {}
    root = f"{folder}{os.sep}"
    above = {root: [Path(root).resolve()]}

    def fail(error: OSError) -> None:
        if not is_hidden(error.filename.removeprefix(root).replace(os.sep, "/")):
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error

    for here, folders, files in os.walk(root, onerror=fail, followlinks=True):
        start = here if here == root else here + os.sep
        real = {inner: Path(start + inner).resolve() for inner in folders}
        folders[:] = [inner for inner in folders if not any(way.is_relative_to(real[inner]) for way in above[here])]
        above |= {start + inner: [*above[here], real[inner]] for inner in folders}
        relative = start.removeprefix(root).replace(os.sep, "/")
        tree |= {printable(relative + file): partial(open_file, start + file) for file in files}
        require_few(len(tree) + len(above) - 1, folder)
    return tree


def zip_tree(path: Path) -> Tree:
    try:
        archive = zipfile.ZipFile(path)
    except (*DAMAGE, ValueError) as error:
        raise InputError(f"{path} is a damaged or incomplete zip file: {error}.") from error
    require_few(len(archive.infolist()), path)
    tree: Tree = {}
    for entry in archive.infolist():
        name = _entry_name(entry).replace("\\", "/")
        if ".." in name.split("/") or re.match("/|[A-Za-z]:/", name) or stat.S_ISLNK(entry.external_attr >> 16):
            raise InputError(
                f"{path} has an entry that is a link or points outside its folder: {quoted(name)}. Make the zip again."
            )
        if entry.flag_bits & 1:
            raise InputError(f"{path} needs a password. Unpack it, and give the folder.")
        if entry.compress_type not in _METHODS:
            raise InputError(f"{path} is packed by another method than Deflate. Unpack it, and give the folder.")
        name = name.removeprefix("./")
        if name in tree:
            raise InputError(f"{path} has two entries named {quoted(name)}. Make the zip again.")
        if name and not name.endswith("/"):
            tree[name] = partial(_open_entry, archive, entry)
    return tree


def require_few(count: int, place: object) -> None:
    if count > MOST_FILES:
        raise InputError(f"{place} holds over {MOST_FILES:,} images or files, the limit. Give a part of it.")


def open_file(path: str | Path) -> tuple[IO[bytes], int]:
    status = os.stat(path)  # noqa: PTH116  # A Path for each image would take longer than reading it.
    if not stat.S_ISREG(status.st_mode):  # A pipe would be waited on for ever.
        raise OSError(0, "not an ordinary file")
    return open(path, "rb"), status.st_size  # noqa: PTH123


def content(name: str, opener: Opener) -> bytes:
    file, size = opener()
    with file:
        if size > MOST_FILE_BYTES:
            raise InputError(f"{name} is over {MOST_FILE_BYTES >> 20} MB, the limit for an image. Remove it.")
        return file.read(size)


def is_hidden(path: str) -> bool:
    """Such as the `._` twins that macOS adds and the copies in `.ipynb_checkpoints`."""
    return bool(_HIDDEN.search("/" + path))


def printable(path: str) -> str:
    """A name whose bytes are not UTF-8, with those bytes spelled out."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> tuple[IO[bytes], int]:
    return archive.open(entry), entry.file_size


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Linux write names in UTF-8 without setting the flag that says so."""
    try:
        return entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename
