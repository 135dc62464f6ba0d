"""Terms such as `age`, `log(income)`, `age^2` and `age:region`, and their values in a table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Floats
from bateia.core.errors import InputError, quoted
from bateia.files import Table
from bateia.table.formats.roles import Kind

_POWER = re.compile(r"(.+?)(?:\^|\*\*)\s*+(\()?([-+]?(?:\d++\.?\d*+|\.\d++))(?(2)\))")
_FUNCTION = re.compile(r"(log|ln|sqrt)\((.+)\)", re.IGNORECASE)
_MOST_CROSSED = 6
_MOST_FACTORS = 20
LARGEST_VALUE = 1e100


@dataclass(frozen=True)
class Factor:
    """A column's number, perhaps logged and then raised to a power; or 1 where it holds `category`, else 0."""

    column: str
    log: bool = False
    power: float = 1
    category: str | None = None

    @property
    def name(self) -> str:
        if self.category is not None:
            return f"{self.column}={self.category}"
        base = f"log({self.column})" if self.log else self.column
        return base if self.power == 1 else f"{base}^{self.power:g}"

    @property
    def is_plain(self) -> bool:
        return not self.log and self.power == 1


Term = tuple[Factor, ...]


def name_of(term: Term) -> str:
    name = ":".join(factor.name for factor in term)
    return f"{name} (column)" if name == "intercept" else name


def split_list(table: Table, given: str | int | Iterable[str | int] | None) -> list[str]:
    """The items of `a,b` or of a list of such texts. A comma in a column's name does not split it."""
    items: list[str] = []
    names = [name.casefold() for name in table.frame.columns if "," in name]
    for text in [given] if isinstance(given, str | int) else given or ():
        pieces = str(text).split(",")
        while pieces:
            spans = [name.count(",") + 1 for name in names]
            count = max(
                (n for n, name in zip(spans, names, strict=True) if name in ",".join(pieces[:n]).casefold()), default=1
            )
            items.append(",".join(pieces[:count]).strip())
            del pieces[:count]
    return list(filter(None, items))


def parse_terms(table: Table, text: str, option: str) -> list[Term]:
    """`a:b` is a product, and `a*b` stands for `a`, `b` and `a:b`. A column's own name is never taken apart."""
    parts = [text] if _is_name(table, text) else re.split(r"(?<!\*)\*(?!\*)", text)
    if len(parts) > _MOST_CROSSED:
        raise InputError(f"{option} crosses {len(parts)} columns in {quoted(text)}; the limit is {_MOST_CROSSED}.")
    products = [
        tuple(parse_factor(table, piece, option) for piece in ([part] if _is_name(table, part) else part.split(":")))
        for part in parts
    ]
    if sum(map(len, products)) > _MOST_FACTORS:
        raise InputError(f"{option} multiplies over {_MOST_FACTORS} columns in {quoted(text)}, the limit.")
    return [sum(chosen, ()) for size in range(1, len(parts) + 1) for chosen in combinations(products, size)]


def parse_factor(table: Table, text: str, option: str) -> Factor:
    text, power = text.strip(), 1.0
    if not _is_name(table, text) and (match := _POWER.fullmatch(text)):
        text, power = match[1].strip(), float(match[3])
        if not np.isfinite(power):
            raise InputError(f"{option} cannot take {quoted(match[0])}: the power is too large.")
    if not _is_name(table, text) and (match := _FUNCTION.fullmatch(text)):
        column = table.column(match[2].strip(), option)
        return Factor(column, power=power / 2) if match[1].lower() == "sqrt" else Factor(column, True, power)
    return Factor(table.column(text, option), power=power)


def read_values(table: Table, column: str, kind: Kind) -> pl.Series:
    """Texts for a category, and floats otherwise: a date is its days since 1970. Missing values are null."""
    if kind == "category":
        return table.text(column).replace("", None)
    if kind == "date":
        return files.dates(table, column).dt.epoch("ms") / 86_400_000
    return files.numbers(table, column)


def factor_values(factor: Factor, values: pl.Series) -> Floats:
    """NaN where the value is missing, or where the logarithm or the power does not exist or is too large."""
    if factor.category is not None:
        return (values == factor.category).cast(pl.Float64).to_numpy()
    numbers = values.to_numpy()
    with np.errstate(all="ignore"):
        numbers = np.log(numbers) if factor.log else numbers
        if factor.power != 1:
            # NaN to the power of 0 would be 1.
            numbers = np.where(np.isnan(numbers), np.nan, numbers**factor.power)
    return np.where(np.abs(numbers) <= LARGEST_VALUE, numbers, np.nan)


def matrix_of(terms: Sequence[Term], columns: pl.DataFrame) -> Floats:
    """One column for each term, from what `read_values` gave. NaN is as in `factor_values`, or an overflow."""
    matrix = np.empty((columns.height, len(terms)), order="F")
    for index, (first, *others) in enumerate(terms):
        matrix[:, index] = factor_values(first, columns[first.column])
        for factor in others:
            with np.errstate(over="ignore"):
                product = matrix[:, index] * factor_values(factor, columns[factor.column])
            matrix[:, index] = np.where(np.isfinite(product), product, np.nan)
    return matrix


def _is_name(table: Table, text: str) -> bool:
    return any(text.strip().casefold() == name.casefold() for name in table.frame.columns)
