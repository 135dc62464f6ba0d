"""Numbers, with the decimal mark decided per column."""

import polars as pl

from bateia.files.table import Table

MISSING = r"(?i)^(na|n/a|n\.a\.|nan|null|none|nd|-|--|\.|\?|#[\w/!?]+)$"
_FORMS = {
    mark: rf"^[-+]?(([1-9]\d{{0,2}}({grouping}\d{{3}})+|\d+)({point}\d*)?|{point}\d+)([eE][-+]?\d+)?$"
    for mark, point, grouping in (("point", r"\.", "[, ']"), ("comma", ",", "[. ']"))
}


def numbers(table: Table, column: str) -> pl.Series:
    """A column as finite floats. Empty cells, `n/a`, NaN and spreadsheet errors are null."""
    values = table.frame[column]
    if not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        values = number_text(table, column)
    values = values.cast(pl.Float64).fill_nan(None)
    table.reject(values.is_infinite(), column, "is not a finite number.")
    return values


def number_text(table: Table, column: str) -> pl.Series:
    """A column as plain numerals with a decimal point and every digit kept. Missing values are null."""
    text = table.text(column)
    if text.cast(pl.Int64, strict=False).null_count() == text.null_count():
        return text
    settled = table.origin.options.get("decimal") or table.origin.conventions.get(column)
    if table.frame[column].dtype.is_numeric() or table.origin.separator is None:
        settled = settled or ("point" if _all_plain(text) else None)
    # A file separated by semicolons may well group thousands with points, so there 1.234 proves nothing.
    if (settled == "point" or (not settled and table.origin.separator != ";")) and _all_plain(text):
        table.origin.conventions[column] = "point"
        return text
    text = text.str.normalize("NFKC").str.replace("−", "-", literal=True).str.strip_chars()
    text = text.set(text.str.contains(MISSING).fill_null(False), None)
    if _decimal_mark(table, column, text, settled) == "comma":
        return text.str.replace_all(r"[. ']", "").str.replace(",", ".", literal=True)
    return text.str.replace_all(r"[, ']", "")


def _all_plain(text: pl.Series) -> bool:
    return text.cast(pl.Float64, strict=False).is_finite().sum() == text.count()


def _decimal_mark(table: Table, column: str, text: pl.Series, settled: str | None) -> str:
    misfits = {mark: ~text.str.contains(form) for mark, form in _FORMS.items()}
    table.reject(misfits["point"] & misfits["comma"], column, "is not a number.")
    mark = settled or min(misfits, key=lambda mark: misfits[mark].sum())
    table.reject(misfits[mark], column, f"does not fit the decimal {mark} of this column. See --decimal.")
    marked = text.str.contains("[.,]")
    if not settled and marked.any():
        is_point_by_habit = table.origin.separator != ";" and not text.str.contains(",", literal=True).any()
        if not any(bad.any() for bad in misfits.values()) and not is_point_by_habit:
            problem = "may have decimals or grouped thousands. Give --decimal point or --decimal comma."
            table.fail(marked.arg_true()[0], column, problem)
        table.origin.conventions[column] = mark
    return mark
