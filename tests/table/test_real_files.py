import re

import numpy as np
import pytest

from bateia import table


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("name", "target", "features", "published", "also_known"),
    [
        ("stackloss", "stack.loss", None, {1, 3, 4, 21}, set()),
        ("hbk", "Y", None, set(range(1, 11)), set()),
        ("starsCYG", "log.light", None, {11, 20, 30, 34}, {7, 9}),
        ("telef", "Calls", None, set(range(15, 21)), {14, 21}),
        ("Animals", "log(brain)", "log(body)", {6, 16, 26}, {14, 17}),
    ],
)
def test_published_outliers_are_flagged(data, name, target, features, published, also_known, seed):
    found = table.regress(data / f"regression/{name}.csv", target, features=features, folds=0, seed=seed)
    assert published <= set(found.outliers["row"]) <= published | also_known


def test_engels_slope(data):
    assert 0.5 < table.regress(data / "regression/engel.csv", "foodexp").coefficients["estimate"][1] < 0.6


@pytest.mark.parametrize(
    ("name", "target", "features"),
    [
        ("AutoClaims", "PAID", None),
        ("AutoClaims", "log(PAID)", None),
        ("CPS1988", "wage", None),
        ("CPS1988", "log(wage)", ".,experience^2"),
    ],
)
def test_skewed_amounts_add_up(data, name, target, features):
    found = table.regress(data / f"regression/{name}.csv", target, features=features, folds=0)
    predictions = table.predict(found.model, data / f"regression/{name}.csv")["prediction"]
    assert predictions.sum() == pytest.approx(found.rows["actual"].sum(), rel=0.02)
    assert found.outliers.height < 0.03 * found.rows.height


def test_claims_add_up_within_a_state_too(data):
    rows = table.predict(
        table.regress(data / "regression/AutoClaims.csv", "PAID", folds=0).model, data / "regression/AutoClaims.csv"
    ).filter(STATE="STATE 12")
    assert rows["prediction"].sum() == pytest.approx(rows["PAID"].cast(float).sum(), rel=0.1)


NIST_DEGREES = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Longley": None, "Filip": 10}


@pytest.mark.parametrize("name", [*NIST_DEGREES, *(f"Wampler{number}" for number in range(1, 6))])
def test_least_squares_has_nists_certified_digits(data, save, name):
    lines = (data / f"regression/nist/{name}.dat").read_text().splitlines()
    certified = np.array([float(match[1]) for line in lines if (match := re.match(r"\s+B\d+\s+(\S+)", line))])
    degree = NIST_DEGREES.get(name, 5)
    found = table.regress(
        save("\n".join([lines[59].removeprefix("Data:"), *lines[60:]])),
        "y",
        features=degree and [f"x^{power}" for power in range(1, degree + 1)],
        intercept=not name.startswith("NoInt"),
    )
    assert found.coefficients["least_squares"].to_numpy() == pytest.approx(certified, rel=1e-7, abs=0)
    assert np.isfinite(found.coefficients.drop("term").to_numpy()).all()
    if name in ("Wampler1", "Wampler2"):
        assert found.coefficients["estimate"].to_numpy() == pytest.approx(certified, rel=1e-7)
        assert found.outliers.is_empty()
