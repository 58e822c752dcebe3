"""The comparisons that a claim can make. Each takes numbers or arrays, and fails on NaN or on no values."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import stats

from ...validation import Array

FALSE_ALARM_RATE = 1e-6


@dataclass(frozen=True, eq=False)
class Comparison:
    """Which entries passed. `arrays` holds `value`, with `expected` and `allowed` or `low` and `high`."""

    passed: NDArray[np.bool_]
    arrays: dict[str, Array] = field(repr=False)
    false_alarm: float | None = None

    @property
    def holds(self) -> bool:
        return bool(self.passed.size and self.passed.all())

    @property
    def is_refuted(self) -> bool:
        """Whether it fails on real numbers. NaN, or no values at all, neither confirms nor refutes."""
        return not self.passed.all() and not np.isnan([*self.arrays.values()]).any()


def close(value: ArrayLike, expected: ArrayLike, *, rtol: ArrayLike = 0, atol: ArrayLike = 0) -> Comparison:
    """|value - expected| <= atol + rtol |expected|, for every entry."""
    value, expected, rtol, atol = _broadcast_flat(value, expected, rtol, atol)
    with np.errstate(invalid="ignore"):
        difference = np.abs(value - expected)
        tolerance = atol + rtol * np.abs(expected)
    arrays = {"value": value, "expected": expected, "allowed": tolerance}
    return Comparison(np.isfinite(difference) & (difference <= tolerance), arrays)


def between(value: ArrayLike, low: ArrayLike, high: ArrayLike) -> Comparison:
    """low <= value <= high, for every entry."""
    value, low, high = _broadcast_flat(value, low, high)
    arrays = {"value": value, "low": low, "high": high}
    return Comparison(np.isfinite(value) & (low <= value) & (value <= high), arrays)


def at_most(value: ArrayLike, bound: ArrayLike) -> Comparison:
    """value <= bound, for every entry."""
    return between(value, -np.inf, bound)


def at_least(value: ArrayLike, bound: ArrayLike) -> Comparison:
    """value >= bound, for every entry."""
    return between(value, bound, np.inf)


def counts_match(
    counts: ArrayLike, runs: int, chance: ArrayLike, up_to: ArrayLike | None = None
) -> Comparison:
    """Each count is plausible for `runs` trials with the success probability `chance`, or one up to `up_to`.

    The limits are exact binomial quantiles, with a joint false-alarm rate of at most 1e-6.
    A probability above 1, as a loose bound gives, is treated as 1.
    """
    level = FALSE_ALARM_RATE / (2 * max(np.size(counts), 1))
    low = np.clip(chance, 0, 1)
    high = np.clip(chance if up_to is None else up_to, 0, 1)
    check = between(counts, stats.binom.ppf(level, runs, low), stats.binom.isf(level, runs, high))
    return replace(check, false_alarm=FALSE_ALARM_RATE)


def _broadcast_flat(*values: ArrayLike) -> list[Array]:
    """Flat arrays of one length. A masked entry becomes NaN, and so fails."""
    arrays = (np.ma.asarray(value, dtype=float).filled(np.nan) for value in values)
    return [array.flatten() for array in np.broadcast_arrays(*arrays)]
