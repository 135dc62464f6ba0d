"""Which column is the source, the target, the time, and the duration or end."""

import re
from dataclasses import dataclass

import polars as pl

from bateia import files
from bateia.core.errors import InputError, quoted
from bateia.files import Table
from bateia.network.formats.times import unix_unit

Column = str | int

_ALIASES = {
    "source": "source src from sender origin caller u i node1 node_a source_id src_id from_id sender_id "
    "from_node from_node_id id1 user1 person1 origem de remetente fonte emissor",
    "target": "target dst dest tgt to receiver recipient destination callee v j node2 node_b target_id dst_id "
    "to_id receiver_id recipient_id to_node to_node_id id2 user2 person2 destino para destinatario alvo receptor",
    "time": "timestamp datetime date_time time t ts start start_time time_start t_start begin onset departure "
    "departure_time date when unix_time unixts created_at sent_at data_hora tempo instante inicio partida data "
    "hora horario day dia",
    "duration": "duration travel travel_time traversal_time transition_time duracao tempo_de_viagem",
    "arrival": "arrival arrival_time chegada",
    "time_end": "end end_time time_end t_end end_date terminus fim termino",
}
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
    time_of_day: str | None = None


def choose_roles(table: Table, given: dict[str, Column | None]) -> tuple[Table, Roles]:
    """Settle the roles that `given` leaves open. A time of day in a column of its own is joined to its date."""
    chosen = {
        role: table.column(column, _option(role))
        for role, column in given.items()
        if column is not None and not (role in _EXTENTS and column == "none")
    }
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"{' and '.join(map(_option, chosen))} must each name a different column.")
    if table.frame.width < 3:
        raise InputError(f"{table.origin.name} needs a source, a target and a time. {table.describe_columns()}")
    extent_given = any(given[role] is not None for role in _EXTENTS)
    for role, aliases in _ALIASES.items():
        if role not in chosen and not (role in _EXTENTS and extent_given):
            found = (table.find([alias]) for alias in aliases.split())
            if name := next((name for name in found if name and name not in chosen.values()), None):
                chosen[role] = name
    _require_one_extent(table, chosen)
    # Words in a comment that happen to be as many as the columns are no header.
    named = table.origin.has_header and (bool(chosen) or not "".join(table.origin.preamble[-1:]).startswith("#"))
    if "time" not in chosen:
        chosen["time"] = _time_by_values(table, chosen, named)
    table = _join_time_of_day(table, chosen)
    free = [name for name in table.frame.columns if name not in chosen.values()]
    missing = [role for role in ("source", "target") if role not in chosen]
    if len(free) < len(missing) or (named and missing and (len(missing), len(free)) != (2, 2)):
        raise _cannot_find(table, missing[0])
    return table, Roles(**(chosen | dict(zip(missing, free, strict=False))))


def konect_kind(table: Table) -> str | None:
    """`sym`, `asym` or `bip`, from the first line of a KONECT file."""
    match = re.match(r"%\s*(sym|asym|bip)\b", "".join(table.origin.preamble[:1]))
    return match[1] if match else None


def is_sociopatterns(table: Table, roles: Roles) -> bool:
    """Whether the file is `t u v`, with numbers for times, and either no header or SocioPatterns' own."""
    names = table.frame.columns[:3]
    in_order = names == [roles.time, roles.source, roles.target]
    plain = not table.origin.has_header or [name.lower() for name in names] == ["t", "i", "j"]
    return in_order and plain and _as_numbers(table, roles.time) is not None


def in_seconds_by_habit(table: Table, roles: Roles) -> bool:
    """SocioPatterns' sensors record every 20 seconds, which tells the unit of such a file."""
    times = _as_numbers(table, roles.time) if is_sociopatterns(table, roles) else None
    return times is not None and bool(((times - times[0]) % _SOCIOPATTERNS_SECONDS == 0).all())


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


def _join_time_of_day(table: Table, chosen: dict[str, str]) -> Table:
    names = table.frame.columns
    position = names.index(chosen["time"])
    others = [name for name in names if name not in chosen.values()]
    neighbours = [name for name in names[position + 1 : position + 2] if name in others]
    hours = [name for name in others if files.folded(name) in ("time", "hour", "hora", "horario")]
    day = table.find(["date", "data", "day", "dia"])
    pairings = [(chosen["time"], hour) for hour in hours + neighbours if not table.origin.has_header or hour in hours]
    for date, hour in pairings + [(name, chosen["time"]) for name in others if name == day]:
        if joined := files.with_time_of_day(table, date, hour):
            chosen.update(time=date, time_of_day=hour)
            return joined
    return table


def _time_by_values(table: Table, chosen: dict[str, str], named: bool) -> str:
    names = table.frame.columns
    free = [name for name in names if name not in chosen.values() and not table.frame[name].dtype.is_nested()]
    dated = [name for name in free if files.looks_like_dates(table.frame[name])]
    if len(dated) == 1:
        return dated[0]
    if konect_kind(table):
        free = [name for name in free if name in names[3:4]]
    elif not named and not chosen.keys() & {"source", "target"}:
        free = [name for name in free if name in names[:1] + names[2:4]]
    numbers = {name: values for name in free if (values := _as_numbers(table, name)) is not None}
    unix = [name for name, values in numbers.items() if unix_unit(*values.quantile([0.01, 0.99]))]  # type: ignore[arg-type]
    if not named and not dated and not (len(unix) == 1 and unix[0] != names[0]):
        unix = _likeliest_times(table, numbers)
    if len(unix) != 1 or dated:
        raise _cannot_find(table, "time")
    return unix[0]


def _likeliest_times(table: Table, numbers: dict[str, pl.Series]) -> list[str]:
    """The columns of a headerless file that its values leave as candidates for the time."""
    first, second, third = table.frame.columns[:3]
    # The second column holds nodes in every layout, and the other column of nodes shares its values.
    with_first, with_third = (_overlap(table.text(second), table.text(name)) for name in (first, third))
    candidates = dict(numbers)
    if len(numbers) > 1 and first in numbers:
        counts_up = numbers[first].n_unique() == _spread(numbers[first]) + 1
        if with_first > max(0.1, 1.5 * with_third):
            del candidates[first]
        elif with_third > max(0.1, 3 * with_first) and not counts_up:
            return [first]
    candidates = {name: values for name, values in candidates.items() if _spread(values)} or candidates
    if len(candidates) < 2:
        return list(candidates)

    def signs(name: str) -> int:
        values, rivals = candidates[name], [v for other, v in candidates.items() if other != name]
        return (
            all(_spread(values) > 2 * _spread(rival) for rival in rivals)
            + all(values.n_unique() > 2 * rival.n_unique() for rival in rivals)
            + (values.is_sorted() and not any(rival.is_sorted() for rival in rivals))
        )

    scores = {name: signs(name) for name in candidates}
    best, runner_up = sorted(scores, key=lambda name: -scores[name])[:2]
    # Edge lists are often sorted by their first column, so there the signs prove nothing.
    is_clear = best != first and scores[best] > 0 and (not scores[runner_up] or scores[best] > scores[runner_up] + 1)
    return [best] if is_clear else list(candidates)


def _as_numbers(table: Table, column: str) -> pl.Series | None:
    """The column's numbers, if most cells are. A bad time is then reported as that, with its line."""
    text = table.frame[column].cast(pl.String)
    values = text.cast(pl.Float64, strict=False)
    if values.has_nulls():
        values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    values = values.filter(values.is_finite())
    return values if 2 * len(values) >= len(text) else None


def _spread(values: pl.Series) -> float:
    return float(values.to_numpy().max() - values.to_numpy().min())


def _overlap(one: pl.Series, other: pl.Series) -> float:
    one, other = one.unique(), other.unique()
    union = pl.concat([one, other]).n_unique()
    return (len(one) + len(other) - union) / union
