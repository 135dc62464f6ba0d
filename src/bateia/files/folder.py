"""Output folders. A file appears whole or not at all, and only Bateia's own unchanged files are replaced."""

import hashlib
import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from bateia.core.errors import InputError

LEDGER = ".bateia.json"
_LEDGER_VERSION = 1


def write_folder(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write files into `folder`. If one of them may not or cannot be written, none is."""
    staged: dict[str, Path] = {}
    try:
        written = _read_ledger(folder)
        for name in contents:
            _refuse_foreign(folder / name, written.get(name, []))
        for name, content in contents.items():
            staged[name] = _staging_path(folder / name)
            _write_durably(staged[name], content)
        digests = {name: [hashlib.sha256(content).hexdigest()] for name, content in contents.items()}
        # Old and new are both ours until every file is in place, so a kill midway locks nobody out.
        either = {name: written.get(name, []) + digest for name, digest in digests.items()}
        for ledger, moves in ((written | either, list(contents)), (written | digests, [])):
            staged[LEDGER] = _staging_path(folder / LEDGER)
            record = {"format_version": _LEDGER_VERSION, "sha256": ledger}
            _write_durably(staged[LEDGER], json.dumps(record, indent=1).encode())
            for name in [LEDGER, *moves]:
                staged[name].replace(folder / name)
                del staged[name]
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder with --out.") from error
    finally:
        for path in staged.values():
            path.unlink(missing_ok=True)


def _read_ledger(folder: Path) -> dict[str, list[str]]:
    """The digests of what Bateia wrote here."""
    try:
        record = json.loads((folder / LEDGER).read_bytes())
        if record["format_version"] != _LEDGER_VERSION:
            raise ValueError
        return dict(record["sha256"])
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder / LEDGER} is damaged or from a later Bateia. Choose another folder with --out."
        ) from None


def _refuse_foreign(path: Path, digests: list[str]) -> None:
    if not os.path.lexists(path):
        return
    if not digests:
        reason = "was not written by Bateia"
    elif not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() not in digests:
        reason = "was changed after Bateia wrote it"
    else:
        return
    raise InputError(f"{path} {reason}, so nothing was written. Move it, or choose another folder with --out.")


def _staging_path(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
