import io
import json
import zipfile

import pytest

from bateia import images


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Small networks gain nothing from more, and results then repeat exactly in other processes."""
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """The demo's drawings as folders: 60 of each shape in `train`, 15 in `test`, and its planted faults."""
    from bateia.demo.shapes import sample

    folder = tmp_path_factory.mktemp("data") / "shapes"
    zipfile.ZipFile(io.BytesIO(sample(0, per_class=60))).extractall(folder)
    return folder


@pytest.fixture(scope="session")
def trained(shapes):
    return images.train(shapes, epochs=12)


@pytest.fixture(scope="session")
def model(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    images.save(trained.classifier, folder)
    return folder


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """A function that saves a tiny backbone of some family, with random weights, and returns its folder."""
    import torch
    from transformers import AutoConfig, AutoModel

    def backbone(family="dinov2", **changes):
        settings = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "patch_size": 8}
        settings |= {"image_size": 32}
        if family in ("resnet", "convnext", "convnextv2"):
            settings = {"hidden_sizes": [8, 8, 16], "depths": [1, 1, 1]}
            settings |= {"embedding_size": 8} if family == "resnet" else {"num_stages": 3}
        folder = tmp_path_factory.mktemp(family)
        torch.manual_seed(0)
        AutoModel.from_config(AutoConfig.for_model(family, **settings | changes)).save_pretrained(folder)
        (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.4] * 3, "image_std": [0.2] * 3}))
        return folder

    return backbone
