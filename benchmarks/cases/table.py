"""Regression beside scikit-learn and statsmodels, and kernel sums beside KDEpy.

Regressions have Student's t(2) noise and 10 features. Bateia's times include choosing
the bandwidth, the standard errors and the outlier flags.
"""

import io
import tempfile
from functools import partial

import numpy as np
import polars as pl

from bateia import entropy, table
from benchmarks.contest import Contest, command, data_file, python, scratch

SIZES = {"1k": 1_000, "100k": 100_000, "1M": 1_000_000}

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
    for size in ("1k", "1M"):
        yield f"table MEERegressor: {size}, beside Huber", partial(beside_huber, entropy.MEERegressor, size)
    yield "table MEERegressor: 1k, beside MM", beside_mm
    for size in ("1k", "1M"):
        yield f"table CorrentropyRegressor: {size}", partial(beside_huber, entropy.CorrentropyRegressor, size)
        for measure in MEASURES:
            yield f"table {measure}: {size}", partial(beside_kdepy, measure, size)
        yield f"table parzen_bandwidth: {size}", partial(bandwidth, size)
        yield f"table correntropy: {size}", partial(correntropy, size)
    for name, target in (("engel", "foodexp"), ("100k", "y")):
        yield f"table regress: {name}", partial(regress, name, target)
    for name, target in (("engel", "foodexp"), ("1M", "y")):
        yield f"table command regress: {name}", partial(regress_command, name, target)
    yield "table command regress, first run: engel", first_run
    for size in ("1k", "100k"):
        yield f"table command predict, linear: {size}", partial(predict_command, size)


def problem(size):
    rng = np.random.default_rng(7)
    X = rng.normal(size=(SIZES[size], 10))
    errors = rng.standard_t(2, len(X))
    return X, X @ rng.normal(size=10) + errors


def same_slopes(rows):
    """Within about five standard errors."""
    return lambda ours, theirs: np.abs(ours - theirs).max() < 6 / np.sqrt(rows)


def beside_huber(Regressor, size):
    from sklearn.linear_model import HuberRegressor

    X, y = problem(size)
    ours, peer = lambda: Regressor().fit(X, y).coef_, lambda: HuberRegressor().fit(X, y).coef_
    Regressor().fit(X[:500], y[:500])  # Loads the compiled code, which would count as the fit's memory.
    return Contest(ours, peer, "scikit-learn Huber", same_slopes(len(y)))


def beside_mm():
    from statsmodels.api import add_constant
    from statsmodels.robust.resistant_linear_model import RLMDetSMM

    X, y = problem("1k")
    ours, peer = lambda: entropy.MEERegressor().fit(X, y).coef_, lambda: RLMDetSMM(y, add_constant(X)).fit().params[1:]
    return Contest(ours, peer, "statsmodels MM", same_slopes(len(y)))


def kdepy_density(sample, bandwidth, points):
    """4,096 is the smallest power of two at which its grid is within 1e-5 of the peak here."""
    from KDEpy import FFTKDE

    return np.interp(points, *FFTKDE(bw=bandwidth).fit(sample).evaluate(4096))


def kdepy_overlap(x, y, width):
    return kdepy_density(x, width * np.sqrt(2), y).mean()


# Each has Bateia's way and KDEpy's. `renyi_entropy` is the logarithm of `information_potential`.
MEASURES = {
    "parzen_density": (
        lambda x, y, width: entropy.parzen_density(x, y, width),
        lambda x, y, width: kdepy_density(x, width, y),
    ),
    "ParzenDensity": (
        lambda x, y, width: np.exp(entropy.ParzenDensity(width).fit(x[:, None]).score_samples(y[:, None])),
        lambda x, y, width: kdepy_density(x, width, y),
    ),
    "renyi_entropy": (
        lambda x, _, width: entropy.renyi_entropy(x, width),
        lambda x, _, width: -np.log(kdepy_overlap(x, x, width)),
    ),
    "cauchy_schwarz_divergence": (
        lambda x, y, width: entropy.cauchy_schwarz_divergence(x, y, width),
        lambda x, y, width: np.log(
            kdepy_overlap(x, x, width) * kdepy_overlap(y, y, width) / kdepy_overlap(x, y, width) ** 2
        ),
    ),
}


def samples(size):
    x, y = np.random.default_rng(7).normal(size=(2, SIZES[size]))
    return x, y / 2 + 0.5


def beside_kdepy(measure, size):
    x, y = samples(size)
    ours, peer = (partial(way, x, y, 1.06 * len(x) ** -0.2) for way in MEASURES[measure])
    return Contest(ours, peer, "KDEpy, interpolated", lambda a, b: np.max(np.abs(a - b)) < 1e-4 * np.max(a))


def bandwidth(size):
    from KDEpy.bw_selection import improved_sheather_jones

    x, _ = samples(size)
    return Contest(partial(entropy.parzen_bandwidth, x), partial(improved_sheather_jones, x[:, None]), "KDEpy, ISJ")


def correntropy(size):
    from scipy.stats import norm

    x, y = samples(size)
    return Contest(partial(entropy.correntropy, x, y, 1), lambda: norm.pdf(x - y).mean(), "SciPy", np.isclose)


def table_file(name):
    if name not in SIZES:
        return data_file(f"regression/{name}.csv")
    X, y = problem(name)
    pl.DataFrame(X).with_columns(y=y).write_csv(scratch() / "generated.csv", float_precision=5)
    return scratch() / "generated.csv"


def regress(name, target):
    return Contest(partial(table.regress, table_file(name), target))


def regress_command(name, target):
    file = table_file(name)
    ours = partial(command, "table", "regress", file, "--target", target)
    if name == "1M":
        return Contest(ours)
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
