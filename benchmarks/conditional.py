"""How often `conditional_tail` is over three standard errors off, and its speed beside QUADPACK."""

import contextlib
import time

import numpy as np
from scipy import special

import sgdtail_helpers as sg
from sgdtail_helpers.validation import Array

from .tails import integrate_by_quadpack
from .timing import measure_best_times

CALL_COUNT = 500
REFERENCE_DRAWS = 10**6
# Batch, T, step size, design, and start. All have p = 1 and Gaussian noise.
SETTINGS: list[tuple[int, int, sg.StepSize, sg.StudentT | None, float]] = [
    (2, 120, sg.StepSize(0.5, 0.55), None, 0),
    (2, 100, sg.StepSize(0.5, 0), None, 0),
    (1, 1, sg.StepSize(1, 0), None, 0),
    (4, 20, sg.StepSize(1.5, 0.55), None, 3),
    (64, 3, sg.StepSize(1.5, 0), None, 0),
    (16, 10, sg.StepSize(0.5, 0.55), sg.StudentT(8), 0),
]


def draw_conditional_moments(
    batch: int, T: int, step: sg.StepSize, design: sg.StudentT | None
) -> tuple[Array, Array]:
    """The standard deviation of the error given X, and the coefficient of the start, drawn by NumPy."""
    rng = np.random.default_rng(0)
    h = np.zeros(REFERENCE_DRAWS)
    variance = np.zeros(REFERENCE_DRAWS)
    for eta in step(np.arange(T, 0, -1)):
        A: Array | float
        if design is None:
            A = rng.chisquare(batch, REFERENCE_DRAWS) / batch
        else:
            A = sum(rng.standard_t(design.nu, REFERENCE_DRAWS) ** 2 for _ in range(batch)) / (
                batch * design.std() ** 2
            )
        h += 1 / T
        variance += (eta * h) ** 2 * A / batch
        h *= 1 - eta * A
    return np.sqrt(variance), h


def measure_coverage(batch: int, T: int, step: sg.StepSize, design: sg.StudentT | None, start: float) -> str:
    """A row of the table. Its thresholds are multiples of the median root mean square error given X."""
    model = sg.LinearModel([[1]], sg.Gaussian(), batch, design or "gaussian")
    cells = []
    conditional_std, start_coefficient = draw_conditional_moments(batch, T, step, design)
    for x in np.median(np.hypot(conditional_std, start * start_coefficient)) * np.array([0.1, 2, 3, 4]):
        expected = sum(
            special.ndtr((side * start_coefficient - x) / conditional_std).mean() for side in (start, -start)
        )
        misses = []
        for seed in range(CALL_COUNT):
            with contextlib.suppress(sg.AccuracyError):
                tail = sg.conditional_tail(model, step, T, 1, x, runs=20, seed=seed, start=start)
                misses.append(abs(tail.value - expected) > 3 * tail.stderr)
        cells.append(f"{sum(misses) / CALL_COUNT:.1%} ({len(misses) / CALL_COUNT:.0%})")
    X = f"t, nu = {design.nu:g}" if design else "Gaussian"
    return f"| {X} | {batch} | {T} | {step.eta0:g}, {step.alpha:g} | {start} | {' | '.join(cells)} |"


def measure_speed(nu: float) -> str:
    """A row of the table, at p = 4, B = 24, T = 150 and 8 thresholds."""
    model = sg.LinearModel(np.eye(4), sg.StudentT(nu), 24)
    step = sg.StepSize(0.5)
    direction = [1, 0, 0, 0]
    w = np.abs(sg.conditional_weights(sg.draw(model, 150)[0], step, direction)[0].ravel())
    x = model.noise.std() * np.linalg.norm(w) * np.geomspace(0.5, 16, 8)

    def estimate_tail() -> int:
        return sg.conditional_tail(model, step, 150, direction, x).runs

    peer_ms, our_ms = (
        measure_best_times(lambda: integrate_by_quadpack(w, nu, x), estimate_tail, clock=time.process_time)
        * 1e3
        / [1, estimate_tail()]
    )
    return f"| {nu} | {peer_ms:.1f} | {our_ms:.2f} | {peer_ms / our_ms:.0f}x |"


def main() -> None:
    print("| X | B | T | eta0, alpha | Start | x = 0.1 | 2 | 3 | 4 |\n| --- |" + " --: |" * 8)
    for setting in SETTINGS:
        print(measure_coverage(*setting), flush=True)
    print("\n| nu | QUADPACK, ms a draw | Ours | Speed-up |\n" + "| --: " * 4 + "|")
    for nu in 3, 2.5:
        print(measure_speed(nu))


if __name__ == "__main__":
    main()
