"""The functions of the notebooks on the lemmas, each against an independent computation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import sgdtail_helpers as sg
from tests.support.in_process import load_definitions

lemma6 = load_definitions("lemma6")
lemma11 = load_definitions("lemma10_11")
lemma12 = load_definitions("lemma12")
lemma13 = load_definitions("lemma13")


@given(st.floats(0.1, 1e3), st.floats(2.01, 10), st.floats(0.1, 100), st.floats(0.1, 100))
def test_lemma11_terms_sum_to_nagaev_bound(x, q, sum_q, sum_2):
    total = lemma11.compute_polynomial_term(x, q, sum_q) + lemma11.compute_gaussian_term(x, q, sum_2)
    assert total == pytest.approx(sg.nagaev_bound(x, q, sum_q, sum_2), rel=1e-11)


@given(
    st.integers(1, 300), st.floats(1e-4, 0.5), st.floats(2.01, 3), st.floats(0.01, 1), st.floats(1e-9, 1e9)
)
def test_truncation_bound_covers_binomial_tails(n, probability, q, fraction, unit):
    deviations = abs(np.arange(n + 1) - n * probability)
    x = fraction * deviations.max()
    moments = [
        n * unit**k * (probability * (1 - probability) ** k + (1 - probability) * probability**k)
        for k in (q, 2)
    ]
    exact = stats.binom.pmf(np.arange(n + 1), n, probability) @ (deviations >= x)
    assert exact <= sg.truncation_bound(unit * x, q, *moments)


def test_truncation_bound_matches_numerical_minimum():
    def compute_log_bound(logs):
        y, s = np.exp(logs)
        remainder = np.expm1(s * y) - s * y - (s * y) ** 2 / 2
        return np.log(0.01 / y**2.5 + 2 * np.exp(-8 * s + s**2 / 2 + 0.01 * remainder / y**2.5))

    minimum = np.exp(optimize.minimize(compute_log_bound, [0.5, 0.5], method="Nelder-Mead").fun)
    assert minimum <= sg.truncation_bound(8, 2.5, 0.01, 1) < 1.02 * minimum


def test_bartlett_batches_have_wishart_moments():
    runs = 20_500
    B = 4
    eigenvalues = np.array([3.0, 0.5, 2.0])
    errors = np.concatenate(list(lemma12.draw_batch_errors(eigenvalues, B, runs, np.random.default_rng(0))))
    variance = stats.wishart(B, np.diag(eigenvalues) / B).var()
    assert len(errors) == runs
    for draws, expected in (errors, 0), (errors**2, variance):
        assert (abs(draws.mean(axis=0) - expected) < 5 * draws.std(axis=0) / runs**0.5).all()


@pytest.mark.parametrize("rate", [0.03, 0.1])
@pytest.mark.parametrize("alpha", [0.25, 0.55])
def test_sum_of_contractions_is_between_two_integrals(rate, alpha):
    # exp(-u / (1 - u)) <= 1 - u <= exp(-u) puts the sum between two integrals.
    factors = lemma6.compute_contraction(rate, np.arange(1.0, 300_001) ** -alpha)
    faster = rate / (1 - rate)
    assert np.exp(-faster) * sg.upsilon(faster, alpha) < np.cumprod(factors).sum() < sg.upsilon(rate, alpha)


@pytest.mark.parametrize(("start", "sigma"), [(1, 1e-12), (0, 1)])
def test_simulated_tails_exceed_outlier_lower_bound(start, sigma):
    # The batch is small and the tail heavy, so that outliers can be counted.
    B = 8
    nu = 3
    runs = 400_000
    step = lemma6.OUTLIER_STEP
    X = sg.StudentT(nu, scale=np.sqrt((nu - 2) / nu))
    model = sg.LinearModel([[1.0]], sg.Gaussian(sigma), B, design=sg.StudentT(nu))
    near_mean = np.mean(abs(np.mean(sg.draw(model, 10_000)[0] ** 2, axis=1) - 1) <= 1 / 2)
    d, first_step_probability = (
        (1 / 4, near_mean) if start else (step.eta0 / np.sqrt(2 * B), near_mean * 2 * stats.norm.sf(1))
    )
    x = np.array([1.0, 3.0])
    lower_bound = first_step_probability * lemma6.compute_outlier_probability(x, d, X, B)
    counts = np.sum(2 * abs(sg.simulate(model, step, 2, runs, start=start)) > x, axis=0)
    assert (runs * lower_bound > 10).all() and (counts > runs * lower_bound).all()


def compute_conditional_variance(A, step, B, sigma=1):
    return lemma13.compute_D_T2(B, sigma, lemma13.iterate_backwards(lambda m: A[m - 1], step, len(A)))


def test_conditional_variance_matches_conditional_weights():
    T = 20
    B = 3
    sigma = 1.7
    step = sg.StepSize(0.3, 0.55)
    X, _ = sg.draw(sg.LinearModel([[2, 0.5], [0.5, 1]], sg.Gaussian(), B), T)
    weights, _ = sg.conditional_weights(X, step, lemma13.OMEGA)
    actual = compute_conditional_variance(X.swapaxes(1, 2) @ X / B, step, B, sigma)
    assert actual == pytest.approx(np.sum((sigma * T * B * weights) ** 2), rel=1e-12)


def test_simulated_deviation_exceeds_first_batch_bound():
    T = 200
    B = 256
    runs = 4000
    step = sg.StepSize(0.2, 0.75)
    probabilities = stats.binom.cdf(np.arange(B), B, 1 / 2)
    agreement_counts = np.searchsorted(probabilities, np.random.default_rng(0).random((T, runs)))
    A = np.eye(2) + np.multiply.outer(2 * agreement_counts / B - 1, 1 - np.eye(2))
    simulated = compute_conditional_variance(A, step, B).std() / (4 * B * np.sqrt(T))
    assert simulated / 3 < lemma13.compute_std_over_scale(T, step) < simulated
