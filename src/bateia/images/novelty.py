"""How far an image lies from the training images, in the space of a network's features."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

MOST_EXAMPLES = 2000
FLAGGED_SHARE = 0.01
_ENOUGH_HELD_OUT = 50


@dataclass(frozen=True)
class Familiarity:
    """Cosine distance to the nearest of some training images (Sun et al., 2022), and the most that is usual."""

    centre: Tensor
    examples: Tensor
    limit: float

    @classmethod
    def of(cls, training: Tensor, held_out: Tensor) -> "Familiarity":
        """The limit flags 1% of held-out images. If those are few, training images stand in, each without itself."""
        centre = training.mean(0)
        examples = functional.normalize(training - centre)
        distances = cls(centre, examples.half(), 0).distances(held_out)
        if len(held_out) < _ENOUGH_HELD_OUT:
            distances = torch.cat([distances, 1 - (examples @ examples.T).fill_diagonal_(-1).amax(1)])
        # The allowance covers the rounding of the examples to half precision.
        limit = float(distances.quantile(1 - FLAGGED_SHARE, interpolation="higher")) + 1e-3
        return cls(centre, examples.half(), limit)

    @cached_property
    def _directions(self) -> Tensor:
        return self.examples.float().T

    def distances(self, features: Tensor) -> Tensor:
        nearest = (functional.normalize(features - self.centre) @ self._directions).amax(1)
        return (1 - nearest).clamp(min=0)
