"""Saved winners of comparisons."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bateia import InputError, table
from bateia.table.learning import learners, steps
from bateia.table.learning.stages import Dense
from bateia.table.preparation import NUMBER
from tests.table.test_compare import shop

FIXTURES = Path(__file__).parent / "fixtures/pipeline-1"
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

NEW = pl.DataFrame({"size": [1.0, 7, None], "shop": ["007", "010", "new"]})


@pytest.fixture(scope="module")
def plans():
    return {
        "buys": table.compare(shop(150), "buys", exclude="spent", models="logistic"),
        "spent": table.compare(shop(150), "spent", exclude="buys", models="tree"),
    }


@pytest.mark.parametrize(
    ("target", "name"), [*(("buys", name) for name in table.CLASSIFIERS), *(("spent", n) for n in table.REGRESSORS)]
)
def test_every_model_predicts_the_same_after_reload(plans, tmp_path, target, name):
    problem = plans[target].problem
    made = steps.prepare(problem, np.arange(150), steps.Steps(), 0)
    chain = learners.fit(name, made.features, made.target, len(problem.classes), 0, variables=made.variables)
    model = replace(plans[target].model, chain=chain)
    new = shop(40, seed=1).with_columns(pl.col("town").replace("Lyon", "Oslo"))
    before = table.predict(model, new).drop(new.columns)
    new.select(reversed(new.columns)).rename(str.upper).write_csv(
        tmp_path / "new.csv", separator=";", decimal_comma=True
    )
    after = table.findings.predict(model.save(tmp_path), tmp_path / "new.csv")
    assert_frame_equal(after.table.select(before.columns), before, check_exact=True)
    assert before.null_count().sum_horizontal().item() == 0
    assert "'town' is new to the model, as in 'Oslo'" in " ".join(after.sentences)


def test_a_row_that_overflows_gets_no_class(plans):
    model = replace(plans["buys"].model, chain=[Dense(np.full((1, 2), 1e10), np.zeros(2), "softmax")])
    model = replace(model, preparation=model.preparation.keeping(np.flatnonzero(model.preparation.roles == NUMBER)[:1]))
    column = list(model.encoding.kinds)[model.preparation.sources[0]]
    found = table.findings.predict(model, shop(2).with_columns(pl.Series(column, [1.0, 1e308])))
    assert found.table["prediction"].is_null().to_list() == [False, True]
    assert "No prediction for 1 row with values too large" in " ".join(found.sentences)


def test_a_missing_column_is_named(plans):
    with pytest.raises(InputError, match="no column 'age', which the model needs"):
        table.predict(plans["buys"].model, shop().drop("age"))


def test_models_of_format_1_still_predict():
    """The fixtures' few numbers are chosen so that the answers can be worked out here.

    The features are (size - 1) / 2, with 3 for a missing size, and whether the shop is 010: (0, 0), (3, 1), (1, 0).
    """
    numbers = table.predict(FIXTURES / "numbers", NEW, level=0.5)
    # Trees give 1 up to 1 and else 2, plus 10 for the shop; then 2 × max(that - 1, 0) + 5. Errors are uniform.
    assert numbers[:, 2:].to_numpy() == pytest.approx(np.array([(5, 4.5, 5.5), (27, 26, 28), (5, 4.5, 5.5)]))
    classes = table.predict(FIXTURES / "classes", NEW)
    # The kernel exp(-d² / 2) to (0, 0) is over 0.7 in the first row alone, where the odds are 1/4 × 0.9/0.2.
    assert classes["p_1"].to_list() == pytest.approx([9 / 17, 1 / 33, 1 / 33])
    assert classes["prediction"].to_list() == [1, 0, 0]


def test_predicting_and_k_means_need_neither_scikit_learn_nor_scipy():
    script = f"""import sys, polars as pl; from bateia import table
table.findings.predict({str(FIXTURES / "classes")!r}, pl.DataFrame({{"size": [1], "shop": ["007"]}}))
table.findings.cluster(pl.DataFrame({{"size": [1.5, 2.5, 7.5]}}))
assert not {{"sklearn", "scipy"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
