"""Replace many weights by a few hundred nodes and masses that give the same sums of smooth functions."""

import functools

import numpy as np

from ..validation import Array

_ORDER = 16
_ANGLES = np.pi * (np.arange(_ORDER) + 0.5) / _ORDER
_MOMENTS_TO_MASSES = np.cos(np.outer(np.arange(_ORDER), _ANGLES)) * 2 / _ORDER
_MOMENTS_TO_MASSES[0] /= 2
_NEGLIGIBLE_WEIGHT = 1e-14  # 1e8 weights this far below the largest hold 1e-20 of the variance.
_CHUNK_SIZE = 2**14


@functools.lru_cache(maxsize=256)
def _compute_bin_edges(nu: float) -> Array:
    """Ascending edges up to 1. Bins are narrow enough to resolve |w|**nu wherever that is significant."""
    log_ratios = [0.0]
    while log_ratios[-1] < -np.log(_NEGLIGIBLE_WEIGHT):
        log_ratio = log_ratios[-1]
        width = 3 / nu if nu * log_ratio < 56 else log_ratio / 3
        max_width = 1 if log_ratio > 2 else 3 / (nu + 2) + log_ratio / 4  # Zeros of phi lie near the top.
        log_ratios.append(log_ratio + min(width, max_width))
    return np.exp(-np.array(log_ratios[::-1]))


def compress_weights(w: Array, nu: float) -> tuple[Array, Array]:
    """Return (nodes, masses) with sum(masses * f(nodes)) = sum(f(|w| / max|w|)) to rounding error.

    Here f is the log characteristic function of t_nu at any fixed multiple of its argument. A dense
    bin becomes the Chebyshev points of its range in log|w|, and a sparse bin keeps its own weights.
    """
    magnitudes = np.abs(w)
    magnitudes.sort()
    magnitudes /= magnitudes[-1]
    boundaries = np.unique(
        np.append(np.searchsorted(magnitudes, _compute_bin_edges(nu)[:-1]), len(magnitudes))
    )
    first = boundaries[:-1]
    counts = np.diff(boundaries)
    is_dense = counts > _ORDER
    sparse_nodes = np.concatenate(
        [magnitudes[:0], *(magnitudes[i : i + n] for i, n in np.c_[first, counts][~is_dense])]
    )
    if not is_dense.any():
        return sparse_nodes, np.ones_like(sparse_nodes)

    nodes, masses = _compute_chebyshev_rule(
        magnitudes, boundaries, magnitudes[first], magnitudes[boundaries[1:] - 1]
    )
    return np.append(sparse_nodes, nodes[is_dense]), np.append(np.ones_like(sparse_nodes), masses[is_dense])


def compress_rows(magnitudes: Array, nu: float) -> tuple[Array, Array]:
    """Like `compress_weights`, for rows whose maximum is 1: shared nodes, and masses for each row.

    Every bin becomes the Chebyshev points of its whole range, so that the rows can share them.
    """
    edges = _compute_bin_edges(nu)
    masses = []
    for row in np.sort(magnitudes):
        boundaries = np.append(np.searchsorted(row, edges[:-1]), len(row))
        nodes, row_masses = _compute_chebyshev_rule(row, boundaries, edges[:-1], edges[1:])
        masses.append(row_masses.ravel())
    is_used = np.any(masses, axis=0)
    return nodes.ravel()[is_used], np.array(masses)[:, is_used]


def _compute_chebyshev_rule(
    magnitudes: Array, boundaries: np.ndarray, low: Array, high: Array
) -> tuple[Array, Array]:
    """A row of nodes and one of masses for each bin. The bins lie between `boundaries`, from low to high."""
    low = np.log(low)
    high = np.log(high)
    centre = (high + low) / 2
    radius = np.maximum((high - low) / 2, 1e-15)
    moments, squares = _compute_chebyshev_moments(magnitudes, boundaries, centre, radius)
    nodes = np.exp(centre[:, None] + radius[:, None] * np.cos(_ANGLES))
    masses = moments @ _MOMENTS_TO_MASSES
    # A Gaussian tail near 1e-280 magnifies any error in the variance 650 times, so match it exactly.
    return nodes, masses * (squares / np.maximum((masses * nodes**2).sum(axis=1), 1e-300))[:, None]


def _compute_chebyshev_moments(
    magnitudes: Array, boundaries: np.ndarray, centre: Array, radius: Array
) -> tuple[Array, Array]:
    """For each bin, the sums of the Chebyshev polynomials of its log magnitudes, and of its squares."""
    starts = range(boundaries[0], len(magnitudes), _CHUNK_SIZE)
    sums = np.zeros((len(centre), _ORDER + 1, len(starts)))
    for chunk, start in enumerate(starts):
        values = magnitudes[start : start + _CHUNK_SIZE]
        local_boundaries = np.clip(boundaries - start, 0, len(values))
        counts = np.diff(local_boundaries)
        bins = np.flatnonzero(counts)
        offsets = local_boundaries[bins]
        current = (np.log(values) - np.repeat(centre, counts)) / np.repeat(radius, counts)
        twice = 2 * current
        previous = np.ones_like(values)
        rows = [counts[bins], np.add.reduceat(current, offsets)]
        for _ in range(2, _ORDER):
            previous, current = current, np.subtract(twice * current, previous, out=previous)
            rows.append(np.add.reduceat(current, offsets))
        sums[bins, :, chunk] = np.transpose([*rows, np.add.reduceat(values**2, offsets)])
    total = sums.sum(axis=-1)
    return total[:, :-1], total[:, -1]
