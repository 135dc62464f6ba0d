"""Excel workbooks."""

import fastexcel
import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.files import layout
from bateia.files.table import Origin, Table


def read_sheet(content: bytes, origin: Origin) -> Table | None:
    """The chosen sheet, or the first that holds anything, as text."""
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
    frame = cells[found.first_row :].rename(dict(zip(cells.columns, found.names, strict=False)))
    frame = frame.select(*found.names, *(name for name in frame.columns[len(found.names) :] if frame[name].count()))
    return Table(frame, pl.int_range(frame.height, eager=True) + found.first_row + 1, origin)


def _candidates(names: list[str], origin: Origin) -> list[str]:
    wanted = origin.options.get("sheet")
    if wanted is None:
        return names
    if wanted in names:
        return [str(wanted)]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return [names[int(wanted) - 1]]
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
