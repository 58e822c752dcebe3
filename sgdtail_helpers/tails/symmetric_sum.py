"""The distribution of a weighted sum of Student t and Gaussian noises."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..noise import Gaussian, SymmetricNoise
from ..validation import AccuracyError, Array, validate_float_array
from .compression import compress_weights
from .distribution_batch import DistributionBatch, Terms


class SymmetricSum(DistributionBatch):
    """`WeightedSum` describes the methods."""

    def __init__(self, groups: dict[SymmetricNoise, Array], counts: Array | None) -> None:
        terms = []
        for noise, group in groups.items():
            max_weight = max(group.max(), -group.min())
            if counts is not None:
                is_significant = np.abs(group) / max_weight > 1e-200  # No count can offset a smaller ratio.
                nodes = np.abs(group[is_significant]) / max_weight
                masses = counts[is_significant]
            elif isinstance(noise, Gaussian):
                nodes = np.ones(1)
                masses = np.array([np.square(group / max_weight).sum()])
            else:
                nodes, masses = compress_weights(group, noise.nu)
            terms.append(Terms(noise, max_weight, nodes, masses[None]))
        super().__init__(terms)

    def std(self) -> float:
        return float(np.ldexp(math.sqrt(self._variance[0]), self._unit_exponent))

    def sf(self, x: ArrayLike) -> Array:
        x = validate_float_array("x", x)
        upper = np.where(x == 0, 0.5, np.exp(self._compute_log_sf_and_pdf(np.abs(x), self._unit_exponent)[0]))
        return np.where(x < 0, 1 - upper, upper)[()]

    def cdf(self, x: ArrayLike) -> Array:
        return self.sf(-validate_float_array("x", x))

    def pdf(self, x: ArrayLike) -> Array:
        return np.exp(
            self._compute_log_sf_and_pdf(np.abs(validate_float_array("x", x)), self._unit_exponent)[1]
            - self._unit_exponent * math.log(2)
        )[()]

    def isf(self, q: ArrayLike) -> Array:
        q = validate_float_array("q", q)
        tail = np.minimum(q, 1 - q)
        x = np.select([tail == 0, tail == 0.5], [np.inf, 0.0], np.nan)
        is_inside = (tail > 0) & (tail < 0.5)
        with np.errstate(over="ignore"):
            x[is_inside] = np.ldexp(self._compute_quantiles(tail[is_inside]), self._unit_exponent)
        return np.where(q > 0.5, -x, x)[()]

    def ppf(self, q: ArrayLike) -> Array:
        return 0.0 - self.isf(q)

    def _compute_quantiles(self, q: Array) -> Array:
        """Scaled quantiles for 0 < q < 1/2, by Newton's method on log-log axes inside a bracket."""
        log_q = np.log(q)
        x = -special.ndtri(q) * (1 if self._parts else math.sqrt(self._variance[0]))
        if not self._parts:
            return x
        low = (0.5 - q) / 10  # By the peak density.
        high = math.sqrt(self._variance[0]) / np.sqrt(q)  # By Chebyshev's inequality.
        jump = np.max([np.exp(part.log_tail_scale - log_q / part.nu) for part in self._parts], axis=0)
        x = np.where(q < 0.01, np.maximum(x, jump), x)
        active = np.arange(len(q))
        for iteration in range(200):
            if not active.size:
                return x
            current = x[active]
            log_sf, log_pdf = self._compute_log_sf_and_pdf(current, 0)
            residual = log_sf - log_q[active]
            low[active] = np.where(residual > 0, current, low[active])
            high[active] = np.where(residual > 0, high[active], current)
            newton = current * np.exp(np.clip(residual * np.exp(log_sf - log_pdf - np.log(current)), -30, 30))
            is_converged = (
                np.abs(residual) < 1e-9 * np.minimum(1, current) + 1e-13
            )  # One more step squares this.
            is_inside = (low[active] < newton) & (newton < high[active])
            is_inside &= is_converged | (iteration % 6 < 5)  # Newton can cycle across the crossover.
            middle = np.sqrt(low[active]) * np.sqrt(high[active])
            x[active] = np.where(is_inside, newton, np.where(is_converged, current, middle))
            active = active[~is_converged]
        raise AccuracyError("the quantile did not converge")
