"""Distributions of the noise epsilon. Each has mean zero and a finite variance."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .validation import Array, validate_finite_array, validate_float, validate_float_array


@dataclass(frozen=True)
class StudentT:
    """`scale` times Student's t with 2 < nu <= 1000 degrees of freedom. It is not standardised.

    Examples
    --------
    >>> noise = sg.StudentT(nu=4, scale=3)
    >>> print(f"{noise.std() ** 2:.0f} {noise.moment(4)}")
    18 inf
    """

    nu: float = 3.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "nu", validate_float("nu", self.nu, 2, 1000, "(]"))
        object.__setattr__(self, "scale", validate_float("scale", self.scale, 0))

    def std(self) -> float:
        """The standard deviation."""
        return self.scale * math.sqrt(self.nu / (self.nu - 2))

    def sf(self, x: ArrayLike) -> Array:
        """P(epsilon > x)."""
        return special.stdtr(self.nu, -validate_float_array("x", x) / self.scale)

    def moment(self, q: float) -> float:
        """mu_q = E|epsilon|^q of Assumption 1, which is infinite for q >= nu."""
        if validate_float("q", q, 0) >= self.nu:
            return math.inf
        mixing = q / 2 * math.log(self.nu / 2) + math.lgamma((self.nu - q) / 2) - math.lgamma(self.nu / 2)
        return _compute_normal_moment(self.scale, q, mixing)

    def tail_constant(self) -> float:
        """The c in P(|epsilon| > y) ~ c / y**nu as y grows."""
        v = self.nu / 2
        return _compute_normal_moment(self.scale, self.nu, (v - 1) * math.log(v) - math.lgamma(v))


@dataclass(frozen=True)
class Gaussian:
    """The normal distribution with standard deviation `sigma`.

    Examples
    --------
    >>> print(f"{sg.Gaussian(sigma=2).sf(2 * 1.96):.3f}")
    0.025
    """

    sigma: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "sigma", validate_float("sigma", self.sigma, 0))

    def std(self) -> float:
        """The standard deviation."""
        return self.sigma

    def sf(self, x: ArrayLike) -> Array:
        """P(epsilon > x)."""
        return special.ndtr(-validate_float_array("x", x) / self.sigma)

    def moment(self, q: float) -> float:
        """mu_q = E|epsilon|^q of Assumption 1."""
        return _compute_normal_moment(self.sigma, validate_float("q", q, 0))


def _compute_normal_moment(sigma: float, q: float, log_factor: float = 0.0) -> float:
    """exp(log_factor) E|N(0, sigma^2)|^q, in logarithms so that only the result can overflow."""
    try:
        log_moment = (
            q * (math.log(sigma) + math.log(2) / 2) + math.lgamma((q + 1) / 2) - math.log(math.pi) / 2
        )
        return math.exp(log_moment + log_factor)
    except OverflowError:
        raise ValueError(f"q must give a moment that fits in a float; got {q:g}") from None


@dataclass(frozen=True)
class Pareto:
    """A skewed distribution: `scale` times (Y - E Y), where P(Y > y) = y**-shape for y >= 1, and shape > 2.

    Examples
    --------
    >>> print(sg.Pareto(shape=3).sf(0.5))  # E Y = 1.5, so this is P(Y > 2).
    0.125
    """

    shape: float = 3.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", validate_float("shape", self.shape, 2))
        object.__setattr__(self, "scale", validate_float("scale", self.scale, 0))

    def std(self) -> float:
        """The standard deviation."""
        return self.scale * math.sqrt(self.shape / (self.shape - 2)) / (self.shape - 1)

    def sf(self, x: ArrayLike) -> Array:
        """P(epsilon > x)."""
        return (
            np.maximum(validate_float_array("x", x) / self.scale + self.shape / (self.shape - 1), 1)
            ** -self.shape
        )


class Empirical:
    """Noise drawn from a finite sample or table, minus its mean.

    `values` are the data, such as residuals. `counts` holds their absolute or relative frequencies, and
    defaults to ones. The attributes `values` and `shares` hold the distinct centred values and their
    probabilities. The support is bounded, even if the data come from an unbounded distribution.

    Examples
    --------
    >>> noise = sg.Empirical([0, 10], counts=[9, 1])
    >>> print(noise.values, noise.shares, f"{noise.std():.1f}")
    [-1.  9.] [0.9 0.1] 3.0
    """

    def __init__(self, values: ArrayLike, counts: ArrayLike | None = None) -> None:
        values = _validate_column("values", values)
        counts = np.ones(len(values)) if counts is None else _validate_column("counts", counts)
        if len(counts) != len(values):
            raise ValueError(f"counts must have the length of values, {len(values)}; got {len(counts)}")
        if (counts < 0).any():
            raise ValueError(f"counts must not be negative; got {counts.min()}")
        values, indices = np.unique(values[counts > 0], return_inverse=True)
        if len(values) < 2:
            raise ValueError(f"values must contain at least 2 distinct numbers; got {len(values)}")
        totals = np.bincount(indices, counts[counts > 0] / counts.max())
        self.shares = totals / totals.sum()
        for _ in range(2):  # The second pass removes the rounding error of a large mean.
            values = values - np.sum(self.shares * values)
        self.values = values
        self.max_magnitude = float(max(-values[0], values[-1]))
        self._std = self.max_magnitude * math.sqrt(np.sum(self.shares * (values / self.max_magnitude) ** 2))
        self.values.flags.writeable = False
        self.shares.flags.writeable = False

    def __repr__(self) -> str:
        return f"Empirical({len(self.values)} values from {self.values[0]:.4g} to {self.values[-1]:.4g})"

    def std(self) -> float:
        """The standard deviation."""
        return self._std

    def sf(self, x: ArrayLike) -> Array:
        """P(epsilon > x)."""
        x = validate_float_array("x", x)
        upper_tails = np.append(np.cumsum(self.shares[::-1])[::-1], 0)
        return np.where(np.isnan(x), np.nan, upper_tails[np.searchsorted(self.values, x, "right")])[()]

    def moment(self, q: float) -> float:
        """mu_q = E|epsilon|^q of Assumption 1."""
        return float(np.sum(self.shares * np.abs(self.values) ** validate_float("q", q, 0)))


def _validate_column(name: str, data: ArrayLike) -> Array:
    """Return one column of finite numbers. True and False count as 1 and 0."""
    array = np.asanyarray(data)
    array = validate_finite_array(name, array.astype(int) if array.dtype == bool else array)
    if array.size != max(array.shape, default=1):
        raise ValueError(f"{name} must be one column of numbers; got an array of shape {array.shape}")
    return array.ravel()


Noise = StudentT | Gaussian | Pareto
SymmetricNoise = StudentT | Gaussian
MIN_EMPIRICAL_PROBABILITY = 1e-8  # The smallest probability that is accurate to 1% with Empirical noise.


def validate_symmetric_noise(noise: object) -> SymmetricNoise:
    """Return `noise` if the 12-digit tails are available for it."""
    if isinstance(noise, SymmetricNoise):
        return noise
    received = f"a {type(noise).__name__}" if isinstance(noise, Iterable) else repr(noise)
    raise ValueError(
        f"noise must be StudentT or Gaussian; got {received}. "
        "For data, WeightedSum and the planning functions also accept a single sg.Empirical(values)"
    )
