"""How many steps the mean model needs for a given accuracy and confidence."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from ..noise import MIN_EMPIRICAL_PROBABILITY, Empirical, StudentT, SymmetricNoise
from ..steps import MAX_STEPS, StepSize
from ..validation import AccuracyError, validate_float, validate_integer
from .mean_problem import MIN_COARSE_STEPS, MIN_EMPIRICAL_RISK, MeanProblem
from .risk_bounds import LOG_BOUNDS, compute_log_moment_sum
from .search import MAX_HORIZON, Excess, find_last_positive

_MIN_ETA0 = 1e-100  # The variance then peaks, or levels off, by about 1e200 steps.


def risk(
    T: int,
    tolerance: float,
    step: StepSize = StepSize(),
    noise: SymmetricNoise | Empirical = StudentT(),
    start: float = 0.0,
) -> float:
    """P(|average - theta*| > tolerance) after T steps of recursion (10), for 1 <= T <= 1e8.

    `tolerance`, `step`, `noise` and `start` are as in `steps_needed`.

    Examples
    --------
    >>> print(f"{sg.risk(100, 0.196, sg.StepSize(1, alpha=0), sg.Gaussian()):.3f}")  # A sample mean.
    0.050
    """
    T = validate_integer("T", T, 1, MAX_STEPS)
    (log_risk,) = MeanProblem(tolerance, step, noise, start).compute_log_risks(T, [1], exact=True)
    is_unresolved = isinstance(noise, Empirical) and math.exp(log_risk) < 1.001 * MIN_EMPIRICAL_RISK
    return 0.0 if is_unresolved else math.exp(log_risk)


def steps_needed(
    tolerance: float,
    delta: float,
    step: StepSize = StepSize(),
    noise: SymmetricNoise | Empirical = StudentT(),
    start: float = 0.0,
) -> int:
    """How many steps averaged SGD needs in the mean model, by the exact distribution of its error.

    Parameters
    ----------
    tolerance : the largest error |average - theta*| that is acceptable, in the units of the data
    delta : the largest acceptable probability of a greater error, with 1e-280 <= delta < 1
    step : the `StepSize`. By default the paper's, 0.1 / t**0.55.
    noise : a `StudentT`, `Gaussian` or `Empirical`. By default the paper's, t with 3 degrees of freedom and
        scale 1. With `Empirical` noise the risk is accurate to 1%, and delta must be at least 1e-8.
    start : theta_0 - theta*. By default 0, so SGD starts at theta*.

    Returns
    -------
    The smallest T from which `risk` stays at or below delta. An answer above 1e8 raises a
    ValueError that gives an estimate; `estimate_steps` has no such limit.

    Examples
    --------
    >>> sg.steps_needed(tolerance=0.1, delta=1e-6)
    51181

    With a constant step of 1 the average is a sample mean, which needs (1.96 / 0.1)**2 Gaussian samples:

    >>> sg.steps_needed(0.1, 0.05, sg.StepSize(1, alpha=0), sg.Gaussian())
    385
    """
    problem = MeanProblem(tolerance, step, noise, start)
    delta = validate_float("delta", delta, 1e-280, 1, "[)")

    def compute_log_risk(T: int) -> float:
        """Coarse weights guide the search. Exact ones decide wherever an error of 1% in them could."""
        if T >= MIN_COARSE_STEPS and not problem.is_sample_mean:
            upper, estimate, lower = problem.compute_log_risks(T, [0.99, 1, 1.01], threshold=delta)
            if T > MAX_STEPS or not lower <= math.log(delta) <= upper:
                return estimate
        return problem.compute_log_risks(T, [1], exact=True, threshold=delta)[0]

    last = _find_last_failure(problem, delta, compute_log_risk, MAX_STEPS)
    if last >= MAX_STEPS:
        estimate = f"about {last:.3g}" if last < MAX_HORIZON / 2 else f"over {MAX_HORIZON:.0e}"
        raise ValueError(f"the asymptotic estimate is {estimate} steps, beyond the limit of {MAX_STEPS:.0e}")
    return last + 1


def estimate_steps(
    tolerance: float,
    delta: float,
    step: StepSize = StepSize(),
    noise: SymmetricNoise | Empirical = StudentT(),
    start: float = 0.0,
    by: str = "tail",
) -> float:
    """`steps_needed` to about three digits and with no limit on T, or inf beyond 1e300.

    `tolerance`, `delta`, `step`, `noise` and `start` are as there. `by` is "tail" for the exact risk,
    "chebyshev" for that bound on it, "nagaev" for Proposition 8 as proved, or "truncation" for
    `truncation_bound`. The last two take the best of 24 values of q.

    Examples
    --------
    >>> print(f"{sg.estimate_steps(0.1, 1e-6, by='chebyshev'):.1e}")  # 3 / (0.1**2 * 1e-6)
    3.0e+08
    """
    problem = MeanProblem(tolerance, step, noise, start)
    delta = validate_float("delta", delta, 1e-280, 1, "[)")
    if by == "tail":
        last = _find_last_failure(
            problem, delta, lambda T: problem.compute_log_risks(T, [1], threshold=delta)[0], MIN_COARSE_STEPS
        )
    elif by in list(LOG_BOUNDS):
        last = _find_last_bound_failure(problem, delta, by)
    else:
        raise ValueError(f"by must be 'tail', 'chebyshev', 'nagaev' or 'truncation'; got {by!r}")
    return float(last + 1) if last < MAX_HORIZON / 2 else math.inf


def _find_last_failure(
    problem: MeanProblem, delta: float, log_risk: Callable[[int], float], resolution: int
) -> int:
    """The last T at which the exact risk exceeds `delta`."""
    excess = _create_excess(problem, delta, log_risk)
    if not isinstance(problem.noise, Empirical):
        return find_last_positive(excess, _find_decreasing_horizon(problem), resolution, MIN_COARSE_STEPS)
    if delta < MIN_EMPIRICAL_PROBABILITY:
        raise AccuracyError(
            f"with Empirical noise, delta must be at least {MIN_EMPIRICAL_PROBABILITY:g}; got {delta:g}. "
            "estimate_steps(..., by='nagaev') gives sufficient steps for any delta"
        )
    # The risk can rise long after the variance has begun to fall, as a rare value becomes likely to be
    # drawn. So the search descends from a horizon beyond which a bound excludes that.
    last_by_bounds = min(_find_last_bound_failure(problem, delta, by) for by in ("chebyshev", "nagaev"))
    dense_up_to = resolution if problem.is_sample_mean else MIN_COARSE_STEPS  # Where evaluations are fast.
    return find_last_positive(excess, last_by_bounds + 1, resolution, dense_up_to)


def _find_last_bound_failure(problem: MeanProblem, delta: float, by: str) -> int:
    """The last T at which the bound `by` exceeds `delta`."""
    excess = _create_excess(problem, delta, functools.partial(LOG_BOUNDS[by], problem))
    return find_last_positive(excess, _find_decreasing_horizon(problem), MIN_COARSE_STEPS)


def _create_excess(problem: MeanProblem, delta: float, log_risk: Callable[[int], float]) -> Excess:
    """A function that is positive where the risk exceeds `delta`, and nearly linear in log T.

    While the steps overshoot, odd and even T differ, and the larger of the two risks is used.
    """
    log_risk = functools.cache(log_risk)
    level = math.asinh(math.log(delta))
    return lambda T: math.asinh(max(log_risk(T), log_risk(T + bool(problem.step(T) > 1)))) - level


def _find_decreasing_horizon(problem: MeanProblem) -> int:
    """A horizon beyond which the risk is assumed to decrease.

    The variance of the average rises while the steps are too small to forget the start, and while
    steps above 2 amplify errors. So begin well after the last such step, double T until the variance
    falls, and leave a margin of 8 for the tail, whose peak need not be that of the variance.
    """

    @functools.cache
    def compute_log_variance(T: int) -> float:
        w, counts, _ = problem.compute_terms(T)
        return compute_log_moment_sum(problem, w, counts, 2)

    eta0 = validate_float("eta0", problem.step.eta0, _MIN_ETA0, brackets="[)")
    T = 8 if eta0 <= 2 else 8 * math.ceil((eta0 / 2) ** (1 / problem.step.alpha))
    while compute_log_variance(2 * T) >= compute_log_variance(T):
        T *= 2
    return 8 * T
