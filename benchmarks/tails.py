"""Speed of `WeightedSum`, `reference_sf` and `steps_needed`."""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import integrate, special

import sgdtail_helpers as sg
from sgdtail_helpers.validation import Array

from .timing import measure_best_times

STEP = sg.StepSize()


def create_log_phi(scales: Array, nu: float) -> Callable[[float], float]:
    """log phi of the sum: a closed form at nu = 3, else a series below 1 and SciPy's K above. No even nu."""
    v = nu / 2
    k = np.arange(10, -1, -1)
    regular = (k > 0) / special.poch(1 - v, k) / special.factorial(k)
    singular = special.gamma(1 - v) / special.gamma(1 + v + k) / special.factorial(k)

    def compute_at_nu_3(y: float) -> float:
        return (np.log1p(y * scales) - y * scales).sum()

    def compute_at_any_nu(y: float) -> float:
        z = y * scales
        q = z[z <= 1] ** 2 / 4
        large = z[z > 1]
        series_terms = np.log1p(np.polyval(regular, q) - q**v * np.polyval(singular, q))
        bessel_terms = np.log(2 * (large / 2) ** v * special.kve(v, large) / special.gamma(v)) - large
        return series_terms.sum() + bessel_terms.sum()

    return compute_at_nu_3 if nu == 3 else compute_at_any_nu


def integrate_by_quadpack(w: Array, nu: float, xs: Array) -> Array:
    """The baseline: QUADPACK's sine rule on phi minus a Gaussian, with values of phi shared between the x."""
    sigma = sg.StudentT(nu).std() * math.sqrt(w @ w)
    log_phi = create_log_phi(w * (math.sqrt(nu) / sigma), nu)
    stop = next(y for y in range(8, 10**4) if log_phi(y) < -39.1)

    @functools.cache
    def compute_integrand(y: float) -> float:
        return y and math.expm1(log_phi(y) + y * y / 2) * math.exp(-y * y / 2) / y

    options = {"weight": "sin", "epsabs": 1e-15, "epsrel": 1e-10}
    integrals = [
        integrate.quad(compute_integrand, 0, stop, wvar=z, **options)[0] for z in (xs / sigma).tolist()
    ]
    return special.ndtr(-xs / sigma) - np.array(integrals) / math.pi


def compute_tails(w: Array, nu: float, xs: Array) -> Array:
    return sg.WeightedSum(w, sg.StudentT(nu)).sf(xs)


def create_problem(T: int, nu: float) -> tuple[Array, float, Array]:
    w = sg.weights(T, STEP)
    return w, nu, 0.08 * np.arange(1, 201) * sg.StudentT(nu).std() * math.sqrt(w @ w)


def main() -> None:
    print("| T | nu | `WeightedSum`, ms | QUADPACK, ms | Speed-up |\n" + "| --: " * 5 + "|")
    for T, nu in (1000, 3), (1000, 2.5), (100_000, 3), (100_000, 2.5):
        calls = [
            functools.partial(method, *create_problem(T, nu))
            for method in (compute_tails, integrate_by_quadpack)
        ]
        np.testing.assert_allclose(calls[0](), calls[1](), atol=1e-11)
        our_ms, peer_ms = measure_best_times(*calls, repeats=3 if T > 10**4 else 20) * 1e3
        print(f"| {T} | {nu} | {our_ms:.1f} | {peer_ms:.1f} | {peer_ms / our_ms:.1f}x |", flush=True)

    w, nu, xs = create_problem(2000, 3)
    others: dict[str, Callable[[], object]] = {
        "`weights`, `WeightedSum` and 200 points at T = 1e8": lambda: compute_tails(
            *create_problem(10**8, 3)
        ),
        "`reference_sf`, Figure 2's 200 points at 20 digits": lambda: sg.reference_sf(
            w, sg.StudentT(nu), xs, 20
        ),
        "`steps_needed(0.1, 1e-6)`": lambda: sg.steps_needed(0.1, 1e-6),
        "`steps_needed(0.1, 1e-9)`": lambda: sg.steps_needed(0.1, 1e-9),
    }
    print("\n| Call | Seconds |\n| --- | --: |")
    for name, seconds in zip(others, measure_best_times(*others.values(), repeats=2), strict=True):
        print(f"| {name} | {seconds:.2g} |")


if __name__ == "__main__":
    main()
