"""The characteristic function of a weighted sum of Student t noises, continued off the real axis.

With v = nu / 2 and z = -iu, one noise contributes M(u) = 2 (z/2)^v K_v(z) / Gamma(v), which is its
characteristic function at y = -iu / sqrt(nu). Where |u| <= 2 sqrt(v), a power series gives M - 1 to
full relative accuracy. Elsewhere a recurrence in the order gives M.
"""

import functools
import math
from typing import NamedTuple

import mpmath
import numpy as np
from scipy import special

from ..validation import Array


class _Series(NamedTuple):
    """With q = z^2 / 4 and v = n + mu, M - 1 sums, for k >= 1, (plain_k + paired_k (q^mu - 1) / mu) q^k."""

    mu: float
    plain: Array
    paired: Array
    bessel: Array  # Coefficients of 0F1(; v + 1; q) from q^0 up. For real u, Im M = (u / unit)^nu 0F1.
    unit: float
    tail_unit: float  # P(t / sqrt(nu) > x) is asymptotic to (tail_unit / x)^nu.


@functools.lru_cache(maxsize=256)
def _compute_series(nu: float) -> _Series:
    """The two classical series of K_v each have a pole at even nu. Pairing their terms cancels it."""
    mp = _get_context()
    n = round(nu / 2)
    v = mp.mpf(nu) / 2 + mp.mpf(2) ** -100  # Avoids the pole, by far less than the resolution of float64.
    mu = v - n
    gamma = mp.gamma(v)
    regular = mp.one
    singular = mp.zero
    bessel = [1.0]
    plain = []
    paired = []
    for k in range(1, 60):
        regular /= k * (k - v)
        if k == n:
            singular = mp.pi / (mp.sinpi(v) * v * gamma**2)
        elif k > n:
            singular /= (k - n) * (k + mu)
        plain.append(float(regular - singular))
        paired.append(float(-mu * singular))
        bessel.append(bessel[-1] / (k * (nu / 2 + k)))
    term_bounds = (np.abs(plain) + np.abs(paired)) * (nu / 2) ** np.arange(1.0, 60)
    term_count = np.flatnonzero(term_bounds > 1e-18)[-1] + 1
    unit = 2 * (v * gamma**2 / mp.pi) ** (1 / (2 * v))
    tail_unit = (mp.gamma(v + 0.5) / (2 * v * gamma * mp.sqrt(mp.pi))) ** (1 / (2 * v))
    arrays = np.array(plain[:term_count]), np.array(paired[:term_count]), np.array(bessel[: term_count + 1])
    return _Series(float(mu), *arrays, float(unit), float(tail_unit))


@functools.cache
def _get_context() -> mpmath.MPContext:
    context = mpmath.MPContext()
    context.prec = 256
    return context


def _compute_powers(base: np.ndarray, count: int) -> np.ndarray:
    """Rows base^1, ..., base^count."""
    return np.cumprod(np.broadcast_to(base, (count, len(base))), axis=0)


def _multiply_matrices(left: Array, right: Array, out: Array | None = None) -> Array:
    """left @ right, in pieces too small for BLAS to use its threads, which costs more than it saves."""
    out = np.empty((len(left), right.shape[1])) if out is None else out
    rows = max(4, 2**18 // right.size)
    for start in range(0, len(left), rows):
        np.matmul(left[start : start + rows], right, out=out[start : start + rows])
    return out


def _evaluate_by_recurrence(v: float, z: np.ndarray, extra: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """M at the orders v + extra - 1 and v + extra, times exp(Re z / 2), which keeps both in range."""
    steps = math.ceil(v) - 1
    order = v - steps
    common = 2 * (z / 2) ** order * np.exp(-z.real / 2 - 1j * z.imag) / math.gamma(order)
    lower = common * special.kve(order, z)
    upper = common * special.kve(order + 1, z) * z / (2 * order)
    q = z * z / 4
    for k in range(1, steps + extra):
        lower, upper = upper, upper + q * lower / ((order + k) * (order + k - 1))
    return lower, upper


class StudentTerms:
    """The sum over j of masses_j log M(nodes_j * scale * s), for s in the first quadrant and nodes <= 1.

    `masses` has a row for each distribution, and so has every result.
    """

    def __init__(self, nu: float, nodes: Array, masses: Array, scale: float, log_scale: float) -> None:
        """`log_scale` replaces `scale` where that has underflowed relative to another noise."""
        self.nu = nu
        self._nodes = nodes
        self._masses = masses
        self._scale = scale
        self._log_scale = log_scale
        self._series = series = _compute_series(nu)
        self._tail_masses = masses * nodes**nu
        # Each term of the series is a function of the node times a function of s, so one matrix
        # product sums the series for every pair.
        powers = _compute_powers(nodes**2, len(series.plain)).T
        change = np.expm1(2 * series.mu * np.log(nodes))[:, None]
        self._is_logarithmic = series.paired != 0
        self._left = np.hstack([
            powers * (series.plain + series.paired * change / series.mu),
            (powers * series.paired * nodes[:, None] ** (2 * series.mu))[:, self._is_logarithmic],
        ])  # fmt: skip
        self._bessel_left = powers * series.bessel[1:]

    @property
    def phase_limit(self) -> float:
        """An s at which the phase of the largest term is near 2, short of the first zero of Im M."""
        v = self.nu / 2
        return (v + 1.3 * v ** (1 / 3)) / max(self._scale, 1e-200)

    @property
    def log_tail_scale(self) -> Array:
        """log A, where the tail of this sum is asymptotic to (A / x)^nu."""
        return self._log_scale + math.log(self._series.tail_unit) + np.log(self._tail_masses.sum(1)) / self.nu

    def _evaluate_series(self, s: np.ndarray) -> tuple[Array, np.ndarray, tuple[np.ndarray, ...], np.ndarray]:
        """Tables of Re M, Im M and log|M| by the series, and a workspace; the powers of q; and the indices
        outside the series' radius, with their z. One allocation holds the tables, which saves page faults.
        """
        mu = self._series.mu
        u = self._scale * s
        powers = _compute_powers(-u * u / 4, len(self._series.plain))
        log_q = 2 * np.log(np.maximum(np.abs(u), 1e-150) / 2) + 2j * (np.angle(s) - np.pi / 2)
        right = np.vstack([powers, powers[self._is_logarithmic] * (np.expm1(mu * log_q) / mu)])
        real, imag, modulus, workspace = tables = np.empty((4, len(self._nodes), len(s)))
        _multiply_matrices(self._left, right.real.copy(), out=real)
        _multiply_matrices(self._left, right.imag.copy(), out=imag)
        series_radius = math.sqrt(2 * self.nu)
        rows = np.flatnonzero(self._nodes * np.abs(u).max() > series_radius)
        row, column = np.nonzero(np.outer(self._nodes[rows], np.abs(u)) > series_radius)
        outside_indices = rows[row], column
        real[outside_indices] = imag[outside_indices] = 0
        np.multiply(np.add(real, 2, out=modulus), real, out=modulus)
        modulus += np.square(imag, out=workspace)  # |M|^2 - 1, with relative accuracy near 0.
        np.multiply(np.log1p(modulus, out=modulus), 0.5, out=modulus)
        real += 1
        return tables, powers, outside_indices, -1j * self._nodes[outside_indices[0]] * u[column]

    def evaluate_off_axis(self, s: np.ndarray) -> np.ndarray:
        """The sum, for complex s."""
        (real, imag, modulus, phase), _, outside_indices, z = self._evaluate_series(s)
        np.arctan2(imag, real, out=phase)
        if z.size:
            v = self.nu / 2
            value = np.log(_evaluate_by_recurrence(v, z)[1])
            root = np.sqrt(1 + (z / v) ** 2)
            debye = v * (np.log(1 + root) - root).imag  # Within 1 of the phase, so it selects the branch.
            modulus[outside_indices] = value.real - z.real / 2
            phase[outside_indices] = value.imag + 2 * np.pi * np.round((debye - value.imag) / (2 * np.pi))
        return _multiply_matrices(self._masses, modulus) + 1j * _multiply_matrices(self._masses, phase)

    def evaluate_on_axis(self, s: Array) -> tuple[Array, Array]:
        """The real part of the sum and the log of its imaginary part, for 0 < s <= phase_limit.

        The imaginary part carries the whole power tail and may be 1e-300 of the real part, so it comes
        from the Bessel function J and not from complex arithmetic.
        """
        (real, imag, modulus, bessel), powers, outside_indices, z = self._evaluate_series(s)
        _multiply_matrices(self._bessel_left, powers, out=bessel)
        bessel += 1
        if z.size:
            v = self.nu / 2
            q = (z * z).real / 4
            value, next_value = _evaluate_by_recurrence(v, z, extra=1)
            ratio = np.ones_like(q)  # Of 0F1 at consecutive orders, by its continued fraction.
            for k in range(int(12 * v ** (1 / 3)) + 12, 0, -1):
                ratio = 1 / (1 + q * ratio / ((v + k) * (v + k + 1)))
            bessel[outside_indices] = 1 / (
                next_value.real + q * ratio * value.real / (v * (v + 1))
            )  # The Wronskian.
            real[outside_indices] = value.real
            imag[outside_indices] = value.imag
            modulus[outside_indices] = np.log(np.abs(value))
        np.maximum(imag, 1e-100, out=imag)
        bessel *= np.divide(np.arctan2(imag, real, out=real), imag, out=real)  # Now phase / (u / unit)^nu.
        ratio = s * (self._scale / self._series.unit)
        log_ratio = np.log(ratio) if self._scale > 1e-200 else np.log(s / self._series.unit) + self._log_scale
        log_phase = self.nu * log_ratio + np.log(_multiply_matrices(self._tail_masses, bessel))
        return _multiply_matrices(self._masses, modulus), log_phase
