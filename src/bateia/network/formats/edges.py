"""Reading a table of edges, or a document that holds one, into a checked network."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError, quoted
from bateia.core.lists import items_of
from bateia.core.spans import Span
from bateia.core.words import counted, listed
from bateia.files import FileOptions, Source, Table
from bateia.network import dynamics
from bateia.network.clock import MAX_TICKS, Moment
from bateia.network.formats import attributes
from bateia.network.formats.documents import MAX_EVENTS as MAX_EVENTS
from bateia.network.formats.documents import Document, read_document
from bateia.network.formats.inference import are_small, distinct_values
from bateia.network.formats.roles import Column, Roles, choose_roles, in_seconds_by_habit, is_sociopatterns, konect_kind
from bateia.network.formats.times import Calendar, read_times
from bateia.network.temporal import Events, Kind, TemporalNetwork


def read(
    path: Source,
    *,
    source: Column | None = None,
    target: Column | None = None,
    time: Column | None = None,
    duration: Column | None = None,
    arrival: Column | None = None,
    time_end: Column | None = None,
    label: Column | None = None,
    directed: bool | None = None,
    step: Span | None = None,
    origin: Moment | None = None,
    time_unit: str | None = None,
    timezone: str | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    nodes: "Source | None" = None,
    group: str | None = None,
    only: str | Iterable[str] | None = None,
    min_exposure: Span | None = None,
    **layout: Unpack[FileOptions],
) -> TemporalNetwork:
    """Read a temporal network from a table, dynamic GEXF or interval JSON: a file, `-` for stdin, or a frame.

    Parameters
    ----------
    source, target, time
        Columns, by name or by position from 1. By default they are found from the header or the values.
    duration, arrival, time_end
        At most one of: a column of travel times, of arrival times, or of the ends of intervals.
        `"none"` reads plain contacts from a file that has such a column.
    label
        A column that gives each edge a topic; by default one called `label`, `topic` or `hashtag`.
    directed
        By default SocioPatterns files, KONECT's `% sym` and GEXF not marked directed are undirected.
    step
        The grid on which intervals are crossed; by default the coarsest that holds every endpoint.
    origin, time_unit, timezone
        For numeric times: the date of time zero, the length of one unit, and the zone to show.
    start, end
        The observation window, `[start, end)`.
    nodes, group, only
        A table of node attributes, the attribute that colours nodes, and a filter: `"NUR,MED"`, `"ward=3"`
        or a list of groups.
    min_exposure
        Keep only the pairs that spend this long together, as `network.encounters` counts it.
    **layout
        `header`, `separator`, `sheet`, `decimal` and `date_order`, where the file leaves them ambiguous.

    Examples
    --------
    >>> read(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": [1, 3]}))
    <TemporalNetwork: 3 nodes, 2 events, contacts, directed>
    """
    given = {"source": source, "target": target, "time": time, "label": label}
    given |= {"duration": duration, "arrival": arrival, "time_end": time_end}
    document = read_document(path, layout, directed)
    table = document.table if document else files.read_table(path, max_rows=MAX_EVENTS, **layout)
    table, roles = choose_roles(_with_whole_numbers(table), document.roles(given) if document else given)
    kind: Kind = "intervals" if roles.time_end else "travel" if roles.duration or roles.arrival else "contacts"
    if step is not None and kind != "intervals":
        raise InputError("--step is for intervals. Name the column of their ends with --time-end.")
    notes = table.origin.notes
    ids, sources, targets = _number_nodes(table, roles)
    refuse_gaps_as_nodes(table, roles, ids)
    node_table, group_columns = _describe_nodes(table, roles, ids, nodes)
    if document is None or not document.has_times:
        notes.append(describe_roles(table, roles, group_columns))
    if document and document.nodes is not None:
        node_table = _with_declared(node_table, document.nodes, notes)
    directed = choose_direction(table, roles, directed, document)
    calendar = Calendar(origin, time_unit, timezone)
    starts, ends, clock = read_times(table, roles.time, roles.time_end or roles.arrival, roles.duration, calendar, step)
    if not clock.has_unit and (document.in_seconds if document else in_seconds_by_habit(table, roles)):
        clock = replace(clock, has_unit=True)
        notes.append("Times are taken as seconds, as SocioPatterns records them; --origin gives them a date.")
    rows = Events(sources, targets, starts, ends)
    topics = table.categories(roles.label, may_be_codes=True) if roles.label else None
    events, labels = rows.sorted_with(topics, directed=directed)
    notes += _describe_oddities(events)
    if roles.duration:
        notes.append(
            f"Durations are travel times, in units of {clock.describe_span(clock.ticks_per_unit)}: nothing is passed "
            "on before it has arrived. See --time-unit, and --duration none."
        )
    grid = 1
    if kind == "intervals":
        common = max(1, int(np.gcd.reduce(np.r_[starts, ends])))
        grid = common if step is None else min(int(clock.span_ticks(step, "--step")), MAX_TICKS)
        notes.append(f"Intervals are crossed on a grid of {clock.describe_span(grid)} (--step), one hop a step.")
        if missed := int((-(-starts // grid) > ends // grid).sum()):
            notes.append(f"Paths cannot use {counted(missed, 'interval')} that this grid misses.")
    colouring = attributes.choose_group(node_table.drop(document.measurements if document and not group else ()), group)
    net = TemporalNetwork(node_table, events, clock, kind, directed, table.origin.name, tuple(notes), grid, colouring)
    net = _filtered(replace(net, labels=labels), only).window(start, end)
    return net if min_exposure is None else dynamics.exposed(net, min_exposure)


def node_columns(table: Table, roles: Roles) -> list[pl.Series]:
    """The ids of each row's source and target."""
    ends = [table.text(roles.source), table.text(roles.target)]
    for side in ends:
        if side.has_nulls():
            table.reject(side.is_null(), side.name, "is not a node. Fill it in or remove the row.")
    with_point = [side[0].endswith(".0") and side.str.contains(r"^[0-9]+\.0$").all() for side in ends]
    if sum(with_point) == 1 and ends[with_point[0]].str.contains("^[0-9]+$").all():
        ends = [side.str.strip_suffix(".0") for side in ends]  # pandas writes a column that once had a gap so.
    if konect_kind(table) == "bip":
        ends[1] = ends[1] + "'"
        table.origin.notes.append("The two sides of a bipartite file share ids, so targets are named 1', 2', ...")
    return ends


def refuse_gaps_as_nodes(table: Table, roles: Roles, ids: pl.Series) -> None:
    """A mark for a missing value would join all its rows as one node. Among names, NA or null may be one."""
    marks = ids.filter(Table(ids.to_frame("id"), ids, table.origin).categories("id").is_null())
    if marks.is_empty():
        return
    among_numbers = (ids.is_in(marks.implode()) | ids.str.contains(r"^[-+0-9.]+$")).all()
    refused = marks if among_numbers else marks.filter(marks.str.contains("[^A-Za-z]"))
    for column in (roles.source, roles.target):
        bad = table.text(column).is_in(refused.implode())
        table.reject(bad, column, "marks a missing value, and is not a node. Fill it in or remove the row.")
    table.origin.notes.append(
        f"Read as a node's name, and not as a missing value: {listed([quoted(mark) for mark in marks])}."
    )


def _with_whole_numbers(table: Table) -> Table:
    """Numbers are several times quicker than text, and stand for it where none is written like 007 or +7."""

    def typed(text: pl.Series) -> pl.Series:
        if text.dtype != pl.String or not (text[0] or "").isdecimal():
            return text
        numbers = text.cast(pl.Int64, strict=False)
        return numbers if not numbers.has_nulls() and (text.filter(text < "1") == "0").all() else text

    return replace(table, frame=pl.DataFrame(list(map_chunks(typed, table.frame.get_columns(), "Reading"))))


def _number_nodes(table: Table, roles: Roles) -> tuple[pl.Series, Ints, Ints]:
    """The ids in their order as text, and the position among them of each row's source and target."""
    ends = [table.frame[roles.source], table.frame[roles.target]]
    if konect_kind(table) == "bip" or any(side.dtype != pl.Int64 or side.has_nulls() for side in ends):
        ends = node_columns(table, roles)
    keys = pl.concat([side.alias("node") for side in ends])
    distinct = distinct_values(keys)
    distinct = distinct[distinct.cast(pl.String).arg_sort()]
    if are_small(keys):
        place = np.empty(distinct.to_numpy().max() + 1, np.uint32)
        place[distinct.to_numpy()] = np.arange(len(distinct))
        positions = place[keys.to_numpy()]
    else:
        joined = keys.to_frame().join(distinct.to_frame().with_row_index(), "node", "left", maintain_order="left")
        positions = joined["index"].to_numpy()
    return distinct.cast(pl.String), positions[: len(ends[0])], positions[len(ends[0]) :]


def _describe_nodes(
    table: Table, roles: Roles, ids: pl.Series, source: "Source | None"
) -> tuple[pl.DataFrame, list[str]]:
    """The nodes with their attributes, and the columns of the edge table that gave any."""
    nodes, used = ids.to_frame(), []
    if source is not None:
        found = attributes.read_attributes(source, ids, table.origin)
        nodes = nodes.join(found, on="node", how="left", maintain_order="left")
    extra = [name for name in table.frame.columns[3:] if name not in vars(roles).values()]
    if len(extra) == 2 and "group" not in nodes.columns and is_sociopatterns(table, roles):
        groups = attributes.inline_groups(table, (roles.source, roles.target), extra)
        if groups is not None:
            nodes, used = nodes.join(groups, on="node", how="left", maintain_order="left"), extra
    return nodes, used


def _with_declared(nodes: pl.DataFrame, declared: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """The nodes with a document's own attributes too, where --nodes gave none of that name."""
    if idle := declared.join(nodes, on="node", how="anti").height:
        notes.append(f"Left out: {counted(idle, 'node')} without any event.")
    return nodes.join(declared.drop(nodes.columns[1:], strict=False), on="node", how="left", maintain_order="left")


def describe_roles(table: Table, roles: Roles, group_columns: list[str]) -> str:
    def shown(column: str) -> str:
        return quoted(column) if table.origin.has_header else column

    used = {role: column for role, column in vars(roles).items() if column}
    parts = [f"{role.replace('_', ' ')} {shown(column)}" for role, column in used.items()]
    if group_columns:
        parts.append(f"groups {listed(group_columns)}")
    unused = [shown(name) for name in table.frame.columns if name not in (*used.values(), *group_columns)]
    ignored = f" Not used: {listed(unused[:12])}; --duration or --time-end can name one." if unused else ""
    return f"Columns: {', '.join(parts)}.{ignored}"


def choose_direction(table: Table, roles: Roles, directed: bool | None, document: Document | None = None) -> bool:
    reason = ""
    if directed is None and document:
        directed, reason = document.directed, document.reason
    elif directed is None:
        if konect_kind(table) == "sym":
            reason = ", as the file's '% sym' says"
        elif is_sociopatterns(table, roles):
            reason = ", as in SocioPatterns files"
        directed = not reason
    word, other = ("directed", "undirected") if directed else ("undirected", "directed")
    table.origin.notes.append(f"Edges are {word}{reason}; --{other} changes that.")
    return directed


def _describe_oddities(events: Events) -> list[str]:
    notes = []
    if loops := int((events.source == events.target).sum()):
        notes.append(f"{counted(loops, 'self-loop')}: counted as activity, ignored by paths.")
    if repeats := int(events.repeats().sum()):
        notes.append(f"{counted(repeats, 'repeated row')}: counted as activity, and once by paths.")
    return notes


def _filtered(net: TemporalNetwork, only: str | Iterable[str] | None) -> TemporalNetwork:
    if only is None:
        return net
    known = set(net.nodes[net.group].unique()) if net.group else set()
    values = items_of(only, whole=known)
    if not values or values[0] in known or "=" not in values[0]:
        return net.only(values)
    attribute = values[0].partition("=")[0]
    return net.only([value.removeprefix(f"{attribute}=").strip() for value in values], attribute.strip() or None)
