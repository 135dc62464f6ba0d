"""Excel workbooks."""

import fastexcel
import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.files import layout
from bateia.files.numerals import shows_decimal_commas
from bateia.files.table import Origin, Table, position
from bateia.files.workbook_size import check_size


def read_sheet(content: bytes, origin: Origin) -> Table | None:
    """The chosen sheet, or the first that holds anything, as text."""
    check_size(content, origin)
    try:
        book = fastexcel.read_excel(content)
        for sheet in _candidates(book.sheet_names, origin):
            cells = _cells(book, sheet)
            head = cells.head(layout.PROBED_ROWS).fill_null("").rows()
            if found := layout.probe(head, origin.options.get("header")):
                break
        else:
            return None
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{origin.name} is not a workbook that can be read: {reason}") from error
    origin.has_header = found.has_header
    origin.preamble = [" ".join(filter(None, row)) for row in head[: found.first_row - found.has_header] if any(row)]
    others = " Choose another with --sheet." if len(book.sheet_names) > 1 else ""
    origin.notes.append(f"{origin.title} was read from its sheet {quoted(sheet)}.{others}")
    frame = _with_durations(cells[found.first_row :], book, sheet, found.first_row)
    frame = frame.rename(dict(zip(cells.columns, found.names, strict=False)))
    origin.points_may_group = shows_decimal_commas(frame)
    if origin.points_may_group or origin.options.get("decimal") == "comma":
        # Some numbers are text, so it matters which are not.
        typed = book.load_sheet(sheet, header_row=None, skip_rows=found.first_row, schema_sample_rows=None).to_polars()
        origin.stored_numbers = {n for n, dtype in zip(frame.columns, typed.dtypes, strict=False) if dtype.is_numeric()}
    frame = frame.select(*found.names, *(name for name in frame.columns[len(found.names) :] if frame[name].count()))
    return Table(frame, pl.int_range(frame.height, eager=True) + found.first_row + 1, origin)


def _with_durations(frame: pl.DataFrame, book: fastexcel.ExcelReader, sheet: str, first_row: int) -> pl.DataFrame:
    """As text, a duration of over a day looks like a date in 1900. It becomes a reading such as 26:30:00."""
    if not any(column.str.contains(r"^(1899|190[0-9])-..-.. ").any() for column in frame):
        return frame
    whole = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="duration").to_polars()[first_row:]
    for column, (text, spans) in enumerate(zip(frame, whole, strict=True)):
        if not spans.count():
            continue
        row = first_row + spans.is_not_null().arg_true()[0]
        typed = book.load_sheet(sheet, header_row=None, skip_rows=row, n_rows=1, schema_sample_rows=1).to_polars()
        if typed.dtypes[column] == pl.Duration:
            size = pl.lit(spans).dt.total_milliseconds().abs()
            within_hour = (size % 3_600_000 * 1_000_000).cast(pl.Time).dt.to_string("%M:%S%.f")
            sign = pl.when(pl.lit(spans).dt.total_milliseconds() < 0).then(pl.lit("-")).otherwise(pl.lit(""))
            reading = pl.concat_str(sign, (size // 3_600_000).cast(pl.String).str.zfill(2), pl.lit(":"), within_hour)
            frame = frame.with_columns(reading.fill_null(text).alias(text.name))
    return frame


def _candidates(names: list[str], origin: Origin) -> list[str]:
    wanted = origin.options.get("sheet")
    if wanted is None:
        return names
    if wanted in names:
        return [str(wanted)]
    if (index := position(wanted, len(names))) is not None:
        return [names[index]]
    raise InputError(
        f"{origin.name} has no sheet {quoted(wanted)} for --sheet. It has {', '.join(map(quoted, names))}."
    )


def _cells(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    text = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    # As text, fastexcel rounds numbers to nine decimals; as floats it keeps every digit.
    floats = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for shown, exact in zip(text, floats, strict=True):
        as_number = shown.cast(pl.Float64, strict=False)
        spoilt = (as_number != exact) | (as_number.is_not_null() & shown.str.contains(r"\.\d{7,9}$"))
        restored = exact.cast(pl.String).zip_with(spoilt.fill_null(False), shown)
        # A time of day comes with Excel's day zero before it.
        columns.append(restored.str.strip_chars().str.strip_prefix("1899-12-31 ").replace("", None))
    return pl.DataFrame(columns)
