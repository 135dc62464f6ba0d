import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bateia import InputError, table
from bateia.demo import regression as demo
from bateia.entropy import MEERegressor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    a, b, group = rng.uniform(1, 5, 120), rng.normal(size=120), rng.choice(["p", "q", "r"], 120, p=[0.2, 0.6, 0.2])
    y = 1 + 2 * a - b + 3 * (group == "r") + rng.normal(0, 0.1, 120)
    return pl.DataFrame({"a": a.round(3), "b": b.round(3), "group": group, "y": y.round(3)})


def estimates(source, target="y", column="estimate", **options):
    return dict(table.regress(source, target, folds=0, **options).coefficients.select("term", column).rows())


def test_the_command_writes_the_table_the_report_and_the_model(bateia, save, frame, tmp_path):
    outcome = bateia("table", "regress", save(frame.write_csv()), "--target", "Y", "--out", "fit")
    assert outcome.table.columns == ["term", "estimate", "std_error", "low", "high", "least_squares"]
    expected = {"intercept": 1, "a": 2, "b": -1, "group=p": 0, "group=r": 3}
    assert dict(outcome.table.select("term", "estimate").rows()) == pytest.approx(expected, abs=0.08)
    assert "Least squares agrees" in outcome.err
    summary = json.loads((tmp_path / "fit/summary.json").read_text())
    assert summary["rmse"] == pytest.approx(0.1, rel=0.2)
    assert summary["actual_total"] == pytest.approx(frame["y"].sum())
    page = (tmp_path / "fit/report.html").read_text("utf-8")
    assert all(title in page for title in ("Coefficients", "Predicted against actual", "Errors", "Bandwidth"))
    assert str(tmp_path) not in page + (tmp_path / "fit/model.json").read_text()


def test_files_and_frames_give_one_answer(save, frame):
    expected = table.regress(frame, "y").coefficients
    european = "Results\n\n" + frame.write_csv(separator=";", decimal_comma=True)
    for source in (save(frame.write_csv()), save(european, "other.csv"), frame.reverse()):
        assert_frame_equal(
            table.regress(source, "y", decimal=None if "other" not in str(source) else "comma").coefficients,
            expected,
            rel_tol=1e-6,
        )


def test_least_squares_and_its_cross_validation_match_the_formulas(frame):
    found = table.regress(frame.head(40), "y", features="a,b", folds=40)
    design, y = np.column_stack([np.ones(40), frame["a", "b"].head(40)]), frame["y"].head(40).to_numpy()
    hat = design @ np.linalg.pinv(design)
    assert found.coefficients["least_squares"].to_numpy() == pytest.approx(np.linalg.lstsq(design, y)[0])
    left_out = (y - hat @ y) / (1 - np.diag(hat))
    expected = (np.sqrt(np.mean(left_out**2)), np.median(np.abs(left_out)), (y - left_out).sum(), y.sum())
    assert found.comparison.row(1)[1:] == pytest.approx(expected)


def test_terms(frame):
    a, b, is_r = pl.col("a"), pl.col("b"), pl.col("group") == "r"
    exact = frame.with_columns(y=1 + 2 * a.log() + 3 * b**2 + 4 * a * b + 5 * a.sqrt() + 6 * b * is_r + 7 / a)
    found = estimates(exact, features=["log(a), b**2, a:b, b:a", "sqrt(A)", "b*group", "a^-1"])
    expected = {"intercept": 1, "log(a)": 2, "b^2": 3, "b:a": 4, "a^0.5": 5, "b:group=r": 6, "a^-1": 7}
    assert found == pytest.approx(dict.fromkeys(["b", "group=p", "group=r", "b:group=p"], 0) | expected, abs=1e-8)


def test_any_power_is_a_term(frame):
    exact = frame.with_columns(a=1 + pl.col("a") / 1000).with_columns(y=2 + 3 * pl.col("a") ** 360)
    assert estimates(exact, features="a^0,a^360") == pytest.approx({"intercept": 2, "a^360": 3})


def test_a_columns_own_name_is_never_taken_apart(frame):
    odd = frame.select("y", "a", a2="b", **{"price, net": pl.col("b") ** 3, "p:q*r": pl.col("a").sin()})
    assert list(estimates(odd, features="a^2,price, net,p:q*r"))[1:] == ["a^2", "price, net", "p:q*r"]


def test_without_an_intercept_every_category_has_a_term(frame):
    expected = {"a": 2, "b": -1, "group=p": 1, "group=q": 1, "group=r": 4}
    assert estimates(frame, intercept=False) == pytest.approx(expected, abs=0.08)


def test_columns_that_explain_nothing_are_named(frame):
    cluttered = frame.with_columns(
        id=pl.int_range(120),
        name=pl.format("n{}", pl.int_range(120)),
        day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(120)),
        unit=pl.lit("kg"),
        rate=0.1,
        total=pl.col("a") + 2 * pl.col("b") + 1e4,
        sparse=pl.when(pl.col("a") > 4).then("b"),
    )
    found = table.regress(cluttered, "y", folds=0)
    assert dict(found.coefficients.select("term", "estimate").rows()) == pytest.approx(estimates(frame))
    notes = " ".join(found.notes)
    for part in ("'id' labels", "'name' labels", "'day' holds dates", "'sparse' is more than half empty"):
        assert part in notes
    for part in ("'unit=kg': it is constant", "'rate': it is constant", "'total': it is collinear with 'a' and 'b'"):
        assert part in notes
    assert found.rows["label"][3] == "n3"
    assert table.predict(found.model, frame)["prediction"].to_numpy() == pytest.approx(found.rows["prediction"])


def test_codes_are_categories_and_dates_are_days(frame):
    coded = frame.select(
        "a",
        "b",
        shop=pl.col("group").replace({"p": "007", "q": "070", "r": "700"}),
        day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(120)),
        y=pl.col("y") + 0.5 * pl.int_range(120),
    )
    found = estimates(coded, features=".,day")
    assert (found["shop=700"], found["day"]) == pytest.approx((3, 0.5), abs=0.05)
    assert "shop=7" in estimates(coded.with_columns(pl.col("shop").cast(int)), categories="shop")


def test_missing_cells_are_counted_and_rows_keep_their_numbers(save, frame):
    rows = frame.write_csv().splitlines()
    rows[2], rows[5], rows[9] = "n/a,1,p,5", "2,1,,5", "3,0,q,500"
    found = table.findings.regress(save("\n".join(rows)), "y")
    assert found.figures["rows_left_out"] == 2
    assert "Left out: 2 rows with a missing cell (1 in 'a' and 1 in 'group')." in found.assumptions
    assert found.tables["outliers"].select("row", "line", "actual").row(0) == (9, 10, 500)


def test_weights_count_as_copies(frame):
    weighted = frame.with_columns(w=pl.int_range(120) % 3)
    copies = weighted.select(pl.exclude("w").repeat_by("w").explode()).drop_nulls()
    for column in ("estimate", "least_squares"):
        assert estimates(weighted, column=column, weights="w") == pytest.approx(
            estimates(copies, column=column), abs=1e-3
        )


@pytest.mark.parametrize("growth", [0, 0.8])
def test_a_logged_target_is_predicted_without_bias(growth):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 20_000)
    spread = 1.2 - growth + growth * x
    y = np.exp(1 + 2 * x + rng.normal(0, spread))
    y[:3] *= 1e6
    found = table.regress(pl.DataFrame({"x": x, "y": y}), "log(y)", folds=0)
    assert found.rows["prediction"].sum() == pytest.approx(np.exp(1 + 2 * x + spread**2 / 2).sum(), rel=0.03)


@pytest.mark.parametrize("model", ["entropy", "correntropy"])
def test_the_demo_finds_what_was_planted(model):
    found = table.findings.regress(demo.sample(0), "minutes", model=model)
    planted = {"distance_km": 2.5, "weight_kg": 0.4, "weather=rain": 6, "vehicle=bicycle": -4, "vehicle=scooter": 0}
    for term, estimate, error in found.table.select("term", "estimate", "std_error").rows()[1:]:
        assert abs(estimate - planted[term]) < 3 * error < 1.2
    words = " ".join(found.sentences)
    assert f"Least squares differs from the {model} fit on distance_km" in words
    assert "outlying rows: without them it gives" in words
    assert found.tables["outliers"]["set_aside"].sum() in (11, 12)


def test_the_demo_carries_its_file_and_its_model():
    assert set(demo.findings(1).attachments) == {"model.json", "deliveries.csv"}


@pytest.mark.parametrize(
    ("content", "sentence"),
    [
        ("x,y\n1,2\n2,4\n3,6\n", "The fit is exact"),
        ("x,y\n1,5\n2,5\n3,5\n4,5\n", "share one value"),
        ("x,y\n1,0\n2,0\n3,0\n4,1\n5,0\n6,1\n", "share one value"),
    ],
)
def test_degenerate_targets_get_a_report(bateia, save, content, sentence):
    outcome = bateia("table", "regress", save(content), "--target", "y", "--out", "fit")
    assert outcome.table["estimate"].to_list() == pytest.approx(outcome.table["least_squares"].to_list(), abs=1e-3)
    assert sentence in outcome.err


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y\n1,2\n2,4\n3,7\n", "--target z", "no column 'z' for --target"),
        ("x,y\n1,a\n2,b\n3,c\n", "--target y", "line 2, column 'y': 'a' is not a number"),
        ("x,y\n1,2\nl2,4\n3,7\n", "--target y", "line 3, column 'x': 'l2' is not a number. Mend it"),
        ("x,y\n1%,2\n2,4\n3%,7\n", "--target y", "Mend it, or give the column to --categories or --exclude"),
        ("x,y\n1,2\n0,4\n3,7\n", "--target y --features log(x)", "line 3, column 'x': '0' has no usable log(x)"),
        ("x,y\n1,2\n2,-4\n3,7\n", "--target log(y)", "line 3, column 'y'"),
        ("x,y\n1,2\n2e300,4\n3,7\n", "--target y", "beyond 1e100"),
        ("x,y\n1,2\n2,4\n3,7\n", "--target y --features y^2", "which is the target"),
        ("x,y\n1,2\n2,4\n3,7\n", "--target y^2", "Give a column, or log(column)"),
        ("x,y\na,2\nb,4\na,7\n", "--target y --features x^2", "holds categories"),
        ("a,b,c,y\n1,2,3,4\n2,1,7,3\n", "--target y", "2 usable rows for 4 coefficients"),
        ("x,y\n1,2\n1,4\n1,7\n", "--target y", "'x': it is constant"),
        ("x,y\n1,\n2,\n3,\n", "--target y", "Every row"),
        ("y\n1\n2\n3\n", "--target y", "no column to explain"),
        ("x,w,y\n1,1,2\n2,-1,4\n3,1,7\n", "--target y --weights w", "line 3, column 'w'"),
        ("x,y\n1,2\n2,4\n3,7\n", "--target y --level 95", "between 0 and 1"),
        ("x,y\n1,2\n2,4\n3,7\n", "--target y --folds 1", "--folds cannot be 1"),
        ("x,y\n1,2\n2,4\n3,7\n", "--target y --bandwidth 0", "--bandwidth cannot be 0"),
    ],
)
def test_bad_input_is_named(bateia, save, content, options, message):
    outcome = bateia("table", "regress", save(content), *options.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_too_many_terms_are_refused_before_they_are_built():
    wide = pl.DataFrame({"x": [f"c{row}" for row in range(100_000)], "y": range(100_000)})
    with pytest.raises(InputError, match="over 500 terms"):
        table.regress(wide, "y", features="x")


def test_verbs_import_only_what_they_use(save, frame, tmp_path):
    def imported(*arguments):
        code = "import sys; from bateia.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
        line = [sys.executable, "-c", code, "table", *map(str, arguments)]
        return set(subprocess.run(line, capture_output=True, text=True, check=True).stdout.split())

    file = save(frame.write_csv())
    assert {"numba", "sklearn"} & imported("regress", file, "--target", "y", "--out", tmp_path / "fit") == {"numba"}
    assert {"polars", "numba", "sklearn"} & imported("predict", tmp_path / "fit", file) == {"polars"}


def test_case_does_not_split_a_category(frame):
    words = frame.with_columns(pl.col("group") + "uay")
    shouted = words.with_columns(pl.when(pl.col("a") > 4.5).then(pl.col("group").str.to_uppercase()).otherwise("group"))
    assert estimates(shouted) == estimates(words)


def test_amounts_with_units_are_refused_and_counts_with_units_are_categories(frame):
    with pytest.raises(InputError, match=r"row 1, column 'a': '[\d.]+ km' is not a number"):
        estimates(frame.with_columns(a=pl.format("{} km", "a")))
    assert "doors=1 doors" in estimates(frame.with_columns(doors=pl.format("{} doors", pl.int_range(120) % 3)))


def test_a_row_alone_in_its_category_does_not_look_precise():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 1000)
    rows = pl.DataFrame({"x": x, "kind": ["usual"] * 999 + ["lone"], "y": x * rng.normal(1, 0.2, 1000)})
    assert estimates(rows, column="std_error")["kind=lone"] == pytest.approx(1.2, rel=0.4)


def test_na_among_texts_is_missing_unless_it_is_asked_for(save, frame):
    gapped = frame.with_columns(pl.when(pl.int_range(120) >= 10).then("group"))
    file = save(gapped.write_csv(null_value="NA"))
    assert estimates(file) == pytest.approx(estimates(gapped))
    assert "In column 'group', 'NA' is a missing cell" in " ".join(table.regress(file, "y", folds=0).notes)
    assert "group=NA" in estimates(file, categories="group")


def test_a_constant_column_with_gaps_costs_no_rows(frame):
    found = table.regress(frame.with_columns(checked=pl.when(pl.col("a") > 2).then(pl.lit("x"))), "y", folds=0)
    assert found.rows.height == 120
    assert "'checked' has one value and empty cells" in " ".join(found.notes)


def test_measurements_named_like_labels_are_features(frame):
    assert list(estimates(frame.rename({"a": "index", "b": "COD"})))[1:3] == ["index", "COD"]


def test_a_category_of_mostly_outliers_is_not_trusted(frame):
    extra = pl.Series([40, 50, 60] + [0] * 117)
    rows = frame.with_columns(y=pl.col("y") + extra, size=pl.Series(["big"] * 3 + ["usual"] * 117))
    assert "Do not rely on the interval of size=big" in " ".join(table.findings.regress(rows, "y", folds=0).sentences)


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("offset", [0, 10])
def test_a_missing_intercept_is_pointed_out(frame, offset, noise):
    rows = frame.select("a", y=offset + 2 * pl.col("a") + noise * pl.col("b"))
    words = " ".join(table.findings.regress(rows, "y", intercept=False, folds=0).sentences)
    assert ("without --no-intercept" in words) == bool(offset)
    assert ("The fit is exact" in words) == (not offset and not noise)


def test_a_small_scattered_category_gets_wide_intervals_everywhere(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    y = 2 * x + rng.normal(0, 0.1, 100) + np.r_[40, 50, 60, np.zeros(97)]
    rows = pl.DataFrame({"x": x, "kind": ["rare"] * 3 + ["usual"] * 97, "y": y})
    fitted = table.regress(rows, "y", folds=0)
    found = fitted.coefficients
    low, high = found.filter(term="kind=rare").select("low", "high").row(0)
    assert low < 50 < high
    assert found.filter(term="x")["std_error"].item() < 0.05
    estimator = MEERegressor().fit(fitted.data.features, y)
    assert estimator.confidence_intervals()[1] == pytest.approx([low, high])
    predicted = table.predict(fitted.model.save(tmp_path), rows)
    bounds = predicted["prediction_low", "prediction_high"].to_numpy()
    assert estimator.predict_interval(fitted.data.features) == pytest.approx(bounds)
    assert ((bounds[:3, 0] < y[:3]) & (y[:3] < bounds[:3, 1])).all()
    assert np.ptp(bounds[3:], axis=1).max() < 10


def test_emptiness_counts_only_the_rows_with_a_target():
    rows = pl.DataFrame({"a": [1, 2, 3, 5] + [None] * 6, "b": [1, 0] * 5, "y": [3, 4, 7, 10] + [None] * 6})
    assert table.regress(rows, "y", folds=0).coefficients["estimate"].to_list() == pytest.approx([0, 2, 1], abs=1e-9)


def test_row_numbers_from_r_are_no_feature_unless_alone():
    rows = pl.DataFrame({"X": range(1, 9), "a": [3, 1, 4, 1, 5, 9, 2, 6], "y": [2, 7, 1, 8, 2, 8, 1, 8]})
    assert table.regress(rows, "y", folds=0).coefficients["term"].to_list() == ["intercept", "a"]
    assert table.regress(rows.drop("a"), "y", folds=0).coefficients["term"].to_list() == ["intercept", "X"]


def test_a_column_named_intercept_has_a_term_of_another_name():
    found = table.regress(pl.DataFrame({"intercept": [1, 2, 4], "y": [5, 7, 11]}), "y").coefficients
    assert dict(found.select("term", "estimate").rows()) == pytest.approx({"intercept": 3, "intercept (column)": 2})
