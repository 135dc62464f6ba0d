"""The PyTorch modules of a described network."""

import copy
import math
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from bateia.images.frames import Frame
from bateia.images.network import Body
from bateia.images.notation import Layer, Plan, Step

_GAUSSIAN_DEVIATION = 0.1


class Stack(Body):
    """Layers one after another."""

    def __init__(self, title: str, plan: Plan) -> None:
        super().__init__()
        self.title, self.plan, self.width = title, plan, plan.width
        self.batch_size = max(1, min(256, (1 << 20) // plan.largest))
        # Without convolutions a step is so short that small batches would leave most of the time to Python.
        self.attack_size = max(1, self.batch_size // 2) if "conv1" in plan.blocks else 2 * self.batch_size
        self.blocks = nn.ModuleDict()
        for name, steps in plan.blocks.items():
            dropout = plan.design.dropout if self.blocks else 0
            self.blocks[name] = nn.Sequential(*(module for step in steps for module in _modules(step, dropout)))

    def forward(self, images: Tensor) -> Tensor:
        for block in self.blocks.values():
            images = block(images)
        return _flat(images)

    def layers(self) -> dict[str, nn.Module]:
        return dict(self.blocks.items())

    def described(self, frame: Frame) -> list[Layer]:
        return self.plan.layers()

    def streamlined(self) -> Body:
        """Batch norm is folded into the layer before it, and no map is copied for ReLU."""
        # Hooks, as of pruning, would be left out or would undo the folding.
        if any(module._forward_hooks or module._forward_pre_hooks for module in self.modules()):
            return self
        twin = copy.deepcopy(self, {id(weights): weights for weights in self.parameters()}).eval()  # They are shared.
        for block in twin.blocks.values():
            assert isinstance(block, nn.Sequential)
            for place, (one, other) in enumerate(pairwise(list(block))):
                if type(one) is nn.Conv2d and type(other) is nn.BatchNorm2d:
                    block[place], block[place + 1] = fuse_conv_bn_eval(one, other), nn.Identity()
                    if isinstance(activation := block[place + 2], nn.ReLU):
                        activation.inplace = True
        return twin

    def record(self) -> dict[str, Any]:
        return {"design": asdict(self.plan.design)}


def initialise(network: nn.Module, method: str) -> None:
    """He's normal weights have variance 2 / inputs; Gaussian ones have deviation 0.1. Biases start at zero."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            inputs = layer.weight[0].numel()
            nn.init.normal_(layer.weight, std=math.sqrt(2 / inputs) if method == "he" else _GAUSSIAN_DEVIATION)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def _modules(step: Step, dropout: float) -> list[nn.Module]:
    """Saved weights are named by their place in a block, so these lists are part of the model's format."""
    match step.operation:
        case "Conv":
            return [nn.Conv2d(step.given[2], step.shape[2], step.window, step.stride, step.window // 2, bias=step.bias)]
        case "Linear":
            return [_Flatten(), nn.Dropout(dropout), nn.Linear(math.prod(step.given), step.shape[0])]
        case "BatchNorm":
            return [(nn.BatchNorm2d if len(step.shape) == 3 else nn.BatchNorm1d)(step.shape[-1])]
        case "MaxPool" | "AvgPool":
            return [getattr(nn, f"{step.operation}2d")(step.window, step.stride)]
        case activation:
            return [getattr(nn, activation)()]


def _flat(values: Tensor) -> Tensor:
    """Channels last, as they lie in memory, so that nothing is copied."""
    return torch.movedim(values, 1, -1).flatten(1)


class _Flatten(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return _flat(values)
