import numpy as np
import pytest
from scipy.stats import norm
from sklearn.neighbors import KernelDensity

from bateia import InputError, entropy
from bateia.entropy.criteria import Correntropy, Entropy
from tests.entropy import naive

SAMPLES = {
    "gaussian": lambda rng: rng.normal(size=400),
    "cauchy": lambda rng: rng.standard_cauchy(400),
    "far outliers": lambda rng: np.append(rng.normal(size=400), [1e9, 1e9 + 0.3, -3e17, 1e80]),
    "far from zero": lambda rng: 1e12 + rng.exponential(size=400),
    "ties": lambda rng: rng.integers(-2, 3, 400).astype(float),
    "one value": lambda rng: np.array([-0.0]),
}


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("bandwidth", [1e-3, 0.177, 0.354, 0.499, 30])
def test_measures_match_the_double_sum(kind, bandwidth):
    rng = np.random.default_rng(0)
    sample = SAMPLES[kind](rng)
    weights = rng.exponential(size=len(sample))
    points = np.append(sample, rng.choice(sample, 300) + bandwidth * rng.normal(0, 4, 300))
    logs = naive.log_density(sample, points, bandwidth, weights)

    density = entropy.parzen_density(sample, points, bandwidth, sample_weight=weights)
    assert np.abs(density - np.exp(logs)).max() < 1e-5 * np.exp(logs.max())
    fitted = entropy.ParzenDensity(bandwidth).fit(sample[:, None], sample_weight=weights)
    assert fitted.score_samples(points[:, None]) == pytest.approx(logs, abs=1e-3)
    assert entropy.renyi_entropy(sample, bandwidth) == pytest.approx(naive.entropy(sample, bandwidth), abs=1e-5)
    potential = np.exp(-naive.entropy(sample, bandwidth, weights=weights))
    assert entropy.information_potential(sample, bandwidth, sample_weight=weights) == pytest.approx(potential, rel=1e-5)


def test_more_boxes_than_the_first_table_holds():
    sample = np.arange(40_000.0)
    assert entropy.information_potential(sample, 0.01) == pytest.approx(norm.pdf(0, scale=0.01 * 2**0.5) / 40_000)


@pytest.mark.parametrize("shift", [0, 0.3, 2, 5, 7, 9, 12, 40, 1e3, 1e9])
@pytest.mark.parametrize("bandwidth", [0.05, 0.35, 1])
def test_divergence_matches_the_double_sum_at_any_distance(shift, bandwidth):
    rng = np.random.default_rng(1)
    first, second = rng.uniform(-1, 1, 900), shift + rng.normal(size=300)
    expected = naive.divergence(first, second, bandwidth)
    assert entropy.cauchy_schwarz_divergence(first, second, bandwidth) == pytest.approx(expected, rel=1e-5)


def test_a_sample_does_not_diverge_from_itself():
    sample = np.random.default_rng(0).normal(size=100)
    assert entropy.cauchy_schwarz_divergence(sample, sample[::-1]) == pytest.approx(0, abs=1e-12)


def test_correntropy_is_the_mean_kernel_of_the_differences():
    first, second = np.random.default_rng(0).standard_cauchy((2, 50))
    assert entropy.correntropy(first, second, 0.7) == pytest.approx(norm.pdf(first - second, scale=0.7).mean())


def test_the_automatic_width_nears_the_best_for_known_densities():
    rng = np.random.default_rng(0)
    gaussian = rng.normal(size=100_000)
    assert entropy.parzen_bandwidth(gaussian) == pytest.approx(1.059 * 100_000**-0.2, rel=0.03)
    assert entropy.parzen_bandwidth(np.append(gaussian, 1e200)) == pytest.approx(1.059 * 100_000**-0.2, rel=0.03)
    # Two separate humps are each half a sample. Silverman's rule would give 0.54.
    humps = gaussian + rng.choice([-5, 5], 100_000)
    assert entropy.parzen_bandwidth(humps) == pytest.approx(1.059 * 50_000**-0.2, rel=0.15)


def test_several_columns_match_scikit_learn():
    sample, points = np.random.default_rng(0).normal(size=(2, 100, 3))
    expected = KernelDensity(bandwidth=0.8).fit(sample).score_samples(points)
    assert entropy.ParzenDensity(0.8).fit(sample).score_samples(points) == pytest.approx(expected)


def test_draws_have_the_variance_of_the_density():
    draws = entropy.ParzenDensity(2).fit([[-1.0], [1.0]]).sample(20_000)
    assert draws.var() == pytest.approx(5, rel=0.05)


@pytest.mark.parametrize("criterion", [Entropy(0.4), Entropy(0.4, 1.25), Entropy(0.1, 1.01), Correntropy(0.6)])
def test_scores_are_the_derivatives_of_the_loss(criterion):
    rng = np.random.default_rng(0)
    residuals, weights = rng.standard_t(2, 120), rng.dirichlet(np.full(120, 3))
    scores = criterion(residuals, weights)

    def loss(values):
        if criterion.order is None:
            return 1 - weights @ np.exp(-0.5 * (values / criterion.bandwidth) ** 2)
        return naive.entropy(values, criterion.bandwidth, criterion.order, weights)

    assert scores.loss == pytest.approx(loss(residuals), abs=1e-5)
    gradient = np.array([loss(residuals + nudge) - loss(residuals - nudge) for nudge in 1e-5 * np.eye(120)]) / 2e-5
    assert weights * scores.pull == pytest.approx(gradient, abs=1e-4 * np.abs(gradient).max())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: entropy.renyi_entropy([], 1), "at least one number"),
        (lambda: entropy.renyi_entropy([[1, 2], [3, 4]], 1), "one column"),
        (lambda: entropy.renyi_entropy([1, np.nan], 1), "nan at index 1"),
        (lambda: entropy.renyi_entropy(["a"], 1), "must hold numbers"),
        (lambda: entropy.renyi_entropy([1, 2], 0), "bandwidth cannot be 0"),
        (lambda: entropy.renyi_entropy([1, 2], "scott"), "bandwidth cannot be 'scott'"),
        (lambda: entropy.renyi_entropy([3, 3, 3]), "no automatic bandwidth"),
        (lambda: entropy.renyi_entropy([0, 1e300], 1e-20), "too small"),
        (lambda: entropy.renyi_entropy([1, 2], 1, sample_weight=[1, -1]), "negative"),
        (lambda: entropy.correntropy([1, 2], [1], 1), "compares pairs"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
