"""What a regression minimises, as a function of its residuals. Weights sum to 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats
from bateia.entropy.boxes import Boxes, Nodes, differentiated


class Scores(NamedTuple):
    loss: float
    pull: Floats
    """ψ: the derivative of the loss by each residual, per unit of its weight."""
    curvature: float
    """The mean of ψ′, as nearly as it can be had without a pass over the rows."""
    stiffness: Callable[[], Floats]
    """Computes ψ′, leaving out each row's kernel with itself, which no change of slopes can move."""


@dataclass(frozen=True)
class Entropy:
    """Rényi's entropy of an order α above 1: log(mean(f^(α-1))) / (1 - α).

    Here f is each residual's mean kernel with all residuals, at the width `bandwidth` × √2.
    """

    bandwidth: float
    order: float = 2

    def __call__(self, residuals: Floats, weights: Floats) -> Scores:
        width = self.bandwidth * math.sqrt(2)
        boxes = Boxes.of(residuals, width)
        moments = boxes.moments(weights)
        density = boxes.polynomials(moments)
        # Every function here is smooth within a box, so it is worked out at a few nodes and not at each row.
        nodes = Nodes(boxes)
        # Rows without weight may lie where there is no density.
        heights = np.maximum(nodes.values(density), 1e-6 / len(weights))
        powers = heights ** (self.order - 2)
        shares = nodes.weights(moments) * powers
        potential = float(np.vdot(shares, heights))
        # A residual moves both its own density and that of its neighbours.
        own = nodes.series(nodes.values(differentiated(density)) * powers)
        others = differentiated(boxes.polynomials(nodes.moments(shares)))
        pull = (own + others) / (-potential * width)
        bend = differentiated(pull) / width
        self_bend = -2 / (potential * width**2)
        return Scores(
            loss=math.log(width * math.sqrt(2 * math.pi)) + math.log(potential) / (1 - self.order),
            pull=boxes.values(pull),
            curvature=float(np.vdot(moments, bend) + self_bend * shares.sum() / len(weights)),
            stiffness=lambda: boxes.values(bend) + weights * boxes.values(self_bend * nodes.series(powers)),
        )


@dataclass(frozen=True)
class Correntropy:
    """One less the mean of exp(-e² / 2σ²), where σ is `bandwidth`."""

    bandwidth: float
    order: None = None

    def __call__(self, residuals: Floats, weights: Floats) -> Scores:
        scaled = np.clip(residuals / self.bandwidth, -30, 30)
        closeness = np.exp(-0.5 * scaled * scaled)
        stiffness = (1 - scaled * scaled) * closeness / self.bandwidth**2
        return Scores(
            loss=1 - float(weights @ closeness),
            pull=scaled * closeness / self.bandwidth,
            curvature=float(weights @ stiffness),
            stiffness=lambda: stiffness,
        )


Criterion = Entropy | Correntropy
