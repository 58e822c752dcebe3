"""The recipes of beyond_your_own_problem, on input unlike their examples."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sgdtail_helpers as sg
from tests.support.in_process import load_definitions

notebook = load_definitions("beyond_your_own_problem")


def run_momentum_sgd(eps, step, beta, start):
    """The errors after each step, by the recursion itself."""
    path = [start + 0 * eps[0]] * 2
    for t, eps_t in enumerate(eps, 1):
        path.append(path[-1] + step(t) * (eps_t - path[-1]) + beta * (path[-1] - path[-2]))
    return np.array(path[2:])


@given(st.integers(1, 60), st.floats(0, 1), st.floats(0, 0.95), st.floats(0.01, 1), st.floats(0, 1))
def test_weights_match_forward_recursion(T, fraction, beta, eta0, alpha):
    step = sg.StepSize(eta0, alpha)
    eps = np.random.default_rng(0).standard_normal(T)
    expected = run_momentum_sgd(eps, step, beta, 3.0)[-max(1, int(np.ceil(fraction * T))) :].mean()
    w = notebook.compute_weights(T, step, fraction, beta)
    assert w @ eps + 3 * (1 - w.sum()) == pytest.approx(expected, abs=1e-11)


def test_steps_with_momentum_match_simulation():
    """The risk is below 1% at 12 steps, and 0.29 at 15."""
    step = sg.StepSize(1, 0)
    eps = 0.03 * np.random.default_rng(0).standard_t(3, (60, 100_000))
    averages = run_momentum_sgd(eps, step, 0.9, 1.0).cumsum(axis=0) / np.arange(1, 61)[:, None]
    last_failure = np.flatnonzero(np.mean(abs(averages) > 0.1, axis=1) > 0.01)[-1] + 1
    get_weights = functools.partial(notebook.compute_weights, step=step, beta=0.9)
    actual = notebook.find_steps(get_weights, sg.StudentT(3, 0.03), 0.1, 0.01, 1.0)
    assert actual == last_failure + 1 == 17


@pytest.mark.parametrize(
    "kind, start, unit", [("t", 0, 1e-9), ("t", -3, 50), ("data", 3, 1e-9), ("mirrored data", 3, 50)]
)
def test_steps_match_steps_needed_in_any_unit(kind, start, unit):
    values = stats.expon.ppf(np.linspace(0.001, 0.999, 200)) * unit
    noise = sg.StudentT(3, unit) if kind == "t" else sg.Empirical(values if kind == "data" else -values)
    goal = 0.604 * unit, 0.01
    get_weights = functools.partial(notebook.compute_weights, step=sg.StepSize())
    actual = notebook.find_steps(get_weights, noise, *goal, start * unit, max_steps=2000)
    assert actual == sg.steps_needed(*goal, sg.StepSize(), noise, start * unit) > 1
    assert notebook.find_steps(get_weights, noise, *goal, start * unit, max_steps=actual - 1) == np.inf


@pytest.mark.parametrize("weights", [np.full(50, 0.02), lambda T: np.full(50, 0.02)])
def test_fixed_weights_are_rejected(weights):
    with pytest.raises(ValueError, match="returns T weights"):
        notebook.find_steps(weights, sg.StudentT(), 0.1, 0.01, 0)


@pytest.mark.parametrize(
    ("distribution", "sum_of_ten"),
    [
        (stats.norm(5, 2), stats.norm(50, 2 * 10**0.5)),
        (stats.Normal(), stats.norm(0, 10**0.5)),
        (stats.expon(), stats.gamma(10)),
        (stats.invgauss(2), stats.invgauss(0.2, scale=100)),
        (stats.uniform(), stats.irwinhall(10)),
        (stats.poisson(3), stats.poisson(30)),
        (stats.bernoulli(0.25), stats.binom(10, 0.25)),
    ],
)
def test_simulated_sum_matches_known_distribution(distribution, sum_of_ten):
    x = np.array([-1.6, -0.8, 0.3, 1.2, 2.4]) * sum_of_ten.std()
    sums = notebook.simulate_sum(np.ones(10), distribution, 50_000)
    expected = sum_of_ten.sf(sum_of_ten.mean() + x)
    assert sg.counts_match((sums[:, None] > x).sum(axis=0), len(sums), expected).holds


@pytest.mark.parametrize(
    "distribution",
    [stats.cauchy(), stats.invweibull(0.67), stats.invweibull(0.4), stats.pareto(0.9), stats.norm(0, -1)],
)
def test_distribution_without_mean_is_rejected(distribution):
    with pytest.raises(ValueError, match="no mean"):
        notebook.simulate_sum([1], distribution, 10)


def test_skewed_distribution_is_centred_on_true_mean():
    """The median of lognorm(3) is 1, and its mean is exp(4.5)."""
    draws = notebook.simulate_sum([1], stats.lognorm(3), 100_000)
    assert sg.counts_match(np.sum(draws > 1 - np.exp(4.5)), len(draws), 0.5).holds


def test_risk_interval_uses_start_and_confidence():
    """With one weight of 1/2 and a start of 3, the error is normal with mean 3/2 and deviation 1/2."""
    expected = stats.norm(1.5, 0.5).sf(1) + stats.norm(1.5, 0.5).cdf(-1)
    low, high = notebook.estimate_risk([0.5], stats.norm(7), 1, 3, 0.9999, 100_000)
    assert low < expected < high
    normal_width = 2 * stats.norm.isf(0.00005) * np.sqrt(expected * (1 - expected) / 100_000)
    assert high - low == pytest.approx(normal_width, rel=0.02)


def test_coverages_match_forward_recursion():
    step = sg.StepSize(0.3, 0.4)
    rng = np.random.default_rng(0)
    std = stats.t.std(4, scale=20)
    noises = [rng.normal(0, std, (40, 50_000)), *20 * rng.standard_t(4, (2, 40, 50_000))]
    errors = [
        run_momentum_sgd(eps, step, 0, s).mean(axis=0) for eps, s in zip(noises, [0, 0, -25], strict=True)
    ]
    counts = np.sum(np.abs(errors) <= stats.norm.isf(0.1) * std / np.sqrt(40), axis=1)
    expected = notebook.compute_coverages(40, step, sg.StudentT(4, 20), -25, 0.8)
    assert sg.counts_match(counts, 50_000, expected).holds


def test_regression_recipes_match_simulation_from_start():
    model = sg.LinearModel([[400, 300], [300, 900]], sg.Gaussian(50), batch=16)
    step = sg.StepSize(5e-4, 0.3)
    start = [2, -1]
    T = notebook.find_sufficient_steps(model, step, 0.1, 0.05, start, j=1)
    errors = abs(sg.simulate(model, step, T, 20_000, start=start)[:, 1])
    assert sg.counts_match(np.sum(errors > 0.1), len(errors), 0.025, up_to=0.05).holds
    miss = notebook.estimate_noncoverage(model, step, T, start, 0.9, j=1)
    half_width = stats.norm.isf(0.05) * 50 * np.sqrt(400 / (400 * 900 - 300**2) / (16 * T))
    limits = miss.value - 5 * miss.stderr, miss.value + 5 * miss.stderr
    assert sg.counts_match(np.sum(errors > half_width), len(errors), *limits).holds


def test_sufficient_steps_are_infinite_if_start_persists():
    """Along the eigenvalue 0.1, 2,000 steps from 0.1 add up to 0.7, which leaves half of the start."""
    model = sg.LinearModel([[1, 0.9], [0.9, 1]], sg.StudentT(4), batch=4)
    assert notebook.find_sufficient_steps(model, sg.StepSize(), 0.1, 0.05, [1, -1], max_steps=2000) == np.inf


def test_risk_too_small_to_estimate_is_counted():
    model = sg.LinearModel([[1.0]], sg.Gaussian())
    step = sg.StepSize(0.125, 0)
    with pytest.raises(sg.AccuracyError):
        sg.conditional_tail(model, step, 24, [1], 2, runs=20)
    no_miss_limit = 1 - 0.025 ** (1 / 10_000)  # Clopper and Pearson's limit for 0 of 10,000.
    assert notebook.estimate_max_risk(model, step, 24, 2, 0.05, 0, 0, 0) == pytest.approx(no_miss_limit)


def test_rare_error_matches_normal_quantile():
    """One step of 1/2 from a start of -4 sigma leaves a bias of 4 standard deviations."""
    actual = notebook.compute_rare_error(1, sg.StepSize(0.5, 0), sg.Gaussian(1e9), -4e9, 0.05)
    assert actual == pytest.approx(4 + stats.norm.isf(0.025))
