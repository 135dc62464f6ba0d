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
_EMPTY_RATIO = 1.4
_REMOTE_CHANCE = 1e-5
_DISAGREEMENT_CHANCE = 0.05


@dataclass(frozen=True)
class Cloud:
    """The centre and shape of the ordinary rows' features. Columns with few values, such as categories, have none."""

    axes: Floats
    remote: float
    """The squared distance past which a row is remote."""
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
            core = lengths <= unit * chdtri(basis.rank, 0.005)
        axes = np.zeros((columns + 1, basis.rank))
        axes[np.append(varied, True)] = basis.axes / np.sqrt(unit)
        # A shape estimated from few rows exaggerates the distance of those that it left out.
        remote = float(chdtri(basis.rank, _REMOTE_CHANCE)) * rows / (rows - 2 * basis.rank)
        squares = lengths / unit
        fence = max(_group_fence(np.sqrt(squares), np.sqrt(remote) / 1.5) ** 2, remote)
        # Skewed or curved features, such as a column and its square, put many rows far out. Most are ordinary.
        tail = float(np.quantile(squares, 1 - _LARGEST_TAIL, method="lower")) * (1 + 1e-9)
        return cls(axes, min(max(remote, tail), fence), fence)

    @classmethod
    def boundless(cls, features: Floats) -> "Cloud":
        """A cloud from which no row is remote."""
        return cls(np.zeros((features.shape[1] + 1, 0)), np.inf)

    def squared_distances(self, features: Floats) -> Floats:
        return squared_lengths(features, self.axes)


@dataclass(frozen=True)
class Screen:
    """Judges remote rows by their residuals from a fit that the bad ones among them had no part in."""

    cloud: Cloud
    uncertainty: Floats
    """Axes in which a row's squared length is the variance of its prediction, in units of the scale."""
    limit: float
    """The residual past which a remote row is set aside."""
    bars_group: bool = False
    """Whether every row of the cloud's distinct group is set aside."""
    spread: Spread | None = None

    @classmethod
    def of(
        cls, cloud: Cloud, features: Floats, target: Floats, residuals: Floats, near: Basis, scale: float
    ) -> "Screen":
        """The residuals are from a fit to the rows of `near`, none of which is remote."""
        screen = cls(cloud, near.axes / np.sqrt(len(near.features)), outlier_cutoff(len(target)) * scale)
        group = (cloud.squared_distances(features) > cloud.fence) & ~screen.sets_aside(features, target, residuals)
        if not group.any():
            return screen
        # A distinct group of rows that each fit well enough can still tilt the fit together: Hausman's test.
        spans, sizes, _ = np.linalg.svd(predict(features[group], screen.uncertainty), full_matrices=False)
        tilt = (residuals[group] @ spans[:, 0] / scale) ** 2 / (1 + sizes[0] ** 2)
        return replace(screen, bars_group=True) if tilt > chdtri(1, _DISAGREEMENT_CHANCE) else screen

    def sets_aside(self, features: Floats, target: Floats, residuals: Floats) -> Bools:
        if self.bars_group:
            aside = self.cloud.squared_distances(features) > self.cloud.fence
        else:
            aside = np.zeros(len(target), bool)
        sizes = np.abs(residuals / self.spread.at(target - residuals) if self.spread else residuals)
        suspects = np.flatnonzero(sizes > self.limit)
        suspects = suspects[self.cloud.squared_distances(features[suspects]) > self.cloud.remote]
        doubt = squared_lengths(features[suspects], self.uncertainty)
        aside[suspects] |= sizes[suspects] > self.limit * np.sqrt(1 + doubt)
        return aside


def _group_fence(distances: Floats, beyond: float) -> float:
    """The distance past which lies a group with nearly empty space before it, or infinity."""
    fence = fence_of_group(distances, beyond)
    in_gap = (distances > fence) & (distances < _EMPTY_RATIO * fence)
    return fence if in_gap.sum() <= 0.05 * (distances > fence).sum() else np.inf
