import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bateia import table
from bateia.table.learning import learners, race, stages, steps


def shop(rows=300, seed=0):
    """`spent` depends on age, on the town and on whether the income is given, and `buys` on `spent`."""
    rng = np.random.default_rng(seed)
    age, town = rng.integers(18, 80, rows), rng.choice(["Lyon", "Porto", "Quito"], rows)
    income = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(50, 10, rows).round(1))
    spent = age + 20 * (town == "Porto") + 15 * np.isnan(income) + rng.normal(0, 5, rows)
    columns = {"age": age, "town": town, "income": income, "noise": rng.random(rows), "spent": spent.round(2)}
    return pl.DataFrame(columns | {"buys": np.where(spent > 58, "yes", "no")}).fill_nan(None)


def test_the_command_on_classes(bateia, tmp_path):
    shop().drop("spent").write_csv("shop.csv")
    board = bateia("table", "compare", "shop.csv", "--target", "buys", "--out", "out").table
    assert board.columns[:2] == ["model", "accuracy"]
    assert sorted(board["model"]) == sorted(table.CLASSIFIERS)
    assert board["accuracy"].is_sorted(descending=True)
    assert board["model"][-1] == "baseline"
    assert board["accuracy"][:-1].min() > 0.8
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    confusion = pl.read_csv("out/confusion.csv")
    assert confusion["rows"].sum() == summary["test_rows"] == 60
    assert confusion.filter(actual=pl.col("predicted"))["rows"].sum() / 60 == summary["accuracy"]
    assert summary["accuracy_low"] < board["test_accuracy"][0] == summary["accuracy"] < summary["accuracy_high"]
    assert pl.read_csv("out/importance.csv")["column"][:2].to_list() == ["age", "town"]
    assert {"Decision tree", "Bayesian network", "ROC curves"} <= {
        title.split("<")[0] for title in (tmp_path / "out/report.html").read_text().split(">")
    }
    shop(seed=1).write_csv("new.csv")
    predicted = bateia("table", "predict", "out", "new.csv").table
    assert (predicted["prediction"] == predicted["buys"]).mean() > 0.85
    assert (predicted["p_no"] + predicted["p_yes"]).to_numpy() == pytest.approx(1)


def test_numbers_with_their_intervals_and_rules():
    rows = shop().drop("buys")
    found = table.compare(rows, "spent")
    assert found.leaderboard.columns[:2] == ["model", "rmse"]
    assert sorted(found.leaderboard["model"]) == sorted(table.REGRESSORS)
    assert found.leaderboard["rmse"].is_sorted()
    assert found.test["low"][0] < 5 < found.test["high"][0] < 7
    figures = table.findings.predict(found.model, shop(2000, seed=1), level=0.8).figures
    assert figures["coverage"] == pytest.approx(0.8, abs=0.06)
    for rule, count, prediction in found.rules.iter_rows():
        sql = rule.replace("≤", "<=").replace("is missing", "is null").replace("is Porto", "= 'Porto'")
        covered = rows.filter(pl.sql_expr(sql))
        assert (covered.height, covered["spent"].mean()) == pytest.approx((count, prediction))


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    boards = []
    for threads in "13":
        monkeypatch.setenv("BATEIA_THREADS", threads)
        boards.append(table.compare(shop(100), "spent", exclude="buys", models="mlp,boosting", folds=2).leaderboard)
    assert_frame_equal(*boards, check_exact=True)


@pytest.mark.parametrize("select", ["filter", "wrapper", "model"])
def test_shuffled_labels_score_chance_among_2000_noise_columns(select):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(100, 2000))).with_columns(y=rng.permutation(100) % 2)
    found = table.compare(rows, "y", select=select, keep=20, models="logistic", folds=3)
    assert found.leaderboard["accuracy"].max() < 0.63  # Selecting before splitting gives about 0.85.
    assert found.test["low"][0] < 0.5 < found.test["high"][0]


def test_test_rows_neither_choose_nor_shape_any_step():
    rows = shop().drop("buys").with_columns(day=pl.int_range(300) * 2)
    options = {"time": "day", "models": "least-squares,tree", "keep": 4, "reduce": "pca", "sample": 0.9}
    is_test = pl.col("day") >= 480
    changed = rows.with_columns(
        pl.when(is_test).then(pl.col("spent", "income") * -9).otherwise(pl.col("spent", "income"))
    )
    before, after = (table.compare(frame, "spent", **options) for frame in (rows, changed))
    assert_frame_equal(before.leaderboard.drop("test_rmse"), after.leaderboard.drop("test_rmse"), check_exact=True)
    assert np.array_equal(before.tested_baseline.predicted, after.tested_baseline.predicted)
    assert after.test["value"][0] > 10 * before.test["value"][0]


@pytest.mark.parametrize(
    ("options", "width"),
    [
        ({"select": "filter", "keep": 2}, 2),
        ({"select": "wrapper", "keep": 2, "scale": "none"}, 2),
        ({"select": "model", "keep": 2, "scale": "decimal"}, 2),
        ({"reduce": "pca", "components": 6}, 6),
        ({"reduce": "svd", "components": 6, "scale": "min-max"}, 6),
        ({"bins": 4}, 16),
        ({"impute": "drop", "validation": "hold-out"}, 6),
        ({"sample": 80, "sampling": "simple"}, 7),
    ],
    ids=str,
)
def test_each_step_keeps_the_signal(options, width):
    found = table.compare(shop(), "spent", exclude="buys", models="least-squares", **options)
    assert len(found.model.chain[-2].weights) == width
    assert found.test["value"][0] < 0.5 * found.test["baseline"][0]
    assert found.leaderboard["fitted_rows"].max() <= options.get("sample", 300)
    if "keep" in options:
        assert list(found.model.encoding.kinds) == ["age", "town"]


def visits(name="patient"):
    """Each patient's class is random, and can only be remembered from the same patient's other visits."""
    rng = np.random.default_rng(1)
    who = rng.permutation(np.repeat(np.arange(80), 5))
    traits = rng.normal(size=(80, 3))[who] + rng.normal(size=(400, 3)) / 100
    return pl.DataFrame(traits).with_columns(pl.Series(name, who * 7), ill=rng.integers(2, size=80)[who])


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (visits(), {}),
        (visits(), {"exclude": "patient"}),
        (visits("unit_id"), {}),
        (visits("cow").with_columns(pl.format("C{}", "cow").alias("cow")), {}),
        (visits("cow"), {"group": "cow"}),
        (pl.concat([visits().unique("patient", keep="first", maintain_order=True).drop("patient")] * 5), {}),
    ],
    ids=["named", "excluded", "identifier", "texts", "given", "copies"],
)
def test_repeated_entities_stay_in_one_fold(rows, options):
    found = table.compare(rows, "ill", models="svm,tree", **options)
    assert list(found.model.encoding.kinds) == ["column_0", "column_1", "column_2"]
    assert found.problem.units.max() == 79
    assert found.leaderboard["accuracy"].max() < 0.7


def test_without_groups_the_same_rows_would_leak():
    assert table.compare(visits(), "ill", models="tree", group="none").leaderboard["accuracy"].max() > 0.8


def test_identifiers_are_left_out_of_a_file_sorted_by_its_target():
    rows = shop().drop("spent").sort("buys").with_row_index("n", 1).with_columns(ticket=pl.format("T{}", "n"))
    assert list(table.compare(rows, "buys", models="tree").model.encoding.kinds) == ["age", "town", "income", "noise"]


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("buys", pl.col("buys").replace({"yes": "Y", "no": "N"})),
        ("buys", pl.col("spent")),
        ("buys", pl.when(buys="yes").then("noise").fill_null(pl.when(buys="yes").then(0))),
        ("spent", (pl.col("spent") * 1.2).log().round(3)),
    ],
    ids=["recoded", "cut", "missing", "logged"],
)
def test_a_column_that_gives_the_target_away_is_named_and_left_out(target, leak):
    rows = shop().select("age", "town", "income", target, late=leak)
    rows = rows.filter(pl.col("late").is_not_null() | (pl.col("age") % 2 == 0))
    found = table.findings.compare(rows, target, models="tree")
    assert found.sentences[1].startswith(f"Likely leak: column 'late' gives '{target}' away")
    assert "late" not in found.tables["importance"]["column"]
    asked = table.findings.compare(rows, target, models="tree", features=".,late")
    assert asked.sentences[1].startswith("Possible leak: 'late'")
    assert asked.tables["importance"]["column"][0] == "late"


def test_rows_in_order_of_date_are_tested_on_the_latest():
    days = [date(2024, 1, 1) + timedelta(row // 3) for row in range(300)]
    rows = shop().drop("buys").with_columns(day=pl.Series(days)).reverse()
    found = table.compare(rows, "spent", models="least-squares")
    assert found.splits.final.scored.tolist() == list(range(60))
    assert table.compare(rows.sample(300, shuffle=True, seed=0), "spent", models="tree").problem.time is None


def test_aggregation_is_repeated_on_new_rows():
    rng = np.random.default_rng(2)
    rows = pl.DataFrame({"cart": rng.integers(40, size=200), "a": rng.random(200), "b": rng.random(200)})
    rows = rows.with_columns(paid=2 * pl.col("a") + pl.col("b"))
    found = table.compare(rows, "paid", aggregate="cart", summary="sum", models="least-squares")
    assert len(found.problem.target) == rows["cart"].n_unique()
    expected = rows.select(pl.sum("paid").over("cart")).to_series().to_numpy()
    assert table.predict(found.model, rows)["prediction"].to_numpy() == pytest.approx(expected)


def test_hopeless_models_are_dropped_without_changing_the_ranking():
    rows = shop(1700).drop("buys")
    quick, full = (table.compare(rows, "spent", models="least-squares,tree", thorough=t).leaderboard for t in (0, 1))
    assert quick.select("model", "folds").rows() == [("least-squares", 5), ("tree", 1), ("baseline", 5)]
    assert full["folds"].to_list() == [5, 5, 5]
    assert quick.row(0) == full.row(0)
    assert quick["rmse"][1] == pytest.approx(full["rmse"][1], abs=2 * quick["rmse_se"][1])


def test_folds_stop_once_the_choice_is_settled_unless_they_were_asked_for():
    rows = shop(26_000).drop("buys")
    quick, full = (table.compare(rows, "spent", models="least-squares", folds=n).leaderboard for n in (None, 5))
    assert (quick["folds"].to_list(), full["folds"].to_list()) == ([1, 1], [5, 5])
    assert quick["rmse"][0] == pytest.approx(full["rmse"][0], abs=2 * quick["rmse_se"][0])


def test_a_dropped_model_returns_when_the_leader_falls_back(monkeypatch):
    plan = table.compare(shop(1700).drop("buys"), "spent", models="baseline")
    first = plan.problem.target[plan.splits.folds[0].fitted]

    def fit(name, features, target, *more, **options):
        is_sound = np.array_equal(target, first)
        return learners.fit(
            {"mlp": "least-squares" if is_sound else "baseline"}.get(name, name), features, target, *more
        )

    monkeypatch.setattr(race, "fit", fit)
    running = race.Race(plan.problem, plan.splits.folds, steps.Steps(), "rmse", 0)
    running.run(["tree", "mlp"])
    assert (running.leader(), len(running.results["tree"])) == ("tree", 5)


def test_quadratic_models_run_on_a_stated_sample(monkeypatch):
    monkeypatch.setitem(table.CLASSIFIERS, "svm", table.CLASSIFIERS["svm"]._replace(most_rows=50))
    found = table.findings.compare(shop(), "buys", exclude="spent", models="svm")
    assert "svm to 50 rows" in " ".join(found.assumptions)
    assert len(table.compare(shop(), "buys", exclude="spent", models="svm").model.chain[0].centres) <= 50


@pytest.mark.parametrize(("name", "rows", "width"), [("entropy", 400, 100), ("least-absolute", 40, 20)])
def test_cubic_models_take_the_likeliest_features_of_a_wide_table(name, rows, width):
    x = np.random.default_rng(0).normal(size=(rows, 130))
    chain = learners.fit(name, x, 3 * x[:, 120] + 1, 0, 0)
    assert chain[0].weights.shape == (130, width)
    assert stages.run(chain, x[:5] + 1)[:, 0] == pytest.approx(3 * x[:5, 120] + 4)


def test_rare_classes_are_kept_and_named():
    rows = shop(420).drop("spent")
    rows[0, "buys"], rows[1, "buys"], rows[2, "buys"] = "once", "twice", "twice"
    found = table.compare(rows, "buys", folds=2, test_share=0.05)
    assert "2 classes have under 10 rows" in " ".join(found.notes)
    assert found.leaderboard.filter(pl.col("model") != "baseline")["accuracy"].min() > 0.8
    assert table.predict(found.model, rows).columns[-4:] == ["p_no", "p_once", "p_twice", "p_yes"]


@pytest.mark.parametrize("target", [[0, 1] * 5, [0] * 9 + [1], [1e90 * n**2 for n in range(10)]], ids=str)
def test_the_smallest_table_runs_every_model(target):
    found = table.findings.compare(pl.DataFrame({"x": [1] * 9 + [2], "y": target}), "y", folds=2)
    assert found.table[:, 1].is_finite().all()
    assert "few test rows" in found.html()


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (shop().with_columns(buys=pl.lit("yes")), [], "'buys' is 'yes' in every usable row"),
        (shop(9), [], "9 usable rows, and comparing models needs 10"),
        (shop().with_columns(buys=pl.format("T{}", "noise")), [], "too many to be classes"),
        (shop().select("buys", a=1), [], "No column of shop.csv varies"),
        (shop().select("buys"), [], "no column to predict 'buys' from"),
        (shop(), ["--models", "entropy"], "For classes, --models cannot be 'entropy'"),
        (shop(), ["--rank-by", "rmse"], "Choose from: accuracy, f1, auc, log_loss"),
        (shop(), ["--group", "town", "--time", "age"], "not both"),
        (shop(), ["--group", "buys"], "--group cannot use 'buys'"),
        (shop(), ["--features", "age,buys"], "--features cannot use 'buys'"),
        (shop().with_columns(a=1), ["--group", "a"], "under 3 different values"),
        (shop(), ["--time", "town"], "--time takes a column of dates or numbers"),
        (shop(), ["--task", "numbers"], "is not a number"),
        (shop(), ["--keep", "0"], "--keep cannot be 0"),
        (shop(), ["--test-share", "0.9"], "--test-share cannot be 0.9"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(bateia, rows, arguments, message):
    rows.write_csv("shop.csv")
    outcome = bateia("table", "compare", "shop.csv", "--target", "buys", *arguments)
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err


@pytest.mark.parametrize(("name", "rows", "players"), [("per_game", 735, 572), ("early_semicolon", 483, 471)])
def test_nba_positions(data, name, rows, players):
    found = table.compare(data / f"sports/nba/nba_players_2023-24_{name}.csv", "Pos", models="logistic")
    assert (len(found.problem.target), found.problem.units.max() + 1) == (rows, players)
    assert len(found.model.encoding.kinds) == 27
    assert not {"Rk", "Player"} & found.model.encoding.kinds.keys()
    assert found.test["low"][0] > found.test["baseline"][0]
