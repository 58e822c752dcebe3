"""The data of Section 2.2: the distributions of X and of the noise, and a batch size."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..noise import Noise, StudentT
from ..validation import Array, validate_finite_array, validate_integer

MAX_DIMENSION = 1000
MAX_ENTRIES = 10**8  # Of X, in memory at once.


class Model:
    """The base of all models. SGD runs on X = Z * scales, in the coordinates of the orthogonal `basis`."""

    def __init__(self, eigenvalues: Array, rate_excess: float, batch: int) -> None:
        """`rate_excess` is the norm of E |X|^2 X X' relative to E X X', minus the norm of E X X'."""
        self.eigenvalues = eigenvalues  # Of E X X', in ascending order.
        self.p = len(eigenvalues)
        self.batch = validate_integer("batch", batch, 1, MAX_ENTRIES // self.p)
        self.max_contracting_step = 2 / (eigenvalues[-1] + rate_excess / self.batch)  # In mean square.
        self.scales = np.ones(self.p)
        self.basis: Array | None = None  # None stands for the identity.

    def transform_vector(self, name: str, value: ArrayLike | None) -> Array:
        """Validate a p-vector, and return it in the coordinates of `basis`. None stands for zero."""
        vector = validate_vector(name, 0.0 if value is None else value, self.p)
        return vector if self.basis is None else vector @ self.basis


class IndependentNoiseModel(Model):
    """The noise is independent of X. A row X is `(Z @ mixing * scales) @ basis.T`, for Z from the design.

    `mixing` costs O(p^2) a sample and the rest O(p), so it is None wherever possible.
    """

    def __init__(self, cov: ArrayLike, noise: Noise, batch: int, design: str | StudentT) -> None:
        if not isinstance(noise, Noise):
            raise ValueError(f"noise must be StudentT, Gaussian or Pareto; got {noise!r}")
        self.noise = noise
        self.design = design
        self.cov = _validate_covariance(cov)
        eigenvalues, vectors = np.linalg.eigh(self.cov)
        low, high = eigenvalues[[0, -1]]
        if low <= len(eigenvalues) * np.finfo(float).eps * high:
            raise ValueError(f"cov must be positive definite; got eigenvalues from {low:.3g} to {high:.3g}")
        rate_excess = 0.0 if design == "ones" else high + eigenvalues.sum()  # Exact for Gaussian X.
        super().__init__(eigenvalues, rate_excess, batch)

        self.scales = np.sqrt(np.diag(self.cov))
        self.mixing: Array | None = None
        is_correlated = np.triu(self.cov, 1).any()
        if is_correlated and design == "gaussian":  # The one design that a rotation leaves unchanged.
            self.basis = _canonicalize_eigenvectors(self.eigenvalues, vectors)
            self.scales = np.sqrt(self.eigenvalues)
        elif is_correlated:
            self.mixing = vectors * np.sqrt(self.eigenvalues) @ vectors.T
            self.scales = np.ones(self.p)


class LinearModel(IndependentNoiseModel):
    """y = X . theta* + epsilon with E X X' = `cov`, observed in mini-batches (Section 2.2).

    Parameters
    ----------
    cov : symmetric positive definite matrix of shape (p, p)
    noise : the distribution of epsilon
    batch : the mini-batch size B
    design : "gaussian" for X ~ N(0, cov). Otherwise X is the symmetric square root of `cov` times
        independent coordinates: +-1 for "signs", or t scaled to variance 1 for a `StudentT`.

    Examples
    --------
    >>> sg.LinearModel([[2, 1], [1, 2]], sg.StudentT(3), batch=16).eigenvalues.round(9).tolist()
    [1.0, 3.0]
    """

    def __init__(
        self,
        cov: ArrayLike,
        noise: Noise,
        batch: int = 1,
        design: Literal["gaussian", "signs"] | StudentT = "gaussian",
    ) -> None:
        if not (
            isinstance(design, StudentT) or (isinstance(design, str) and design in ("gaussian", "signs"))
        ):
            raise ValueError(f'design must be "gaussian", "signs" or a StudentT; got {design!r}')
        super().__init__(cov, noise, batch, design)

    def __repr__(self) -> str:
        return f"LinearModel(p={self.p}, noise={self.noise}, batch={self.batch}, design={self.design!r})"


class MeanModel(IndependentNoiseModel):
    """y = theta* + epsilon, model (9): the linear model with p = 1 and X = 1.

    `noise` is the distribution of epsilon, and `batch` is the mini-batch size B.

    Examples
    --------
    >>> sg.MeanModel(sg.StudentT(3), batch=4).p
    1
    """

    def __init__(self, noise: Noise, batch: int = 1) -> None:
        super().__init__([[1.0]], noise, batch, "ones")

    def __repr__(self) -> str:
        return f"MeanModel(noise={self.noise}, batch={self.batch})"


class ResampledModel(Model):
    """Rows of a table, drawn with replacement. theta* is the least-squares fit of `y` on `X` as given.

    `X` has the shape (n, p), `y` has n entries, and `batch` is the mini-batch size B. No intercept is added.
    The noise is the row's own residual, so it depends on X. The attributes include `theta_star`.

    Examples
    --------
    >>> model = sg.ResampledModel([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
    >>> print(model.theta_star.round(9))
    [0.5 2.5]
    """

    def __init__(self, X: ArrayLike, y: ArrayLike, batch: int = 1) -> None:
        X = validate_finite_array("X", X)
        y = validate_finite_array("y", y)
        if X.ndim != 2 or not X.size or X.shape[1] > MAX_DIMENSION or y.shape != X.shape[:1]:
            raise ValueError(
                f"X and y must have the shapes (n, p) and (n,), with p from 1 to {MAX_DIMENSION}; "
                f"got {X.shape} and {y.shape}"
            )
        U, singular_values, V_transposed = np.linalg.svd(X, full_matrices=False)
        rank = np.count_nonzero(singular_values > np.finfo(float).eps * max(X.shape) * singular_values[0])
        if rank < X.shape[1]:
            raise ValueError(f"X must have {X.shape[1]} linearly independent columns; got the rank {rank}")
        eigenvalues = singular_values[::-1] ** 2 / len(X)
        rate = np.linalg.eigvalsh(U.T * np.square(X).sum(axis=1) @ U)[-1]
        super().__init__(eigenvalues, max(rate - eigenvalues[-1], 0), batch)
        self.theta_star = y @ U / singular_values @ V_transposed
        self.rows = np.ascontiguousarray(np.column_stack([X, y - X @ self.theta_star]))  # X and its residual.

    def __repr__(self) -> str:
        return f"ResampledModel({len(self.rows)} rows, p={self.p}, batch={self.batch})"


def validate_model(model: object) -> None:
    """Reject anything but a model."""
    if not isinstance(model, Model):
        raise ValueError(f"model must be a LinearModel, MeanModel or ResampledModel; got {model!r}")


def validate_vector(name: str, value: ArrayLike, p: int) -> Array:
    """Return `value` as a new array of p finite numbers. A scalar is broadcast to every coordinate."""
    vector = validate_finite_array(name, value)
    if vector.shape not in ((), (p,)):
        raise ValueError(
            f"{name} must be a number or a vector of length p = {p}; got the shape {vector.shape}"
        )
    return np.full(p, vector)


def _validate_covariance(cov: ArrayLike) -> Array:
    """A read-only copy of `cov`, if it is a finite matrix that is symmetric up to rounding."""
    cov = np.atleast_2d(validate_finite_array("cov", cov))
    if cov.shape != (len(cov), len(cov)) or not 1 <= len(cov) <= MAX_DIMENSION:
        raise ValueError(
            f"cov must be a square matrix of 1 to {MAX_DIMENSION} rows; got the shape {cov.shape}"
        )
    if (asymmetry := np.abs(cov - cov.T).max()) > 1e-12 * np.abs(cov).max():
        raise ValueError(
            f"cov must be symmetric; got entries that differ from their transposes by {asymmetry:g}"
        )
    cov = cov / 2 + cov.T / 2
    cov.flags.writeable = False
    return cov


def _canonicalize_eigenvectors(values: Array, vectors: Array) -> Array:
    """Eigenvectors that are the same on every processor.

    LAPACK's signs, and its basis for a repeated eigenvalue, depend on rounding. Within each eigenspace,
    take the orthonormal basis nearest to a fixed matrix in general position.
    """
    fixed = np.random.Generator(np.random.SFC64(0)).random(vectors.shape) - 0.5
    canonical = np.empty_like(vectors)
    for tied in np.split(np.arange(len(values)), 1 + np.flatnonzero(np.diff(values) > 1e-13 * values[-1])):
        left, _, right = np.linalg.svd(vectors[:, tied].T @ fixed[:, tied])
        canonical[:, tied] = vectors[:, tied] @ left @ right
    return canonical
