"""What a model rests on: permutation importance, the top of the tree, and the Bayesian network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.table.formats.problem import Problem
from bateia.table.learning.bayes import fit_network
from bateia.table.learning.learners import estimator, in_parallel
from bateia.table.learning.measures import HeldOut, loss, standard_error
from bateia.table.learning.splits import draw
from bateia.table.learning.stages import Chain, run
from bateia.table.learning.steps import Prepared, select
from bateia.table.preparation import NUMBER

TREE_LEVELS = 3
MOST_TREE_ROWS = 100_000
MOST_PERMUTED = 100
_MOST_ROWS_PERMUTED = 3000
_MOST_REPEATS = 10


def importance(problem: Problem, prepared: Prepared, chain: Chain, rows: Ints, measure: str, seed: int) -> pl.DataFrame:
    """`column, importance, importance_se`: how much worse the measure gets on `rows` when the column is shuffled."""
    rng = np.random.default_rng(seed)
    rows = rows[draw(problem.target[rows], _MOST_ROWS_PERMUTED, rng)]
    rows = np.tile(rows, min(_MOST_ROWS_PERMUTED // len(rows), _MOST_REPEATS))
    features, sources = prepared.preparation.apply(problem.cells[rows]), prepared.preparation.sources
    columns = np.unique(sources)
    if len(columns) > MOST_PERMUTED:
        columns = np.unique(sources[_likeliest(problem, prepared, rng, seed)])
    shuffled, whole = rng.permutation(len(rows)), [*prepared.projection, *chain]

    def loss_without(column: int) -> Any:
        changed = features.copy()
        changed[:, sources == column] = features[:, sources == column][shuffled]
        return loss(HeldOut(problem.target[rows], run(whole, changed), 0 * rows, problem.units[rows]), measure)

    intact, *others = in_parallel(loss_without, [-1, *columns], "Explaining")
    names = list(problem.encoding.kinds)
    found = [
        (names[column], s.value - intact.value, standard_error(s.influence - intact.influence, problem.units[rows]))
        for column, s in zip(columns, others, strict=True)
    ]
    schema = {"column": pl.String, "importance": pl.Float64, "importance_se": pl.Float64}
    frame = pl.DataFrame(found, schema, orient="row").fill_nan(None)
    return frame.sort("importance", descending=True, nulls_last=True, maintain_order=True)


def _likeliest(problem: Problem, prepared: Prepared, rng: np.random.Generator, seed: int) -> Ints:
    rows = draw(problem.target, _MOST_ROWS_PERMUTED, rng)
    features = prepared.preparation.apply(problem.cells[rows])
    return in_parallel(lambda n: select(features, problem.target[rows], "filter", n, seed), [MOST_PERMUTED], "")[0]


def tree_nodes(problem: Problem, prepared: Prepared, seed: int) -> pl.DataFrame:
    """The first levels of the model `tree`, in the columns' own units, each node before its children.

    `node, parent, level, condition, rule, leaf, rows, prediction`, and for classes the `share` of rows that it fits.
    """
    if len(prepared.target) > MOST_TREE_ROWS:
        rows = draw(prepared.target, MOST_TREE_ROWS, np.random.default_rng(seed))
        prepared = prepared._replace(features=prepared.features[rows], target=prepared.target[rows])
    features, classes = prepared.features, len(problem.classes)
    model = estimator("tree", len(features), features.shape[1], classes, seed % 2**32).set_params(max_depth=TREE_LEVELS)
    centre, scale = (0, 1) if classes else (prepared.target.mean(), prepared.target.std() or 1)
    tree = model.fit(features, prepared.target if classes else (prepared.target - centre) / scale).tree_
    names, found = feature_names(problem, prepared), []

    def visit(node: int, parent: int | None, path: Sequence[str]) -> None:
        value, is_leaf = tree.value[node, 0], bool(tree.children_left[node] < 0)
        said = {"prediction": value[0] * scale + centre}
        if classes:
            said = {"prediction": problem.classes[model.classes_[value.argmax()]], "share": value.max()}
        place = {"node": node, "parent": parent, "level": len(path), "condition": path[-1] if path else "all rows"}
        rule = " and ".join(path) or "all rows"
        found.append({**place, "rule": rule, "leaf": is_leaf, "rows": int(tree.n_node_samples[node]), **said})
        if not is_leaf:
            sides = _conditions(prepared, names[tree.feature[node]], tree.feature[node], tree.threshold[node])
            for child, side in zip((tree.children_left[node], tree.children_right[node]), sides, strict=True):
                visit(int(child), node, [*path, side])

    visit(0, None, [])
    return pl.DataFrame(found, schema_overrides={"parent": pl.Int64})


def _conditions(prepared: Prepared, name: str, feature: int, threshold: float) -> tuple[str, str]:
    steps = prepared.preparation
    if not prepared.projection and steps.roles[feature] != NUMBER:
        return f"not ({name})", name
    values = prepared.features[:, feature]
    goes_left = values.astype(np.float32) <= threshold
    ends = np.array([values[goes_left].max(), values[~goes_left].min()])
    low, high = ends if prepared.projection else ends * steps.scales[feature] + steps.centres[feature]
    # The shortest number that parts the rows as the threshold does.
    margin = (high - low) * 1e-6
    cuts = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(2, 18))
    cut = next((cut for cut in cuts if low + margin < cut < high - margin), low)
    return f"{name} ≤ {cut:.15g}", f"{name} > {cut:.15g}"


def network_links(problem: Problem, prepared: Prepared) -> pl.DataFrame:
    """`variable, parent, class_information, parent_information`, in bits. The class is a parent of every variable."""
    labels, variables = np.unique(prepared.target, return_inverse=True)[1], prepared.variables
    network, relevance, strengths = fit_network(prepared.features, labels, variables)
    features, columns = feature_names(problem, prepared), list(problem.encoding.kinds)
    firsts = network.mixing.astype(bool).argmax(axis=0)
    names = [features[f] if prepared.projection or variables[f] % 2 else columns[variables[f] // 2] for f in firsts]
    return pl.DataFrame(
        {
            "variable": names,
            "parent": pl.Series([names[p] if p >= 0 else None for p in network.parents], dtype=pl.String),
            "class_information": relevance / np.log(2),
            "parent_information": strengths / np.log(2),
        }
    )


def feature_names(problem: Problem, prepared: Prepared) -> list[str]:
    if prepared.projection:
        return [f"component {number + 1}" for number in range(prepared.features.shape[1])]
    return prepared.preparation.names(problem.encoding)
