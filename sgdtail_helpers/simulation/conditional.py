"""The Monte Carlo mean of exact conditional tails, and the rules that make its standard error reliable."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from ..noise import StudentT
from ..steps import StepSize
from ..validation import AccuracyError, Array, validate_finite_array, validate_integer
from .conditional_sum import ConditionalTailSampler
from .models import MAX_ENTRIES, IndependentNoiseModel
from .stability import validate_contraction

MIN_DRAWS = 20
MAX_DRAWS = 3500  # Draws are added to `runs` until there are this many.
_DRAWS_PER_SQUARED_SKEWNESS = 175  # docs/method.md gives the resulting coverage.
# Every term lies in [0, 1]. Adding this many draws to the standard error allows for unobserved extremes:
_UNOBSERVED_DRAWS = 1.5  # three standard errors then cover 98.7%, even if the terms are only 0 and 1.
_MIN_TERM_SUM = 1 / 3  # Below this, the widened standard error would be uninformative.
_TAIL_RTOL = 1e-12  # The relative error of each exact tail.
_OUTLIER_COUNT = 96


@dataclass(frozen=True)
class TailEstimate:
    """A probability and its standard error, each with the shape of x, from `runs` draws of X."""

    value: Array
    stderr: Array
    runs: int


def conditional_tail(
    model: IndependentNoiseModel,
    step: StepSize,
    T: int,
    direction: ArrayLike,
    x: ArrayLike,
    runs: int = 500,
    seed: int = 0,
    start: ArrayLike | None = None,
) -> TailEstimate:
    """P(|direction . error| > x) for the average of T steps, as the mean of its exact value given X.

    Parameters
    ----------
    model, step, T, seed, start : as in `simulate`. The noise must be Student t or Gaussian.
    direction : a non-zero p-vector, which is not normalised
    x : one or more thresholds, none negative
    runs : the minimum number of draws of X, 20 or more. More are made, up to 3,500, while the standard
        error is unreliable. Where X has no effect, one is made and stderr is 0.

    Returns
    -------
    `value` and `stderr`, with the shape of x, and the number of `runs` made. If a few draws still dominate
    the estimate, `stderr` is widened to allow for those not yet observed. If the estimate is then also below
    1 / (3 runs), AccuracyError is raised.

    Examples
    --------
    >>> model = sg.LinearModel([[1, 0.5], [0.5, 1]], sg.StudentT(3), batch=16)
    >>> tail = sg.conditional_tail(model, sg.StepSize(0.3, 0.55), T=50, direction=[1, 0], x=0.1)
    >>> print(f"{tail.value:.2f}")
    0.12
    """
    tail_sampler = ConditionalTailSampler(model, step, T, direction, start, seed)
    runs = validate_integer("runs", runs)
    x = validate_finite_array("x", x)
    if (x < 0).any():
        raise ValueError(f"x must not be negative; got {x.min()}")
    validate_contraction(model, step, tail_sampler.T)

    if model.p == 1 and model.design in ("ones", "signs"):  # The noise is symmetric, so signs have no effect.
        value = np.exp(tail_sampler.draw_log_tails(x, 1))
        stderr = np.zeros_like(value)
        runs = 1
    else:
        validate_integer("runs", runs, MIN_DRAWS, MAX_ENTRIES // max(x.size, 1))
        # A small sample can hide its skewness, above all at a small batch, where rare draws dominate.
        runs = max(runs, 40, min(500, 500 * model.p // model.batch))
        value, stderr, runs = _estimate_adaptively(tail_sampler, x.ravel(), runs)
    return TailEstimate(value.reshape(x.shape)[()], stderr.reshape(x.shape)[()], runs)


def _estimate_adaptively(
    tail_sampler: ConditionalTailSampler, x: Array, runs: int
) -> tuple[Array, Array, int]:
    """The mean, its standard error and the number of draws, which doubles until the error is reliable."""
    design = tail_sampler.model.design
    log_tails = tail_sampler.draw_log_tails(x, runs)
    while True:
        runs = len(log_tails)
        log_scale = np.maximum(log_tails.max(axis=0), np.finfo(float).min)
        terms = np.exp(log_tails - log_scale)  # Squares of the tails themselves may underflow.
        mean = terms.mean(axis=0)
        stderr = np.maximum(terms.std(axis=0, ddof=1) / math.sqrt(runs), _TAIL_RTOL * mean)
        value = np.exp(log_scale) * mean
        is_tiny = value * max(runs, MAX_DRAWS) < _MIN_TERM_SUM
        is_unreliable = _is_too_skewed(terms)
        if runs >= MAX_DRAWS:
            _reject_estimates(
                x, is_unreliable & is_tiny, value, f"a few of {runs} draws of X dominate the estimate"
            )

        if isinstance(design, StudentT) and (runs >= MAX_DRAWS or not is_unreliable.any()):
            min_probability = max(1e-100, 1e-3 * np.min(value, initial=1 / runs))
            probabilities = (min_probability * runs) ** np.linspace(0, 1, _OUTLIER_COUNT + 1) ** 2 / runs
            outliers = _create_outliers(tail_sampler.model, design, tail_sampler.T, probabilities[:-1])
            with np.errstate(over="ignore"):
                outlier_terms = np.exp(tail_sampler.draw_log_tails(x, _OUTLIER_COUNT, outliers) - log_scale)
            is_biased = np.abs(np.diff(probabilities) @ (outlier_terms - mean)) > stderr / 2
            reason = f"outliers in X too rare for {runs} draws would change the estimate"
            _reject_estimates(x, is_biased & is_tiny, value, reason)
            is_unreliable |= is_biased

        if runs >= MAX_DRAWS or not is_unreliable.any():
            return value, np.hypot(np.exp(log_scale) * stderr, is_unreliable * _UNOBSERVED_DRAWS / runs), runs
        log_tails = np.vstack([log_tails, tail_sampler.draw_log_tails(x, min(runs, MAX_DRAWS - runs))])


def _is_too_skewed(terms: Array) -> NDArray[np.bool_]:
    """For each column, whether its mean is too far from normal for a standard error to describe it."""
    mean = terms.mean(axis=0)
    second, third = (((terms - mean) ** power).mean(axis=0) for power in (2, 3))
    is_constant = second < (_TAIL_RTOL * mean) ** 2
    return ~(is_constant | (_DRAWS_PER_SQUARED_SKEWNESS * third**2 < len(terms) * second**3))


def _reject_estimates(x: Array, is_rejected: NDArray[np.bool_], value: Array, reason: str) -> None:
    if is_rejected.any():
        advice = "use a larger batch, or a smaller x"
        required_runs = 1 / max(value[is_rejected].min(), 1e-300)
        if 2 * required_runs * x.size < MAX_ENTRIES:
            advice += f", or runs={required_runs:.0e}"
        raise AccuracyError(
            f"at x = {x[is_rejected].min():g} the tail is too small to count, and {reason}: {advice}"
        )


def _create_outliers(model: IndependentNoiseModel, design: StudentT, T: int, probabilities: Array) -> Array:
    """Rows of X, along each coordinate in turn, with the magnitudes exceeded with `probabilities`."""
    quantiles = -special.stdtrit(design.nu, probabilities / (2 * T * model.p * model.batch))
    rows = np.eye(model.p) if model.mixing is None else model.mixing
    return (quantiles * design.scale / design.std())[:, None] * rows[np.arange(len(probabilities)) % model.p]
