"""The risk of the mean model as a function of the number of steps."""

import math
from dataclasses import dataclass

import numpy as np

from ..noise import Empirical, SymmetricNoise, validate_symmetric_noise
from ..steps import StepSize, coarse_weights, start_factor, validate_stability, weights
from ..tails.weighted_sum import WeightedSum
from ..validation import Array, validate_float
lazy from ..tails.empirical_sum import EmpiricalSum  # It imports numba.

MIN_COARSE_STEPS = 30_000  # From this horizon on, coarse weights are faster than exact ones.
MIN_EMPIRICAL_RISK = 1e-11  # A smaller risk is indistinguishable from 0, which has no logarithm.


@dataclass(frozen=True)
class MeanProblem:
    """Recursion (10), with the arguments of `steps_needed`."""

    tolerance: float
    step: StepSize
    noise: SymmetricNoise | Empirical
    start: float

    def __post_init__(self) -> None:
        validate_float("tolerance", self.tolerance, 0)
        validate_float("start", self.start)
        validate_stability(self.step)
        if not isinstance(self.noise, Empirical):
            validate_symmetric_noise(self.noise)

    @property
    def is_sample_mean(self) -> bool:
        return (self.step.eta0, self.step.alpha) == (1, 0)

    def compute_terms(self, T: int, exact: bool = False) -> tuple[Array, Array | None, float]:
        """The weights after T steps, their counts if they are coarse, and the bias due to the start."""
        if self.is_sample_mean:
            return np.array([1 / T]), np.array([float(T)]), 0.0
        is_exact = exact or T < MIN_COARSE_STEPS
        w, counts = (weights(T, self.step), None) if is_exact else coarse_weights(T, self.step)
        return w, counts, self.start * start_factor(w, self.step)

    def compute_log_risks(
        self, T: int, multiples: list[float], exact: bool = False, threshold: float = math.nan
    ) -> list[float]:
        """The log risk at `multiples` of the tolerance. `Empirical` risks are rough far from `threshold`."""
        w, counts, bias = self.compute_terms(T, exact)
        limits = self.tolerance * np.array(multiples)
        if isinstance(self.noise, Empirical):
            error = EmpiricalSum(w, self.noise, counts)
            risks = [error.compute_probability_outside(-x - bias, x - bias, threshold) for x in limits]
            return [math.log(max(risk, MIN_EMPIRICAL_RISK)) for risk in risks]
        tails = WeightedSum(w, self.noise, counts).logsf([limits - bias, limits + bias])
        return np.logaddexp(*tails).tolist()
