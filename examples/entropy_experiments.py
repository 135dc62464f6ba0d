"""The experiments of Trevizoli and Attux, "Aprendizado de máquina baseado na teoria da informação" (UNICAMP).

    python examples/entropy_experiments.py [FOLDER]

It prints their comparison table and writes a report with their figures. docs/tables.md discusses it.
"""

import sys
import warnings

import numpy as np
import polars as pl
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

from bateia.entropy import MEERegressor, parzen_density, renyi_entropy
from bateia.report import NEUTRAL, PALETTE, Chart, Findings, Listing, print_findings

WIDTHS = [0.01, 0.03, 0.1, 0.3, 1, 2, 3, 5, 10]
# The paper gives neither its coefficients nor its noise. These reproduce its table.
ALPHA, BETA, NOISE = 0.7, 0.42, 0.1
# Each case's target, then the paper's RMSE by entropy and by least squares.
CASES = {
    "1 linear": (lambda a, b, rng: ALPHA * a + BETA * b, 3.64e-17, 2.53e-16),
    "2 noisy": (lambda a, b, rng: ALPHA * a + BETA * b + rng.normal(0, NOISE, len(a)), 0.0983, 0.0985),
    "3 cubic": (lambda a, b, rng: ALPHA * a + BETA * b**3, 0.0637, 0.0635),
    "4 tanh": (lambda a, b, rng: np.tanh(a + b), 0.1265, 0.1009),
}


def rmse(errors):
    return float(np.sqrt(np.mean(errors**2)))


def line(name, x, y, **more):
    return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, **more}


def axes(x, y, **scale):
    return {"xaxis": {"title": {"text": x}, **scale}, "yaxis": {"title": {"text": y}, **scale}}


def parzen_figure(rng):
    sample, grid = rng.normal(size=500), np.linspace(-4, 4, 400)
    truth = line("true density", grid, np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi), line={"color": NEUTRAL})
    curves = [line(f"σ = {width}", grid, parzen_density(sample, grid, width)) for width in (0.05, "auto", 1.5)]
    return Chart("Parzen densities", "Of 500 Gaussian values.", [*curves, truth], axes("x", "density"))


def width_experiment(rng):
    """y = a + b on 100 rows, fitted by 100 steps of gradient descent and fitted to convergence."""
    train, test = rng.random((2, 100, 2))

    def error(**options):
        model = MEERegressor(**options).fit(train, train.sum(axis=1))
        return rmse(model.predict(test) - test.sum(axis=1))

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        stepped = [error(bandwidth=w, solver="gradient", learning_rate=0.5, max_iter=100, tol=0) for w in WIDTHS]
    return pl.DataFrame(
        {"bandwidth": np.array(WIDTHS), "after_100_steps": stepped, "converged": [error(bandwidth=w) for w in WIDTHS]}
    )


def case_errors(rng):
    """For each case, the test errors of each fit."""
    train, test = rng.uniform(-1, 1, (2, 500, 2))
    models = {"entropy": MEERegressor(), "narrow": MEERegressor(bandwidth=0.1), "least_squares": LinearRegression()}
    errors = {}
    for case, (target, *_) in CASES.items():
        known, unknown = target(*train.T, rng), target(*test.T, rng)
        errors[case] = {name: unknown - model.fit(train, known).predict(test) for name, model in models.items()}
    return errors


def comparison(errors):
    return pl.DataFrame(
        {
            "case": case,
            **{name: rmse(values) for name, values in errors[case].items()},
            "paper_entropy": by_entropy,
            "paper_least_squares": by_squares,
        }
        for case, (_, by_entropy, by_squares) in CASES.items()
    )


def concentration(errors):
    """How close to zero, and how tightly together, each fit's errors lie."""
    return pl.DataFrame(
        {
            "case": case,
            "fit": name,
            "share_within_0.05": float(np.mean(np.abs(values) < 0.05)),
            "renyi_entropy": renyi_entropy(values, 0.02),
        }
        for case in list(CASES)[1:]
        for name, values in errors[case].items()
    )


def histograms(case, errors):
    edges = np.histogram_bin_edges(np.concatenate(list(errors.values())), 40)
    steps = [
        line(name.replace("_", " "), (edges[:-1] + edges[1:]) / 2, np.histogram(values, edges)[0], line=style)
        for (name, values), colour in zip(errors.items(), (PALETTE[0], PALETTE[2], PALETTE[1]), strict=True)
        for style in [{"shape": "hvh", "color": colour}]
    ]
    return Chart(f"Errors in case {case}", "On the 500 test rows.", steps, axes("error", "rows"), height=260)


def findings(seed=0):
    rng = np.random.default_rng(seed)
    widths, errors = width_experiment(rng), case_errors(rng)
    tables = {"cases": comparison(errors), "widths": widths, "concentration": concentration(errors)}
    curves = [line(name.replace("_", " "), WIDTHS, widths[name].clip(1e-17)) for name in widths.columns[1:]]
    fits = "'entropy' is the default fit, and 'narrow' has a bandwidth of 0.1."
    return Findings(
        title="Minimum error entropy against least squares",
        sentences=[
            f"After 100 gradient steps the error at σ = 10 is {widths['after_100_steps'][-1]:.2g}. "
            f"Fitted to convergence, it is at most {widths['converged'].max():.1g} at every width."
        ],
        tables=tables,
        sections=[
            parzen_figure(rng),
            Chart(
                "Error against kernel width",
                "Test RMSE of y = a + b.",
                curves,
                axes("σ", "RMSE", type="log", exponentformat="power"),
            ),
            Listing("Test RMSE in the four cases", fits, tables["cases"]),
            *(histograms(case, errors[case]) for case in CASES),
            Listing("Concentration of the errors", "Entropy is at σ = 0.02.", tables["concentration"]),
        ],
    )


if __name__ == "__main__":
    found = findings()
    print_findings(found)
    print(f"Report: {found.save(sys.argv[1] if sys.argv[1:] else 'entropy-experiments')}", file=sys.stderr)
