"""Speed of `ResampledModel` against a plain numba loop, and the cost of `estimate_regression_steps`."""

import time
import tracemalloc
from functools import partial
from importlib import resources

import numba
import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes

import sgdtail_helpers as sg
from sgdtail_helpers.validation import Array

from .timing import measure_best_times

STEP = sg.StepSize(0.02, 0.55)


@numba.njit
def simulate_baseline(rng: np.random.Generator, X: Array, y: Array, eta: Array, runs: int) -> Array:
    """SGD on rows drawn with replacement, one run after another."""
    totals = np.zeros((runs, X.shape[1]))
    for total in totals:
        theta = np.zeros(X.shape[1])
        for rate in eta:
            row = int(len(y) * rng.random())  # Faster than rng.integers.
            prediction = 0.0
            for j in range(len(theta)):
                prediction += X[row, j] * theta[j]
            gain = rate * (y[row] - prediction)
            for j in range(len(theta)):
                theta[j] += gain * X[row, j]
                total[j] += theta[j]
    return totals / eta.size


def measure_speedup(row_count: int, p: int, T: int = 5000, runs: int = 1000) -> str:
    rng = np.random.Generator(np.random.SFC64(0))
    X = rng.normal(size=(row_count, p))
    y = rng.normal(size=row_count)
    baseline, ours = measure_best_times(
        partial(simulate_baseline, rng, X, y, STEP(np.arange(1, T + 1)), runs),
        partial(sg.simulate, sg.ResampledModel(X, y), STEP, T, runs, workers=1),
        clock=time.process_time,
    )
    return f"| {row_count:,} | {p} | {ours * 1e9 / (runs * T):.1f} | {baseline / ours:.1f}x |"


def measure_estimate(data: pd.DataFrame, response: str, first: str, tolerance: float) -> str:
    """The regression on all other columns, at a risk of 5%. Memory is traced in a second call."""
    regressors = [first, *data.columns.drop([response, first])]
    estimate = partial(sg.estimate_regression_steps, data, response, regressors, tolerance, 0.05)
    (seconds,) = measure_best_times(estimate, repeats=1)
    tracemalloc.start()
    result = estimate()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    steps = f"{result.lower:,} to {result.upper:,}, {result.method}"
    return f"| {response} on {first} | {tolerance:g} | {steps} | {seconds:.1f} | {peak_bytes / 1e6:.0f} |"


def main() -> None:
    print("| Rows | p | ns a step | Speed-up |\n| --: | --: | --: | --: |")
    for row_count, p in (500, 2), (20_000, 4), (500, 10), (10**6, 10), (2000, 50):
        print(measure_speedup(row_count, p), flush=True)
    print("\n| Regression | Tolerance | Steps | Seconds | MB |\n| --- | --: | --- | --: | --: |")
    diabetes = load_diabetes(as_frame=True, scaled=False).frame
    for tolerance in 0.5, 0.1, 0.001:
        print(measure_estimate(diabetes, "target", "bmi", tolerance), flush=True)
    with (resources.files("sgdtail_helpers") / "rand_hie.csv").open() as file:
        print(measure_estimate(pd.read_csv(file), "mdvis", "hlthp", 1))


if __name__ == "__main__":
    main()
