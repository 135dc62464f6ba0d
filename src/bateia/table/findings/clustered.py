"""The `cluster` verb."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from bateia.core import progress
from bateia.core.words import counted, listed, percent
from bateia.files import Source
from bateia.report import Chart, Findings, Listing, Section
from bateia.table.exploration import clustering
from bateia.table.exploration.clustering import Clustering
from bateia.table.findings import row_charts
from bateia.table.findings.column_charts import grid_chart

_DESCRIBED_CLUSTERS = 12
_DRAWN_COLUMNS = 30


def cluster(source: Source, **options: Any) -> Findings:
    """The kinds of row in a table, and what sets each apart. The options are those of `table.cluster`."""
    found = clustering.cluster(source, **options)
    progress.update("Drawing")
    return Findings(
        title=f"Clusters: {found.space.name}",
        sentences=list(_sentences(found)),
        tables={"rows": found.rows, "clusters": found.clusters, "traits": found.traits, "trials": found.trials},
        figures={
            "method": found.method,
            "k": found.k,
            "rows": found.rows.height,
            "rows_left_out": found.space.rows_read - found.rows.height,
            "silhouette": found.silhouette,
            "even_silhouette": found.even_silhouette,
            "distinct": found.is_distinct,
        },
        highlights={
            "Rows": f"{found.rows.height:,}",
            "Columns compared": f"{found.space.values.width:,}",
            "Clusters": str(found.k),
            "Silhouette": f"{found.silhouette:.2f}",
        },
        sections=list(_sections(found)),
        assumptions=found.notes,
    )


def _sentences(found: Clustering) -> Iterator[str]:
    counts = found.trials["k"]
    how = f", the number from 2 to {counts[-1]} with the highest silhouette" * (len(counts) > 1)
    method = "k-means" if found.method == "k-means" else "Hierarchical merging"
    yield f"{method} divides {found.rows.height:,} rows into {counted(found.k, 'cluster')}{how}."
    scores = f"the silhouette is {found.silhouette:.2f}, and evenly spread rows would score {found.even_silhouette:.2f}"
    if found.is_distinct:
        yield f"The clusters stand apart: {scores}."
    elif found.beats_even and 0 < len(found.touching) < found.k:
        which = f"{'cluster' if len(found.touching) == 1 else 'clusters'} {listed(list(map(str, found.touching)))}"
        yield f"Not all the clusters stand apart: no gap parts {which} from the nearest other. Overall, {scores}."
    else:
        reason = f"no gap parts them, though {scores}" if found.beats_even else scores
        yield f"The clusters shade into each other: {reason}. Take them as regions of one cloud; another --k may suit."
    for number, rows, share, description, typical in found.clusters.head(_DESCRIBED_CLUSTERS).iter_rows():
        strays = " So few may be mistakes in the data." if share < 0.005 or rows == 1 else ""
        yield f"Cluster {number} ({counted(rows, 'row')}, {percent(share)}): {description}. Typical: {typical}.{strays}"


def _sections(found: Clustering) -> Iterator[Section]:
    labels = found.rows["cluster"].to_numpy()
    groups = {f"cluster {n}": (np.flatnonzero(labels == n), row_charts.colour_of(n)) for n in range(1, found.k + 1)}
    distances = found.rows["distance"].to_numpy()
    central = [int(members[distances[members].argmin()]) for members, _ in groups.values()]
    yield row_charts.map_chart(found.space, found.map, groups, {p: str(labels[p]) for p in central})
    if found.traits.height:
        yield _trait_chart(found)
    if found.merges is not None:
        yield row_charts.dendrogram_chart(found, found.merges)
    if found.trials.height > 1:
        yield row_charts.trial_chart(found)
    if found.k > _DESCRIBED_CLUSTERS:
        yield Listing("Clusters", "Largest first.", found.clusters)
    yield Listing("Rows", "The distance is from the cluster's centre.", found.rows.drop("map_x", "map_y"))


def _trait_chart(found: Clustering) -> Chart:
    names = found.traits.filter(pl.col("cluster") == 1)["column"]
    cells = found.traits["difference"].to_numpy().reshape(found.k, -1).T
    drawn = np.sort(np.argsort(-np.abs(np.nan_to_num(cells)).max(axis=1), kind="stable")[:_DRAWN_COLUMNS])
    note = "Each cluster's mean less the overall mean, in standard deviations."
    if len(drawn) < len(names):
        note += f" Drawn are the {len(drawn)} columns that differ most."
    clusters = [f"cluster {number}" for number in range(1, found.k + 1)]
    return grid_chart("What sets them apart", note, cells[drawn], clusters, names[drawn].to_list(), limit=2)
