"""Frames as CSV, Parquet or xlsx, with users' text kept as text."""

import io

import polars as pl
import polars.selectors as cs

from bateia.core.errors import InputError, require_choice

_XLSX_ROWS = 1_048_575
_XLSX_CELL_CHARACTERS = 32_767
_STARTS_A_FORMULA = r"^\s*[=+\-@]"
# Signed numbers, phone numbers and @handles compute nothing, and must still join with the user's data.
_HARMLESS = r"^([-+]?[\d.]*([eE][-+]?\d+)?|@[\w.]+)$"


def table_bytes(frame: pl.DataFrame, file_format: str) -> bytes:
    """The content of a file that holds `frame`."""
    require_choice(file_format, ("csv", "parquet", "xlsx"), "--format")
    if file_format == "csv":
        return csv_bytes(frame)
    content = io.BytesIO()
    if file_format == "parquet":
        frame.write_parquet(content)
    else:
        _write_xlsx(frame, content)
    return content.getvalue()


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """CSV at full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    names = pl.select(_defused(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
    frame = frame.with_columns((cs.categorical() | cs.enum()).cast(pl.String))
    frame = frame.with_columns(_defused(cs.string()).name.keep())
    frame = frame.with_columns(*_spelled_times(frame, zoned=False), *_spelled_times(frame, zoned=True))
    content = io.BytesIO()
    frame.rename(dict(zip(frame.columns, names, strict=True))).write_csv(content)
    return content.getvalue()


def _defused(text: pl.Expr) -> pl.Expr:
    dangerous = text.str.contains(_STARTS_A_FORMULA) & ~text.str.contains(_HARMLESS)
    return pl.when(~dangerous).then(text).otherwise("'" + text)


def _spelled_times(frame: pl.DataFrame, *, zoned: bool) -> list[pl.Series]:
    columns = frame.select(cs.datetime(time_zone="*" if zoned else None))
    return [times.dt.to_string("%Y-%m-%d %H:%M:%S%.f%:z" if zoned else "%Y-%m-%d %H:%M:%S%.f") for times in columns]


def _write_xlsx(frame: pl.DataFrame, content: io.BytesIO) -> None:
    import xlsxwriter

    longest = max((int(text.str.len_chars().max() or 0) for text in frame.select(cs.string())), default=0)  # type: ignore[arg-type]
    if frame.height > _XLSX_ROWS or longest > _XLSX_CELL_CHARACTERS:
        raise InputError(
            f"A sheet holds {_XLSX_ROWS:,} rows and {_XLSX_CELL_CHARACTERS:,} characters in a cell, "
            "which is too few here. Use --format csv or --format parquet."
        )
    # Excel knows no time zones, and keeps 15 digits of a number.
    too_long = [c.name for c in frame.select(cs.integer()) if (c.cast(pl.Float64).abs() >= 1e15).any()]
    frame = frame.with_columns(
        *_spelled_times(frame, zoned=True), (cs.by_name(too_long) | cs.decimal()).cast(pl.String)
    )
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet = book.add_worksheet()
        # Left to itself, XlsxWriter makes formulas and links of some text.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
        for number, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(number, 0, row)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, max(frame.width - 1, 0), 19)
