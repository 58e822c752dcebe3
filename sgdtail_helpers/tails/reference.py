"""Tails of a weighted sum in multiple precision: the slow, independent check of `WeightedSum`.

It shares no numerics with the fast code. The path is the real axis and every weight is kept. The
quadrature is in mpmath; the product over the weights, which is most of the work, calls gmpy2 directly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import gmpy2
import mpmath
import numpy as np
from gmpy2 import mpfr
from mpmath import MPContext, mpf
from numpy.typing import ArrayLike

from ..noise import Gaussian, SymmetricNoise
from ..progress import create_progress_bar
from ..validation import AccuracyError, Array, validate_float_array, validate_integer
from .terms import group_weights_by_noise, validate_weights

MAX_TERMS = 100_000
MAX_X = 20_000  # in units of s; see reference_sf
MAX_TERMS_TIMES_X = 25_000_000
MAX_DPS = 100
MAX_CANCELLED_DIGITS = 330  # covers every positive float64
MAX_HALVINGS = 4

Groups = dict[SymmetricNoise, Array]


def reference_sf(
    w: ArrayLike, noise: SymmetricNoise | Sequence[SymmetricNoise], xs: ArrayLike, dps: int = 30
) -> list[mpf]:
    """P(sum(w * eps) > x) for each x, as a list of mpf that are accurate to `dps` significant digits.

    It evaluates 1/2 - (1/pi) int_0^inf sin(x y) phi(y) / y dy, where phi is the characteristic function
    of the sum. `noise` is one distribution, or one for each weight. `xs` is a number or a list, and may hold
    infinities and NaN. All inputs count as exact float64 values. mpmath's global precision plays no part.

    Let T be the number of non-zero weights, and s the root sum of squares of weight times scale (or sigma).
    For t noise, s = sigma_T sqrt((nu - 2) / nu). Time grows with T, |x| / s and the digits needed, and is
    many minutes where several limits meet.

    Raises
    ------
    ValueError
        At once, unless T <= 100,000, |x| / s <= 20,000, T |x| / s <= 2.5e7, dps <= 100, and a lower
        bound on each probability is at least 1e-330.
    AccuracyError
        If the quadrature does not converge.

    Examples
    --------
    >>> print(f"{float(sg.reference_sf([1], sg.StudentT(3), xs=[3.182], dps=15)[0]):.3f}")
    0.025
    """
    groups = group_weights_by_noise(validate_weights(w), noise)
    groups = {noise: np.abs(group[group != 0]) for noise, group in groups.items()}
    points = np.atleast_1d(validate_float_array("xs", xs))
    if points.ndim != 1:
        raise ValueError(f"xs must be a number or a list; got an array of shape {points.shape}")
    dps = validate_integer("dps", dps, 1, MAX_DPS)
    term_count = sum(map(len, groups.values()))
    if term_count > MAX_TERMS:
        raise ValueError(f"w must have at most {MAX_TERMS:,} non-zero weights; got {term_count:,}")

    tails = {-math.inf: 1.0, 0.0: 0.5, math.inf: 0.0}
    if finite_points := sorted({x for x in points.tolist() if 0 < abs(x) < math.inf}):
        mp = MPContext()
        s = mp.norm([mp.norm(group.tolist()) * _get_scale(noise) for noise, group in groups.items()])
        max_scaled_x = max(map(abs, finite_points)) / s
        limit = min(MAX_X, MAX_TERMS_TIMES_X / term_count)
        if max_scaled_x > limit:
            raise ValueError(
                f"with {term_count:,} weights, |xs| must be at most {limit:g} times "
                f"the scale of the sum ({mp.nstr(s)}); got {mp.nstr(max_scaled_x)} times"
            )
        cancelled_digits = -float(mp.log10(_compute_lower_bound(mp, groups, s, max(finite_points[-1], 0))))
        if cancelled_digits > MAX_CANCELLED_DIGITS:
            raise ValueError(
                f"the probability at x = {finite_points[-1]:g} is too small for reference_sf: it may be "
                f"1e-{cancelled_digits:.0f}, and the limit is 1e-{MAX_CANCELLED_DIGITS}"
            )
        tails.update(
            zip(
                finite_points,
                _evaluate_inversion_integral(mp, groups, s, finite_points, dps, cancelled_digits),
                strict=True,
            )
        )
    return [mpmath.mpf(tails.get(x, math.nan), dps=dps + 1, rounding="n") for x in points.tolist()]


def _get_scale(noise: SymmetricNoise) -> float:
    return noise.sigma if isinstance(noise, Gaussian) else noise.scale


def _compute_lower_bound(mp: MPContext, groups: Groups, s: mpf, x: float) -> mpf:
    """A lower bound on the tail at x >= 0.

    The sum is normal given a random variance V. Its tail is at least that of any one term, which has a
    smaller V, and at least that of N(0, s^2), by Jensen's inequality, because E(1/V) <= 1/s^2.
    """
    bounds = [mp.ncdf(-x / s)]
    for noise, group in groups.items():
        if not isinstance(noise, Gaussian):
            nu = noise.nu
            u = mp.mpf(x) / float(group.max()) / noise.scale
            density = (1 + u**2 / nu) ** (-(nu + 1) / 2) / mp.sqrt(nu) / mp.beta(nu / 2, 0.5)
            bounds.append(u * density / nu)  # because the density falls no faster than u^-(nu + 1)
    return max(bounds)


def _evaluate_inversion_integral(
    mp: MPContext, groups: Groups, s: mpf, xs: list[float], dps: int, cancelled_digits: float
) -> list[mpf]:
    """The inversion formula by the trapezoid rule in t, where s y = L log(1 + exp(t - exp(-t))).

    The nodes cluster towards y = 0, where phi is singular, and are evenly spaced further out, where the
    sine oscillates. The step is halved until two successive rules agree to dps + 2 digits at every x.
    """
    log_accuracy = (dps + cancelled_digits + 4) * math.log(
        10
    )  # the absolute error must be about exp(-log_accuracy)
    mp.prec = math.ceil(log_accuracy / math.log(2)) + 50  # the extra bits absorb rounding in the long sums
    factors = [_create_characteristic_function(noise, group, mp.prec) for noise, group in groups.items()]

    def phi(y: mpf) -> mpf:
        exact = mpfr(gmpy2.mpq(*y.as_integer_ratio()), mp.prec, gmpy2.context())
        return mp.fprod(factor(exact) or 0 for factor in factors)  # mpmath misreads gmpy2's zero

    frequency = float(max(map(abs, xs)) / s)
    cutoff = 1.0
    while phi(cutoff / s) > mp.exp(-log_accuracy):
        cutoff *= 1.05
    # Any L gives the same integral; this one needs about the fewest nodes.
    stretch = math.sqrt(log_accuracy / 7 * cutoff / (cutoff + frequency))
    # Below `start` the integral is at most x y. Above `end`, phi falls at least exponentially.
    start = -math.log(log_accuracy + math.log1p(frequency))
    end = cutoff / stretch + 1
    # The first rule already resolves the fastest sine, so two rules cannot agree by aliasing.
    intervals = math.ceil((end - start) * (stretch * frequency + log_accuracy) / (2 * math.pi))

    points = [mp.mpf(x) for x in xs]
    sums = [mp.zero] * len(xs)
    previous = [mp.inf] * len(xs)
    for halvings in range(MAX_HALVINGS + 1):
        n = intervals * 2**halvings
        step = (mp.mpf(end) - start) / n
        new_nodes = range(1, n, 2 if halvings else 1)
        with create_progress_bar(len(new_nodes), f"reference_sf, pass {halvings + 1}") as bar:
            for k in new_nodes:
                t = start + k * step
                decay = mp.exp(-t)
                growth = mp.exp(t - decay)
                y = stretch * mp.log1p(growth) / s
                dy_dt = stretch * (1 + decay) * growth / (1 + growth) / s
                integrand = phi(y) / y * dy_dt
                sums = [total + mp.sin(x * y) * integrand for total, x in zip(sums, points, strict=True)]
                bar.update()
        tails = [0.5 - step * total / mp.pi for total in sums]
        if all(abs(new - old) < new / 10 ** (dps + 2) for new, old in zip(tails, previous, strict=True)):
            return tails
        previous = tails
    raise AccuracyError(f"the inversion integral did not converge to {dps} digits with {n:,} nodes")


def _create_characteristic_function(noise: SymmetricNoise, w: Array, bits: int) -> Callable[[mpfr], mpfr]:
    """The function y -> E cos(y sum(w * eps)) for y > 0, with an absolute error near 2^-bits a weight."""
    if not isinstance(noise, Gaussian) and not (noise.nu % 2 == 1 and noise.nu < 40):
        return _create_bessel_product(noise.nu, noise.scale, w, bits)
    with gmpy2.context(precision=bits):
        if isinstance(noise, Gaussian):
            variance = gmpy2.fsum([(mpfr(weight) * noise.sigma) ** 2 for weight in w])
        else:
            # For nu = 2 n + 1 each factor is exp(-b y) times a polynomial of degree n in b y.
            n = int(noise.nu) // 2
            unit = gmpy2.sqrt(mpfr(noise.nu)) * noise.scale
            b = [unit * mpfr(weight) for weight in w]
            total = gmpy2.fsum(b)
            polynomial = [mpfr(2**k * math.comb(n, k)) / math.perm(2 * n, k) for k in range(n, -1, -1)]

    def phi(y: mpfr) -> mpfr:
        with gmpy2.context(precision=bits):
            if isinstance(noise, Gaussian):
                return gmpy2.exp(-variance * y * y / 2)
            return math.prod(
                (_evaluate_polynomial(polynomial, b_t * y) for b_t in b), start=gmpy2.exp(-total * y)
            )

    return phi


def _create_bessel_product(nu: float, scale: float, w: Array, bits: int) -> Callable[[mpfr], mpfr]:
    """The characteristic function for any nu, by power series, which are far faster than besselk.

    With v = nu / 2, z = sqrt(nu) scale w y and q = z^2 / 4, each factor is (DLMF 10.25.2 and 10.27.4)

        2 (z/2)^v K_v(z) / Gamma(v) = 0F1(1 - v; q) + q^v 0F1(1 + v; q) Gamma(-v) / Gamma(v).

    The two parts cancel for large z and near even nu, so the precision follows the largest term.
    """
    # A factor is E exp(-q / G) with G ~ Gamma(v), which is below 2^-bits beyond z_max. Up to there, no
    # term exceeds 2^(bits + 3 z_max), and those after the first 3 z_max are negligible.
    z_max = math.ceil(1.5 * bits + math.sqrt(1.5 * nu * bits))
    with gmpy2.context(precision=2 * bits + 3 * z_max):
        v = mpfr(nu) / 2 + (mpfr(2) ** -bits if nu % 2 == 0 else 0)  # avoid the pole of both parts
        first = [mpfr(1)]
        second = [gmpy2.gamma(-v) / gmpy2.gamma(v)]
        for k in range(1, 3 * z_max):
            first.append(first[-1] / (k * (k - v)))
            second.append(second[-1] / (k * (k + v)))
        squares = [(mpfr(weight) * scale) ** 2 * nu / 4 for weight in w]
        pairs = [(square, square**v) for square in squares]
        largest = max(squares)
    with gmpy2.context():
        log_coefficients = np.array([[float(gmpy2.log2(abs(c))) for c in part] for part in (first, second)])
    exponents = np.arange(len(first)) + np.array([[0], [nu / 2]])

    def phi(y: mpfr) -> mpfr:
        with gmpy2.context() as context:
            log_q = float(gmpy2.log2(largest * y * y))
            if log_q > 2 * math.log2(z_max / 2):
                return mpfr(0)
            log_terms = log_coefficients + exponents * log_q
            context.precision = bits + math.ceil(log_terms.max())
            m, n = (np.flatnonzero(part > -bits).max(initial=0) for part in log_terms)
            regular = first[m::-1]
            singular = second[n::-1]
            y_squared = y * y
            y_power = y ** (2 * v)
            product = mpfr(1)
            for square, power in pairs:
                q = square * y_squared
                product *= _evaluate_polynomial(regular, q) + power * y_power * _evaluate_polynomial(
                    singular, q
                )
            return product

    return phi


def _evaluate_polynomial(coefficients: list[mpfr], z: mpfr) -> mpfr:
    """A polynomial at z, with the highest power first."""
    value = coefficients[0]
    for coefficient in coefficients[1:]:
        value = value * z + coefficient
    return value
