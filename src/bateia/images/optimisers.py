"""PyTorch's update rules, and the schedules of their learning rate.

The rules are called as functions. Their classes import PyTorch's compiler, which takes two seconds, and keep their
state in a form that needs pickle.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adadelta import adadelta
from torch.optim.adagrad import adagrad
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop
from torch.optim.sgd import sgd

_MOMENTS = {"sgd": 0, "momentum": 1, "adagrad": 1, "adadelta": 2, "rmsprop": 1, "adam": 2}
_WARM_UP = 0.2
_FINAL_SHARE = 0.01


def rate_share(schedule: str, progress: float) -> float:
    """The share of the full learning rate when `progress`, from 0 to 1, of the steps are done.

    >>> [round(rate_share("one-cycle", done), 2) for done in (0, 0.2, 0.6, 1)]
    [0.04, 1.0, 0.5, 0.0]
    """
    if schedule == "exponential":
        return math.pow(_FINAL_SHARE, progress)
    if schedule == "one-cycle":
        return min(0.04 + 0.96 * progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
    return 1.0


class Optimiser:
    """`l2` adds l2/2 · Σw² to the loss; `decay` shrinks weights by rate · decay a step. Both spare biases and norms."""

    def __init__(self, name: str, parameters: Sequence[Tensor], l2: float = 0, decay: float = 0) -> None:
        self.name, self.parameters, self.l2, self.decay = name, list(parameters), l2, decay
        self._moments = [[torch.zeros_like(parameter) for parameter in parameters] for _ in range(_MOMENTS[name])]
        self._fused = name == "adam" and parameters[0].device.type != "mps"
        self._steps = [torch.zeros((), device=p.device if self._fused else "cpu") for p in parameters]

    def state(self) -> dict[str, Tensor]:
        """The live tensors, so copying into them restores a state."""
        groups = enumerate([self._steps, *self._moments])
        return {f"{group}.{place}": tensor for group, tensors in groups for place, tensor in enumerate(tensors)}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        gradients: list[Any] = [parameter.grad for parameter in self.parameters]
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = None
            if parameter.ndim > 1 and self.l2:
                gradient.add_(parameter, alpha=self.l2)
            if parameter.ndim > 1 and self.decay:
                parameter.mul_(1 - rate * self.decay)
        given, moments = (self.parameters, gradients), self._moments
        common: dict[str, Any] = {"lr": rate, "weight_decay": 0.0, "maximize": False}
        steps = self._steps
        match self.name:
            case "sgd":
                sgd(*given, [None] * len(steps), momentum=0, dampening=0, nesterov=False, **common)
            case "momentum":
                sgd(*given, [*moments[0]], momentum=0.9, dampening=0, nesterov=False, **common)
            case "adagrad":
                adagrad(*given, moments[0], steps, lr_decay=0, eps=1e-10, **common)
            case "adadelta":
                adadelta(*given, moments[0], moments[1], steps, rho=0.9, eps=1e-6, **common)
            case "rmsprop":
                rmsprop(*given, moments[0], [], [], steps, alpha=0.99, eps=1e-8, momentum=0, centered=False, **common)
            case "adam":
                adam(
                    *given,
                    moments[0],
                    moments[1],
                    [],
                    steps,
                    fused=self._fused,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.99,
                    eps=1e-8,
                    **common,
                )
