"""Information-theoretic losses for PyTorch, with the definitions of `bateia.entropy`.

The first axis runs over samples. Any further axes make up one vector of errors, under a product of Gaussian kernels.
"""

import math

import torch
from torch import Tensor, nn

from bateia.core.errors import InputError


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

    Time and memory are quadratic in the batch. Entropy is blind to a constant error, so after training, add the mean
    or median error to the model's bias.

    >>> round(float(MEELoss(1.0)(torch.zeros(2), torch.tensor([0.0, 2.0]))), 4)
    1.6454
    """

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        errors = _errors(prediction, target)
        kernels = _log_kernel(errors[:, None] - errors[None], self.bandwidth * math.sqrt(2))
        return 2 * math.log(len(errors)) - kernels.logsumexp((0, 1))


class CorrentropyLoss(_KernelLoss):
    """Minus the correntropy of `bateia.entropy.correntropy`. Errors far beyond the bandwidth have no pull.

    >>> round(float(CorrentropyLoss(1.0)(torch.tensor([1.0, 2.0]), torch.tensor([1.0, 900.0]))), 4)
    -0.1995
    """

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        return -_log_kernel(_errors(prediction, target), self.bandwidth).exp().mean()


def _errors(prediction: Tensor, target: Tensor) -> Tensor:
    if prediction.shape != target.shape or not prediction.ndim or not prediction.numel():
        raise InputError(
            f"Predictions of shape {tuple(prediction.shape)} and targets of shape {tuple(target.shape)} "
            "must have the same shape, with at least one sample."
        )
    errors = (target - prediction).reshape(len(target), -1)
    return errors.to(torch.promote_types(errors.dtype, torch.float32))


def _log_kernel(differences: Tensor, width: float) -> Tensor:
    scale = differences.shape[-1] * math.log(width * math.sqrt(2 * math.pi))
    return -0.5 * (differences / width).square().sum(-1) - scale
