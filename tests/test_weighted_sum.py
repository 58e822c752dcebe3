import csv
import itertools
from pathlib import Path

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import sgdtail_helpers as sg
from benchmarks import oracles
from sgdtail_helpers.tails import contour

ROWS = list(csv.DictReader((Path(__file__).parent / "data" / "tails.csv").read_text().splitlines()))
TABLE = {
    key: np.array([[row["x"], row["upper_tail"]] for row in rows], dtype=float).T
    for key, rows in itertools.groupby(
        ROWS, lambda row: tuple(float(row[k]) for k in ("nu", "T", "eta0", "alpha"))
    )
}

nus = st.one_of(
    st.floats(2, 1000, exclude_min=True),
    st.floats(2.01, 12),
    st.integers(3, 12),
    st.builds(lambda n, gap: n + gap, st.integers(3, 9), st.sampled_from([-1e-13, 1e-8, -1e-4])),
)
distributions = st.one_of(
    st.builds(sg.StudentT, nus, st.floats(0.1, 10)), st.builds(sg.Gaussian, st.floats(0.1, 10))
)
weights = st.builds(
    lambda seed, size, spread: np.random.default_rng(seed).normal(size=size) ** spread,
    st.integers(0, 999),
    st.sampled_from([1, 2, 7, 40, 600]),
    st.sampled_from([0, 1, 5]),
)


def compute_t_log_tail(x, nu):
    with mpmath.workdps(30):
        return mpmath.log(oracles.compute_t_tail(nu, x))


@pytest.mark.parametrize("key", TABLE)
def test_matches_reference_table(key):
    nu, T, eta0, alpha = key
    x, expected = TABLE[key]
    error = sg.WeightedSum(sg.weights(T, sg.StepSize(eta0, alpha)), sg.StudentT(nu))
    np.testing.assert_allclose(error.sf(x), expected, rtol=1e-12)
    np.testing.assert_allclose(error.isf(expected), x, rtol=1e-12)


def test_matches_published_quantile():
    # Kim and Cohen (1996), Table 1, as quoted in the manual of the R package asht.
    error = sg.WeightedSum([0.5**0.5] * 2, [sg.StudentT(8), sg.StudentT(12)])
    assert error.ppf(0.95) == pytest.approx(1.83496, abs=1e-5)


@given(nus, st.one_of(st.floats(0, 60), st.floats(-9, 300).map(lambda p: 10**p)))
def test_single_weight_matches_t_tail(nu, x):
    expected = compute_t_log_tail(x, nu)
    log_tail = sg.WeightedSum([-1.0], sg.StudentT(nu)).logsf(x)
    assert abs(float(log_tail - expected)) <= 1e-12 * max(1, -expected / 645)


@given(nus, st.floats(-30, 30))
def test_single_weight_matches_t_density(nu, x):
    assert sg.WeightedSum([2.0], sg.StudentT(nu)).pdf(x) == pytest.approx(
        stats.t.pdf(x, nu, scale=2), rel=2e-12, abs=0
    )


@settings(max_examples=12)
@given(weights.filter(lambda w: len(w) <= 40), st.lists(distributions, min_size=1, max_size=2))
def test_matches_mpmath_reference(w, choices):
    noise = [choices[i % len(choices)] for i in range(len(w))]
    error = sg.WeightedSum(w, noise)
    x = error.isf([0.4, 1e-2, 1e-4])
    np.testing.assert_allclose(error.sf(x), np.array(sg.reference_sf(w, noise, x, dps=14), float), rtol=1e-12)


@pytest.mark.parametrize("nu, T, x", [(101, 10**7, 35), (99, 3000, 20), (999, 40, 21)])
def test_matches_saddle_line_integral(nu, T, x):
    x *= np.sqrt(T)
    expected = oracles.compute_saddle_line_tail(np.ones(1), np.array([T]), nu, x)
    assert sg.WeightedSum(np.ones(T), sg.StudentT(nu)).sf(x) == pytest.approx(expected, rel=1e-12, abs=0)


@given(weights.filter(lambda w: len(w) <= 40), st.sampled_from([3, 7, 21]), st.floats(1, 280))
def test_matches_closed_form_at_odd_nu(w, nu, depth):
    error = sg.WeightedSum(w, sg.StudentT(nu))
    x = error.isf([10**-depth, 10 ** -(depth**0.5)])
    np.testing.assert_allclose(error.sf(x), oracles.compute_odd_nu_tails(w, [nu] * len(w), x), rtol=1e-12)


@given(weights, distributions)
def test_tail_is_monotone_and_symmetric(w, noise):
    error = sg.WeightedSum(w, noise)
    x = np.linalg.norm(w) * np.geomspace(1e-3, 1e15, 60)
    assert (np.diff(error.logsf(x)) < 0).all()
    np.testing.assert_array_equal(error.cdf(-x), error.sf(x))
    np.testing.assert_allclose(error.sf(-x) + error.sf(x), 1, rtol=3e-16)


@given(weights, distributions, st.sampled_from([1e-280, 0.3, 7e250]))
def test_invariant_to_scale_sign_order_and_zeros(w, noise, scale):
    error, other = sg.WeightedSum(w, noise), sg.WeightedSum(np.r_[0, -scale * w[::-1], 0], noise)
    x = error.isf([0.3, 1e-3, 1e-12, 1e-40])
    np.testing.assert_allclose(other.sf(scale * x), error.sf(x), rtol=1e-12)
    assert other.std() == pytest.approx(scale * np.linalg.norm(w) * noise.std(), rel=1e-14, abs=0)


@given(weights, distributions)
def test_quantile_round_trip(w, noise):
    error, q = sg.WeightedSum(w, noise), np.array([1e-280, 1e-90, 1e-9, 0.01, 0.499999, 0.5, 0.8])
    np.testing.assert_allclose(error.sf(error.isf(q)), q, rtol=1e-12)
    np.testing.assert_allclose(error.cdf(error.ppf(q)), q, rtol=1e-12)


def test_tiny_t_term_dominates_large_deviations():
    error = sg.WeightedSum([1, 1e-250], [sg.Gaussian(), sg.StudentT(3)])
    assert error.sf(30) == pytest.approx(float(mpmath.ncdf(-30)), rel=1e-12, abs=0)
    assert error.logsf(1e9) == pytest.approx(float(compute_t_log_tail(1e259, 3)), rel=1e-14)


def test_counts_repeat_weights():
    x, noise = [0.5, 9, 1e4], sg.StudentT(4)
    repeated = sg.WeightedSum(np.repeat([1, 0, -0.2], [3, 5, 100]), noise)
    np.testing.assert_allclose(
        sg.WeightedSum([1, 0, -0.2], noise, [3, 5, 100]).sf(x), repeated.sf(x), rtol=1e-12
    )


@pytest.mark.parametrize("noise, distribution", [(sg.StudentT(3), stats.t(3)), (sg.Gaussian(), stats.norm())])
@pytest.mark.parametrize("method", ["sf", "logsf", "cdf", "pdf", "isf", "ppf"])
def test_follows_scipy_conventions(noise, distribution, method):
    actual, expected = getattr(sg.WeightedSum([1], noise), method), getattr(distribution, method)
    x = np.array([[np.nan, -np.inf, np.inf, 0], [-0.1, 0.5, 1, 1.2]])
    np.testing.assert_allclose(actual(x), expected(x), rtol=1e-12, atol=1e-15)
    assert isinstance(actual(0.25), np.float64)
    assert actual([]).shape == (0,)


@pytest.mark.parametrize(
    "w, noise, message",
    [
        ([], sg.StudentT(), "vector of 1 to"),
        ([[1, 2]], sg.StudentT(), "shape"),
        ([0, 0], sg.StudentT(), "all zero"),
        ([1, np.nan], sg.StudentT(), "finite"),
        ([1j], sg.StudentT(), "real numbers"),
        ([1], sg.Pareto(), "StudentT or Gaussian"),
        ([1, 2], [sg.StudentT()], "each of 2 weights; got 1"),
        (np.ones(65), [sg.StudentT(3 + i) for i in range(65)], "at most 64"),
        (np.broadcast_to(1.0, 10**8 + 1), sg.StudentT(), "1 to 1e"),
        (np.ma.masked_equal([1.0, -99], -99), sg.StudentT(), "w must have no masked entries; got 1"),
    ],
)
def test_invalid_arguments_name_cause(w, noise, message):
    with pytest.raises(ValueError, match=message):
        sg.WeightedSum(w, noise)


def test_ill_conditioned_path_raises(monkeypatch):
    monkeypatch.setattr(contour.Contour, "_find_last_turning_point", lambda self: 0.05)
    with pytest.raises(sg.AccuracyError, match="cancels"):
        sg.WeightedSum(np.ones(1000), sg.StudentT(30)).sf(300)


@pytest.mark.parametrize("small", [0, 5e-324, 1e-310, 1e-199])
def test_negligible_counted_weight_has_no_effect(small):
    distribution = sg.WeightedSum([1, small], sg.StudentT(3), counts=[1, 1e300])
    np.testing.assert_allclose(distribution.sf([3, 1e13]), stats.t.sf([3, 1e13], 3), rtol=1e-12)


@pytest.mark.parametrize("nu, scale", [(2.1, 1), (3, 0.01), (4.5, 7), (20, 1)])
def test_tail_constant_matches_scipy_tail(nu, scale):
    """At 1e7 scales, the next term of the expansion is nu**2 / 1e14 of the first."""
    expected = 2 * stats.t.sf(1e7, nu) * (1e7 * scale) ** nu
    assert sg.StudentT(nu, scale).tail_constant() == pytest.approx(expected, rel=1e-10)
