"""Node attributes: from a file of their own, or from the last two columns of a SocioPatterns file."""

from collections.abc import Sequence

import polars as pl

from bateia import files
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.words import counted
from bateia.files import Source, Table
from bateia.files.table import Origin

_ID = ("node", "id", "node_id", "nó", "código")
_NAME = ("name", "label", "nome", "rótulo")
_GROUP = ("group", "role", "class", "team", "department", "status", "grupo", "papel", "turma", "equipe", "setor")
_MOST_GROUPS = 60


def inline_groups(table: Table, nodes: Sequence[str], groups: Sequence[str]) -> pl.DataFrame | None:
    """Each node's group, if the two columns give every node just one."""
    sides = [
        pl.DataFrame({"node": table.text(node), "group": table.text(group)})
        for node, group in zip(nodes, groups, strict=True)
    ]
    found = pl.concat(sides).drop_nulls().unique()
    return found if found.height and found["node"].is_unique().all() else None


def read_attributes(source: Source, ids: pl.Series, origin: Origin) -> pl.DataFrame:
    """A row per node of the file, as text: its id under `node`, any name under `name`, and the other columns."""
    notes, totals = origin.notes, origin.options.get("totals")
    table = files.read_table(source, totals=totals)
    first = table.frame.columns[0]
    # A file of words alone seems to have a header even where its first row is a node. '1' is a blank name.
    if table.origin.has_header and first in ids and first != "1" and not table.find(_ID) and source != "-":
        table = files.read_table(source, header=False, totals=totals)
    columns = [table.text(column.name) for column in table.frame if not column.dtype.is_nested()]
    key = _key_column(table, columns, ids)
    frame = pl.DataFrame([c if c.name == key else table.categories(c.name, may_be_codes=True) for c in columns])
    is_new = frame.select(pl.struct(pl.all()).is_first_distinct() & pl.col(key).is_not_null()).to_series()
    table.reject(is_new & ~frame[key].is_first_distinct(), key, "is listed again with other attributes.")
    frame = frame.filter(is_new).rename(_attribute_names(table, frame.columns, key))
    notes.append(f"Attributes are matched to nodes by their column {quoted(key)}.")
    known = int(frame["node"].is_in(ids.implode()).sum())
    if known < len(ids):
        notes.append(f"{table.origin.title} gives no attributes for {counted(len(ids) - known, 'node')}.")
    if known < frame.height:
        notes.append(f"Left out: {counted(frame.height - known, 'node')} of {table.origin.title} without any event.")
    return frame


def _key_column(table: Table, columns: list[pl.Series], ids: pl.Series) -> str:
    """The column named like an id, or else the one that holds the most nodes."""
    matches = {column.name: float(column.unique().is_in(ids.implode()).sum()) for column in columns}
    if table.origin.has_header and "1" in matches:
        matches["1"] -= 0.5  # Unnamed row numbers give way to a named column.
    named, best = table.find(_ID), max(matches, key=lambda name: matches[name])
    if matches[best] <= 0:
        raise InputError(f"No column of {table.origin.name} holds the network's nodes, such as {quoted(ids[0])}.")
    return named if named and matches.get(named) else best


def _attribute_names(table: Table, columns: list[str], key: str) -> dict[str, str]:
    label = "name" if "name" in columns else table.find(_NAME)
    unnamed = {name: f"attribute {name}" for name in columns if name.isdecimal() and not table.origin.has_header}
    displaced = {"node": "node attribute"} if "node" in columns else {}
    return unnamed | displaced | ({label: "name"} if label in columns and label else {}) | {key: "node"}


def choose_group(nodes: pl.DataFrame, wanted: str | None) -> str | None:
    """The attribute that colours nodes: the one asked for, one named like a group, or the first with few values."""
    attributes = {files.folded(name): name for name in nodes.columns[1:]}
    if wanted is not None:
        if files.folded(wanted) not in attributes:
            raise InputError(
                f"--group: the nodes have no attribute {quoted(wanted)}. Attributes come from --nodes."
                + suggest(wanted, attributes.values())
            )
        return attributes[files.folded(wanted)]
    few = [name for name in attributes.values() if 1 < nodes[name].n_unique() <= min(_MOST_GROUPS, nodes.height - 1)]
    usual = [attributes[name] for name in _GROUP if name in attributes and nodes[attributes[name]].count()]
    return next(iter(usual + [name for name in few if name != "name"]), None)
