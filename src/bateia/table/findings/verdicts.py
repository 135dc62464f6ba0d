"""A comparison in words."""

from collections.abc import Iterator

import polars as pl

from bateia.core.words import counted, listed, percent, rounded
from bateia.table.comparison import Comparison
from bateia.table.learning.catalogue import BASELINE, entries, narrow_width
from bateia.table.learning.explanation import MOST_PERMUTED
from bateia.table.learning.measures import loss, standard_error

TITLES = {
    "accuracy": "accuracy",
    "f1": "F-measure",
    "auc": "AUC",
    "log_loss": "log loss",
    "rmse": "RMSE",
    "mae": "MAE",
    "mape": "MAPE",
}
_FEW_TEST_ROWS = 50
_NEARLY_PERFECT = 0.998


def shown(measure: str, value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:.1%}" if measure in ("accuracy", "mape") else rounded(value)


def sentences(found: Comparison) -> list[str]:
    return [_winner(found), *found.problem.warnings, *_standing(found), *_errors(found), *_reasons(found)]


def _winner(found: Comparison) -> str:
    measure, test = found.measure, found.test.row(0, named=True)
    title = entries(len(found.problem.classes))[found.winner].title
    interval = f" (95% interval {shown(measure, test['low'])} to {shown(measure, test['high'])})"
    return (
        f"Winner: {found.winner}{f' ({title})' if found.winner.replace('-', ' ') != title else ''}. "
        f"On {counted(len(found.tested.actual), 'test row')} that did not choose it, its {TITLES[measure]} is "
        f"{shown(measure, test['value'])}{interval if test['low'] is not None else ''}"
        + ("." if found.winner == BASELINE else f", against the baseline's {shown(measure, test['baseline'])}.")
    )


def _standing(found: Comparison) -> Iterator[str]:
    measure, board = found.measure, found.leaderboard
    own, plain = loss(found.tested, measure), loss(found.tested_baseline, measure)
    if not plain.value - own.value > 2 * standard_error(own.influence - plain.influence, found.tested.units):
        hint = " If one class is much the commonest, try --rank-by auc." * (measure == "accuracy")
        yield f"No model is shown to beat the baseline, which uses no column.{hint}"
    elif (error := board[f"{measure}_se"][0]) is not None:
        near = board.slice(1).filter((pl.col(measure) - board[measure][0]).abs() <= error)["model"].to_list()
        if near:
            yield f"Within one standard error of the winner on the leaderboard: {listed(near)}."
    if len(found.tested.actual) < _FEW_TEST_ROWS:
        yield "With so few test rows the score is rough, and another --seed may name another winner."


def _errors(found: Comparison) -> Iterator[str]:
    test = dict(found.test.select("measure", "value").iter_rows())
    if found.confusion is not None:
        wrong = found.confusion.filter(pl.col("actual") != pl.col("predicted"))
        actual, predicted, rows = wrong.sort("rows", descending=True, maintain_order=True).row(0)
        if rows:
            yield f"Its commonest mistake is to take {actual} for {predicted}, in {counted(rows, 'test row')}."
    elif (test["r2"] or 0) > 0:
        yield f"It explains {percent(test['r2'])} of the variance, and misses by {rounded(test['mae'])} on average."
    is_perfect = (test.get("r2") or test.get("accuracy") or 0) >= _NEARLY_PERFECT
    if is_perfect and found.winner != BASELINE and not found.problem.warnings:
        yield "Possible leak: the fit is nearly perfect. Check that the target is not computed from the columns."


def _reasons(found: Comparison) -> Iterator[str]:
    clear = found.importance.filter(pl.col("importance") > 2 * pl.col("importance_se")).head(3)
    if clear.height:
        parts = [f"{column} ({shown(found.measure, cost)})" for column, cost, _ in clear.iter_rows()]
        yield f"Importance: its {TITLES[found.measure]} worsens most on shuffling {listed(parts)}."


def method(found: Comparison) -> Iterator[str]:
    problem, folds, board = found.problem, found.splits.folds, found.leaderboard
    chosen, ran = f"{len(folds)} folds of {len(found.splits.final.fitted):,} rows", board["folds"][0]
    if ran < len(folds):
        chosen = f"{ran} of {chosen}, which settled the choice; --folds {len(folds)} runs them all"
    if len(folds) == 1:
        chosen = f"{len(folds[0].scored):,} validation rows, after fitting to {len(folds[0].fitted):,}"
    yield f"The leaderboard comes from {chosen}. The saved model is the winner fitted to all {len(problem.target):,}."
    if problem.time:
        yield f"Every row is predicted from rows with an earlier {problem.time}, and the test rows are the latest."
    elif problem.groups:
        count = counted(int(problem.units.max()) + 1, "group")
        yield f"Rows that share {' or '.join(problem.groups)} stay in one fold, which makes {count}. See --group."
    yield f"Fitted inside each training fold: {listed(list(_steps(found)))}."
    if dropped := board.filter(pl.col("folds") < ran)["model"].to_list():
        yield (
            f"Dropped early, as unable to win: {listed(dropped)}. Their measures are the winner's, plus their gap "
            "to it on the folds that they ran. See --thorough."
        )
    sampled = board.filter(pl.col("fitted_rows") < pl.col("fitted_rows").max()).select("model", "fitted_rows")
    if sampled.height:
        sizes = listed([f"{name} to {rows:,} rows" for name, rows in sampled.iter_rows()])
        yield f"Fitted to a stratified sample, as their time grows too fast: {sizes}."
    narrow = [name for name in board["model"] if entries(len(problem.classes))[name].is_narrow]
    if narrow and len(found.model.preparation.sources) > (width := narrow_width(max(board["fitted_rows"]))):
        yield f"Given at most the {counted(width, 'feature')} with the largest F statistics: {listed(narrow)}."
    if not problem.classes and (zeros := int((problem.target == 0).sum())):
        yield f"MPE and MAPE leave out the {counted(zeros, 'row')} where {problem.target_name} is 0."
    if len(found.model.encoding.kinds) > MOST_PERMUTED:
        yield f"Importance is measured for the {found.importance.height} columns with the largest F statistics."


def _steps(found: Comparison) -> Iterator[str]:
    steps = found.steps
    if steps.sample:
        yield f"a {steps.sampling} sample of at most {max(found.leaderboard['fitted_rows']):,} rows"
    if steps.bins:
        yield f"{steps.bins} {steps.binning} bins for each number"
    else:
        yield from [f"the {steps.impute} for a missing number"] * (steps.impute != "drop")
        yield from [f"{steps.scale} scaling"] * (steps.scale != "none")
    yield "a 0/1 feature for each category"
    if steps.select or steps.keep:
        yield f"selection of {counted(len(found.model.preparation.sources), 'feature')} by {steps.select or 'filter'}"
    if steps.reduce or steps.components:
        yield f"projection by {(steps.reduce or 'pca').upper()}"
