"""A table made ready for comparing models: its cells, its target, and the rows that must stay together."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.files import Table
from bateia.table.formats import leaks
from bateia.table.formats.aggregation import Aggregation, Summary
from bateia.table.formats.categories import one_spelling
from bateia.table.formats.columns import Columns, Typing, checked_values, type_columns
from bateia.table.formats.encoding import Encoding
from bateia.table.formats.roles import Kind
from bateia.table.formats.target import Task, coded, target_values

FEWEST_ROWS = 10
_FEWEST_DAYS = 20
# The shares of the target told by one column, from which it is suspected and from which it is left out.
_TELLING = {"classes": (0.93, 0.99), "numbers": (0.98, 0.9995)}


@dataclass(frozen=True)
class Problem:
    name: str
    target_name: str
    encoding: Encoding
    cells: Floats
    target: Floats | Ints
    classes: list[str]
    """Empty for numbers."""
    units: Ints
    """From 0, shared by rows that stay together: an entity, or with `time` a moment, rising."""
    groups: list[str]
    """What the rows of a unit share."""
    time: str | None
    aggregation: Aggregation | None
    rows_read: int
    warnings: list[str]
    """Sentences on columns that give the target away."""
    notes: list[str]


def read_problem(
    table: Table,
    *,
    target: str | int,
    task: Task | None = None,
    features: Columns = None,
    exclude: Columns = None,
    categories: Columns = None,
    group: str | int | None = None,
    time: str | int | None = None,
    aggregate: str | int | None = None,
    summary: Summary = "mean",
    complete: bool = False,
) -> Problem:
    """The options are those of `compare`. `complete` leaves out the rows with a missing feature."""
    notes: list[str] = []
    is_ungrouped = group == "none" and not table.find(["none"])
    given = {"--group": None if is_ungrouped else group, "--time": time, "--aggregate": aggregate}
    name, keys = table.column(target, "--target"), {o: table.column(c, o) for o, c in given.items() if c is not None}
    if "--group" in keys and "--time" in keys:
        raise InputError("Give --group or --time, not both.")
    typing = type_columns(table, reserved={name, *keys.values()}, exclude=exclude, categories=categories)
    answers = target_values(typing, name, task, notes, summed="--aggregate" in keys)
    is_automatic = group is None and time is None
    # An excluded name still ties its rows together.
    skipped = {name, *(c.name for c in table.frame if c.dtype.is_nested() or c.dtype == pl.Object)}
    entities = leaks.entity_columns(type_columns(table, reserved=skipped, categories=categories) if exclude else typing)
    typing = replace(typing, labels=[*typing.labels, *entities])
    columns = typing.chosen(features, notes, answers.is_not_null())
    asked = set() if features is None else set(replace(typing, kinds={}).chosen(features, []))
    if clash := next((o for o, c in {**keys, "--features": name in columns and name}.items() if c == name), None):
        raise InputError(f"{clash} cannot use {quoted(name)}, which is the target.")
    if not columns:
        raise InputError(
            f"{table.origin.name} has no column to predict {quoted(name)} from. {' '.join(notes[:3])} See --features."
        )

    entities = [c for c in entities if c not in asked] if is_automatic else [keys[o] for o in keys if o == "--group"]
    clock = keys.get("--time") or (_ordering_date(typing, notes) if is_automatic and not entities else None)
    # Named by position, since a column may serve twice.
    ties = [one_spelling(typing.table.text(c), []).alias(f"{i}") for i, c in enumerate(entities)]
    ties += [_moments(typing, clock).alias("time")] if clock else []
    values, rest = typing.values(columns, notes), pl.DataFrame([answers.alias("target"), *ties])
    key = one_spelling(table.text(keys["--aggregate"]), []) if "--aggregate" in keys else None
    needed = [answers, *([rest["time"].alias(clock)] if clock else []), *([] if key is None else [key])]
    usable = _usable_rows([*needed, *(values if complete else [])], notes)
    values, rest = values.filter(usable), rest.filter(usable)
    aggregation = None if key is None else Aggregation(key.name, summary)
    if aggregation and key is not None:
        key, latest = key.filter(usable), aggregation._replace(summary="max")
        merged = aggregation.apply(rest, key, rest.columns[1:])
        rest = merged.with_columns(latest.apply(rest.select("time"), key)) if clock else merged
        values = aggregation.apply(values, key)
        notes.append(
            f"The rows of each {quoted(key.name)} are one, {rest.height:,} in all: "
            f"the {summary} of each number, and the commonest of each category."
        )
    if rest.height < FEWEST_ROWS:
        raise InputError(
            f"{table.origin.name} has {counted(rest.height, 'usable row')}, and comparing models needs "
            f"{FEWEST_ROWS}. {' '.join(note for note in notes if note.startswith('Left out'))}".strip()
        )

    labels, classes = coded(rest["target"], f"{table.origin.name}, column {quoted(name)}", notes)
    encoding = typing.encoding(values)
    cells = encoding.cells(values)
    given_away, warnings = _giveaways(encoding, cells, labels, name, asked)
    if given_away:
        values = values.select(pl.nth([i for i, c in enumerate(columns) if c not in given_away]))
        encoding = typing.encoding(values)
        cells = encoding.cells(values)
    units, groups = np.arange(rest.height), list[str]()
    if clock or "--group" in keys:
        units, groups = leaks.codes_of(rest.to_series(1)), [quoted(column) for column in entities]
    elif is_automatic:
        candidates = {quoted(c): leaks.codes_of(rest[f"{i}"]) for i, c in enumerate(entities)}
        copies = leaks.repeated_rows(values.with_columns(rest["target"].alias(name)))
        for what, codes in (candidates | {"every value": copies}).items():
            if codes is not None and (wider := leaks.joined(units, codes)) is not None:
                units, groups = wider, [*groups, what]
    notes = [*table.origin.notes, *notes]
    title, rows_read = table.origin.title, table.frame.height
    return Problem(
        title, name, encoding, cells, labels, classes, units, groups, clock, aggregation, rows_read, warnings, notes
    )


def _moments(typing: Typing, column: str) -> pl.Series:
    kind: Kind = "date" if typing.kind(column) == "date" else "number"
    return checked_values(typing.table, column, kind, "--time takes a column of dates or numbers.")


def _ordering_date(typing: Typing, notes: list[str]) -> str | None:
    """A column of dates by which the rows are sorted marks a series, whose neighbouring rows tell on each other."""
    for column in (column for column, kind in typing.kinds.items() if kind == "date"):
        with suppress(InputError):
            days = _moments(typing, column)
            is_sorted = days.is_sorted() or days.is_sorted(descending=True)
            if is_sorted and not days.has_nulls() and days.n_unique() >= _FEWEST_DAYS:
                notes.append(f"The rows are in order of {quoted(column)}, so it serves as --time. See --group none.")
                return column
        notes.append(f"If the aim is to predict later rows from earlier ones, give --time {quoted(column)}.")
    return None


def _usable_rows(needed: list[pl.Series], notes: list[str]) -> pl.Series:
    usable = pl.repeat(True, len(needed[0]), eager=True)
    gaps = [column for column in needed if column.has_nulls()]
    for column in gaps:
        usable &= column.is_not_null()
    if gaps:
        where = listed([f"{column.null_count():,} in {quoted(column.name)}" for column in gaps[:8]])
        notes.append(f"Left out: {counted(len(usable) - int(usable.sum()), 'row')} with a missing cell ({where}).")
    return usable


def _giveaways(
    encoding: Encoding, cells: Floats, target: Floats | Ints, name: str, asked: set[str]
) -> tuple[list[str], list[str]]:
    """The columns to leave out, and sentences that name them and the suspect ones."""
    suspected, certain = _TELLING["numbers" if target.dtype.kind == "f" else "classes"]
    shares = dict(zip(encoding.kinds, leaks.telling_shares(cells, encoding.is_category, target), strict=True))
    telling = [column for column, share in shares.items() if share >= certain]
    # Where most columns tell the target, the task is easy and nothing has slipped in.
    left_out = [column for column in telling if column not in asked and 2 * len(telling) <= len(shares)]
    kept = [column for column, share in shares.items() if share >= suspected and column not in left_out]
    warnings = [
        f"Likely leak: column {quoted(column)} gives {quoted(name)} away by itself, so it is left out. "
        "If it is truly known in advance, name it in --features."
        for column in left_out
    ]
    if kept:
        warnings.append(
            f"Possible leak: {listed([quoted(column) for column in kept[:8]])} {'each ' * (len(kept) > 1)}nearly "
            f"gives {quoted(name)} away. Give --exclude any column that is not known before the target is."
        )
    return left_out, warnings
