"""Every fitted model as a chain of four kinds of stage, each plain arrays with one rule for applying them.

Scores and saved predictions both come from this form, so they cannot differ, and neither needs scikit-learn.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias

import numpy as np

from bateia.core.arrays import Floats, Ints

MOST_FEATURES = 10_000
_BLOCK_ROWS = 2048
_KERNEL_BLOCK_ROWS = 64


@dataclass(frozen=True)
class Dense:
    """`activation(values @ weights + bias)`: a linear model, a layer of a perceptron, or a projection."""

    weights: Floats
    bias: Floats
    activation: Literal["identity", "relu", "softmax"] = "identity"

    def __call__(self, values: Floats) -> Floats:
        out = values @ self.weights + self.bias
        if self.activation == "relu":
            return np.maximum(out, 0, out=out)
        return softmax(out) if self.activation == "softmax" else out

    def fits(self, width: int) -> bool:
        return (
            self.weights.shape == (width, *self.bias.shape)
            and self.bias.ndim == 1
            and self.activation in ("identity", "relu", "softmax")
        )


@dataclass(frozen=True)
class Trees:
    """The sum of a leaf's `values` from each tree, added to the outputs from the tree's offset on.

    A node goes to its first child where `feature <= threshold`, else to its second. A leaf's children are 0.
    """

    roots: Ints
    offsets: Ints
    features: Ints
    thresholds: Floats
    children: Ints
    values: Floats
    single: bool
    """Whether features are first rounded to single precision, as they were when the thresholds were chosen."""

    def __call__(self, values: Floats) -> Floats:
        from bateia.table.learning.descent import add_leaves

        out = np.zeros((len(values), self.offsets.max() + self.values.shape[1]))
        columns = np.ascontiguousarray((values.astype(np.float32) if self.single else values).T, dtype=np.float64)
        roots, offsets, features, children = (
            indexes.view(np.uint64) for indexes in (self.roots, self.offsets, self.features, self.children)
        )
        spare = np.empty((2, len(values)), np.uint64)
        add_leaves(columns, roots, offsets, features, self.thresholds, children, self.values, out, spare)
        return out

    def fits(self, width: int) -> bool:
        """The kernel checks no index, so all are checked here. Children follow their parent within its tree."""
        nodes = len(self.values)
        shapes = [(self.features, (nodes,)), (self.thresholds, (nodes,)), (self.children, (nodes, 2))]
        shapes += [(self.roots, (len(self.roots),)), (self.offsets, (len(self.roots),))]
        if self.values.ndim != 2 or any(array.shape != shape for array, shape in shapes):
            return False
        if self.roots[0] or (sizes := np.diff(self.roots, append=nodes)).min() < 1 or self.roots.min() < 0:
            return False
        first, last, ends = self.children.min(axis=1), self.children.max(axis=1), np.repeat(self.roots + sizes, sizes)
        is_sound = (self.children[:, 0] == 0) | ((first > np.arange(nodes)) & (last < ends))
        ranges = [(self.offsets, len(self.roots)), (self.features, width)]
        return bool(is_sound.all()) and all(array.min() >= 0 and array.max() < end for array, end in ranges)


@dataclass(frozen=True)
class Radial:
    """`exp(-gamma |values - centre|²) @ weights + bias`, over the support vectors of a machine."""

    centres: Floats
    gamma: float
    weights: Floats
    bias: Floats

    def __call__(self, values: Floats) -> Floats:
        # One product gives each exponent, 2 gamma v·c - gamma |v|² - gamma |c|².
        ours = np.column_stack([values, (values**2).sum(axis=1), np.ones(len(values))])
        theirs = self.gamma * np.vstack([2 * self.centres.T, -np.ones(len(self.centres)), -(self.centres**2).sum(1)])
        out = np.empty((len(values), len(self.bias)))
        for start in range(0, len(values), _KERNEL_BLOCK_ROWS):
            exponents = ours[start : start + _KERNEL_BLOCK_ROWS] @ theirs
            out[start : start + _KERNEL_BLOCK_ROWS] = np.exp(exponents, out=exponents) @ self.weights
        return out + self.bias

    def fits(self, width: int) -> bool:
        is_even = self.weights.shape == (len(self.centres), *self.bias.shape) and self.bias.ndim == 1
        return is_even and self.centres.shape[1:] == (width,) and isinstance(self.gamma, int | float)


@dataclass(frozen=True)
class Network:
    """The log of each class's joint chance with the values, in a Bayesian network.

    Variable j is column j of `values @ mixing`, and its state the number of its `cuts` below that. Row
    `starts[j] + state of its parent × sizes[j] + its state` of `logs` holds its log chance in each class. A variable
    whose parent is -1 depends on the class alone.
    """

    mixing: Floats
    cuts: Floats
    sizes: Ints
    parents: Ints
    starts: Ints
    logs: Floats
    prior: Floats

    def __call__(self, values: Floats) -> Floats:
        variables = zip((values @ self.mixing).T, self.cuts, self.sizes, strict=True)
        states: list[Any] = [*(np.searchsorted(cuts[: size - 1], variable) for variable, cuts, size in variables), 0]
        out = np.tile(self.prior, (len(values), 1))
        for state, size, parent, start in zip(states, self.sizes, self.parents, self.starts, strict=False):
            out += self.logs.take(start + states[parent] * size + state, axis=0)
        return out

    def fits(self, width: int) -> bool:
        count = len(self.sizes)
        shapes: list[tuple[Any, tuple[int, ...]]] = [
            (self.mixing, (width, count)),
            (self.logs, (len(self.logs), len(self.prior))),
            (self.cuts, (count, self.cuts.shape[1])),
        ]
        shapes += [(array, (count,)) for array in (self.sizes, self.parents, self.starts)]
        if self.prior.ndim != 1 or any(array.shape != shape for array, shape in shapes) or count > MOST_FEATURES:
            return False
        ends = self.starts + np.append(self.sizes, 1.0)[self.parents] * self.sizes
        return bool(self.sizes.min() >= 1 and self.starts.min() >= 0 and ends.max() <= len(self.logs))


Stage: TypeAlias = Dense | Trees | Radial | Network
Chain: TypeAlias = Sequence[Stage]

_KINDS = {kind.__name__.lower(): kind for kind in (Dense, Trees, Radial, Network)}


def run(chain: Chain, features: Floats) -> Floats:
    """A row for each row of features: the chance of each class, or one number."""
    blocks = []
    with np.errstate(over="ignore"):
        for start in range(0, len(features) or 1, _BLOCK_ROWS):
            values = features[start : start + _BLOCK_ROWS]
            for stage in chain:
                values = stage(values)
            blocks.append(values)
    return np.concatenate(blocks)


def softmax(scores: Floats) -> Floats:
    # NumPy reduces a short last axis slowly, so the classes go first.
    powers = np.ascontiguousarray(scores.T)
    powers = np.exp(powers - powers.max(axis=0))
    return np.ascontiguousarray((powers / powers.sum(axis=0)).T)


def to_json(chain: Chain, arrays: dict[str, Any]) -> list[dict[str, Any]]:
    """Each stage's kind and settings. Its arrays are added to `arrays`, as `0.weights` and so on."""
    records = []
    for position, stage in enumerate(chain):
        parts = {field.name: getattr(stage, field.name) for field in fields(stage)}
        arrays |= {f"{position}.{name}": part for name, part in parts.items() if isinstance(part, np.ndarray)}
        settings = {name: part for name, part in parts.items() if not isinstance(part, np.ndarray)}
        records.append({"kind": type(stage).__name__.lower(), **settings})
    return records


def from_json(records: Any, arrays: Mapping[str, Any], width: int, outputs: int) -> Chain:
    chain, values = [], np.zeros((1, width))
    for position, record in enumerate(records):
        kind = _KINDS[record["kind"]]
        stored = {
            f.name: typed(arrays[f"{position}.{f.name}"], f.type) for f in fields(kind) if f.type in (Floats, Ints)
        }
        stage = kind(**stored, **{f.name: record[f.name] for f in fields(kind) if f.name not in stored})
        if not 0 < values.shape[1] <= MOST_FEATURES or not stage.fits(values.shape[1]):
            raise ValueError(f"stage {position} does not fit its input")
        chain.append(stage)
        with np.errstate(all="ignore"):
            values = stage(values)
    if values.shape != (1, outputs):
        raise ValueError("the stages do not fit the target")
    return chain


def typed(part: Any, annotation: Any) -> Any:
    """A stored array as the type that its field declares."""
    return np.asarray(part).astype(np.float64 if annotation == Floats else np.int64, order="C", casting="safe")
