"""The compiled loops. They read data that the sampler has drawn, and use no random numbers.

Each innermost loop runs along the last axis of its arrays, so that numba turns it into vector instructions.
"""

import math

import numpy as np
from numba.extending import register_jitable

from ..jit import compile_cached
from ..validation import Array


@compile_cached(fastmath={"contract"}, error_model="numpy")
def advance_runs(
    Z: Array,
    scales: Array,
    eps: Array,
    eta: Array,
    batch: int,
    pending_samples: int,
    clip: float,
    states: Array,
) -> None:
    """Recursion (3) on X = Z * scales, for Z[group, sample, coordinate, run] and eps[group, sample, run].

    `states[group]` holds theta, its sum over the steps, and the descent summed over the `pending_samples`
    samples of an unfinished batch. `eta` has a step size for each batch that ends here. `eps` is overwritten,
    by the residuals and then by the clipping factors: it is aligned to a cache line, and a new array might
    not.
    """
    group_count, sample_count, p, run_count = Z.shape
    is_clipped = clip < math.inf
    for group in range(group_count):
        theta = states[group, 0]
        total = states[group, 1]
        descent = states[group, 2]
        t = 0
        batch_position = pending_samples
        for i in range(sample_count):
            for j in range(p):
                scale = scales[j]
                for r in range(run_count):
                    eps[group, i, r] -= scale * Z[group, i, j, r] * theta[j, r]
            if batch == 1 and not is_clipped:  # The same arithmetic, without storing the descent.
                rate = eta[i]
                for j in range(p):
                    scale = scales[j]
                    for r in range(run_count):
                        updated = theta[j, r] + rate * (scale * Z[group, i, j, r] * eps[group, i, r])
                        theta[j, r] = updated
                        total[j, r] += updated
                continue
            for j in range(p):
                scale = scales[j] / batch
                for r in range(run_count):
                    partial_sum = descent[j, r] if batch_position else 0.0
                    descent[j, r] = partial_sum + scale * Z[group, i, j, r] * eps[group, i, r]
            batch_position += 1
            if batch_position < batch:
                continue
            if is_clipped:
                _compute_clip_factors(descent, clip, eps[group, i])
            rate = eta[t]
            t = t + 1
            batch_position = 0
            for j in range(p):
                for r in range(run_count):
                    factor = eps[group, i, r] if is_clipped else 1.0
                    updated = theta[j, r] + rate * (factor * descent[j, r])
                    theta[j, r] = updated
                    total[j, r] += updated


@register_jitable(fastmath={"contract"}, error_model="numpy", inline="always")
def _compute_clip_factors(vectors: Array, clip: float, factor: Array) -> None:
    """Find the `factor` that leaves each column no longer than `clip`. Lengths are in units of `clip`."""
    p, run_count = vectors.shape
    inverse_clip = 1 / clip
    overflow_count = 0
    for r in range(run_count):
        factor[r] = (vectors[0, r] * inverse_clip) ** 2
    for j in range(1, p):
        for r in range(run_count):
            factor[r] += (vectors[j, r] * inverse_clip) ** 2
    for r in range(run_count):
        overflow_count += not factor[r] < math.inf
        factor[r] = 1 / math.sqrt(max(factor[r], 1.0))
    for r in range(
        run_count if overflow_count else 0
    ):  # Over 1e154 times too long: rescale without squaring.
        length = 5e-324
        factor[r] = 1.0
        for j in range(p):
            length = math.hypot(length, vectors[j, r])
        for j in range(p):
            vectors[j, r] = vectors[j, r] / length * min(length, clip)


@compile_cached(fastmath={"contract"})
def multiply_in_place(matrix: Array, Z: Array) -> None:
    """Replace each Z[i] by `matrix @ Z[i]`. The threads of BLAS would compete with the workers."""
    sample_count, p, run_count = Z.shape
    original = np.empty((p, run_count))
    for i in range(sample_count):
        for j in range(p):
            for r in range(run_count):
                original[j, r] = Z[i, j, r]
                Z[i, j, r] = 0.0
        for j in range(p):
            for k in range(p):
                entry = matrix[j, k]
                for r in range(run_count):
                    Z[i, j, r] += entry * original[k, r]


@compile_cached(fastmath={"contract", "reassoc"})
def compute_backward_weights(X: Array, eta: Array, forcing: Array, h: Array) -> Array:
    """The weights of `conditional_weights`, for each draw in X[draw, step, coordinate, sample].

    h_m = H_m' omega / T of Section 3.2 obeys h_m = forcing + (I - eta_{m+1} A_{m+1}) h_{m+1}, with the
    forcing omega / T. `h[draw]` holds what later steps pass back, and ends as what these pass on.
    """
    draw_count, T, p, batch = X.shape
    weights = np.zeros((draw_count, T, batch))
    for i in range(draw_count):
        for t in range(T - 1, -1, -1):
            for j in range(p):
                h[i, j] += forcing[j]
                coefficient = h[i, j] * eta[t] / batch
                for b in range(batch):
                    weights[i, t, b] += coefficient * X[i, t, j, b]
            for j in range(p):
                correction = 0.0
                for b in range(batch):
                    correction += weights[i, t, b] * X[i, t, j, b]
                h[i, j] -= correction
    return weights
