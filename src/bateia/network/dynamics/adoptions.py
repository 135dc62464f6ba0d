"""Reading who took up what and when, and putting friendships on the same clock."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Ints
from bateia.core.errors import InputError, quoted
from bateia.core.words import counted
from bateia.files import FileOptions, Source, Table
from bateia.network.clock import MAX_TICKS, Clock, Moment
from bateia.network.formats.edges import MAX_EVENTS
from bateia.network.formats.inference import time_candidates
from bateia.network.formats.names import has_word, named_for
from bateia.network.formats.roles import Column
from bateia.network.formats.split_dates import join_split_dates
from bateia.network.formats.times import Calendar, read_times
from bateia.network.ordering import stable_order
from bateia.network.temporal import TemporalNetwork

_WORDS = {
    "user": "user userid username node person listener customer adopter member usuario utilizador pessoa cliente",
    "item": "item itemid artist artistid product hashtag topic tag song track album app artista produto musica tema",
}
_OPTIONS = {"user": "--user", "item": "--item", "time": "--when"}


class Adoptions(NamedTuple):
    """The first time that each user took up each item, in order of item and time."""

    user: Ints
    """A node of the network, or a higher number for a user who is not in it."""
    time: Ints
    offsets: Ints
    """Item i's adoptions are `offsets[i]` to `offsets[i + 1]`."""
    clock: Clock
    notes: list[str]


def read_adoptions(
    source: Source,
    net: TemporalNetwork,
    *,
    user: Column | None = None,
    item: Column | None = None,
    when: Column | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    **layout: Unpack[FileOptions],
) -> Adoptions:
    table = files.read_table(source, max_rows=MAX_EVENTS, **layout)
    table, roles = _roles(table, {"user": user, "item": item, "time": when})
    ticks, clock = _times(table, roles["time"], net)
    known = net.nodes["node"]
    users, strangers = _numbered(table, roles["user"], "user", known)
    if not (users < len(known)).any():
        raise InputError(
            f"No user in {table.origin.name}, such as {quoted(strangers[0])}, is a node of {net.name}, such as "
            f"{quoted(known[0])}. Check --user."
        )
    items = _numbered(table, roles["item"], "item", known.clear())[0] if "item" in roles else np.zeros_like(users)
    order = stable_order(keys := items.astype(np.int64) * (len(known) + len(strangers)) + users)
    opens = np.flatnonzero(np.diff(keys[order], prepend=-1))
    firsts, times = order[opens], np.minimum.reduceat(ticks[order], opens)
    low, high = clock.window_ticks(start, end)
    inside = np.flatnonzero((low <= times) & (times < high))
    if not len(inside):
        raise InputError(f"{table.origin.name} has no first adoption between --start and --end.")
    title, used = table.origin.title, ", ".join(f"{role} {quoted(name)}" for role, name in roles.items())
    left_out = {
        "repeating a user's item, since only the first counts": len(users) - len(firsts),
        "outside the window": len(firsts) - len(inside),
    }
    notes = [f"Columns of {title}: {used}." + ("" if "item" in roles else " All rows are of one item.")]
    notes += [f"Left out of {title}: {counted(count, 'row')} {why}." for why, count in left_out.items() if count]
    if len(strangers):
        notes.append(f"Without friends, and used only for chance: {counted(len(strangers), 'user')} of {title}.")
    inside = inside[stable_order(times[inside])]
    inside = inside[stable_order(items[firsts[inside]])]
    rows = firsts[inside]
    offsets = np.flatnonzero(np.diff(items[rows].astype(np.int64), prepend=-1, append=-1))
    return Adoptions(users[rows], times[inside], offsets, clock, [*table.origin.notes, *notes])


def on_clock(ticks: Ints, own: Clock, other: Clock) -> Ints:
    """Times of one clock as the first tick of the other that is not earlier."""
    if own.epoch is None or other.epoch is None:  # Plain numbers, which both files must count alike.
        own, other = (replace(clock, unit=Fraction(1), epoch=None) for clock in (own, other))
    tick, other_tick = own.unit / own.ticks_per_unit, other.unit / other.ticks_per_unit
    shift = Fraction((own.epoch or 0) - (other.epoch or 0) + own.zero * tick) / other_tick - other.zero
    common = math.lcm(shift.denominator, (tick / other_tick).denominator)
    factor, offset = int(tick / other_tick * common), int(shift * common)
    fits = (int(ticks.max(initial=0)) + 1) * factor + abs(offset) + common < 2**63
    scaled = ticks.astype(np.int64 if fits else object) * factor + offset
    return np.asarray(np.clip(-(-scaled // common), -MAX_TICKS, MAX_TICKS), np.int64)


def _numbered(table: Table, column: str, role: str, known: pl.Series) -> tuple[Ints, pl.Series]:
    """Each row's place among the `known` names and then the others, and those others in order."""
    values = table.text(column)
    others = values.unique()
    others = others.filter(~others.is_in(known.implode()).fill_null(False)).sort()
    marks = others.filter(replace(table, frame=others.to_frame()).categories(column).is_null())
    if len(marks):
        is_missing = values.is_in(marks.implode(), nulls_equal=True)
        table.reject(is_missing, column, f"names no {role}. Fill it in or remove the row.")
    return values.cast(pl.Enum(pl.concat([known, others]))).to_physical().to_numpy().astype(np.uint32), others


def _roles(table: Table, given: dict[str, Column | None]) -> tuple[Table, dict[str, str]]:
    roles = {role: table.column(column, _OPTIONS[role]) for role, column in given.items() if column is not None}
    if len(set(roles.values())) < len(roles):
        raise InputError("--user, --item and --when must each name a different column.")

    def free() -> list[str]:
        return [name for name in table.frame.columns if name not in roles.values()]

    def settle(role: str, candidates: list[str]) -> None:
        if len(candidates) != 1:
            raise InputError(
                f"{table.origin.name}: cannot tell which column is the {role}. {table.describe_columns()} "
                f"Give {_OPTIONS[role]} its name or position."
            )
        roles[role] = candidates[0]

    named = {role: [name for name in free() if has_word(name, words.split())] for role, words in _WORDS.items()}
    roles = {role: names[0] for role, names in named.items() if len(names) == 1} | roles
    if "time" not in roles:
        name = named_for("time", free())
        settle(
            "time", [name] if name else free() if len(free()) == 1 else time_candidates(table, free(), by_layout=False)
        )
    if free():
        table, joined = join_split_dates(table, [roles["time"]], free())
        table = replace(table, frame=table.frame.drop(joined))
    if "user" not in roles:
        # Without names, users come before items.
        settle("user", free()[:1] if not table.origin.has_header and len(free()) == 2 else free())
    if "item" not in roles and free():
        settle("item", free())
    return table, {role: roles[role] for role in _OPTIONS if role in roles}


def _times(table: Table, column: str, net: TemporalNetwork) -> tuple[Ints, Clock]:
    """Dates are read in the zone given for the network, and plain numbers count as the network's do."""
    theirs, filled = net.clock, table.frame[column].drop_nulls()
    is_dated = len(filled) and files.looks_like_dates(filled)
    given = None if theirs.zone_is_own else theirs.timezone
    ticks, _, clock = read_times(table, column, None, None, Calendar(timezone=given if is_dated else None), None)
    if clock.epoch is None and not theirs.read_as_dates and (theirs.epoch is None or theirs.shown_as == "date"):
        return ticks, replace(theirs, zero=clock.zero, ticks_per_unit=clock.ticks_per_unit)
    # Among Unix times, 0 is a usual way to say that a friendship has always been.
    last = (theirs.zero + int(net.events.start[-1])) / theirs.ticks_per_unit
    alike = not clock.read_as_dates and (last == 0 or last > clock.zero / clock.ticks_per_unit / 2)
    if clock.epoch is None or (theirs.epoch is None and not alike):
        dated, plain = (net.name, table.origin.name) if clock.epoch is None else (table.origin.name, net.name)
        raise InputError(f"The times of {dated} are on the calendar, and those of {plain} are not. Write them alike.")
    if theirs.epoch is not None and bool(theirs.zone_shown) != bool(clock.zone_shown):
        zoned, bare = (table.origin.name, net.name) if clock.zone_shown else (net.name, table.origin.name)
        if theirs.read_as_dates and clock.read_as_dates:
            raise InputError(
                f"The times of {zoned} have UTC offsets, and those of {bare} do not. "
                "Give --timezone, the zone of those without."
            )
        table.origin.notes.append("Dates without an offset are taken as UTC; --timezone changes that.")
    return ticks, replace(clock, timezone=theirs.timezone or clock.timezone)
