"""A comparison as text that is the same on every processor, and its values for claims.json."""

from typing import Any

import numpy as np

from ...validation import Array
from .comparisons import Comparison

_ROUNDING_RTOL = (
    1e-7  # Digits below this fraction of the values vary between processors, so they are not shown.
)
_MAX_STORED_VALUES = 200


def describe_comparison(check: Comparison) -> str:
    """One sentence about the entry that fails worst, or else comes nearest to failing."""
    size = check.passed.size
    failure_count = np.count_nonzero(~check.passed)
    if not size:
        return "There were no values to compare."
    with np.errstate(all="ignore"):
        margins = (_compute_tolerance_margin if "expected" in check.arrays else _compute_interval_margin)(
            **check.arrays
        )
        margins = np.where(np.isnan(margins), np.where(check.passed, 0, -np.inf), margins)
        candidates = ~check.passed if failure_count else check.passed
        # Margins that differ only by rounding are tied, and the first of them is shown.
        i = int(np.argmax(candidates & np.isclose(margins, margins[candidates].min(), rtol=1e-4, atol=1e-12)))
    entry = {name: array[i] for name, array in check.arrays.items()}
    if failure_count and size > 1:
        return (
            f"{failure_count} of {size} values fail. The worst, number {i + 1}, is {_format_entry(**entry)}."
        )
    if "expected" in entry and margins[i] == np.inf:  # They differ only by rounding, which varies.
        entry["value"] = entry["expected"]
    if size == 1:
        return f"Computed {_format_entry(**entry)}."
    return f"All {size} values pass. The smallest margin is at {_format_entry(**entry)}."


def _compute_tolerance_margin(value: Array, expected: Array, allowed: Array) -> Array:
    """The tolerance minus the difference, over the smaller of the two. Rounding error counts as zero."""
    difference = np.abs(value - expected)
    rounding = _ROUNDING_RTOL * np.abs(expected) + np.minimum(allowed, 1e-9) * (expected == 0)
    return np.where(
        (difference <= allowed) & (difference <= rounding),
        np.inf,
        (allowed - difference) / np.minimum(difference, allowed),
    )


def _compute_interval_margin(value: Array, low: Array, high: Array) -> Array:
    """The distance to the nearer limit, over the range, or else over the smaller of the two numbers."""
    # A value of 0 is not near failure at a lower limit of 0.
    distance = np.minimum(np.where((low == 0) & (value == 0), np.inf, value - low), high - value)
    size = np.minimum(np.abs(value), np.abs(np.where(np.isinf(low), high, low)))
    return distance / np.where(np.isinf(high - low), size, high - low)


def _format_entry(value: float, **limits: float) -> str:
    if "expected" in limits:
        tolerance = f" ± {limits['allowed']:.2g}" if limits["allowed"] else ""
        return f"{value:.6g}, against {limits['expected']:.6g}{tolerance}"
    low = limits["low"]
    high = limits["high"]
    if np.isinf(low) or np.isinf(high):
        side, limit = ("an upper", high) if np.isinf(low) else ("a lower", low)
        return f"{value:.6g}, against {side} limit of {limit:.6g}"
    return f"{value:.6g}, against the limits {low:.6g} and {high:.6g}"


def serialize_values(check: Comparison) -> dict[str, Any]:
    """At most 200 evenly spaced entries of each array, with null where one is not finite."""
    record = {}
    for name, array in check.arrays.items():
        if not np.isinf(array).all():
            entries = [
                v if np.isfinite(v) else None for v in array[:: -(-array.size // _MAX_STORED_VALUES)].tolist()
            ]
            record[name] = entries[0] if (array == array[0]).all() else entries
    return record
