"""The typing of a table's columns, which every verb shares: numbers, categories, dates and identifiers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, cast

import polars as pl

from bateia import files
from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.files import Table
from bateia.table.formats import roles
from bateia.table.formats.categories import one_spelling
from bateia.table.formats.encoding import Encoding
from bateia.table.formats.roles import Kind
from bateia.table.formats.terms import LARGEST_VALUE, read_values, split_list

Columns: TypeAlias = str | int | Iterable[str | int] | None

_ADVICE = "Mend it, or give the column to --categories or --exclude."


@dataclass(frozen=True)
class Typing:
    table: Table
    """With null for words such as NA among the categories."""
    kinds: dict[str, Kind]
    """Every column that is neither reserved nor excluded."""
    forced: dict[str, Kind]
    """The columns that the user called categories."""
    labels: list[str]
    """The identifiers: columns that name or number the rows."""
    word_notes: dict[str, str]
    """By column, the word that was read as a missing cell."""

    def kind(self, name: str) -> Kind:
        return self.forced.get(name) or self.kinds.get(name) or roles.kind_of(self.table, name)

    def best_label(self) -> str | None:
        """Of several labels, a name says more than a number."""
        return max(self.labels, key=lambda name: has_letters(self.table, name), default=None)

    def usable(self, notes: list[str], among: pl.Series | None = None) -> list[str]:
        """The columns that are features unless the user says otherwise. `among` marks the rows that count."""
        table = self.table if among is None or among.all() else self.table.filter(among)
        usable = []
        for name, kind in self.kinds.items():
            if reason := "labels the rows" if name in self.labels else roles.objection(table, name, kind):
                notes.append(f"Column {quoted(name)} {reason}, so it is a feature only if --features names it.")
            else:
                usable.append(name)
        return usable

    def chosen(self, features: Columns, notes: list[str], among: pl.Series | None = None) -> list[str]:
        """The columns of `--features`, where `.`, the default, stands for every usable one."""
        names: list[str] = []
        for text in split_list(self.table, features) or ["."]:
            names += self.usable(notes, among) if text == "." else [self.table.column(text, "--features")]
        return list(dict.fromkeys(names))

    def values(self, names: Iterable[str], notes: list[str], advice: str = _ADVICE) -> pl.DataFrame:
        """Floats for numbers, days since 1970 for dates, and texts in one spelling. Missing cells are null."""
        columns = []
        for name in names:
            kind = self.kind(name)
            values = checked_values(self.table, name, kind, advice)
            if kind == "category":
                values = one_spelling(values, notes)
            elif any(abs(end or 0) > LARGEST_VALUE for end in cast(list[float], [values.min(), values.max()])):
                self.table.reject(values.abs() > LARGEST_VALUE, name, "is beyond 1e100, the limit.")
            notes += [self.word_notes[name]] if name in self.word_notes else []
            columns.append(values)
        return pl.DataFrame(columns)

    def encoding(self, values: pl.DataFrame) -> Encoding:
        """What turns those values, or new rows, into the cells that `Preparation` takes. See `Encoding.cells`."""
        kinds = {name: self.kind(name) for name in values.columns}
        texts = {n: values[n].drop_nulls().unique().sort().to_list() for n, kind in kinds.items() if kind == "category"}
        return Encoding(kinds, texts, [], None if self.table.origin.has_header else self.table.frame.width)


def type_columns(
    table: Table,
    *,
    reserved: Collection[str | None] = (),
    exclude: Columns = None,
    categories: Columns = None,
    counters: bool = True,
) -> Typing:
    """Type every column but the `reserved`, such as a target.

    With `counters`, a column that counts the rows is an identifier whatever its name, unless it is the only one.
    """
    forced: dict[str, Kind] = {table.column(c, "--categories"): "category" for c in split_list(table, categories)}
    unwanted = {*reserved, *(table.column(name, "--exclude") for name in split_list(table, exclude))}
    texts = {*unwanted, *forced, *filter(roles.is_named_as_code, table.frame.columns)}
    table = files.with_plain_numbers(table, keep=texts)
    kinds = {n: forced.get(n) or roles.kind_of(table, n) for n in table.frame.columns if n not in unwanted}
    guessed = {name: kind for name, kind in kinds.items() if name not in forced}
    table, word_notes = roles.without_missing_words(table, [n for n, kind in guessed.items() if kind == "category"])
    labels = [
        name
        for name, kind in guessed.items()
        if roles.is_label(table, name, kind)
        or (kind == "number" and len(kinds) > 1 and roles.counts_rows(table, name, any_name=counters))
    ]
    return Typing(table, kinds, forced, labels, word_notes)


def checked_values(table: Table, name: str, kind: Kind, advice: str = _ADVICE) -> pl.Series:
    try:
        return read_values(table, name, kind).alias(name)
    except InputError as error:
        if "is not a number" not in str(error):
            raise
        raise InputError(f"{error} {advice}") from None


def places_of(table: Table, label: str | None) -> pl.DataFrame:
    """`row` from 1, and the `label` if it says more than that."""
    places = pl.DataFrame({"row": pl.int_range(1, table.frame.height + 1, eager=True)})
    if label is None:
        return places
    labels = table.text(label)
    is_row = labels[0] == "1" and labels.equals(places["row"].cast(pl.String))
    return places if is_row else places.with_columns(label=labels)


def complete_rows(columns: Sequence[pl.Series], notes: list[str]) -> pl.Series:
    """The rows without a missing cell. A note counts the others."""
    usable = pl.repeat(True, len(columns[0]), eager=True)
    for column in filter(pl.Series.has_nulls, columns):
        usable &= column.is_not_null()
    if left_out := len(usable) - int(usable.sum()):
        notes.append(f"Left out: {counted(left_out, 'row')} with a missing cell ({gaps_in(columns)}).")
    return usable


def gaps_in(columns: Iterable[pl.Series]) -> str:
    """How many cells each column lacks, most first: "7 in 'age' and 2 in 'town'"."""
    gaps = sorted(filter(pl.Series.has_nulls, columns), key=pl.Series.count)
    return listed([f"{c.null_count():,} in {quoted(c.name)}" for c in gaps[:8]] + ["some in others"] * (len(gaps) > 8))


def has_letters(table: Table, column: str) -> bool:
    return bool(not table.frame[column].dtype.is_integer() and roles.probed(table, column).str.contains(r"\p{L}").any())
