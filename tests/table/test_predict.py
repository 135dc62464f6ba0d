import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bateia import InputError, table
from bateia.demo import regression as demo
from bateia.table import saved

VERSION_1 = Path(__file__).parent / "fixtures/linear-model-1.json"


@pytest.fixture(scope="module")
def found():
    return table.regress(demo.sample(0), "log(minutes)", features="log(distance_km),weight_kg,weather*vehicle", folds=0)


def test_a_saved_model_predicts_what_the_fit_did(found, tmp_path):
    found.model.save(tmp_path)
    rows = table.predict(tmp_path, demo.sample(0))
    assert_frame_equal(rows, table.predict(found.model, demo.sample(0)), check_exact=True)
    assert rows["prediction"].drop_nulls().to_numpy() == pytest.approx(found.rows["prediction"].to_numpy())


def test_intervals_hold_new_rows(found):
    assert table.findings.predict(found.model, demo.sample(1), level=0.8).figures["coverage"] == pytest.approx(
        0.8, abs=0.05
    )


def test_a_model_of_format_1_still_predicts():
    rows = table.predict(VERSION_1, pl.DataFrame({"size": [4.0], "shop": ["007"]}), level=0.5)
    # The fit is 1 + 2 log(4) + 0.5. Its errors' quartiles are ±0.1, doubled by the spread there.
    fitted = 16 * 2.718281828459045**1.5
    assert rows.row(0)[2:] == pytest.approx((1.25 * fitted, fitted / 1.2214027581601699, fitted * 1.2214027581601699))


@pytest.mark.parametrize(
    ("powers", "size", "term"), [([1] * 25, 2, 2**25), ([1, 1], 1e60, 1e120), ([0], 7, 1), ([360], 1.01, 1.01**360)]
)
def test_the_limits_of_fitting_do_not_hold_for_saved_terms(save, powers, size, term):
    record = json.loads(VERSION_1.read_text())
    record["target"]["log"] = False
    record["terms"][0] = [{"column": "size", "log": False, "power": power, "category": None} for power in powers]
    rows = table.predict(save(json.dumps(record), "model.json"), pl.DataFrame({"size": [size, None], "shop": "010"}))
    assert rows["prediction"].to_list() == pytest.approx([1 + 2 * term, None])


def test_rows_that_cannot_be_predicted_stay_and_are_counted(bateia, save):
    file = save("SHOP;Size;prediction;note\n007;1,0;a;=1+1\n7;1;b;\n007;;c;\n007;0;d;\n010;1;e;0012\n")
    outcome = bateia("table", "predict", VERSION_1, file)
    assert outcome.table["prediction"].to_list() == pytest.approx(
        [1.25 * 4.48168907, None, None, None, 1.25 * 2.71828183]
    )
    assert outcome.table["prediction_input"].to_list() == list("abcde")
    assert outcome.table["note"].to_list() == ["'=1+1", None, None, None, "0012"]
    for cause in ("'size' is missing", "'shop' is new to the model, as in '7'", "log(size) does not exist"):
        assert f"No prediction for 1 row where {cause}." in outcome.err


def test_long_tables_are_predicted_in_parts(found, monkeypatch):
    rows = demo.sample(0).with_columns(pl.col("distance_km") - 3)
    whole = table.findings.predict(found.model, rows)
    monkeypatch.setattr(saved, "_MOST_CHUNK_ROWS", 70)
    parts = table.findings.predict(found.model, rows)
    assert_frame_equal(parts.table, whole.table)
    assert parts.sentences == whole.sentences
    assert f"{rows.drop_nulls().filter(pl.col('distance_km') <= 0).height} rows where log" in " ".join(parts.sentences)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match=r"no column 'size', which the model needs.*Did you mean 'sizes'"):
        table.predict(VERSION_1, pl.DataFrame({"sizes": [1], "shop": ["007"]}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a whole Bateia model"),
        ({"format_version": 2}, "model format '2'"),
        ({"kind": "forest"}, "kind 'forest'"),
        ({"slopes": [1]}, "damaged"),
        ({"intercept": None}, "damaged"),
        ({"columns": [{"name": "size", "kind": "number"}]}, "damaged"),
        ({"errors": {"chances": [], "quantiles": []}}, "damaged"),
        ({"spread": 3}, "damaged"),
    ],
)
def test_a_damaged_model_is_refused(save, change, message):
    with pytest.raises(InputError, match=message):
        table.load_model(save(json.dumps(json.loads(VERSION_1.read_text()) | change), "model.json"))


def test_other_files_are_not_models(bateia, save, tmp_path):
    file = save("size,shop\n1,007\n")
    assert "not a whole Bateia model" in bateia("table", "predict", file, file).err
    assert "model.json: No such file" in bateia("table", "predict", tmp_path, file).err


@pytest.mark.parametrize(("features", "present"), [("fat %", "fat"), ("fat,fat %", "fat"), ("x1,x.1", "x1")])
def test_a_like_name_does_not_stand_in_for_a_missing_column(features, present):
    rows = demo.sample(0).select(
        "minutes", **dict(zip(features.split(","), ["distance_km", "weight_kg"], strict=False))
    )
    model = table.regress(rows, "minutes", folds=0).model
    with pytest.raises(InputError, match="which the model needs"):
        table.predict(model, pl.DataFrame({present: [1.0]}))


def test_shifted_columns_without_a_header_are_refused(save, tmp_path):
    rows = "".join(f"{2 * x},{x},{x % 3}\n" for x in range(10))
    table.regress(save(rows), 1, features=2, folds=0).model.save(tmp_path / "first")
    with pytest.raises(InputError, match="2 columns and no header, but the model was fitted to 3"):
        table.predict(tmp_path / "first", save("4,1\n5,2\n"))
    assert table.predict(tmp_path / "first", save(",4,1\n,5,2\n"))["prediction"].to_list() == pytest.approx([8, 10])
    last = table.regress(save(rows), 3, features=2, folds=0).model
    assert table.predict(last, save("8,4\n10,5\n"))["prediction"].count() == 2


@pytest.mark.parametrize(("fitted", "new"), [("3", "3.0"), ("3.0", "3"), ("van", "VAN")])
def test_a_category_is_known_however_it_was_saved(fitted, new):
    rows = pl.DataFrame({"shop_id": ["A", "a", fitted] * 4, "y": [1, 2, 7] * 4})
    model = table.regress(rows, "y", folds=0).model
    predicted = table.predict(model, pl.DataFrame({"shop_id": [new, "A", "a", "3.5"]}))["prediction"]
    assert predicted.to_list() == pytest.approx([7, 1, 2, None])


def test_the_target_goes_out_with_the_decimal_mark_of_its_prediction(save):
    model = table.regress(pl.DataFrame({"x": [1, 2, 3], "y": [2, 4, 6]}), "y").model
    assert table.predict(model, save("x;y\n1,5;3,25\n2;4\n"))["y"].to_list() == [3.25, 4]
    assert table.predict(model, save("x;y\n1,5;soon\n2;4\n"))["y"].to_list() == ["soon", "4"]
