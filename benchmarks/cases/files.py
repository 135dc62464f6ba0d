"""The reader that every area shares, beside pandas, which is told the layout and checks nothing.

Generated tables have a name, a category and 18 numbers.
"""

from functools import partial

import numpy as np
import polars as pl

from bateia import files
from benchmarks.contest import Contest, scratch

SIZES = {"1k": 1_000, "20k": 20_000, "100k": 100_000, "1M": 1_000_000}


def generated(size):
    rng, rows = np.random.default_rng(0), SIZES[size]
    numbers = {f"x{column}": rng.gamma(2, 500, rows).round(2) for column in range(18)}
    frame = pl.DataFrame({"kind": rng.choice(["São Paulo", "Porto", "Évora"], rows), **numbers})
    return frame.select(pl.format("item {}", pl.row_index()).alias("name"), pl.all())


def read_table(size, form):
    """Up to the numbers, which pandas has when it returns."""
    import pandas as pd

    frame, path = generated(size), scratch() / "table"
    if form == "xlsx":
        path.write_bytes(files.table_bytes(frame, "xlsx"))
        peer = partial(pd.read_excel, path, engine="openpyxl")
    elif form == "decimal commas":
        path.write_bytes(frame.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n").encode("cp1252"))
        peer = partial(pd.read_csv, path, sep=";", decimal=",", encoding="cp1252")
    else:
        frame.write_csv(path)
        peer = partial(pd.read_csv, path)

    def ours():
        table = files.with_plain_numbers(files.read_table(path))
        return [files.numbers(table, name) for name in table.frame.columns[2:]]

    return Contest(ours, peer, "pandas", lambda ours, theirs: np.allclose(np.transpose(ours), theirs.iloc[:, 2:]))


def read_blocks(size):
    import pandas as pd

    generated(size).write_csv(path := scratch() / "table")
    return Contest(
        lambda: sum(block.frame.height for block in files.read_blocks(path)),
        lambda: sum(map(len, pd.read_csv(path, dtype=str, chunksize=100_000))),
        "pandas in chunks",
        int.__eq__,
    )


def dates(size):
    import pandas as pd

    seconds = np.random.default_rng(0).integers(10**9, 17 * 10**8, SIZES[size])
    text = pl.from_epoch(pl.Series("when", seconds)).dt.to_string("%d/%m/%Y %H:%M")
    table, theirs = files.read_table(text.to_frame()), pd.Series(text.to_list())

    def ours():
        table.origin.conventions.clear()
        return files.dates(table, "when")

    return Contest(ours, partial(pd.to_datetime, theirs, format="%d/%m/%Y %H:%M"), "pandas", np.array_equal)


def cases():
    for size in ("1k", "1M"):
        yield f"files read_table: generated {size}", partial(read_table, size, "csv")
        yield f"files read_blocks: generated {size}", partial(read_blocks, size)
        yield f"files dates: generated {size}", partial(dates, size)
    for form, large in ("decimal commas", "100k"), ("xlsx", "20k"):
        for size in ("1k", large):
            yield f"files read_table, {form}: generated {size}", partial(read_table, size, form)
