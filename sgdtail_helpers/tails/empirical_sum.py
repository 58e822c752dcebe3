"""The distribution of a weighted sum of `Empirical` noises.

The sum S is discrete, so its characteristic function does not decay. Gaussian smoothing makes it decay, and
the smoothed tail just left and right of x encloses the true tail at x. The bandwidth is reduced until that
enclosure is tight. docs/method.md has the argument. Lengths here are in standard deviations of S.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special

from ..noise import MIN_EMPIRICAL_PROBABILITY, Empirical
from ..validation import AccuracyError, Array, validate_float_array
from .characteristic import MAX_FREQUENCY, get_characteristic_function

_RTOL = 0.009  # With _ATOL, this leaves a margin for rounding, for merged weights, and for two tails.
_ATOL = 4e-11
_DECIMALS = 11
_TRUNCATED_PROBABILITY = 1e-12  # The probability, on each side, that the Fourier series may ignore.
_SERIES_ERROR = 6e-12  # That probability, plus the omitted terms.
_ENCLOSURE_SHIFT = 3.5  # In bandwidths.
_CUTOFF_SHIFT = 7.5  # In bandwidths. The normal tail beyond it is part of _SERIES_ERROR.
_MAX_BANDWIDTH = 1 / 64
_MAX_REFINEMENTS = 8
_FREQUENCY_BAND = 2.0  # Frequencies are screened in bands of this width.
_MAX_TERMS = 2**22
_MAX_FACTORS = 5e8  # A few seconds of work.
_MAX_UNMERGED_WEIGHTS = 4096
_MAX_LATTICE_VALUES = 4096
_GOLDEN_FRACTION = (math.sqrt(5) - 1) / 2
_SIMULATION_ADVICE = "simulate instead: rng.choice(noise.values, (runs, len(w)), p=noise.shares) @ w"


class EmpiricalSum:
    """`WeightedSum` describes the methods."""

    def __init__(self, w: Array, noise: Empirical, counts: Array | None) -> None:
        if counts is None:
            w, multiplicities = np.unique(w, return_counts=True)
            counts = multiplicities.astype(float)
        elif (counts % 1).any():
            raise ValueError(
                f"with Empirical noise, counts must be integers; got {counts[counts % 1 > 0][0]}"
            )
        else:
            counts = counts[np.argsort(w, kind="stable")]
            w = np.sort(w)
        max_weight = max(-w[0], w[-1])
        self._counts = counts
        self._w = w / max_weight
        relative_std = math.sqrt(np.sum(self._counts * self._w**2)) * (noise.std() / noise.max_magnitude)
        self._w /= relative_std  # For values in [-1, 1], and a sum of variance 1.
        self._std = float(relative_std * max_weight * noise.max_magnitude)
        self._phi = get_characteristic_function(noise)
        extremes = noise.values[[0, -1]] / noise.max_magnitude
        self._low = -self._compute_upper_limit(-extremes)
        self._high = self._compute_upper_limit(extremes)
        self._lattice_origin = self._counts[0] * self._w[0] * extremes[0]
        self._lattice_span = abs(self._w[0]) * _find_lattice_span(noise) if len(w) == 1 else 0.0
        self._smoothed_cache: list[_SmoothedDistribution] = []

    def std(self) -> float:
        return self._std

    def sf(self, x: ArrayLike) -> Array:
        return self._compute_tail(validate_float_array("x", x), side=1)

    def cdf(self, x: ArrayLike) -> Array:
        return self._compute_tail(validate_float_array("x", x), side=-1)

    def logsf(self, x: ArrayLike) -> Array:
        tail = self.sf(x)
        _validate_probabilities(tail)
        return np.log(tail)

    def pdf(self, x: ArrayLike) -> Array:
        raise ValueError("a sum of Empirical noises is discrete and has no density: take differences of cdf")

    def isf(self, q: ArrayLike) -> Array:
        return self._compute_quantiles(validate_float_array("q", q), side=1)

    def ppf(self, q: ArrayLike) -> Array:
        return self._compute_quantiles(validate_float_array("q", q), side=-1)

    def compute_probability_outside(self, low: float, high: float, threshold: float = math.nan) -> float:
        """P(S < low or S > high). Refinement stops once it is known to be above or below `threshold`."""
        z = self._move_between_atoms(np.array([low, high]) / self._std, tie_side=np.array([-1, 1]))
        for smoothed in self._iterate_refinements():
            lower, estimate, upper = smoothed.enclose_tail(z, np.array([-1, 1])).sum(axis=1)
            if lower > threshold or upper < threshold or _is_accurate(lower, estimate, upper):
                return float(np.clip(np.round(estimate, _DECIMALS + 1), 0, 1))
        raise _create_accuracy_error(
            "at this tolerance", "estimate_steps(..., by='nagaev') gives steps that are enough"
        )

    def _move_between_atoms(self, z: Array, tie_side: NDArray[np.int64] | int) -> Array:
        """On a lattice the tail is constant between atoms, so use the midpoint, where smoothing converges."""
        if self._lattice_span < 1e-5:
            return z
        index = (z - self._lattice_origin) / self._lattice_span
        return self._lattice_origin + (np.floor(index + 1e-7 * tie_side) + 0.5) * self._lattice_span

    def _compute_tail(self, x: Array, side: int) -> Array:
        with np.errstate(over="ignore"):
            z = self._move_between_atoms(x.ravel() / self._std, tie_side=1)
        tails = np.full(z.shape, np.nan)
        pending = np.flatnonzero(~np.isnan(z))
        for smoothed in self._iterate_refinements():
            lower, estimate, upper = smoothed.enclose_tail(z[pending], side)
            tails[pending] = np.where(lower > 0, np.round(estimate, _DECIMALS), 0)
            pending = pending[~_is_accurate(lower, estimate, upper)]
            if not pending.size:
                return np.minimum(tails, 1).reshape(x.shape)[()]
        raise _create_accuracy_error(f"at x = {x.flat[pending[0]]:g}")

    def _compute_quantiles(self, q: Array, side: int) -> Array:
        """Each is found in whichever tail holds less than a half."""
        tails = np.minimum(q, 1 - q).ravel()
        sides = np.where(q.ravel() > 0.5, -side, side)
        pending = np.flatnonzero(tails >= 0)
        _validate_probabilities(tails[pending] * (1 + 1e-6))  # 1 - q has lost some digits.
        z = np.full(tails.shape, np.nan)
        for smoothed in self._iterate_refinements():
            z[pending] = smoothed.solve_quantiles(tails[pending], sides[pending])
            lower, _, upper = smoothed.enclose_tail(z[pending], sides[pending])
            pending = pending[~_is_accurate(lower, tails[pending], upper)]
            if not pending.size:
                return (z * self._std).reshape(q.shape)[()]
        raise _create_accuracy_error(f"at the quantile for q = {q.flat[pending[0]]:g}")

    def _compute_upper_limit(self, extremes: Array) -> float:
        """A point that the sum exceeds with at most _TRUNCATED_PROBABILITY, by Bennett's inequality."""
        jumps = np.maximum(self._w * extremes[0], self._w * extremes[1])
        jump = max(jumps.max(), 1e-3)  # Any bound on the terms will do, and this one avoids cancellation.

        def compute_log_bound(z: float) -> float:
            return (jump * z - (1 + jump * z) * math.log1p(jump * z)) / jump**2

        depth = -math.log(_TRUNCATED_PROBABILITY)
        bennett = optimize.brentq(lambda z: compute_log_bound(z) + depth, 0, depth * (1 + jump))
        return min(bennett, (self._counts @ jumps) * (1 + 1e-12))

    def _iterate_refinements(self) -> Iterator[_SmoothedDistribution]:
        """Smoothed distributions of decreasing bandwidth, until the limits on work are reached."""
        yield from self._smoothed_cache
        while len(self._smoothed_cache) < _MAX_REFINEMENTS and (
            smoothed := self._create_smoothed(_MAX_BANDWIDTH / 3 ** len(self._smoothed_cache))
        ):
            self._smoothed_cache.append(smoothed)
            yield smoothed

    def _create_smoothed(self, bandwidth: float) -> _SmoothedDistribution | None:
        w, counts = _merge_weights(self._w, self._counts, 30 * bandwidth)
        # Frequent weights come first and magnitudes are interleaved, so that most products vanish early.
        order = np.lexsort([np.arange(len(w)) * _GOLDEN_FRACTION % 1, -counts])
        w = w[order]
        counts = counts[order]

        period = self._high - self._low + 4 * _CUTOFF_SHIFT * bandwidth
        spacing = 2 * math.pi / period
        terms_per_band = math.ceil(_FREQUENCY_BAND / spacing)
        band = terms_per_band * spacing
        band_centres = np.arange(band / 2, _CUTOFF_SHIFT / bandwidth + band, band)
        bands = np.flatnonzero(self._phi.find_significant_bands(w, counts, band_centres, band / 2))
        size = len(bands) * terms_per_band
        max_frequency = np.abs(w).max() * (bands[-1] + 1) * band
        if size > _MAX_TERMS or size * len(w) > _MAX_FACTORS or max_frequency > MAX_FREQUENCY:
            return None

        k = np.add.outer(terms_per_band * bands, np.arange(0.5, terms_per_band)).ravel()
        y = spacing * k
        products, errors = self._phi.evaluate_product(w, counts, y, np.exp(-((bandwidth * y) ** 2) / 2))
        is_nonzero = products != 0
        max_error = _SERIES_ERROR + np.sum(errors / (math.pi * k))
        return _SmoothedDistribution(
            bandwidth,
            y[is_nonzero],
            products[is_nonzero] / (math.pi * k[is_nonzero]),
            max_error,
            self._low,
            self._high,
        )


class _SmoothedDistribution:
    """The tails of S + bandwidth * N(0, 1), by the Fourier series of a square wave, to within `max_error`."""

    def __init__(
        self,
        bandwidth: float,
        y: Array,
        terms: NDArray[np.complex128],
        max_error: float,
        low: float,
        high: float,
    ) -> None:
        self._bandwidth = bandwidth
        self._y = y
        self._terms = terms
        self._max_error = max_error
        self._low = low
        self._high = high

    def compute_tail(self, z: Array, side: NDArray[np.int64] | int) -> Array:
        """The probability of lying above z if `side` is 1, and below if it is -1."""
        z = np.clip(
            z, self._low - _CUTOFF_SHIFT * self._bandwidth, self._high + _CUTOFF_SHIFT * self._bandwidth
        )
        chunks = np.array_split(z, 1 + z.size * self._y.size // 2**20)
        sums = [(np.exp(-1j * np.outer(chunk, self._y)) @ self._terms).imag for chunk in chunks]
        return 0.5 + np.concatenate(sums) * side

    def enclose_tail(self, z: Array, side: NDArray[np.int64] | int) -> Array:
        """Three rows for the tail of S itself: a lower bound, an estimate and an upper bound."""
        far_inside, inside, estimate, outside = (
            self.compute_tail(z + side * shift * self._bandwidth, side)
            for shift in (-_CUTOFF_SHIFT, -_ENCLOSURE_SHIFT, 0, _ENCLOSURE_SHIFT)
        )
        shift_probability = special.ndtr(-_ENCLOSURE_SHIFT)
        upper = (inside + self._max_error) / (1 - shift_probability)
        lower = (
            outside
            - self._max_error
            - shift_probability * (far_inside + self._max_error) / special.ndtr(_ENCLOSURE_SHIFT)
        )
        is_above = side * np.ones_like(z) > 0
        certain = np.where(z > self._high, ~is_above, is_above)
        return np.where((z < self._low) | (z > self._high), certain, [lower, estimate, upper])

    def solve_quantiles(self, tails: Array, sides: NDArray[np.int64]) -> Array:
        """The z at which the smoothed tails have these values, by bisection."""
        z = np.full(tails.shape, (self._low + self._high) / 2)
        increment = self._high - self._low
        while increment > 1e-9:
            increment /= 2
            z += increment * sides * np.sign(self.compute_tail(z, sides) - tails)
        return z


def _find_lattice_span(noise: Empirical) -> float:
    """The span of a lattice that contains the values, in units of their largest magnitude, or 0."""
    offsets = (noise.values - noise.values[0]) / noise.max_magnitude
    for divisor in range(1, 13) if len(offsets) <= _MAX_LATTICE_VALUES else []:
        indices = offsets / np.diff(offsets).min() * divisor
        if np.abs(indices - indices.round()).max() < 1e-9:
            return offsets[-1] / indices[-1].round()
    return 0.0


def _merge_weights(w: Array, counts: Array, width: float) -> tuple[Array, Array]:
    """Fewer weights, for ascending `w`. Each bin becomes three with its count, mean and variance.

    A bin is at most `width` wide, and at most 1% of its weights.
    """
    if len(w) <= _MAX_UNMERGED_WEIGHTS:
        return w, counts
    relative = np.abs(w).max() * 0.99 ** np.arange(2500)
    edges = np.concatenate([relative, -relative, np.arange(w[0], w[-1], width)])
    first = np.unique(np.append(np.searchsorted(w[:-1], edges), 0))
    total = np.add.reduceat(counts, first)
    mean = np.add.reduceat(counts * w, first) / total
    squares = np.add.reduceat(counts * (w - np.repeat(mean, np.diff(first, append=len(w)))) ** 2, first)
    pairs = total // 2
    offset = np.sqrt(squares / np.maximum(2 * pairs, 1))
    w = np.concatenate([mean - offset, mean + offset, mean])
    counts = np.concatenate([pairs, pairs, total % 2])
    return w[counts > 0], counts[counts > 0]


def _is_accurate(lower: Array, estimate: Array, upper: Array) -> NDArray[np.bool_]:
    return np.maximum(upper - estimate, estimate - lower) <= np.maximum(_RTOL * lower, _ATOL)


def _validate_probabilities(probabilities: Array) -> None:
    if np.any(probabilities < MIN_EMPIRICAL_PROBABILITY):
        raise AccuracyError(
            f"with Empirical noise the probability must be at least {MIN_EMPIRICAL_PROBABILITY:g}; "
            f"got {np.nanmin(probabilities):g}. For rarer events use a bound, such as nagaev_bound"
        )


def _create_accuracy_error(where: str, advice: str = _SIMULATION_ADVICE) -> AccuracyError:
    return AccuracyError(
        f"the tail {where} has a discontinuity that prevents 1% accuracy, as with few terms, "
        f"a lattice or a huge outlier; {advice}"
    )
