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
from bateia.table.formats.columns import Columns, Typing, checked_values, complete_rows, type_columns
from bateia.table.formats.encoding import Encoding
from bateia.table.formats.roles import Kind
from bateia.table.formats.target import Task, coded, target_values

FEWEST_ROWS = 10
_FEWEST_DAYS = 20
_MOST_UNDATED, _MOST_OUT_OF_ORDER = 0.02, 0.1
_LEAST_LIKENESS = 0.1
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
    unscored: Ints
    """The rows of a unit so large that it is only ever fitted."""
    time: str | None
    aggregation: Aggregation | None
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
    # An excluded name or date still ties its rows together.
    skipped = {name, *(c.name for c in table.frame if c.dtype.is_nested() or c.dtype == pl.Object)}
    every = type_columns(table, reserved=skipped, categories=categories) if exclude else typing
    entities = leaks.entity_columns(every, answers)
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
    clock = keys.get("--time") or (_ordering_date(every, entities, answers, notes) if is_automatic else None)
    entities = [] if clock else entities
    # Named by position, since a column may serve twice.
    ties = [one_spelling(typing.table.text(c), []).alias(f"{i}") for i, c in enumerate(entities)]
    ties = [leaks.without_placeholder(tie) for tie in ties] if is_automatic else ties
    ties += [_moments(typing, clock).alias("time")] if clock else []
    values, rest = typing.values(columns, notes), pl.DataFrame([answers.alias("target"), *ties])
    key = one_spelling(table.text(keys["--aggregate"]), []) if "--aggregate" in keys else None
    needed = [answers, *([rest["time"].alias(clock)] if clock else []), *([] if key is None else [key])]
    usable = complete_rows([*needed, *(values if complete else [])], notes)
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
    units, groups, unscored = np.arange(rest.height), list[str](), np.arange(0)
    if clock or "--group" in keys:
        units, groups = leaks.codes_of(rest.to_series(1)), [quoted(column) for column in entities]
    elif is_automatic:
        candidates = {quoted(c): leaks.codes_of(rest[f"{i}"]) for i, c in enumerate(entities)}
        units, groups = _units(candidates, leaks.repeated_rows(values, rest["target"].alias(name)), units, notes)
        if len(unscored := leaks.oversized(units)):
            notes.append(
                f"{counted(len(unscored), 'row')} share {' or '.join(groups)}, too many for one fold, so they are "
                "fitted and never scored. See --group."
            )
    return Problem(
        name=table.origin.title,
        target_name=name,
        encoding=encoding,
        cells=cells,
        target=labels,
        classes=classes,
        units=units,
        groups=groups,
        unscored=unscored,
        time=clock,
        aggregation=aggregation,
        warnings=warnings,
        notes=[*table.origin.notes, *notes],
    )


def _units(entities: dict[str, Ints], copies: Ints | None, units: Ints, notes: list[str]) -> tuple[Ints, list[str]]:
    """Join rows by each entity in turn and then by being copies, and say which of these joined any."""
    groups: list[str] = []
    for what, codes in (entities | ({} if copies is None else {"every value": copies})).items():
        if (wider := leaks.joined(units, codes)) is None:
            notes.append(f"Rows that share {what} may be in different folds: joined, they make too few groups.")
        elif wider.max() < units.max():
            units, groups = wider, [*groups, what]
    return units, groups


def _moments(typing: Typing, column: str) -> pl.Series:
    kind: Kind = "date" if typing.kind(column) == "date" else "number"
    return checked_values(typing.table, column, kind, "--time takes a column of dates or numbers.")


def _ordering_date(typing: Typing, entities: list[str], target: pl.Series, notes: list[str]) -> str | None:
    """A column of dates by which the rows are sorted marks a series, whose neighbouring rows tell on each other.

    Where entities repeat as well, the split follows the surest of them if it says more about the target.
    """
    for column in (column for column, kind in typing.kinds.items() if kind == "date"):
        with suppress(InputError):
            if _is_series(days := _moments(typing, column)):
                rival = leaks.likeness(typing.table.text(entities[0]), target) if entities else 0
                if rival < _LEAST_LIKENESS or rival < leaks.likeness(days, target):
                    notes.append(f"The rows are in order of {quoted(column)}, so it serves as --time. See --group.")
                    return column
        notes.append(f"If the aim is to predict later rows from earlier ones, give --time {quoted(column)}.")
    return None


def _is_series(days: pl.Series) -> bool:
    """Whether the dates run one way, but for a few gaps, late entries, and fresh starts for the next shop."""
    known = days.drop_nulls()
    if known.n_unique() < _FEWEST_DAYS or days.null_count() > _MOST_UNDATED * len(days):
        return False
    steps = np.diff(known.to_numpy())
    return bool(min((steps > 0).sum(), (steps < 0).sum()) <= _MOST_OUT_OF_ORDER * np.count_nonzero(steps))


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
