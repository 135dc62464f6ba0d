"""Files that hold a whole network and are no table: dynamic GEXF, and the SocioPatterns interval JSON."""

import json
import os
import re
import sys
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from bateia.core.collector import collector_paused
from bateia.core.errors import InputError, quoted
from bateia.files import FileOptions, Source, Table
from bateia.files.opening import display_name, open_bytes, text_blocks
from bateia.files.table import Origin
from bateia.network.formats.names import named_for

MAX_EVENTS = 50_000_000

_HEAD_BYTES = 4096
_GEXF = re.compile(r"<(\w+:|!DOCTYPE\s+)?gexf\b")
_INTERVAL_JSON = re.compile(r'\{\s*("[^"]*"\s*:\s*\{\s*\}\s*,\s*)*"[^"]*"\s*:\s*\{\s*"[^"]*"\s*:\s*\[\s*[\[\]]')


@dataclass(frozen=True)
class Document:
    """A network as a table of `source`, `target`, `start` and any `end`, with what else its file says."""

    table: Table
    extent: str | None
    """The role of the column `end`: `time_end` or `arrival`."""
    directed: bool
    reason: str
    """For the direction, as the end of a sentence."""
    nodes: pl.DataFrame | None = None
    measurements: tuple[str, ...] = ()
    """The attributes of `nodes` that are quantities, and so no groups."""
    has_times: bool = True
    """If not, the table has no `start` of its own, and an edge attribute must give the times."""
    in_seconds: bool = False

    def roles(self, given: dict[str, str | int | None]) -> dict[str, str | int | None]:
        """The roles that a user gave, completed with the document's."""
        own: dict[str, str | int | None] = {"source": "source", "target": "target"}
        if self.has_times:
            own["time"] = "start"
            if all(given[role] is None for role in ("duration", "arrival", "time_end")):
                is_own = given["time"] in (None, "start")
                own |= {self.extent: "end"} if self.extent and is_own else {"duration": "none"}
        elif given["time"] is None and not named_for("time", self.table.frame.columns):
            raise static_graph(self.table.origin)
        return given | {role: column for role, column in own.items() if given[role] is None}


def is_document(source: Source) -> bool:
    return _format_of(source) is not None


def read_document(source: Source, options: FileOptions, directed: bool | None) -> Document | None:
    """The document in `source`, or None if it is some other file or a frame."""
    if not isinstance(source, str | os.PathLike) or (found := _format_of(source)) is None:
        return None
    origin = Origin(display_name(os.fspath(source)), FileOptions(decimal="point", date_order=options.get("date_order")))
    with open_bytes(os.fspath(source)) as stream, collector_paused():
        if found == "gexf":
            from bateia.network.formats.gexf import read_gexf

            return read_gexf(stream, origin, directed)
        return _read_intervals("".join(text_blocks(stream, origin.name)), origin)


def require_few_enough(events: int, origin: Origin) -> None:
    if events > MAX_EVENTS:
        raise InputError(f"{origin.name} has over {MAX_EVENTS:,} events, the limit. Split it into parts.")


def static_graph(origin: Origin) -> InputError:
    return InputError(
        f"{origin.name} is a static graph: no node or edge has a time. If an edge attribute does, name it with --time."
    )


def _format_of(source: Source) -> str | None:
    """Told from the first bytes, without taking them from a pipe."""
    head = b""
    with suppress(OSError, zlib.error):  # The reader of tables will say what is wrong.
        if isinstance(source, str | os.PathLike) and os.fspath(source) == "-":
            head = sys.stdin.buffer.peek(_HEAD_BYTES)  # type: ignore[union-attr]
        elif isinstance(source, str | os.PathLike) and Path(source).is_file():
            with Path(source).open("rb") as file:
                head = file.read(_HEAD_BYTES)
        if head.startswith(b"\x1f\x8b"):
            head = zlib.decompressobj(wbits=31).decompress(head, _HEAD_BYTES)
    # What marks the formats is ASCII, which this leaves the same in any encoding.
    text = head[:_HEAD_BYTES].decode("ascii", "ignore").replace("\0", "").lstrip()
    return "gexf" if text.startswith("<") and _GEXF.search(text) else "json" if _INTERVAL_JSON.match(text) else None


def _read_intervals(text: str, origin: Origin) -> Document:
    """`{i: {j: [[start, end], ...]}}`. Numbers stay text, and a key that is repeated loses nothing."""
    try:
        nodes = json.loads(text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin.name} is damaged JSON: {error}.") from error
    rows = []
    for source, neighbours in nodes:
        for target, spells in neighbours if isinstance(neighbours, tuple) else [("", None)]:
            for spell in spells if isinstance(spells, list) else [None]:
                if not (isinstance(spell, list) and list(map(type, spell)) == [str, str]):
                    raise InputError(
                        f"{origin.name}: the entry of node {quoted(source)} does not have the form "
                        '{"neighbour": [[start, end], ...]}.'
                    )
                rows.append((source, target, *spell))
        require_few_enough(len(rows), origin)
    if not rows:
        raise InputError(f"{origin.name} has no intervals.")
    frame = pl.DataFrame(rows, schema=dict.fromkeys(("source", "target", "start", "end"), pl.String), orient="row")
    origin.row_word = "interval"
    origin.notes.append(f"{origin.title} was read as SocioPatterns intervals in JSON.")
    table = Table(frame, pl.int_range(1, len(rows) + 1, eager=True), origin)
    return Document(table, "time_end", False, ", as in SocioPatterns files", in_seconds=True)
