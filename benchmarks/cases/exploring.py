"""Profiles, clusters, similar rows and web pages, beside pandas, scikit-learn, SciPy and skrub.

Generated tables have a name, a category and 18 numbers in five overlapping groups, with 1% of one column missing.
The peers take the usual short cuts where they would be quadratic: samples of the same sizes as Bateia's.
"""

import io
from functools import partial

import numpy as np
import polars as pl

from bateia import files, table
from benchmarks.contest import Contest, command, data_file, python, scratch

SIZES = {"1k": 1_000, "100k": 100_000, "1M": 1_000_000}

# Each script is run both as a process and in this one, and leaves `answer`.
READ = """
import numpy as np, pandas as pd
frame = pd.read_csv(file, encoding="cp1252").drop(columns=["Rk", "rownames"], errors="ignore")
"""
SCALED = """
from sklearn.preprocessing import StandardScaler
if "Player" in frame:
    frame = frame.drop_duplicates("Player")
numbers = frame.select_dtypes("number")
X = StandardScaler().fit_transform(numbers.fillna(numbers.median()))
"""
PLACED = """
from sklearn.decomposition import PCA
numbers.groupby(labels).mean()
x, y = PCA(2).fit_transform(X).T
answer = pd.DataFrame({"cluster": labels, "map_x": x, "map_y": y})
"""
SCRIPTS = {
    "profile": """
numbers = frame.select_dtypes("number")
answer = numbers.describe().T.assign(skew=numbers.skew(), missing=frame.isna().sum(), distinct=frame.nunique())
reach = 3 * (answer["75%"] - answer["25%"])
answer["outliers"] = (numbers.lt(answer["25%"] - reach) | numbers.gt(answer["75%"] + reach)).sum()
frame.duplicated().sum(), numbers.sample(min(len(frame), 20_000)).corr("spearman")
[frame[name].value_counts() for name in frame.columns.difference(numbers.columns)]
""",
    "k-means": SCALED
    + """
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
fits = [KMeans(k, n_init=2, random_state=0).fit_predict(X) for k in range(2, 11)]
labels = max(fits, key=lambda labels: silhouette_score(X, labels, sample_size=2000, random_state=0))
"""
    + PLACED,
    "hierarchical": SCALED
    + """
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestCentroid
sample = X if len(X) <= 5000 else X[np.random.default_rng(0).choice(len(X), 5000, replace=False)]
tree = linkage(sample, "ward")
fits = [fcluster(tree, k, "maxclust") for k in range(2, 11)]
labels = max(fits, key=lambda labels: silhouette_score(sample, labels, sample_size=2000, random_state=0))
labels = labels if len(X) <= 5000 else NearestCentroid().fit(sample, labels).predict(X)
"""
    + PLACED,
    "similar": SCALED
    + """
from sklearn.neighbors import NearestNeighbors
distances, rows = NearestNeighbors(n_neighbors=11, algorithm="brute").fit(X).kneighbors(X[:1])
answer = frame.iloc[rows[0, 1:]].assign(distance=distances[0, 1:])
""",
}
SKRUB = "import skrub\nskrub.TableReport(frame, verbose=0).write_html('skrub.html')"
OURS = {
    "profile": (["profile"], lambda file: table.profile(file).columns),
    "k-means": (["cluster"], lambda file: table.cluster(file).rows),
    "hierarchical": (["cluster", "--method", "hierarchical"], lambda f: table.cluster(f, method="hierarchical").rows),
    "similar": (["similar", "--row", "1"], lambda file: table.similar(file, row=1).neighbours),
}


def cases():
    for job, ((verb, *_), _) in OURS.items():
        feature = f"{verb}, {job}" if verb == "cluster" else verb
        for name in ("NBA", "100k"):
            yield f"table {feature}: {name}", partial(in_process, job, name)
        for name in ("NBA", "1M") * (job != "hierarchical"):
            yield f"table command {feature}: {name}", partial(as_command, job, name)
    yield "table command profile, report: NBA", partial(beside_skrub, "NBA")
    for name in ("NBA", "CPS1988"):
        yield f"table read_table, web page: {name}", partial(web_page, name)


def table_file(name):
    if name not in SIZES:
        return data_file("sports/nba/nba_players_2023-24_per_game.csv" if name == "NBA" else f"regression/{name}.csv")
    rng, rows = np.random.default_rng(7), SIZES[name]
    groups = rng.integers(0, 5, rows)
    numbers = rng.normal(size=(5, 18))[groups] + rng.standard_t(8, size=(rows, 18))
    numbers[1:, 0][rng.random(rows - 1) < 0.01] = np.nan
    frame = pl.DataFrame(numbers, nan_to_null=True).with_row_index("name")
    frame = frame.with_columns(name=pl.format("item {}", "name"), kind=rng.choice(["red", "green", "blue"], rows))
    frame.write_csv(scratch() / "generated.csv", float_precision=4)
    return scratch() / "generated.csv"


def agree(job, ours, theirs):
    if job == "profile":
        return np.allclose(ours.filter(kind="number")["mean", "median"].to_numpy(), theirs[["mean", "50%"]])
    if job == "similar":
        return np.allclose(ours["distance"], theirs["distance"])
    from sklearn.metrics import adjusted_rand_score

    return adjusted_rand_score(ours["cluster"], theirs["cluster"]) > 0.9


def in_process(job, name):
    file = table_file(name)

    def peer():
        exec(READ + SCRIPTS[job], names := {"file": file})
        return names["answer"]

    return Contest(partial(OURS[job][1], file), peer, "pandas and scikit-learn", partial(agree, job))


def as_command(job, name):
    import pandas as pd

    file, (verb, *options) = table_file(name), OURS[job][0]
    if (job, name) == ("k-means", "1M"):  # The peer takes half a minute.
        return Contest(partial(command, "table", verb, file))
    script = f"file = {str(file)!r}\n{READ}{SCRIPTS[job]}print(answer.to_csv())"
    return Contest(
        partial(command, "table", verb, file, *options),
        partial(python, "-c", script),
        "pandas" if job == "profile" else "pandas and scikit-learn",
        lambda ours, theirs: agree(job, pl.read_csv(ours, infer_schema_length=None), pd.read_csv(io.BytesIO(theirs))),
    )


def beside_skrub(name):
    import skrub  # noqa: F401

    file = table_file(name)
    ours = partial(command, "table", "profile", file, "--out", "profile")
    return Contest(ours, partial(python, "-c", f"file = {str(file)!r}\n{READ}{SKRUB}"), "skrub TableReport")


def web_page(name):
    import pandas as pd

    frame, page = files.read_table(table_file(name)).frame, scratch() / "page.html"
    rows = ("<tr><td>" + "</td><td>".join(row) + "</td></tr>" for row in frame.rows())
    head = "<thead><tr><th>" + "</th><th>".join(frame.columns) + "</th></tr></thead>"
    page.write_text("\n".join(["<html><body><table>", head, *rows, "</table></body></html>"]), "utf-8")
    last = "PTS" if name == "NBA" else "wage"
    return Contest(
        lambda: files.numbers(files.read_table(page), last),
        lambda: pd.read_html(page, flavor="lxml")[0][last],
        "pandas read_html",
        np.allclose,
    )
