"""Numbers, with the decimal mark decided per column."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import compress

import polars as pl

from bateia.files.table import Table

MISSING = (
    r"(?i)^(<?na>?|n/[ad]|n\.[ad]\.|na[nt]|null|none|nd|\\n|[-–—]{1,3}|\.{1,3}|…|\?|"
    r"##+|#n/?[adv]|#[^ ]+[!?]|err:[0-9]+)$"
)
_FORMS = {
    mark: rf"^[-+]?(([1-9][0-9]{{0,2}}({grouping}[0-9]{{3}})+|[0-9]+)({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?$"
    for mark, point, grouping in (("point", r"\.", "[, ']"), ("comma", ",", "[. ']"))
}
_DECIMAL_COMMA = r"^[-+]?([0-9]+,([0-9]{1,2}|[0-9]{4,})|0,[0-9]+|[0-9]{1,3}(\.[0-9]{3})+,[0-9]+)$"
_PLAIN_CELLS = re.compile(r"(?:-?(?:[0-9]*+\.[0-9]++(?:e-?[0-9]+)?|[0-9]++) )++")
_PROBED_CELLS = 50
_CURRENCY = r"\p{Lu}{0,2}\p{Sc}"


def numbers(table: Table, column: str) -> pl.Series:
    """A column as finite floats. Empty cells, `n/a`, NaN and spreadsheet errors are null."""
    values = table.frame[column]
    if not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        plain = _plain(table, column, values if values.dtype == pl.String else table.text(column))
        values = _spelled_out(table, column) if plain is None else plain[1]
    values = values.cast(pl.Float64)
    if math.isfinite(values.sum()):
        return values
    values = values.fill_nan(None)
    table.reject(values.is_infinite(), column, "is not a finite number.")
    return values


def with_plain_numbers(table: Table, keep: Collection[str | None] = ()) -> Table:
    """With numeric types for the columns of text that can only be plain numbers, which are cast all at once.

    `numbers` gives the same for them afterwards, only sooner. Codes such as 007 and the columns in `keep` stay text.
    """
    frame, origin = table.frame, table.origin
    has_points = origin.options.get("decimal") == "point" or not (origin.options.get("decimal") or _may_group(table))
    types: dict[str, type[pl.Int64 | pl.Float64]] = {}
    for column in frame.head(_PROBED_CELLS):
        if column.dtype == pl.String and column.name not in keep:
            cells = " ".join(filter(None, column.to_list())) + " "
            if _PLAIN_CELLS.fullmatch(cells) and (
                has_points or "." not in cells or column.name in origin.stored_numbers
            ):
                types[column.name] = pl.Float64 if "." in cells else pl.Int64
    if not types:
        return table
    text = frame[list(types)]
    cast = text.cast(types, strict=False)  # type: ignore[arg-type]
    whole = pl.col([name for name, kind in types.items() if kind == pl.Int64])
    is_code = text.select((whole.str.starts_with("0") & (whole.str.len_bytes() > 1)).any())
    codes = {column.name for column in is_code if column.item()}
    is_plain = [
        column.null_count() == gaps and column.name not in codes and math.isfinite(column.sum())
        for column, gaps in zip(cast, text.null_count().row(0), strict=True)
    ]
    plain = {column.name: column for column in compress(cast, is_plain)}
    return replace(table, frame=pl.DataFrame([plain.get(column.name, column) for column in frame]))


def number_text(table: Table, column: str) -> pl.Series:
    """A column as plain numerals with a decimal point and every digit kept. Missing values are null."""
    plain = _plain(table, column, table.text(column))
    return _spelled_out(table, column) if plain is None else plain[0]


def _plain(table: Table, column: str, text: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """The numerals and their values, if there are no groups of thousands, no signs of a unit, and no doubt."""
    head = " ".join(filter(None, text.head(_PROBED_CELLS).to_list()))
    if "." not in head and "," not in head and (whole := _cast(text, pl.Int64)):
        return whole
    mark = _settled_mark(table, column)
    if "," in head and mark != "point":
        is_shown = mark or any(re.match(_DECIMAL_COMMA, cell) for cell in head.split())
        if not is_shown or text.str.contains(".", literal=True).any():
            return None
        mark, text = "comma", text.str.replace(",", ".", literal=True)
    elif mark is None and (not _may_group(table) or _shows_points(head)):
        mark = "point"
    elif mark != "point":
        return None
    if found := _cast(text, pl.Float64):
        table.origin.conventions[column] = mark
    return found


def _shows_points(cells: str) -> bool:
    return re.search(r"\.([0-9]{1,2}|[0-9]{4,})( |$)", cells) is not None


def _cast(text: pl.Series, dtype: type[pl.Int64 | pl.Float64]) -> tuple[pl.Series, pl.Series] | None:
    """The text and its values, both with null for words such as NA; or None if any other cell is not of that type."""
    values = text.cast(dtype, strict=False)
    if values.null_count() == text.null_count() and (dtype == pl.Int64 or math.isfinite(values.sum())):
        return text, values
    failed = ~values.is_finite().fill_null(False)
    words = text.filter(failed).drop_nulls()
    if not re.match(MISSING, str(words.first())) or not words.unique().str.contains(MISSING).all():
        return None
    return text.set(failed, None), values.set(failed, None)


def _settled_mark(table: Table, column: str) -> str | None:
    if column in table.origin.stored_numbers or table.frame[column].dtype.is_numeric():
        return "point"
    return table.origin.options.get("decimal") or table.origin.conventions.get(column)


def _spelled_out(table: Table, column: str) -> pl.Series:
    """Any column as plain numerals, or an error that names the first cell at fault."""
    text, settled, points_may_group = table.text(column), _settled_mark(table, column), _may_group(table)
    text = text.str.normalize("NFKC").str.replace_many({"−": "-", "’": "'"}).str.strip_chars()
    text = text.set(text.str.contains(MISSING).fill_null(False), None)
    is_percent = text.count() > 0 and text.str.contains(r"^[^eE]+%$").all()
    if is_percent:
        text = text.str.strip_chars_end(" %")
    elif text.str.extract(f"({_CURRENCY})").drop_nulls().n_unique() == 1:
        # R$ 1.500 and €1.500 are seldom one and a half.
        points_may_group |= text.str.contains(r"R\$|€").any()
        text = _without_currency(text)
    if _decimal_mark(table, column, text, settled, points_may_group) == "comma":
        text = text.str.replace_all(r"[. ']", "").str.replace(",", ".", literal=True)
    else:
        text = text.str.replace_all(r"[, ']", "")
    return text + "e-2" if is_percent else text  # As in a workbook, where 5% is stored as 0.05.


def shows_decimal_commas(frame: pl.DataFrame) -> bool:
    """Whether a column's first cells are numbers, some of which can only have a decimal comma."""
    head = [column for column, dtype in zip(frame.head(200), frame.dtypes, strict=True) if dtype == pl.String]
    if not head or not pl.concat(head).str.contains(",", literal=True).any():
        return False
    # Words, or lists such as 1,2,3, show that 1,2 in their column is no number.
    candidates = (column for column in head if column.str.contains(_DECIMAL_COMMA).any())
    return any(not (c.str.contains(r"\p{L}{4}|,.*,") & (c != c.name)).any() for c in candidates)


def _may_group(table: Table) -> bool:
    """A file separated by semicolons may well group thousands with points, so there 1.234 proves nothing."""
    return table.origin.separator == ";" or table.origin.points_may_group


def _without_currency(text: pl.Series) -> pl.Series:
    """Amounts that are all in one currency, as bare numbers. Accountants write a loss as (5)."""
    bare = text.str.replace(rf"^([-+(]?) *{_CURRENCY} *| *{_CURRENCY}(\)?)$", "${1}${2}")
    return bare.str.replace(r"^\((.*)\)$", "-$1")


def _decimal_mark(table: Table, column: str, text: pl.Series, settled: str | None, points_may_group: bool) -> str:
    misfits = {mark: ~text.str.contains(form) for mark, form in _FORMS.items()}
    table.reject(misfits["point"] & misfits["comma"], column, "is not a number.")
    mark = settled or min(misfits, key=lambda mark: misfits[mark].sum())
    table.reject(misfits[mark], column, f"does not fit the decimal {mark} of this column. See --decimal.")
    marked = text.str.contains("[.,]")
    if not settled and marked.any():
        is_point_by_habit = not points_may_group and not text.str.contains(",", literal=True).any()
        if not any(bad.any() for bad in misfits.values()) and not is_point_by_habit:
            problem = "may have decimals or grouped thousands. Give --decimal point or --decimal comma."
            table.fail(marked.arg_true()[0], column, problem)
        table.origin.conventions[column] = mark
    return mark
