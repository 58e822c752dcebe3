"""Exact tails from closed forms in high precision, for depths that `reference_sf` cannot reach."""

import functools
from collections.abc import Sequence

import gmpy2
import mpmath
import numpy as np
from mpmath import mpf

from sgdtail_helpers.validation import Array


def compute_t_tail(nu: float, x: float) -> mpf:
    """P(t_nu > x), from the incomplete beta function."""
    with mpmath.workdps(60):
        n = mpf(nu)
        return mpmath.betainc(n / 2, 0.5, 0, n / (n + mpf(x) ** 2), regularized=True) / 2


def _compute_polynomial(nu: int) -> list[gmpy2.mpq]:
    """At odd nu, the characteristic function is exp(-z) times this polynomial in z = sqrt(nu) y."""
    n = nu // 2
    return [gmpy2.mpq(gmpy2.comb(n, k) * 2**k * gmpy2.fac(2 * n - k), gmpy2.fac(2 * n)) for k in range(n + 1)]


def compute_odd_nu_tails(w: Array, nus: Sequence[int], xs: Array) -> list[float]:
    """P(sum(w * t) > x) at odd degrees of freedom, by integrating the inversion formula term by term."""
    with gmpy2.context(precision=1200):
        scales = [gmpy2.sqrt(nu) * abs(weight) for weight, nu in zip(w.tolist(), nus, strict=True)]
        factors = (
            [c * a**k for k, c in enumerate(_compute_polynomial(nu))]
            for a, nu in zip(scales, nus, strict=True)
        )
        product = functools.reduce(np.convolve, map(np.array, factors))
        rate = gmpy2.fsum(scales)
        tails = []
        for x in xs.tolist():
            inverse = 1 / gmpy2.mpc(rate, -x)
            power = inverse
            integral = gmpy2.atan2(x, rate)
            for k in range(1, len(product)):
                integral += product[k] * power.imag
                power *= k * inverse
            tails.append(float(0.5 - integral / gmpy2.const_pi()))
    return tails


def compute_saddle_line_tail(w: Array, counts: Array, nu: int, x: float) -> float:
    """The tail of repeated weights at odd nu, along the vertical line through the Gaussian saddle.

    It omits the single jump, so that must be negligible, and x must be 15 deviations or more.
    """
    with mpmath.workdps(100):  # The polynomial cancels by up to 50 digits.
        coefficients = [mpf(int(c.numerator)) / int(c.denominator) for c in _compute_polynomial(nu)]

        def integrand(s: mpmath.mpc) -> mpf:
            value = mpmath.exp(-x * s) / s
            for weight, count in zip(w.tolist(), counts.tolist(), strict=True):
                z = -1j * mpmath.sqrt(nu) * weight * s
                value *= (mpmath.exp(-z) * mpmath.polyval(coefficients, z, asc=True)) ** count
            return value.real

        variance = mpf(float(w**2 @ counts))
        h = 0.4 / mpmath.sqrt(variance)
        values = [integrand(x / variance + 1j * h * k) for k in range(30)]
        return float(h * (mpmath.fsum(values) - values[0] / 2) / mpmath.pi)
