"""The verbs that look at a table without a target."""

from dataclasses import asdict, dataclass
from typing import Literal

from cyclopts import Parameter

from bateia import table
from bateia.cli.common import FileLayout, InputFile, Output, deliver
from bateia.cli.table.options import app


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class Roles:
    exclude: list[str] | None = None
    """Columns to leave out, with commas between."""
    categories: list[str] | None = None
    """Columns of numbers to treat as categories."""
    label: str | None = None
    """The column that names the rows."""


@Parameter(name="*", group="Distances")
@dataclass(frozen=True, kw_only=True)
class Distances:
    features: list[str] | None = None
    """The columns to compare rows by, with commas between. By default, the columns of numbers. A `.` stands for
    every usable column, categories included."""
    impute: Literal["median", "mean", "mode"] = "median"
    """What fills a missing number."""
    scale: Literal["z-score", "min-max", "decimal", "none"] = "z-score"
    """How columns are brought to one scale."""
    all_rows: bool = False
    """Keep the rows that another sums up, such as each team of a traded player."""


@app.command(sort_key=1)
def profile(
    file: InputFile,
    /,
    *,
    seed: int = 0,
    roles: Roles | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Summarise a table: types, missing values, outliers, duplicates, distributions and associations.

    Parameters
    ----------
    file
        A table, its http(s) address, or - for standard input.
    seed
        The seed of the sample from which a long table's associations come.
    """
    options = asdict(roles or Roles()) | asdict(layout or FileLayout())
    deliver(lambda: table.findings.profile(file, seed=seed, **options), output)


@app.command(sort_key=2)
def cluster(
    file: InputFile,
    /,
    *,
    k: int | None = None,
    max_k: int = 10,
    method: Literal["k-means", "hierarchical"] = "k-means",
    linkage: Literal["ward", "average", "complete"] = "ward",
    seed: int = 0,
    roles: Roles | None = None,
    distances: Distances | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """Divide the rows into clusters of like rows, and describe each in words.

    Parameters
    ----------
    file
        A table, its http(s) address, or - for standard input.
    k
        The number of clusters. By default, the one with the highest silhouette.
    max_k
        The most clusters to try.
    method
        k-means, or hierarchical merging, whose report has a dendrogram.
    linkage
        The distance between clusters when they are merged.
    seed
        The seed of the starts and of the samples.
    """
    options = asdict(roles or Roles()) | asdict(distances or Distances()) | asdict(layout or FileLayout())
    deliver(
        lambda: table.findings.cluster(file, k=k, max_k=max_k, method=method, linkage=linkage, seed=seed, **options),
        output,
    )


@app.command(sort_key=3)
def similar(
    file: InputFile,
    /,
    *,
    to: str | None = None,
    row: int | None = None,
    top: int = 10,
    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean",
    roles: Roles | None = None,
    distances: Distances | None = None,
    layout: FileLayout | None = None,
    output: Output | None = None,
) -> None:
    """List the rows most like a given one, such as the players who could replace another.

    Parameters
    ----------
    file
        A table, its http(s) address, or - for standard input.
    to
        The row's name, or enough words of it.
    row
        The row's number from 1, instead of its name.
    top
        How many rows to list.
    metric
        The distance. Cosine compares style: where a row departs from the average, whatever by how much.
    """
    options = asdict(roles or Roles()) | asdict(distances or Distances()) | asdict(layout or FileLayout())
    deliver(lambda: table.findings.similar(file, to, row=row, top=top, metric=metric, **options), output)
