"""Node attributes: from a file of their own, or from the last two columns of a SocioPatterns file."""

from collections.abc import Sequence

import polars as pl

from bateia import files
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.words import counted
from bateia.files import Source, Table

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


def read_attributes(source: Source, ids: pl.Series, notes: list[str]) -> pl.DataFrame:
    """A row per node of the file, as text: its id under `node`, any name under `name`, and the other columns."""
    table = files.read_table(source)
    first = table.frame.columns[0]
    if table.origin.has_header and not table.find(_ID) and first in ids and source != "-":
        table = files.read_table(source, header=False)  # All words, and the first row is a node like the rest.
    name = table.origin.name
    matches = {column: table.text(column).is_in(ids.implode()).sum() for column in table.frame.columns}
    key = table.find(_ID)
    key = key if key and matches[key] else max(matches, key=lambda column: matches[column])
    if not matches[key]:
        raise InputError(f"No column of {name} holds the network's nodes, such as {quoted(ids[0])}.")
    frame = pl.DataFrame([table.text(column) for column in table.frame.columns])
    first_of_its_kind = frame.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    table.reject(first_of_its_kind & ~frame[key].is_first_distinct(), key, "is listed again with other attributes.")
    label = table.find(_NAME)
    renames = {"node": "node_attribute"} | ({label: "name"} if label else {}) | {key: "node"}
    frame = frame.filter(first_of_its_kind).rename(renames, strict=False)
    known = int(frame["node"].is_in(ids.implode()).sum())
    if known < len(ids):
        notes.append(f"{table.origin.title} gives no attributes for {counted(len(ids) - known, 'node')}.")
    if known < frame.height:
        notes.append(f"Left out: {counted(frame.height - known, 'node')} of {table.origin.title} without any event.")
    return frame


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
    usual = [attributes[name] for name in _GROUP if name in attributes]
    return next(iter(usual + [name for name in few if name != "name"]), None)
