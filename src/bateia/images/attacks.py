"""Images changed along the gradient of a network's own scores."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn


def fgsm(network: nn.Module, images: Tensor, labels: Tensor, strengths: Iterable[float]) -> Iterator[Tensor]:
    """The fast gradient sign method (Goodfellow, Shlens and Szegedy, 2015): one step per pixel, at each strength."""
    signs = _towards_error(network, images, labels)
    return (images.add(signs, alpha=strength).clamp_(0, 1) for strength in strengths)


def pgd(
    network: nn.Module,
    images: Tensor,
    labels: Tensor,
    strength: float,
    steps: int,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Projected gradient descent (Madry et al., 2018) from a random start, within `strength` of each pixel."""
    low, high = (images - strength).clamp(min=0), (images + strength).clamp(max=1)
    start = torch.rand(images.shape, generator=generator).to(images.device)
    changed = (images + strength * (2 * start - 1)).clamp(low, high)
    for _ in range(steps):
        changed.add_(_towards_error(network, changed, labels), alpha=2.5 * strength / steps).clamp_(low, high)
    return changed


def fooling(network: nn.Module, noise: Tensor, labels: Tensor, steps: int, step_size: float) -> Tensor:
    """Noise moved until the network takes it for `labels` (Nguyen, Yosinski and Clune, 2015)."""
    for _ in range(steps):
        noise = (noise - step_size * _towards_error(network, noise, labels)).clamp(0, 1)
    return noise


def _towards_error(network: nn.Module, images: Tensor, labels: Tensor) -> Tensor:
    """The sign of the cross-entropy's gradient.

    It is taken from the log-odds against the label, which has the same sign but does not round to zero when the
    network is sure. That would make the network look robust.
    """
    with torch.enable_grad():
        images = images.detach().requires_grad_()
        scores = network(images).float()
        own = labels[:, None]
        odds = scores.scatter(1, own, -torch.inf).logsumexp(1).sum() - scores.gather(1, own).sum()
        return torch.autograd.grad(odds, images)[0].sign_()
