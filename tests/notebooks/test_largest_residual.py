"""The generalised Pareto recipe of beyond_the_largest_residual, on input unlike its example."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sgdtail_helpers as sg
from tests.support.in_process import load_definitions

notebook = load_definitions("beyond_the_largest_residual")


def create_sample(distribution, size=20_000):
    return distribution.ppf((np.arange(size) + 0.5) / size)


@pytest.mark.parametrize("shape", [-0.2, 0, 0.25])
@pytest.mark.parametrize("unit", [1e-9, -1, 1e9])
def test_extended_tail_matches_distribution_beyond_sample(shape, unit):
    distribution = stats.genpareto(shape)
    noise = notebook.extend_tails(unit * (create_sample(distribution) + 1000), cap=1e4 * abs(unit))
    long_side = sg.Empirical(noise.values / unit, noise.shares)
    assert long_side.sf(distribution.isf(1e-6) - distribution.mean()) == pytest.approx(1e-6, rel=0.25)
    assert long_side.values[0] > -1.01 * distribution.mean()


@pytest.mark.parametrize("distribution", [stats.poisson(1), stats.binom(10, 0.1), stats.geom(0.3)])
def test_ties_are_not_fitted_as_heavy_tail(distribution):
    w = sg.weights(1000, sg.StepSize())
    support = np.arange(80)
    x = sg.WeightedSum(w, sg.Empirical(support, distribution.pmf(support))).isf(1e-6)
    noise = notebook.extend_tails(create_sample(distribution, 2000), cap=1000)
    assert 0.3e-6 < sg.WeightedSum(w, noise).sf(x) < 3e-6


@pytest.mark.parametrize("size", [200, 210, 219, 220])
def test_smallest_samples_are_extended(size):
    sample = create_sample(stats.t(3), size)
    values = notebook.extend_tails(sample, cap=1e4).values
    assert values[0] < 2 * sample[0] and values[-1] > 2 * sample[-1]


def test_mostly_zero_data_has_exponential_tail():
    """The true noise is a fine table of the same mixture. The shape of an exponential tail is 0."""
    sample = np.r_[np.zeros(1960), create_sample(stats.expon(), 40)]
    _, excesses = notebook.find_excesses(sample)
    assert notebook.fit_pareto(excesses).args[0] == pytest.approx(0, abs=0.05)
    edges = np.linspace(0, 30, 3001)
    true_noise = sg.Empirical([0, *(edges[1:] - 0.005)], [49, *-np.diff(np.exp(-edges))])
    w = sg.weights(1000, sg.StepSize())
    expected = sg.WeightedSum(w, true_noise).sf(0.045)
    assert 2e-5 < expected < 5e-4
    assert 0.5 < sg.WeightedSum(w, notebook.extend_tails(sample, cap=100)).sf(0.045) / expected < 2


@given(st.integers(0, 10**6), st.integers(10, 200), st.floats(-3, 0.5))
def test_fitted_support_contains_largest_excess(seed, size, shape):
    excesses = np.sort(stats.genpareto(shape).rvs(size, seed))
    assert notebook.fit_pareto(excesses).support()[1] > excesses[-1]


def test_point_mass_at_end_is_not_extended():
    counts = create_sample(stats.nbinom(1, 0.2))
    noise = notebook.extend_tails(counts, cap=1000)
    assert noise.shares[0] == pytest.approx(0.2, rel=1e-3) and noise.values[-1] > counts.max()


@pytest.mark.parametrize(
    "residuals, message",
    [(range(199), "at least 200"), (["a"] * 300, "real numbers"), ([*range(300), np.nan], "NaN")],
)
def test_invalid_residuals_are_rejected(residuals, message):
    with pytest.raises(ValueError, match=message):
        notebook.extend_tails(residuals, cap=100)
