"""Step sizes, and the weights that they give to each noise in the mean model of Section 4."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .validation import Array, validate_float, validate_float_array, validate_integer

MAX_STEPS = 10**8
MAX_GROWTH = 10**4  # A stable step size amplifies an error by at most this factor,
MAX_TRANSIENT_STEPS = 10**4  # and contracts from this step on.
_CHUNK_SIZE = 2**16  # Steps processed at a time, so that the arrays fit in the CPU cache.


@dataclass(frozen=True)
class StepSize:
    """The schedule eta_t = eta0 * t**-alpha, with eta0 > 0 and 0 <= alpha <= 1. Call it with t >= 1.

    Examples
    --------
    >>> sg.StepSize(eta0=0.5, alpha=0.5)([1, 4]).tolist()
    [0.5, 0.25]
    """

    eta0: float = 0.1
    alpha: float = 0.55

    def __post_init__(self) -> None:
        object.__setattr__(self, "eta0", validate_float("eta0", self.eta0, 0))
        object.__setattr__(self, "alpha", validate_float("alpha", self.alpha, 0, 1, "[]"))

    def __call__(self, t: ArrayLike) -> Array:
        return self.eta0 * validate_float_array("t", t) ** -self.alpha


def solve_linear_recurrence(rate: Array, forcing: Array, start: float = 0.0) -> Array:
    """Every x_k of the recursion x_k = (1 - rate_k) x_{k-1} + forcing_k.

    Blocks of 16 steps advance in parallel, and their end points obey a recursion of the same form.
    1 - rate is never formed, because that would round away the digits of a small rate.
    """
    size = len(rate)
    block_size = 16
    if size <= 16 * block_size:
        path = []
        for r, d in zip(rate.tolist(), forcing.tolist(), strict=True):
            start += d - r * start
            path.append(start)
        return np.array(path)

    padding = np.zeros(-size % block_size)
    rates, forcings = (np.concatenate([a, padding]).reshape(-1, block_size).T.copy() for a in (rate, forcing))
    block_rate, block_forcing = np.zeros((2, rates.shape[1]))
    for r, d in zip(rates, forcings, strict=True):
        block_rate += r - r * block_rate
        block_forcing += d - r * block_forcing
    x = np.concatenate([[start], solve_linear_recurrence(block_rate, block_forcing, start)[:-1]])
    for r, d in zip(rates, forcings, strict=True):
        x += d - r * x
        d[:] = x
    return forcings.T.ravel()[:size]


def validate_step_size(step: object) -> None:
    """Reject anything but the schedule eta0 * t**-alpha, on which stability and planning rely."""
    if not isinstance(step, StepSize):
        raise ValueError(f"step must be a StepSize; got {step!r}")
    if type(step).__call__ is not StepSize.__call__:
        raise ValueError(
            f"step must be eta0 * t**-alpha; got a {type(step).__name__}, which overrides __call__"
        )


def validate_stability(step: StepSize, eigenvalue: float = 1.0, max_eta0: float = 2.0) -> None:
    """Reject `step` if the factors 1 - eigenvalue * eta_t diverge. The message suggests eta0 < `max_eta0`."""
    validate_step_size(step)
    if step.eta0 >= 2 / eigenvalue:
        with np.errstate(over="ignore"):
            factors = eigenvalue * step(np.arange(1, MAX_TRANSIENT_STEPS + 1)) - 1
            if factors[-1] >= 1 or np.maximum(factors, 1).prod() > MAX_GROWTH:
                raise create_instability_error(step, max_eta0)


def create_instability_error(step: StepSize, max_eta0: float) -> ValueError:
    """The error for a step size at which SGD diverges."""
    return ValueError(f"SGD is unstable and diverges at the step size {step}: use eta0 < {max_eta0:.3g}")


def weights(T: int, step: StepSize) -> Array:
    """The weights w_1, ..., w_T in S_T = sum(w * eps), Section 4.3, for 1 <= T <= 1e8 and a StepSize `step`.

    w_t = eta_t G_t / T, where G_t = V_t^t + ... + V_t^T obeys G_t = 1 + (1 - eta_{t+1}) G_{t+1}.

    Examples
    --------
    >>> sg.weights(2, sg.StepSize(0.5, alpha=0)).tolist()
    [0.375, 0.25]
    """
    T = validate_integer("T", T, 1, MAX_STEPS)
    validate_stability(step)
    w = np.empty(T)
    G = np.zeros(1)
    for last in range(T, 0, -_CHUNK_SIZE):
        first = max(last - _CHUNK_SIZE, 0)
        eta = step(np.arange(last + 1, first, -1))
        G = solve_linear_recurrence(eta[:-1], np.ones(last - first), float(G[-1]))
        w[first:last] = (eta[1:] * G / T)[::-1]
    return w


def start_factor(w: Array, step: StepSize) -> float:
    """gamma_T / T of Proposition 9, from `w = weights(T, step)`: the coefficient of the initial error.

    The initial error enters exactly as the first noise does, with 1 - eta_1 in place of eta_1.

    Examples
    --------
    >>> step = sg.StepSize(0.5, alpha=0)
    >>> sg.start_factor(sg.weights(2, step), step)  # The mean of 1/2 and 1/4.
    0.375
    """
    validate_step_size(step)
    w = validate_float_array("w", w)
    if w.ndim != 1 or not w.size:
        raise ValueError(f"w must be a non-empty vector of weights; got the shape {w.shape}")
    return float(w[0] * (1 - step.eta0) / step.eta0)


def sum_of_squared_weights(T: int, step: StepSize) -> Array:
    """mu_{t,2} of Section 5.5 for every horizon t = 1, ..., T under the StepSize `step`, in O(T) time.

    Under noise of variance 1, t**2 mu_{t,2} is the variance of Delta_1 + ... + Delta_t.

    Examples
    --------
    >>> sg.sum_of_squared_weights(2, sg.StepSize(1, alpha=0)).tolist()  # A sample mean: 1 / t.
    [1.0, 0.5]
    """
    t = np.arange(1.0, validate_integer("T", T, 1, MAX_STEPS) + 1)
    validate_stability(step)
    eta = step(t)
    variance = solve_linear_recurrence(eta * (2 - eta), eta**2)  # of Delta_t
    covariance = solve_linear_recurrence(eta, variance)  # of Delta_t with the sum up to t
    return solve_linear_recurrence(np.zeros_like(t), 2 * covariance - variance) / t**2


def coarse_weights(T: int, step: StepSize) -> tuple[Array, Array]:
    """(w, counts) for `weights(T, step)` to about three digits, in O(log T), for 4 <= T <= 1e300.

    The counts add up to T, and w[0] is the weight of the first step alone. Steps go in pairs, since odd
    and even ones differ while eta > 1. The pair is held constant within blocks that lengthen from both ends.

    Examples
    --------
    >>> w, counts = sg.coarse_weights(10**20, sg.StepSize(0.1, 0.55))
    >>> print(f"{sg.WeightedSum(w, sg.Gaussian(), counts).std():.2e}")
    1.00e-10
    """
    validate_float("T", T, 4, 1.1e300, "[)")
    validate_stability(step)
    first_weight, pair_weights, n = compute_block_weights(round(T), step, is_refined=step.eta0 > 2)
    is_merged = (n > 1) & np.isclose(pair_weights[:, 0], pair_weights[:, 1], rtol=0.01, atol=0)
    pair_weights[is_merged, 0] = pair_weights[is_merged].mean(axis=1)
    w = np.append(first_weight, pair_weights) / float(round(T))
    counts = np.append(round(T) % 2, np.c_[n * (1 + is_merged), n * ~is_merged])
    return w[counts > 0], counts[counts > 0]


def compute_block_weights(T: int, step: StepSize, is_refined: bool = False) -> tuple[float, Array, Array]:
    """T w_1 (used if T is odd), T w for both steps of each block's pair, and the pair count of each block."""
    pair_count, odd = divmod(T, 2)
    n = _compute_block_lengths(pair_count, is_refined)
    second = odd + 2 * np.cumsum(n) - (n - 1)
    a = step(second - 1)
    b = step(second)

    # Going backwards, a pair with steps a and b turns F = G - 1 into (1 - rate) F + forcing.
    rate = a * (2 - b) + (b - a)
    forcing = (1 - a) * (2 - b)
    with np.errstate(all="ignore"):
        block_rate = np.where(rate < 0.5, -np.expm1(n * np.log1p(-rate)), 1 - (1 - rate) ** n)
        is_slow = np.abs(rate * n) < 1e-6
        power_sum = np.where(is_slow, n, block_rate / rate)  # The sum of (1 - rate)**k over k < n,
        mean_partial_sum = np.where(
            is_slow, (n - 1) / 2, (1 - power_sum / n) / rate
        )  # and the mean of its partial sums.
    F = np.append(
        solve_linear_recurrence(block_rate[::-1], (forcing * power_sum)[::-1])[::-1], 0
    )  # Before each block, and at the end.
    G = (
        1 + F[1:] * (power_sum / n) + forcing * mean_partial_sum
    )  # The mean over the second steps of a block's pairs.

    return step.eta0 * (1 + F[0]), np.c_[a * (1 + (1 - b) * G), b * G], n


def _compute_block_lengths(total: int, is_refined: bool) -> Array:
    """Integers that add up to `total`, and grow by about 3% each from both ends.

    Steps above 2 amplify the discretisation error, so `is_refined` shortens the blocks where they can occur.
    """
    middle = float(total // 2)
    ends = np.geomspace(1, middle, round(30 * math.log(2 * total)))
    if is_refined:
        ends = np.append(ends, np.geomspace(1, min(middle, 2 * MAX_TRANSIENT_STEPS), 4000))
    half = np.diff(np.unique(ends.round()), prepend=0)
    return np.concatenate([half, np.ones(total % 2), half[::-1]])
