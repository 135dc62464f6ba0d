import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

from bateia import InputError, table
from bateia.demo import players
from bateia.report import Chart
from bateia.report.page import figure_of
from bateia.table.exploration import clustering, one_row_each, partitions
from bateia.table.exploration.associations import associations
from bateia.table.exploration.ward import ward_merges

NBA = {"per_game": (735, 572), "early_semicolon": (483, 471)}


def blobs(rows, k, seed=0):
    points, truth = make_blobs(rows, centers=12 * np.eye(6)[:k], random_state=seed)
    return pl.DataFrame(points[:, :k], schema=list("abcdef")[:k]), truth


def standardised(frame):
    return stats.zscore(frame.to_numpy())


def test_profile_agrees_with_pandas():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.lognormal(size=301), "n": rng.integers(0, 90, 301).astype(float)})
    frame.loc[::7, "x"] = np.nan
    frame["kind"] = rng.choice(["aa", "bb", "cc"], 301)
    frame = pd.concat([frame, frame.iloc[[3, 7, 3]]], ignore_index=True)
    found = table.profile(frame)
    for name in ("x", "n"):
        row, values = found.columns.filter(column=name).row(0, named=True), frame[name].dropna()
        ours = [row[key] for key in ("mean", "sd", "min", "q1", "median", "q3", "max", "skew")]
        assert ours == pytest.approx([*values.describe().iloc[1:], stats.skew(values)])
        low, high = values.quantile([0.25, 0.75])
        far = values[~values.between(4 * low - 3 * high, 4 * high - 3 * low)]
        assert sorted(found.outliers.filter(column=name)["row"]) == list(far.index + 1)
        assert (row["missing"], row["distinct"]) == (frame[name].isna().sum(), values.nunique())
        assert found.distributions[name]["rows"].sum() == len(values) - len(far)
    assert found.duplicates["row"].to_list() == list(frame.index[frame.duplicated()] + 1)
    assert found.duplicates.rows()[-3:] == [(302, 4), (303, 8), (304, 4)]


def test_associations_agree_with_scipy():
    rng = np.random.default_rng(1)
    group, x = rng.integers(0, 3, 400), rng.normal(size=400)
    y, other = (x + group).round(1), np.where(rng.random(400) < 0.5, group, rng.integers(0, 4, 400))
    frame = pl.DataFrame({"x": x, "y": y, "g": group.astype(str), "h": other.astype(str)})
    found = {(a, b): strength for a, b, _, strength, _ in associations(frame).rows()}
    assert found["x", "y"] == pytest.approx(stats.spearmanr(x, y).statistic)
    kruskal = stats.kruskal(*(y[group == g] for g in range(3))).statistic
    assert found["g", "y"] ** 2 == pytest.approx((kruskal - 2) / (400 - 3))
    chi = stats.chi2_contingency(pd.crosstab(group, other)).statistic
    assert found["g", "h"] ** 2 == pytest.approx((chi / 400 - 6 / 399) / (2 - 4 / 399))


def test_what_only_looks_like_a_number_or_a_missing_cell_stays_text(save):
    lines = ["1.10,#FF0000,Err:502", "1.1,#00FF00,<NA>", "1.1,#FF0000,\\N", "1.10,#00FF00,Lyon", "1.1,#00FF00,Lyon"]
    found = table.profile(save("\n".join(["code,tint,town", *lines])))
    assert found.columns["kind", "missing", "distinct"].rows() == [
        ("category", 0, 2),
        ("category", 0, 2),
        ("category", 3, 1),
    ]


@pytest.mark.parametrize(("distinct", "kind"), [(60_000, "identifier"), (31_000, "identifier"), (29_000, "text")])
def test_a_long_column_of_mostly_different_texts_names_the_rows(distinct, kind):
    frame = pl.select(name=pl.format("n{}", pl.int_range(60_000) % distinct))
    assert table.profile(frame).columns["kind", "distinct"].row(0) == (kind, distinct)


def test_profile_reports_what_other_verbs_refuse(bateia, save):
    rows = "".join(f"{i};{i % 5}.5;2024-01-{i % 9 + 1:02};;7;1.234\n" for i in range(1, 30))
    done = bateia("table", "profile", save(f"id;x;day;void;same;vague\n{rows}30;oops;;;7;5\n"), "--out", "out")
    assert done.table["kind"].to_list() == ["identifier", "unreadable", "date", "empty", "number", "unreadable"]
    assert all(part in done.err for part in ("line 31, column 'x': 'oops'", "--decimal", "Constant: 'same'"))
    assert done.table["note"][2] == "From 2024-01-01 to 2024-01-09."


@pytest.mark.parametrize("method", ["k-means", "hierarchical"])
@pytest.mark.parametrize("k", [2, 5])
def test_planted_clusters_are_found_and_scored(method, k):
    frame, truth = blobs(300, k)
    found = table.cluster(frame, method=method)
    labels = found.rows["cluster"].to_numpy()
    assert (adjusted_rand_score(truth, labels), found.is_distinct) == (1, True)
    assert found.silhouette == pytest.approx(silhouette_score(standardised(frame), labels))
    for number, description in found.clusters["cluster", "description"].rows():
        assert description.startswith(f"high {frame.columns[truth[labels == number][0]]} (")


@pytest.mark.parametrize("linkage", ["ward", "average", "complete"])
def test_merging_agrees_with_scipy(linkage):
    frame = pl.DataFrame(np.random.default_rng(2).normal(size=(120, 3)))
    expected = hierarchy.fcluster(hierarchy.linkage(standardised(frame), linkage), 6, "maxclust")
    found = table.cluster(frame, k=6, method="hierarchical", linkage=linkage)
    assert adjusted_rand_score(expected, found.rows["cluster"]) == 1


def test_k_means_is_as_tight_as_scikit_learn_and_one_cloud_is_called_one():
    frame = pl.DataFrame(np.random.default_rng(3).normal(size=(400, 4)))
    found = table.cluster(frame, k=4)
    inertia = KMeans(4, n_init=10, random_state=1).fit(standardised(frame)).inertia_
    assert (found.rows["distance"] ** 2).sum() == pytest.approx(inertia, rel=0.01)
    assert not found.is_distinct
    components = np.linalg.eigvalsh(np.cov(standardised(frame).T, ddof=0))[::-1]
    assert found.rows.select("map_x", "map_y").var(ddof=0).row(0) == pytest.approx(components[:2])


@pytest.mark.parametrize("method", ["k-means", "hierarchical"])
def test_rows_beyond_the_sample_are_placed_and_the_sample_is_stated(monkeypatch, method):
    for name in ("MERGED_ROWS", "SEARCHED_ROWS"):
        monkeypatch.setattr(clustering, name, 100)
    frame, truth = blobs(1000, 3)
    found = table.cluster(frame, method=method)
    assert adjusted_rand_score(truth, found.rows["cluster"]) == 1
    assert any("100 rows at random" in note for note in found.notes)


@pytest.mark.parametrize("method", ["k-means", "hierarchical"])
@pytest.mark.parametrize("k", [2, 5])
def test_slices_of_a_skewed_cloud_do_not_stand_apart(method, k):
    rng = np.random.default_rng(5)
    frame = pl.DataFrame(rng.lognormal(sigma=0.7, size=(500, 1)) * rng.lognormal(sigma=0.3, size=(500, 8)))
    assert not table.cluster(frame, k=k, method=method).is_distinct


def test_the_clusters_that_touch_are_named():
    rng = np.random.default_rng(6)
    frame = pl.DataFrame({"x": np.concatenate([rng.uniform(0, 10, 400), rng.normal(30, 1, 100)])})
    assert "no gap parts clusters 1 and 2 from" in table.findings.cluster(frame, k=3).sentences[1]


def test_nba_players_are_one_cloud(data):
    found = table.findings.cluster(data / "sports/nba/nba_players_2023-24_per_game.csv", k=5, method="hierarchical")
    assert found.sentences[1].startswith("The clusters shade into each other")


@pytest.mark.parametrize("seed", range(4))
def test_wards_kernel_agrees_with_scipy(seed):
    points = np.random.default_rng(seed).standard_t(2, size=(2 + 60 * seed, 1 + seed))
    assert ward_merges(points) == pytest.approx(hierarchy.linkage(points, "ward"))
    tied = ward_merges(points.round())
    assert hierarchy.is_valid_linkage(tied)
    assert hierarchy.is_monotonic(tied)
    assert (tied[:, 2] ** 2).sum() / 2 == pytest.approx(len(points) * points.round().var(axis=0).sum())


@pytest.mark.parametrize("offset", [0, 1e9])
def test_lloyds_steps_agree_with_scikit_learn(offset):
    points = make_blobs(9000, 4, centers=5, cluster_std=3, random_state=0)[0] + offset
    expected = KMeans(5, init=points[:5], n_init=1).fit(points).labels_
    assert (partitions.refined(points, points[:5]) == expected).mean() > 0.998


def test_a_stray_value_is_not_the_best_partition():
    frame, truth = blobs(300, 3)
    frame[0, "a"] = 300.0
    assert adjusted_rand_score(truth[1:], table.cluster(frame).rows["cluster"][1:]) == 1


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_neighbours_agree_with_scipy(metric):
    frame = pl.DataFrame(np.random.default_rng(4).normal(size=(200, 5)) * [1, 10, 100, 1, 1])
    distances = cdist(standardised(frame)[[16]], standardised(frame), metric.replace("manhattan", "cityblock"))[0]
    found = table.similar(frame, row=17, top=7, metric=metric).neighbours
    assert found["row"].to_list() == list(np.argsort(distances)[1:8] + 1)
    assert found["distance"].to_list() == pytest.approx(np.sort(distances)[1:8])


PEOPLE = pl.DataFrame(
    {"name": ["Nikola Joki?", "Nikola Jović", "P.J. Tucker", "Ann Lee", "Ann Leeds"], "x": [1.5, 2.5, 4.5, 8.5, 9.5]}
)


@pytest.mark.parametrize(("name", "row"), [("Jokić", 1), ("nikola jovic", 2), ("PJ Tucker", 3), ("lee", 4)])
def test_names_are_matched_loosely(name, row):
    assert table.similar(PEOPLE, name).target["row"].item() == row


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: table.similar(PEOPLE, "Nikola"), "fits 2 rows.*row 1.*--row"),
        (lambda: table.similar(PEOPLE, "Ann Leads"), "Did you mean 'Ann Leeds'"),
        (lambda: table.similar(PEOPLE, ".*"), "no row called"),
        (lambda: table.similar(PEOPLE), "--to NAME or --row"),
        (lambda: table.similar(PEOPLE, row=6), "has 5 rows"),
        (lambda: table.similar(PEOPLE.drop("name"), "Ann"), "--label"),
        (lambda: table.cluster(PEOPLE, k=6), "5 different rows, too few"),
        (lambda: table.cluster(PEOPLE, k=1), "from 2 to 100"),
        (lambda: table.cluster(PEOPLE.with_columns(x=1.0)), "No two rows"),
        (lambda: table.cluster(PEOPLE.drop("x")), "no column to compare"),
        (lambda: table.cluster(PEOPLE, linkage="average"), "--method hierarchical"),
    ],
)
def test_bad_requests_are_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_total_row_stands_for_its_parts_and_for_nothing_else():
    rows = [("Ana", 2023, "TOT", 9), ("Ana", 2023, "A", 4), ("Ana", 2023, "B", 5), ("Ana", 2024, "B", 8)]
    rows += [("Bo", 2023, "A", 7), ("Bo", 2023, "B", 7)]
    frame = pl.DataFrame(rows, schema=["name", "season", "team", "games"], orient="row")
    assert one_row_each(frame.reverse(), label="name").rows() == [rows[i] for i in (5, 4, 3, 0)]
    assert one_row_each(frame.drop("season"), label="name").height == 6  # Nothing adds up to the total.


@pytest.mark.parametrize("name", NBA)
def test_nba_players_count_once(data, name):
    file, (rows, people) = data / f"sports/nba/nba_players_2023-24_{name}.csv", NBA[name]
    found = table.similar(file, "Nikola Jokić", top=1000)
    assert found.neighbours["label"].n_unique() == found.neighbours.height == people - 1
    assert {"Rk", "Tm"}.isdisjoint(found.space.features)
    assert "Domantas Sabonis" in found.neighbours["label"][:5]
    assert table.similar(file, "Jokic", top=1000, all_rows=True).neighbours.height == rows - 1
    assert table.profile(file).columns["kind"].to_list().count("number") == 26


@pytest.mark.parametrize(
    "frame",
    [
        players.sample(0),
        pl.DataFrame({"x": [1.5, 2.5]}),
        pl.DataFrame({"a": ["uu", "vv", "uu", "ww", None, "uu"], "b": ["pp", "pp", "qq", "qq", "pp", "pp"]}),
        pl.DataFrame({"label": [0.5, 1e99, None, 3, 3, 4], "rank": [1, 1, 2, None, 2, 2], "^d.*$": [1, 2, 2, 1, 1, 2]}),
        pl.DataFrame({"cluster": list("aabbab"), "value": [1e-200, 0, 0, 0, 0, 0], "rows": [1.0, 1, 2, 2, 3, 9]}),
    ],
)
def test_every_report_is_written_with_valid_charts(frame, tmp_path):
    import plotly.graph_objects as go

    found = table.findings
    reports = [found.profile(frame), found.cluster(frame, method="hierarchical"), found.similar(frame, row=1)]
    for number, report in enumerate(reports):
        report.save(tmp_path / str(number))
        assert json.loads((tmp_path / str(number) / "summary.json").read_text())["rows"] > 1
        for chart in (section for section in report.sections if isinstance(section, Chart)):
            assert go.Figure(figure_of(chart)).data


def test_the_sample_leagues_types_are_found(bateia, save):
    file = save(players.sample_files(0)["players.csv"])
    done = bateia("table", "cluster", file)
    assert adjusted_rand_score(one_row_each(file)["role"], done.table["cluster"]) > 0.95
    assert "role is guard in 100%" in done.err


def test_the_nba_example_ranks_by_any_cost(data):
    from examples import nba_players

    players = nba_players.regulars(data / "sports/nba/nba_players_2023-24_per_game.csv")
    assert players["Player"].is_unique().all()
    assert set(players["Pos"]) == {"PG", "SG", "SF", "PF", "C"}
    best = nba_players.value(players, "MP").row(0, named=True)
    assert (best["Player"], best["game_score"]) == ("Joel Embiid", pytest.approx(29.09))
    # Where pay follows output exactly, but for one player, he is the bargain.
    pay = pl.when(Player="Grayson Allen").then(1).otherwise(pl.col("PTS") + pl.col("TRB")) * 1e6
    assert nba_players.value(players.with_columns(pay=pay), "pay")["Player"][0] == "Grayson Allen"
