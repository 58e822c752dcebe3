"""reference_sf against formulas that involve no quadrature of the inversion integral."""

import math

import gmpy2
import mpmath
import numpy as np
import pytest

import sgdtail_helpers as sg
from sgdtail_helpers.tails import reference

mp = mpmath.MPContext()
mp.dps = 150
T3 = sg.StudentT(3)


def assert_digits(values, expected, dps):
    for value, exact in zip(values, expected, strict=True):
        assert abs(mp.mpf(value) / exact - 1) < mp.mpf(10) ** -dps


def compute_t_tail(nu, x, mp=mp):
    """One t variable, by mpmath's incomplete beta function."""
    nu, x = mp.mpf(nu), mp.mpf(x)
    tail = mp.betainc(nu / 2, 0.5, 0, nu / (nu + x * x), regularized=True) / 2
    return tail if x > 0 else 1 - tail


def compute_odd_nu_tail(w, nus, x):
    """The finite closed form for odd nu: phi is exp(-B y) sum c_k y^k, integrated term by term."""
    c, total = np.array([mp.one]), 0
    for weight, nu in zip(w, nus, strict=True):
        b = mp.sqrt(nu) * abs(float(weight))
        c, total = np.convolve(c, {3: [1, b], 5: [1, b, b**2 / 3]}[nu]), total + b
    rest = mp.fsum(c[k] * mp.factorial(k - 1) * (mp.mpc(total, -x) ** -k).imag for k in range(1, len(c)))
    return 0.5 - (mp.atan(x / total) + rest) / mp.pi


@pytest.mark.parametrize(
    "nu", [math.nextafter(2, 3), 2.001, 2.5, 3, 3 + 1e-12, 4, 4 - 1e-15, 6, 12.5, 39, 41, 999.5, 1000]
)
def test_single_t_matches_incomplete_beta(nu):
    xs = [-3, 1e-20, 0.5, 12]
    assert_digits(sg.reference_sf([1], sg.StudentT(nu), xs), [compute_t_tail(nu, x) for x in xs], 30)


@pytest.mark.parametrize(("nu", "x", "dps"), [(3, 100, 30), (3, 2, 100), (100, 2, 100), (3, 30, 1)])
def test_single_t_at_large_x_and_extreme_dps(nu, x, dps):
    assert_digits(sg.reference_sf(1, sg.StudentT(nu), x, dps), [compute_t_tail(nu, x)], dps)


def test_gaussian_sum_matches_erfc():
    xs = [-500, 1, 40, 185]
    tails = sg.reference_sf([1.5, -2], [sg.Gaussian(2), sg.Gaussian(2)], xs)
    assert_digits(tails, [mp.erfc(x / mp.sqrt(50)) / 2 for x in xs], 30)


def test_sgd_weights_match_closed_form():
    w, xs = sg.weights(200, sg.StepSize(0.1, 0.55)), [0.01, 0.4, 12.0]
    assert_digits(sg.reference_sf(w, T3, xs), [compute_odd_nu_tail(w, [3] * 200, x) for x in xs], 30)


def test_mixed_distributions_match_closed_form():
    w, nus, xs = [0.7, -1.3, 0, 1e-9, 0.2], [3, 5, 5, 3, 5], [-1, 4, 40]
    tails = sg.reference_sf(w, [sg.StudentT(nu) for nu in nus], xs)
    assert_digits(tails, [compute_odd_nu_tail(w, nus, x) for x in xs], 30)


@pytest.mark.parametrize(
    ("nu", "other"), [(2.5, sg.StudentT(2.5)), (4, sg.StudentT(4)), (7.3, sg.Gaussian())]
)
def test_two_terms_match_convolution_integral(nu, other):
    low_precision = mpmath.MPContext()
    low_precision.dps = 25
    v = low_precision.mpf(nu)

    def integrand(u):
        rest = 4 * (5 - u)
        tail = (
            low_precision.ncdf(-rest) if other == sg.Gaussian() else compute_t_tail(nu, rest, low_precision)
        )
        return tail * (1 + u * u / v) ** (-(v + 1) / 2)

    exact = (
        low_precision.quad(integrand, [-low_precision.inf, 0, 4, 5, 6, low_precision.inf])
        / low_precision.sqrt(v)
        / low_precision.beta(v / 2, 0.5)
    )
    assert_digits(sg.reference_sf([1, -0.25], [sg.StudentT(nu), other], 5, 20), [exact], 20)


def test_matches_published_quantile():
    # Kim and Cohen (1996), Table 1: the 0.95 quantile of (t_8 + t_12) / sqrt(2) is 1.83496.
    above, below = sg.reference_sf(
        [0.5**0.5] * 2, [sg.StudentT(8), sg.StudentT(12)], [1.834955, 1.834965], 10
    )
    assert above > 0.05 > below


@pytest.mark.parametrize("nu", [3, 4.5])
@pytest.mark.parametrize(
    ("weight", "scale"), [(1e-300, 3.0), (-1e300, 1e7), (5e-324, 1e300), (1e-160, 1e-160)]
)
def test_result_is_scale_invariant(nu, weight, scale):
    x = 2 * abs(weight) * scale
    exact = compute_t_tail(nu, mp.mpf(x) / abs(weight) / scale)
    assert_digits(sg.reference_sf([0, weight], sg.StudentT(nu, scale), x, 20), [exact], 20)


def test_special_values_keep_their_order():
    tails = sg.reference_sf([1], T3, [math.inf, 1, math.nan, -0.0, -math.inf, 1], 10)
    np.testing.assert_allclose(np.array(tails, float), T3.sf([math.inf, 1, math.nan, 0, -math.inf, 1]), 1e-10)
    assert sg.reference_sf([1], T3, []) == []


def test_global_precision_is_neither_used_nor_changed():
    distributions = [T3, sg.StudentT(4.5, 0.1), sg.Gaussian(0.3)]
    expected = sg.reference_sf([0.1, 0.2, 0.3], distributions, 1.1)
    with mpmath.workdps(3), gmpy2.context(precision=5):
        tails = sg.reference_sf([0.1, 0.2, 0.3], distributions, 1.1)
        assert (mpmath.mp.dps, gmpy2.get_context().precision) == (3, 5)
    assert tails == expected
    assert type(tails[0]) is mpmath.mpf


@pytest.mark.parametrize(
    ("w", "noise", "xs", "dps", "cause"),
    [
        (np.ones(100_001), T3, 1, 30, "at most 100,000 non-zero weights"),
        ([1e-9], T3, [0, -2.1e-5], 30, "at most 20000 times"),
        (np.ones(10_000), T3, 250_100, 30, "at most 2500 times"),
        ([1], sg.Gaussian(), 40, 30, "too small"),
        ([1], sg.StudentT(1000), 100, 30, "too small"),
        ([1], T3, 1, 101, "dps"),
        ([1], T3, 1, 0, "dps"),
        ([1], T3, [[1, 2]], 30, "xs"),
        ([1], T3, "1", 30, "xs"),
        ([0], T3, 1, 30, "all zeros"),
        ([1], sg.Pareto(), 1, 30, "StudentT or Gaussian"),
    ],
)
def test_invalid_arguments_name_cause(w, noise, xs, dps, cause):
    with pytest.raises(ValueError, match=cause):
        sg.reference_sf(w, noise, xs, dps)


def test_nonconvergence_raises(monkeypatch):
    # The kink in Polya's characteristic function leaves the trapezoid rule with only a few digits.
    monkeypatch.setattr(reference, "_create_characteristic_function", lambda *_: lambda y: max(1 - y, 0))
    with pytest.raises(sg.AccuracyError, match="did not converge"):
        sg.reference_sf([1], T3, 1)
