"""The error of the first coefficient when X X' is replaced by its mean, for a run that starts at zero.

Along each eigenvector this is SGD for a mean. The mean of the error is exact, because each row is independent
of the iterate and the residuals are orthogonal to X. The variance omits the randomness of X X'.
"""

import numpy as np
from scipy import interpolate, special

from ..simulation.models import ResampledModel
from ..steps import StepSize, compute_block_weights, start_factor
from ..validation import Array

MAX_STEPS_ESTIMATED = 1e40
_STD_MARGIN = (
    1.25  # A horizon is safe if the risk is below delta even with the standard deviation times this.
)
_SMALL_EIGENVALUE = 0.1  # Of the correlation matrix. A smaller one indicates collinearity.


class LinearizedError:
    """`required_steps` is the normal estimate. From `safe_steps` on, the risk is below delta by a margin."""

    def __init__(self, model: ResampledModel, step: StepSize, tolerance: float, delta: float) -> None:
        X = model.rows[:, :-1]
        self._eigenvalues, self._vectors = np.linalg.eigh(X.T @ X / len(X))
        self._steps = [StepSize(value * step.eta0, step.alpha) for value in self._eigenvalues]
        influences = X @ self._vectors * model.rows[:, -1:] * (self._vectors[0] / self._eigenvalues)
        self._covariance = influences.T @ influences / len(X)
        self._initial_errors = -model.theta_star @ self._vectors * self._vectors[0]
        self._tolerance = tolerance
        self.standard_error = float(
            np.sqrt(np.sum(influences.sum(axis=1) ** 2) / len(X) / (len(X) - model.p))
        )

        horizons, biases, stds = self._tabulate_moments(delta)
        T = np.geomspace(horizons[0], horizons[-1], 400 * len(horizons))
        moments = interpolate.Akima1DInterpolator(np.log(horizons), np.c_[biases * horizons, np.log(stds)])
        total_bias, log_std = moments(np.clip(np.log(T), *np.log(horizons[[0, -1]]))).T
        self.required_steps, self.safe_steps = (
            int(T.max(where=self._compute_risk(total_bias / T, margin * np.exp(log_std)) > delta, initial=0))
            + 1
            for margin in (1, _STD_MARGIN)
        )

    def find_collinear_columns(self, T: int) -> list[int]:
        """The columns in the eigenvector that dominates the error at T, if its eigenvalue is small."""
        biases, covariance = self._compute_moments(max(4, T + T % 2))
        index = np.argmax(biases**2 + np.diag(covariance))
        loadings = np.abs(self._vectors[:, index])
        is_collinear = self._eigenvalues[index] < _SMALL_EIGENVALUE
        return np.flatnonzero(is_collinear & (loadings > loadings.max() / 3)).tolist()

    def _tabulate_moments(self, delta: float) -> Array:
        """Rows of T, the bias and the standard deviation, until an envelope excludes any later failure."""
        rows = []
        previous_variances = np.zeros(len(self._steps))
        T = 4
        while T < MAX_STEPS_ESTIMATED:
            biases, covariance = self._compute_moments(T)
            variances = np.diag(covariance)
            rows.append([float(T), biases.sum(), np.sqrt(max(covariance.sum(), 1e-300))])
            envelope = self._compute_risk(
                np.abs(biases).sum(), _STD_MARGIN * np.sqrt(variances).sum() + 1e-150
            )
            if len(rows) > 4 and envelope < delta and (variances <= previous_variances).all():
                return np.transpose(rows)
            previous_variances = variances
            T = 2 * (3 * T // 4)
        raise ValueError(
            f"SGD needs over {MAX_STEPS_ESTIMATED:.0e} steps: raise tolerance or eta0, lower alpha, "
            f"or remove collinear regressors (the smallest eigenvalue is {self._eigenvalues[0]:.2g})"
        )

    def _compute_moments(self, T: int) -> tuple[Array, Array]:
        """The bias along each eigenvector at an even T, and the covariance of the errors."""
        blocks = [compute_block_weights(T, step) for step in self._steps]
        w = np.array([pair_weights.ravel() for _, pair_weights, _ in blocks]) / float(T)
        factors = [start_factor(row, step) for row, step in zip(w, self._steps, strict=True)]
        return self._initial_errors * factors, w * np.repeat(blocks[0][2], 2) @ w.T * self._covariance

    def _compute_risk(self, bias: Array, std: Array) -> Array:
        return special.ndtr((bias - self._tolerance) / std) + special.ndtr((-bias - self._tolerance) / std)
