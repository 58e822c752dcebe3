"""Whether a step size makes recursion (3) diverge.

By (8), an error is carried forward by products of I - eta_t A_t, which hold no noise. So we test the
products, and not the errors: an outlier in the data is never mistaken for divergence, and the result is
independent of `seed`.
"""

import copy
import math

import numpy as np
from numpy.typing import ArrayLike

from ..noise import Gaussian
from ..steps import MAX_GROWTH, MAX_TRANSIENT_STEPS, StepSize, create_instability_error, validate_stability
from . import sampler
from .blocks import Block, fill_design
from .models import IndependentNoiseModel, Model, ResampledModel

_TRIAL_COUNT = 9


def validate_contraction(model: Model, step: StepSize, T: int) -> None:
    """Apply `validate_stability` to the mean of the products, and to the median of a few trials."""
    max_eta0 = model.max_contracting_step
    validate_stability(step, model.eigenvalues[-1], max_eta0)
    if step.eta0 <= max_eta0:
        return
    noiseless = copy.copy(model)
    stream = sampler.create_stream(0)
    start = np.empty((1, model.p, _TRIAL_COUNT))
    if isinstance(noiseless, IndependentNoiseModel):
        noiseless.noise = Gaussian(1e-200)
        fill_design(stream, noiseless, start)
    elif isinstance(noiseless, ResampledModel):
        noiseless.rows = noiseless.rows * np.append(np.ones(model.p), 0)
        sampler.fill_design(stream, "gaussian", start.reshape(-1))
    trials = Block(noiseless, step, math.inf, start / np.linalg.norm(start, axis=1), stream)
    while trials.t < T and step(trials.t + 1) > max_eta0:
        trials = trials.run_task(min(T, trials.t + 1 + trials.t // 8))
        growth = np.sort(np.abs(trials.theta[0]).max(axis=0))[_TRIAL_COUNT // 2]  # NaN sorts last.
        if not growth <= MAX_GROWTH:
            raise create_instability_error(step, max_eta0)
        if growth < (1 if trials.t > MAX_TRANSIENT_STEPS else 1e-30):  # Later steps are smaller.
            return


def reject_overflow(step: StepSize, values: ArrayLike) -> None:
    """Reject a result that has overflowed."""
    if not np.isfinite(values).all():
        raise ValueError(f"SGD overflows at the step size {step}: reduce it, or the scale of the problem")
