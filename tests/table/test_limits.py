"""Each limit on size is refused by name, before the memory is spent."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from bateia import InputError, table

# Each verb would need over 4 GB for the features of this file.
CAPPED = """
import resource, sys
from bateia.cli.main import run
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
for verb, *options in ["cluster"], ["similar", "--row", "1"], ["regress", "--target", "y"]:
    assert run(["table", verb, sys.argv[1], "--features", "kind", *options]) == 2
assert run(["table", "compare", sys.argv[2], "--features", "kind", "--target", "y"]) == 2
"""


def kinds(rows, count):
    rng = np.random.default_rng(0)
    return pl.DataFrame({"kind": rng.integers(count, size=rows), "y": rng.integers(50, size=rows)}).with_columns(
        kind=pl.format("k{}", "kind")
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_categories_that_would_fill_the_memory_are_refused(tmp_path):
    kinds(1_100_000, 490).write_parquet(tmp_path / "long.parquet")
    kinds(100_000, 9000).write_parquet(tmp_path / "wide.parquet")
    threads = dict.fromkeys(["BATEIA_THREADS", "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    line = [sys.executable, "-c", CAPPED, tmp_path / "long.parquet", tmp_path / "wide.parquet"]
    done = subprocess.run(line, env=os.environ | threads, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (done.stderr.count("250,000,000 cells"), done.stderr.count("100,000,000 cells")) == (3, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: table.profile(pl.DataFrame(np.ones((1, 5001)))), "over 5,000 columns"),
        (lambda: table.cluster(kinds(9000, 2100), features="kind"), "over 2,000 features"),
        (lambda: table.cluster(kinds(200, 3), k=101), "from 2 to 100"),
        (lambda: table.compare(kinds(2000, 101), "kind"), "too many to be classes"),
        (lambda: table.compare(kinds(9, 3), "y", features="kind"), "needs 10"),
        (lambda: table.regress(kinds(50, 3).with_columns(y=pl.col("y") * 1e101), "y"), "beyond 1e100"),
    ],
)
def test_other_limits(call, message):
    with pytest.raises(InputError, match=message):
        call()
