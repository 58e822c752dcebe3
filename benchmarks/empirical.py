"""Speed of tails and planning with `Empirical` noise."""

import functools
from collections.abc import Callable

import numpy as np
from scipy import interpolate

import sgdtail_helpers as sg
from sgdtail_helpers.validation import Array

from .timing import measure_best_times

STEP = sg.StepSize()


def invert_with_fixed_bandwidth(w: Array, values: Array, x: Array) -> Array:
    """The baseline: one bandwidth of sigma / 30, a spline through a plain table of phi, and every weight."""
    centred = values - values.mean()
    max_magnitude = np.abs(centred).max()
    sigma = centred.std() * np.linalg.norm(w)
    period = 14.6 * sigma + 34.8 * w.max() * max_magnitude
    k = np.arange(0.5, 210 / sigma * period / (2 * np.pi))
    y = 2 * np.pi * k / period
    grid = np.arange(-4, 10 * w.max() * y[-1] * max_magnitude + 4) / (10 * max_magnitude)
    table = [np.expm1(1j * np.outer(part, centred)).mean(axis=1) for part in np.array_split(grid, 50)]
    spline = interpolate.make_interp_spline(grid, np.concatenate(table), k=7)
    log_phi = sum(np.log1p(spline(weight * y)) for weight in w)
    damping = (sigma * y / 30) ** 2 / 2
    return 0.5 + (np.exp(log_phi - damping - 1j * np.outer(x, y)) @ ((1 + damping) / (np.pi * k))).imag


def compute_tails(w: Array, values: Array, x: Array) -> Array:
    return sg.WeightedSum(w, sg.Empirical(values)).sf(x)


def plan_steps(values: Array, tolerance: float) -> int:
    return sg.steps_needed(tolerance * values.std(), 1e-6, STEP, sg.Empirical(values))


def main() -> None:
    rng = np.random.default_rng(0)
    samplers: dict[str, Callable[[int], Array]]
    samplers = {"normal": rng.standard_normal, "lognormal": lambda size: rng.lognormal(size=size)}
    print("| 2,000 values | T | `WeightedSum`, ms | Fixed bandwidth, ms | Speed-up |\n| --- |" + " --: |" * 4)
    for name, draw in samplers.items():
        values = draw(2000)
        for T in 1000, 50_000:
            w = sg.weights(T, STEP)
            x = values.std() * np.linalg.norm(w) * np.linspace(-8, 12, 100)
            calls = [
                functools.partial(method, w, values, x)
                for method in (compute_tails, invert_with_fixed_bandwidth)
            ]
            np.testing.assert_allclose(calls[0](), calls[1](), rtol=0.01, atol=1e-10)
            our_ms, peer_ms = measure_best_times(*calls, repeats=2) * 1e3
            print(f"| {name} | {T} | {our_ms:.0f} | {peer_ms:.0f} | {peer_ms / our_ms:.0f}x |", flush=True)

    print("\n| A million values | Steps for a risk of 1e-6 | Seconds |\n| --- | --: | --: |")
    for name, draw in samplers.items():
        values = draw(10**6)
        for tolerance in 0.1, 0.003:
            (seconds,) = measure_best_times(functools.partial(plan_steps, values, tolerance), repeats=1)
            print(f"| {name} | {plan_steps(values, tolerance)} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
