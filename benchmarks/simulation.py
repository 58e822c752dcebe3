"""Speed of `simulate` against plain numba loops. Run as `python -m benchmarks.simulation`.

The baselines draw from NumPy's SFC64 generator. Two things favour them: their step sizes are computed
before the clock starts, and they always draw X ~ N(0, I), even where `simulate` has a correlated X.
"""

import math
import time
from functools import partial

import numba
import numpy as np

import sgdtail_helpers as sg
from sgdtail_helpers.validation import Array

from .timing import measure_best_times

RANDOM_NUMBER_COUNT = 4 * 10**7  # Random numbers in one timed call.
STEP = sg.StepSize(0.02, 0.55)
NOISE = sg.StudentT(3)


@numba.njit(inline="always")
def draw_t3(rng: np.random.Generator) -> float:
    """A t variate with 3 degrees of freedom, about twice as fast as `rng.standard_t`."""
    normal = rng.standard_normal()
    chi_square = rng.standard_normal() ** 2 + 2 * rng.standard_exponential()
    return normal * math.sqrt(3 / chi_square)


@numba.njit
def simulate_mean_baseline(rng: np.random.Generator, eta: Array, runs: int) -> Array:
    """Recursion (10), one run after another."""
    averages = np.empty(runs)
    for run in range(runs):
        error = 0.0
        total = 0.0
        for rate in eta:
            error += rate * (draw_t3(rng) - error)
            total += error
        averages[run] = total / eta.size
    return averages


@numba.njit
def simulate_linear_baseline(rng: np.random.Generator, eta: Array, runs: int, p: int, batch: int) -> Array:
    """Recursion (3), one run after another."""
    totals = np.zeros((runs, p))
    for run in range(runs):
        error = np.zeros(p)
        row = np.empty(p)
        descent = np.zeros(p)
        for rate in eta:
            for _ in range(batch):
                residual = draw_t3(rng)
                for j in range(p):
                    row[j] = rng.standard_normal()
                    residual -= row[j] * error[j]
                for j in range(p):
                    descent[j] += residual * row[j]
            for j in range(p):
                error[j] += rate / batch * descent[j]
                totals[run, j] += error[j]
                descent[j] = 0
    return totals / eta.size


def measure_setting(p: int, batch: int, is_long_run: bool = False) -> str:
    """Time one setting: the mean model if p is 0, and four long runs if `is_long_run`."""
    steps = RANDOM_NUMBER_COUNT // (batch * (p + 1))
    runs = 4 if is_long_run else max(1000, steps // (200 if p else 2000))
    T = steps // runs
    eta = STEP(np.arange(1, T + 1))
    rng = np.random.Generator(np.random.SFC64(0))
    model: sg.LinearModel | sg.MeanModel
    if p:
        model = sg.LinearModel(0.5 ** np.abs(np.arange(p) - np.arange(p)[:, None]), NOISE, batch)
        baseline = partial(simulate_linear_baseline, rng, eta, runs, p, batch)
    else:
        model = sg.MeanModel(NOISE)
        baseline = partial(simulate_mean_baseline, rng, eta, runs)
    ours = (partial(sg.simulate, model, STEP, T, runs, workers=1, clip=clip) for clip in (None, 1.0))
    peer, plain, clipped = measure_best_times(baseline, *ours, clock=time.process_time)
    cells = f"p = {p}" if p else "mean", batch, T, runs, f"{plain * 1e9 / (runs * T * batch):.1f}"
    return "| " + " | ".join(map(str, cells)) + f" | {peer / plain:.1f}x | {peer / clipped:.1f}x |"


def main() -> None:
    print("| Model | B | T | Runs | ns a sample | Speed-up | With `clip` |\n| --- |" + " --: |" * 6)
    for p, batch in (0, 1), (3, 1), (10, 1), (10, 32), (50, 1):
        print(measure_setting(p, batch), flush=True)
    for p in 0, 10:
        print(measure_setting(p, 1, is_long_run=True), flush=True)


if __name__ == "__main__":
    main()
