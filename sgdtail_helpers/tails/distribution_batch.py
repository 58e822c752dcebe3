"""Distributions of weighted sums that share their nodes, and therefore one path of integration."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..noise import Gaussian, SymmetricNoise
from ..validation import AccuracyError, Array, validate_float_array
from .compression import compress_rows
from .contour import Contour
from .student import StudentTerms

_ASYMPTOTIC_THRESHOLD = (
    1e12  # Beyond this multiple of the scale, the tail equals its one-jump asymptote to 1e-18.
)


class Terms(NamedTuple):
    """Terms with one noise. In row i, the weight `max_weight * nodes[j]` occurs `masses[i, j]` times."""

    noise: SymmetricNoise
    max_weight: float
    nodes: Array
    masses: Array

    def sum_squares(self) -> Array:
        """For each distribution, the sum of the squared weights over the square of the largest."""
        return (self.masses * self.nodes**2).sum(axis=1)

    def compute_scale(self) -> tuple[float, int]:
        """The largest weight times the scale of the noise, as (mantissa, exponent), which cannot overflow."""
        scale = self.noise.sigma if isinstance(self.noise, Gaussian) else self.noise.scale
        a, i = math.frexp(self.max_weight)
        b, j = math.frexp(scale)
        return a * b, i + j


class DistributionBatch:
    """One distribution or several. With several, x has a row for each."""

    def __init__(self, groups: list[Terms]) -> None:
        # The unit is a power of two near the largest scale: the root of the sum of squared scales.
        log_squares = []
        for terms in groups:
            mantissa, exponent = terms.compute_scale()
            log_squares.append(math.log2(mantissa**2 * terms.sum_squares().max()) + 2 * exponent)
        self._unit_exponent = math.floor(np.logaddexp2.reduce(log_squares) / 2)

        self._gaussian_variance, self._variance = np.zeros((2, len(groups[0].masses)))
        self._parts = []
        for terms in groups:
            mantissa, exponent = terms.compute_scale()
            scale = math.ldexp(mantissa, exponent - self._unit_exponent)
            if isinstance(terms.noise, Gaussian):
                self._gaussian_variance += scale**2 * terms.sum_squares()
            else:
                nu = terms.noise.nu
                sqrt_nu = math.sqrt(terms.noise.nu)
                self._variance += scale**2 * terms.sum_squares() * nu / (nu - 2)
                log_scale = math.log(mantissa * sqrt_nu) + (exponent - self._unit_exponent) * math.log(2)
                self._parts.append(StudentTerms(nu, terms.nodes, terms.masses, scale * sqrt_nu, log_scale))
        self._variance += self._gaussian_variance

    def logsf(self, x: ArrayLike) -> Array:
        """log P(S > x), finite far below the smallest float."""
        x = validate_float_array("x", x)
        upper = self._compute_log_sf_and_pdf(np.abs(x), self._unit_exponent)[0]
        return np.where(x < 0, np.log1p(-np.exp(upper)), upper)[()]

    @functools.cached_property
    def _contour(self) -> Contour:
        return Contour(self._gaussian_variance[:, None], self._parts)

    def _compute_log_sf_and_pdf(self, x: Array, unit_exponent: int) -> Array:
        """The log tail and log density of S / 2**self._unit_exponent at x / 2**unit_exponent, for x >= 0."""
        row = np.repeat(np.arange(len(self._variance)), x.size // len(self._variance)).reshape(x.shape)
        with np.errstate(over="ignore"):
            scaled = np.ldexp(x, -unit_exponent)
            if not self._parts:
                variance = self._variance[row]
                z = scaled / np.sqrt(variance)
                return np.array([special.log_ndtr(-z), -z * z / 2 - np.log(2 * math.pi * variance) / 2])
        logs = np.full((2, *x.shape), np.nan)
        is_integrated = scaled < _ASYMPTOTIC_THRESHOLD
        is_asymptotic = scaled >= _ASYMPTOTIC_THRESHOLD
        if is_integrated.any():
            logs[:, is_integrated] = self._contour.compute_log_integrals(
                scaled[is_integrated], row[is_integrated]
            )
        if is_asymptotic.any():
            mantissa, exponent = np.frexp(x[is_asymptotic])
            log_x = np.log(mantissa) + (exponent - unit_exponent) * math.log(2)
            jumps = np.array(
                [part.nu * (part.log_tail_scale[row[is_asymptotic]] - log_x) for part in self._parts]
            )
            slopes = np.log([[part.nu] for part in self._parts]) - log_x
            logs[:, is_asymptotic] = np.logaddexp.reduce(jumps), np.logaddexp.reduce(jumps + slopes)
        logs[0] = np.where(x == 0, math.log(0.5), np.minimum(logs[0], math.log(0.5)))
        return logs


def compute_logsf_by_row(w: Array, noise: SymmetricNoise, x: Array) -> Array:
    """`WeightedSum(w[i], noise).logsf(x[i])` for every row i, at a fraction of the cost."""
    magnitudes = np.abs(w)
    max_weight = magnitudes.max(axis=1, keepdims=True)
    magnitudes /= max_weight
    if isinstance(noise, Gaussian):
        nodes = np.ones(1)
        masses = np.square(magnitudes).sum(axis=1, keepdims=True)
    else:
        nodes, masses = compress_rows(magnitudes, noise.nu)
    try:
        with np.errstate(over="ignore"):
            rescaled_x = x * (max_weight.max() / max_weight)
        return DistributionBatch([Terms(noise, max_weight.max(), nodes, masses)]).logsf(rescaled_x)
    except AccuracyError:
        if len(w) == 1:
            raise
    logs = np.empty(x.shape)
    for similar_rows in np.array_split(
        np.argsort(masses @ nodes**2), 2
    ):  # They differ too much for one path.
        logs[similar_rows] = compute_logsf_by_row(w[similar_rows], noise, x[similar_rows])
    return logs
