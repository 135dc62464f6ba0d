"""Comparing models on a table, testing the winner on rows that did not choose it, and explaining it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

import numpy as np
import polars as pl

from bateia import files
from bateia.core.errors import InputError, require_choice, require_seed
from bateia.core.lists import items_of
from bateia.files import Source
from bateia.table.formats.aggregation import Summary
from bateia.table.formats.columns import Columns
from bateia.table.formats.problem import Problem, read_problem
from bateia.table.formats.target import Task
from bateia.table.learning import explanation, measures, scoreboard, splits
from bateia.table.learning.catalogue import BASELINE, entries
from bateia.table.learning.learners import fit, in_parallel
from bateia.table.learning.measures import HeldOut
from bateia.table.learning.race import Race
from bateia.table.learning.splits import Splits, Validation
from bateia.table.learning.stages import Chain, run
from bateia.table.learning.steps import Prepared, Steps, prepare
from bateia.table.pipeline import Bands, PipelineModel

MOST_ROWS_FOR_FOLDS = 200_000
_MOST_ROWS_TO_CHOOSE = 100_000
_USUAL_FOLDS, _MOST_FOLDS = 5, 100


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    leaderboard
        `model`, then each measure and its standard error from the folds, best first. `test_accuracy`, `test_rmse` or
        the like is the winner's score on the test rows, and the baseline's.
    test
        `measure, value, std_error, low, high, baseline`: the winner on the test rows, which did not choose it.
    folds
        Each model's measures in each fold that it ran.
    confusion, by_class, roc
        For classes, from the test rows.
    importance
        `column, importance, importance_se`: how much worse the winner does on the test rows with a column shuffled.
    rules
        The leaves of the first levels of the decision tree.
    network
        For classes, each variable of the Bayesian network with its parent.
    model
        The winner, fitted again to all rows. `predict` takes it, and `model.save(folder)` writes it.
    """

    leaderboard: pl.DataFrame
    test: pl.DataFrame
    folds: pl.DataFrame
    confusion: pl.DataFrame | None
    by_class: pl.DataFrame | None
    roc: pl.DataFrame | None
    importance: pl.DataFrame
    tree: pl.DataFrame
    network: pl.DataFrame | None
    model: PipelineModel
    measure: str
    steps: Steps
    problem: Problem
    splits: Splits
    tested: HeldOut
    tested_baseline: HeldOut

    @property
    def winner(self) -> str:
        return self.model.name

    @property
    def rules(self) -> pl.DataFrame:
        return self.tree.filter("leaf").drop("node", "parent", "level", "condition", "leaf")

    @property
    def notes(self) -> list[str]:
        """The columns that give the target away, then what was assumed about the table."""
        return [*self.problem.warnings, *self.problem.notes]

    def __repr__(self) -> str:
        return f"Comparison of models for {self.model.target}, won by {self.winner}\n{self.leaderboard}"


def compare(
    source: Source,
    target: str | int,
    *,
    task: Task | None = None,
    models: str | Iterable[str] | None = None,
    rank_by: str | None = None,
    features: Columns = None,
    exclude: Columns = None,
    categories: Columns = None,
    group: str | int | None = None,
    time: str | int | None = None,
    validation: Validation | None = None,
    folds: int | None = None,
    test_share: float = 0.2,
    thorough: bool = False,
    aggregate: str | int | None = None,
    summary: Summary = "mean",
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Find the model that best predicts a column of a file or frame, and how well it does on new rows.

    Parameters
    ----------
    task
        By default, classes for texts, for two values, and for up to ten whole numbers; otherwise numbers.
    models
        Names from `CLASSIFIERS` or `REGRESSORS`; by default, all. The baseline always runs.
    rank_by
        `accuracy` (the default), `f1`, `auc` or `log_loss`; for numbers `rmse` (the default), `mae` or `mape`.
    features, exclude, categories
        As in `regress`, but of whole columns.
    group
        A column whose rows stay together. By default, repeated entities are found; `none` deals out single rows.
    time
        A column of dates or numbers. Models are then tested only on rows later than those they were fitted to.
    validation, folds
        `k-fold`, or `hold-out` for one training and one validation set. Without either option there are up to five
        folds, which stop once 4,000 rows have settled the choice, and past 200,000 rows a hold-out on a sample.
    test_share
        The share of rows kept for the winner's test, and in a hold-out that for validation too.
    thorough
        Run every model on every fold and row, even when it can no longer win.
    aggregate, summary
        First make one row of all that share this column's value, by this summary of each number.
    options
        Those of `Steps`, such as `scale`, `select` and `reduce`, and those of the file, such as `decimal`.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(200, 2))
    >>> frame = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "same": x[:, 0] * x[:, 1] > 0})
    >>> compare(frame, "same", models="logistic,svm").winner
    'svm'
    """
    steps = Steps(**{field.name: options.pop(field.name) for field in fields(Steps) if field.name in options})
    _check(task, validation, _USUAL_FOLDS if folds is None else folds, test_share, summary, seed)
    problem = read_problem(
        files.read_table(source, **options),
        target=target,
        task=task,
        features=features,
        exclude=exclude,
        categories=categories,
        group=group,
        time=time,
        aggregate=aggregate,
        summary=summary,
        complete=steps.impute == "drop",
    )
    names = list(measures.FOR_CLASSES if problem.classes else measures.FOR_NUMBERS)
    measure = (rank_by or names[0]).replace("-", "_")
    require_choice(measure, [name for name in names if name in measures.RANKINGS], "--rank-by")
    is_free = validation is None and folds is None
    is_hold_out = validation == "hold-out" or (is_free and len(problem.target) > MOST_ROWS_FOR_FOLDS)
    parts = _split(problem, 1 if is_hold_out else folds or _USUAL_FOLDS, test_share, seed)
    if is_hold_out and is_free and not thorough:
        parts = _thinned(problem, parts, seed)
    race = Race(problem, parts.folds, steps, measure, seed)
    race.run(_models(models, problem), thorough=thorough, may_stop=is_free)
    return _concluded(race, parts, [measure, *(name for name in names if name != measure)])


def _check(task: str | None, validation: str | None, folds: int, test_share: float, summary: str, seed: int) -> None:
    require_choice(task or "classes", get_args(Task), "--task")
    require_choice(validation or "k-fold", get_args(Validation), "--validation")
    require_choice(summary, get_args(Summary), "--summary")
    if not 2 <= folds <= _MOST_FOLDS:
        raise InputError(f"--folds cannot be {folds}. Give a number from 2 to {_MOST_FOLDS}, or --validation hold-out.")
    if not 0.01 <= test_share <= 0.4:
        raise InputError(f"--test-share cannot be {test_share}. Give a share from 0.01 to 0.4.")
    require_seed(seed)


def _models(given: str | Iterable[str] | None, problem: Problem) -> list[str]:
    known = entries(len(problem.classes))
    wanted = items_of(given) or list(known)
    for name in wanted:
        require_choice(name, known, f"For {'classes' if problem.classes else 'numbers'}, --models")
    return [name for name in known if name in wanted or name == BASELINE]


def _split(problem: Problem, folds: int, test_share: float, seed: int) -> Splits:
    dealt = np.delete(np.arange(len(problem.target)), problem.unscored)
    units = np.unique(problem.units[dealt], return_inverse=True)[1] if len(problem.unscored) else problem.units
    count = int(units.max()) + 1
    most = count - 2 if problem.time else count - max(round(count * test_share), 1)
    if count < 3:
        option = "--time" if problem.time else "--group"
        raise InputError(f"{option} has under 3 different values, one each to fit, to choose and to test.")
    if folds > most:
        problem.notes.append(f"There is too little to split for {folds} folds, so there are {most}.")
    if problem.time:
        return splits.ordered_splits(problem.units, min(folds, most), test_share)
    parts = splits.random_splits(problem.target[dealt], units, min(folds, most), test_share, seed)
    *chosen, final = (
        splits.Fold(np.sort(np.append(dealt[fitted], problem.unscored)), dealt[scored])
        for fitted, scored in (*parts.folds, parts.final)
    )
    return Splits(chosen, final)


def _thinned(problem: Problem, parts: Splits, seed: int) -> Splits:
    """A sample is enough to choose by. The winner is still fitted to, and tested on, all of its rows."""
    (fitted, scored), rng = parts.folds[0], np.random.default_rng(seed)
    fitted, scored = (
        rows[splits.draw(problem.target[rows], most, rng)]
        for rows, most in ((fitted, _MOST_ROWS_TO_CHOOSE), (scored, _MOST_ROWS_TO_CHOOSE // 2))
    )
    problem.notes.append("The leaderboard's rows are a stratified sample. --thorough uses them all.")
    return parts._replace(folds=[splits.Fold(fitted, scored)])


def _concluded(race: Race, parts: Splits, names: Sequence[str]) -> Comparison:
    problem, seed, winner, rows = race.problem, race.seed, race.leader(), parts.final.scored
    sets = [parts.final.fitted, np.arange(len(problem.target))]
    chosen, whole = in_parallel(lambda rows: prepare(problem, rows, race.steps, seed), sets, "Testing the winner")

    def fitted(name: str, to: Prepared) -> Chain:
        return fit(name, to.features, to.target, len(problem.classes), seed, variables=to.variables)

    if not whole.features.size:
        raise InputError(f"No column of {problem.name} varies, so there is nothing to predict from. See --features.")
    jobs: list[Callable[[], Any]] = [
        lambda: fitted(winner, whole),
        lambda: fitted(winner, chosen),
        lambda: explanation.tree_nodes(problem, whole, seed),
        lambda: explanation.network_links(problem, whole) if problem.classes else None,
    ]
    final, chain, tree, network = in_parallel(lambda job: job(), jobs, "Testing the winner")
    unseen = chosen.apply(problem.cells[rows])
    tested, baseline = (
        HeldOut(problem.target[rows], run(each, unseen), 0 * rows, problem.units[rows])
        for each in (chain, fitted(BASELINE, chosen))
    )
    held_out = HeldOut.joined([*race.results[winner], tested])
    bands = None if problem.classes else Bands.of(held_out.predicted[:, 0], held_out.errors)
    test = scoreboard.final_scores(tested, baseline, names)
    return Comparison(
        leaderboard=scoreboard.leaderboard(race, names, test),
        test=test,
        folds=scoreboard.by_fold(race, names),
        confusion=scoreboard.confusion(tested, problem.classes) if problem.classes else None,
        by_class=scoreboard.by_class(tested, problem.classes) if problem.classes else None,
        roc=scoreboard.roc(tested, problem.classes) if problem.classes else None,
        importance=explanation.importance(problem, chosen, chain, rows, race.measure, seed),
        tree=tree,
        network=network,
        model=_saved(winner, problem, whole, final, bands),
        measure=race.measure,
        steps=race.steps,
        problem=problem,
        splits=parts,
        tested=tested,
        tested_baseline=baseline,
    )


def _saved(name: str, problem: Problem, prepared: Prepared, chain: Chain, bands: Bands | None) -> PipelineModel:
    """New rows need only the columns that selection kept."""
    used, sources = np.unique(prepared.preparation.sources, return_inverse=True)
    columns = list(problem.encoding.kinds)
    encoding = problem.encoding.of_columns({columns[column] for column in used})
    preparation, whole = replace(prepared.preparation, sources=sources), [*prepared.projection, *chain]
    return PipelineModel(
        name, problem.target_name, problem.classes, encoding, problem.aggregation, preparation, whole, bands
    )
