"""The parts of a comparison, each against scikit-learn or a naive twin."""

import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn import metrics, preprocessing
from sklearn.impute import SimpleImputer

from bateia import table
from bateia.table.learning import bayes, learners, measures, splits, stages
from bateia.table.learning.calibration import calibrate
from bateia.table.learning.exporting import stages_of
from bateia.table.preparation import fit_preparation

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

EXPORTED = [(name, 0) for name in table.REGRESSORS if name != "baseline"] + [
    (name, classes) for name in table.CLASSIFIERS if name not in ("baseline", "bayesian-network") for classes in (2, 4)
]


@pytest.mark.parametrize(("name", "classes"), EXPORTED)
def test_stages_predict_what_scikit_learn_does(name, classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 4)).round(1)
    y = x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(size=150) / 2
    y = y.argsort().argsort() * classes // 150 if classes else y
    model = learners.estimator(name, 150, 4, classes, 0).fit(x, y)
    # Values on the thresholds themselves show whether single precision is followed.
    new = rng.integers(-40, 40, (300, 4)) * 0.05
    ours = stages.run(stages_of(model), new)
    if name == "svm":
        margins = model.set_params(decision_function_shape="ovo").decision_function(new).reshape(300, -1)
        signs = [np.eye(classes)[a] - np.eye(classes)[b] for a, b in itertools.combinations(range(classes), 2)]
        assert ours == pytest.approx(margins @ signs * (-1 if classes == 2 else 1), abs=1e-9)
    elif name == "adaboost":
        votes = (ours * classes - 1) / (classes - 1)
        assert (np.diff(votes)[:, 0] if classes == 2 else votes) == pytest.approx(model.decision_function(new))
    else:
        assert ours == pytest.approx(model.predict_proba(new) if classes else model.predict(new)[:, None], abs=1e-9)


def held_out(classes, rng, rows=400):
    actual = rng.integers(classes, size=rows) if classes else rng.lognormal(size=rows)
    signal = np.eye(classes)[actual] if classes else actual[:, None]
    guesses = (signal + rng.normal(size=signal.shape)).round(1)
    return measures.HeldOut(actual, stages.softmax(guesses) if classes else guesses, np.zeros(rows), np.arange(rows))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_measures_are_scikit_learns(classes):
    tested = held_out(classes, np.random.default_rng(1))
    y, p = tested.actual, tested.predicted
    if classes:
        expected = {
            "accuracy": metrics.accuracy_score(y, p.argmax(1)),
            "misclassification": metrics.zero_one_loss(y, p.argmax(1)),
            "f1": metrics.f1_score(y, p.argmax(1), average="macro"),
            "auc": metrics.roc_auc_score(y, p[:, 1] if classes == 2 else p, multi_class="ovr"),
            "log_loss": metrics.log_loss(y, p),
        }
    else:
        expected = {
            "rmse": metrics.root_mean_squared_error(y, p),
            "r2": metrics.r2_score(y, p),
            "mae": metrics.mean_absolute_error(y, p),
            "me": np.mean(y - p[:, 0]),
            "mse": metrics.mean_squared_error(y, p),
            "mpe": np.mean(1 - p[:, 0] / y),
            "mape": metrics.mean_absolute_percentage_error(y, p),
        }
    assert {name: measures.MEASURES[name](tested).value for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", measures.MEASURES)
def test_standard_errors_are_the_jackknifes_over_units(name):
    tested = held_out(3 * (name in measures.FOR_CLASSES), np.random.default_rng(2))._replace(units=np.arange(400) // 4)
    if name == "r2":  # A linear approximation needs light tails.
        tested = tested._replace(actual=np.log(tested.actual), predicted=np.tanh(tested.predicted))
    parts = [measures.HeldOut._make(array[tested.units != unit] for array in tested) for unit in range(100)]
    jackknife = np.std([measures.MEASURES[name](part).value for part in parts]) * 99**0.5
    assert measures.scores_of(tested, [name])[f"{name}_se"] == pytest.approx(jackknife, rel=0.05)


def test_the_network_is_the_heaviest_tree_with_smoothed_counts():
    rng = np.random.default_rng(3)
    labels, x = rng.integers(2, size=3000), np.zeros((3000, 5))
    for column, parent in enumerate([None, 0, 1, 1, 0]):
        source = 2 * labels if parent is None else x[:, parent]
        x[:, column] = np.where(rng.random(3000) < 0.6, source, rng.integers(3, size=3000))
    network = bayes.fit_network(x, labels, np.arange(5)).network
    columns = network.mixing.argmax(axis=0)
    links = {columns[child]: columns[parent] for child, parent in enumerate(network.parents) if parent >= 0}

    def information(a, b):
        return sum(metrics.mutual_info_score(*x[labels == c][:, [a, b]].T) * np.mean(labels == c) for c in (0, 1))

    tree = minimum_spanning_tree(np.triu([[-information(a, b) for b in range(5)] for a in range(5)], 1))
    assert {frozenset(link) for link in links.items()} == set(map(frozenset, zip(*tree.nonzero(), strict=True)))
    assert links == {1: 0, 2: 1, 3: 1, 4: 0}

    def joint(row, label):
        chance, own = np.mean(labels == label), x[labels == label]
        for column, is_same in enumerate((own == row).T):
            overall = (np.sum(x[:, column] == row[column]) + 0.5) / 3001.5
            in_class = (is_same.sum() + 5 * overall) / (len(own) + 5)
            given = is_same[own[:, links[column]] == row[links[column]]] if column in links else is_same
            chance *= (given.sum() + 5 * in_class) / (len(given) + 5)
        return chance

    every = np.array(list(itertools.product([0.0, 1, 2], repeat=5)))
    assert np.exp(network(every)) == pytest.approx(np.array([[joint(row, 0), joint(row, 1)] for row in every]))
    assert np.exp(network(every)).sum() == pytest.approx(1)


def test_calibration_recovers_true_chances():
    rng = np.random.default_rng(4)
    scores = rng.normal(size=(20_000, 3))
    truth = stages.softmax(2 * scores + [1, 0, -1])
    labels = (truth.cumsum(axis=1) < rng.random((20_000, 1))).sum(axis=1)
    assert calibrate(scores, labels, np.full(3, 1 / 3))(scores) == pytest.approx(truth, abs=0.03)


@pytest.mark.parametrize(("impute", "strategy"), [("median", "median"), ("mean", "mean"), ("mode", "most_frequent")])
@pytest.mark.parametrize(
    ("scale", "scaler"), [("z-score", preprocessing.StandardScaler), ("min-max", preprocessing.MinMaxScaler)]
)
def test_imputation_and_scaling_are_scikit_learns(impute, strategy, scale, scaler):
    known, new = np.random.default_rng(5).choice([np.nan, -3, 1, 2, 40.0], (2, 60, 3))
    ours = fit_preparation(known, [False] * 3, impute=impute, scale=scale, mark_gaps=False).apply(new)
    filler = SimpleImputer(strategy=strategy).fit(known)
    assert ours == pytest.approx(scaler().fit(filler.transform(known)).transform(filler.transform(new)))


def test_decimal_scaling_and_bins():
    cells = np.array([[-986.0], [1], [2], [917], [1000], [5]])

    def made(**options):
        return fit_preparation(cells, [False], **options).apply(cells)

    assert made(scale="decimal")[:, 0].tolist() == pytest.approx([-0.0986, 1e-4, 2e-4, 0.0917, 0.1, 5e-4])
    assert made(bins=2)[:, 0].tolist() == [0, 0, 0, 1, 1, 1]
    assert made(bins=3).argmax(axis=1).tolist() == [0, 0, 1, 2, 2, 1]
    assert made(bins=3, binning="uniform").argmax(axis=1).tolist() == [0, 1, 1, 2, 2, 1]


@pytest.mark.parametrize("seed", range(30))
def test_splits_part_the_units_and_keep_time(seed):
    rng = np.random.default_rng(seed)
    units = np.unique(rng.geometric(rng.uniform(0.01, 0.15), 200), return_inverse=True)[1]
    folds, share = int(rng.integers(1, 6)), rng.uniform(0.01, 0.4)
    random = splits.random_splits(rng.integers(3, size=200), units, folds, share, seed)
    ordered = splits.ordered_splits(units, folds, share)
    for found in (random, ordered):
        assert len(found.folds) == folds
        assert sorted([*found.final.fitted, *found.final.scored]) == list(range(200))
        for fitted, scored in [*found.folds, found.final]:
            assert len(fitted) * len(scored)
            assert not {*units[fitted]} & {*units[scored]}
        assert all({*fitted, *scored} <= {*found.final.fitted} for fitted, scored in found.folds)
    assert all(units[fitted].max() < units[scored].min() for fitted, scored in [*ordered.folds, ordered.final])


def test_stratification_keeps_the_shares():
    labels = np.repeat([0, 1, 2], [900, 75, 25])
    found = splits.random_splits(labels, np.arange(1000), 5, 0.2, 0)
    assert np.bincount(labels[found.final.scored]).tolist() == [180, 15, 5]
    assert all(np.bincount(labels[fold.scored]).tolist() == [144, 12, 4] for fold in found.folds)
    assert np.bincount(labels[splits.draw(labels, 40, np.random.default_rng(0))]).tolist() == [36, 3, 1]
