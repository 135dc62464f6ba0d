"""Reading dynamic GEXF."""

import io
import json
from collections.abc import Iterable
from decimal import Decimal
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.errors import InputError
from bateia.core.words import counted
from bateia.files import Table
from bateia.files.layout import distinct_names
from bateia.files.table import Origin
from bateia.network.formats.documents import Document, require_few_enough, static_graph
from bateia.network.formats.gexf_elements import Element, Elements, Spell
from bateia.network.formats.names import named_for

# The edge attribute in which an export keeps what spells cannot say. Its title ends in a version and a kind.
EVENTS_TITLE = "bateia events"
EVENTS_VERSION = 1
EXTENTS = {"contacts": None, "travel": "arrival", "intervals": "time_end"}

_NUMERIC = ("integer", "long", "float", "double")
_MOST_NUMBERED_GROUPS = 12
_COLUMNS = ("source", "target", "start", "end", "topic")


def read_gexf(stream: io.BufferedReader, origin: Origin, directed: bool | None) -> Document:
    """A row for each spell of each edge. Edges are contacts if no spell lasts, and else intervals."""
    found = Elements(stream, origin)
    if not found.edges:
        raise InputError(f"{origin.name} has no edges.")
    exact, kind = _exact_attribute(found)
    lifetimes = _Lifetimes(found)
    is_table = not exact and _is_timed_by_attributes(found, lifetimes)

    spells: list[Spell] = []
    topics: dict[int, str | None] = {}
    ends = []
    for edge in found.edges:
        if exact in edge.values:
            for start, end, topic in _exact_events(edge, exact, origin):
                topics[len(spells)] = topic
                spells.append((start, end))
        else:
            spells += [(None, None)] if is_table else lifetimes.of(edge)
        ends.append(len(spells))
    require_few_enough(len(spells), origin)
    if not spells:
        raise InputError(f"No edge of {origin.name} has a time at which both its nodes exist.")
    cells = [start for start, _ in spells], [end for _, end in spells], list(map(topics.get, range(len(spells))))
    events = pl.DataFrame(cells, schema=dict.fromkeys(_COLUMNS[2:], pl.String), orient="col")
    events = events.with_columns(edge=np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0)))
    own = {"source": "source", "target": "target", "edge_label": "label", "edge_kind": "kind"}
    reserved = _COLUMNS[:2] if is_table else _COLUMNS if events["topic"].count() else _COLUMNS[:4]
    edges = _attributes(found.edges, own, found.declared["edge"], reserved)[events["edge"]]
    frame = edges.hstack(events.select(reserved[2:]))
    lines = pl.Series([edge.line for edge in found.edges])[events["edge"]]
    # SocioPatterns' file misspells the default.
    default = found.graph.get("defaultedgetype") or found.graph.get("defaultedgestyle")
    is_one_way = pl.Series([edge.own.get("type", default) == "directed" for edge in found.edges])[events["edge"]]
    if is_one_way.any() and not is_one_way.all() and directed is not False:
        turned = frame.filter(~is_one_way).with_columns(source="target", target="source")
        frame, lines = pl.concat([frame, turned]), pl.concat([lines, lines.filter(~is_one_way)])
        origin.notes.append(f"Counted once each way: {counted(turned.height, 'event')} on edges without a direction.")
    extent = EXTENTS[kind] if kind else None if events["start"].equals(events["end"]) else "time_end"
    origin.row_word = "line"
    origin.notes[:0] = [f"{origin.title} was read as GEXF.", *_oddities(found, lifetimes)]
    nodes, measurements = _nodes(found)
    table = Table(frame if extent or is_table else frame.drop("end"), lines, origin)
    reason = ", as the file says" if default or is_one_way.any() else ", as GEXF is unless it says otherwise"
    return Document(table, extent, bool(is_one_way.any()), reason, nodes, measurements, not is_table)


def _is_timed_by_attributes(found: Elements, lifetimes: "_Lifetimes") -> bool:
    """Whether the times can only be in an edge attribute, where NetworkX writes one called `time`."""
    if any(edge.spells or edge.weighted for edge in found.edges):
        return False
    titles = [attribute.get("title") or key for key, attribute in found.declared["edge"].items()]
    return not lifetimes.times or named_for("time", titles) is not None


class _Lifetimes:
    """An edge that leaves a bound open lasts while both its nodes do, and at most from the first time to the last."""

    def __init__(self, found: Elements) -> None:
        self.found = found
        self.completed = self.impossible = self.by_weight = 0
        self._spells = {node.own.get("id"): node.spells for node in found.nodes}
        self._of_node = cache(lambda node: self._bounded(self._spells.get(node) or [(None, None)]))
        if any(len(spells) > 1 for spells in self._spells.values()):
            require_few_enough(sum(map(self._most_added, found.edges)), found.origin)

    def of(self, edge: Element) -> Iterable[Spell]:
        if edge.spells and all(map(all, edge.spells)):
            return edge.spells
        self.by_weight += bool(edge.weighted and not edge.spells)
        return self._closed(edge)

    def _closed(self, edge: Element) -> Iterable[Spell]:
        for spell in edge.spells or edge.weighted or [(None, None)]:
            if all(spell):
                yield spell
                continue
            common = self._bounded([spell])
            for side in ("source", "target"):
                common = _common(common, self._of_node(edge.own.get(side)))
            self.completed += bool(common)
            self.impossible += not common
            yield from ((start.text, end.text) for start, end in common)

    def _most_added(self, edge: Element) -> int:
        """Each spell with an open bound may become as many as its nodes have, so a small file can hold very many."""
        of_nodes = sum(len(self._spells.get(edge.own.get(side), ())) for side in ("source", "target"))
        return of_nodes * sum(not all(spell) for spell in edge.spells or edge.weighted or [(None, None)])

    def _bounded(self, spells: list[Spell]) -> list[tuple["_Time", "_Time"]]:
        first, last = self._whole
        return sorted((_time(start or first), _time(end or last)) for start, end in spells)

    @cached_property
    def times(self) -> set[str]:
        found = self.found
        spells = [*found.spells_in(found.graph), *(s for e in (*found.nodes, *found.edges) for s in e.spells)]
        return {time for times in (*spells, found.value_times) for time in times if time}

    @cached_property
    def _whole(self) -> tuple[str, str]:
        if not self.times:
            raise static_graph(self.found.origin)
        return min(self.times, key=_time), max(self.times, key=_time)


class _Time(NamedTuple):
    """Numbers compare by value, and ISO dates as text."""

    value: Decimal
    text: str


def _time(text: str) -> _Time:
    try:
        number = Decimal(text).max(Decimal("-inf"))  # NaN would not compare.
        return _Time(number, str(number.normalize() + 0))
    except ArithmeticError:
        return _Time(Decimal(0), text)


def _common(ones: list[tuple[_Time, _Time]], others: list[tuple[_Time, _Time]]) -> list[tuple[_Time, _Time]]:
    """The overlaps of two sorted lists of spells."""
    overlaps, one, other = [], 0, 0
    while one < len(ones) and other < len(others):
        start, end = max(ones[one][0], others[other][0]), min(ones[one][1], others[other][1])
        if start <= end:
            overlaps.append((start, end))
        one, other = (one + 1, other) if end == ones[one][1] else (one, other + 1)
    return overlaps


def _exact_attribute(found: Elements) -> tuple[str | None, str | None]:
    """The id of the attribute in which Bateia exported the events, and their kind. It is then no column."""
    for key, attribute in found.declared["edge"].items():
        if (title := attribute.get("title", "")).startswith(EVENTS_TITLE):
            version, _, kind = title.removeprefix(EVENTS_TITLE).strip().partition(" ")
            if version != str(EVENTS_VERSION) or kind not in EXTENTS:
                raise InputError(f"{found.origin.name} was exported by a later Bateia. Upgrade to read it.")
            del found.declared["edge"][key]
            return key, kind
    return None, None


def _exact_events(edge: Element, key: str | None, origin: Origin) -> list[tuple[str, str, str | None]]:
    try:
        events = json.loads(edge.values[key or ""])
        return [(str(start), str(end), None if topic is None else str(topic)) for start, end, topic in events]
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{origin.name}, line {edge.line}: the attribute '{EVENTS_TITLE}' is damaged.") from None


def _attributes(
    elements: list[Element], own: dict[str, str], declared: dict[str, dict[str, str]], reserved: tuple[str, ...]
) -> pl.DataFrame:
    """A row per element: the columns named in `own` from its XML attributes, then the `declared` ones."""
    columns = {name: [element.own.get(key) for element in elements] for name, key in own.items()}
    taken = list(dict.fromkeys([*reserved, *own]))
    titles = distinct_names([*taken, *(attribute.get("title") or key for key, attribute in declared.items())])
    for title, (key, attribute) in zip(titles[len(taken) :], declared.items(), strict=True):
        columns[title] = [element.values.get(key, attribute.get("default")) or None for element in elements]
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return frame.select(column.name for column in frame if column.name in reserved or column.count())


def _nodes(found: Elements) -> tuple[pl.DataFrame, tuple[str, ...]]:
    declared = found.declared["node"]
    label = "label" if any(attribute.get("title") == "name" for attribute in declared.values()) else "name"
    nodes = _attributes(found.nodes, {"node": "id", label: "label"}, declared, ("node", label))
    informative = pl.when(pl.col(label) != pl.col("node")).then(label)
    nodes = nodes.with_columns(pl.col("node").str.strip_chars().str.normalize("NFC"), informative)
    nodes = nodes.unique("node", keep="first", maintain_order=True)
    numeric = [
        a.get("title", "") for a in declared.values() if a.get("type") in _NUMERIC and a.get("title", "") in nodes
    ]
    measurements = tuple(title for title in numeric if nodes[title].n_unique() > _MOST_NUMBERED_GROUPS)
    return nodes if nodes[label].count() else nodes.drop(label), measurements


def _oddities(found: Elements, lifetimes: _Lifetimes) -> list[str]:
    oddities = [
        (lifetimes.completed, "Taken to last while both their nodes do: {} without a start or an end.", "spell"),
        (lifetimes.impossible, "Left out: {} during which the two nodes never both exist.", "spell"),
        (lifetimes.by_weight, "Taken to last while they have a weight: {} without other times.", "edge"),
        (found.open_bounds, "Taken as included: {}.", "open bound"),
        (found.timed_values, "Attributes keep their first value. Left out: {}.", "later value"),
    ]
    return [sentence.format(counted(count, noun)) for count, sentence, noun in oddities if count]
