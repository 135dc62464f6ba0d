"""Rows far out in their features. Entropy cannot resist them: a fit can tilt to meet them at little cost."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from bateia.core.arrays import Bools, Floats
from bateia.entropy.basis import Basis
from bateia.entropy.intervals import Spread
from bateia.entropy.linear import predict, squared_lengths
from bateia.entropy.samples import shares_of
from bateia.entropy.tails import LARGEST_GROUP, fence_of_group, outlier_cutoff

_LARGEST_TAIL = 0.1
_EMPTY_RATIO = 1.25
_REMOTE_CHANCE = 1e-5
_UNUSUAL_CHANCE = 0.01
_DISAGREEMENT_CHANCE = 0.05


@dataclass(frozen=True)
class Cloud:
    """The centre and shape of the ordinary rows' features. Columns with few values, such as categories, have none."""

    axes: Floats
    unusual: float
    """The squared distance past which a row with a large residual is set aside."""
    remote: float
    """The squared distance past which a row has no part in the starting fit."""
    fence: float = np.inf
    """The squared distance past which lies a distinct group, if there is one."""

    @classmethod
    def of(cls, features: Floats) -> "Cloud":
        rows, columns = features.shape
        ordered = np.sort(features, axis=0)
        low, middle, high = ordered[[rows // 4, rows // 2, 3 * rows // 4]]
        varied = (low < middle) & (middle < high)
        if not varied.any() or rows < 3 * columns:
            return cls.boundless(features)
        measured = features[:, varied]
        offsets = np.abs(measured - middle[varied])
        lengths = (offsets / np.median(offsets, axis=0)).max(axis=1)
        # Concentration steps towards the minimum covariance determinant (Rousseeuw and Van Driessen, 1999).
        core = lengths <= np.quantile(lengths, 1 - LARGEST_GROUP)
        for _ in range(3):
            basis = Basis.of(measured, shares_of(core.astype(float)))
            basis = Basis(measured, basis.axes[:, :-1])
            if not basis.rank:
                return cls.boundless(features)
            lengths = basis.squared_lengths()
            unit = np.median(lengths) / chdtri(basis.rank, 0.5)
            core = lengths <= unit * chdtri(basis.rank, 0.025)
        axes = np.zeros((columns + 1, basis.rank))
        axes[np.append(varied, True)] = basis.axes / np.sqrt(unit)
        # A shape estimated from few rows exaggerates the distance of those that it left out.
        unusual, remote = chdtri(basis.rank, [_UNUSUAL_CHANCE, _REMOTE_CHANCE]) * rows / (rows - 2 * basis.rank)
        squares = lengths / unit
        fence = max(_group_fence(np.sqrt(squares), np.sqrt(remote) / 1.5) ** 2, remote)
        # Skewed or curved features, such as a column and its square, put many rows far out. Most are ordinary.
        tail = float(np.quantile(squares, 1 - _LARGEST_TAIL, method="lower")) * (1 + 1e-9)
        return cls(axes, unusual, min(max(remote, tail), fence), fence)

    @classmethod
    def boundless(cls, features: Floats) -> "Cloud":
        """A cloud from which no row is remote."""
        return cls(np.zeros((features.shape[1] + 1, 0)), np.inf, np.inf)

    def squared_distances(self, features: Floats) -> Floats:
        return squared_lengths(features, self.axes)


@dataclass(frozen=True)
class Screen:
    """Judges unusual rows by their residuals from a fit that the bad ones among them had no part in."""

    cloud: Cloud
    uncertainty: Floats
    """Axes in which a row's squared length is the variance of its prediction, in units of the scale."""
    limit: float
    """The residual past which a remote row is set aside."""
    bars_group: bool = False
    """Whether every row of the cloud's distinct group is set aside."""
    spread: Spread | None = None

    @classmethod
    def of(cls, cloud: Cloud, near: Basis, scale: float) -> "Screen":
        """`near` is the basis of the rows that are not remote."""
        rows = len(near.features)
        return cls(cloud, near.axes / np.sqrt(rows), outlier_cutoff(rows) * scale)

    def after_testing_group(self, features: Floats, target: Floats, residuals: Floats, scale: float) -> "Screen":
        """Rows of a distinct group that each fit well enough can still tilt the fit together: Hausman's test."""
        group = self.cloud.squared_distances(features) > self.cloud.fence
        group &= ~self.sets_aside(features, target, residuals)
        if not group.any():
            return self
        spans, sizes, _ = np.linalg.svd(predict(features[group], self.uncertainty), full_matrices=False)
        tilt = (residuals[group] @ spans[:, 0] / scale) ** 2 / (1 + sizes[0] ** 2)
        return replace(self, bars_group=bool(tilt > chdtri(1, _DISAGREEMENT_CHANCE)))

    def sets_aside(self, features: Floats, target: Floats, residuals: Floats) -> Bools:
        if self.bars_group:
            aside = self.cloud.squared_distances(features) > self.cloud.fence
        else:
            aside = np.zeros(len(target), bool)
        sizes = np.abs(residuals / self.spread.at(target - residuals) if self.spread else residuals)
        suspects = np.flatnonzero(sizes > self.limit)
        suspects = suspects[self.cloud.squared_distances(features[suspects]) > self.cloud.unusual]
        doubt = squared_lengths(features[suspects], self.uncertainty)
        aside[suspects] |= sizes[suspects] > self.limit * np.sqrt(1 + doubt)
        return aside


def _group_fence(distances: Floats, beyond: float) -> float:
    """The distance past which lies a group with empty space before it, or infinity."""
    # The test may end a few rows inside the bulk, so the widest gap among its innermost rows is taken.
    fence = fence_of_group(distances, beyond)
    ladder = np.append(fence, np.sort(distances[distances > fence]))
    ladder = ladder[: 2 + len(ladder) // 4]
    ratios = ladder[1:] / ladder[:-1]
    return float(ladder[np.argmax(ratios)]) * (1 + 1e-9) if ratios.max(initial=0) >= _EMPTY_RATIO else np.inf
