"""Every fitted model as a chain of four kinds of stage, each plain arrays with one rule for applying them.

Scores and saved predictions both come from this form, so they cannot differ, and neither needs scikit-learn.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias

import numpy as np

from bateia.core.arrays import Floats, Ints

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
        shape = (width, len(self.bias))
        return self.weights.shape == shape and self.activation in ("identity", "relu", "softmax")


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
        given = np.ascontiguousarray(values.astype(np.float32) if self.single else values, dtype=np.float64)
        add_leaves(given, self.roots, self.offsets, self.features, self.thresholds, self.children, self.values, out)
        return out

    def fits(self, width: int) -> bool:
        """The kernel checks no index, so all are checked here. Children follow their parent, so each descent ends."""
        nodes = len(self.values)
        shapes = [(self.features, (nodes,)), (self.thresholds, (nodes,)), (self.children, (nodes, 2))]
        if self.values.ndim != 2 or any(a.shape != s for a, s in [*shapes, (self.offsets, (len(self.roots),))]):
            return False
        ranges = [(self.roots, nodes), (self.offsets, len(self.roots)), (self.features, width), (self.children, nodes)]
        is_sound = (self.children[:, 0] == 0) | (self.children.min(axis=1) > np.arange(nodes))
        return bool(is_sound.all()) and all(a.min() >= 0 and a.max() < end for a, end in ranges)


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
        return self.centres.shape[1:] == (width,) and self.weights.shape == (len(self.centres), len(self.bias))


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
        states = [*states_of(values @ self.mixing, self.cuts, self.sizes), 0]
        out = np.tile(self.prior, (len(values), 1))
        for state, size, parent, start in zip(states, self.sizes, self.parents, self.starts, strict=False):
            out += self.logs.take(start + states[parent] * size + state, axis=0)
        return out

    def fits(self, width: int) -> bool:
        ends = self.starts + np.append(self.sizes, 1)[self.parents] * self.sizes
        return self.mixing.shape == (width, len(self.sizes)) and bool((ends <= len(self.logs)).all())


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


def states_of(variables: Floats, cuts: Floats, sizes: Ints) -> list[Ints]:
    return [np.searchsorted(row[: size - 1], v) for v, row, size in zip(variables.T, cuts, sizes, strict=True)]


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
        parts = {f.name: record[f.name] if f.name in record else arrays[f"{position}.{f.name}"] for f in fields(kind)}
        stage = kind(**{f.name: typed(parts[f.name], f.type) for f in fields(kind)})
        if not stage.fits(values.shape[1]):
            raise ValueError(f"stage {position} does not fit its input")
        chain.append(stage)
        values = stage(values)
    if values.shape != (1, outputs):
        raise ValueError("the stages do not fit the target")
    return chain


def typed(part: Any, annotation: Any) -> Any:
    """A stored array as the type that its field declares."""
    if annotation not in (Floats, Ints):
        return part
    return np.asarray(part).astype(np.float64 if annotation == Floats else np.int64, order="C", casting="safe")
