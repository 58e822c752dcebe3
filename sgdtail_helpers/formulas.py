"""Formulas of the paper that more than one notebook needs, and a sharper bound of ours."""

from __future__ import annotations

import math

import mpmath
import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .noise import StudentT
from .tails.compression import compress_weights
from .tails.terms import validate_weights
from .validation import Array, validate_float, validate_positive_array


def nagaev_bound(x: ArrayLike, q: float, sum_q: float, sum_2: float) -> Array:
    """Lemma 11's bound on P(|e_1 + ... + e_n| >= x) for x > 0 and q > 2.

    `sum_q` is the sum of E|e_t|^q, and `sum_2` is the sum of E e_t^2.

    Examples
    --------
    >>> print(f"{sg.nagaev_bound(x=150, q=4, sum_q=1, sum_2=0.01):.0e}")  # (1.5 / 150)**4
    1e-08
    """
    x = validate_positive_array("x", x)
    q = validate_float("q", q, 2)
    sum_q = validate_float("sum_q", sum_q, 0, brackets="[]")
    sum_2 = validate_float("sum_2", sum_2, 0)
    c_q = 2 * math.exp(-q) / (q + 2) / (q + 2)
    with np.errstate(over="ignore"):  # An infinite bound is still a bound.
        return ((1 + 2 / q) * sum_q ** (1 / q) / x) ** q + 2 * np.exp(-c_q * x / sum_2 * x)


def truncation_bound(x: ArrayLike, q: float, sum_q: float, sum_2: float) -> Array:
    """A sharper bound than `nagaev_bound`, from the same `x`, `sum_q` and `sum_2`, for 2 < q <= 3.

    lemma10_11_classical_inequalities derives it. It holds for every level of truncation y and every
    exponent u, so we take the best u for each of 300 levels, and then the best level.

    Examples
    --------
    >>> print(sg.truncation_bound(x=6, q=3, sum_q=1e-3, sum_2=1) < sg.nagaev_bound(6, 3, 1e-3, 1) / 1000)
    True
    """
    x = validate_positive_array("x", x)
    q = validate_float("q", q, 2, 3, "(]")
    y_over_x = np.geomspace(1e-3, 1, 300)  # y / x
    y = x[..., None] * y_over_x
    with np.errstate(over="ignore", invalid="ignore"):  # An infinite bound is still a bound.
        large_term_bound = (validate_float("sum_q", sum_q, 0, brackets="[]") ** (1 / q) / y) ** q
        variance = validate_float("sum_2", sum_2, 0) / y / y
        u = np.ones_like(y)
        for log_increment in 16 / 2 ** np.arange(
            16
        ):  # Bisect, in log u, for the zero of the exponent's slope.
            slope = u * variance + large_term_bound * (np.expm1(u) - u) - 1 / y_over_x
            u = np.minimum(u * np.exp(np.where(slope < 0, log_increment, -log_increment)), 700)
        remainder = np.exp(u) * special.gammainc(3, u)  # e**u - 1 - u - u**2 / 2
        bounds = large_term_bound + 2 * np.exp(
            u * u * variance / 2 + large_term_bound * remainder - u / y_over_x
        )
    return bounds.min(axis=-1)


def one_jump(w: ArrayLike, noise: StudentT, x: ArrayLike) -> Array:
    """R(T, x) = sum over t of P(w_t eps_t >= x) of Proposition 9, for StudentT `noise` and x > 0.

    It is accurate to 9 digits. After one pass over the weights `w`, the cost does not depend on T.

    Examples
    --------
    >>> print(f"{sg.one_jump([1, 1], sg.StudentT(3), x=3.182):.3f}")  # Twice 2.5%.
    0.050
    """
    x = validate_positive_array("x", x)
    if not isinstance(noise, StudentT):
        raise ValueError(f"noise must be a StudentT; got {noise!r}")
    w = validate_weights(w)
    nodes, masses = compress_weights(w, noise.nu)
    return noise.sf(x[..., None] / (nodes * np.abs(w).max())) @ masses


def upsilon(varpi: float, alpha: float) -> float:
    """Upsilon of Section 3.1: the integral over z > 1 of exp(-varpi (z^(1-alpha) - 1) / (1 - alpha)).

    It is an incomplete gamma function. Plain quadrature misses its slow decay when varpi is small.

    Examples
    --------
    >>> sg.upsilon(varpi=0.25, alpha=0)
    4.0
    """
    varpi = validate_float("varpi", varpi, 0)
    alpha = validate_float("alpha", alpha, 0, 1, "[)")
    with mpmath.workdps(30):
        k = 1 / (1 - mpmath.mpf(alpha))
        b = varpi * k
        return float(k * mpmath.exp(b) * b**-k * mpmath.gammainc(k, b))
