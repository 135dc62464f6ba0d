"""How a model's features are made from a table, so that new rows are read as the fitted ones were."""

import re
import unicodedata
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, Literal, get_args

import polars as pl

from bateia.core.arrays import Floats
from bateia.core.errors import InputError, quoted, require_choice, suggest
from bateia.core.words import counted, listed
from bateia.files import Table
from bateia.table.formats.roles import Kind
from bateia.table.formats.terms import Factor, Term, name_of, read_values


@dataclass(frozen=True)
class Encoding:
    kinds: dict[str, Kind]
    """The columns that the terms use."""
    categories: dict[str, list[str]]
    """For each column of categories, all that were seen."""
    terms: list[Term]
    width: int | None = None
    """How many columns the fitted table had, if it had no header."""

    @property
    def names(self) -> list[str]:
        return [name_of(term) for term in self.terms]

    def keeping(self, positions: list[int]) -> "Encoding":
        """With only these terms, and only the columns that they need."""
        terms = [self.terms[position] for position in positions]
        return replace(self.of_columns({factor.column for term in terms for factor in term}), terms=terms)

    def of_columns(self, used: set[str]) -> "Encoding":
        return replace(
            self,
            kinds={name: kind for name, kind in self.kinds.items() if name in used},
            categories={name: texts for name, texts in self.categories.items() if name in used},
        )

    def read(self, table: Table) -> tuple[pl.DataFrame, list[str]]:
        """The fitted columns in new rows, null where a cell is missing or new, and phrases that count those."""
        columns = pl.DataFrame(
            [read_values(table, self.found(table, n), kind).alias(n) for n, kind in self.kinds.items()]
        )
        gaps = [f"{counted(c.null_count(), 'row')} where {quoted(c.name)} is missing" for c in columns if c.has_nulls()]
        for name, known in self.categories.items():
            texts = respelled(columns[name], known)
            if len(unseen := columns[name].filter(texts.is_null()).drop_nulls()):
                examples = listed([quoted(text) for text in unseen.unique(maintain_order=True)[:3]])
                gaps.append(f"{counted(len(unseen), 'row')} where {quoted(name)} is new to the model, as in {examples}")
            columns = columns.with_columns(texts)
        return columns, gaps

    @property
    def is_category(self) -> list[bool]:
        return [kind == "category" for kind in self.kinds.values()]

    def cells(self, columns: pl.DataFrame, order: Literal["c", "fortran"] = "c") -> Floats:
        """A matrix of the columns, with a category as its place in `categories`, and NaN for null."""
        coded = [
            columns[name].cast(pl.Enum(self.categories[name])).to_physical() if kind == "category" else columns[name]
            for name, kind in self.kinds.items()
        ]
        return pl.DataFrame([column.cast(pl.Float64) for column in coded]).to_numpy(order=order)

    def find(self, table: Table, name: str) -> str | None:
        """The column of new rows that stands for a fitted one, if there is no doubt which it is."""
        if name in table.frame.columns:
            return name
        alike = [column for column in table.frame.columns if _loose_name(column) == _loose_name(name)]
        has_rival = any(other != name and _loose_name(other) == _loose_name(name) for other in self.kinds)
        return alike[0] if len(alike) == 1 and not has_rival else None

    def found(self, table: Table, name: str) -> str:
        if column := self.find(table, name):
            return column
        raise InputError(
            f"{table.origin.name} has no column {quoted(name)}, which the model needs. "
            f"{table.describe_columns()}{suggest(name, table.frame.columns)}"
        )

    def to_json(self) -> dict[str, Any]:
        columns = [
            {"name": name, "kind": kind} | ({"categories": self.categories[name]} if kind == "category" else {})
            for name, kind in self.kinds.items()
        ]
        terms = [[asdict(factor) for factor in term] for term in self.terms]
        return {"columns": columns, "terms": terms} | ({"width": self.width} if self.width else {})

    @classmethod
    def from_json(cls, record: Any) -> "Encoding":
        names = distinct_texts([column["name"] for column in record["columns"]])
        columns = dict(zip(names, record["columns"], strict=True))
        kinds = {name: column["kind"] for name, column in columns.items()}
        for kind in kinds.values():
            require_choice(kind, get_args(Kind), "A column's kind")
        categories = {name: distinct_texts(columns[name]["categories"]) for name in names if kinds[name] == "category"}
        terms = [tuple(map(factor_from_json, term)) for term in record["terms"]]
        for term in terms:
            if not term or any((kinds[f.column] == "category") != isinstance(f.category, str) for f in term):
                raise ValueError("a term does not fit its columns")
        return cls(kinds, categories, terms, int(record["width"]) if "width" in record else None)


def factor_from_json(record: Any) -> Factor:
    category = None if record["category"] is None else saved_text(record["category"])
    return Factor(saved_text(record["column"]), bool(record["log"]), float(record["power"]), category)


def saved_text(value: Any) -> str:
    """JSON can hold half of a surrogate pair, which is no text."""
    return str.encode(value).decode()


def distinct_texts(values: Any) -> list[str]:
    if len(set(values)) < len(values):
        raise ValueError("a name stands twice")
    return list(map(saved_text, values))


@lru_cache(maxsize=1 << 16)
def _loose_name(name: str) -> str:
    """Without case, accents and word breaks. Signs stay, since `fat %` is not `fat`."""
    return re.sub(r"[\s_.\-\u0300-\u036f]", "", unicodedata.normalize("NFKD", name).casefold())


def respelled(texts: pl.Series, known: list[str]) -> pl.Series:
    """Null for a text that the model never saw. Spreadsheets write TRUE for true, and pandas 3.0 for 3."""
    spellings = pl.Series(known, dtype=pl.String)
    clear = spellings.filter(_loose_texts(spellings).is_unique())
    alike = _loose_texts(texts).replace_strict(_loose_texts(clear), clear, default=None, return_dtype=pl.String)
    return texts.zip_with(texts.is_in(known).fill_null(False), alike)


def _loose_texts(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.replace(r"^(-?\d+)[.,]0{1,2}$", "${1}")
