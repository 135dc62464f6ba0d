"""Layers, optimisers, losses and scores, each beside a published value or another implementation."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support
from torch import nn

from bateia import InputError, entropy, images
from bateia.images import attacks, scores
from bateia.images.augmentation import Augmentation
from bateia.images.frames import Frame
from bateia.images.layers import Stack, initialise
from bateia.images.network import Normalisation
from bateia.images.notation import Design, Plan
from bateia.images.optimisers import Optimiser, rate_share


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_the_worked_example_has_24097_parameters(bateia):
    layers = "conv10k5 pool4 conv20k3 conv40k1 pool4 dense32"
    outcome = bateia("images", "describe", layers, "--input", "64x64x3", "--classes", 5)
    assert outcome.table["parameters"].to_list() == [0, 760, 0, 1820, 840, 0, 20512, 165]
    assert outcome.table["shape"].to_list()[1:6] == ["64×64×10", "16×16×10", "16×16×20", "16×16×40", "4×4×40"]
    assert "24,097" in outcome.err


def test_presets_and_activations():
    assert images.describe("softmax")["parameters"].sum() == 7850
    assert images.describe("mlp")["parameters"].to_list() == [0, 785 * 64, 65 * 32, 33 * 10]
    assert images.describe("cnn")["shape"].to_list()[1:] == ["28×28×8", "14×14×16", "7×7×32", "256", "10"]
    layers = "conv4k4s3:prelu,tanh:conv4 avgpool3s2 leaky:dense5:sigmoid dense3:linear"
    assert images.describe(layers)["operations"].to_list()[1:-1] == [
        "Conv 4×4 stride 3, PReLU",
        "Tanh, Conv 3×3 stride 1",
        "AvgPool 3×3 stride 2",
        "LeakyReLU, Linear, Sigmoid",
        "Linear",
    ]


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ("sofmax", "Did you mean 'softmax'"),
        ("dense8k3", "not a model"),
        ("dense8 conv4", "cannot follow"),
        ("pool8 pool8", "only 3×3"),
        ("dense9999999", "limit"),
    ],
)
def test_bad_layers(layers, message):
    with pytest.raises(InputError, match=message):
        images.describe(layers)


@pytest.mark.parametrize(("method", "deviation"), [("he", (2 / 784) ** 0.5), ("gaussian", 0.1)])
def test_initialisation(method, deviation):
    stack = Stack("", Plan(Design("dense100"), Frame(28, 28, 1)))
    initialise(stack, method)
    assert float(next(stack.parameters()).detach().std()) == pytest.approx(deviation, rel=0.02)


@pytest.mark.parametrize(
    ("name", "theirs", "penalty"),
    [
        ("sgd", torch.optim.SGD, "l2"),
        ("momentum", partial(torch.optim.SGD, momentum=0.9), "l2"),
        ("adagrad", torch.optim.Adagrad, "l2"),
        ("adadelta", torch.optim.Adadelta, "l2"),
        ("rmsprop", torch.optim.RMSprop, "l2"),
        ("adam", partial(torch.optim.Adam, betas=(0.9, 0.99)), "l2"),
        ("adam", partial(torch.optim.AdamW, betas=(0.9, 0.99)), "decay"),
    ],
)
def test_optimisers_step_as_pytorchs_classes_do(name, theirs, penalty):
    one, inputs = nn.Linear(4, 3), torch.randn(8, 4)
    other = copy.deepcopy(one)
    ours = Optimiser(name, list(one.parameters()), **{penalty: 0.3})
    twin = theirs([{"params": [other.weight], "weight_decay": 0.3}, {"params": [other.bias], "weight_decay": 0}], 0.05)
    for _ in range(5):
        for layer in (one, other):
            layer(inputs).square().mean().backward()
        ours.step(0.05)
        twin.step()
        twin.zero_grad()
    torch.testing.assert_close(one.state_dict(), other.state_dict())


def test_folding_batch_norm_changes_neither_the_answers_nor_the_network(trained):
    body, batch = trained.classifier.network.body, torch.randn(5, 1, 20, 20)
    twin = body.streamlined()
    torch.testing.assert_close(twin(batch), body(batch), atol=1e-4, rtol=1e-4)
    assert [sum(isinstance(module, nn.BatchNorm2d) for module in one.modules()) for one in (body, twin)] == [3, 0]


def test_exponential_decay():
    assert [rate_share("exponential", done) for done in (0, 0.5, 1)] == pytest.approx([1, 0.1, 0.01])


def test_normalisations():
    sample = torch.rand(4000, 3, 2, 2) + 0.3 * torch.rand(4000, 1, 1, 1)
    results = {}
    for kind in ("mean", "zscore", "whiten"):
        normalisation = Normalisation(kind, Frame(2, 2, 3))
        normalisation.fit(sample)
        results[kind] = normalisation(sample)
    torch.testing.assert_close(results["mean"], sample - sample.mean(0))
    np.testing.assert_allclose(results["zscore"].std((0, 2, 3)), 1, atol=1e-3)
    np.testing.assert_allclose(results["whiten"].flatten(1).T.cov(), 0.9 * np.eye(12), atol=0.02)


def test_crops_are_shifts_and_flips_are_mirrors():
    batch = torch.zeros(400, 1, 28, 28)
    batch[:, 0, 10, 5] = 1
    spots = Augmentation(["crop"], batch)(batch).nonzero()[:, 2:]
    assert len(spots) == 400
    assert (spots[:, 0].unique().tolist(), spots[:, 1].unique().tolist()) == ([8, 9, 10, 11, 12], [3, 4, 5, 6, 7])
    assert Augmentation(["flip"], batch)(batch).nonzero()[:, 3].unique().tolist() == [5, 22]


def test_colour_moves_along_the_principal_axis_and_noise_has_its_deviation():
    axis = torch.tensor([1.0, 0.5, 0])
    sample, grey = torch.rand(50, 1, 4, 4) * axis[:, None, None], torch.full((2000, 3, 2, 2), 0.5)
    tints = (Augmentation(["colour"], sample)(grey) - grey)[:, :, 0, 0]
    np.testing.assert_allclose(tints.std(0), 0.1 * axis / 12**0.5, atol=2e-3)
    assert float(Augmentation(["noise"], sample)(grey).std()) == pytest.approx(0.05, rel=0.03)


def test_class_weights():
    assert images.Recipe(class_weights="balanced").weights_of("ab", [30, 10]) == pytest.approx([2 / 3, 2])
    assert images.Recipe(class_weights="b=3").weights_of(["a", "b"], [30, 10]) == pytest.approx([2 / 3, 2])
    with pytest.raises(InputError, match="cannot be 'c'"):
        images.Recipe(class_weights="c=3").weights_of(["a", "b"], [30, 10])


@pytest.mark.parametrize("bandwidth", [0.1, 1.0, 7.0])
def test_losses_agree_with_the_entropy_module(bandwidth):
    prediction, target = torch.randn(2, 300, dtype=torch.float64)
    expected = entropy.renyi_entropy((target - prediction).numpy(), bandwidth)
    assert float(images.MEELoss(bandwidth)(prediction, target)) == pytest.approx(expected, abs=1e-4)
    expected = entropy.correntropy(prediction.numpy(), target.numpy(), bandwidth)
    assert float(images.CorrentropyLoss(bandwidth)(prediction, target)) == pytest.approx(-expected)


@pytest.mark.parametrize("loss", [images.MEELoss(), images.CorrentropyLoss()])
def test_losses_have_true_gradients_and_do_not_broadcast(loss):
    assert torch.autograd.gradcheck(loss, tuple(torch.randn(2, 6, 3, dtype=torch.float64, requires_grad=True)))
    assert torch.autograd.gradgradcheck(loss, tuple(torch.randn(2, 4, 2, dtype=torch.float64, requires_grad=True)))
    with pytest.raises(InputError, match="same shape"):
        loss(torch.zeros(5, 1), torch.zeros(5))


@pytest.mark.parametrize("shape", [(1, 1), (700, 1), (300, 5)])
def test_the_entropy_loss_in_blocks_equals_that_of_all_pairs_at_once(shape):
    def naive(prediction, target):
        errors = target - prediction
        kernel = torch.distributions.Normal(0, torch.tensor(0.7 * 2**0.5, dtype=torch.float64))
        return -kernel.log_prob(errors[:, None] - errors).sum(2).exp().mean().log()

    prediction, target = torch.randn(2, *shape, dtype=torch.float64)
    target[0] = 1e6
    ours, theirs = (torch.func.grad_and_value(loss)(prediction, target) for loss in (images.MEELoss(0.7), naive))
    torch.testing.assert_close(ours, theirs)
    images.MEELoss(0.7)(prediction.requires_grad_(), target).backward()
    torch.testing.assert_close(prediction.grad, theirs[0])


def test_scores_agree_with_scikit_learn_and_scipy():
    truth, predicted = np.random.default_rng(0).integers(3, size=(2, 90))
    table = scores.class_scores(list("abc"), np.ones(3, int), scores.confusion(truth, predicted, 3))
    expected = precision_recall_fscore_support(truth, predicted)
    np.testing.assert_allclose(table.select("precision", "recall", "f1", "test_images").to_numpy().T, expected)
    interval = binomtest(int(((truth == 0) & (predicted == 0)).sum()), int((truth == 0).sum())).proportion_ci(
        0.95, "wilson"
    )
    assert table.select("recall_low", "recall_high").row(0) == pytest.approx(tuple(interval))


def test_calibration():
    bins = scores.calibration(np.array([0.55, 0.55, 0.92, 1.0]), np.array([True, False, True, False]))
    assert scores.calibration_error(bins) == pytest.approx((0.05 + 0.46) / 2)
    logits = 2 * torch.randn(5000, 4)
    labels = torch.multinomial(logits.softmax(1), 1)[:, 0]
    assert scores.best_temperature(3 * logits, labels) == pytest.approx(3, rel=0.06)


def test_attacks_follow_the_cross_entropy_and_stay_in_bounds():
    network, batch = nn.Sequential(nn.Flatten(), nn.Linear(16, 3)), torch.rand(20, 1, 4, 4, requires_grad=True)
    labels = torch.randint(3, (20,))
    (gradient,) = torch.autograd.grad(nn.functional.cross_entropy(network(batch), labels), batch)
    batch = batch.detach()
    (changed,) = attacks.fgsm(network, batch, labels, [0.1])
    torch.testing.assert_close(changed, (batch + 0.1 * gradient.sign()).clamp(0, 1))
    changed = attacks.pgd(network, batch, labels, 0.1, 5)
    assert float((changed - batch).abs().max()) == pytest.approx(0.1, abs=1e-6)
    assert 0 <= changed.min() < changed.max() <= 1
