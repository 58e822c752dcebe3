"""The worst relative error of `WeightedSum.sf` in a seeded random sweep, against independent values."""

from collections.abc import Callable

import mpmath
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

import sgdtail_helpers as sg
from sgdtail_helpers.progress import create_progress_bar
from sgdtail_helpers.validation import Array

from . import oracles

Pair = tuple[Array, ArrayLike]


def draw_nu(rng: Generator) -> float:
    near_even = 2 * int(rng.integers(2, 10)) + rng.choice([-1, 1]) * 10 ** rng.uniform(-14, -2)
    return rng.choice(
        [2 + 10 ** rng.uniform(-10, 0), float(rng.integers(3, 14)), near_even, 2 * 500 ** rng.random(), 1000]
    )


def draw_weights(rng: Generator, max_size: int) -> Array:
    T = int((max_size + 1) ** rng.random())
    sgd = sg.weights(T, sg.StepSize(10 ** rng.uniform(-3, 0.25), rng.random()))
    shapes = [sgd, rng.normal(size=T), np.ones(T), 10 ** rng.uniform(-8, 0, T), np.r_[1, np.full(T - 1, 0.1)]]
    return shapes[rng.integers(len(shapes))] * 10 ** rng.uniform(-20, 20)


def draw_thresholds(rng: Generator, error: sg.WeightedSum, max_decades: float = 280) -> Array:
    """Eight points, from the centre of the distribution out to a tail of 10**-max_decades."""
    return error.isf(0.5 * 10 ** -(0.998 * max_decades * np.r_[rng.random(4) ** 4, rng.random(4)]))


def compare_single_t(rng: Generator) -> Pair:
    nu = draw_nu(rng)
    error = sg.WeightedSum([1], sg.StudentT(nu))
    x = draw_thresholds(rng, error)
    return error.sf(x), [oracles.compute_t_tail(nu, v) for v in x]


def compare_gaussian_sum(rng: Generator) -> Pair:
    w = draw_weights(rng, 10**4)
    error = sg.WeightedSum(w, sg.Gaussian(0.7))
    x = draw_thresholds(rng, error)
    with mpmath.workdps(40):
        sigma = mpmath.norm(w.tolist()) * 0.7
        return error.sf(x), [mpmath.ncdf(-v / sigma) for v in x.tolist()]


def compare_odd_nu_sum(rng: Generator) -> Pair:
    choices = 2 * (499 ** rng.random(rng.integers(1, 3))).astype(int) + 1
    w = draw_weights(rng, 2000 // choices.max())
    nus = rng.choice(choices, len(w)).tolist()
    error = sg.WeightedSum(w, [sg.StudentT(nu) for nu in nus])
    x = draw_thresholds(rng, error)
    return error.sf(x), oracles.compute_odd_nu_tails(w, nus, x)


def compare_mixed_sum(rng: Generator) -> Pair:
    w = draw_weights(rng, 100)
    distributions = [sg.StudentT(draw_nu(rng)), sg.StudentT(draw_nu(rng), 2), sg.Gaussian()]
    noise = [distributions[i] for i in rng.integers(rng.integers(1, 4), size=len(w))]
    error = sg.WeightedSum(w, noise)
    x = np.minimum(draw_thresholds(rng, error, max_decades=40), 60 * np.linalg.norm(w))
    return error.sf(x), sg.reference_sf(w, noise, x, dps=15)


def compare_long_sum(rng: Generator) -> Pair:
    w = rng.uniform(0.3, 1, 20)
    nu = int(rng.choice([91, 99, 301]))
    counts = (10 ** rng.uniform(5.5, 6.7) * rng.uniform(0.5, 1, 20)).astype(int)
    error = sg.WeightedSum(np.repeat(w, counts), sg.StudentT(nu))
    x = error.std() * rng.uniform([15, 30], [30, 35.6])
    return error.sf(x), [oracles.compute_saddle_line_tail(w, counts, nu, v) for v in x.tolist()]


SWEEPS: list[tuple[str, str, int, Callable[[Generator], Pair]]] = [
    ("one t, any nu", "incomplete beta function", 400, compare_single_t),
    ("Gaussians, T to 1e4", "error function", 100, compare_gaussian_sum),
    ("one or two odd nu, T to 2000 / nu", "closed form", 200, compare_odd_nu_sum),
    ("any nu, mixed with Gaussians, T to 100", "`reference_sf`", 60, compare_mixed_sum),
    ("nu near 100 or 300, T from 5e6 to 8e7", "saddle-line integral", 10, compare_long_sum),
]


def main() -> None:
    print("| Sums | Reference | Points | Smallest tail | Worst error to 1e-100 | Worst error below |")
    print("| --- | --- | --: | --: | --: | --: |")
    for seed, (name, source, case_count, compare) in enumerate(SWEEPS):
        rng = np.random.default_rng(seed)
        pairs = []
        with create_progress_bar(case_count, name) as bar:
            for _ in range(case_count):
                pairs.append(np.array(compare(rng), dtype=float))
                bar.update()
        actual, expected = np.hstack(pairs)
        errors = np.abs(actual / expected - 1)
        worst = [
            f"{errors[part].max():.1e}" if part.any() else ""
            for part in (expected >= 1e-100, expected < 1e-100)
        ]
        print(
            f"| {name} | {source} | {len(expected)} | {expected.min():.0e} | {' | '.join(worst)} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
