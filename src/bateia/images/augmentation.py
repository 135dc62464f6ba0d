"""Random changes to a batch of training images, made on the device."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

_NOISE_DEVIATION = 0.05
_COLOUR_DEVIATION = 0.1
_SIDE_PER_SHIFT = 28


class Augmentation:
    """Any of `crop`, `flip`, `noise` and `colour`. The colour axes come from `sample`, some training images."""

    def __init__(self, names: Sequence[str], sample: Tensor) -> None:
        self.names = names
        if "colour" in names:
            covariance = sample.transpose(0, 1).flatten(1).cov().reshape(sample.shape[1], -1)
            variances, axes = torch.linalg.eigh(covariance.cpu())
            self.colour_steps = (axes * variances.clamp(min=0).sqrt()).T.to(sample.device)

    def __call__(self, images: Tensor) -> Tensor:
        count, channels = images.shape[:2]
        if "crop" in self.names:
            images = shifted(images)
        if "flip" in self.names:
            images = torch.where(torch.rand(count, 1, 1, 1, device=images.device) < 0.5, images.flip(3), images)
        if "colour" in self.names:
            tint = _COLOUR_DEVIATION * torch.randn(count, channels, device=images.device) @ self.colour_steps
            images = (images + tint[:, :, None, None]).clamp(0, 1)
        if "noise" in self.names:
            images = (images + _NOISE_DEVIATION * torch.randn_like(images)).clamp(0, 1)
        return images


def shifted(images: Tensor) -> Tensor:
    """A crop of the same size from each image with its edges extended, up to a fourteenth of a side off centre."""
    count, _, height, width = images.shape
    step = max(1, round(min(height, width) / _SIDE_PER_SHIFT))
    # The sum of two draws favours small shifts, which keeps training close to the centred images met in use.
    top, left = torch.randint(2 * step + 1, (2, 2, count), device=images.device).sum(0)
    windows = functional.pad(images, (2 * step,) * 4, mode="replicate").unfold(2, height, 1).unfold(3, width, 1)
    return windows[torch.arange(count, device=images.device), :, top, left]
