"""Given X, the error in one direction is a shift plus a weighted sum of the noises (Section 3.2)."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ..noise import validate_symmetric_noise
from ..progress import create_progress_bar
from ..steps import StepSize, validate_step_size
from ..tails.distribution_batch import compute_logsf_by_row
from ..validation import Array, validate_finite_array, validate_integer
from . import kernels, sampler
from .blocks import fill_design
from .models import MAX_ENTRIES, IndependentNoiseModel, validate_vector
from .stability import reject_overflow

_MAX_BATCH_DRAWS = 256  # Draws of X that share one inversion,
_MAX_BATCH_ELEMENTS = 2**20  # unless they would have more elements than this.
_MAX_CHUNK_ELEMENTS = 2**24  # Elements of X in memory. A longer run is drawn in chunks, from its end.
_GOLDEN_FRACTION = (math.sqrt(5) - 1) / 2


def conditional_weights(X: ArrayLike, step: StepSize, direction: ArrayLike) -> tuple[Array, Array]:
    """The weights (T, B) and the vector g (p,) in direction . error = g . start + sum(weights * eps).

    `X` has the shape (T, B, p), as from `draw`, and `step` is a StepSize. In Section 3.2, a weight is
    eta_m omega' H_m X_i / (T B).

    Examples
    --------
    >>> weights, g = sg.conditional_weights([[[1.0]], [[1.0]]], sg.StepSize(0.5, alpha=0), direction=1)
    >>> weights.tolist(), g.tolist()  # X = 1 is the mean model.
    ([[0.375], [0.25]], [0.375])
    """
    X = validate_finite_array("X", X)
    if X.ndim != 3 or not X.size:
        raise ValueError(f"X must be a non-empty array of shape (T, B, p); got the shape {X.shape}")
    validate_step_size(step)
    omega = _validate_direction(validate_vector("direction", direction, X.shape[2]))
    g = np.zeros((1, len(omega)))
    eta = step(np.arange(1, len(X) + 1))
    weights = kernels.compute_backward_weights(X.swapaxes(1, 2)[None].copy(), eta, omega / len(X), g)
    reject_overflow(step, g)
    return weights[0], g[0]


def _validate_direction(direction: Array) -> Array:
    if not direction.any():
        raise ValueError("direction must have a non-zero entry; got all zeros")
    return direction


class ConditionalTailSampler:
    """Draws X, and computes the exact tail of the error given X. The arguments are `conditional_tail`'s."""

    def __init__(
        self,
        model: IndependentNoiseModel,
        step: StepSize,
        T: int,
        direction: ArrayLike,
        start: ArrayLike | None,
        seed: int,
    ) -> None:
        if not isinstance(model, IndependentNoiseModel):
            raise ValueError(f"model must be a LinearModel or MeanModel; got {model!r}")
        self.model = model
        self.T = validate_integer("T", T, 1, MAX_ENTRIES // model.batch)  # Every weight is held in memory.
        self._step = step
        self._noise = validate_symmetric_noise(model.noise)
        self._omega = _validate_direction(model.transform_vector("direction", direction))
        self._start = model.transform_vector("start", start)
        self._stream = sampler.create_stream(validate_integer("seed", seed, 0))

    def draw_log_tails(self, x: Array, draw_count: int, outliers: Array | None = None) -> Array:
        """log P(|error| > x | X) for each draw and each x. Draw i has outliers[i] added to one row of X."""
        log_tails = np.empty((draw_count, x.size))
        batch_size = min(
            _MAX_BATCH_DRAWS, 1 + _MAX_BATCH_ELEMENTS // (self.T * self.model.p * self.model.batch)
        )
        with create_progress_bar(draw_count, "Draws of X") as bar:
            for draws in np.split(np.arange(draw_count), range(batch_size, draw_count, batch_size)):
                weights, g = self._draw_weights(draws, outliers)
                shifts = g @ self._start[:, None]
                log_tails[draws] = self._compute_log_tails(weights.reshape(len(draws), -1), shifts, x.ravel())
                bar.update(len(draws))
        return log_tails

    def _draw_weights(self, draws: np.ndarray, outliers: Array | None) -> tuple[Array, Array]:
        """The weights and g of `conditional_weights`, for each index in `draws`."""
        model = self.model
        weights = np.empty((len(draws), self.T, model.batch))
        g = np.zeros((len(draws), model.p))
        chunk_steps = max(1, _MAX_CHUNK_ELEMENTS // (len(draws) * model.p * model.batch))
        for last in range(self.T, 0, -chunk_steps):
            first = max(last - chunk_steps, 0)
            Z = fill_design(self._stream, model, np.empty((len(draws), last - first, model.p, model.batch)))
            if outliers is not None:
                positions = (draws + 1) * _GOLDEN_FRACTION % 1  # A low-discrepancy sequence over the run.
                t, sample = np.divmod((positions * self.T * model.batch).astype(int), model.batch)
                in_chunk = np.flatnonzero((first <= t) & (t < last))
                Z[in_chunk, t[in_chunk] - first, :, sample[in_chunk]] += outliers[draws[in_chunk]]
            Z *= model.scales[:, None]
            eta = self._step(np.arange(first, last) + 1)
            weights[:, first:last] = kernels.compute_backward_weights(Z, eta, self._omega / self.T, g)
        reject_overflow(self._step, g)  # Every weight has entered g.
        return weights, g

    def _compute_log_tails(self, weights: Array, shifts: Array, x: Array) -> Array:
        """log P(|shift + sum(weights * eps)| > x) for each row of `weights` and of the column `shifts`."""
        log_tails = np.where(np.abs(shifts) > x, 0.0, -np.inf)
        is_random = weights.any(axis=1)  # X = +-1 can be orthogonal to the direction throughout a short run.
        if is_random.any():
            sides = np.stack([x - shifts, x + shifts] if shifts.any() else [x - shifts], axis=1)[is_random]
            upper = compute_logsf_by_row(weights[is_random], self._noise, sides.reshape(len(sides), -1))
            upper = upper.reshape(sides.shape)
            log_tails[is_random] = np.logaddexp(upper[:, 0], upper[:, -1])
        return log_tails
