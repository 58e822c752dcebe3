"""Upper bounds on the risk of the mean model, from moments of the noise."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ..formulas import nagaev_bound, truncation_bound
from ..noise import Empirical, Gaussian, StudentT, SymmetricNoise
from ..validation import Array
from .mean_problem import MeanProblem


def compute_log_chebyshev_bound(problem: MeanProblem, T: int) -> float:
    w, counts, bias = problem.compute_terms(T)
    log_bias = math.log(abs(bias)) if bias else -math.inf
    return np.logaddexp(compute_log_moment_sum(problem, w, counts, 2), 2 * log_bias) - 2 * math.log(
        problem.tolerance
    )


def _compute_log_best_bound(
    bound: Callable[..., Array], max_order: float, problem: MeanProblem, T: int
) -> float:
    """The logarithm of `bound` after T steps, minimised over 24 orders q in (2, max_order)."""
    w, counts, bias = problem.compute_terms(T)
    if abs(bias) >= problem.tolerance:
        return 1.0

    def compute_relative_moment(q: float) -> float:
        log_ratio = compute_log_moment_sum(problem, w, counts, q) - q * math.log(
            problem.tolerance - abs(bias)
        )
        return math.exp(max(-720, min(log_ratio, 600)))

    if isinstance(problem.noise, StudentT):
        max_order = min(problem.noise.nu, max_order)
    orders = 2 + (max_order - 2) * np.sin(np.linspace(0, np.pi / 2, 26)[1:-1]) ** 2
    variance = compute_relative_moment(2)
    bounds = [bound(1, q, compute_relative_moment(q), variance) for q in orders if 2 < q < max_order]
    return math.log(min(bounds, default=2))  # Rounding leaves no q if nu is next to 2.


LOG_BOUNDS: dict[str, Callable[[MeanProblem, int], float]] = {
    "chebyshev": compute_log_chebyshev_bound,
    "nagaev": functools.partial(_compute_log_best_bound, nagaev_bound, 40),
    "truncation": functools.partial(_compute_log_best_bound, truncation_bound, 3),
}


def compute_log_moment_sum(problem: MeanProblem, w: Array, counts: Array | None, q: float) -> float:
    """log of the sum of E|w_t eps_t|^q."""
    max_weight = np.abs(w).max()
    total = (np.abs(w / max_weight) ** q * (1 if counts is None else counts)).sum()
    return math.log(total) + q * math.log(max_weight) + _compute_log_noise_moment(problem.noise, q)


@functools.lru_cache(maxsize=32)  # One search uses 25 orders of one noise.
def _compute_log_noise_moment(noise: SymmetricNoise | Empirical, q: float) -> float:
    """log E|eps|^q, which is finite even where the moment would overflow."""
    if isinstance(noise, Empirical):
        relative = np.sum(noise.shares * np.abs(noise.values / noise.max_magnitude) ** q)
        return math.log(relative) + q * math.log(noise.max_magnitude)
    if isinstance(noise, StudentT):
        return math.log(StudentT(noise.nu).moment(q)) + q * math.log(noise.scale)
    return math.log(Gaussian().moment(q)) + q * math.log(noise.sigma)
