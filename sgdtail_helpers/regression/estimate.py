"""The number of steps that averaged SGD needs for one coefficient of a regression on a table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import stats

from ..progress import create_progress_bar
from ..simulation.models import ResampledModel
from ..simulation.simulate import iterate_errors
from ..simulation.stability import validate_contraction
from ..steps import MAX_TRANSIENT_STEPS, StepSize, create_instability_error, validate_step_size
from ..validation import AccuracyError, validate_float, validate_integer
from .linearization import LinearizedError
from .table import create_standardized_model, select_columns

_TARGET_WORK = 1.2e10  # Runs * steps * (p + 1): about 15 s of one core.
_MAX_WORK = 3e10  # A longer simulation is not started. One that has started may do 4 times this.
_MAX_STATE_SIZE = 10**7  # Runs * p.
_MIN_MISSES = 100  # The expected number of runs that miss, at a risk of delta.
_TARGET_MISSES = 500
_MIN_SIMULATED_STEPS = 1000
_ERROR_RATE = 1e-3  # Of each end of the range, at one horizon.


@dataclass(frozen=True, repr=False)
class RegressionSteps:
    """The result of `estimate_regression_steps`. docs/api.md describes each field."""

    response: str
    regressors: list[str]
    row_count: int
    dropped_row_count: int
    coefficient: float
    standard_error: float
    tolerance: float
    delta: float
    step: StepSize
    lower: int
    upper: int
    method: Literal["simulated", "linearised"]
    collinear_columns: list[str]

    def __repr__(self) -> str:
        if self.method == "linearised":
            steps = f"about {self.upper:.3g} (linearised, not simulated: the true risk can be far higher)"
        else:
            steps = (f"{self.lower:,} to " if self.lower < self.upper else "") + f"{self.upper:,} (simulated)"
        dropped = f"{self.dropped_row_count:,} row{'s' * (self.dropped_row_count != 1)} dropped"
        lines = {
            "Regression": f"{self.response!r} on {', '.join(map(repr, self.regressors))} and an intercept",
            "Rows": f"{self.row_count:,} used, {dropped} for missing values",
            "Coefficient": f"{self.coefficient:.6g} for {self.regressors[0]!r}, "
            f"with a sandwich standard error of {self.standard_error:.3g}",
            "Goal": f"an error within {self.tolerance:g}, with a risk of at most {self.delta:g}",
            "SGD": f"from zero, on standardised columns, at steps {self.step.eta0:g} t^-{self.step.alpha:g}",
            "Steps needed": steps,
            "Collinear": self.collinear_columns
            and f"{', '.join(map(repr, self.collinear_columns))}, which lengthens the run",
        }
        return "\n".join(f"{label + ':':<14}{text}" for label, text in lines.items() if text)


def estimate_regression_steps(
    data: Any,
    response: str,
    regressors: Sequence[str] | str,
    tolerance: float,
    delta: float,
    step: StepSize = StepSize(),
    seed: int = 0,
    workers: int | Executor | None = None,
) -> RegressionSteps:
    """How many steps averaged SGD needs on rows drawn with replacement, from a start at zero.

    The columns are standardised, and an intercept is added. Rows with missing values are dropped.

    Parameters
    ----------
    data : a DataFrame, or a mapping of columns
    response, regressors : names of columns. Case and surrounding spaces are ignored.
    tolerance : the largest acceptable error of the first regressor's coefficient, in its own units
    delta : the largest acceptable probability of a greater error
    step : the `StepSize`, for the standardised columns
    seed, workers : as in `simulate`

    Returns
    -------
    The smallest T from which the risk stays at or below delta lies between the result's `lower` and `upper`.
    If `method` is "linearised", both are one estimate that was too costly to check by simulation.

    Examples
    --------
    >>> table = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 5, 5, 9, 10, 11]}
    >>> result = sg.estimate_regression_steps(table, "y", ["x"], tolerance=0.5, delta=0.05)
    >>> print(f"{result.coefficient:.2f}", result.method, round(result.upper, -2))
    1.83 simulated 300
    """
    tolerance = validate_float("tolerance", tolerance, 0)
    delta = validate_float("delta", delta, 0, 1)
    seed = validate_integer("seed", seed, 0)
    validate_step_size(step)
    table = select_columns(data, [response, *([regressors] if isinstance(regressors, str) else regressors)])
    response, *regressors = map(str, table.columns)
    if not regressors:
        raise ValueError("regressors must name at least 1 column; got none")
    model, unit = create_standardized_model(table)
    _validate_step_for_model(model, step)

    linearized = LinearizedError(model, step, tolerance / unit, delta)
    simulated = _simulate_range(model, step, linearized, tolerance / unit, delta, seed, workers)
    lower, upper = simulated or [int(float(f"{linearized.required_steps:.3g}"))] * 2
    collinear = linearized.find_collinear_columns(upper) if upper > 1 else []
    return RegressionSteps(
        response=response,
        regressors=regressors,
        row_count=len(model.rows),
        dropped_row_count=len(table) - len(model.rows),
        coefficient=float(unit * model.theta_star[0]),
        standard_error=float(unit * linearized.standard_error),
        tolerance=tolerance,
        delta=delta,
        step=step,
        lower=lower,
        upper=upper,
        method="simulated" if simulated else "linearised",
        collinear_columns=[regressors[index] for index in collinear],
    )


def _validate_step_for_model(model: ResampledModel, step: StepSize) -> None:
    """If SGD diverges, the error names an eta0 at which it was found not to."""
    eta0 = step.eta0
    while True:
        try:
            validate_contraction(model, StepSize(eta0, step.alpha), 10 * MAX_TRANSIENT_STEPS)
            break
        except ValueError:
            eta0 = min(0.7 * eta0, 1.99 / model.eigenvalues[-1])
    if eta0 < step.eta0:
        raise create_instability_error(step, eta0)


def _simulate_range(
    model: ResampledModel,
    step: StepSize,
    linearized: LinearizedError,
    tolerance: float,
    delta: float,
    seed: int,
    workers: int | Executor | None,
) -> tuple[int, int] | None:
    """The horizons after the last certain and the last possible failure, or None if that is too costly."""
    run_cost = max(1.25 * linearized.required_steps, _MIN_SIMULATED_STEPS) * (model.p + 1)
    rarity = 1 / min(delta, 1 - delta)
    runs = max(
        _MIN_MISSES * rarity, min(_TARGET_MISSES * rarity, _TARGET_WORK / run_cost, _MAX_STATE_SIZE / model.p)
    )
    if runs * run_cost > _MAX_WORK or runs * model.p > _MAX_STATE_SIZE:
        return None
    runs = math.floor(runs)
    affordable_steps = int(_MAX_WORK / (runs * (model.p + 1)))
    planned_steps = max(min(linearized.safe_steps, affordable_steps), _MIN_SIMULATED_STEPS)
    horizons = [1]
    while horizons[-1] < 4 * affordable_steps:
        horizons.append(
            math.ceil(horizons[-1] * (1.02 if horizons[-1] > linearized.required_steps / 2 else 1.2))
        )

    min_misses, max_misses = stats.binom.ppf([_ERROR_RATE, 1 - _ERROR_RATE], runs, delta)
    lower = 1
    upper = 1
    with create_progress_bar(runs * planned_steps, "SGD steps") as bar:
        path = iterate_errors(
            model, step, horizons, runs, seed, -model.theta_star, workers, math.inf, bar.update
        )
        for T, next_T, errors in zip(horizons, horizons[1:], path, strict=False):
            miss_count = np.count_nonzero(np.abs(errors[:, 0]) > tolerance)
            lower = T + 1 if miss_count > max_misses else lower
            upper = next_T if miss_count >= min_misses else upper
            if max(1.25 * upper, planned_steps) <= T:
                return lower, upper
    raise AccuracyError(
        f"after {T:,} steps the simulated risk is still {miss_count / runs:.2g}, although the linearised "
        f"recursion needs only {linearized.required_steps:,}: steps overshoot on extreme rows, "
        f"so use eta0 < {model.max_contracting_step:.3g}"
    )
