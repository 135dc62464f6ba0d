"""Which column is the source, the target, the time, the duration or end, and the label."""

import re
from dataclasses import dataclass, replace

import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.files import Table
from bateia.network.formats.inference import as_numbers, time_candidates
from bateia.network.formats.names import named_ends, named_for
from bateia.network.formats.split_dates import join_split_dates

Column = str | int

_EXTENTS = ("duration", "arrival", "time_end")
_SOCIOPATTERNS_SECONDS = 20


@dataclass(frozen=True)
class Roles:
    source: str
    target: str
    time: str
    duration: str | None = None
    arrival: str | None = None
    time_end: str | None = None
    label: str | None = None


def choose_roles(table: Table, given: dict[str, Column | None]) -> tuple[Table, Roles]:
    """Settle the roles that `given` leaves open. In the table returned, split dates and times are joined."""
    table = _named_by_comment(table)
    chosen = {
        role: table.column(column, _option(role))
        for role, column in given.items()
        if column is not None and not (role in (*_EXTENTS, "label") and column == "none")
    }
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"{' and '.join(map(_option, chosen))} must each name a different column.")
    if table.frame.width < 3:
        raise InputError(f"{table.origin.name} needs a source, a target and a time. {table.describe_columns()}")
    extent_given = any(given[role] is not None for role in _EXTENTS)
    for role in ("time",) if extent_given else ("time", *_EXTENTS):
        if role not in chosen and (name := named_for(role, _free(table, chosen))):
            chosen[role] = name
    _require_one_extent(table, chosen)
    if "time" not in chosen:
        chosen["time"] = _time_by_values(table, chosen)
    moments = [chosen[role] for role in ("time", "arrival", "time_end") if role in chosen]
    table, joined = join_split_dates(table, moments, _free(table, chosen))
    if joined:
        table.origin.notes.append(f"Dates and times of day were joined, using {', '.join(map(quoted, joined))}.")
    ends = _ends(table, chosen, [name for name in _free(table, chosen) if name not in joined])
    spare = [name for name in _free(table, chosen | ends) if _is_text(table.frame[name].dtype)]
    if "label" in given and given["label"] is None and (name := named_for("label", spare)):
        chosen["label"] = name
    return replace(table, frame=table.frame.drop(joined)), Roles(**chosen, **ends)


def konect_kind(table: Table) -> str | None:
    """`sym`, `asym` or `bip`, from the first line of a KONECT file."""
    match = re.match(r"%\s*(sym|asym|bip)\b", "".join(table.origin.preamble[:1]))
    return match[1] if match else None


def is_sociopatterns(table: Table, roles: Roles) -> bool:
    """Whether the file is `t u v`, with numbers for times, and either no header or SocioPatterns' own."""
    names = table.frame.columns[:3]
    in_order = names == [roles.time, roles.source, roles.target]
    plain = not table.origin.has_header or [name.lower() for name in names] == ["t", "i", "j"]
    return in_order and plain and as_numbers(table, roles.time) is not None


def in_seconds_by_habit(table: Table, roles: Roles) -> bool:
    """SocioPatterns' sensors record every 20 seconds, which tells the unit of such a file."""
    times = as_numbers(table, roles.time) if is_sociopatterns(table, roles) else None
    return times is not None and bool(((times - times[0]) % _SOCIOPATTERNS_SECONDS == 0).all())


def _is_text(dtype: pl.DataType) -> bool:
    """Whether values of this type can be read as text."""
    return not dtype.is_nested() and dtype not in (pl.Object, pl.Binary)


def _option(role: str) -> str:
    return "--" + role.replace("_", "-")


def _cannot_find(table: Table, role: str) -> InputError:
    return InputError(
        f"{table.origin.name}: cannot tell which column is the {role}. {table.describe_columns()} "
        f"Give {_option(role)} its name or position."
    )


def _require_one_extent(table: Table, chosen: dict[str, str]) -> None:
    extents = [role for role in _EXTENTS if role in chosen]
    if len(extents) > 1:
        options = " or ".join(f"{_option(role)} {quoted(chosen[role])}" for role in extents)
        raise InputError(
            f"{table.origin.name}: an edge has a travel time or is an interval, not both. Give either {options}."
        )


def _free(table: Table, chosen: dict[str, str]) -> list[str]:
    return [name for name in table.frame.columns if name not in chosen.values()]


def _named_by_comment(table: Table) -> Table:
    """Take a line such as `# from to time` for the header, but only if it names all three."""
    words = "".join(table.origin.preamble[-1:]).lstrip("#%").split()
    names_all = named_for("time", words) and all(len(found) == 1 for found in named_ends(words).values())
    fits = len(set(words)) == len(words) <= table.frame.width and not set(words) & set(table.frame.columns)
    if table.origin.has_header or not (names_all and fits):
        return table
    renamed = table.frame.rename(dict(zip(table.frame.columns, words, strict=False)))
    return Table(renamed, table.lines, replace(table.origin, has_header=True))


def _time_by_values(table: Table, chosen: dict[str, str]) -> str:
    if konect_kind(table):
        candidates = table.frame.columns[3:4]
    else:
        by_layout = not table.origin.has_header and not chosen.keys() & {"source", "target"}
        candidates = time_candidates(table, _free(table, chosen), by_layout=by_layout)
        if not candidates and not table.origin.has_header and len(_free(table, chosen)) == 1:
            candidates = _free(table, chosen)
    if len(candidates) != 1 or candidates[0] in chosen.values():
        raise _cannot_find(table, "time")
    return candidates[0]


def _ends(table: Table, chosen: dict[str, str], free: list[str]) -> dict[str, str]:
    """The source and the target, where they are not chosen yet: by name, or else the first free columns."""
    missing = [role for role in ("source", "target") if role not in chosen]
    named = {role: names for role, names in named_ends(free).items() if role in missing and names}
    for role, names in named.items():
        if len(names) > 1:
            raise _cannot_find(table, role)
    ends = {role: names[0] for role, names in named.items()}
    if len(set(ends.values())) < len(ends):
        raise _cannot_find(table, "target")
    missing = [role for role in missing if role not in ends]
    if not missing:
        return ends
    if table.origin.has_header:
        is_clear = len(missing) == len(free) == 2
    else:
        is_clear = len(free) == len(missing) or (len(free) > len(missing) and not _numbers_rows(table, free))
    if not is_clear:
        raise _cannot_find(table, missing[0])
    return dict(zip(missing, free, strict=False))


def _numbers_rows(table: Table, free: list[str]) -> bool:
    """Whether the first free column counts the rows, beside a column of names."""
    first = as_numbers(table, free[0])
    return first is not None and bool((first.diff() == 1).all()) and as_numbers(table, free[1]) is None
