"""The search behind `steps_until` and `steps_needed`, against full scans."""

import functools
import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

import sgdtail_helpers as sg
from sgdtail_helpers.planning import search


def scan_horizons(compute_risk, delta, max_steps):
    """The step after the last failure, from every horizon."""
    T = np.arange(1, max_steps + 1)
    return T.max(where=compute_risk(T) > delta, initial=0) + 1


@example(1.2, 30, 0, 1e-3)  # The scan gives 2088.
@given(st.floats(1.01, 3), st.floats(0.4, 100), st.floats(0, 6.3), st.floats(5e-4, 0.05))
def test_oscillating_risk_matches_full_scan(offset, period, phase, delta):
    def compute_risk(T):
        return (offset + np.cos(T / period + phase)) / T

    assert sg.steps_until(compute_risk, delta, 10_000) == scan_horizons(compute_risk, delta, 10_000)


def compute_binomial_risk(T, tolerance, probability):
    """P(|mean - probability| > tolerance). The rounding keeps a mean on the boundary inside."""
    high = np.floor(np.round(T * (probability + tolerance), 9))
    low = np.ceil(np.round(T * (probability - tolerance), 9))
    return stats.binom.sf(high, T, probability) + stats.binom.cdf(low - 1, T, probability)


@given(st.floats(0.03, 0.2), st.floats(0.02, 0.5), st.floats(0.001, 0.1))
def test_lattice_risk_matches_full_scan(tolerance, probability, delta):
    risks = compute_binomial_risk(np.arange(1, 5001), tolerance, probability)
    assert sg.steps_until(lambda T: risks[T - 1], delta, 5000) == scan_horizons(lambda _: risks, delta, 5000)


@pytest.mark.parametrize(
    "tolerance, counts, expected", [(0.03, [1, 1], 1084), (0.0301, [1, 1], 1080), (0.04, [9, 1], 222)]
)
def test_poll_matches_binomial_scan(tolerance, counts, expected):
    compute_risk = functools.partial(
        compute_binomial_risk, tolerance=tolerance, probability=counts[1] / sum(counts)
    )
    actual = sg.steps_needed(tolerance, 0.05, sg.StepSize(1, 0), sg.Empirical([0, 1], counts))
    assert actual == scan_horizons(compute_risk, 0.05, 5000) == expected


def test_oscillation_too_long_to_scan_raises():
    with pytest.raises(sg.AccuracyError, match="oscillates near delta"):
        sg.steps_until(lambda T: (1.2 + math.cos(T / 30)) / T, 1e-7, 10**9)


@pytest.mark.parametrize("last", [5, 1234, 10**7 + 1])
@pytest.mark.parametrize("shape", [lambda u: np.tanh(5 * u), lambda u: np.sign(u) + u / 1000])
def test_search_needs_few_evaluations_at_discontinuity(last, shape):
    """The slope is small on either side, so an unguarded secant step would be huge."""
    evaluated = []
    excess = functools.cache(lambda T: evaluated.append(T) or shape(math.log((last + 0.5) / T)))
    assert search.find_last_positive(excess, 2, 10**8) == last
    assert len(evaluated) <= math.log2(last) + 10 and max(evaluated) <= 400 * last**2


@pytest.mark.parametrize("ripple", [0, 1e-15])
def test_search_skips_plateau(ripple):
    excess = functools.cache(lambda T: -1 + ripple * math.sin(T))
    assert search.find_last_positive(excess, 10**30, 10**8) == 0
    grid_size = math.log(10**30, 1.25) + 2
    assert excess.cache_info().currsize <= grid_size + 30  # The candidate 0 is verified at up to 30 probes.
