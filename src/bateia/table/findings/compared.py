"""The `compare` verb."""

from typing import Any

import polars as pl

from bateia.core import progress
from bateia.files import Source
from bateia.report import Findings, Listing, Section
from bateia.table import comparison
from bateia.table.comparison import Comparison
from bateia.table.findings import diagrams, scorecharts, verdicts
from bateia.table.findings.verdicts import TITLES, shown


def compare(source: Source, target: str | int, **options: Any) -> Findings:
    """Which model best predicts a column, how well it does on new rows, and what it rests on.

    The options are those of `table.compare`. Saving the findings also saves the winner.
    """
    found = comparison.compare(source, target, **options)
    progress.update("Drawing")
    problem, measure, test = found.problem, found.measure, found.test.rows_by_key("measure", named=True, unique=True)
    names = ("leaderboard", "test", "folds", "confusion", "by_class", "roc", "importance", "rules", "network")
    return Findings(
        title=f"Models of {problem.target_name}: {problem.name}",
        sentences=verdicts.sentences(found),
        tables={name: frame for name in names if (frame := getattr(found, name)) is not None},
        figures={
            "model": found.winner,
            "target": problem.target_name,
            "task": "classes" if problem.classes else "numbers",
            "rows": len(problem.target),
            "test_rows": len(found.tested.actual),
            "folds": found.leaderboard["folds"][0],
            "ranked_by": measure,
            **{name: row["value"] for name, row in test.items()},
            **{f"{measure}_{end}": test[measure][end] for end in ("low", "high")},
            f"baseline_{measure}": test[measure]["baseline"],
        },
        highlights={
            "Winner": found.winner,
            f"Test {TITLES[measure]}": shown(measure, test[measure]["value"]),
            "Baseline's": shown(measure, test[measure]["baseline"]),
            "Rows": f"{len(problem.target):,}",
            "Columns used": f"{len(found.model.encoding.kinds):,}",
        },
        sections=_sections(found),
        assumptions=[*verdicts.method(found), *problem.notes],
        attachments=found.model.contents(),
    )


def _sections(found: Comparison) -> list[Section]:
    board = found.leaderboard.select(pl.exclude("^.*_se$", "^test_.*$", "misclassification", "mse"))
    sections: list[Section] = [
        scorecharts.leaderboard_chart(found),
        Listing("Every measure", "From the rows that chose the winner. The folder has their standard errors.", board),
        Listing("The winner's test", "On rows that neither fitted nor chose it, with 95% intervals.", found.test),
    ]
    if found.confusion is None or found.by_class is None or found.roc is None:
        sections.append(scorecharts.prediction_chart(found.tested, found.problem.target_name))
    else:
        sections += [
            scorecharts.confusion_chart(found.confusion),
            scorecharts.roc_chart(found.roc, found.by_class),
            Listing("By class", "The winner on the test rows.", found.by_class),
        ]
    if found.importance["importance"].abs().sum():
        sections.append(scorecharts.importance_chart(found))
    sections += [
        diagrams.tree_chart(found.tree),
        Listing("Rules", "The ends of that tree, with the fitted rows that each covers.", found.rules),
    ]
    if found.network is not None:
        sections.append(diagrams.network_chart(found.network, found.problem.target_name))
    return sections
