"""Regression beside scikit-learn and statsmodels, and kernel sums beside KDEpy.

Regressions have Student's t(2) noise and 10 features unless the case says otherwise. Bateia's times include choosing
the bandwidth, the standard errors and the outlier flags.
"""

import io
import tempfile
from functools import partial

import numpy as np
import polars as pl

from bateia import entropy
from benchmarks.contest import Contest, command, data_file, python, scratch

SIZES = {"1k": 1_000, "100k": 100_000, "1M": 1_000_000, "10M": 10_000_000}

# The same work as the command: a robust fit and least squares, each cross-validated.
SCRIPTED_REGRESS = """
import sys, pandas as pd
from sklearn.linear_model import HuberRegressor, LinearRegression
from sklearn.model_selection import cross_val_predict
frame = pd.read_csv(sys.argv[1]).drop(columns="rownames", errors="ignore")
y = frame.pop(sys.argv[2])
X = pd.get_dummies(frame, drop_first=True, dtype=float)
X = (X - X.mean()) / X.std()
for model in HuberRegressor(), LinearRegression():
    print(model.fit(X, y).coef_, ((cross_val_predict(model, X, y) - y) ** 2).mean())
"""
SCRIPTED_PREDICT = """
import sys, joblib, pandas as pd
frame = pd.read_csv(sys.argv[2])
frame.assign(prediction=joblib.load(sys.argv[1]).predict(frame.drop(columns="y"))).to_csv(sys.stdout, index=False)
"""


def cases():
    for size in ("1k", "100k", "1M"):
        yield f"table MEE {size}, Huber", partial(beside_huber, entropy.MEERegressor, size)
    yield "table MEE 1M, RLM", partial(beside_rlm, "1M")
    yield "table MEE 1k, MM", beside_mm
    yield "table MEE 10M", ten_million
    yield "table MEE 100k by 50, lognormal", partial(beside_huber, entropy.MEERegressor, "100k", 50, "lognormal")
    yield "table correntropy 1M, Huber", partial(beside_huber, entropy.CorrentropyRegressor, "1M")
    for size in ("1k", "1M"):
        yield f"table density {size}", partial(density, size)
        yield f"table entropy {size}", partial(renyi, size)
    yield "table density 1M, automatic width", automatic_density
    for name, target in (("engel", "foodexp"), ("CPS1988", "wage"), ("diamonds", "price"), ("1M", "y")):
        yield f"table command regress {name}", partial(regress_command, name, target)
    yield "table command regress engel, first run", first_run
    for size in ("1k", "1M"):
        yield f"table command predict {size}", partial(predict_command, size)


def problem(size, features=10, noise="t"):
    rng = np.random.default_rng(7)
    X = rng.normal(size=(SIZES[size], features))
    errors = rng.standard_t(2, len(X)) if noise == "t" else rng.lognormal(size=len(X))
    return X, X @ rng.normal(size=features) + errors


def same_slopes(rows):
    """Within about five standard errors."""
    return lambda ours, theirs: np.abs(ours - theirs).max() < 6 / np.sqrt(rows)


def beside_huber(Regressor, size, *shape):
    from sklearn.linear_model import HuberRegressor

    X, y = problem(size, *shape)
    ours, peer = lambda: Regressor().fit(X, y).coef_, lambda: HuberRegressor().fit(X, y).coef_
    Regressor().fit(X[:500], y[:500])  # Loads the compiled code, which would count as the fit's memory.
    return Contest(ours, peer, "scikit-learn Huber", same_slopes(len(y)))


def beside_rlm(size):
    from statsmodels.api import RLM, add_constant

    X, y = problem(size)
    design = add_constant(X)
    ours, peer = lambda: entropy.MEERegressor().fit(X, y).coef_, lambda: RLM(y, design).fit().params[1:]
    return Contest(ours, peer, "statsmodels RLM", same_slopes(len(y)))


def beside_mm():
    from statsmodels.api import add_constant
    from statsmodels.robust.resistant_linear_model import RLMDetSMM

    X, y = problem("1k")
    ours, peer = lambda: entropy.MEERegressor().fit(X, y).coef_, lambda: RLMDetSMM(y, add_constant(X)).fit().params[1:]
    return Contest(ours, peer, "statsmodels MM", same_slopes(len(y)))


def ten_million():
    X, y = problem("10M")
    return Contest(lambda: entropy.MEERegressor().fit(X, y))


def kdepy_density(sample, bandwidth):
    """4,096 is the smallest power of two at which its grid is within 1e-5 of the peak here."""
    from KDEpy import FFTKDE

    return np.interp(sample, *FFTKDE(bw=bandwidth).fit(sample).evaluate(4096))


def same_density(ours, theirs):
    return np.abs(ours - theirs).max() < 1e-5 * ours.max()


def density(size):
    sample = np.random.default_rng(7).normal(size=SIZES[size])
    width = 1.06 * len(sample) ** -0.2
    ours = partial(entropy.parzen_density, sample, sample.copy(), width)
    return Contest(ours, partial(kdepy_density, sample, width), "KDEpy, interpolated", same_density)


def automatic_density():
    sample = np.random.default_rng(7).normal(size=SIZES["1M"])
    ours = partial(entropy.parzen_density, sample, sample.copy())
    return Contest(ours, partial(kdepy_density, sample, "ISJ"), "KDEpy, ISJ width")


def renyi(size):
    sample = np.random.default_rng(7).normal(size=SIZES[size])
    return Contest(
        partial(entropy.renyi_entropy, sample, 0.1),
        lambda: -np.log(kdepy_density(sample, 0.1 * np.sqrt(2)).mean()),
        "KDEpy, interpolated",
        lambda ours, theirs: abs(ours - theirs) < 1e-4,
    )


def table_file(name):
    if name not in SIZES:
        return data_file(f"regression/{name}.csv")
    X, y = problem(name)
    pl.DataFrame(X).with_columns(y=y).write_csv(scratch() / "generated.csv", float_precision=5)
    return scratch() / "generated.csv"


def regress_command(name, target):
    file = table_file(name)
    ours = partial(command, "table", "regress", file, "--target", target)
    return Contest(ours, partial(python, "-c", SCRIPTED_REGRESS, file, target), "pandas and scikit-learn")


def first_run():
    """With nothing compiled."""
    line = ["table", "regress", table_file("engel"), "--target", "foodexp", "--out", "report"]
    return Contest(lambda: command(*line, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch())))


def predict_command(size):
    import joblib
    import pandas as pd
    from sklearn.linear_model import HuberRegressor

    file = table_file(size)
    fitted = pd.read_csv(file, nrows=20_000)
    fitted.to_csv(scratch() / "fitted.csv", index=False)
    command("table", "regress", "fitted.csv", "--target", "y", "--out", "model")
    joblib.dump(HuberRegressor().fit(fitted.drop(columns="y"), fitted["y"]), scratch() / "huber.joblib")

    def agree(*outputs):
        ours, theirs = (pl.read_csv(io.BytesIO(output), columns=["prediction"]).to_series() for output in outputs)
        return (ours - theirs).abs().mean() < 0.2

    peer = partial(python, "-c", SCRIPTED_PREDICT, "huber.joblib", file)
    return Contest(partial(command, "table", "predict", "model", file), peer, "pandas and scikit-learn", agree)
