"""The tables of a comparison."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bateia.core.intervals import mean_interval, share_interval
from bateia.table.learning.catalogue import BASELINE, entries
from bateia.table.learning.measures import MEASURES, RANGES, RANKINGS, HeldOut, class_auc, class_f1, standard_error
from bateia.table.learning.race import Race

_CURVE_POINTS = 200


def leaderboard(race: Race, measures: Sequence[str], test: pl.DataFrame) -> pl.DataFrame:
    measure, winner, known = race.measure, race.leader(), entries(len(race.problem.classes))
    fitted = max(len(fold.fitted) for fold in race.folds)
    tested = {BASELINE: test["baseline"][0], winner: test["value"][0]}
    rows = []
    for name, scores in race.scores(measures).items():
        lead = {key: scores[key] for key in (measure, f"{measure}_se")} | {f"test_{measure}": tested.get(name)}
        size = min(race.steps.size_of(fitted), known[name].most_rows or fitted)
        rows.append({"model": name, **lead, **scores, "folds": len(race.results[name]), "fitted_rows": size})
    board = pl.DataFrame(rows, schema_overrides={f"test_{measure}": pl.Float64}).fill_nan(None)
    order = [pl.col("model") != winner, pl.col(measure) * RANKINGS[measure]]
    return board.sort(order, nulls_last=True, maintain_order=True)


def by_fold(race: Race, measures: Sequence[str]) -> pl.DataFrame:
    rows = [
        {"model": name, "fold": number, "rows": len(part.actual)} | {m: MEASURES[m](part).value for m in measures}
        for name, parts in race.results.items()
        for number, part in enumerate(parts, 1)
    ]
    return pl.DataFrame(rows).fill_nan(None)


def final_scores(tested: HeldOut, baseline: HeldOut, measures: Sequence[str]) -> pl.DataFrame:
    rows = []
    for name in measures:
        value, influence = MEASURES[name](tested)
        error, size = standard_error(influence, tested.units), float(np.abs(influence).max()) or 1.0
        if name in ("accuracy", "misclassification"):
            # Wilson's interval stays open at 100%. Rows of one unit count as fewer.
            count = value * (1 - value) / error**2 if error > 1e-12 else len(np.unique(tested.units))
            low, high = np.clip(share_interval(np.array(value * count), np.array(count)), 0, 1)
        else:
            margin = mean_interval(influence / size, tested.units).high
            margin = np.nan if margin is None else margin * size
            low, high = np.clip([value - margin, value + margin], *RANGES[name])
        rows.append((name, value, error, low, high, MEASURES[name](baseline).value))
    return pl.DataFrame(rows, ["measure", "value", "std_error", "low", "high", "baseline"], orient="row").fill_nan(None)


def confusion(tested: HeldOut, classes: Sequence[str]) -> pl.DataFrame:
    """`actual, predicted, rows`, for every pair of classes."""
    counts = np.bincount(tested.actual * len(classes) + tested.picks, minlength=len(classes) ** 2)
    pairs = {"actual": np.repeat(classes, len(classes)).tolist(), "predicted": list(classes) * len(classes)}
    return pl.DataFrame({**pairs, "rows": counts})


def by_class(tested: HeldOut, classes: Sequence[str]) -> pl.DataFrame:
    picks, rows = tested.picks, []
    for label, name in enumerate(classes):
        is_actual, is_picked = tested.actual == label, picks == label
        hits, actual, picked = (int(mask.sum()) for mask in (is_actual & is_picked, is_actual, is_picked))
        shares = [hits / total if total else np.nan for total in (picked, actual)]
        rows.append((name, actual, *shares, class_f1(tested, label, picks).value, class_auc(tested, label).value))
    return pl.DataFrame(rows, ["class", "rows", "precision", "recall", "f1", "auc"], orient="row").fill_nan(None)


def roc(tested: HeldOut, classes: Sequence[str]) -> pl.DataFrame:
    """Each class against the rest, when rows are picked from a chance of `threshold`. Long curves are thinned."""
    from sklearn.metrics import roc_curve

    schema = {"class": pl.String} | dict.fromkeys(
        ("threshold", "false_positive_rate", "true_positive_rate"), pl.Float64
    )
    curves = [pl.DataFrame(schema=schema)]
    for label, name in enumerate(classes):
        if 0 < (is_own := tested.actual == label).mean() < 1:
            false, true, thresholds = roc_curve(is_own, tested.predicted[:, label])
            kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, _CURVE_POINTS)))
            parts = [[name] * len(kept), np.where(kept, thresholds[kept], np.nan), false[kept], true[kept]]
            curves.append(pl.DataFrame(dict(zip(schema, parts, strict=True)), schema))
    return pl.concat(curves).fill_nan(None)
