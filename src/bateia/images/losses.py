"""Information-theoretic losses for PyTorch, with the definitions of `bateia.entropy`.

The first axis runs over samples. Any further axes make up one vector of errors, under a product of Gaussian kernels.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from bateia.core.errors import InputError

# A block of pairs stays in a processor's cache. A GPU gains from fewer, larger steps.
_BLOCK_VALUES = 1 << 17
_GPU_BLOCK_VALUES = 1 << 24
# Smaller kernels count for nothing beside the 1 of a sample with itself, and would underflow slowly.
_LEAST_EXPONENT = -60


class _KernelLoss(nn.Module):
    def __init__(self, bandwidth: float = 1.0) -> None:
        super().__init__()
        if not 0 < bandwidth < math.inf:
            raise InputError(f"The bandwidth cannot be {bandwidth}. Give a positive number.")
        self.bandwidth = bandwidth

    def extra_repr(self) -> str:
        return f"bandwidth={self.bandwidth}"


class MEELoss(_KernelLoss):
    """Minimum error entropy: Rényi's quadratic entropy of the errors, as in `bateia.entropy.renyi_entropy`.

    Time is quadratic in the batch, and memory linear. Entropy is blind to a constant error, so after training, add
    the mean or median error to the model's bias.

    >>> round(float(MEELoss(1.0)(torch.zeros(2), torch.tensor([0.0, 2.0]))), 4)
    1.6454
    """

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        errors = _errors(prediction, target)
        width = self.bandwidth * math.sqrt(2)
        total: Tensor = _PairSum.apply(errors / width)[0]  # type: ignore[no-untyped-call]
        return 2 * math.log(len(errors)) + _log_volume(errors, width) - total.log()


class CorrentropyLoss(_KernelLoss):
    """Minus the correntropy of `bateia.entropy.correntropy`. Errors far beyond the bandwidth have no pull.

    >>> round(float(CorrentropyLoss(1.0)(torch.tensor([1.0, 2.0]), torch.tensor([1.0, 900.0]))), 4)
    -0.1995
    """

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        errors = _errors(prediction, target)
        exponents = errors.square().sum(1) * (-0.5 / self.bandwidth**2) - _log_volume(errors, self.bandwidth)
        return -exponents.exp().mean()


class _PairSum(torch.autograd.Function):
    """`_pair_sum`, whose gradient comes with it, so that autograd keeps no pair."""

    generate_vmap_rule = True

    @staticmethod
    def forward(points: Tensor) -> tuple[Tensor, Tensor]:
        return _pair_sum(points)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor], output: tuple[Tensor, Tensor]) -> None:
        context.mark_non_differentiable(output[1])
        context.save_for_backward(inputs[0], output[1])

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> Tensor:
        points, gradient = context.saved_tensors
        # A second derivative needs the gradient's own graph.
        return outer[0] * (_pair_sum(points)[1] if torch.is_grad_enabled() else gradient)


def _pair_sum(points: Tensor) -> tuple[Tensor, Tensor]:
    """The sum of exp(-distance² / 2) over all ordered pairs of rows, and its gradient."""
    columns = points.T.contiguous()
    rows = max(1, (_BLOCK_VALUES if points.is_cpu else _GPU_BLOCK_VALUES) // points.numel())
    sums, gradient = [], torch.zeros_like(columns)
    for start in range(0, len(points), rows):
        # A block meets itself and the later rows. The pairs with later rows count in both directions.
        end = start + rows
        gaps = columns[:, start:end, None] - columns[:, None, start:]
        squares = gaps.square().sum(0) if len(gaps) > 1 else gaps[0].square()
        kernels = (-0.5 * squares).clamp_min_(_LEAST_EXPONENT).exp_()
        pulls = gaps * kernels
        sums.append(kernels.sum() + kernels[:, rows:].sum())
        gradient[:, start:end] -= pulls.sum(2)
        gradient[:, end:] += pulls[:, :, rows:].sum(1)
    return torch.stack(sums).sum(), 2 * gradient.T


def _errors(prediction: Tensor, target: Tensor) -> Tensor:
    if prediction.shape != target.shape or not prediction.ndim or not prediction.numel():
        raise InputError(
            f"Predictions of shape {tuple(prediction.shape)} and targets of shape {tuple(target.shape)} "
            "must have the same shape, with at least one sample."
        )
    errors = (target - prediction).reshape(len(target), -1)
    return errors.to(torch.promote_types(errors.dtype, torch.float32))


def _log_volume(errors: Tensor, width: float) -> float:
    """The logarithm of what divides a Gaussian kernel to make it a density."""
    return errors.shape[1] * math.log(width * math.sqrt(2 * math.pi))
