"""`compare` beside a plain scikit-learn loop.

The loop has the same estimators, settings, folds and samples, and both cores. It finds the best model and fits it
once more. Bateia also calibrates, tests, explains and refits to all rows. They agree if Bateia's winner is within one
standard error of the loop's.
"""

import io
import warnings
from functools import partial

import numpy as np
import polars as pl

from bateia import table
from benchmarks.cases.table import SCRIPTED_PREDICT
from benchmarks.contest import Contest, command, data_file, python, scratch

FILES = {
    "diamonds": ("regression/diamonds.csv", "price"),
    "CPS1988": ("regression/CPS1988.csv", "wage"),
    "NBA": ("sports/nba/nba_players_2023-24_per_game.csv", "Pos"),
}


def cases():
    for name in FILES:
        yield f"table compare: {name}", partial(beside_loop, name)
    yield "table compare, all five folds: CPS1988", partial(beside_loop, "CPS1988", folds=5)
    yield "table command compare: 1k", partial(compare_command, 1_000, "numbers")
    yield "table command compare: 50k", partial(compare_command, 50_000, "numbers")
    yield "table command compare: 1M", partial(compare_command, 1_000_000, "numbers")
    yield (
        "table command compare, slowest winner: 1M",
        partial(compare_command, 1_000_000, "classes", "--models", "boosting"),
    )
    for size, rows in (("1k", 1_000), ("100k", 100_000)):
        yield f"table predict, boosting: {size}", partial(predict, rows)
    yield "table command predict, boosting: 1k", partial(predict_command, 1_000)


def pipeline(name, frame, rows, classes):
    from sklearn import compose, dummy, impute, naive_bayes, preprocessing
    from sklearn.pipeline import make_pipeline

    from bateia.table.learning.learners import estimator

    numbers = list(frame.select_dtypes("number"))
    texts = [column for column in frame if column not in numbers]
    if name == "bayesian-network":  # scikit-learn has none, so plain naive Bayes, which costs less, stands in.
        model = naive_bayes.GaussianNB()
    elif name == "baseline":
        model = dummy.DummyClassifier() if classes else dummy.DummyRegressor()
    else:
        model = estimator(name, rows, len(numbers) + frame[texts].nunique().sum(), classes, 0)
    steps = compose.make_column_transformer(
        (make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler()), numbers),
        (preprocessing.OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False), texts),
    )
    scaled = model if classes else compose.TransformedTargetRegressor(model, transformer=preprocessing.StandardScaler())
    return make_pipeline(steps, scaled)


def beside_loop(name, **options):
    import pandas as pd
    from joblib import parallel_config
    from sklearn.model_selection import cross_val_score

    from bateia.table.learning.catalogue import entries
    from bateia.table.learning.splits import draw

    path, target = data_file(FILES[name][0]), FILES[name][1]
    plan = table.compare(path, target, models="baseline")
    y, classes = plan.problem.target, len(plan.problem.classes)

    def sampled(rows, most):
        rows = rows[draw(y[rows], most, np.random.default_rng(0))] if most else rows
        # As in Bateia, a class's only row counts twice, or the estimators that stop early would refuse it.
        return np.append(rows, rows[np.bincount(y[rows])[y[rows]] == 1]) if classes else rows

    def loop():
        warnings.simplefilter("ignore")
        frame, scores = pd.read_csv(path, encoding="cp1252")[list(plan.problem.encoding.kinds)], {}
        for model, entry in entries(classes).items():
            folds = [(sampled(fitted, entry.most_rows), scored) for fitted, scored in plan.splits.folds]
            whole = pipeline(model, frame, len(folds[0][0]), classes)
            scoring = "accuracy" if classes else "neg_mean_squared_error"
            # The case's process cannot end before these workers do, which by default is five minutes later.
            with parallel_config("loky", idle_worker_timeout=10):
                found = cross_val_score(whole, frame, y, cv=folds, scoring=scoring, n_jobs=2)
            scores[model] = np.average(found, weights=[len(scored) for _, scored in folds])
        best = max(scores, key=scores.get)
        rows = sampled(plan.splits.final.fitted, entries(classes)[best].most_rows)
        pipeline(best, frame, len(rows), classes).fit(frame.iloc[rows], y[rows])
        return {model: score if classes else -((-score) ** 0.5) for model, score in scores.items()}

    def agree(found, scores):
        """By the loop's own scores, with a standard error for all the folds."""
        _, _, error, *_, folds, _ = found.leaderboard.row(0)
        return max(scores.values()) - scores[found.winner] <= error * (folds / len(plan.splits.folds)) ** 0.5

    return Contest(lambda: table.compare(path, target, **options), loop, "scikit-learn loop", agree)


def generated(rows, task):
    """Sixteen columns of numbers, one with gaps, and three of categories. The target is not linear in them."""
    rng = np.random.default_rng(11)
    x, kinds = rng.normal(size=(16, rows)), rng.integers(0, [[3], [5], [12]], (3, rows))
    y = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + 0.3 * x[4:10].sum(axis=0) + (kinds[0] == 1) + rng.normal(size=rows)
    x[15, rng.random(rows) < 0.05] = np.nan
    columns = {f"x{i}": values.round(4) for i, values in enumerate(x)}
    columns |= {f"kind{i}": pl.Series(list("abcdefghijkl")).gather(values) for i, values in enumerate(kinds)}
    classes = pl.Series(["low", "middle", "high"]).gather(np.searchsorted([-0.5, 1.5], y))
    return pl.DataFrame(columns | {"y": classes if task == "classes" else y.round(3)}).fill_nan(None)


def compare_command(rows, task, *options):
    generated(rows, task).write_csv(scratch() / "rows.csv")
    return Contest(lambda: command("table", "compare", "rows.csv", "--target", "y", "--out", "compared", *options))


def save_models(rows):
    """Bateia's boosting, scikit-learn's, and new rows."""
    import joblib
    import pandas as pd

    known = generated(20_000, "numbers")
    table.compare(known, "y", models="boosting", validation="hold-out").model.save(scratch() / "model")
    frame = pd.DataFrame(known.drop("y").to_dict(as_series=False))
    joblib.dump(
        pipeline("boosting", frame, len(frame), 0).fit(frame, known["y"].to_numpy()), scratch() / "model.joblib"
    )
    generated(rows, "numbers").write_csv(scratch() / "new.csv")


def correlated(ours, theirs):
    return np.corrcoef(ours, theirs)[0, 1] > 0.98


def predict(rows):
    import joblib
    import pandas as pd

    save_models(rows)
    new = scratch() / "new.csv"
    return Contest(
        lambda: table.predict(scratch() / "model", new)["prediction"],
        lambda: joblib.load(scratch() / "model.joblib").predict(pd.read_csv(new)),
        "pandas and scikit-learn",
        correlated,
    )


def predict_command(rows):
    save_models(rows)
    return Contest(
        lambda: command("table", "predict", "model", "new.csv"),
        lambda: python("-c", SCRIPTED_PREDICT, "model.joblib", "new.csv"),
        "pandas and scikit-learn",
        lambda *outputs: correlated(*(pl.read_csv(io.BytesIO(output))["prediction"] for output in outputs)),
    )
