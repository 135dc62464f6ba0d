"""The elements of a GEXF file, of any version, as plain records. No entity is ever expanded."""

import io
import re
from dataclasses import dataclass
from xml.parsers import expat

from bateia.core.errors import InputError
from bateia.files.table import Origin
from bateia.network.formats.documents import require_few_enough

Spell = tuple[str | None, str | None]
"""A start and an end as they are written; None where there is no bound."""

_NO_BOUND = ("", "infinity", "-infinity", "inf", "-inf")
_TIMING = frozenset(("start", "end", "startopen", "endopen", "timestamp", "timestamps", "intervals"))
_CHECKED_EVERY = 1000
_ZERO = re.compile(r"0(\.0*)?")


@dataclass(slots=True)
class Element:
    """A node or an edge."""

    own: dict[str, str]
    line: int
    spells: list[Spell]
    values: dict[str, str]
    """By the attribute's id."""
    weighted: list[Spell]
    """The times at which an edge has a dynamic weight other than 0."""


class Elements:
    def __init__(self, stream: io.BufferedReader, origin: Origin) -> None:
        self.origin = origin
        self.graph: dict[str, str] = {}
        self.nodes: list[Element] = []
        self.edges: list[Element] = []
        self.declared: dict[str, dict[str, dict[str, str]]] = {"node": {}, "edge": {}}
        """For each class of attribute, by id: its `title`, `type` and any `default`."""
        self.value_times: set[str | None] = set()
        """The bounds of the attributes that change."""
        self.open_bounds = self.timed_values = self._spells = 0
        self._open: list[Element] = []
        self._class, self._attribute = "node", dict[str, str]()
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.StartDoctypeDeclHandler = self._refuse_doctype
        try:
            parser.ParseFile(stream)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:  # The last two are for unknown encodings.
            raise InputError(f"{origin.name} is damaged XML: {error}.") from error

    def spells_in(self, own: dict[str, str]) -> list[Spell]:
        """The times that an element gives in its own attributes, in any of GEXF's spellings."""
        if _TIMING.isdisjoint(own):
            return []
        if stamp := own.get("timestamp", "").strip():
            return [(stamp, stamp)]
        if stamps := own.get("timestamps"):
            return [(stamp, stamp) for stamp in re.findall(r"[^\s<>\[\],;]+", stamps)]
        if intervals := re.findall(r"[\[(]([^,\])]*),([^,\])]*)[\])]", own.get("intervals", "")):
            return [(_bound(start), _bound(end)) for start, end in intervals]
        self.open_bounds += ("startopen" in own) + ("endopen" in own)
        spell = _bound(own.get("start") or own.get("startopen", "")), _bound(own.get("end") or own.get("endopen", ""))
        return [spell] if any(spell) else []

    def _start(self, name: str, own: dict[str, str]) -> None:
        if ":" in name:
            name = name.rpartition(":")[2]
        if name in ("spell", "slice") and self._open:
            self._spells += 1
            if not self._spells % _CHECKED_EVERY:
                require_few_enough(self._spells, self.origin)
            start, end = own.get("start", ""), own.get("end", "")
            if len(own) == 2 and start[-1:].isdigit() and end[-1:].isdigit():  # By far the commonest form.
                self._open[-1].spells.append((start, end))
            else:
                self._open[-1].spells += self.spells_in(own) or [(None, None)]
        elif name == "spells":
            pass
        elif name in ("node", "edge"):
            self._add_element(name, own)
        elif name == "attvalue" and self._open:
            self._add_value(self._open[-1], own)
        elif name == "attributes":
            self._class, self._parser.EndElementHandler = own.get("class", "node"), self._end
            self._open.clear()
        elif name == "attribute":
            self._attribute = self.declared.setdefault(self._class, {})[own.get("id", "")] = own
        elif name == "default":
            self._parser.CharacterDataHandler = self._extend_default
        elif name == "graph":
            self.graph = own

    def _add_element(self, name: str, own: dict[str, str]) -> None:
        element = Element(own, self._parser.CurrentLineNumber, self.spells_in(own), {}, [])
        (self.nodes if name == "node" else self.edges).append(element)
        require_few_enough(len(self.edges), self.origin)
        if self._parser.EndElementHandler is None:
            self._open.clear()
        # Only nodes nest, so an edge outside them lasts until the next. That spares a call for each end tag.
        self._parser.EndElementHandler = self._end if self._open or name == "node" else None
        self._open.append(element)

    def _add_value(self, element: Element, own: dict[str, str]) -> None:
        key, value = own.get("for") or own.get("id", ""), own.get("value", "")
        self.timed_values += key in element.values
        element.values.setdefault(key, value)
        if len(own) > 2:
            spells = self.spells_in(own)
            self.value_times.update(*spells)
            title = self.declared["edge"].get(key, {}).get("title", key)
            if title.lower() == "weight" and not _ZERO.fullmatch(value):
                element.weighted += spells

    def _end(self, name: str) -> None:
        name = name.rpartition(":")[2]
        if name in ("node", "edge") and self._open:
            self._open.pop()
        elif name == "default":
            self._parser.CharacterDataHandler = None

    def _extend_default(self, text: str) -> None:
        self._attribute["default"] = self._attribute.get("default", "") + text

    def _refuse_doctype(self, *_: object) -> None:
        raise InputError(
            f"{self.origin.name}, line {self._parser.CurrentLineNumber}: GEXF has no DOCTYPE, and Bateia does not "
            "expand the entities that one may declare. Remove it."
        )


def _bound(text: str) -> str | None:
    return None if text.strip().lower() in _NO_BOUND else text.strip()
