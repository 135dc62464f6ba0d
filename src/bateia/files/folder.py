"""Output folders. A file appears whole or not at all, and only Bateia's own unchanged files are replaced."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock

from bateia.core.errors import InputError

LEDGER = ".bateia.json"
_LEDGER_VERSION = 1
_LOCK = ".bateia.lock"
_PARTS = f".*.{'[0-9a-f]' * 8}.part"
_SUMMARY = "summary.json"
_WAITED_SECONDS = 300


def write_folder(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write files into `folder`, and put them in place in their order. If one may not or cannot be, none is."""
    with locked(folder):
        written = _read_ledger(folder)
        for name in contents:
            _refuse_foreign(folder / name, written.get(name, []))
        digests = {name: [_digest(content)] for name, content in contents.items()}
        # Old and new are both ours until every file is in place, so a kill midway locks nobody out.
        either = {name: written.get(name, []) + digest for name, digest in digests.items()}
        try:
            staged = {folder / name: _staged(folder / name, content) for name, content in contents.items()}
            during, after = (_staged(folder / LEDGER, _ledger_bytes(written | ours)) for ours in (either, digests))
            during.replace(folder / LEDGER)
            _put_in_place(staged, folder / _SUMMARY)
            after.replace(folder / LEDGER)
        finally:
            # Under the lock, any others are what a killed run left.
            for parent in {folder, *((folder / name).parent for name in contents)}:
                for path in parent.glob(_PARTS):
                    path.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs from writing to a folder. The system frees the lock of one that is killed."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / _LOCK, timeout=_WAITED_SECONDS):
            yield
    except filelock.Timeout:
        raise InputError(
            f"Another run has been writing to {folder} for {_WAITED_SECONDS} seconds. Choose another folder with --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder with --out.") from error


def own_content(path: Path) -> bytes | None:
    """What a file holds, or None unless Bateia wrote it and it is unchanged."""
    content = path.read_bytes()
    return content if _digest(content) in _read_ledger(path.parent).get(path.name, []) else None


def remove_if_spent(folder: Path) -> None:
    """Remove a folder that holds only its ledger, its lock and half-written files. No run may be writing to it."""
    spent = {folder / LEDGER, folder / _LOCK, *folder.glob(_PARTS)}
    if folder.is_dir() and spent.issuperset(folder.iterdir()):
        for path in spent:
            path.unlink(missing_ok=True)
        folder.rmdir()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _put_in_place(staged: Mapping[Path, Path], summary: Path) -> None:
    """The summary vouches for the files beside it, so it leaves first and comes last. A failure undoes every move."""
    earlier = {path: _staging_path(path) for path in staged if path.exists()}
    for path, spare in earlier.items():
        if path == summary:
            continue
        try:
            os.link(path, spare)
        except OSError:  # Some file systems have no links.
            shutil.copyfile(path, spare)
    if summary in earlier:
        summary.replace(earlier[summary])
    placed = []
    try:
        for path in sorted(staged, key=lambda path: path == summary):
            placed.append(staged[path].replace(path))
    except BaseException:
        for path in dict.fromkeys([*placed, *earlier.keys() & {summary}]):
            if path in earlier:
                earlier[path].replace(path)
            else:
                path.unlink()
        raise


def _ledger_bytes(digests: Mapping[str, list[str]]) -> bytes:
    return json.dumps({"format_version": _LEDGER_VERSION, "sha256": digests}, indent=1).encode()


def _read_ledger(folder: Path) -> dict[str, list[str]]:
    """The digests of what Bateia wrote here."""
    try:
        record = json.loads((folder / LEDGER).read_bytes())
        if record["format_version"] != _LEDGER_VERSION:
            raise ValueError
        return {name: list(digests) for name, digests in dict(record["sha256"]).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{folder / LEDGER} is damaged or from a later Bateia. Choose another folder with --out."
        ) from None


def _refuse_foreign(path: Path, digests: list[str]) -> None:
    if not os.path.lexists(path):
        return
    if not digests:
        reason = "was not written by Bateia"
    elif not path.is_file() or _digest(path.read_bytes()) not in digests:
        reason = "was changed after Bateia wrote it"
    else:
        return
    raise InputError(f"{path} {reason}, so nothing was written. Move it, or choose another folder with --out.")


def _staging_path(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")


def _staged(path: Path, content: bytes) -> Path:
    staging = _staging_path(path)
    with staging.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return staging
