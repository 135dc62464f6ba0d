"""Findings on a terminal: the main table on standard output, the words on standard error."""

import io
import shutil
import sys
import textwrap
from itertools import accumulate

import polars as pl

from bateia import files
from bateia.report.cells import printable, shown_column
from bateia.report.findings import Findings

_SHOWN_ROWS = 25
_WIDEST_UNFOLDED = 20
_GAP = 2


def print_findings(findings: Findings) -> None:
    """Print a shortened, aligned table to a terminal, and complete CSV to anything else."""
    width = min(shutil.get_terminal_size().columns, 110) if sys.stderr.isatty() else None
    print(_words(findings, width), file=sys.stderr)
    if sys.stdout.isatty():
        print(_aligned(findings.table))
    elif hasattr(sys.stdout, "buffer"):  # UTF-8, whatever the locale.
        sys.stdout.buffer.write(files.csv_bytes(findings.table))
    else:
        sys.stdout.write(files.csv_bytes(findings.table).decode())
    sys.stdout.flush()


def as_text(findings: Findings) -> str:
    return f"{_words(findings, 110)}\n{_aligned(findings.table)}"


def _words(findings: Findings, width: int | None) -> str:
    def items(mark: str, texts: list[str]) -> list[str]:
        lines = [f"{mark} {printable(text)}" for text in texts]
        return [textwrap.fill(line, width, subsequent_indent="  ") for line in lines] if width else lines

    parts = [
        [printable(findings.title)],
        items("*", list(findings.sentences)),
        ["Assumed:", *items("-", list(findings.assumptions))] if findings.assumptions else [],
    ]
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n"


def _aligned(frame: pl.DataFrame) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    head, width = frame.head(_SHOWN_ROWS), shutil.get_terminal_size().columns
    columns = [[printable(column.name), *shown_column(column)] for column in head]
    needed = accumulate(min(max(map(len, cells)), _WIDEST_UNFOLDED) + _GAP for cells in columns)
    columns = columns[: max(1, sum(total - _GAP <= width for total in needed))]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for cells, dtype in zip(columns, head.dtypes, strict=False):
        table.add_column(Text(cells[0]), justify="right" if dtype.is_numeric() else "left", overflow="fold")
    for row in list(zip(*columns, strict=True))[1:]:
        table.add_row(*map(Text, row))
    text = io.StringIO()
    Console(file=text, width=width, force_jupyter=False).print(table)
    sizes = (head.height, frame.height, "rows"), (len(columns), frame.width, "columns")
    if cuts := [f"{shown} of {total:,} {what}" for shown, total, what in sizes if shown < total]:
        text.write(f"{' and '.join(cuts)}. A pipe or --out gives them all.")
    return text.getvalue().rstrip()
