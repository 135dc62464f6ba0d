"""What a user would write in plain PyTorch for each verb of `bateia images`, as functions and as a script.

It is a careful user's: channels last, no gradients where none is needed, and two processes that decode.
"""

import math
import re
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader

BATCH = 256
STRENGTHS = (0.01, 0.03, 0.1, 0.2)
LOSSES = {
    "MEELoss": lambda p, t: -(torch.exp(((t - p) - (t - p).T).square() / -4).mean() / math.sqrt(4 * math.pi)).log(),
    "CorrentropyLoss": lambda p, t: -torch.exp((t - p).square() / -2).mean() / math.sqrt(2 * math.pi),
}


class Files:
    def __init__(self, paths, side, mode):
        self.paths, self.side, self.mode = paths, side, mode

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, number):
        image, size = Image.open(self.paths[number]).convert(self.mode), (self.side, self.side)
        return np.asarray(image if image.size == size else ImageOps.fit(image, size)).reshape(*size, -1)


class Normalise(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(1, 1, 1))
        self.register_buffer("scale", torch.ones(1, 1, 1))

    def forward(self, images):
        return (images - self.mean) * self.scale


class Flatten(nn.Module):
    def forward(self, maps):
        return maps.movedim(1, -1).flatten(1)


def stacked(arrays):
    return torch.from_numpy(np.stack(arrays))


def read(folder, side=28, mode="L"):
    paths = sorted(map(str, Path(folder).rglob("*.*")))
    workers = {"num_workers": 2, "multiprocessing_context": "fork"} if len(paths) > 100 else {}
    loader = DataLoader(Files(paths, side, mode), 16 if side > 28 else BATCH, collate_fn=stacked, **workers)
    return torch.cat(list(loader)), paths


def build(layers, shape, batch_norm):
    """Without weights. Only padded convolutions, pooling and dense layers, all with ReLU, and ten classes."""
    side, _, channels = shape
    steps = []
    with torch.device("meta"):
        for kind, size, kernel, stride in re.findall(r"(conv|pool|dense)(\d+)k?(\d*)s?(\d*)", layers):
            size, kernel, stride = int(size), int(kernel or 3), int(stride or 1)
            if kind == "pool":
                steps, side = [*steps, nn.MaxPool2d(size)], side // size
                continue
            if kind == "conv":
                steps.append(nn.Conv2d(channels, size, kernel, stride, kernel // 2, bias=not batch_norm))
            else:
                steps += [Flatten(), nn.Linear(side * side * channels, size)]
            side, channels = -(-side // stride) if kind == "conv" else 1, size
            steps += [(nn.BatchNorm2d if kind == "conv" else nn.BatchNorm1d)(size)] * batch_norm + [nn.ReLU()]
        return nn.Sequential(Normalise(), *steps, nn.Linear(channels, 10))


def load(file):
    design, weights = torch.load(file)
    network = build(**design)
    network.load_state_dict(dict(zip(network.state_dict(), weights, strict=True)), assign=True)
    return network.to(memory_format=torch.channels_last).eval().requires_grad_(False)


def describe(layers, shape):
    """Each step's parameters, and its shape from a blank image, as torchinfo finds them."""
    height, width, channels = map(int, shape.split("x"))
    values, rows = torch.zeros(1, channels, height, width), []
    for step in build(layers, (height, width, channels), True).to_empty(device="cpu").eval().requires_grad_(False):
        for tensor in step.state_dict().values():
            tensor.zero_()
        values = step(values)
        rows.append((sum(parameter.numel() for parameter in step.parameters()), values.numel()))
    return rows


def batches(pixels, size=BATCH):
    return (batch.permute(0, 3, 1, 2) / 255 for batch in torch.as_tensor(pixels).split(size))


def predict(network, pixels):
    return torch.cat([network(batch) for batch in batches(pixels)]).softmax(1).max(1)


def embed(network, pixels, components, parts=None):
    """The principal components, and the share of their variance that product quantisation keeps."""
    from sklearn.decomposition import PCA

    scores = PCA(components).fit_transform(torch.cat([network[:-1](batch) for batch in batches(pixels)]).numpy())
    if not parts:
        return scores, None
    from sklearn.cluster import KMeans

    lost = sum(KMeans(256, max_iter=25, random_state=0).fit(part).inertia_ for part in np.split(scores, parts, 1))
    return scores, 1 - lost / np.square(scores).sum()


def backbone(folder, pixels):
    from transformers import AutoModel

    model = AutoModel.from_pretrained(folder).requires_grad_(False)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    tokens = torch.cat([model((batch - mean) / deviation).last_hidden_state for batch in batches(pixels, 16)])
    return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)


def stress(network, pixels, labels):
    """Accuracy when clean, negative, noisy, under FGSM and under PGD. It makes no fooling images."""

    def uphill(batch, truth):
        batch = batch.detach().requires_grad_()
        return torch.autograd.grad(functional.cross_entropy(network(batch), truth), batch)[0].sign()

    def changed(batch, truth):
        yield from (batch, 1 - batch)
        yield from (batch + level * torch.randn_like(batch) for level in (0.05, 0.1, 0.2, 0.4))
        sign = uphill(batch, truth)
        yield from (batch + strength * sign for strength in STRENGTHS)
        for strength in STRENGTHS:
            low, high = (batch - strength).clamp(min=0), (batch + strength).clamp(max=1)
            moved = (batch + strength * (2 * torch.rand_like(batch) - 1)).clamp(low, high)
            for _ in range(10):
                moved = (moved + strength / 4 * uphill(moved, truth)).clamp(low, high)
            yield moved

    hits = [
        [int((network(one.clamp(0, 1)).argmax(1) == truth).sum()) for one in changed(batch, truth)]
        for batch, truth in zip(batches(pixels), torch.as_tensor(labels).split(BATCH), strict=True)
    ]
    return np.sum(hits, 0) / len(labels)


def main(verb, model, data):
    if verb == "describe":
        return describe(model, data)
    if verb == "backbone":
        return backbone(model, read(data, 140, "RGB")[0])
    network, (pixels, paths) = load(model), read(data)
    if verb == "predict":
        return np.column_stack(predict(network, pixels))
    if verb == "embed":
        return embed(network, pixels, 32)[0]
    return stress(network, pixels, [int(Path(path).parent.name) for path in paths])


if __name__ == "__main__":
    np.savetxt(sys.stdout, main(*sys.argv[1:]), "%.10g", ",")
