"""Validation of the terms of a weighted sum: the weights, their counts and their noise distributions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..noise import Empirical, SymmetricNoise, validate_symmetric_noise
from ..steps import MAX_STEPS
from ..validation import Array, validate_finite_array

MAX_DISTRIBUTIONS = 64
MAX_COUNTED_WEIGHTS = 50_000  # These are not compressed, because a count can make any of them significant.


def validate_weights(w: ArrayLike) -> Array:
    """Return `w` as a vector of 1 to MAX_STEPS finite numbers, not all zero."""
    w = np.atleast_1d(validate_finite_array("w", w))
    if w.ndim != 1 or not 1 <= w.size <= MAX_STEPS:
        raise ValueError(f"w must be a vector of 1 to {MAX_STEPS:.0e} weights; got the shape {w.shape}")
    if not w.any():
        raise ValueError("w must contain a non-zero weight; got all zeros")
    return w


def validate_counts(counts: ArrayLike | None, w: Array, noise: object) -> Array | None:
    """Return the multiplicity of each weight in `w`, or None if `counts` is None."""
    if counts is None:
        return None
    counts = validate_finite_array("counts", counts)
    if not isinstance(noise, SymmetricNoise | Empirical):
        raise ValueError(f"counts requires a single noise distribution; got a {type(noise).__name__}")
    if w.size > MAX_COUNTED_WEIGHTS:
        raise ValueError(f"counts requires at most {MAX_COUNTED_WEIGHTS} weights; got {w.size}")
    if np.atleast_1d(counts).shape != w.shape or counts.min() < 1:
        raise ValueError(
            f"counts must be {w.size} numbers of at least 1; got {counts.size}, from {counts.min()}"
        )
    return np.atleast_1d(counts)


def group_weights_by_noise(
    w: Array, noise: SymmetricNoise | Sequence[SymmetricNoise]
) -> dict[SymmetricNoise, Array]:
    """Group validated weights by distribution. A distribution with only zero weights is omitted."""
    if not isinstance(noise, list | tuple | np.ndarray) or np.asarray(noise[:1]).dtype != object:
        return {validate_symmetric_noise(noise): w}
    if len(noise) != len(w):
        raise ValueError(f"noise must have one distribution for each of {len(w)} weights; got {len(noise)}")
    indices: dict[SymmetricNoise, int] = {}
    index = np.fromiter(
        (indices.setdefault(validate_symmetric_noise(n), len(indices)) for n in noise), np.int32
    )
    if len(indices) > MAX_DISTRIBUTIONS:
        raise ValueError(f"noise must have at most {MAX_DISTRIBUTIONS} distinct entries; got {len(indices)}")
    groups = {distribution: w[index == i] for distribution, i in indices.items()}
    return {distribution: group for distribution, group in groups.items() if group.any()}
